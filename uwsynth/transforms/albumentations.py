"""The transform for albumentations. Import this module before loading a saved pipeline that has it."""

import os
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from uwsynth.core.arrays import Array
from uwsynth.core.extras import needing
from uwsynth.core.randomness import stable_hash
from uwsynth.core.streams import stream_name
from uwsynth.prepare.objects import Objects, find_objects
from uwsynth.recipes.draws import RecipeSource, checked_probability, is_chosen, transform_recipe
from uwsynth.transforms.functional import render_array
from uwsynth.transforms.pixel_formats import as_array

with needing("albumentations", "uwsynth.transforms.albumentations"):
    import albumentations

__all__ = ["Underwater"]

_LABELS = ("bboxes", "keypoints", "mask", "masks")


class Underwater(albumentations.ImageOnlyTransform):  # type: ignore[misc]
    """An albumentations transform that puts photos under random water. It needs no depth.

    It reads the pipeline's boxes, masks and keypoints, keeps their objects in sight, and changes none of them. The
    frames of `images=` share one water. Each loader worker and epoch has its own draws, even from a seeded `Compose`.

    Args:
        recipe: A recipe without a `size`, or the name or file of one. A saved pipeline holds all its values.
        p: The probability that a photo is changed, from 0 to 1.
        seed: The seed of the draws, which is combined with any seed of the `Compose`. In a DataLoader's workers the
            draws also depend on the loader's seed, which `torch.manual_seed` sets.
        bgr: Whether the channels are in OpenCV's order: blue, green, red.

    Raises:
        SettingError: The recipe is not valid, or `p` is not a probability.

    Example:
        >>> import albumentations as A
        >>> import numpy as np
        >>> from uwsynth.transforms.albumentations import Underwater
        >>> pipeline = A.Compose([A.HorizontalFlip(), Underwater()], A.BboxParams("pascal_voc", ["labels"]), seed=0)
        >>> pipeline(image=np.zeros((48, 64, 3), np.uint8), bboxes=[[8, 8, 24, 20]], labels=["fish"])["labels"]
        ['fish']
    """

    def __init__(
        self, recipe: RecipeSource = "detector", p: float = 0.5, seed: int | None = None, bgr: bool = False
    ) -> None:
        # The attribute `seed` is albumentations' own, and each `Compose` overwrites it.
        self.recipe, self.own_seed, self.bgr = transform_recipe(recipe), seed, bgr
        self._maker_pid = os.getpid()
        self._kinds: dict[str, str] = {}
        super().__init__(p=checked_probability(p))

    @property
    def available_keys(self) -> set[str]:
        """The names of the data that this transform changes or reads."""
        return {*super().available_keys, *_LABELS}

    def add_targets(self, additional_targets: dict[str, str]) -> None:
        """Take more names for photos and labels. The base class would keep only those for photos.

        Args:
            additional_targets: The kind of data that each name holds, such as "image" or "mask".
        """
        super().add_targets(additional_targets)
        self._kinds |= additional_targets

    def set_random_seed(self, seed: int | None) -> None:
        """Start the draws again, as a `Compose` does to each of its transforms.

        Args:
            seed: The pipeline's seed, if it has one.
        """
        super().set_random_seed(seed if self.own_seed is None else stable_hash(self.own_seed, seed))

    def should_apply(self, force_apply: bool = False) -> bool:
        """Choose whether to change the next photo.

        Args:
            force_apply: Whether a container such as `OneOf` has chosen this transform already.

        Returns:
            True with the probability `p`.
        """
        return self.p > 0 and (force_apply or self.p >= 1 or is_chosen(self.p, self._next_number()))

    def get_params_dependent_on_data(self, params: dict[str, Any], data: dict[str, Any]) -> dict[str, Any]:
        """Draw the water, and note where the objects are. A replay keeps both.

        Args:
            params: What albumentations has noted so far, with the photo's `shape`.
            data: The photo and its labels.

        Returns:
            The `draw` that seeds the recipe, the `objects`' corners as fractions of the frame, and whether labels may
            lie `anywhere` else too.
        """
        return {"draw": self._next_number(), "objects": [], "anywhere": False} | self._labels(params["shape"], data)

    def apply_with_params(self, params: dict[str, Any], *args: Any, **data: Any) -> dict[str, Any]:
        """Change each photo among the data.

        Args:
            params: What `get_params_dependent_on_data` returned, now or in the call that is being replayed.
            *args: Unused.
            **data: The photos and their labels.

        Returns:
            The data, with the new photos.
        """
        if self.replay_mode:
            # A replay on a photo with labels of its own must keep those in sight.
            params = params | self._labels(self.update_transform_params({}, data)["shape"], data)
        return dict(super().apply_with_params(params, *args, **data))

    def apply(self, img: Array, *args: Any, frame: int = 0, **params: Any) -> Array:
        """Put one photo under water.

        Args:
            img: An sRGB array that is (height, width) or has 1, 3 or 4 channels last, as uint8, uint16 or floats from
                0 to 1.
            *args: Unused.
            frame: The photo's place in its batch, which decides its noise and its snow.
            **params: What `get_params_dependent_on_data` returned.

        Returns:
            An array of the same shape and type.
        """
        values, conditions = as_array(img), self.recipe.draw(params["draw"])
        if frame:
            conditions = replace(conditions, noise_seed=conditions.noise_seed + frame)
        corners_px = np.reshape(params["objects"], (-1, 4)) * (values.shape[1::-1] * 2)
        return render_array(values, conditions, Objects(corners_px, params["anywhere"]), self.bgr)

    def apply_to_images(self, images: Array, *args: Any, **params: Any) -> Array:
        """Put the frames of a clip under one water.

        Args:
            images: (frames, height, width) or (frames, height, width, channels) photos.
            *args: Unused.
            **params: What `get_params_dependent_on_data` returned.

        Returns:
            An array of the same shape and type.
        """
        return np.stack([self.apply(image, frame=frame, **params) for frame, image in enumerate(images)])

    def get_transform_init_args(self) -> dict[str, Any]:
        """Return the arguments that a saved pipeline holds."""
        return {"recipe": self.recipe.to_dict(), "seed": self.own_seed, "bgr": self.bgr}

    def __repr__(self) -> str:
        return f"Underwater(p={self.p}, seed={self.own_seed}, bgr={self.bgr})"

    def _next_number(self) -> int:
        # Every worker starts each epoch with the same copy of `py_random`. 53 bits are safe in any JSON reader.
        return stable_hash(self.py_random.getrandbits(64), stream_name(self._maker_pid)) >> 11

    def _labels(self, shape: tuple[int, ...], data: dict[str, Any]) -> dict[str, Any]:
        """Return the parameters that say where the labelled objects are, or none if the data have no labels."""
        given: dict[str, list[Array]] = {kind: [] for kind in _LABELS}
        for name, values in data.items():
            kind = self._kinds.get(name, name)
            if kind in given and values is not None and len(values):
                given[kind].append(values)
        if not any(given.values()):
            return {}
        size, boxes, keypoints = shape[1::-1] * 2, None, None
        # Only a `Compose` that has their parameters brings boxes and keypoints into a known format.
        if given["bboxes"] and self.get_processor("bboxes"):
            boxes = np.vstack([each[:, :4] for each in given["bboxes"]]) * size
        if given["keypoints"] and self.get_processor("keypoints"):
            keypoints = np.vstack([each[:, :2] for each in given["keypoints"]])
        objects = find_objects(shape, boxes, [*chain(*given["masks"]), *given["mask"]], keypoints)
        return {"objects": (objects.corners_px / size).tolist(), "anywhere": objects.anywhere}
