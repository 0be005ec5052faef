"""Check each table against its schema and for leaks, and turn it into the arrays that later stages use."""

import logging

import numpy as np
import pandas as pd

from cardiopipe.checks.review import review, review_external, shared_people
from cardiopipe.checks.simulated import simulation_notice
from cardiopipe.cohorts.conform import read_cohort
from cardiopipe.cohorts.expectations import check_table
from cardiopipe.cohorts.external import refuse_other_external_units, without_own_patients
from cardiopipe.cohorts.series import with_episodes
from cardiopipe.cohorts.tables import Ingested, load_own, table_path
from cardiopipe.core.cohort import Cohorts
from cardiopipe.core.errors import UserError
from cardiopipe.core.findings import Finding, Findings
from cardiopipe.stages.context import Context

log = logging.getLogger(__name__)


def run(context: Context) -> None:
    ingested, folder = context.read("ingest", Ingested), context.folder("ingest")
    own_table, row_numbers = load_own(folder)
    suites = [check_table(own_table, ingested.own)]
    own = with_episodes(read_cohort(own_table, ingested.own), own_table)
    if np.isnan(own.labelled().values).all():
        raise UserError(f"Every feature of '{own.about.name}' is empty. Export the table with its values.")
    reviewed = [*simulation_notice(own), *review(own_table, own)]
    own = own.model_copy(update={"rows": row_numbers[own.rows - 1]})

    external, overlaps = {}, []
    for schema in ingested.external:
        table = pd.read_parquet(table_path(folder, schema))
        suites.append(check_table(table, schema))
        review_external(table, schema)
        cohort = with_episodes(read_cohort(table, schema), table)
        refuse_other_external_units(cohort, own)
        rest = external[schema.name] = without_own_patients(cohort, own_table, own.about)
        overlaps += shared_people(rest, own)
        if shared := len(table) - len(rest):
            overlaps.append(
                Finding(
                    cohort=schema.name,
                    check="overlap",
                    column=None,
                    rows=shared,
                    action="left out of external validation",
                    message=f"{shared:,} of its {len(table):,} patients are also in {own.about.name}.",
                )
            )

    in_cells = [finding for suite in suites for finding in suite.findings]
    findings = (*ingested.findings, *reviewed, *in_cells, *overlaps)
    expectations = sum(suite.expectations for suite in suites)
    context.write(Cohorts(own=own, external=external))
    context.write(Findings(expectations=expectations, findings=findings))
    for finding in reviewed:
        if finding.check in ("leak", "copy", "simulated"):
            log.warning("%s", finding.message)
    log.info("Checked %d expectations; findings: %d.", expectations, len(findings))
