"""Forward scatter, as three Gaussian blurs whose weights grow with range.

The picture is ``I = H + sum over k of s_k [blur_k(s_k H) - H blur_k(s_k)]``, where H is the hazy picture and s_k is
the weight of blur k. `uwsynth.water.optics` gives the weights and their source.

Three terms recur here:

- A *blur row* holds four planes: the red, green and blue of s H, and then s. It is a flat array in blocks of sixteen
  columns, with the four planes of a block together.
- A *cell* is a square of `side` x `side` pixels that is averaged into one value. A wide blur runs on large cells, so
  every Gaussian needs only nine taps.
- The picture is mirrored at its edges, but an edge may fall inside a cell. Lengths are therefore rounded to half a
  cell, and passed doubled, as `length_x2`.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from uwsynth.compiled.jit import helper, inlined
from uwsynth.compiled.lanes import (
    WIDTH,
    Colour,
    Lanes,
    deinterleave,
    interleave,
    left_neighbours,
    load,
    padded,
    right_neighbours,
    splat,
    store,
    zeros,
)
from uwsynth.core.arrays import Floats
from uwsynth.cpu.haze import hazy_plane
from uwsynth.water.optics import NARROWEST_BLUR_PX, blur_cell_px, cell_variance

MARGIN = 2 * WIDTH
"""The extra columns on each side of a blur row, which mirroring and resizing write into."""
RADIUS = 4
"""The number of cells that a Gaussian reaches on each side of its centre."""
RING_ROWS = 2 * RADIUS + 1
"""The rows in the ring buffer of a blur that runs at full size."""
RowPair = tuple[Floats, Floats, float]
"""Two blurred rows, and the position of a row of pixels between them, from 0 at the first to 1 at the second."""


class Blurs(NamedTuple):
    """The three Gaussians of one picture."""

    cell_sides: NDArray[np.int64]
    """The side of each blur's cells in pixels. It is a power of two, or 0 if the blur is off."""
    taps: Floats
    """The (blur, 2, RADIUS + 1) weights from the centre outward: first the vertical ones, and then the horizontal."""


@lru_cache(maxsize=64)
def plan_blurs(sigmas_px: tuple[float, ...], longest_side: int) -> Blurs:
    """Choose the cell size and the taps for Gaussians with these deviations, in a frame with this longest side."""
    cell_sides = np.zeros(len(sigmas_px), np.int64)
    taps = np.zeros((len(sigmas_px), 2, RADIUS + 1), np.float32)
    for k, sigma in enumerate(sigmas_px):
        if sigma < NARROWEST_BLUR_PX:
            continue
        # A Gaussian wider than the mirrored picture is flat already.
        sigma = min(sigma, 2 * longest_side)
        side = cell_sides[k] = blur_cell_px(sigma)
        # Resizing does part of the blurring, so its variance is taken off. It does more of it across than down,
        # because rows are widened by repeated doubling.
        resizing = np.array([cell_variance(side), (side**2 - 1) / 3])
        half = np.exp(-0.5 * (side * np.arange(RADIUS + 1)) ** 2 / (sigma**2 - resizing[:, None]))
        taps[k] = half / (2 * half.sum(1, keepdims=True) - 1)
    return Blurs(cell_sides, taps)


@inlined
def cells_x2(pixels: int, side: int) -> int:
    """Return twice the number of cells that cover `pixels`, rounded to a whole number of at least 2."""
    return max((2 * pixels + side // 2) // side, 2)


@inlined
def mirrored(index: int, length_x2: int) -> int:
    """Reflect an index at the two ends of a line until it lies inside. `length_x2` is twice the length."""
    while index < 0 or 2 * index >= length_x2:
        index = -1 - index if index < 0 else length_x2 - 1 - index
    return index


def zero_rows(count: int, width: int) -> Floats:
    """Return `count` blur rows of zeros, each with room for `width` columns and the margins."""
    return zeros(count, 4 * padded(width + 2 * MARGIN))


@inlined
def _offset(x: int, plane: int) -> int:
    """Return where a blur row keeps one plane of the block that starts at column `x`."""
    return 4 * (MARGIN + x) + plane * WIDTH


@inlined
def _copy_mirrored(row: Floats, x: int, length_x2: int) -> None:
    source = mirrored(x, length_x2)
    # `x & -WIDTH` rounds a column down to the start of its block.
    for plane in range(4):
        row[_offset(x & -WIDTH, plane) + x % WIDTH] = row[_offset(source & -WIDTH, plane) + source % WIDTH]


@helper
def mirror_margins(row: Floats, length_x2: int, before: int, after: int) -> None:
    """Fill `before` columns left of a blur row, and `after` columns right of it, with its mirror image."""
    for x in range(-before, 0):
        _copy_mirrored(row, x, length_x2)
    for x in range((length_x2 + 1) // 2, (length_x2 + 1) // 2 + after):
        _copy_mirrored(row, x, length_x2)


@helper
def weight_row(hazy: Floats, k: int, width: int, add: bool, out: Floats) -> None:
    """Write s_k H and s_k from a hazy row into the blur row `out`, or add them to it if `add` is set."""
    for x in range(0, width, WIDTH):
        weight = hazy_plane(hazy, x, 3 + k)
        for plane in range(4):
            value = weight * hazy_plane(hazy, x, plane) if plane < 3 else weight
            store(out, (_offset(x, plane),), value + load(out, (_offset(x, plane),)) if add else value)


@helper
def downsample_row(sums: Floats, width: int, side: int, rows: int, cells: Floats) -> None:
    """Turn the sum of `rows` blur rows into one row of cell means, `cells`. This overwrites `sums`."""
    scale, length_x2 = 1 / (rows * side), cells_x2(width, side)
    mirror_margins(sums, 2 * width, 0, -width % side)
    while side > 1:
        width, side = (width + 1) // 2, side // 2
        out, factor = (cells, scale) if side == 1 else (sums, 1.0)
        for x in range(0, width, WIDTH):
            for plane in range(4):
                even, odd = deinterleave(
                    load(sums, (_offset(2 * x, plane),)), load(sums, (_offset(2 * x + WIDTH, plane),))
                )
                store(out, (_offset(x, plane),), (even + odd) * factor)
    mirror_margins(cells, length_x2, RADIUS, RADIUS + 1)


@inlined
def _splat_taps(taps: Floats) -> tuple[Lanes, ...]:
    return splat(taps[0]), splat(taps[1]), splat(taps[2]), splat(taps[3]), splat(taps[4])


@inlined
def _neighbour_rows(y: int, direction: int, length_x2: int, wrap: int) -> tuple[int, int, int, int]:
    """Return the numbers of the four rows above `y` if `direction` is -1, or below it if that is 1."""
    return (
        mirrored(y + direction, length_x2) % wrap,
        mirrored(y + 2 * direction, length_x2) % wrap,
        mirrored(y + 3 * direction, length_x2) % wrap,
        mirrored(y + 4 * direction, length_x2) % wrap,
    )


@inlined
def _convolve(centre: Lanes, one: tuple[Lanes, ...], other: tuple[Lanes, ...], tap: tuple[Lanes, ...]) -> Lanes:
    """Apply nine symmetric taps to a centre and its four neighbours on each side."""
    inner = centre * tap[0] + (one[0] + other[0]) * tap[1] + (one[1] + other[1]) * tap[2]
    return inner + (one[2] + other[2]) * tap[3] + (one[3] + other[3]) * tap[4]


@inlined
def _load_rows(rows: Floats, neighbours: tuple[int, int, int, int], at: int) -> tuple[Lanes, ...]:
    return (
        load(rows, (neighbours[0], at)),
        load(rows, (neighbours[1], at)),
        load(rows, (neighbours[2], at)),
        load(rows, (neighbours[3], at)),
    )


@helper
def blur_row(rows: Floats, y: int, length_x2: int, width: int, taps: Floats, out: Floats) -> None:
    """Compute one row of a separable Gaussian blur.

    Args:
        rows: The blur rows, with mirrored margins. They may be a ring buffer that holds only those near `y`.
        y: The row to compute.
        length_x2: Twice the picture's height, in cells.
        width: The picture's width, in cells.
        taps: The (2, RADIUS + 1) vertical and horizontal weights.
        out: The blur row that receives the result.
    """
    wrap = len(rows)  # Only the row numbers of a ring buffer reach this.
    centre = y % wrap
    above, below = _neighbour_rows(y, -1, length_x2, wrap), _neighbour_rows(y, 1, length_x2, wrap)
    down, across = _splat_taps(taps[0]), _splat_taps(taps[1])
    # Each block waits in `out` after its vertical blur, one place to its right, until the next block is ready too.
    block = 4 * WIDTH
    for at in range(_offset(-WIDTH, 0), _offset(((width - 1) & -WIDTH) + 2 * WIDTH, 0), WIDTH):
        after = _convolve(load(rows, (centre, at)), _load_rows(rows, above, at), _load_rows(rows, below, at), down)
        store(out, (at + block,), after)
        before, own = load(out, (at - block,)), load(out, (at,))
        store(out, (at - block,), _convolve(own, left_neighbours(before, own), right_neighbours(own, after), across))


@helper
def upsample_row(row: Floats, width: int, side: int, scratch: Floats) -> None:
    """Interpolate a row of cells to `width` pixels, by doubling its length again and again.

    Each doubling goes from `row` to `scratch` or back, so an odd number of doublings leaves the result in `scratch`.
    """
    while side > 1:
        cells = (width + side - 1) // side
        mirror_margins(row, cells_x2(width, side), 1, 2)
        for x in range(0, cells, WIDTH):
            for plane in range(4):
                own = load(row, (_offset(x, plane),))
                left = left_neighbours(load(row, (_offset(x - WIDTH, plane),)), own)[0]
                right = right_neighbours(own, load(row, (_offset(x + WIDTH, plane),)))[0]
                low, high = interleave(own * 0.75 + left * 0.25, own * 0.75 + right * 0.25)
                store(scratch, (_offset(2 * x, plane),), low)
                store(scratch, (_offset(2 * x + WIDTH, plane),), high)
        row, scratch, side = scratch, row, side // 2


@inlined
def exchange(light: Colour, hazy: Colour, weight: Lanes, blurred: RowPair, x: int) -> Colour:
    """Add one blur's term ``s [blur(s H) - H blur(s)]`` to the light of sixteen pixels.

    Args:
        light: H plus the terms of the earlier blurs.
        hazy: H itself.
        weight: This blur's weight s.
        blurred: The blurred rows above and below these pixels.
        x: The first of the sixteen columns.
    """
    upper, lower, fraction = blurred
    below = weight * fraction
    above = weight - below
    lost = above * load(upper, (_offset(x, 3),)) + below * load(lower, (_offset(x, 3),))
    red, green, blue = light[0] - lost * hazy[0], light[1] - lost * hazy[1], light[2] - lost * hazy[2]
    return (
        red + above * load(upper, (_offset(x, 0),)) + below * load(lower, (_offset(x, 0),)),
        green + above * load(upper, (_offset(x, 1),)) + below * load(lower, (_offset(x, 1),)),
        blue + above * load(upper, (_offset(x, 2),)) + below * load(lower, (_offset(x, 2),)),
    )
