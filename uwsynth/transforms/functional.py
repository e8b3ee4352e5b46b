"""Putting one photo under given water."""

import PIL.Image
from numpy.typing import ArrayLike

from uwsynth.core.arrays import Array
from uwsynth.cpu.photo import submerge_photo
from uwsynth.cpu.render import photograph
from uwsynth.prepare.objects import Objects, find_objects
from uwsynth.transforms.pixel_formats import as_array, from_rgb, to_rgb
from uwsynth.water.conditions import Conditions


def put_underwater[AnyPhoto: (Array, PIL.Image.Image)](
    photo: AnyPhoto,
    conditions: Conditions,
    boxes: ArrayLike | None = None,
    mask: ArrayLike | None = None,
    keypoints: ArrayLike | None = None,
    bgr: bool = False,
) -> AnyPhoto:
    """Put a photo that has no depth under water. No pixel moves, so its labels stay true.

    The depth is procedural, with each labelled object at one range. If the water would leave an object less than
    `MIN_VISIBILITY` of its contrast, it is thinned until it does not.

    Args:
        photo: A Pillow image, or an sRGB array that is (height, width) or has 1, 3 or 4 channels last, as uint8,
            uint16 or floats from 0 to 1. It is rendered in 8 bits.
        conditions: One draw from a `Recipe`. Its `pattern_seed` decides the depth, and `trim` and `size` are ignored.
        boxes: The (objects, 4) left, top, right and bottom edges of the labelled objects, in pixels.
        mask: A (height, width), (height, width, channels) or (objects, height, width) mask. 0 is unlabelled.
        keypoints: The (points, 2) x and y of labelled points, in pixels.
        bgr: Whether an array's channels are in OpenCV's order: blue, green, red.

    Returns:
        The underwater picture, with the photo's shape, type, channel order and alpha. A Pillow image whose mode is
        not L, RGB or RGBA comes back as RGB.

    Raises:
        InputError: An array has the wrong shape or type, or a float photo does not run from 0 to 1.

    Example:
        >>> import numpy as np
        >>> from uwsynth import Recipe
        >>> from uwsynth.transforms import put_underwater
        >>> photo = np.full((48, 64, 3), 128, np.uint8)
        >>> put_underwater(photo, Recipe("detector").draw(seed=1), boxes=[[8, 8, 24, 20]]).shape
        (48, 64, 3)
    """
    values = as_array(photo)
    objects = find_objects(values.shape, boxes, () if mask is None else [mask], keypoints)
    if isinstance(photo, PIL.Image.Image):
        return PIL.Image.fromarray(render_array(values, conditions, objects, bgr=False))
    return render_array(values, conditions, objects, bgr)


def render_array(values: Array, conditions: Conditions, objects: Objects, bgr: bool) -> Array:
    """Do what `put_underwater` does, for the results of `as_array` and `find_objects`."""
    return from_rgb(photograph(submerge_photo(to_rgb(values, bgr), conditions, objects)), values, bgr)
