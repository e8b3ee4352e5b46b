"""The equations of the water, written once: what it does to a pixel, as a table over the pixel's range.

Every formula is a sum of exponentials in range, so one kind of table serves them all, and the back ends only look it
up. docs/physics.md explains the model.

These symbols are used throughout. Sums run over the wavelengths from 400 to 700 nm.

- z: the range along a pixel's ray, in metres.
- d: the camera's depth below the surface, in metres.
- a, b, Kd: the water's absorption, scattering and diffuse attenuation, per metre.
- b_w, b_p: the parts of b that are due to water molecules and to particles, per metre.
- G: the rate ``a + b_w + 0.21 b_p`` at which the scene's light is lost, per metre. It is less than a + b, because
  light that is scattered by a small angle still arrives, blurred.
- E: the daylight ``D65 exp(-Kd d)`` at the camera's depth.
- S: the camera's spectral sensitivity, scaled so that a white card in air is 1.
- J: the clear scene in linear sRGB, from 0 to 1.
- H: the hazy picture ``T(z) J + V(z)`` in linear camera RGB.

The values of a and b are from Williamson and Hollins (2022) and from Solonenko and Mobley (2015). Those of Kd are from
Jerlov (1976).
"""

from collections.abc import Sequence
from math import ceil, log2
from typing import Any, NamedTuple

import numpy as np

from uwsynth.core.arrays import Doubles
from uwsynth.water.cameras import IDEAL_CAMERA, Camera, camera_named
from uwsynth.water.conditions import Conditions
from uwsynth.water.published import AT_550_NM, WAVELENGTHS_NM
from uwsynth.water.types import transmittance_1968

COLUMNS = 16
"""The length of a row of the range table. The last column is unused, and makes a row one whole vector."""
TRANSMISSION = slice(0, 9)
"""The columns that hold the 3x3 matrix T, row by row."""
BACKSCATTER = slice(9, 12)
"""The columns that hold the red, green and blue of the veil V."""
BLUR_WEIGHT = slice(12, 15)
"""The columns that hold the weights s of the three blurs."""

BLUR_SIGMAS_RAD = np.array([0.003, 0.012, 0.048])
"""The standard deviations of the three Gaussians of forward scatter."""
NARROWEST_BLUR_PX = 0.1
"""A blur with a smaller standard deviation is skipped."""
FARTHEST_M = 1e5
"""This stands in for an infinite range, which would give NaN when it is multiplied by zero."""
NEAREST_M = 2.0**-10
"""The range at which a table starts."""
OPEN_WATER_M = 2.0**16
"""The range that open water is given, and at which a table ends."""
OPEN_WATER_FROM_M = 500.0
"""A range beyond this counts as open water. It is well below `OPEN_WATER_M`, as hole filling blends the outline."""

_MOLECULAR_SCATTERING_PER_M = 0.00583 * (400 / WAVELENGTHS_NM) ** 4.322
# q: the fraction of particle scattering that leaves each of four cones, from the sharp image to the widest blur.
_ESCAPING_FRACTIONS = np.array([0.83, 0.65, 0.46, 0.21])
# This turns the four u_k into the three differences u_k - u_(k-1).
_DIFFERENCES = np.eye(4, 3, -1) - np.eye(4, 3)
_BANDS = len(WAVELENGTHS_NM)
# A table row sums one exponential for each wavelength, and then one for each cone.
_TERMS = _BANDS + len(_ESCAPING_FRACTIONS)
# Row c is 1 at the diagonal entry of channel c in a flattened 3x3 matrix.
_ON_DIAGONAL = np.eye(9)[::4]
_UWCNN_BRIGHTNESS = 1.5
_MAX_SIGMA_IN_CELLS = 1.8


class Optics(NamedTuple):
    """The range tables of a batch of conditions, as sums of exponentials. The fields are arrays or tensors.

    The row at range z is ``offset + exp(-decay_per_m z) @ weights``. Its blur columns hold the squares of the weights
    s until `table` takes their root.
    """

    decay_per_m: Any
    """The (batch, terms) rate of each exponential."""
    weights: Any
    """The (batch, terms, COLUMNS) contribution of each exponential to each column."""
    offset: Any
    """The (batch, COLUMNS) constant part of a row."""
    srgb_matrix: Any
    """The (batch, 3, 3) colour matrix from the table's channels to linear sRGB."""

    def table(self, range_m: Any, xp: Any = np) -> Any:
        """Evaluate the tables at some ranges.

        Args:
            range_m: The (batch, N) ranges in metres. They may be infinite.
            xp: `numpy` or `torch`, to match the arrays.

        Returns:
            The (batch, N, COLUMNS) rows, laid out as `TRANSMISSION`, `BACKSCATTER` and `BLUR_WEIGHT`.
        """
        exponent = range_m.clip(max=FARTHEST_M)[:, :, None] * -self.decay_per_m[:, None, :]
        rows = xp.exp(exponent.clip(min=-60)) @ self.weights + self.offset[:, None, :]
        # Adding 0 makes the copy that autograd needs, and the floor keeps the root's gradient finite.
        rows[..., BLUR_WEIGHT] = xp.sqrt((rows[..., BLUR_WEIGHT] + 0).clip(min=1e-12))
        return rows


def integrate(batch: Sequence[Conditions], from_surface: bool = True) -> Optics:
    """Turn conditions into the terms of their range tables.

    Args:
        batch: The conditions, which may use different formulas.
        from_surface: Whether the light has come down through `camera_depth_m` of water. A lamp's has not.

    Returns:
        Float64 optics with one entry for each of the conditions.
    """
    size = len(batch)
    optics = Optics(
        np.zeros((size, _TERMS)),
        np.zeros((size, _TERMS, COLUMNS)),
        np.zeros((size, COLUMNS)),
        np.array([camera_named(c.camera if c.formula == "spectral" else IDEAL_CAMERA).srgb_matrix for c in batch]),
    )
    if spectral := [index for index, conditions in enumerate(batch) if conditions.formula == "spectral"]:
        # A slice is quicker to write to than a list of entries.
        at = slice(None) if len(spectral) == size else spectral
        _fill_spectral(optics, at, [batch[index] for index in spectral], from_surface)
    for index, conditions in enumerate(batch):
        if conditions.formula != "spectral":
            _fill_three_channel(optics, index, conditions, from_surface)
    return optics


def _fill_spectral(optics: Optics, at: slice | list[int], batch: Sequence[Conditions], from_surface: bool) -> None:
    """Write the spectral formula's terms for `batch` into the entries `at` of `optics`."""
    a, b, kd = np.array([c.water.array for c in batch]).transpose(1, 0, 2)
    fields = [
        (c.absorption_scale, c.scattering_scale, c.backscatter_share, c.veil_scale, c.forward_scatter, c.camera_depth_m)
        for c in batch
    ]
    a_scale, b_scale, g, veil_scale, blur_scale, depth_m = np.array(fields).T[:, :, None]
    cameras = [camera_named(c.camera) for c in batch]
    a, b = a * a_scale, b * b_scale
    b_w = np.minimum(b, _MOLECULAR_SCATTERING_PER_M)
    b_p = b - b_w
    daylight = np.exp(-kd * depth_m * from_surface)

    optics.decay_per_m[at, :_BANDS] = a + b_w + _ESCAPING_FRACTIONS[-1] * b_p
    optics.weights[at, :_BANDS, TRANSMISSION] = _absorption_terms(cameras, daylight)
    veil = _backscatter_terms(cameras, veil_scale * daylight, a, b_w + g * b_p)
    optics.weights[at, :_BANDS, BACKSCATTER] = -veil
    optics.offset[at, BACKSCATTER] = veil.sum(1)
    optics.decay_per_m[at, _BANDS:], optics.weights[at, _BANDS:, BLUR_WEIGHT] = _forward_scatter_terms(b_p, blur_scale)


def _absorption_terms(cameras: Sequence[Camera], daylight: Doubles) -> Doubles:
    """Return the (batch, wavelength, 9) weights S E R of the scene's light that reaches the camera.

    That light is T(z) J, with the 3x3 matrix::

        T(z) = sum of S E exp(-G z) R

    R maps a linear sRGB colour to a smooth reflectance spectrum, and T has no unit. The module's docstring gives the
    other symbols. The sum over wavelength makes the effective attenuation depend on range, as in Akkaynak and
    Treibitz's revised model.
    """
    return np.array([camera.scene_response for camera in cameras]).reshape(-1, _BANDS, 9) * daylight[:, :, None]


def _backscatter_terms(cameras: Sequence[Camera], daylight: Doubles, a: Doubles, returned_per_m: Doubles) -> Doubles:
    """Return the (batch, wavelength, 3) weights S E B of the veil, which the water itself sends along the ray.

    The veil, in linear camera RGB, is::

        V(z) = veil_scale * sum of S E B (1 - exp(-G z))
        B = (b_w + g b_p) / (a + b_w + g b_p)

    B is the brightness of open water, from 0 to 1. The fraction g is `backscatter_share`, and b_w + g b_p is
    `returned_per_m`. The module's docstring gives the other symbols. As in Akkaynak and Treibitz's revised model, the
    veil's effective coefficient differs from that of the direct light.
    """
    veil_light = daylight * returned_per_m / np.maximum(a + returned_per_m, 1e-30)
    return np.array([camera.daylight_response for camera in cameras]) * veil_light[:, :, None]


def _forward_scatter_terms(b_p: Doubles, blur_scale: Doubles) -> tuple[Doubles, Doubles]:
    """Return the (batch, 4) rates and the (batch, 4, 3) weights that give the squares of the blur weights.

    Forward scatter exchanges light between pixels, and neither adds nor removes any::

        I = H + sum over k of s_k [blur_k(s_k H) - H blur_k(s_k)],  k = 1, 2, 3
        s_k^2 = forward_scatter * (u_k - u_(k-1))
        u_k = exp(-(q_k - 0.21) b_p(550 nm) z),  q = 0.83, 0.65, 0.46, 0.21

    - I: the picture at the sensor, in linear camera RGB.
    - blur_k: a Gaussian with a standard deviation of 0.003, 0.012 or 0.048 radians.
    - u_k: the fraction of the arriving light that is spread no more than by blur k. The fraction u_0 is still sharp.

    The constants are a fit to one Monte Carlo simulation with Petzold's phase functions. docs/physics.md compares them
    with small-angle theory.
    """
    decay_per_m = (_ESCAPING_FRACTIONS - _ESCAPING_FRACTIONS[-1]) * b_p[:, AT_550_NM, None]
    return decay_per_m, blur_scale[:, :, None] * _DIFFERENCES


def _fill_three_channel(optics: Optics, at: int, conditions: Conditions, from_surface: bool) -> None:
    """Write the terms of the RGB formula or the UWCNN formula into entry `at` of `optics`.

    In each channel, both are::

        H = L J exp(-beta z) + B (1 - exp(-alpha z))

    The RGB formula has L = 1, and takes beta and alpha, per metre, and the veil B from the conditions. UWCNN (Li, Anwar
    and Porikli, 2020) works on encoded values, with beta = alpha = -ln N and L = B = 1.5 N^d. N is the fraction of
    light that passes one metre.
    """
    if conditions.formula == "uwcnn":
        transmittance = transmittance_1968(conditions.water_type)
        beta = alpha = -np.log(transmittance)
        light = veil = _UWCNN_BRIGHTNESS * transmittance ** (conditions.camera_depth_m * from_surface)
    else:
        beta, alpha, veil = np.array([conditions.beta_per_m, conditions.alpha_per_m, conditions.veil_rgb])
        light = np.ones(3)
    beta, alpha = beta * conditions.absorption_scale, alpha * conditions.scattering_scale
    optics.decay_per_m[at, :6] = *beta, *alpha
    optics.weights[at, :3, TRANSMISSION] = light[:, None] * _ON_DIAGONAL
    optics.offset[at, BACKSCATTER] = veil * conditions.veil_scale
    optics.weights[at, 3:6, BACKSCATTER] = -np.diag(optics.offset[at, BACKSCATTER])
    if conditions.sigma_px:
        # The blurred fraction grows as green is absorbed.
        optics.offset[at, BLUR_WEIGHT.start] = conditions.forward_scatter
        optics.weights[at, 1, BLUR_WEIGHT.start] = -conditions.forward_scatter


def blur_sigmas_px(conditions: Conditions, focal_px: float) -> Doubles:
    """Return the standard deviations in pixels of the three blurs at this focal length. An unused blur has 0."""
    if conditions.formula == "spectral":
        return np.asarray(BLUR_SIGMAS_RAD * focal_px * bool(conditions.forward_scatter))
    return np.array([conditions.sigma_px, 0, 0])


def blur_cell_px(sigma_px: float) -> int:
    """Return the side in pixels of the cells that a blur with this standard deviation runs on.

    A wide blur runs at reduced size. The side is the smallest power of two that makes the deviation 1.8 cells or less.
    """
    return 1 << max(ceil(log2(sigma_px / _MAX_SIGMA_IN_CELLS)), 0)


def cell_variance(cell_px: int) -> float:
    """Return the variance in square pixels that averaging into cells and interpolating back add to a blur."""
    return (cell_px**2 - 1) / 12 + (cell_px > 1) * (cell_px**2 / 6 + 1 / 12)


def beam_attenuation_per_m(conditions: Conditions) -> float:
    """Return the beam attenuation c = a + b at 550 nm, or the green coefficient of a three-channel formula."""
    if conditions.beta_per_m:
        return conditions.beta_per_m[1] * conditions.absorption_scale
    if conditions.formula == "uwcnn":
        return float(-np.log(transmittance_1968(conditions.water_type)[1])) * conditions.absorption_scale
    a, b = conditions.water.a_per_m[AT_550_NM], conditions.water.b_per_m[AT_550_NM]
    return a * conditions.absorption_scale + b * conditions.scattering_scale
