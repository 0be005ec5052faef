"""The workspace's deployments: their forms, schedules and triggers."""

import re
import shlex
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from prefect import Flow
from prefect.client.orchestration import SyncPrefectClient, get_client
from prefect.client.schemas.actions import DeploymentScheduleCreate, WorkPoolCreate
from prefect.client.schemas.filters import FlowRunFilter, TaskRunFilter, WorkPoolFilter
from prefect.client.schemas.schedules import CronSchedule
from prefect.events import DeploymentEventTrigger
from prefect.exceptions import ObjectAlreadyExists
from prefect.states import Cancelled, Crashed
from prefect.utilities.callables import parameter_schema
from prefect.workers.process import ProcessWorker
from pydantic import ValidationError

from cardiopipe.core.errors import UserError
from cardiopipe.core.operation import ScheduleSettings
from cardiopipe.core.params import Params
from cardiopipe.core.workspace import Workspace
from cardiopipe_flows.batch_flows import predict, replicate
from cardiopipe_flows.dvc_calls import PYTHON
from cardiopipe_flows.server import NO_TELEMETRY
from cardiopipe_flows.training import train
from cardiopipe_flows.watching import RETRAIN_NEEDED, watch


@dataclass(frozen=True)
class Deployment:
    name: str
    flow: Flow[..., Any]
    description: str
    # The flow's parameters that the form shows.
    fields: tuple[str, ...]


DEPLOYMENTS = (
    Deployment(
        "train",
        train,
        "Validate, train, score and register. A run that overrides anything never displaces a champion.",
        ("studies", "sampler", "budget", "quick", "overrides"),
    ),
    Deployment("retrain", train, "Take in new files, and train only what has changed.", ("studies",)),
    Deployment("monitor", watch, "Take in new files, and look for drift.", ("studies",)),
    Deployment("predict", predict, "Score a file of patients with a champion.", ("study", "file", "output")),
    Deployment("replicate", replicate, "Rerun the papers' own protocols.", ("recipes", "quick")),
)


def schedules(settings: ScheduleSettings) -> dict[str, list[DeploymentScheduleCreate]]:
    """For each deployment that can have one, its schedule if it has."""
    found: dict[str, list[DeploymentScheduleCreate]] = {"retrain": [], "monitor": []}
    for name, schedule in found.items():
        if (cron := getattr(settings, name)) is None:
            continue
        try:
            schedule.append(
                DeploymentScheduleCreate(schedule=CronSchedule(cron=cron, timezone=settings.timezone))
            )
        except ValidationError as error:
            if error.errors()[0]["loc"] == ("timezone",):
                problem = f"timezone is {settings.timezone!r}. Write a zone such as UTC or Europe/Paris."
            else:
                problem = f"{name} is {cron!r}. Write a cron line such as '0 2 * * *', or null for none."
            raise UserError(f"params.yaml: schedule.{problem}") from None
    return found


def deploy(workspace: Workspace, params: Params, pool: str) -> None:
    """Make the deployments on the current server, or bring them up to date."""
    timed = schedules(params.schedule)
    job = {
        "working_dir": str(workspace.root),
        # Left to choose, a worker would have uv install the checkout's packages for each run.
        "command": shlex.join([*PYTHON, "prefect.engine"]),
        "env": NO_TELEMETRY,
    }
    with get_client(sync_client=True) as client:
        _make_pool(client, pool)
        made = {
            each.name: client.create_deployment(
                client.create_flow_from_name(each.flow.name),
                each.name,
                description=each.description,
                entrypoint=f"{each.flow.fn.__module__}.{each.flow.fn.__name__}",
                parameter_openapi_schema=form(each, list(params.studies)),
                enforce_parameter_schema=True,
                schedules=timed.get(each.name, []),
                # Runs that outlast their schedule wait on the server, and hold no place on a worker.
                concurrency_limit=1 if each.name in timed else None,
                work_pool_name=pool,
                job_variables=job,
            )
            for each in DEPLOYMENTS
        }
        trigger = DeploymentEventTrigger(
            name="Retrain a study that needs it",
            expect={RETRAIN_NEEDED},
            for_each={"prefect.resource.id"},
            parameters={"studies": ["{{ event.payload.study }}"]},
        )
        trigger.set_deployment_id(made["retrain"])
        client.delete_resource_owned_automations(f"prefect.deployment.{made['retrain']}")
        client.create_automation(trigger.as_automation())


def close_abandoned_runs(pool: str) -> None:
    """Call it while the pool has no worker. Runs that ended with the last one would seem alive for ever."""
    stopped = "`cardiopipe up` stopped during this run. A new run carries on from the stages that finished."
    alive = {"state": {"type": {"any_": ["PENDING", "RUNNING", "CANCELLING"]}}}
    with get_client(sync_client=True) as client:
        in_pool = WorkPoolFilter.model_validate({"name": {"any_": [pool]}})
        for run in client.read_flow_runs(
            work_pool_filter=in_pool, flow_run_filter=FlowRunFilter.model_validate(alive)
        ):
            for stage in client.read_task_runs(
                flow_run_filter=FlowRunFilter.model_validate({"id": {"any_": [run.id]}}),
                task_run_filter=TaskRunFilter.model_validate(alive),
            ):
                client.set_task_run_state(stage.id, Crashed(message=stopped))
            # The server lets a run that is being cancelled end in no other way.
            end = Cancelled if run.state and run.state.is_cancelling() else Crashed
            client.set_flow_run_state(run.id, end(message=stopped))


def form(deployment: Deployment, studies: list[str]) -> dict[str, Any]:
    """The JSON schema from which the UI draws the form, and against which the server checks it."""
    schema = parameter_schema(deployment.flow).model_dump_for_openapi()
    fields = {name: schema["properties"][name] for name in deployment.fields}
    study = {"type": "string", "enum": studies}
    if "studies" in fields:
        fields["studies"] = {"type": "array", "items": study, "description": "Leave empty for all."}
    if "study" in fields:
        fields["study"] |= study
    for position, (name, field) in enumerate(fields.items()):
        # An empty field already means "not set", so the form needs no tab for None.
        if "anyOf" in field:
            field.update(field.pop("anyOf")[0])
            del field["default"]
        field.update(title=name.capitalize(), position=position)
    return schema | {"properties": fields, "additionalProperties": False}


def _make_pool(client: SyncPrefectClient, name: str) -> None:
    # Prefect keeps names that start with its own for itself.
    if not re.fullmatch(r"(?!prefect)\w[\w.-]*", name, re.IGNORECASE):
        raise UserError(
            f"{name!r} cannot name a work pool. Use letters, digits and '-', and not 'prefect' first."
        )
    template = ProcessWorker.get_default_base_job_template()
    with suppress(ObjectAlreadyExists):
        client.create_work_pool(WorkPoolCreate(name=name, type="process", base_job_template=template))
