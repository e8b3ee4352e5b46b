"""Water is measured against range, and inverted, in renders whose coefficients are known."""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest
from helpers import EXAMPLES, millimetres, save

import uwsynth as uw
from uwsynth.errors import InputError
from uwsynth.fit.measuring import measure_water
from uwsynth.fit.site import _water_of, why_poor
from uwsynth.prepare.drying import dry
from uwsynth.prepare.placement import ray_lengths

COAST = {"beta_per_m": (0.6, 0.25, 0.35), "alpha_per_m": (0.5, 0.3, 0.4), "veil_rgb": (0.05, 0.3, 0.22)}
AUTOMATIC = {"exposure": 0.18, "white_balance": 0.5, "noise": 0.005}


@cache
def renders(automatic=False):
    conditions = uw.Conditions(formula="rgb", level=True, size=(240, 0), **COAST, **AUTOMATIC if automatic else {})
    return [uw.render(scene, conditions) for scene in uw.open_source(EXAMPLES)]


def as_scene(pair):
    depth_m = pair.range_m / ray_lengths(pair.in_air.camera, *pair.range_m.shape)
    return uw.Scene(pair.underwater, depth_m, intrinsics=pair.in_air.camera, through_water=True)


def write_site(root):
    for number, scene in enumerate(map(as_scene, renders())):
        save(root / f"rgb/{number}.png", scene.rgb)
        save(root / f"depth/{number}.png", millimetres(scene.depth_m))
    return root


@pytest.mark.parametrize("automatic", [False, True])
@pytest.mark.parametrize("holes", [False, True])
def test_known_coefficients_are_recovered(automatic, holes):
    scenes = list(map(as_scene, renders(automatic)))
    if holes:
        scenes = [replace(each, depth_m=each.depth_m * (np.arange(240) % 60 > 15)) for each in scenes]
    water = measure_water(scenes)
    assert water.beta_per_m[0] == pytest.approx(COAST["beta_per_m"], rel=0.15)
    assert water.alpha_per_m[0] == pytest.approx(COAST["alpha_per_m"], rel=0.15)


def test_fit_writes_the_measured_water(command, tmp_path):
    for _ in range(2):  # An unedited measured fit may be replaced too.
        status, printed, _ = command("fit", write_site(tmp_path / "site"), "-o", tmp_path / "site.toml")
        assert (status, "measured water" in printed) == (0, True)
    drawn = uw.Recipe(tmp_path / "site.toml").draw()
    for name, true in COAST.items():
        assert getattr(drawn, name) == pytest.approx(true, rel=0.15)


def test_depth_that_shows_no_water_gives_no_measurement(tmp_path):
    scenes = list(map(as_scene, renders()))
    for useless in (
        [replace(each, depth_m=np.full_like(each.depth_m, 2)) for each in scenes],
        [replace(each, made_up_depth=True) for each in scenes],
        [replace(each, rgb=pair.clear) for each, pair in zip(scenes, renders(), strict=True)],
        scenes[:2],
    ):
        with pytest.raises(InputError):
            measure_water(useless)
    with pytest.warns(UserWarning, match="not measured, because the depth has no unit"):
        assert _water_of(uw.open_source(write_site(tmp_path), "relative")) is None


def test_measured_depth_dries_better_than_curves_alone():
    gains = []
    for pair in renders(automatic=True):
        scene = as_scene(pair)
        inverted, made_up = (
            uw.render(each, uw.Conditions()).clear for each in (scene, replace(scene, made_up_depth=True))
        )
        assert np.array_equal(made_up, dry(scene.rgb))
        gains.append(cv2.PSNR(inverted, pair.clear) - cv2.PSNR(made_up, pair.clear))
    assert np.mean(gains) > 0.5


def test_only_photos_of_many_colours_are_suspected_of_being_several_sites():
    rng = np.random.default_rng(0)
    rendered, shot = rng.normal(0, 0.2, (50, 8)), rng.normal(0, 0.03, (50, 8))
    assert why_poor(rendered, shot + np.eye(8)[6]) == ""
    assert "most in colour_spread" in why_poor(rendered, shot + 2 * np.eye(8)[4])
    assert "each site" in why_poor(rendered, shot + np.outer(rng.choice([-3, 3], 50), np.eye(8)[1]))
