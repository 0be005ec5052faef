"""Does what needs no label: the radio network, a series' windows, and derived features."""

import logging

from cardiopipe.core.cohort import Cohort, Cohorts
from cardiopipe.core.recipe import NetworkSettings
from cardiopipe.core.records import Array
from cardiopipe.core.suitability import require_suitable
from cardiopipe.features.derived import complete, with_derived
from cardiopipe.stages.context import Context

log = logging.getLogger(__name__)


def run(context: Context) -> None:
    cohorts, settings = context.read("validate", Cohorts), context.recipe.prepare
    require_suitable(context.study.recipe, context.recipe, cohorts.own.about)
    own, external, received = cohorts.own, cohorts.external, None
    if settings.network or settings.window:
        from cardiopipe.stages.sensing import read_readings, read_windows

        windows = read_windows(context)
        own, external = windows.cohort(), read_readings(context).external
        if settings.network:
            received = windows.summarise(_transmitted(context, windows.readings, settings.network))
    if settings.derive:
        own, external = with_derived(own), {name: with_derived(each) for name, each in external.items()}
    received = None if received is None else complete(received, own.about)
    context.write(Cohorts(own=own, external=external, received=received))


def _transmitted(context: Context, readings: Cohort, network: NetworkSettings) -> Array:
    from cardiopipe.bodynet.simulation import simulate

    received, transmission = simulate(readings, network, context.params.seed)
    context.write(transmission)
    tally = transmission.traffic["selected"]["all"]
    level = logging.WARNING if 2 * tally.delivered < tally.readings else logging.INFO
    log.log(
        level,
        "The simulated network delivered %s of %s readings.",
        f"{tally.delivered:,}",
        f"{tally.readings:,}",
    )
    return received
