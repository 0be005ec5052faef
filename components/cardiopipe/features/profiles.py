"""Clusters in words."""

import numpy as np

from cardiopipe.core.cohort import Cohort
from cardiopipe.core.evidence import ClusterProfile
from cardiopipe.core.records import Array
from cardiopipe.core.schema import Column
from cardiopipe.features.inputs import Design
from cardiopipe.features.kmodes import assign


def profile_clusters(cohort: Cohort, design: Design) -> tuple[ClusterProfile, ...]:
    if design.centres is None:
        return ()
    encoder = design.encoder
    columns = [cohort.about.features[i] for i in encoder.features]
    clusters = assign(encoder.codes(cohort.values), design.centres)
    return tuple(
        ClusterProfile(
            patients=int((clusters == cluster).sum()),
            outcome_share=float(cohort.labels[clusters == cluster].mean()),
            modes={
                column.name: _words(column, edges, int(code))
                for column, edges, code in zip(columns, encoder.edges, design.centres[cluster], strict=True)
            },
        )
        for cluster in np.unique(clusters)
    )


def _words(column: Column, edges: Array | None, code: int) -> str:
    if code == 0:
        return "missing"
    if edges is None:
        return column.levels[code - 1]
    if code == 1:
        return f"< {edges[0]:.5g}"
    return f"≥ {edges[-1]:.5g}" if code > len(edges) else f"{edges[code - 2]:.5g} to < {edges[code - 1]:.5g}"
