import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cardiopipe.imaging.ejection import GRADES, Line, grades, outline, simpson


def ellipse(long, short, tilt=0.0):
    y, x = np.indices((400, 400)) - 200.3
    return ((y * np.cos(tilt) + x * np.sin(tilt)) / long) ** 2 + (
        (x * np.cos(tilt) - y * np.sin(tilt)) / short
    ) ** 2 <= 1


@given(st.floats(0.8, 1), st.floats(0.6, 1), st.floats(0.6, 1), st.floats(-0.5, 0.5), st.floats(0.7, 1.2))
def test_simpsons_method_gives_an_ellipsoids_ef_at_any_tilt_and_pixel_size(
    shorter, narrower, thinner, tilt, zoom
):
    first = [ellipse(150, 70, tilt), ellipse(150 * shorter, 70 * narrower, tilt)]
    second = [ellipse(150 * zoom, 60 * zoom), ellipse(150 * zoom * shorter, 60 * zoom * thinner)]
    assert simpson(np.array([first, second])) == pytest.approx(
        100 * (1 - shorter * narrower * thinner), abs=1.5
    )
    assert simpson(np.array([first])) == pytest.approx(100 * (1 - shorter * narrower**2), abs=1.5)


def test_no_cavity_has_no_ef():
    assert np.isnan(simpson(np.array([[ellipse(150, 70), ellipse(3, 3)]])))


def test_an_outline_is_one_region_without_holes():
    chances = 0.9 * (ellipse(100, 50) & ~ellipse(10, 10))
    chances[:5, :5] = 1
    assert (outline(chances) == ellipse(100, 50)).all()
    assert not outline(np.zeros((9, 9))).any()


def test_a_grade_starts_at_its_edge():
    assert [GRADES[i] for i in grades(np.array([29.9, 30, 40, 49.9, 50]))] == [
        "severe",
        "moderate",
        "mild",
        "mild",
        "normal",
    ]


def test_the_line_shrugs_off_a_mistyped_ef_and_gives_calibrated_risks():
    rng = np.random.default_rng(0)
    measured = rng.uniform(25, 75, 4000)
    reference = 0.9 * measured - 4 + rng.logistic(0, 3, len(measured))
    reference[0] = 500
    line = Line.fit(measured, reference, np.arange(len(measured)) > 2000)
    assert line.ef(60) == pytest.approx(50, abs=0.3)
    near = np.abs(measured - 56) < 2
    assert line.risk(line.ef(56), 50) == pytest.approx((reference[near] < 50).mean(), abs=0.05)
