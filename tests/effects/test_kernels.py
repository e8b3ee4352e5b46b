import numba
import numpy as np
import pytest
import torch

import uwsynth as uw
from uwsynth.compiled import maths
from uwsynth.compiled.lanes import WIDTH, load, store
from uwsynth.core.scene import Intrinsics
from uwsynth.cpu.effects import frame_lighting, gains_at
from uwsynth.effects import light
from uwsynth.effects.caustics import caustic_tile
from uwsynth.effects.snow import scatter_snow

CAMERA = Intrinsics.from_fov(160, 120)


@pytest.mark.parametrize(
    ("name", "values"), [("exp", np.linspace(-80, 80, 4096)), ("log", np.geomspace(1e-30, 1e30, 4096))]
)
def test_exp_and_log_have_five_digits(name, values):
    function, results = getattr(maths, name), values.astype(np.float32)

    @numba.njit
    def apply(array):
        for at in range(0, len(array), WIDTH):
            store(array, (at,), function(load(array, (at,))))

    apply(results)
    assert results == pytest.approx(getattr(np, name)(values), rel=2e-5, abs=1e-5 * (name == "log"))


def test_the_compiled_gains_are_those_of_tensors():
    conditions = uw.Recipe(lamp_power=2, caustics=0.8, surface_glow=2, vignetting=0.5).draw()
    lighting = light.plan_lighting([conditions], [CAMERA], (120, 160))
    random = np.random.default_rng(0).random((2, 3, 7, 33), np.float32)
    points, normals = random[0] * np.float32([120, 160, 4])[:, None, None], random[1]
    tensors = map(torch.tensor, (points, normals, caustic_tile()))
    expected = torch.cat(light.gains(light.Lighting(*map(torch.tensor, lighting)), *tensors, True, True, torch)).numpy()
    assert gains_at(frame_lighting(lighting), *points, normals) == pytest.approx(expected, rel=2e-4, abs=1e-7)


def test_flakes_past_the_edges_cover_only_the_frame():
    snow = scatter_snow(uw.Conditions(snow_per_m3=1000, snow_size_mm=20), CAMERA, (120, 160))
    assert (snow.columns.min(), snow.columns.max(), len(snow.starts), snow.starts[-1]) == (0, 159, 121, len(snow.cover))
    assert 0 <= snow.cover.min() < snow.cover.max() <= 1
