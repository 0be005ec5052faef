"""The study's methods and limits as sentences, which the report, its model card and its checklist share."""

from functools import cached_property

import numpy as np

from cardiopipe.core.recipe import STEPS
from cardiopipe.reporting import names, wording
from cardiopipe.reporting.material import Material
from cardiopipe.reporting.page import counted, percent
from cardiopipe.reporting.table import Table


class Methods:
    def __init__(self, study: Material) -> None:
        self.study, self.evidence, self.recipe = study, study.evidence, study.recipe

    @property
    def outcome(self) -> str:
        outcome = self.study.schema.outcome
        meaning = f" ({outcome.description.rstrip('.')})" if outcome.description else ""
        return f"{outcome.name} = {names.listed(outcome.positive, 'or')}{meaning}"

    @property
    def source(self) -> str:
        schema = self.study.schema
        return f"{schema.title or f'The cohort {schema.name}'}. {schema.credit}".strip()

    @property
    def size(self) -> str:
        own, features = self.study.scores.own, len(self.study.schema.features)
        return (
            f"{counted(own.patients, 'patient')}, {own.events:,} of them with the outcome, "
            f"and {counted(features, 'feature')}."
        )

    @property
    def model(self) -> str:
        final = [choice.network for choice in self.evidence.choices if choice.fold is None]
        network = f"A neural network ({', '.join(final or self.recipe.tune.compare)})"
        partners = names.listed([names.MODELS[name].lower() for name in self.recipe.train.blend], "and")
        blended = f", blended with {partners}" if partners else ""
        if self.recipe.encode.deep:
            network += " on deep features"
        return f"{network}{blended}, and calibrated on inner folds."

    @property
    def building(self) -> str:
        uses = {"always": "Always applied", "search": "Applied where inner validation gained from it"}
        sentences = [self.model]
        if self.evidence.searches:
            tune = self.recipe.tune
            sentences.append(f"The sampler {tune.sampler} tried up to {tune.trials} settings in each fold.")
        for use, opening in uses.items():
            if steps := [names.STEPS[step] for step in STEPS if getattr(self.recipe, step).use == use]:
                sentences.append(f"{opening}: {', '.join(steps)}.")
        return " ".join(sentences)

    @property
    def validation(self) -> str:
        return (
            f"Nested cross-validation with {self.study.folds} stratified outer folds. Every learned step was "
            "fitted without the rows that it was scored on, and the final model was then built from all rows."
        )

    @property
    def encoding(self) -> str:
        encode = self.recipe.encode
        binned = "binned and " if encode.bin else ""
        return (
            f"Numbers were {binned}scaled ({encode.scale}), with extreme values clipped. "
            f"Categories were encoded as {encode.categories}."
        ) + (
            f" An autoencoder gave {encode.deep.autoencoder} deep features and a 1D-CNN {encode.deep.cnn}, "
            "in place of the columns. Both were fitted in each training set."
            if encode.deep
            else ""
        )

    @property
    def missing(self) -> str:
        gaps = np.isnan(self.study.cohorts.arrived.labelled().values[:, : len(self.study.schema.measured)])
        return (
            f"{counted(int(gaps.any(axis=1).sum()), 'row')} lacked a feature ({percent(gaps.mean(), 1)} of "
            "the cells). Gaps were filled once, from the training rows: a number with their median, and a "
            "category with the mean of its encoding."
        ) + (
            " Where a vital sign was missing, the served model's risk is the mean over that sign's training "
            "quantiles; the other classifiers got the median."
            if any(column.vital for column in self.study.schema.measured)
            else ""
        )

    @property
    def withheld(self) -> str:
        count, rows = self.study.withheld(self.study.own), len(self.study.own)
        return (
            f"In prediction, a row with under {self.study.min_usable * 100:g}% of its measured features "
            f"usable gets no risk. That would withhold {count:,} of this cohort's {rows:,} rows"
            + (", which the scores here still include." if count else ".")
        )

    @property
    def threshold(self) -> str:
        own = self.evidence.predictions
        opening = f"The model flags a risk of {names.threshold(own.threshold)} or more."
        if self.recipe.train.threshold != "prevalence":
            return f"{opening} That threshold was fixed beforehand, by train.threshold."
        low, high = (names.threshold(end(own.thresholds)) for end in (np.min, np.max))
        return (
            f"{opening} The rule is to take the share of patients with the outcome in the inner folds, "
            "which for calibrated risks gives the highest sum of sensitivity and specificity. "
            "Each outer fold was scored at "
            f"its own threshold ({low if low == high else f'{low} to {high}'}), set without its patients."
        )

    @property
    def imbalance(self) -> str:
        augment = self.recipe.augment
        if augment.use == "never":
            return "Neither class was resampled or weighted."
        return (
            f"{'A GAN' if augment.method == 'gan' else 'SMOTE'} made synthetic rows, for training only. "
            "Any change in prevalence was offset during training, and risks were calibrated on real rows."
        )

    @cached_property
    def limits(self) -> list[str]:
        evidence = self.evidence
        kinds = {each.kind for each in evidence.held_out}
        untested = {
            "on an external cohort": not evidence.external,
            "on later patients": "time" not in kinds,
            "with a site left out": "site" not in kinds,
        }
        data = "simulated" if self.study.schema.simulated else "recorded"
        limits = [f"The scores come from {data} data. They do not show that using the model helps patients."]
        if tests := [test for test, absent in untested.items() if absent]:
            limits.append(f"The model was not tested {names.listed(tests, 'or')}.")
        if evidence.subgroups:
            columns = names.listed(list(dict.fromkeys(each.column for each in evidence.subgroups)), "and")
            limits.append(f"Subgroups were examined by {columns} alone. The model may do worse in others.")
        else:
            limits.append("No column was recognised as sex or age, so no subgroup was examined.")
        if self.study.network:
            limits.append(
                "The radio network is simulated, and most of its numbers are assumptions. "
                "Prediction and the external cohorts use readings as they come, with no simulated loss."
            )
        return [
            *limits,
            "The checks cannot tell when a feature was measured. "
            "One recorded after the outcome inflates the scores.",
            "Intervals cover the luck of which patients were scored, and not that of training. "
            "They are not corrected for the number of comparisons.",
            "If this study was picked as the best of several, its scores are flattered.",
            *evidence.notes,
        ]

    @property
    def card(self) -> Table:
        """After the headings of Mitchell et al., "Model cards for model reporting" (2019)."""
        study, evidence = self.study, self.evidence
        findings = "\n".join(each.text for each in wording.conclusion(evidence, study.scores, study.findings))
        rows = {
            "Model": self.building,
            "Version": f"Study {evidence.study}, recipe {evidence.recipe}, seed {evidence.seed}. "
            + " ".join(f"Hash of the {name}: {value[:12]}." for name, value in evidence.lineage.items()),
            "Intended use": "Research on patients like those that it was trained on.",
            "Not for": "Decisions about a patient's care. It is not a medical device.",
            "Inputs": f"{', '.join(column.name for column in study.schema.measured)}. {self.withheld}",
            "Output": f"The probability that {self.outcome}. {self.threshold}",
            "Training data": f"{self.source} {self.size} {self.missing}",
            "Evaluation": self.validation,
            "Performance": findings,
            "Subgroups": "\n".join(
                f"{names.subgroup_name(group)}: AUC {wording.with_interval(scored.model.auc)}."
                for group, scored in zip(evidence.subgroups, study.scores.subgroups, strict=True)
                if scored.model.auc.defined
            )
            or "No subgroup could be scored.",
            "Limits": "\n".join(self.limits),
            "Privacy": "The stored model holds its training rows, for monitoring. Treat it as patient data.",
        }
        return Table(("Topic", "This model"), list(rows.items()), text=True)
