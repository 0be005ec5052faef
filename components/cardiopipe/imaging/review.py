"""The Great Expectations suite of a cohort of scans. What it finds is reported, and the patients are kept."""

import great_expectations.expectations as expect
import numpy as np
import pandas as pd

from cardiopipe.cohorts.expectations import run_suite
from cardiopipe.core.findings import Finding, Findings
from cardiopipe.core.scans import CAVITY, VIEWS, Scans
from cardiopipe.imaging.cohort import frame_hashes
from cardiopipe.imaging.ejection import contracts, simpson

# Readers of the same scans differ by about 6 points of EF.
WIDEST_GAP = 20
ROWS_SHOWN = 5


def review_scans(name: str, scans: Scans) -> Findings:
    patients, hashes = frame_hashes(scans)
    frames = pd.DataFrame({"patient": patients, "hash": hashes}).drop_duplicates()
    drawn = np.array(
        [
            simpson(masks[views] == CAVITY) if views.any() else np.nan
            for masks, views in zip(scans.masks, scans.outlined, strict=True)
        ]
    )
    table = pd.DataFrame(
        {
            "ef": scans.ef,
            "views": scans.present.sum(axis=1),
            "unoutlined": (scans.present & ~scans.outlined).sum(axis=1),
            "shared": np.isin(np.arange(len(scans)), frames.patient[frames.hash.duplicated(keep=False)]) * 1,
            "swapped": [
                int(not contracts(masks[views] == CAVITY))
                for masks, views in zip(scans.masks, scans.outlined, strict=True)
            ],
            "gap": np.nan_to_num(np.abs(drawn - scans.ef)),
        },
        index=scans.rows,
    ).sort_index()
    between = expect.ExpectColumnValuesToBeBetween
    checks = [
        (expect.ExpectColumnValuesToNotBeNull(column="ef"), "ef", "no EF", "not scored"),
        (between(column="views", min_value=len(VIEWS)), "view", "one view only", "scored from that view"),
        (between(column="unoutlined", max_value=0), "mask", "a view that is not outlined", "kept"),
        (between(column="shared", max_value=0), "image", "another patient's frame", "put in one group"),
        (between(column="swapped", max_value=0), "mask", "a larger cavity at ES than at ED", "kept"),
        (
            between(column="gap", max_value=WIDEST_GAP),
            "ef",
            f"an EF over {WIDEST_GAP} points from their masks'",
            "kept",
        ),
    ]
    findings = []
    for (_, column, problem, action), result in zip(
        checks, run_suite(table, [each[0] for each in checks], "SUMMARY"), strict=True
    ):
        if not result.success:
            count, rows = result.result["unexpected_count"], result.result["partial_unexpected_index_list"]
            places = ", ".join(map(str, rows[:ROWS_SHOWN])) + ", …" * (count > ROWS_SHOWN)
            message = f"Patients with {problem}: {count:,} of {len(scans):,}, starting at data row {places}."
            findings.append(
                Finding(cohort=name, check="scans", column=column, rows=count, action=action, message=message)
            )
    return Findings(expectations=len(checks), findings=tuple(findings))
