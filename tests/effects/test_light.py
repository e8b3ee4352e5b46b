"""Lamps and caustics on scenes of known shape."""

import numpy as np
import pytest

import uwsynth as uw
from uwsynth.core.colour import decode_srgb
from uwsynth.core.scene import Intrinsics
from uwsynth.effects.snow import scatter_snow

HEIGHT, WIDTH = 192, 256
CAMERA = Intrinsics.from_fov(WIDTH, HEIGHT)
DOWN, ACROSS = (np.mgrid[:HEIGHT, :WIDTH] - np.reshape([CAMERA.cy, CAMERA.cx], (2, 1, 1))) / CAMERA.fx
DRY = {"absorption_scale": 0, "scattering_scale": 0}
LAMP = {"daylight": 0, "lamp_power": 1, "lamp_pair": False, "lamp_side_m": 0, "lamp_above_m": 0}
WALL = np.full((HEIGHT, WIDTH), 2.0)
# The camera is 0.5 m from a floor and a ceiling, which meet the wall at a quarter of the focal length.
ROOM = np.minimum(0.5 / np.abs(DOWN), WALL)
FLOOR, BACK_WALL, CEILING = np.s_[165:], np.s_[55:135], np.s_[:30]


def light(depth_m, level=100, **conditions):
    """Return the green light of an evenly grey scene, where the scene's own is 1."""
    scene = uw.Scene(np.full((HEIGHT, WIDTH, 3), level, np.uint8), depth_m)
    picture = uw.render(scene, uw.Conditions(**conditions)).underwater[..., 1]
    return decode_srgb(picture / 255) / decode_srgb(100 / 255)


@pytest.mark.parametrize("noise_m", [0, 0.01])
def test_caustics_fall_on_the_floor_and_spare_walls_and_ceilings(noise_m):
    depth_m = ROOM + np.random.default_rng(0).normal(0, noise_m, ROOM.shape)
    net, everywhere = (light(depth_m, **DRY, caustics=0.8, sun_tilt_deg=tilt) for tilt in (10, None))
    assert net[FLOOR].std() > 0.4
    assert net[FLOOR].mean() == pytest.approx(1, abs=0.2)
    assert max(net[BACK_WALL].std(), net[CEILING].std()) < 0.02
    assert everywhere[BACK_WALL].std() > 0.4


def test_a_camera_that_looks_down_sees_caustics_on_what_faces_it():
    assert light(WALL, **DRY, caustics=0.8, sun_tilt_deg=80).std() > 0.4


def test_the_edges_of_objects_are_neither_floors_nor_shaded():
    depth_m = WALL.copy()
    depth_m[60:130, 40:120], depth_m[20:170, 200:204] = 1.2, 1.5
    assert np.abs(light(depth_m, **DRY, caustics=1, sun_tilt_deg=10) - 1).max() < 0.03
    even = {**DRY, **LAMP, "lamp_falloff": 0, "lamp_cone_deg": 180}
    assert light(depth_m, **even, lamp_shading=1) == pytest.approx(light(WALL, **even, lamp_shading=1), abs=0.03)


@pytest.mark.parametrize("degrees", [0, 30, 60])
@pytest.mark.parametrize("axis", [ACROSS, DOWN], ids=["turned", "tipped"])
def test_lamp_light_follows_the_cosine_of_its_angle_to_a_surface(degrees, axis):
    plane = 1 / (1 + np.tan(np.radians(degrees)) * axis).clip(0.05)
    shaded, flat = (light(plane, **DRY, **LAMP, lamp_shading=share)[96, 128] for share in (1, 0))
    assert shaded / flat == pytest.approx(np.cos(np.radians(degrees)), abs=0.03)


def test_an_aimed_lamp_puts_its_pool_in_the_middle_and_an_edge_darkens_what_is_outside():
    lamp = DRY | LAMP | {"lamp_side_m": 0.6, "lamp_above_m": 0.4, "lamp_cone_deg": 24, "lamp_falloff": 0}
    parallel, aimed = (light(WALL, **lamp, lamp_aim_m=aim_m) for aim_m in (None, 2))
    assert parallel[96, 128] < 0.2 < 0.97 < aimed[96, 128]
    pool = light(WALL, **lamp, lamp_aim_m=2, lamp_edge=1)
    assert (pool >= aimed - 0.02)[aimed > 0.5].all()
    assert pool[aimed < 0.15].max() < 0.02


def test_a_shaft_of_light_runs_from_its_lamp_and_passes_behind_near_objects():
    lamp = LAMP | {"lamp_side_m": 0.4, "lamp_cone_deg": 20, "lamp_shafts": True, "forward_scatter": 0}
    far, near = (light(WALL * factor, 0, **lamp) for factor in (3, 0.3))
    assert far[96, 190] > 10 * max(far[96, 60], far[10, 190])
    assert far[96, 160] > 10 * near[96, 160]


def test_most_faint_flakes_are_fainter_than_their_mean():
    solid, faint = (
        scatter_snow(uw.Conditions(snow_per_m3=1000, snow_opacity=each), CAMERA, WALL.shape) for each in (1, 0.2)
    )
    opacity = faint.cover / solid.cover
    assert opacity.mean() == pytest.approx(0.2, abs=0.02)
    assert np.median(opacity) < 0.1 < 0.9 < opacity.max()


def test_deep_rov_gives_a_bright_pool_with_dark_corners():
    scene = uw.Scene(np.full((HEIGHT, WIDTH, 3), 128, np.uint8), WALL)
    for seed in range(8):
        picture = decode_srgb(uw.render(scene, uw.Recipe("deep-rov").draw(seed)).underwater[..., 1] / 255)
        middle, corners = picture[64:128, 85:170].mean(), picture[::191, ::255].mean()
        assert middle > max(0.25, 2.5 * corners)


def test_new_lights_are_directional_and_stored_ones_stay_as_they_were(tmp_path):
    def directional(recipe):
        drawn = recipe.draw()
        return drawn.sun_tilt_deg is not None, drawn.lamp_shafts

    lights, own, stored = {"caustics": 0.5, "lamp_power": 1}, tmp_path / "own.toml", tmp_path / "stored.toml"
    own.write_text("caustics = { uniform = [0, 1] }\nlamp_power = 1")
    stored.write_text(f"format = 1\n{own.read_text()}")
    for recipe in (uw.Recipe(**lights), uw.Recipe(own), uw.Recipe(uw.Recipe().to_dict(), **lights)):
        assert directional(recipe) == (True, True)
        assert uw.Recipe(recipe.to_dict()) == recipe
    for recipe in (uw.Recipe(lights), uw.Recipe(stored), uw.Recipe(stored, **lights), uw.Recipe(caustics=0)):
        assert directional(recipe) == (False, False)
    assert directional(uw.Recipe(**lights, sun_tilt_deg=False, lamp_shafts=False)) == (False, False)
    assert uw.Recipe("deep-rov", lamp_power=2).draw().lamp_aim_m == uw.Recipe("deep-rov").draw().lamp_aim_m
