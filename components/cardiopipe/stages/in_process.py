"""Runs the stages on a cohort that is already in memory, with no DVC and no registry."""

from collections.abc import Sequence

from cardiopipe.core.cohort import Cohort, Cohorts
from cardiopipe.core.findings import Findings
from cardiopipe.core.params import Params
from cardiopipe.core.scans import Scans, ScanSets
from cardiopipe.core.workspace import Workspace
from cardiopipe.stages import dispatch
from cardiopipe.stages.context import Context

STAGES = ("prepare", "split", "encode", "cluster", "select", "augment", "reduce", "tune", "train", "evaluate")


def run_stages(
    workspace: Workspace, params: Params, study: str, cohort: Cohort | Scans, stages: Sequence[str] = STAGES
) -> Context:
    """Returns the last stage's context, through which any stage's results can be read."""
    context = Context(workspace, params, study, "validate")
    context.write(Cohorts(own=cohort) if isinstance(cohort, Cohort) else ScanSets(own=cohort))
    context.write(Findings(expectations=0, findings=()))
    for stage in stages:
        context = Context(workspace, params, study, stage)
        dispatch.run(context)
    return context
