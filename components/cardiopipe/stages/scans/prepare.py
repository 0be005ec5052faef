"""Denoises and segments every frame, and caches the backbone's embeddings."""

import numpy as np

from cardiopipe.core.cohort import Cohort, Cohorts
from cardiopipe.core.parallel import parallel_map
from cardiopipe.core.scans import Scans, ScanSets
from cardiopipe.imaging.backbone import Backbone, device
from cardiopipe.imaging.features import Features, features_of
from cardiopipe.imaging.results import Prepared
from cardiopipe.imaging.summary import as_cohort, scan_schema
from cardiopipe.stages.context import Context

PATIENTS_AT_ONCE = 20


def run(context: Context) -> None:
    settings, name = context.recipe.prepare.scans, context.study.cohort
    assert settings
    sets, backbone = context.read("validate", ScanSets), Backbone.fetch(settings.backbone)

    def prepared(name: str, scans: Scans) -> tuple[Features, Cohort]:
        parts = np.array_split(np.arange(len(scans)), -(-len(scans) // PATIENTS_AT_ONCE))
        # CUDA does not survive a fork.
        serial = device().type == "cuda"
        features = Features.joined(
            parallel_map(lambda part: features_of(scans.take(part), backbone, settings), parts, serial=serial)
        )
        schema = scan_schema(name, settings.threshold)
        return features, as_cohort(scans, features, schema, settings.threshold)

    features, cohort = prepared(name, sets.own)
    external = {name: prepared(name, scans) for name, scans in sets.external.items()}
    context.write(Cohorts(own=cohort, external={name: each for name, (_, each) in external.items()}))
    context.write(
        Prepared(
            settings=settings, own=features, external={name: each for name, (each, _) in external.items()}
        )
    )
    context.write(sets)
    context.write(backbone)
