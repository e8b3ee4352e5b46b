"""Putting one photo under given water."""

from numpy.typing import ArrayLike

from uwsynth.core.arrays import Image
from uwsynth.core.pixels.conversion import as_rgb
from uwsynth.cpu.photo import submerge_photo
from uwsynth.cpu.render import photograph
from uwsynth.prepare.objects import find_objects
from uwsynth.water.conditions import Conditions


def put_underwater(
    rgb: Image, conditions: Conditions, boxes: ArrayLike | None = None, mask: ArrayLike | None = None
) -> Image:
    """Put a photo that has no depth under water. No pixel moves, so its labels stay true.

    The depth is procedural, with each labelled object at one range. If the water would leave an object less than
    `MIN_VISIBILITY` of its contrast, it is thinned until it does not.

    Args:
        rgb: A (height, width, 3) uint8 sRGB photo.
        conditions: One draw from a `Recipe`. Its `pattern_seed` decides the depth, and `trim` and `size` are ignored.
        boxes: The (objects, 4) left, top, right and bottom edges of the labelled objects, in pixels.
        mask: A (height, width) or (height, width, channels) mask, in which 0 is unlabelled.

    Returns:
        The (height, width, 3) uint8 underwater picture.

    Raises:
        InputError: An array has the wrong shape.
    """
    rgb = as_rgb(rgb)
    objects = find_objects(rgb.shape, boxes, () if mask is None else [mask])
    return photograph(submerge_photo(rgb, conditions, objects))
