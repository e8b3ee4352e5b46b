"""The transform for NumPy arrays and Pillow images."""

import os
import random

import PIL.Image
from numpy.typing import ArrayLike

from uwsynth.core.arrays import Array
from uwsynth.core.streams import stream_name
from uwsynth.recipes.draws import RecipeSource, checked_probability, is_chosen, transform_recipe
from uwsynth.transforms.functional import put_underwater


class Underwater:
    """A callable that puts photos under random water. It needs no depth, and fits in torchvision's `Compose`.

    Each call draws new water. So does each distributed rank, each loader worker, and each epoch of a worker.

    Args:
        recipe: A recipe without a `size`, or the name or file of one.
        p: The probability that a photo is changed, from 0 to 1.
        seed: The seed of the draws. By default it is taken from Python's `random`. In a DataLoader's workers the
            draws also depend on the loader's seed, which `torch.manual_seed` sets.
        bgr: Whether the channels of arrays are in OpenCV's order: blue, green, red.

    Raises:
        SettingError: The recipe is not valid, or `p` is not a probability.

    Example:
        >>> import PIL.Image
        >>> from uwsynth.transforms import Underwater
        >>> underwater = Underwater(p=1, seed=0)
        >>> underwater(PIL.Image.new("RGB", (64, 48), "white"), boxes=[[8, 8, 24, 20]]).size
        (64, 48)
    """

    def __init__(
        self, recipe: RecipeSource = "detector", p: float = 0.5, seed: int | None = None, bgr: bool = False
    ) -> None:
        self.recipe, self.p, self.bgr = transform_recipe(recipe), checked_probability(p), bgr
        self.seed = random.getrandbits(63) if seed is None else seed
        self._calls, self._maker_pid = 0, os.getpid()

    def __call__[AnyPhoto: (Array, PIL.Image.Image)](
        self,
        photo: AnyPhoto,
        *,
        boxes: ArrayLike | None = None,
        mask: ArrayLike | None = None,
        keypoints: ArrayLike | None = None,
    ) -> AnyPhoto:
        """Put one photo under new water, with the probability `p`. Its labels stay true, and its objects in sight.

        Args:
            photo: A Pillow image, or an sRGB array that is (height, width) or has 1, 3 or 4 channels last, as uint8,
                uint16 or floats from 0 to 1.
            boxes: The (objects, 4) left, top, right and bottom edges of the labelled objects, in pixels.
            mask: A (height, width), (height, width, channels) or (objects, height, width) mask. 0 is unlabelled.
            keypoints: The (points, 2) x and y of labelled points, in pixels.

        Returns:
            A picture of the photo's own kind, as from `put_underwater`, or the photo itself if it was not chosen.

        Raises:
            InputError: An array has the wrong shape or type, or a float photo does not run from 0 to 1.
        """
        state = self.seed, stream_name(self._maker_pid), self._calls
        self._calls += 1
        if not is_chosen(self.p, *state):
            return photo
        return put_underwater(photo, self.recipe.draw(*state), boxes, mask, keypoints, self.bgr)

    def __repr__(self) -> str:
        return f"Underwater(p={self.p}, seed={self.seed}, bgr={self.bgr})"
