"""The flakes that PyTorch places are those that the CPU back end does."""

import numpy as np
import pytest
import torch

import uwsynth as uw
from uwsynth.effects.snow import scatter_snow
from uwsynth.nn.operators.snow import Flakes

SHAPE = 90, 120


@pytest.mark.parametrize("fov_deg", [5, 60, 150])
@pytest.mark.parametrize("size_mm", [0.1, 3, 20])
@pytest.mark.parametrize("per_m3", [0.5, 30, 1000])
def test_both_back_ends_cover_the_same_pixels(fov_deg, size_mm, per_m3):
    camera = uw.Intrinsics.from_fov(*SHAPE[::-1], fov_deg)
    snowy = {"snow_per_m3": per_m3, "snow_size_mm": size_mm}
    batch = [uw.Conditions(noise_seed=seed, snow_opacity=1 / seed, **snowy) for seed in (1, 2, 3)] + [uw.Conditions()]
    flakes = Flakes.of(batch, [camera] * 4, SHAPE, torch.device("cpu"))
    for conditions, pixels, cover in zip(batch, flakes.pixels.numpy(), flakes.cover.numpy(), strict=True):
        snow = scatter_snow(conditions, camera, SHAPE)
        own_pixels = SHAPE[1] * np.arange(SHAPE[0]).repeat(np.diff(snow.starts)) + snow.columns
        placed, expected = (np.bincount(*each, np.prod(SHAPE)) for each in ((pixels, cover), (own_pixels, snow.cover)))
        assert np.allclose(placed, expected, atol=1e-4)
