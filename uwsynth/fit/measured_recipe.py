"""Make a recipe from a site's measured water, with a camera that records it as the site's camera does."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np

from uwsynth.core.arrays import Doubles, Image
from uwsynth.core.colour import LUMINANCE
from uwsynth.core.scene import Scene
from uwsynth.cpu.render import render
from uwsynth.fit.measuring import MeasuredWater
from uwsynth.fit.parameters import FIXED_FIELDS
from uwsynth.fit.photos import MeasuredPhoto
from uwsynth.prepare.range_profile import LINEAR_LEVELS
from uwsynth.recipes.recipe import Recipe

_TRIALS, _COLOUR_ROUNDS = 36, 2
# This is the mean linear light of a levelled scene.
_LEVELLED_REFLECTANCE = 0.26


def measured_values(
    water: MeasuredWater, photos: Sequence[MeasuredPhoto], probes: Sequence[Scene], others: dict[str, Any], seed: int
) -> tuple[dict[str, Any], list[Image]]:
    """Return keyword arguments for `Recipe`, and renders of the probe scenes with them.

    Args:
        water: The measured coefficients.
        photos: The site's photos, which give the camera's exposure and colour.
        probes: The small scenes on which the camera's colour is matched.
        others: More fields of the recipe.
        seed: The seed for the renders' draws.
    """
    real = np.array([_mean_light(photo.thumbnail) for photo in photos])
    brightest = max(water.veil_rgb.max(), 1)
    # A seabed is darker beside its highlights than a levelled scene is, and the veil must keep its share of the light.
    veil_scale = brightest * _LEVELLED_REFLECTANCE / np.clip(water.reflectance, 0.03, 1)
    values = FIXED_FIELDS | others
    values |= {
        "formula": "rgb",
        "beta_per_m": _rounded(water.beta_per_m[0]),
        "alpha_per_m": _rounded(water.alpha_per_m[0]),
        "veil_rgb": _rounded(water.veil_rgb / brightest),
        "veil_scale": _spread(veil_scale * water.veils.sum(1) / max(water.veil_rgb.sum(), 1e-6), 100),
        "optical_thickness": _spread(water.beta_per_m[0, 1] * water.median_ranges_m, 100),
        "exposure": _spread(real @ LUMINANCE, 1),
    }

    def trials(gains: Doubles) -> list[Image]:
        values["channel_gain"] = _rounded(gains.clip(0.01, 100))
        recipe = Recipe("plain", **values | {"trim": False})
        pairs = map(render, cycle(probes), recipe.draw_batch(seed, [""] * _TRIALS, range(_TRIALS)))
        return [pair.underwater for pair in pairs]

    gains = np.ones(3)
    for _ in range(_COLOUR_ROUNDS):
        made = np.array(list(map(_mean_light, trials(gains))))
        gains *= np.median(real / real[:, 1:2], 0) / np.median(made / made[:, 1:2], 0)
    return values, trials(gains)


def _mean_light(photo: Image) -> Doubles:
    return np.asarray(LINEAR_LEVELS[photo[::4, ::4]].mean((0, 1), np.float64) + 1e-4)


def _rounded(values: Any) -> Any:
    """Return a number, or a list of them, with three significant digits."""
    return list(map(_rounded, values)) if np.ndim(values) else float(f"{values:.3g}")


def _spread(values: Doubles, most: float) -> dict[str, list[float]]:
    """Return the distribution that spans the middle 80% of some positive values."""
    return {"log_uniform": _rounded(np.percentile(values, [10, 90]).clip(0.001, most))}
