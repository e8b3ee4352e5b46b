from dataclasses import replace

import numpy as np
import pytest
from helpers import example, procedural_depth, texture

import uwsynth as uw
from uwsynth.cpu.photo import submerge_photo
from uwsynth.cpu.render import Pair, photograph
from uwsynth.prepare.objects import find_objects
from uwsynth.transforms import MIN_VISIBILITY, put_underwater

CORNERS = np.array([[4.0, 3, 14, 10], [40, 30, 60, 44]])


def rendered(rgb, conditions, corners=CORNERS):
    depth_m = procedural_depth(rgb.shape, conditions.pattern_seed, "", corners)
    return uw.render(uw.Scene(rgb, depth_m, boxes=uw.Boxes(corners, [0] * len(corners))), conditions)


@pytest.mark.parametrize(
    "recipe",
    [
        uw.Recipe("detector", optical_thickness={"log_uniform": [1, 40]}, max_stretch=100, open_water=0.4),
        uw.Recipe("deep-rov", scattering_scale=8, true_range=True),
        uw.Recipe("uwcnn", absorption_scale=4),
    ],
    ids=["daylight", "lamps", "uwcnn"],
)
def test_water_is_thinned_only_until_each_object_shows(recipe):
    rgb, thinned = texture(), 0
    for drawn in recipe.draw_batch(0, [""] * 12, range(12)):
        drawn = replace(drawn, trim=False, size=None)
        submerged = submerge_photo(rgb, drawn, find_objects(rgb.shape, CORNERS))
        pair = Pair.of(submerged, put_underwater(rgb, drawn, CORNERS))
        assert np.abs(pair.underwater.astype(int) - rendered(rgb, pair.conditions).underwater).mean() < 0.3
        assert pair.visibility.min() >= MIN_VISIBILITY
        if pair.conditions != drawn:
            assert rendered(rgb, drawn).visibility.min() < 1.05 * MIN_VISIBILITY
            thinned += 1
            assert pair.visibility.min() < 4 * MIN_VISIBILITY
    assert thinned


@pytest.mark.parametrize("cast", ["dry", "level"])
def test_a_real_photo_gets_what_render_gives(cast):
    rgb, conditions = example().rgb, uw.Recipe("plain", **{cast: True}).draw()
    errors = np.abs(put_underwater(rgb, conditions, CORNERS).astype(int) - rendered(rgb, conditions).underwater)
    assert errors.mean() < 1


def test_the_photo_keeps_its_size_and_stays_writable():
    rgb = texture(height=33, width=47)
    before = rgb.copy()
    assert put_underwater(rgb, uw.Conditions(size=(20, 20), trim=True)).shape == rgb.shape
    assert rgb.flags.writeable
    assert np.array_equal(rgb, before)


def test_each_region_of_a_mask_is_an_object():
    mask = np.zeros((48, 64), np.uint8)
    mask[5:15, 10:20], mask[5:15, 20:30], mask[30:40, 50:60] = 1, 2, 1
    expected = [[10, 5, 20, 15], [20, 5, 30, 15], [50, 30, 60, 40]]
    for given in (mask, mask.astype(np.float32), *(np.stack([mask == 1, mask == 2], axis) for axis in (0, 2))):
        corners_px, anywhere = find_objects(mask.shape, masks=[given])
        np.testing.assert_allclose(corners_px, expected)
        assert not anywhere


def test_unlabelled_keypoints_and_an_empty_stack_of_masks_are_no_objects():
    assert not len(find_objects((48, 64), masks=[np.zeros((0, 48, 64))], keypoints=[[np.nan, np.nan]]).corners_px)


def test_a_mask_that_labels_the_background_keeps_the_whole_frame_in_sight():
    rgb, mask = texture(), np.full((48, 64), 3, np.uint8)
    mask[30:40, 50:60] = 1
    objects = find_objects(mask.shape, masks=[mask])
    np.testing.assert_allclose(objects.corners_px, [[50, 30, 60, 40]])
    submerged = submerge_photo(rgb, uw.Conditions(optical_thickness=30, max_stretch=100, open_water=0.5), objects)
    pair = Pair.of(submerged, photograph(submerged))
    assert pair.range_m.max() > 1.3 * pair.range_m.min()
    assert pair.transmission[..., 1].min() > MIN_VISIBILITY / 2


def test_boxes_are_cut_to_the_frame_and_loose_keypoints_make_one_more():
    boxes = [[-5, -5, 10, 10], [70, 0, 90, 9], [3, 3, 3, 9]]
    corners_px, _ = find_objects((50, 50), boxes, keypoints=[[5, 5], [20, 30], [40, 35], [-9, 4]])
    np.testing.assert_allclose(corners_px, [[0, 0, 10, 10], [19, 29, 41, 36]])
