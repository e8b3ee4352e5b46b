"""Made-up depth, and the labelled objects in it."""

import numpy as np
import pytest
from helpers import procedural_depth

from uwsynth.prepare.procedural_depth import relative_depth_grid

SHAPE = 150, 200


@pytest.mark.parametrize("seed", range(12))
def test_each_object_has_one_range_in_front_of_the_seabed_and_no_edge(seed):
    random = np.random.default_rng(seed)
    start = random.integers(0, (160, 110), (1 + seed % 6, 2))
    corners = np.hstack([start, start + random.integers(2, 40, start.shape)])
    seabed, placed = (np.log(procedural_depth(SHAPE, seed, "", each)) for each in (None, corners))
    for left, top, right, bottom in corners:
        inside = np.s_[top:bottom, left:right]
        assert np.ptp(placed[inside]) < 0.06
        assert placed[inside].mean() < seabed[inside].min() + 0.02
    assert max(abs(np.diff(placed, axis=axis)).max() for axis in (0, 1)) < 0.06


@pytest.mark.parametrize("corners", [[[-50, -50, -30, -30]], [[0, 0, 200, 150]], [[20, 20, 20, 20]], np.zeros((0, 4))])
def test_boxes_outside_or_over_the_whole_frame(corners):
    depth_m = procedural_depth(SHAPE, 0, "", np.array(corners))
    assert depth_m.shape == SHAPE
    assert 0.5 < depth_m.min() <= depth_m.max() < 20


def test_the_seabed_of_stored_corpora_stays_as_it_was():
    assert relative_depth_grid(SHAPE, 1, "a", None, 96)[::40, 7].tolist() == pytest.approx(
        [2.0307355, 1.6390102, 0.8929862]
    )
