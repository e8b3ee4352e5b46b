"""The two passes over a frame that run all the operators.

The camera needs the picture's mean, and the wide blurs need distant rows. A metering pass gathers both first, at half
size where it can. The exposure pass then computes the haze again, which is faster than storing it and needs only a few
rows of memory.
"""

import numpy as np

from uwsynth.compiled.jit import helper, kernel
from uwsynth.compiled.lanes import WIDTH, load, padded, store, store_rgb, zeros
from uwsynth.core.arrays import Array, Doubles, Floats, Image
from uwsynth.cpu.haze import HAZE_PLANES, KernelEffects, KernelImage, haze_row, hazy_plane
from uwsynth.cpu.scatter import (
    RADIUS,
    RING_ROWS,
    Blurs,
    RowPair,
    blur_row,
    cells_x2,
    downsample_row,
    exchange,
    mirror_margins,
    mirrored,
    upsample_row,
    weight_row,
    zero_rows,
)
from uwsynth.cpu.sensor import Sensor, record
from uwsynth.cpu.submerged import SubmergedScene

# This has the bits of 2, 8, 32 and so on: the cell sides that take an odd number of doublings.
_ODD_POWERS_OF_TWO = 0xAAAAAAAA
Cells = tuple[Floats, ...]
"""For each blur, the blur rows that hold its input."""


def metering_pass(submerged: SubmergedScene, linear: bool, blurs: Blurs) -> tuple[Doubles, Cells]:
    """Measure the hazy picture's mean, and average it into the cells of the wide blurs.

    Args:
        submerged: The scene in its water.
        linear: Whether to work in linear light.
        blurs: The result of `plan_blurs`.

    Returns:
        The mean red, green and blue, which forward scatter does not change, and the cells for `exposure_pass`.
    """
    frame, table, effects, cell_sides = submerged.frame, submerged.table, submerged.effects, blurs.cell_sides
    cells = tuple(_allocate_cells(frame, side) for side in cell_sides.tolist())
    # At half size, cells of two pixels would become single pixels, which this pass does not fill.
    halved, halved_effects = (None, None) if 2 in cell_sides.tolist() else submerged.halved()
    if halved:
        frame, effects, cell_sides = halved, halved_effects, cell_sides // 2
    height, width = len(frame.rgb), frame.width
    hazy, totals = zeros(HAZE_PLANES * padded(width)), zeros(3, width)
    sums = zero_rows(3, width + int(cell_sides.max()))
    _metering_pass(frame, table, linear, effects, cell_sides, hazy, sums, totals, cells)
    return totals[:, :width].sum(1, np.float64) / (height * width), cells


def _allocate_cells(frame: KernelImage, side: int) -> Floats:
    """Return room for all the cells of a wide blur, or the ring buffer of a blur that runs at full size."""
    rows = -(-len(frame.rgb) // side) if side > 1 else RING_ROWS
    return zero_rows(rows, frame.width // max(side, 1) + 1)


def exposure_pass(submerged: SubmergedScene, linear: bool, blurs: Blurs, cells: Cells, sensor: Sensor) -> Image:
    """Apply the haze, the forward scatter and the camera to every pixel.

    Args:
        submerged: The scene in its water.
        linear: Whether to work in linear light.
        blurs: The result of `plan_blurs`.
        cells: The cells from `metering_pass`.
        sensor: The camera's settings, from `meter`.

    Returns:
        The (height, width, 3) uint8 picture.
    """
    frame, table, effects = submerged.frame, submerged.table, submerged.effects
    height, width = len(frame.rgb), frame.width
    # The rows have no padding. A row's last store spills into the next row, which overwrites it, or past the end.
    pixels = np.empty(3 * (height * width + WIDTH), np.uint8)
    hazy = zeros(RADIUS + 1, HAZE_PLANES * padded(width))
    blurred = zero_rows(7, width)  # Each blur has two rows, and the last is scratch space.
    _exposure_pass(frame, table, linear, effects, blurs, cells, sensor, hazy, blurred[:6], blurred[6], pixels)
    return pixels[: 3 * height * width].reshape(height, width, 3)


@kernel
def _metering_pass(
    frame: KernelImage,
    table: Floats,
    linear: bool,
    effects: KernelEffects | None,
    cell_sides: Array,
    hazy: Floats,
    sums: Floats,
    totals: Floats,
    cells: Cells,
) -> None:
    height, width = len(frame.rgb), frame.width
    for y in range(height):
        haze_row(frame, y, table, linear, effects, hazy)
        for x in range(0, width, WIDTH):
            for plane in range(3):
                store(totals, (plane, x), load(totals, (plane, x)) + hazy_plane(hazy, x, plane))
        for k in range(3):
            if cell_sides[k] > 1:
                # A few rows that are left over at the bottom join the last cell.
                last_cell = (cells_x2(height, cell_sides[k]) - 1) // 2
                cell = min(y // cell_sides[k], last_cell)
                rows = y - cell * cell_sides[k] + 1
                weight_row(hazy, k, width, rows > 1, sums[k])
                if (rows == cell_sides[k] and cell < last_cell) or y == height - 1:
                    downsample_row(sums[k], width, cell_sides[k], rows, cells[k][cell])


@helper
def _blur_around(
    y: int, height: int, width: int, k: int, blurs: Blurs, cells: Floats, blurred: Floats, scratch: Floats
) -> RowPair:
    """Return the rows of blur `k` above and below pixel row `y`. They are kept in `blurred` from call to call."""
    side = blurs.cell_sides[k]
    if side <= 1:
        if side:
            blur_row(cells, y, 2 * height, width, blurs.taps[k], blurred[2 * k])
        return blurred[2 * k], blurred[2 * k], 0.0
    length_x2 = cells_x2(height, side)
    columns = (width + side - 1) // side
    lower, phase = divmod(y + side // 2, side)
    # The first row of pixels needs two new rows of cells. After that, one is needed whenever `y` passes a centre.
    for row in range(lower - (y == 0), lower + (y == 0 or phase == 0)):
        # Upsampling swaps its two rows at each doubling, and must end in `blurred`.
        first, second = blurred[2 * k + (row & 1)], scratch
        if side & _ODD_POWERS_OF_TWO:
            first, second = second, first
        blur_row(cells, mirrored(row, length_x2), length_x2, columns, blurs.taps[k], first)
        upsample_row(first, width, side, second)
    return blurred[2 * k + (~lower & 1)], blurred[2 * k + (lower & 1)], (phase + 0.5) / side


@kernel
def _exposure_pass(
    frame: KernelImage,
    table: Floats,
    linear: bool,
    effects: KernelEffects | None,
    blurs: Blurs,
    cells: Cells,
    sensor: Sensor,
    hazy: Floats,
    blurred: Floats,
    scratch: Floats,
    pixels: Image,
) -> None:
    height, width = len(frame.rgb), frame.width
    # The haze runs RADIUS rows ahead in a ring buffer, because a full-size blur needs the rows below `y`.
    for y in range(-RADIUS, height):
        if y + RADIUS < height:
            ahead = hazy[(y + RADIUS) % len(hazy)]
            haze_row(frame, y + RADIUS, table, linear, effects, ahead)
            for k in range(3):
                if blurs.cell_sides[k] == 1:
                    weighted = cells[k][(y + RADIUS) % RING_ROWS]
                    weight_row(ahead, k, width, False, weighted)
                    mirror_margins(weighted, 2 * width, RADIUS, RADIUS)
        if y < 0:
            continue
        narrow = _blur_around(y, height, width, 0, blurs, cells[0], blurred, scratch)
        middle = _blur_around(y, height, width, 1, blurs, cells[1], blurred, scratch)
        wide = _blur_around(y, height, width, 2, blurs, cells[2], blurred, scratch)
        row = hazy[y % len(hazy)]
        for x in range(0, width, WIDTH):
            haze = hazy_plane(row, x, 0), hazy_plane(row, x, 1), hazy_plane(row, x, 2)
            light = exchange(haze, haze, hazy_plane(row, x, 3), narrow, x)
            light = exchange(light, haze, hazy_plane(row, x, 4), middle, x)
            light = exchange(light, haze, hazy_plane(row, x, 5), wide, x)
            red, green, blue = record(light, y, x, linear, sensor)
            store_rgb(pixels, (3 * (y * width + x),), red, green, blue)
