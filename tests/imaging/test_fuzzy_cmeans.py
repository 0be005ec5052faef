import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from skfuzzy import cmeans

from cardiopipe.imaging.fuzzy_cmeans import fuzzy_cmeans
from cardiopipe.imaging.phantom import phantom_clip


@pytest.mark.parametrize(("clusters", "fuzziness"), [(2, 2), (3, 2), (4, 2), (3, 1.5), (3, 3)])
def test_it_agrees_with_scikit_fuzzy(clusters, fuzziness):
    clip, _ = phantom_clip(np.random.default_rng(0), 50, 1, frames=2, side=48)
    centres, memberships, *_ = cmeans(clip.reshape(1, -1) / 255, clusters, fuzziness, 1e-7, 1000, seed=0)
    order = centres[:, 0].argsort()
    segments = fuzzy_cmeans(clip, clusters, fuzziness)
    np.testing.assert_allclose(segments.centres, centres[order, 0], atol=2e-4)
    np.testing.assert_allclose(segments.memberships[clip.ravel()], memberships[order].T, atol=2e-3)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("level", [0, 77, 255])
def test_a_constant_image_shares_every_level_evenly(level):
    segments = fuzzy_cmeans(np.full((8, 8), level, np.uint8))
    np.testing.assert_allclose(segments.centres, [level / 255] * 3)
    np.testing.assert_allclose(segments.memberships, 1 / 3)


def test_a_level_at_a_centre_belongs_to_it_alone():
    levels = np.array([10, 120, 250], np.uint8)
    np.testing.assert_allclose(fuzzy_cmeans(levels).memberships[levels], np.eye(3), atol=1e-6)


@given(arrays(np.uint8, array_shapes()), st.integers(2, 8))
def test_any_image_has_sorted_centres_and_memberships_that_sum_to_one(levels, clusters):
    segments = fuzzy_cmeans(levels, clusters)
    assert (np.diff([levels.min() / 255, *segments.centres, levels.max() / 255]) > -1e-12).all()
    np.testing.assert_allclose(segments.memberships.sum(axis=1), np.ones(256), atol=1e-6)
