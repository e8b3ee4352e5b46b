"""The maps that come with a pair: measured pixels, transmission, backscatter, and each object's visibility."""

from functools import cached_property

import numpy as np

from uwsynth.core.arrays import Array, Doubles, Floats
from uwsynth.core.colour import LUMINANCE
from uwsynth.cpu.submerged import SubmergedScene
from uwsynth.water.optics import BACKSCATTER, BLUR_WEIGHT, TRANSMISSION, blur_sigmas_px

# Backscatter under uneven light is computed in bands of this many rows, to limit the memory that it takes.
_ROWS_AT_ONCE = 512
_MID_GREY = 0.18
# A box is sampled at these fractions of its sides, because its corners are mostly background.
_SAMPLED_AT = np.linspace(0.25, 0.75, 5)
_GREY_LUMINANCE = _MID_GREY * LUMINANCE.repeat(3)


class Maps:
    """The maps of one submerged scene, each computed on first use. `Pair` documents their shapes and units."""

    def __init__(self, submerged: SubmergedScene) -> None:
        self._submerged = submerged

    @cached_property
    def measured(self) -> Array:
        """Whether each pixel's range comes from a measured depth."""
        measured = self._submerged.in_air.measured
        if self._submerged.conditions.open_water:
            measured, faded = measured.copy(), self._submerged.faded[:, : measured.shape[1]]
            measured[: len(faded)] &= faded == 0
            measured.flags.writeable = False
        return measured

    @cached_property
    def transmission(self) -> Floats:
        """The fraction of a grey surface's daylight that reaches the camera."""
        at_zero_range = self._submerged.optics.table(np.zeros((1, 1)))[0]
        return self._per_pixel(_grey_response(self._submerged.table) / _grey_response(at_zero_range))

    @cached_property
    def backscatter(self) -> Floats:
        """The veil, under any uneven light."""
        submerged = self._submerged
        if not submerged.effects:
            return self._per_pixel(submerged.table[:, BACKSCATTER])
        y, x = np.ogrid[: submerged.shape[0], : submerged.shape[1]]
        bands = np.array_split(y, -(-len(y) // _ROWS_AT_ONCE))
        return np.concatenate([submerged.rows_at(band, x)[..., BACKSCATTER].copy() for band in bands])

    @cached_property
    def visibility(self) -> Doubles:
        """The fraction of each labelled object's contrast that the water leaves."""
        boxes = self._submerged.in_air.boxes
        return visibility(boxes.corners_px, self._submerged) if boxes else np.zeros(0)

    def _per_pixel(self, values: Array) -> Floats:
        """Turn values for each row of the range table into values for each pixel."""
        frame = self._submerged.frame
        return values.astype(np.float32).take(frame.table_rows[:, : frame.width], axis=0)


def _grey_response(rows: Array) -> Array:
    """Return T (1, 1, 1) for each table row."""
    return np.asarray(rows[:, TRANSMISSION].reshape(-1, 3, 3).sum(2))


def visibility(corners_px: Doubles, submerged: SubmergedScene) -> Doubles:
    """Return the fraction of a mid-grey object's light that is not veil, less what the blurs spread beyond its box."""
    start, size = corners_px[:, :2], corners_px[:, 2:] - corners_px[:, :2]
    # Of a 5x5 grid of pixels in each box, the one with the median range stands for the object.
    x, y = (start[:, :, None] + size[:, :, None] * _SAMPLED_AT).astype(int).transpose(1, 0, 2)
    y, x = y.repeat(_SAMPLED_AT.size, 1), np.tile(x, _SAMPLED_AT.size)
    by_range = submerged.frame.table_rows[y, x].argsort(1, kind="stable")
    median = np.arange(len(corners_px)), by_range[:, y.shape[1] // 2]
    rows = submerged.rows_at(y[median], x[median])

    direct = np.maximum(rows[:, TRANSMISSION] @ _GREY_LUMINANCE, 0)
    veil = rows[:, BACKSCATTER] @ LUMINANCE
    # This is the contrast that each Gaussian removes from a wave whose period is twice the box's shorter side.
    sigmas_px = blur_sigmas_px(submerged.conditions, submerged.in_air.camera.focal_px)
    lost = -np.expm1(-0.5 * (np.pi * sigmas_px / size.min(1, keepdims=True)) ** 2)
    kept = 1 - (rows[:, BLUR_WEIGHT] ** 2 * lost).sum(1)
    return np.asarray(np.clip(kept * direct / np.maximum(direct + veil, 1e-12), 0, 1))
