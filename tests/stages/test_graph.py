"""dvc.yaml against the code: a stage must declare all that it imports and reads, or it can go stale."""

from pathlib import Path

import grimp
import pytest

from cardiopipe.core.network import ARCHITECTURES
from cardiopipe.core.params import read_tree
from cardiopipe.stages.context import Context
from cardiopipe.stages.in_process import STAGES
from tests.planted import CHECKOUT, clinic, params_for, run_stages

GRAPH = {
    name: stage["do"] for name, stage in read_tree(CHECKOUT / "dvc.yaml")["stages"].items() if "do" in stage
}
CODE = CHECKOUT / "components" / "cardiopipe"


def imported_files(stage, imports):
    modules = {f"cardiopipe.stages.{stage}", "cardiopipe.stages.__main__"}
    modules |= {f"cardiopipe.stages.scans.{stage}"} & imports.modules
    for _ in range(2):
        modules |= {upstream for module in modules for upstream in imports.find_upstream_modules(module)}
        # These are imported by name.
        if "cardiopipe.models.architectures" in modules:
            modules |= {f"cardiopipe.models.{module}" for module, _ in ARCHITECTURES.values()}
    files = (Path(*module.split(".")[1:] or ["__init__"]) for module in modules)
    return {file / "__init__.py" if (CODE / file).is_dir() else file.with_suffix(".py") for file in files}


@pytest.fixture(scope="module")
def imports():
    return grimp.build_graph("cardiopipe", cache_dir=None, exclude_type_checking_imports=True)


@pytest.mark.parametrize("stage", GRAPH)
def test_a_stage_depends_on_every_module_that_it_imports(stage, imports):
    declared = [
        Path(dep.removeprefix("${code}/")) for dep in GRAPH[stage]["deps"] if dep.startswith("${code}")
    ]
    assert all((CODE / dep).exists() for dep in declared)
    assert not {
        str(file) for file in imported_files(stage, imports) if not any(map(file.is_relative_to, declared))
    }


def test_a_stage_depends_on_every_result_that_it_reads(tmp_path, monkeypatch):
    read, reads = Context.read, set()

    def recording(context, stage, kind):
        reads.add((context.stage, stage))
        return read(context, stage, kind)

    monkeypatch.setattr(Context, "read", recording)
    run_stages(tmp_path, params_for("auto", {"split.folds": 3, "tune.epochs": 1}).quickened(), clinic(90))
    assert {stage for stage, _ in reads} == set(STAGES)
    assert not {
        (stage, other) for stage, other in reads if f"artifacts/${{key}}/{other}" not in GRAPH[stage]["deps"]
    }
