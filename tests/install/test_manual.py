"""The README and the tutorial, command by command, in new environments outside the checkout."""

import json
import re
import shutil
import subprocess

import httpx
import pandas as pd
import pytest

from tests.conftest import CHECKOUT
from tests.faults.study import patients
from tests.install.installed import install, unpack
from tests.install.reader import Reader, commands
from tests.pipeline.workspaces import commit, shell

DNS = 53
# Every id starts with this, as does one unreadable cell. The weights' last digits are as rare.
PRIVATE = re.compile(rb"QZX-\d|QZX refused|\d\.\d43210987")


def write_tables(folder):
    table = patients(300)
    table.insert(0, "mrn", [f"QZX-{place * 7:05}" for place in range(len(table))])
    table["weight"] = [f"{weight:.0f}.{place % 10}43210987" for place, weight in enumerate(table["weight"])]
    table.loc[[3, 203, 263], "weight"] = "QZX refused"
    table[:200].to_csv(folder / "clinic.csv", index=False)
    table[200:240].drop(columns="died").to_csv(folder / "new-patients.csv", index=False)
    table[240:].to_csv(folder / "january.csv", index=False)


def assert_only_loopback(reader):
    addresses = reader.addresses()
    assert addresses
    assert not {each for each in addresses if each[0] not in ("127.0.0.1", "::1") or each[1] == DNS}


@pytest.mark.slow
def test_the_readme_from_an_archive_and_a_wheel(tmp_path):
    source = unpack(tmp_path / "téléchargé ici")
    uv = shutil.which("uv") or CHECKOUT / ".tools/bin/uv"
    subprocess.run([uv, "build", "--quiet", "--wheel", "--out-dir", tmp_path], cwd=source, check=True)
    install(next(tmp_path.glob("*.whl")), source / ".venv")
    write_tables(source)
    selection = "tests/core/test_params.py"
    with Reader(source, tmp_path / "home", PYTEST_ADDOPTS=selection) as reader:
        printed = {
            line.partition("#")[0].strip(): reader.type(line) for line in commands(source / "README.md")
        }
    assert "became the champion" in printed["make run"]
    assert " passed" in printed["make test"]
    assert "row,risk,prediction" in printed["cardiopipe predict clinic new-patients.csv"]
    assert_only_loopback(reader)
    for name in shell(source, "git", "ls-files", "--others", "--exclude-standard", "*.csv").splitlines():
        assert not PRIVATE.search((source / name).read_bytes()), name


@pytest.mark.slow
def test_the_tutorial_from_a_git_url_keeps_the_patients_private(tmp_path):
    source, desk = unpack(tmp_path / "source"), tmp_path / "mon bureau, été"
    shell(source, "git", "init", "--quiet")
    commit(source)
    packages = install(f"git+{source.as_uri()}", tmp_path / "environment")
    page = commands(source / "docs/tutorial.md")
    shutil.rmtree(source)
    desk.mkdir()
    write_tables(desk)
    with Reader(desk, tmp_path / "home", [tmp_path / "environment/bin"]) as reader:
        printed = {line: reader.type(line) for line in page}
        assert "Running stage" in reader.type("dvc repro --force --single-item prepare@clinic")
        httpx.get(f"http://127.0.0.1:{reader.ports['up']}", trust_env=False, timeout=120).raise_for_status()
    workspace = desk / "heart"
    assert (workspace / ".code").samefile(packages / "cardiopipe")
    assert len(pd.read_csv(workspace / "data/risks.csv")["risk"].dropna()) == 40
    assert len(pd.read_csv(workspace / "reports/clinic/predictions.csv")) == 260
    assert "up to date" in printed["dvc repro monitor@clinic"]
    assert '"risk":0.' in printed[page[-1]]
    assert_only_loopback(reader)

    assert PRIVATE.search((workspace / "data/risks.csv").read_bytes())
    for_git = shell(workspace, "git", "ls-files", "--others", "--exclude-standard").splitlines()
    prefect = [*(workspace / ".cardiopipe/prefect").glob("*.*")]
    assert {"prefect.db", "up.log", "worker.log"} <= {file.name for file in prefect}
    for file in (*prefect, *(workspace / name for name in for_git)):
        assert not (file.is_file() and PRIVATE.search(file.read_bytes())), file
    assert not PRIVATE.search(json.dumps(reader.typed).encode())


def test_every_link_in_the_manual_leads_somewhere():
    for page in (*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/**/*.md")):
        for name, anchor in re.findall(r"]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text("utf-8")):
            target = page.parent / name if name else page
            assert target.exists(), (page.name, name)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
                slugs = [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
                assert anchor in slugs, (page.name, name, anchor)
