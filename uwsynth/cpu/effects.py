"""Kernels that run the formulas of `uwsynth.effects` on one frame. PyTorch runs the same formulas on a batch."""

import cv2
import numpy as np

from uwsynth.compiled import maths
from uwsynth.compiled.jit import inlined, kernel
from uwsynth.compiled.lanes import WIDTH, Lanes, load, pad_rows, padded, store
from uwsynth.core.arrays import Array, Floats
from uwsynth.effects.caustics import TILE_SIDE, caustic_tile
from uwsynth.effects.horizon import fade, recede
from uwsynth.effects.light import FACING_THE_CAMERA, Lighting, gains, picture_coordinates
from uwsynth.effects.surfaces import OFFSETS_CELLS, REACH_CELLS, SMOOTHING_CELLS, inverse_depth, inward_normal, slope

_NO_CAUSTICS = np.ones(TILE_SIDE**2, np.float32)
_BOX = np.full(SMOOTHING_CELLS, 1 / SMOOTHING_CELLS, np.float32)


def frame_lighting(light: Lighting) -> Lighting:
    """Turn the lighting of a batch of one into plain numbers, as `normals_on_grid` and `gains_at` take it."""
    return Lighting(*(each.item() for each in light))


def normals_on_grid(light: Lighting, y: Array, x: Array, range_m: Array) -> Floats:
    """Return the (3, rows, columns) inward normals of `uwsynth.effects.surfaces` on the coarse grid.

    Args:
        light: The result of `frame_lighting`.
        y: The (rows, 1) rows of the pixels that the grid samples.
        x: Their (1, columns) columns.
        range_m: Their (rows, columns) ranges in metres.
    """
    (rows, columns), (across, down) = range_m.shape, picture_coordinates(light, y, x)
    bordered = np.zeros((rows + 2 * REACH_CELLS, padded(columns) + 2 * REACH_CELLS), np.float32)
    bordered[REACH_CELLS:, REACH_CELLS:][:rows, :columns] = inverse_depth(across, down, range_m)
    rough, normals = np.empty((3, rows, padded(columns)), np.float32), np.empty((3, rows, columns), np.float32)
    _normals(bordered, pad_rows(across), down, light.cell_rad, light.cell_rad * light.fx / light.fy, rough)
    for plane, smooth in zip(rough, normals, strict=True):
        cv2.sepFilter2D(plane[:, :columns], -1, _BOX, _BOX, smooth, borderType=cv2.BORDER_REPLICATE)
    return normals


@inlined
def _five(bordered: Floats, y: int, x: int, down: int, across: int) -> tuple[Lanes, ...]:
    """Return the samples that `slope` needs, along the direction (down, across) from (y, x)."""
    a, b, c, d, e = OFFSETS_CELLS
    return (
        load(bordered, (y + a * down, x + a * across)),
        load(bordered, (y + b * down, x + b * across)),
        load(bordered, (y + c * down, x + c * across)),
        load(bordered, (y + d * down, x + d * across)),
        load(bordered, (y + e * down, x + e * across)),
    )


@kernel
def _normals(bordered: Floats, across: Floats, down: Floats, across_rad: float, down_rad: float, out: Floats) -> None:
    for y in range(out.shape[1]):
        for x in range(0, out.shape[2], WIDTH):
            slope_x = slope(_five(bordered, y + REACH_CELLS, x, 0, 1), across_rad)
            slope_y = slope(_five(bordered, y, x + REACH_CELLS, 1, 0), down_rad)
            normal = inward_normal(slope_x, slope_y, load(across, (0, x)), down[y, 0], maths)
            for plane in range(3):
                store(out, (plane, y, x), normal[plane])


def gains_at(light: Lighting, y: Array, x: Array, range_m: Array, normals: Array | None = None) -> Floats:
    """Return the four lighting gains at some pixels of one frame.

    Args:
        light: The result of `frame_lighting`.
        y: The row of each pixel. It broadcasts to the shape of `range_m`.
        x: The column of each pixel. It broadcasts likewise.
        range_m: The range of each pixel in metres, in any shape.
        normals: The (3, *range_m.shape) inward normals of the surface there. With None, it faces the camera.

    Returns:
        An array of the shape (4, *range_m.shape).
    """
    points, out = np.zeros((6, padded(range_m.size)), np.float32), np.empty((4, padded(range_m.size)), np.float32)
    for plane, values in zip(
        points, (y, x, range_m, *(FACING_THE_CAMERA if normals is None else normals)), strict=True
    ):
        plane[: range_m.size].reshape(range_m.shape)[:] = values
    _gains(light, points, caustic_tile() if light.caustics else _NO_CAUSTICS, out)
    return out[:, : range_m.size].reshape(4, *range_m.shape)


@kernel
def _gains(light: Lighting, points: Floats, tile: Floats, out: Floats) -> None:
    for at in range(0, points.shape[1], WIDTH):
        point = load(points, (0, at)), load(points, (1, at)), load(points, (2, at))
        normal = load(points, (3, at)), load(points, (4, at)), load(points, (5, at))
        four = gains(light, point, normal, tile, light.caustics > 0, light.lamp_power > 0, maths)
        for plane in range(4):
            store(out, (plane, at), four[plane])


@kernel
def add_open_water(lines: Floats, range_m: Floats, faded: Floats) -> None:
    """Fade the top of a frame into open water, in place. All three arrays have padded rows.

    Args:
        lines: The result of `horizon`.
        range_m: The frame's ranges. As many rows as `faded` has are moved away from the camera.
        faded: Receives the weight of open water in those rows, from 0 to 1.
    """
    for y in range(len(faded)):
        for x in range(0, faded.shape[1], WIDTH):
            weight = fade(load(lines, (0, x)), lines[1, 0], y, maths)
            store(faded, (y, x), weight)
            store(range_m, (y, x), recede(load(range_m, (y, x)), lines[2, 0], weight, maths))
