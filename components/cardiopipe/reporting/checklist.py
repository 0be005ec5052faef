"""TRIPOD+AI's items (Collins et al., BMJ 2024;385:e078378) in our own words, with the study's answers."""

from cardiopipe.reporting.methods import Methods
from cardiopipe.reporting.names import listed
from cardiopipe.reporting.page import counted
from cardiopipe.reporting.table import Table

FILLED, PARTLY, OPEN = "Filled in", "To complete", "For the authors"

QUESTIONS = {
    "1": "Does the title say what is predicted, and in whom?",
    "2": "Is there a structured abstract?",
    "3a": "What is the clinical problem, and what models exist?",
    "3b": "Who would use the model, for whom, and at what point in care?",
    "3c": "Which groups are known to fare worse?",
    "4": "Is a model built, tested, or both?",
    "5a": "Where is the data from, and whom does it represent?",
    "5b": "When were patients enrolled and followed?",
    "6a": "In what setting, and at which centres?",
    "6b": "Who was eligible?",
    "6c": "How were patients treated?",
    "7": "How was the data cleaned and checked?",
    "8a": "What is the outcome, and how and when was it established?",
    "8b": "Who judged the outcome?",
    "8c": "Was it judged blind?",
    "9a": "How were the candidate features chosen?",
    "9b": "What is each feature, and how and when was it measured?",
    "9c": "Who judged the subjective features?",
    "10": "Were there enough patients?",
    "11": "What was done about gaps?",
    "12a": "How were the rows divided?",
    "12b": "How were the features transformed?",
    "12c": "How was the model built, tuned and validated?",
    "12d": "How was variation between centres examined?",
    "12e": "How was performance measured?",
    "12f": "Was the model adjusted after testing?",
    "12g": "How were the tested risks computed?",
    "13": "Were the classes rebalanced?",
    "14": "What was done about fairness?",
    "15": "What does the model output, and why that threshold?",
    "16": "How does the test data differ from the training data?",
    "17": "Who gave ethical approval, and did patients consent?",
    "18a": "Who paid for the work?",
    "18b": "Do the authors have competing interests?",
    "18c": "Is there a protocol?",
    "18d": "Was the study registered?",
    "18e": "Can others get the data?",
    "18f": "Can others get the code?",
    "19": "Did patients or the public help to shape the study?",
    "20a": "How many patients reached each step?",
    "20b": "What were the patients like?",
    "20c": "How do the test patients compare with them?",
    "21": "How many patients and events are behind each analysis?",
    "22": "How can someone else compute a risk?",
    "23a": "How well did it do, overall and in subgroups?",
    "23b": "Did that vary between centres?",
    "24": "What came of any adjustment?",
    "25": "What do the results mean?",
    "26": "What are the study's weaknesses?",
    "27a": "What happens in use when an input is poor or absent?",
    "27b": "What must a user do, and know?",
    "27c": "What should be studied next?",
}


def checklist(methods: Methods) -> Table:
    answers = {item: (FILLED, text) for item, text in _filled(methods).items() if text}
    answers |= {item: (PARTLY, text) for item, text in _begun(methods).items() if text}
    rows = [(item, question, *answers.get(item, (OPEN, ""))) for item, question in QUESTIONS.items()]
    return Table(("Item", "Question", "Status", "Answer"), rows, text=True)


def _filled(methods: Methods) -> dict[str, str]:
    study, evidence = methods.study, methods.evidence
    sites = sum(each.kind == "site" for each in evidence.held_out)
    external = listed(list(evidence.external), "and")
    return {
        "4": f"A model was built, and tested by cross-validation{external and f' and on {external}'}.",
        "11": f"{methods.missing} Left out for want of an outcome: {counted(evidence.unlabelled, 'row')}.",
        "12a": methods.validation,
        "12b": methods.encoding,
        "12c": f"{methods.building} See “What each fold chose”.",
        "12d": f"Sites were held out in turn, in {sites} parts." if sites else "No site was held out.",
        "12e": "AUC, calibration curve, intercept and slope, net benefit, and rates at thresholds. "
        f"Intervals come from {counted(study.scores.resamples, 'bootstrap sample')} of groups.",
        "12f": "No: no test score was used to adjust this run's model.",
        "12g": "By the fitted models, through the code that also serves predictions.",
        "13": methods.imbalance,
        "15": f"A probability, and a flag. {methods.threshold}",
        "20c": "See “Characteristics”." if external else "There is no external cohort.",
        "21": f"{methods.size} Each table of subgroups or of another cohort gives its own counts.",
        "23a": "See the sections from “Discrimination” on.",
        "23b": "See “Later patients and other sites”."
        if sites
        else "This was not examined within the cohort.",
        "24": "There was no adjustment.",
        "27a": "A value that is unreadable, breaks the schema or cannot be real is listed, and counts as "
        "missing. A number that is only far from the training rows is listed, and is taken for the nearest "
        f"end of their range. {methods.withheld}",
    }


def _begun(methods: Methods) -> dict[str, str]:
    study, evidence, schema = methods.study, methods.evidence, methods.study.schema
    sizes = [each.message for each in study.findings.findings if each.check == "sample size"]
    sites = len(study.own.site_names)
    return {
        "1": f"Development and validation of a model that predicts {methods.outcome}. Add the population.",
        "2": "The conclusion gives the results.",
        "5a": f"{methods.source} Add why it was chosen, and whom it represents.",
        "6a": f"The data names {counted(sites, 'site')}. Add the setting." if sites else "",
        "7": f"The checks gave {counted(len(study.findings.findings), 'finding')}. "
        "Add whatever was done before the export.",
        "8a": f"{methods.outcome}. Add how and when it was established.",
        "9a": f"{counted(len(schema.measured), 'column')} of the source were offered; “Data and lineage” "
        "lists any left out. Add why they were collected.",
        "9b": "See “Data and lineage”. Add how and when each was measured.",
        "10": " ".join([methods.size, *sizes, "Add how that number came about."]),
        "14": "Subgroups were scored, and the model was not adjusted for them. Add any others that matter."
        if evidence.subgroups
        else "",
        "16": "“Characteristics” compares the features. Add setting and eligibility."
        if evidence.external
        else "",
        "18f": "The code is cardiopipe, and “Data and lineage” gives its hash. Add where it is kept.",
        "20a": "See “Flow of patients”. Add exclusions before the export, and any follow-up.",
        "20b": "See “Characteristics”. Add dates and treatments.",
        "22": f"With the command: cardiopipe predict {evidence.study} FILE. Add the terms of access.",
        "25": "See the conclusion. Add how it stands beside other studies.",
        "26": "See “Limits”. Add those of the data's collection.",
        "27b": "Supply a table with the features' names and units. Add the expertise needed.",
    }
