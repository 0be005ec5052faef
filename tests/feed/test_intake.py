import errno
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from cardiopipe.cohorts.tables import Ingested
from cardiopipe.core.errors import UserError
from cardiopipe.feed import desk, dropping
from cardiopipe.feed.ledger import Ledger
from cardiopipe_flows.intake import take_in
from tests.feed.clinic import START, make_clinic
from tests.monitoring import wards


@pytest.fixture
def clinic(tmp_path):
    return make_clinic(tmp_path)


def test_new_rows_continue_the_count_and_only_labelled_ones_join(clinic):
    new = clinic.draw(5)
    new.loc[1, "ill"] = np.nan
    assert clinic.drop(new).reason == "Rows: 5 new. No outcome yet for 1."
    table = clinic.table()
    assert table.index.tolist() == [*range(1, 302), 303, 304, 305]
    expected = pd.concat([clinic.source, new.drop(1)])
    for name in ("mrn", "age", "cholesterol", "pain"):
        assert table[name].fillna(0).tolist() == expected[name].fillna(0).tolist()
    assert table["ill"].astype(int).tolist() == expected["ill"].tolist()

    assert clinic.drop(pd.DataFrame({"MRN": [" p301"], "Ill": ["yes"]})).reason == "Rows: 1 given an outcome."
    assert clinic.table().loc[302, ["mrn", "ill"]].tolist() == ["P301", "1"]


def test_new_rows_keep_their_episode_and_may_lack_it(tmp_path, caplog):
    schema = wards.SCHEMA.model_copy(update={"episode": "stay"})
    clinic = make_clinic(tmp_path, schema=schema, columns={"stay": "first"})
    assert clinic.drop(clinic.draw(2).assign(Stay="second")).reason == "Rows: 2 new."
    assert clinic.drop(clinic.draw(1)).reason == "Rows: 1 new."
    assert clinic.table()["stay"].fillna("").tolist() == ["first"] * 300 + ["second"] * 2 + [""]
    older = clinic.source[:1].drop(columns="stay").assign(age=99)
    for correction in (older, clinic.source[1:2].assign(stay="third")):
        assert clinic.drop(correction).reason == "Rows: 1 corrected."
    assert clinic.table()["stay"].tolist()[:3] == ["first", "third", "first"]

    clinic.source.drop(columns="stay").to_csv(tmp_path / "ward.csv", index=False)
    assert clinic.table()["stay"].count() == 4
    assert "lacks 'stay'" in caplog.text


def test_a_correction_keeps_its_row_and_can_be_reverted_and_made_again(clinic):
    original = clinic.source.iloc[[7]]
    for age in (99, original["age"].item(), 99):
        assert clinic.drop(original.assign(age=age)).reason == "Rows: 1 corrected."
        table = clinic.table()
        assert (len(table), table.loc[8, "age"]) == (300, age)


@pytest.mark.parametrize("keyed", [True, False])
def test_a_cumulative_export_adds_only_its_changes_however_it_is_saved(tmp_path, keyed):
    clinic = make_clinic(tmp_path, keyed)
    export = pd.concat([clinic.source, clinic.draw(8)])
    assert clinic.drop(export).reason == "Rows: 8 new, 300 already known."
    released = sorted(clinic.workspace.accepted("s").iterdir())
    other = export.sample(frac=1, random_state=0).rename(columns=str.upper)
    for again in (
        export,
        other.to_csv(index=False, sep=";", decimal=",").encode("utf-16"),
        other.to_parquet(),
    ):
        assert clinic.drop(again).reason == "Rows: 308 already known."
    assert sorted(clinic.workspace.accepted("s").iterdir()) == released
    assert len(clinic.table()) == 308


def test_without_a_key_twins_stay_two_and_a_row_can_get_its_outcome_later(tmp_path):
    clinic = make_clinic(tmp_path, keyed=False)
    twins = clinic.draw(3).iloc[[0, 0, 1, 2]].assign(ill=[0, 1, 1, 0])
    clinic.drop(twins.drop(columns="ill"))
    assert len(clinic.table()) == 300
    assert clinic.drop(twins).reason == "Rows: 4 given an outcome."
    assert clinic.drop(twins[::-1]).reason == "Rows: 4 already known."
    assert "other outcome" in clinic.drop(twins[3:].assign(ill=1)).reason
    assert sorted(clinic.table().loc[301:, "ill"]) == ["0", "0", "1", "1"]
    assert "add the study with --id" in clinic.drop(twins[["mrn", "ill"]]).reason


def test_an_old_export_that_comes_again_erases_neither_outcomes_nor_corrections(clinic):
    new = clinic.draw(6)
    export = new.drop(columns="ill")
    clinic.drop(export)
    clinic.drop(new[["mrn", "ill"]])
    assert clinic.drop(export).reason == "Rows: 6 already known."
    clinic.drop(export[:1].assign(age=99))
    repeat = clinic.drop(export)
    assert repeat.fate == "held"
    assert "repeats file 1" in repeat.reason
    assert clinic.table().loc[301, "age"] == 99
    clinic.accept(repeat.number)
    assert clinic.table().loc[301:, "age"].tolist() == new["age"].tolist()


def test_a_bad_file_is_kept_and_does_not_stop_the_others(clinic):
    bad = {
        "empty.csv": b"",
        "noise.xlsx": b"PK\x03\x04" + bytes(range(256)),
        "cut.parquet": clinic.draw(5).to_parquet()[:500],
        "narrow.csv": clinic.draw(5).drop(columns="age").to_csv(index=False).encode(),
        "maybe.csv": clinic.draw(5).assign(ill="maybe").to_csv(index=False).encode(),
    }
    for name, content in bad.items():
        clinic.write(content, name)
    clinic.write(clinic.draw(4), "folder/good.csv")
    files = clinic.take_in()
    assert [file.fate for file in files] == ["rejected"] * 5 + ["accepted"]
    assert "lacks the column 'age'" in files[3].reason
    assert "neither positive" in files[4].reason
    with clinic.ledger() as ledger:
        assert [ledger.original(number).read_bytes() for number in range(1, 6)] == list(bad.values())
    assert len(clinic.table()) == 304
    alerts = clinic.alerts()
    clinic.drop(bad["narrow.csv"], day=1)
    assert clinic.alerts() == alerts == ["rejected"] * 5
    with pytest.raises(UserError, match="not held: it was rejected"):
        clinic.accept("narrow.csv")


def test_an_outcome_for_an_unknown_id_is_reported_and_waits_for_its_patient(clinic):
    new = clinic.draw(2)
    clinic.drop(new[:1].drop(columns="ill"))
    file = clinic.drop(new[["mrn", "ill"]])
    assert "1 with an unknown id (row 2)" in file.reason
    assert clinic.alerts() == ["unknown ids"]
    assert len(clinic.table()) == 301
    clinic.drop(new[1:].drop(columns="ill"))
    assert clinic.table().loc[302, "ill"] == str(new["ill"][1])


def test_a_growing_file_is_left_and_a_fresh_one_is_waited_for(clinic, monkeypatch):
    clinic.params = make_clinic(clinic.workspace.root, settle_seconds=5).params
    text = clinic.draw(20).to_csv(index=False).encode()
    growing, waits = clinic.write(text[:400], "growing.csv"), []
    clinic.write(clinic.draw(3), "whole.csv")
    unfinished = [clinic.write(text, name) for name in ("next.csv.part", ".rsync.csv.x1", "~$book.xlsx")]
    monkeypatch.setattr(dropping.time, "sleep", lambda s: (waits.append(s), growing.write_bytes(text)))
    assert [file.name for file in clinic.take_in()] == ["whole.csv"]
    assert len(waits) == 1
    assert 0 < waits[0] <= 5
    monkeypatch.setattr(dropping.time, "sleep", waits.append)
    assert [(file.name, file.added) for file in clinic.take_in()] == [("growing.csv", 20)]
    assert all(path.exists() for path in unfinished)


@pytest.mark.skipif(sys.platform != "linux", reason="needs file leases")
def test_a_stalled_copy_is_not_read(clinic):
    with clinic.write(clinic.draw(3)).open("ab"):
        assert clinic.take_in() == []
    assert len(clinic.take_in()) == 1


@pytest.mark.slow
@pytest.mark.parametrize("other_disk", [False, True])
def test_a_crash_at_any_step_loses_no_file_and_counts_nobody_twice(tmp_path, monkeypatch, other_disk):
    steps = [(Path, "replace"), (Path, "unlink"), (Path, "mkdir"), (Ledger, "put"), (desk, "read_batch")]
    rename = Path.rename

    def across(*_):
        raise OSError(errno.EXDEV, "Invalid cross-device link")

    for fatal in range(100):
        clinic, calls = make_clinic(tmp_path / str(fatal), rows=40), []
        contents = {clinic.write(clinic.draw(1)).read_bytes() for _ in range(2)}

        def mortal(step, calls=calls, fatal=fatal):
            def call(*arguments, **options):
                calls.append(step)
                if len(calls) > fatal:
                    raise KeyboardInterrupt
                return step(*arguments, **options)

            return call

        with monkeypatch.context() as patch:
            patch.setattr(Path, "rename", mortal(across if other_disk else rename))
            for owner, name in steps:
                patch.setattr(owner, name, mortal(getattr(owner, name)))
            try:
                clinic.take_in()
            except KeyboardInterrupt:
                pass
            else:
                break
        clinic.take_in()
        with clinic.ledger() as ledger:
            assert {ledger.original(file.number).read_bytes() for file in ledger.files()} == contents
        assert clinic.table().loc[40:, "mrn"].to_dict() == {40: "P39", 41: "P40", 42: "P41"}
    assert 12 < fatal < 99


def test_two_intakes_at_once_take_each_file_once(clinic):
    for _ in range(4):
        clinic.write(clinic.draw(3))
    threads = [threading.Thread(target=clinic.take_in) for _ in range(2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    with clinic.ledger() as ledger:
        assert [file.added for file in ledger.files()] == [3] * 4


def test_follow_up_counts_from_first_sight_and_holds_back_events_too(tmp_path):
    clinic = make_clinic(tmp_path, follow_up_days=30)
    new = clinic.draw(10)
    clinic.drop(new.drop(columns="ill"))
    clinic.drop(new.loc[new["ill"] == 1, ["mrn", "ill"]], day=5)
    clinic.drop(clinic.source[:1].assign(age=99), day=6)
    clinic.drop(new[["mrn", "ill"]], day=29)
    table = clinic.table()
    assert (len(table), table.loc[1, "age"]) == (300, 99)
    clinic.take_in(day=30)
    assert len(clinic.table()) == 310


def test_follow_up_counts_from_the_time_column_whatever_its_spelling(tmp_path):
    schema = wards.SCHEMA.model_copy(update={"time": "seen"})
    clinic = make_clinic(tmp_path, schema=schema, columns={"seen": "31/01/2020"}, follow_up_days=30)
    days = [pd.Timestamp(START, unit="s") - pd.Timedelta(days=ago) for ago in (31, 20)]
    clinic.drop(clinic.draw(2).assign(seen=[f"{day:%m/%d/%Y}" for day in days]))
    assert clinic.table().loc[300:, "seen"].str[:10].tolist() == ["2020-01-31", f"{days[0]:%Y-%m-%d}"]
    clinic.take_in(day=10)
    assert len(clinic.table()) == 302


def test_patients_who_join_training_leave_external_validation(tmp_path):
    clinic = make_clinic(tmp_path, external=["other"])
    other = clinic.draw(40)
    clinic.workspace.external("s").mkdir(parents=True)
    other.to_csv(clinic.workspace.external("s") / "other.csv", index=False)
    clinic.drop(pd.concat([other[:9].assign(mrn=[f"Q{n}" for n in range(9)]), other[9:10].assign(age=99)]))
    clinic.table()
    folder = clinic.context("ingest").folder()
    assert pd.read_parquet(folder / "external-other.parquet")["mrn"].tolist() == other["mrn"][10:].tolist()
    clinic.drop(other[10:])
    clinic.table()
    ingested = clinic.context("ingest").read("ingest", Ingested)
    assert ingested.external == ()
    assert ingested.findings[-1].message == "40 of its 40 patients have joined training."


def test_ingest_needs_only_the_accepted_folder_and_gives_the_same_bytes(clinic):
    clinic.drop(clinic.draw(5))
    written = []
    for _ in range(2):
        clinic.table()
        written.append([file.read_bytes() for file in sorted(clinic.context("ingest").folder().iterdir())])
        if clinic.workspace.feed("s").exists():
            clinic.workspace.feed("s").rename(clinic.workspace.root / "away")
    assert written[0] == written[1]


def test_with_nothing_dropped_no_table_library_is_imported(clinic):
    clinic.drop(clinic.draw(5))
    clinic.workspace.params.write_text(clinic.params.model_dump_json())
    script = (
        "import sys, pathlib; from cardiopipe_flows.intake import take_in, Workspace;"
        "take_in(Workspace(pathlib.Path(sys.argv[1])), ['s']);"
        "print({'pandas', 'prefect', 'scipy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, clinic.workspace.root]) == b"set()\n"


def test_a_misspelled_drop_folder_is_pointed_out(clinic, caplog):
    clinic.workspace.params.write_text(clinic.params.model_dump_json())
    clinic.workspace.incoming("t").mkdir(parents=True)
    take_in(clinic.workspace, ["s"])
    assert "t is not a study's folder" in caplog.text


def test_a_run_makes_the_drop_folder(clinic):
    clinic.workspace.params.write_text(clinic.params.model_dump_json())
    take_in(clinic.workspace, ["s"])
    assert clinic.workspace.incoming("s").is_dir()


def test_a_drop_folder_that_links_to_nothing_is_pointed_out(clinic, caplog):
    clinic.workspace.params.write_text(clinic.params.model_dump_json())
    clinic.workspace.incoming("s").parent.mkdir(parents=True)
    clinic.workspace.incoming("s").symlink_to(clinic.workspace.root / "share")
    take_in(clinic.workspace, ["s"])
    assert "cannot be a drop folder" in caplog.text
