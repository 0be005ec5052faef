import numpy as np
import pandas as pd
import pytest

from cardiopipe.core.errors import UserError
from tests.feed.clinic import make_clinic
from tests.feed.holds import BROKEN, SOUND, held_share
from tests.monitoring import wards


@pytest.fixture
def clinic(tmp_path):
    return make_clinic(tmp_path)


@pytest.mark.parametrize("title", SOUND)
def test_changed_patients_are_not_a_broken_feed(title):
    assert held_share(SOUND[title], 60, files=30) <= 0.1


@pytest.mark.parametrize("title", BROKEN)
def test_a_broken_file_is_named_and_stays_out_until_it_is_accepted(clinic, title):
    column, change = BROKEN[title]
    file = clinic.drop(clinic.draw(150, change), name="broken.csv")
    assert file.fate == "held"
    assert file.reason.startswith(f"'{column}'")
    assert len(clinic.table()) == 300
    clinic.accept("broken.csv")
    assert len(clinic.table()) == 450
    with pytest.raises(UserError, match="not held"):
        clinic.accept(file.number)


def test_a_cumulative_export_does_not_hide_its_broken_tail(clinic):
    file = clinic.drop(pd.concat([clinic.source, clinic.draw(6, wards.emptied)]))
    assert file.reason.startswith("'vessels' is empty in 6 of 6 rows.")


def test_an_export_whose_ids_are_lost_or_respelled_does_not_count_its_patients_twice(clinic):
    assert "'mrn' is empty in 300 of 300 rows" in clinic.drop(clinic.source.assign(mrn=None)).reason
    assert "under another 'mrn'" in clinic.drop(clinic.source.assign(mrn=range(300))).reason
    assert len(clinic.table()) == 300


def test_swapped_outcomes_are_held_in_whole_rows_and_in_a_file_of_outcomes(clinic):
    new = clinic.draw(80)
    new["ill"] = 1 - new["ill"]
    assert "'ill' seems to have its two codes swapped" in clinic.drop(new).reason
    assert clinic.drop(new.drop(columns="ill")).fate == "accepted"
    assert clinic.drop(new[["mrn", "ill"]]).fate == "held"
    assert clinic.drop(new[["mrn"]].assign(ill=1 - new["ill"])).fate == "accepted"


def test_equally_common_codes_show_their_swap_in_known_patients(clinic):
    export = clinic.source.assign(slope=clinic.source["slope"].replace({"a": "b", "b": "a"}))
    assert "'slope' has two codes swapped" in clinic.drop(export).reason


def in_training(clinic):
    return clinic.table().dropna(subset="ill")


@pytest.mark.parametrize(
    ("title", "rows"), [("codes of 85% and 15% swapped", 3), ("pressure times 2.2", 1), ("emptied column", 1)]
)
def test_tiny_files_show_a_fault_together_and_the_earlier_ones_leave_training(clinic, title, rows):
    column, change = BROKEN[title]
    files = []
    while not files or files[-1].fate != "held":
        assert len(files) < 10
        files.append(clinic.drop(clinic.draw(rows, change)))
    assert files[0].fate == "accepted"
    assert files[-1].reason.startswith(f"'{column}'")
    assert len(in_training(clinic)) == 300
    clinic.accept(files[-1].number)
    assert len(in_training(clinic)) == 300 + rows * len(files)


def test_mended_rows_bring_back_the_patients_of_tiny_files(clinic):
    new = clinic.draw(24)
    broken = new.assign(sugar=new["sugar"].map({"a": "b", "b": "a"}))
    for start in range(0, 24, 3):
        clinic.drop(broken[start : start + 3])
    assert len(in_training(clinic)) == 300
    assert clinic.alerts() == ["held"]
    assert clinic.drop(new).fate == "accepted"
    assert clinic.drop(clinic.draw(5)).fate == "accepted"
    assert in_training(clinic).set_index("mrn").loc[new["mrn"], "sugar"].tolist() == new["sugar"].tolist()


def test_an_accepted_fault_is_let_through_until_the_feed_is_free_of_it(clinic):
    clinic.accept(clinic.drop(clinic.draw(60, wards.emptied)).number)
    changes = [wards.emptied, wards.in_another_unit, np.copy, wards.emptied]
    fates = [clinic.drop(clinic.draw(60, change)).fate for change in changes]
    assert fates == ["accepted", "held", "accepted", "held"]


def test_a_file_that_is_accepted_late_does_not_undo_its_mended_copy(clinic):
    new = clinic.draw(40)
    held = clinic.drop(new.assign(vessels=np.nan))
    clinic.drop(new)
    clinic.accept(held.number)
    assert clinic.table().loc[301:, "vessels"].fillna("").tolist() == new["vessels"].fillna("").tolist()


def test_patients_of_earlier_files_do_not_count_twice_under_other_ids(clinic):
    month = clinic.draw(40)
    clinic.drop(month)
    clinic.drop(clinic.draw(40))
    assert "40 of its 40 new patients" in clinic.drop(month.assign(mrn="X" + month["mrn"])).reason
    assert len(clinic.table()) == 380


@pytest.mark.parametrize(("column", "value"), [("ill", 0), ("ill", 1), ("pain", "a"), ("sex", "b")])
def test_an_export_with_one_code_throughout_does_not_overwrite_known_patients(clinic, column, value):
    file = clinic.drop(clinic.source.assign(**{column: value}))
    assert file.fate == "held"
    assert f"'{column}'" in file.reason
    assert clinic.table()[column].nunique() > 1


def test_a_list_of_all_events_so_far_is_no_fault(clinic):
    source = clinic.source
    events = pd.concat([source[source["ill"] == 1], source[source["ill"] == 0][:5]])
    assert clinic.drop(events[["mrn"]].assign(ill=1)).reason.startswith("Rows: 5 corrected, ")


def test_an_old_export_that_was_saved_again_does_not_undo_a_correction(clinic):
    export = clinic.draw(6)
    clinic.drop(export)
    clinic.drop(export[:1].assign(age=99))
    again = export[::-1].rename(columns=str.upper).to_csv(index=False, sep=";", decimal=",").lower()
    assert "repeats file 1" in clinic.drop(again.encode()).reason
    assert clinic.table().loc[301, "age"] == 99
