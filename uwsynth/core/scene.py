"""`Scene` is a checked RGB-D frame, and `Intrinsics` is the camera that took it."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import NamedTuple, Self

import numpy as np

from uwsynth.core.arrays import Array, Floats, Image
from uwsynth.core.boxes import Boxes
from uwsynth.core.pixels.conversion import as_rgb
from uwsynth.core.pixels.size import check_size, same_aspect, size_text
from uwsynth.errors import InputError, SettingError

DEFAULT_FOV_DEG = 60.0
"""The field of view across the longer side, for a camera that is not known."""
SKY_FROM_M = 5000.0
"""A depth beyond this is the sky of a synthetic scene, and is left out of depth statistics."""
# A ray with this slope is 89.94 degrees from the optical axis, which no pinhole camera sees.
_MAX_RAY_SLOPE = 1000


class Border(NamedTuple):
    """The width in pixels of the blank strip at each edge of a frame.

    Args:
        top: The blank rows at the top.
        bottom: The blank rows at the bottom.
        left: The blank columns on the left.
        right: The blank columns on the right.
    """

    top: int = 0
    bottom: int = 0
    left: int = 0
    right: int = 0


class Intrinsics(NamedTuple):
    """A pinhole camera, in pixels of the photo. As in OpenCV, the first pixel's centre is (0, 0).

    Args:
        fx: The horizontal focal length.
        fy: The vertical focal length.
        cx: The column of the principal point.
        cy: The row of the principal point.

    Example:
        >>> import uwsynth as uw
        >>> uw.Intrinsics(fx=525, fy=525, cx=319.5, cy=239.5).scaled(0.5, 0.5)
        Intrinsics(fx=262.5, fy=262.5, cx=159.5, cy=119.5)
    """

    fx: float
    fy: float
    cx: float
    cy: float

    @classmethod
    def from_fov(cls, width: int, height: int, fov_deg: float = DEFAULT_FOV_DEG) -> Self:
        """Make a camera from its field of view.

        Args:
            width: The frame's width in pixels.
            height: The frame's height in pixels.
            fov_deg: The field of view across the longer side, from 1 to 170 degrees.

        Returns:
            A camera with square pixels, whose principal point is the frame's centre.

        Raises:
            SettingError: The field of view is outside its range.
        """
        if not 1 <= fov_deg <= 170:
            raise SettingError(f"a field of view of {fov_deg:g} degrees is outside 1 to 170")
        focal = max(width, height) / 2 / math.tan(math.radians(fov_deg) / 2)
        return cls(focal, focal, (width - 1) / 2, (height - 1) / 2)

    def can_see(self, width: int, height: int) -> bool:
        """Tell whether a real camera with these values could take a frame of this size.

        Args:
            width: The frame's width in pixels.
            height: The frame's height in pixels.

        Returns:
            False if a focal length is huge, or so short that the frame's edge is almost 90 degrees from the axis.
        """
        axes = (self.fx, self.cx, width), (self.fy, self.cy, height)
        return all(max(abs(centre), abs(side - centre)) / _MAX_RAY_SLOPE < focal < 1e9 for focal, centre, side in axes)

    @property
    def focal_px(self) -> float:
        """The geometric mean of the two focal lengths, in pixels."""
        return math.sqrt(self.fx * self.fy)

    def scaled(self, x: float, y: float) -> "Intrinsics":
        """Resize the camera with its frame.

        Args:
            x: The frame's new width divided by its old width.
            y: The frame's new height divided by its old height.

        Returns:
            The same camera, in pixels of the resized frame.
        """
        return Intrinsics(self.fx * x, self.fy * y, (self.cx + 0.5) * x - 0.5, (self.cy + 0.5) * y - 0.5)


@dataclass(frozen=True, eq=False)
class Scene:
    """An in-air photo with its depth map. Both are copied, so the scene cannot change afterwards.

    Args:
        rgb: (height, width, 3) sRGB, as uint8, uint16 or floats from 0 to 1. Grey and RGBA arrays are converted, and so
            is a Pillow image of any mode, with its colour profile. The scene keeps it as uint8.
        depth_m: The distance along the optical axis (z-depth) in metres, as a 2-D array of floats. It may have another
            size than the photo, but not another aspect ratio. Zero, negative, NaN and infinite values are holes. The
            scene keeps it as float32, with NaN in the holes.
        key: The scene's name.
        intrinsics: The camera. By default, it sees 60 degrees across the longer side.
        border: The blank edges that a recipe's `trim` removes. By default, they are looked for in this frame.
        boxes: The labelled objects, in pixels of the photo. They follow each trim and resize.
        mask: A segmentation mask, which also follows each trim and resize. It is (height, width) class numbers from 0
            to 65535, or (height, width, 3) colours from 0 to 255.
        outdoor: Whether a large hole at the top of the depth map is open water. By default, this is decided from how
            far the depth reaches.
        made_up_depth: True if no pixel's depth was measured, so that a pair's `measured` is all False.
        through_water: True if the photo was taken under water. `render` then takes that water out first, whatever
            the conditions' `dry` says, and uses the depth for it unless that is made up.

    Raises:
        InputError: An array has the wrong shape or type, the depth map has no valid depth, or the camera or the border
            does not fit the photo.

    Example:
        >>> import numpy as np
        >>> import uwsynth as uw
        >>> millimetres = np.full((48, 64), 2000, np.uint16)
        >>> millimetres[0, 0] = 0
        >>> scene = uw.Scene(np.full((48, 64, 3), 128, np.uint8), millimetres / 1000)
        >>> scene.depth_m[0, :2].tolist()
        [nan, 2.0]
    """

    rgb: Image
    depth_m: Floats
    key: str = ""
    _: KW_ONLY
    intrinsics: Intrinsics | None = None
    border: Border | None = None
    boxes: Boxes | None = None
    mask: Array | None = None
    outdoor: bool | None = None
    made_up_depth: bool = False
    through_water: bool = False

    def __post_init__(self) -> None:
        rgb, depth_m = as_rgb(self.rgb).copy(), _checked_depth(np.asarray(self.depth_m))
        height, width = rgb.shape[:2]
        check_aspect("depth map", depth_m, rgb)
        if self.mask is not None:
            vars(self)["mask"] = checked_mask(np.asarray(self.mask), rgb)
        if (camera := self.intrinsics) and not camera.can_see(width, height):
            raise InputError(f"{camera} is no camera for a frame of {size_text(rgb)}; check its focal lengths")
        if (border := self.border) and (min(border) < 0 or sum(border[:2]) >= height or sum(border[2:]) >= width):
            raise InputError(f"{border} does not fit a frame of {size_text(rgb)}")
        rgb.flags.writeable = depth_m.flags.writeable = False
        vars(self).update(rgb=rgb, depth_m=depth_m)


def check_aspect(what: str, layer: Array, rgb: Image) -> None:
    """Raise an InputError if `layer` has another aspect ratio than the photo. The message calls it `what`."""
    if not same_aspect(rgb.shape, layer.shape):
        raise InputError(
            f"the {what} is {size_text(layer)} and the photo {size_text(rgb)}, which is another aspect ratio; "
            "register it to the photo"
        )


def checked_mask(mask: Array, rgb: Image) -> Array:
    """Return a copy of a segmentation mask as uint8 or uint16, or raise an InputError if it does not fit `rgb`."""
    if mask.ndim < 2 or mask.shape[2:] not in ((), (3,), (4,)) or not mask.size or mask.dtype.kind not in "biu":
        raise InputError(f"a mask has a whole number or a colour for each pixel; this is {mask.dtype} {mask.shape}")
    check_aspect("mask", mask, rgb)
    if mask.min() < 0 or mask.max() > (65535 if mask.ndim == 2 else 255):
        raise InputError("a mask's values lie from 0 to 65535, or to 255 in a colour")
    return np.array(mask, np.uint16 if mask.ndim == 2 and mask.itemsize > 1 else np.uint8, order="C")


def _checked_depth(depth: Array) -> Floats:
    """Return a float32 copy of a depth map, with NaN in its holes."""
    if depth.ndim == 3 and depth.shape[2] == 1:
        depth = depth[:, :, 0]
    if depth.ndim != 2:
        raise InputError(f"a depth map has the shape (height, width), not {depth.shape}")
    if depth.dtype.kind != "f":
        raise InputError(f"depth_m takes metres as floats, not {depth.dtype}; divide millimetres by 1000")
    check_size(depth.shape[1], depth.shape[0])
    with np.errstate(over="ignore"):
        depth_m = np.array(depth, np.float32, order="C")
    if not (depth_m.min() > 0 and depth_m.max() < np.inf):
        valid = (depth_m > 0) & (depth_m < np.inf)
        if not valid.any():
            raise InputError("the depth map has no valid depth")
        np.putmask(depth_m, ~valid, np.nan)
    return depth_m
