import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cardiopipe.cohorts.folds import plan_folds
from cardiopipe.cohorts.keys import sampling_units
from cardiopipe.core.errors import UserError
from cardiopipe.core.params import SplitSettings
from tests.planted import clinic, cohort_of


@given(seed=st.integers(0, 999), folds=st.integers(3, 7), search_rows=st.sampled_from([100, 10_000]))
def test_linked_rows_stay_together_and_no_set_holds_a_row_that_it_is_scored_on(seed, folds, search_rows):
    rng = np.random.default_rng(seed)
    values = rng.integers(0, 50, (300, 2)).astype(float)
    values[values == 0] = np.nan
    cohort = cohort_of(values, rng.random(300) < 0.3, groups=rng.integers(0, 250, 300))
    plan = plan_folds(cohort, SplitSettings(folds=folds, search_rows=search_rows), seed)

    same_cells = (np.nan_to_num(values)[:, None] == np.nan_to_num(values)).all(axis=2)
    first, second = np.nonzero(same_cells | (cohort.groups[:, None] == cohort.groups))
    assert (plan.folds[first] == plan.folds[second]).all()
    for each in plan.sets:
        assert sorted(each.rows) == np.flatnonzero(~np.isin(plan.folds, each.left_out)).tolist()
        assert (np.isin(first, each.stop) == np.isin(second, each.stop)).all()
        assert set(cohort.labels[each.fit]) == set(cohort.labels[each.stop]) == {0, 1}
    for outer in plan.outers:
        assert len(plan.inner(outer)) == (1 if search_rows == 100 else folds - (outer is not None))
        for index, fold in plan.inner(outer):
            assert fold != outer
            assert set(plan.sets[index].left_out) == {outer, fold} - {None}


def test_folds_are_stratified_and_follow_the_seed():
    cohort = clinic(503, intercept=-3)
    plan = plan_folds(cohort, SplitSettings(), seed=0)
    assert len(plan.sets) == 16
    for label in (0, 1):
        assert np.ptp(np.bincount(plan.folds[cohort.labels == label])) <= 1
    assert (plan.folds == plan_folds(cohort, SplitSettings(), seed=0).folds).all()
    assert (plan.folds != plan_folds(cohort, SplitSettings(), seed=1).folds).any()


@pytest.mark.parametrize("folds", [3, 4, 5])
def test_the_fewest_events_that_are_accepted_give_every_set_both_classes(folds):
    def plan(events):
        cohort = cohort_of(np.arange(40.0)[:, None], np.arange(40) < events)
        return cohort, plan_folds(cohort, SplitSettings(folds=folds), seed=0)

    least = {3: 6, 4: 4, 5: 5}[folds]
    cohort, accepted = plan(least)
    assert all(cohort.labels[each.fit].any() and cohort.labels[each.stop].any() for each in accepted.sets)
    with pytest.raises(
        UserError, match=f"Too few rows for {folds} folds.*{least - 1} distinct patients with the"
    ):
        plan(least - 1)


def test_one_large_group_does_not_become_the_early_stopping_rows():
    cohort = clinic(1000).model_copy(update={"groups": np.maximum(np.arange(1000), 699)})
    for seed in range(5):
        assert all(
            len(each.stop) < 0.3 * len(each.rows) for each in plan_folds(cohort, SplitSettings(), seed).sets
        )


def test_a_subsample_of_a_large_cohort_holds_a_very_rare_outcome():
    cohort = cohort_of(np.arange(20_000.0)[:, None], np.arange(20_000) < 8)
    assert all(cohort.labels[each.fit[:2000]].any() for each in plan_folds(cohort, SplitSettings(), 0).sets)


def test_copies_are_resampled_together_but_patients_alike_by_chance_are_not():
    assert len(set(sampling_units(clinic(100).take(np.arange(300) % 100)))) == 100
    rng = np.random.default_rng(0)
    flags = cohort_of(rng.integers(0, 2, (500, 4)), rng.random(500) < 0.3)
    assert len(set(sampling_units(flags))) == 500
