"""A study's report folder."""

from pathlib import Path

from cardiopipe.reporting import fit_plots, wording
from cardiopipe.reporting.checklist import checklist
from cardiopipe.reporting.cohort_tables import cohort_tables
from cardiopipe.reporting.figures import MOST_FEATURES, fit_figures, score_figures, searched_networks
from cardiopipe.reporting.files import write_files
from cardiopipe.reporting.fit_tables import fit_tables
from cardiopipe.reporting.material import Material
from cardiopipe.reporting.methods import Methods
from cardiopipe.reporting.page import render
from cardiopipe.reporting.score_tables import score_tables


def write_report(folder: Path, study: Material) -> None:
    evidence, scores, methods = study.evidence, study.scores, Methods(study)
    tables = cohort_tables(study) | score_tables(evidence, scores) | fit_tables(evidence)
    tables |= {"model-card": methods.card, "tripod-ai": checklist(methods)}
    tables = {name: table for name, table in tables.items() if table.rows}
    figures = score_figures(evidence, scores) | fit_figures(evidence)
    conclusion = wording.conclusion(evidence, scores, study.findings)
    if network := study.network:
        from cardiopipe.reporting.network_plots import convergence, packet_loss

        tables |= network.tables(scores)
        figures |= {"packet-loss": packet_loss(network), "convergence": convergence(network)}
        conclusion += network.conclusion(scores)

    summary = network.summary() if network else None
    write_files(folder, tables, figures, scores.flat(), evidence.predictions, summary)

    values = {
        "study": study,
        "evidence": evidence,
        "scores": scores,
        "schema": study.schema,
        "methods": methods,
        "words": wording,
        "conclusion": conclusion,
        "tables": tables,
        "figures": figures,
        "searched": searched_networks(evidence),
        "most_inputs": fit_plots.MOST_INPUTS,
        "most_features": MOST_FEATURES,
    }
    for template, file in (("study.html", "report.html"), ("card.html", "model-card.html")):
        (folder / file).write_text(render(template, **values), encoding="utf-8")
