"""A detector's samples, in air and under water."""

import shutil

import numpy as np
import pytest
from helpers import add_boxes, make_source

import uwsynth as uw
from uwsynth.data.labelled import open_labelled
from uwsynth.train import Detector

MURK = uw.Recipe("plain", water_types="9C", optical_thickness=30, max_stretch=100)


@pytest.fixture
def scenes(tmp_path):
    return add_boxes(make_source(tmp_path / "scenes", 2))


def test_with_measured_depth_hidden_objects_lose_their_labels(scenes):
    photos = open_labelled(uw.open_source(scenes))
    assert len(photos.underwater_window(uw.Recipe("plain", water_types="I"), 64, 0, 0, 0)[1]) == 1
    assert len(photos.underwater_window(MURK, 64, 0, 0, 0)[1]) == 0


def test_without_depth_the_water_is_thinned_until_the_objects_show(scenes):
    photos = open_labelled(scenes)
    window, (picture, boxes) = photos.window(64, 0, 0, 0), photos.underwater_window(MURK, 64, 0, 0, 0)
    assert np.array_equal(boxes.corners_px, window.boxes.corners_px)
    left, top, right, bottom = boxes.corners_px[0].astype(int)
    before, after = (each[top:bottom, left:right, 1].ravel() for each in (window.rgb, picture))
    assert np.corrcoef(before, after)[0, 1] > 0.5
    assert not np.array_equal(picture, window.rgb)


def test_a_recipe_needs_no_depth_maps(scenes, pretrained):
    shutil.rmtree(scenes / "depth")
    options = {"crop": 64, "backbone_weights": pretrained}
    plain, wet = (Detector.from_files(scenes, recipe=recipe, **options).load(range(8)) for recipe in (None, "detector"))
    assert 0 < (plain["photos"] != wet["photos"]).flatten(1).any(1).sum() < 8
    assert plain["corners"].equal(wet["corners"])
    with pytest.raises(uw.UwsynthError, match="known unit"):
        Detector.from_files(scenes, recipe="detector", recipe_changes={"true_range": True}, **options)
