import numpy as np
import pytest
from helpers import example, slope, texture

import uwsynth as uw
from uwsynth.errors import InputError
from uwsynth.prepare.holes import fill_holes
from uwsynth.prepare.levelling import apply_curves, count_levels, level

AS_IT_IS = uw.Conditions()
NARROW = uw.Intrinsics(1e6, 1e6, 0, 0)


def two_planes(height=120, width=160, edge=83):
    left = np.arange(width) < edge
    rgb = np.where(left[:, None], [200, 60, 40], [30, 90, 160]).astype(np.uint8)[None].repeat(height, 0)
    return rgb, np.where(left, 1, 4).astype(np.float32)[None].repeat(height, 0)


@pytest.mark.parametrize("hole", [0, -1, np.nan, np.inf])
def test_holes_are_never_zero_range(hole):
    depth = slope()
    depth[10:30, 20:50] = depth[:3] = hole
    range_m = uw.render(uw.Scene(texture(), depth, intrinsics=NARROW), AS_IT_IS).range_m
    assert 0.999 <= range_m.min() <= range_m.max() <= 4.001


def test_a_fill_follows_the_photos_edge():
    rgb, depth = two_planes()
    holed = depth.copy()
    holed[:, 78:110] = np.nan
    assert fill_holes(rgb, holed) == pytest.approx(depth, rel=0.02)


def test_one_valid_pixel_fills_the_frame():
    depth = np.full((48, 64), np.nan, np.float32)
    depth[47, 30] = 2
    assert fill_holes(texture(), depth) == pytest.approx(2)


def test_small_depth_is_enlarged_along_the_photos_edge():
    rgb, depth = two_planes()
    pair = uw.render(uw.Scene(rgb, depth[4::8, 4::8], intrinsics=NARROW), AS_IT_IS)
    assert pair.range_m == pytest.approx(depth, rel=0.03)


def test_z_depth_becomes_ray_length():
    scene = uw.Scene(texture(0, 101, 101), np.full((101, 101), 2.0), intrinsics=uw.Intrinsics(50, 50, 50, 50))
    range_m = uw.render(scene, AS_IT_IS).range_m
    assert [range_m[50, 50], range_m[50, 0], range_m[0, 0]] == pytest.approx([2, 2 * 2**0.5, 2 * 3**0.5])


def test_depth_keeps_its_precision():
    depth = slope(near=2, far=2.001)
    assert uw.render(uw.Scene(texture(), depth, intrinsics=NARROW), AS_IT_IS).range_m == pytest.approx(depth, 1e-6)


@pytest.mark.parametrize("blank", [0, 255])
def test_a_blank_border_is_trimmed(blank):
    inner = texture(0, 230, 308)
    scene = uw.Scene(np.pad(inner, ((4, 6), (5, 7), (0, 0)), constant_values=blank), slope(240, 320))
    assert np.array_equal(uw.render(scene, uw.Conditions(trim=True)).clear, inner[2:-2, 2:-2])
    assert np.array_equal(uw.render(scene, uw.Recipe("plain").draw()).clear, scene.rgb)


@pytest.mark.parametrize("name", ["jadeplant", "desk", "office"])
def test_dark_or_bright_scenery_is_no_border(name):
    scene = example(name)
    assert uw.render(scene, uw.Conditions(trim=True)).clear.shape == scene.rgb.shape


@pytest.mark.parametrize(
    ("size", "shape"), [("32x20", (20, 32)), (40, (40, 40)), ("128x", (96, 128)), ("x24", (24, 32))]
)
def test_size(size, shape):
    pair = uw.render(uw.Scene(texture(), slope()), uw.Recipe(size=size).draw())
    assert pair.underwater.shape[:2] == pair.clear.shape[:2] == pair.range_m.shape == shape


def test_levelling_removes_tint_and_dimness():
    levelled = level((example().rgb * [0.7, 0.55, 0.35]).astype(np.uint8))
    assert levelled.mean((0, 1)) / 255 == pytest.approx([0.46] * 3, abs=0.03)
    assert np.percentile(levelled, [0.4, 99.6]).tolist() == [0, 255]


def test_levelling_leaves_a_blue_subject_its_colour():
    photo = texture()
    photo[8:] = photo[8:] * [0.1, 0.7, 1]
    assert np.array_equal(level(photo), photo)
    assert level(photo, cool=True)[..., 0].mean() > 1.5 * photo[..., 0].mean()


@pytest.mark.parametrize("grey", [0, 100, 255])
def test_a_flat_photo_stays_flat(grey):
    pair = uw.render(uw.Scene(np.full((48, 64), grey, np.uint8), slope()), uw.Recipe().draw())
    assert np.ptp(pair.clear) == 0


def test_placement():
    scene = uw.Scene(texture(), slope())
    murky, clear, true = (
        uw.render(scene, uw.Recipe("plain", **values).draw())
        for values in ({"water_types": "9C"}, {"water_types": "I"}, {"water_types": "9C", "true_range": True})
    )
    assert np.median(murky.range_m) * (0.348 + 3.12) == pytest.approx(1.5, rel=0.01)
    assert clear.range_scale == true.range_scale == 1
    assert murky.range_m == pytest.approx(true.range_m * murky.range_scale)
    assert uw.render(scene, uw.Conditions(water_type="I", optical_thickness=2, max_stretch=2.5)).range_scale == 2.5


def test_a_scene_is_prepared_once_and_cannot_change():
    rgb = texture()
    scene = uw.Scene(rgb, slope())
    rgb[:] = 0
    first, second = (uw.render(scene, uw.Recipe().draw(variant=variant)) for variant in (0, 1))
    assert first.in_air is second.in_air
    assert np.array_equal(scene.rgb, texture())


@pytest.mark.parametrize(
    ("rgb", "depth", "cause"),
    [
        (texture(), np.ones((48, 48)), "aspect ratio"),
        (texture(), np.zeros((48, 64)), "no valid depth"),
        (texture(), np.ones((48, 64), np.uint16), "metres as floats"),
        (texture().astype(float), slope(), "floats from 0 to 1"),
        (texture().transpose(2, 0, 1), slope(), "shape"),
    ],
)
def test_a_bad_scene_says_why(rgb, depth, cause):
    with pytest.raises(InputError, match=cause):
        uw.Scene(rgb, depth)


@pytest.mark.parametrize("shape", [(1, 1), (7, 13)])
def test_histograms_and_curves_are_what_numpy_gives(shape):
    rng = np.random.default_rng(0)
    rgb, curves = rng.integers(0, 256, (*shape, 3), np.uint8), rng.random((3, 256)).round(1)
    assert np.array_equal(count_levels(rgb)[0], [np.bincount(each, minlength=256) for each in rgb.reshape(-1, 3).T])
    curved, mixing = np.rint(255 * curves)[np.arange(3), rgb], rng.dirichlet([1, 1, 1], 3)
    assert np.array_equal(apply_curves(rgb, curves), curved)
    assert np.abs(apply_curves(rgb, curves, mixing) - curved @ mixing.T).max() < 0.51
