"""Checks the scans with Great Expectations, and keeps the study's patients out of external cohorts."""

import logging

import numpy as np

from cardiopipe.core.findings import Finding, Findings
from cardiopipe.core.scans import ScanSets
from cardiopipe.imaging.cohort import frame_hashes
from cardiopipe.imaging.review import review_scans
from cardiopipe.stages.context import Context

log = logging.getLogger(__name__)


def run(context: Context) -> None:
    sets = context.read("ingest", ScanSets)
    suites, external, overlaps = [review_scans(context.study.cohort, sets.own)], {}, []
    for name, scans in sets.external.items():
        suites.append(review_scans(name, scans))
        patients, hashes = frame_hashes(scans)
        shared = np.isin(scans.keys, sets.own.keys) | np.isin(scans.given_groups, sets.own.given_groups)
        shared[patients[np.isin(hashes, frame_hashes(sets.own)[1])]] = True
        shared = np.isin(scans.groups, scans.groups[shared])
        if not shared.all():
            external[name] = scans.take(~shared)
        if count := int(shared.sum()):
            message = (
                f"{count:,} of its {len(scans):,} patients share an id, a group or a frame with the study's."
            )
            action = "left out of external validation"
            overlaps.append(
                Finding(cohort=name, check="overlap", column=None, rows=count, action=action, message=message)
            )
    findings = (*(finding for suite in suites for finding in suite.findings), *overlaps)
    context.write(ScanSets(own=sets.own, external=external))
    context.write(Findings(expectations=sum(suite.expectations for suite in suites), findings=findings))
    for finding in findings:
        log.info("%s", finding.message)
