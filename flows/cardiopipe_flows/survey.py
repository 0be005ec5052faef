"""`python -m cardiopipe_flows.survey [STUDY…]`: the graph of `dvc.yaml` and what has changed, as JSON.

One look at every stage costs what a single `dvc repro` does, so fresh stages need no call of their own.
"""

import json
import sys
from typing import Any

from dvc.exceptions import DvcException, NotDvcRepoError
from dvc.repo import Repo
from dvc.repo.reproduce import get_active_graph, plan_repro
from dvc.scm import SCMError
from dvc.stage import PipelineStage

from cardiopipe.core.errors import UserError
from cardiopipe.stages.__main__ import USER_ERROR_STATUS


def survey(repo: Repo, studies: list[str]) -> list[dict[str, Any]]:
    graph = get_active_graph(repo.index.graph)
    wanted = [
        stage
        for stage in graph
        if isinstance(stage, PipelineStage) and (not studies or stage.name.partition("@")[2] in studies)
    ]
    stages = plan_repro(graph, wanted) if wanted else []
    made = tuple(f"{out.fs_path}/" for stage in stages for out in stage.outs)
    for stage in stages:
        for dep in stage.deps:
            if not f"{dep.fs_path}/".startswith(made) and not dep.exists:
                raise UserError(
                    f"{stage.addressing} needs {dep.def_path}, which does not exist. "
                    "Put it back, or correct its path in params.yaml."
                )
    with repo.lock:
        return [
            {
                "name": stage.addressing,
                "description": stage.desc or "",
                # DVC's edges point at what a stage depends on.
                "upstream": [other.addressing for other in graph.successors(stage)],
                "changed": bool(stage.changed()),
            }
            for stage in stages
        ]


def main() -> None:
    try:
        with Repo(_wait_for_lock=True) as repo:
            print(json.dumps(survey(repo, sys.argv[1:])))
        return
    except NotDvcRepoError:
        message = "This workspace has lost its .dvc folder. Run `dvc init` in it."
    except SCMError as error:
        message = f"{error}. DVC needs Git: run `git init` in the workspace."
    except DvcException as error:
        message = f"DVC cannot run this pipeline: {error} {error.__cause__ or ''}"
    except UserError as error:
        message = str(error)
    print(message, file=sys.stderr)
    sys.exit(USER_ERROR_STATUS)


if __name__ == "__main__":
    main()
