"""What `evaluate` adds for a study whose rows crossed a network, or are windows of a series."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cardiopipe.bodynet.results import Transmission
from cardiopipe.checks.narrowing import narrowed
from cardiopipe.cohorts.series import Windows, trailing
from cardiopipe.core.cohort import Cohort, Cohorts
from cardiopipe.core.evidence import Evidence, Predictions
from cardiopipe.core.findings import Finding, Findings
from cardiopipe.evaluation.metrics import roc_auc
from cardiopipe.evaluation.subgroups import find_subgroups
from cardiopipe.features.derived import complete
from cardiopipe.reporting.network import NetworkReport
from cardiopipe.search.evidence import Results
from cardiopipe.stages.context import Context
from cardiopipe.stages.losses import score_losses
from cardiopipe.stages.sensing import read_windows


@dataclass(frozen=True)
class SensedStudy:
    context: Context
    results: Results
    cohorts: Cohorts

    @cached_property
    def windows(self) -> Windows:
        return read_windows(self.context)

    @cached_property
    def transmission(self) -> Transmission | None:
        return self.context.read("prepare", Transmission) if self.context.recipe.prepare.network else None

    @cached_property
    def reference(self) -> Cohort:
        """One reading for each scored row, as measured: what new readings should look like."""
        last, about = self.windows.last_readings().labelled(), self.cohorts.own.about
        return last.model_copy(update={"about": about, "values": complete(last.values, about)})

    def evidence(self, evidence: Evidence) -> Evidence:
        own = evidence.predictions
        if self.transmission:
            rule = self.transmission.triage.rule(self.results.cohort.values)
            own = own.model_copy(update={"others": own.others | {"rule": rule}})
        # Age and sex make subgroups even where the model does not see them.
        whole = self.context.read("validate", Cohorts).own
        order = np.argsort(whole.rows)
        subgroups = find_subgroups(whole.take(order[np.searchsorted(whole.rows, own.rows, sorter=order)]))
        update = {"predictions": own, "subgroups": subgroups, "external": evidence.external | self._series()}
        return evidence.model_copy(update=update)

    def findings(self, findings: Findings) -> Findings:
        cohort, whole = self.results.cohort, self.context.read("validate", Cohorts).own.about
        kept = narrowed(findings.findings, whole, cohort)
        if (self.windows.size or 1) > 1:
            alone = roc_auc(cohort.labels, self.results.risks(self.reference.values))
            message = (
                f"{len(self.windows.readings):,} readings were cut into {len(self.cohorts.own):,} windows "
                f"of up to {self.windows.size}, and each row here is a window's medians. Scoring its last "
                f"reading alone, as the service does, gives an AUC of {alone:.3f}."
            )
            kept.append(
                Finding(
                    cohort=whole.name,
                    check="windows",
                    column=None,
                    rows=len(cohort),
                    action="kept",
                    message=message,
                )
            )
        return findings.model_copy(update={"findings": tuple(kept)})

    def network(self, own: Predictions) -> NetworkReport | None:
        if not (self.transmission and (settings := self.context.recipe.prepare.network)):
            return None
        losses = score_losses(self.context, self.results, own, self.windows, self.transmission)
        return NetworkReport(settings, self.transmission, losses, self.cohorts.starved)

    def _series(self) -> dict[str, Predictions]:
        """External series, scored as `predict` would: each reading as the window that ends at it."""
        about, scored = self.cohorts.own.about, {}
        for name, each in self.cohorts.external.items():
            if about.window and each.about.group and each.times is not None and len(each.labelled()):
                measured = each.values[:, : len(about.measured)]
                values = complete(trailing(measured, about, each.groups, each.episodes, each.times), about)
                scored[name] = self.results.external(
                    each.model_copy(update={"about": about, "values": values}).labelled()
                )
        return scored
