import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from helpers import example, slope, texture

import uwsynth as uw
from uwsynth.core.colour import decode_srgb
from uwsynth.nn import RandomUnderwater
from uwsynth.nn.images import from_images, to_images
from uwsynth.nn.renderer import TorchRenderer

EFFECTS = {
    "lamps": {"lamp_power": 2},
    "one lamp at night": {"lamp_power": 1, "daylight": 0, "lamp_pair": False},
    "aimed lamps": {"lamp_power": 2, "lamp_aim_m": 2, "lamp_edge": 0.5, "lamp_shading": 1, "lamp_shafts": True},
    "faint snow": {"snow_per_m3": 300, "snow_size_mm": 8, "snow_opacity": 0.3},
    "caustics from above": {"caustics": 0.8, "sun_tilt_deg": 10},
    "snow": {"snow_per_m3": 300, "snow_size_mm": 8},
    "caustics": {"caustics": 0.8},
    "patches": {"patchiness": 0.5},
    "glow": {"surface_glow": 2},
    "vignetting": {"vignetting": 0.6},
    "motion": {"motion_blur": 0.03},
    "jpeg": {"jpeg_quality": 30},
    "tone curves": {"tone_curves": 1},
    "open water": {"open_water": 0.4},
}
EVERY_EFFECT = {name: value for effect in EFFECTS.values() for name, value in effect.items()}
DRY = {"absorption_scale": 0, "scattering_scale": 0}


def wall(range_m=2.0, level=128):
    return uw.Scene(np.full((120, 160, 3), level, np.uint8), np.full((120, 160), range_m))


def light(scene, **conditions):
    return decode_srgb(uw.render(scene, uw.Conditions(**conditions)).underwater / 255)


@pytest.mark.parametrize("name", EFFECTS)
def test_each_effect_shows_is_recorded_and_is_the_same_on_both_back_ends(name):
    scene, plain = example(), uw.Recipe(water_types="III", size="250x").draw()
    conditions = replace(plain, **EFFECTS[name])
    picture = uw.render(scene, conditions).underwater.astype(int)
    assert np.abs(picture - uw.render(scene, plain).underwater).max() > 15
    assert np.array_equal(
        picture, uw.render(scene, uw.Conditions.from_dict(json.loads(json.dumps(conditions.to_dict())))).underwater
    )
    assert np.abs(picture - next(TorchRenderer("cpu")(scene, [conditions])).underwater).mean() < (
        1 if name == "jpeg" else 0.3
    )


def test_a_mixed_batch_gives_each_sample_its_own_effects():
    scene = uw.Scene(texture(0, 96, 128), slope(96, 128))
    batch = [uw.Conditions(exposure=0.2, **effect) for effect in (*EFFECTS.values(), {})]
    rgb = from_images(scene.rgb).repeat(len(batch), 1, 1, 1).requires_grad_()
    made = RandomUnderwater()(rgb, torch.tensor(scene.depth_m).expand(len(batch), -1, -1), batch)
    for underwater, clear, conditions in zip(*map(to_images, made), batch, strict=True):
        pair = uw.render(scene, conditions)
        assert np.abs(underwater.astype(int) - pair.underwater).mean() < 1
        assert np.abs(clear.astype(int) - pair.clear).max() <= 2
    made.underwater.sum().backward()
    assert rgb.grad.isfinite().all()


@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (40, 1), (17, 33), (9, 700), (700, 9)])
@pytest.mark.parametrize("recipe", ["field", "uwcnn"])
def test_every_effect_on_odd_shapes(shape, recipe):
    scene, conditions = (
        uw.Scene(texture(0, *shape), slope(*shape)),
        uw.Recipe(recipe, **EVERY_EFFECT | {"jpeg_quality": False}).draw(),
    )
    pair, other = uw.render(scene, conditions), next(TorchRenderer("cpu")(scene, [conditions]))
    assert np.abs(pair.underwater.astype(int) - other.underwater).mean() < 1.5
    assert np.isfinite([pair.backscatter, pair.transmission]).all()


def test_lamp_light_falls_off_and_crosses_the_water_twice():
    lamp = {"lamp_power": 1, "daylight": 0, "lamp_side_m": 0, "lamp_above_m": 0, "forward_scatter": 0}
    near, far = (light(wall(range_m, 200), **lamp, **DRY)[60, 80] for range_m in (1.0, 3.0))
    assert near == pytest.approx(decode_srgb(np.full(3, 200 / 255)), rel=0.02)
    assert far / near == pytest.approx((1.25 / 3.25) ** 2, rel=0.05)
    water = {"formula": "rgb", "beta_per_m": [0.6, 0.1, 0.2], "alpha_per_m": [0] * 3, "veil_rgb": [0] * 3}
    assert light(wall(1.0, 200), **lamp, **water)[60, 80] / near == pytest.approx(np.exp([-1.2, -0.2, -0.4]), rel=0.03)


def test_a_lamp_lights_its_own_side_and_backscatters_less_from_afar():
    lamp = {"lamp_power": 3, "daylight": 0, "lamp_pair": False, "lamp_cone_deg": 40}
    lit = light(wall(), **lamp, **DRY, lamp_side_m=0.7)
    assert lit[:, -20:].mean() > 5 * lit[:, :20].mean()
    beside, afar = (light(wall(level=0), **lamp, lamp_side_m=side_m).mean() for side_m in (0.05, 0.8))
    assert beside > 3 * afar


def test_snow_hides_behind_the_scene():
    scene = uw.Scene(np.zeros((120, 160, 3), np.uint8), np.where(np.arange(160) < 80, 0.1, 5.0) * np.ones((120, 1)))
    flakes = light(scene, **DRY, **EFFECTS["snow"])
    assert flakes[:, :80].max() == 0
    assert flakes[:, 80:].max() > 0.3


def test_caustics_keep_the_light_and_fade_with_depth():
    shallow, deep = (
        light(wall(level=80), **DRY, caustics=1, camera_depth_m=depth_m, exposure=0.08)[..., 1] for depth_m in (0, 30)
    )
    assert shallow.std() > 10 * deep.std()
    assert light(wall(level=80), **DRY, caustics=1).mean() == pytest.approx(decode_srgb(80 / 255), rel=0.1)


def test_glow_and_vignetting_have_their_shapes():
    glow = light(wall(50.0), surface_glow=1)
    assert glow[0].mean() > 1.8 * glow[-1].mean()
    dark = light(wall(), **DRY, vignetting=0.5)
    assert dark[0, 0] / dark[60, 80] == pytest.approx([0.5] * 3, abs=0.02)


@pytest.mark.parametrize("seed", range(4))
def test_motion_blur_moves_nothing_and_leaves_the_noise_sharp(seed):
    dot = np.zeros((121, 161, 3), np.uint8)
    dot[58:63, 78:83] = 255
    blurred = uw.render(
        uw.Scene(dot, slope(121, 161)), uw.Conditions(**DRY, motion_blur=0.05, noise_seed=seed)
    ).underwater
    moments = cv2.moments(blurred[..., 1])
    assert (moments["m10"] / moments["m00"], moments["m01"] / moments["m00"]) == pytest.approx((80, 60), abs=0.01)
    noisy = uw.render(wall(), uw.Conditions(**DRY, motion_blur=0.05, noise=0.04, noise_seed=seed)).underwater
    assert noisy.std() == pytest.approx(0.04 * 255, rel=0.05)


@pytest.mark.parametrize("seed", range(6))
def test_open_water_never_covers_a_labelled_object(seed):
    rgb, depth_m, mask = texture(seed, 120, 160), slope(120, 160), np.zeros((120, 160), np.uint8)
    mask[3:9, 130:140] = 1
    corners = [[20.5, 10.5, 50.5, 60]]
    scene, conditions = (
        uw.Scene(rgb, depth_m, boxes=uw.Boxes(corners, [0]), mask=mask),
        uw.Conditions(open_water=0.7, pattern_seed=seed),
    )
    pair = uw.render(scene, conditions)
    assert pair.range_m[0, 90] > 10
    for labelled in (np.s_[10:60, 20:51], mask > 0):
        assert np.array_equal(pair.clear[labelled], rgb[labelled])
        assert pair.range_m[labelled].max() < 6
    for module in (RandomUnderwater(), RandomUnderwater(fuse=False)):
        batch = module(from_images(rgb)[None], torch.tensor(depth_m)[None], [conditions], [torch.tensor(corners)])
        assert np.array_equal(to_images(batch.clear)[0, 10:60, 20:51], rgb[10:60, 20:51])


def test_open_water_is_blue_in_the_clear_image():
    blue, green = (
        uw.render(wall(), uw.Conditions(water_type=name, open_water=0.6, exposure=0.2)) for name in ("I", "5C")
    )
    assert np.abs(blue.clear[0].astype(int) - blue.underwater[0]).max() <= 2
    assert green.underwater[0, 80].argmax() == 1
    assert green.clear[0, 80].argsort().tolist() == [0, 1, 2]


def test_no_light_at_all_is_refused():
    with pytest.raises(uw.UwsynthError, match="lamp_power"):
        uw.Recipe(daylight=0)


@pytest.mark.parametrize("name", ["enhancer", "reef", "harbour", "deep-rov"])
@pytest.mark.parametrize("named", [{}, {"water_types": "9C"}])
def test_the_built_in_recipes_give_pictures(name, named):
    recipe = uw.Recipe(name, size="160x", **named)
    assert (recipe.draw().camera_depth_m == 200) == (name == "deep-rov")
    assert all(25 < uw.render(example(), recipe.draw(seed)).underwater.mean() < 200 for seed in range(4))
