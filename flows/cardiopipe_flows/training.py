"""The training flow: one Prefect task for each stage of `dvc.yaml`."""

import logging
import time
from concurrent.futures import FIRST_COMPLETED, Future, wait
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Annotated, Any, Literal

from joblib import cpu_count
from prefect import flow, get_run_logger, task
from prefect.cache_policies import NO_CACHE
from prefect.states import Completed, Failed, State
from prefect.utilities.annotations import opaque
from pydantic import Field, PositiveInt

from cardiopipe.core.errors import UserError, storage_explained
from cardiopipe.core.recipe import SAMPLER_NAMES
from cardiopipe.core.workspace import Workspace
from cardiopipe_flows.artifacts import publish
from cardiopipe_flows.dvc_calls import Stage, StageError, reproduce
from cardiopipe_flows.folders import run_folder
from cardiopipe_flows.leash import Leash
from cardiopipe_flows.overrides import check_request, search_overrides
from cardiopipe_flows.planning import plan
from cardiopipe_flows.results import read_result

log = logging.getLogger("cardiopipe.run")

Sampler = Literal[SAMPLER_NAMES]  # type: ignore[valid-type]
Quick = Annotated[bool, Field(description="Shrink the search, never the rules of evidence.")]


@flow(name="train", persist_result=False)
def train(
    studies: list[str] | None = None,
    quick: Quick = False,
    overrides: Annotated[
        dict[str, Any] | None, Field(description='Dotted keys of params.yaml, such as {"seed": 1}.')
    ] = None,
    workspace: str | None = None,
    sampler: Annotated[
        Sampler | None, Field(description="Tunes the network. By default, the recipe's.")
    ] = None,
    budget: Annotated[
        PositiveInt | None, Field(description="Candidates to try in each fold. By default, the recipe's.")
    ] = None,
) -> State:
    """Bring the studies up to date: all of them by default."""
    try:
        home = Workspace.find(workspace)
        changes = search_overrides(home, sampler, budget) | (overrides or {})
        request = check_request(home, studies or [], quick, changes)
        with storage_explained(), run_folder(request) as folder:
            _run_graph(plan(request, folder), folder.root, request.studies)
            results = [read_result(folder, request.workspace, study) for study in request.studies]
            for result in results:
                publish(result, folder)
    except (UserError, StageError) as error:
        get_run_logger().error("%s", error)
        return failed(error)
    return Completed(data=results)


@task(cache_policy=NO_CACHE, persist_result=False)
def run_stage(stage: Stage, folder: Path, leash: Leash, fresh: bool) -> State:
    if fresh:
        return Completed(name="Fresh")
    run_log = get_run_logger()

    def show(line: str) -> None:
        run_log.info("%s", line)
        log.info("        %s: %s", stage.name, line)

    if stage.description:
        show(stage.description)
    try:
        with storage_explained():
            return Completed(name=reproduce(stage.name, folder, leash, show))
    except (UserError, StageError) as error:
        run_log.error("%s", error)
        return failed(error)


def failed(error: Exception) -> State:
    """Raising would put a traceback of the flow in the log, where only the message helps."""
    logging.getLogger("prefect.flow_runs").addFilter(_is_news)
    return Failed(data=error, message=str(error))


def _is_news(record: logging.LogRecord) -> bool:
    """On a worker, Prefect raises a failed flow's error again, and logs it as unexpected."""
    return not (record.exc_info and isinstance(record.exc_info[1], UserError | StageError))


def _run_graph(stages: list[Stage], folder: Path, studies: list[str]) -> None:
    """Run as many stages at once as there are cores. After a failure, start no more.

    A task is submitted only once it can start, because one that waited in the pool would hold a core's place.
    """
    by_name = {stage.name: stage for stage in stages}
    order = TopologicalSorter({stage.name: stage.upstream for stage in stages})
    order.prepare()
    rank = {study: place for place, study in enumerate(studies)}
    cores = cpu_count()
    ready: list[Stage] = []
    futures: dict[str, Any] = {}
    running: dict[Future[Any], tuple[str, float]] = {}
    states: dict[str, State] = {}
    failure: State | None = None
    with Leash() as leash:
        while running or (order.is_active() and not failure):
            ready += (by_name[name] for name in order.get_ready())
            # Finishing one study before the next puts the first report in the user's hands sooner.
            ready.sort(key=lambda stage: rank.get(stage.study, -1))
            while ready and len(running) < cores and not failure:
                stage = ready.pop(0)
                fresh = not stage.changed and all(states[name].name == "Fresh" for name in stage.upstream)
                named: Any = run_stage.with_options(
                    name=stage.name.partition("@")[0], task_run_name=stage.name
                )
                upstream = [futures[name] for name in stage.upstream]
                future = futures[stage.name] = named.submit(
                    stage, folder, opaque(leash), fresh, wait_for=upstream
                )
                running[future.wrapped_future] = stage.name, time.monotonic()
            for finished in wait(running, return_when=FIRST_COMPLETED).done:
                name, started = running.pop(finished)
                state = states[name] = finished.result()
                _report(name, state, time.monotonic() - started, len(states), len(stages))
                if state.is_completed():
                    order.done(name)
                else:
                    failure = failure or state
    if failure:
        failure.result()


def _report(name: str, state: State, seconds: float, done: int, total: int) -> None:
    words = {"Completed": f"done in {seconds:.1f} s", "Fresh": "fresh", "Restored": "restored from the cache"}
    outcome = words.get(state.name or "", "failed")
    log.info("%7s %s: %s", f"[{done}/{total}]", name, outcome, extra={"progress": (done, total)})
