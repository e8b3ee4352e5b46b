"""Reducing a photo's boxes, masks and keypoints to the boxes that procedural depth places."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike

from uwsynth.core.arrays import Array, Doubles
from uwsynth.errors import InputError

# A mask is sampled on a grid with no more than this many cells on a side.
_MASK_CELLS = 128
# A region of a mask whose box covers more of the frame than this is background, such as the seabed.
_LARGEST_OBJECT = 0.6
_MOST_REGIONS = 64
# A box round keypoints is widened by these fractions of the frame, since an object reaches past its keypoints.
_KEYPOINT_MARGINS = 0.02 * np.array([-1, -1, 1, 1])


class Objects(NamedTuple):
    """What is labelled in one photo."""

    corners_px: Doubles
    """The (objects, 4) left, top, right and bottom edges. Each box lies inside the frame and has an area."""
    anywhere: bool = False
    """Whether there may be labels outside these boxes too, so that the whole frame has to show."""


_NOTHING = Objects(np.zeros((0, 4)))


def find_objects(
    shape: Sequence[int],
    boxes: ArrayLike | None = None,
    masks: Sequence[ArrayLike] = (),
    keypoints: ArrayLike | None = None,
) -> Objects:
    """Find the labelled objects of a photo.

    Args:
        shape: The photo's height and width in pixels.
        boxes: The (objects, 4) left, top, right and bottom edges in pixels.
        masks: (height, width) or (height, width, channels) arrays, in which 0 is unlabelled. Each connected region of
            one value is an object. The masks may have another size than the photo. A stack of (objects, height,
            width) masks must have its size.
        keypoints: (points, 2) x and y in pixels. Those that are in no box count as one more object, and NaN is ignored.

    Raises:
        InputError: An array has the wrong shape, or a box is not finite.
    """
    if boxes is None and keypoints is None and not len(masks):
        return _NOTHING
    corners, anywhere, size = _rows_of(boxes, 4, "boxes"), False, (shape[1], shape[0]) * 2
    if not np.isfinite(corners).all():
        raise InputError("a frame's boxes hold NaN or infinity; give finite pixel coordinates")
    for mask in map(np.asarray, masks):
        is_stack = mask.shape[1:] == tuple(shape[:2]) != mask.shape[:2]
        if is_stack and not len(mask):
            continue
        regions, has_background = _regions(mask.transpose(1, 2, 0) if is_stack else mask)
        corners, anywhere = np.vstack([corners, regions * size]), anywhere or has_background
    if len(points := _rows_of(keypoints, 2, "keypoints")):
        is_boxed = ((points[:, None] >= corners[:, :2]) & (points[:, None] <= corners[:, 2:])).all(2).any(1)
        if len(loose := points[~is_boxed & ((points >= 0) & (points <= size[:2])).all(1)]):
            corners = np.vstack([corners, np.append(loose.min(0), loose.max(0)) + _KEYPOINT_MARGINS * size])
    if len(corners):
        corners = np.minimum(np.maximum(corners, 0), size)
        corners = corners[(corners[:, 2:] > corners[:, :2]).all(1)]
    return Objects(corners, anywhere)


def _rows_of(values: ArrayLike | None, length: int, name: str) -> Doubles:
    rows = np.asarray(() if values is None else values, np.float64)
    if rows.size and rows.shape[-1:] != (length,):
        raise InputError(f"a frame's {name} are (N, {length}) pixel coordinates, not {rows.shape}")
    return rows.reshape(-1, length)


def _regions(mask: Array) -> tuple[Doubles, bool]:
    """Return the boxes of a mask's objects as fractions of the frame, and whether it labels more than those."""
    if mask.ndim not in (2, 3) or not mask.size:
        raise InputError(f"a mask is (height, width) or (height, width, channels), not {mask.shape}")
    height, width = mask.shape[:2]
    step = -(-max(height, width) // _MASK_CELLS)
    cells = mask[::step, ::step]
    cells = cells.round() if cells.dtype.kind == "f" else cells
    if cells.ndim == 3:
        # Unrelated weights give each colour, or each set of channels, a value of its own.
        cells = cells @ np.exp(np.linspace(0, 1, cells.shape[2]))
    # An instance's mask is mostly empty, so only the part that has labels is searched.
    left, top, columns, rows = cv2.boundingRect((cells != 0).view(np.uint8))
    if not rows:
        return _NOTHING
    cell_count, cells = cells.size, cells[top : top + rows, left : left + columns]
    # OpenCV joins any two pixels that are not 0. So a link lies between each two cells, and is set if they are equal.
    is_labelled = cells != 0
    linked = np.zeros((2 * cells.shape[0], 2 * cells.shape[1]), np.uint8)
    linked[::2, ::2] = is_labelled
    linked[::2, 1:-1:2] = is_labelled[:, 1:] & (cells[:, 1:] == cells[:, :-1])
    linked[1:-1:2, ::2] = is_labelled[1:] & (cells[1:] == cells[:-1])
    stats = cv2.connectedComponentsWithStats(linked, connectivity=4)[2][1:]
    # A region may reach almost to the cells that lie round it.
    starts = stats[:, :2] + (2 * left, 2 * top)
    first, last = starts // 2, (starts + stats[:, 2:4]) // 2
    corners = (np.hstack([step * (first - 1) + 1, step * (last + 1)]) / ((width, height) * 2)).clip(0, 1)
    areas = (corners[:, 2:] - corners[:, :2]).prod(1)
    if len(corners) > _MOST_REGIONS or np.count_nonzero(is_labelled) > 0.9 * cell_count:
        # Such a mask divides the whole scene, and only its small parts can be objects that stand in front.
        return corners[(areas < _LARGEST_OBJECT / 4) & (len(corners) <= _MOST_REGIONS)], True
    return corners[areas <= _LARGEST_OBJECT], bool((areas > _LARGEST_OBJECT).any())
