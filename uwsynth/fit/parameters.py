"""The recipe fields that a fit adjusts.

The search works on normalised values, where 0 is a parameter's lower bound and 1 its upper bound. A step of one size
then means about as much for every parameter.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from uwsynth.core.arrays import Array, Doubles


class Parameter(NamedTuple):
    """One number that the fit adjusts. Its bounds and its prior are in the unit of the recipe field."""

    field: str
    """The name of the recipe field. "red_gain" and "blue_gain" are parts of `channel_gain`."""
    low: float
    """The lower bound."""
    high: float
    """The upper bound."""
    prior: float
    """The usual value, towards which the fit is pulled."""
    logarithmic: bool = False
    """Whether equal normalised steps multiply the value by equal factors."""
    prior_weight: float = 1.0
    """How strong the pull is. Camera effects get more, so that the water explains a look before the camera does."""

    def denormalise(self, normalised: float) -> float:
        """Convert a normalised value, from 0 to 1, to the unit of the recipe field."""
        if self.logarithmic:
            return float(self.low * (self.high / self.low) ** normalised)
        return float(self.low + (self.high - self.low) * normalised)

    @property
    def normalised_prior(self) -> float:
        """Return the prior on the scale from 0 to 1."""
        if self.logarithmic:
            return float(np.log(self.prior / self.low) / np.log(self.high / self.low))
        return (self.prior - self.low) / (self.high - self.low)

    def distribution(self, centre: float, half_width: float) -> float | dict[str, list[float]]:
        """Return a normalised interval as a recipe writes it, with three significant digits."""
        low, high = (float(f"{self.denormalise(end):.3g}") for end in (centre - half_width, centre + half_width))
        return low if low == high else {"log_uniform" if self.logarithmic else "uniform": [low, high]}


PARAMETERS = (
    Parameter("relative_camera_depth", 0, 4, 1),
    Parameter("white_balance", 0, 1, 0.2),
    Parameter("optical_thickness", 0.1, 8, 1.5, logarithmic=True),
    Parameter("scattering_scale", 0.25, 4, 1, logarithmic=True),
    Parameter("veil_scale", 0.2, 5, 1, logarithmic=True),
    Parameter("forward_scatter", 0, 1, 0.9),
    Parameter("surface_glow", 0, 3, 0.3),
    Parameter("motion_blur", 0, 0.04, 0, prior_weight=2),
    Parameter("exposure", 0.005, 0.8, 0.18, logarithmic=True, prior_weight=0.1),
    Parameter("contrast", 0.5, 2, 1, logarithmic=True),
    Parameter("red_gain", 0.2, 5, 1, logarithmic=True, prior_weight=2),
    Parameter("blue_gain", 0.2, 5, 1, logarithmic=True, prior_weight=2),
)
PRIORS = np.array([parameter.normalised_prior for parameter in PARAMETERS])
PRIOR_WEIGHTS = np.array([parameter.prior_weight for parameter in PARAMETERS])
# A scene's depth may be stretched almost without limit, so that scenes of any size get the same look.
FIXED_FIELDS = {"trim": True, "level": True, "max_stretch": 100}
# The top of a scene fades gradually, so `open_water` is larger than the part of the picture that shows only water.
_FADING_PER_EMPTY_HEIGHT, _MOST_OPEN_WATER = 1.6, 0.7
# Less than this is as likely to be a smooth patch of the seabed.
_LEAST_EMPTY_HEIGHT, _LEAST_OPEN_SHARE = 0.1, 0.15


def parameter_mask(*fields: str) -> Array:
    """Return a boolean for each of PARAMETERS, which is true for the named ones."""
    return np.array([parameter.field in fields for parameter in PARAMETERS])


def open_water_values(empty_heights: Sequence[float]) -> dict[str, Any]:
    """Return the keyword for `Recipe` that gives as much open water as a site's photos show, or none if few show any.

    Rooms have no horizon, and an enhancer that was trained on rooms alone turns open water lilac.

    Args:
        empty_heights: For each photo, the fraction of its height that shows only water.
    """
    heights = np.array(empty_heights)
    is_open = heights >= _LEAST_EMPTY_HEIGHT
    if is_open.mean() < _LEAST_OPEN_SHARE:
        return {}
    amounts = (is_open * _FADING_PER_EMPTY_HEIGHT * heights).clip(max=_MOST_OPEN_WATER).round(1)
    choices, counts = np.unique(amounts, return_counts=True)
    return {"open_water": {"choice": choices.tolist(), "weights": counts.tolist()}}


def recipe_values(centres: Doubles, half_widths: Doubles) -> dict[str, Any]:
    """Return keyword arguments for `Recipe`, from a normalised centre and half-width for each of PARAMETERS."""
    values = {
        parameter.field: parameter.distribution(centre, half_width)
        for parameter, centre, half_width in zip(PARAMETERS, centres, half_widths, strict=True)
    }
    gains = [values.pop("red_gain"), 1, values.pop("blue_gain")]
    return FIXED_FIELDS | values | {"channel_gain": gains}
