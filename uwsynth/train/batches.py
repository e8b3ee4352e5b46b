"""Turn sample numbers into batches. Pictures stay in bytes until `to_device`, which makes the transfers small."""

from collections.abc import Sequence
from functools import partial
from math import ceil

import numpy as np
import torch
from torch import Tensor

from uwsynth.core.arrays import Array, Image
from uwsynth.core.boxes import Boxes
from uwsynth.core.randomness import stable_hash
from uwsynth.data.base import Pairs
from uwsynth.data.labelled import LabelledPhotos
from uwsynth.data.patches import PatchedPair, patched_pair
from uwsynth.data.photos import Photos
from uwsynth.data.rendered import RenderedPairs
from uwsynth.nn.images import from_images
from uwsynth.recipes.recipe import Recipe
from uwsynth.train.method import Batch
from uwsynth.train.sampling import read_samples

_SMALLEST_BOX_PX = 3


def to_device(batch: Batch, device: torch.device) -> Batch:
    """Move a loaded batch's tensors to a device. Its uint8 pictures become (batch, 3, H, W) floats from 0 to 1."""

    def move(tensor: Tensor) -> Tensor:
        moved = tensor.to(device, non_blocking=device.type == "cuda")
        return from_images(moved) if moved.dtype == torch.uint8 else moved

    return {name: move(value) if isinstance(value, Tensor) else value for name, value in batch.items()}


def load_pairs(datasets: Sequence[Pairs], identity_fraction: float, numbers: Sequence[int]) -> Batch:
    """Load the pictures "underwater", "clear" and "neutral", as `Pairs.looks` gives them, from each dataset in turn.

    In `identity_fraction` of the samples, all three are the same good photo.
    """

    def load_pair(number: int) -> Sequence[Array]:
        number_in_dataset, turn = divmod(number, len(datasets))
        pairs = datasets[turn]
        if stable_hash(pairs.seed, number, "dry") < identity_fraction * 2**64:
            (photo,) = read_samples(pairs.good_photo, len(pairs), pairs.seed, [number_in_dataset])
            return photo, photo, photo
        return read_samples(pairs.looks, len(pairs), pairs.seed, [number_in_dataset])[0]

    underwater, clear, neutral = map(_stack, zip(*map(load_pair, numbers), strict=True))
    return {"underwater": underwater, "clear": clear, "neutral": neutral}


def load_patched_pairs(datasets: Sequence[Pairs], side: int, patch_fraction: float, numbers: Sequence[int]) -> Batch:
    """Load what `load_pairs` does, and a patch at the frame's own scale for the first `patch_fraction` of the samples.

    Returns:
        The pictures "underwater", "clear", "underwater_patches" and "clear_patches", each `side` pixels square, and
        "patch_boxes", as `Patches` takes them.
    """

    def load_patched(number: int) -> PatchedPair:
        number_in_dataset, turn = divmod(number, len(datasets))
        pairs = datasets[turn].uncropped()
        return read_samples(partial(patched_pair, pairs, side), len(pairs), pairs.seed, [number_in_dataset])[0]

    count = ceil(patch_fraction * len(numbers))
    *pictures, boxes = map(_stack, zip(*map(load_patched, numbers[:count]), strict=True))
    batch = dict(zip(("underwater", "clear", "underwater_patches", "clear_patches"), pictures, strict=True))
    if numbers[count:]:
        others = load_pairs(datasets, 0, numbers[count:])
        for name in ("underwater", "clear"):
            batch[name] = torch.cat([batch[name], others[name]])
    return batch | {"patch_boxes": boxes}


def load_unpaired(scenes: RenderedPairs, photos: Photos, numbers: Sequence[int]) -> Batch:
    """Load scenes that are ready to be put under water, and as many real photos, which are unrelated to them.

    Returns:
        The pictures "clear" and "real"; "range_m", as (batch, 1, crop, crop) metres; the lists "conditions" and
        "cameras"; and the scenes' boxes, as `stack_boxes` gives them.
    """
    pairs = read_samples(scenes.pair, len(scenes), scenes.seed, numbers)
    return {
        "clear": _stack([pair.neutral for pair in pairs]),
        "range_m": _stack([pair.range_m[None] for pair in pairs]),
        "conditions": [pair.conditions for pair in pairs],
        "cameras": [pair.in_air.camera for pair in pairs],
        "real": _stack(read_samples(photos.window, len(photos), (scenes.seed, "real"), numbers)),
        **stack_boxes([pair.boxes for pair in pairs], photos.crop),
    }


def load_labelled(photos: LabelledPhotos, recipe: Recipe | None, crop: int, seed: int, numbers: Sequence[int]) -> Batch:
    """Load the pictures "photos" and their boxes. With a recipe, about half of them are rendered under water."""

    def read(index: int, epoch: int) -> tuple[Image, Boxes | None]:
        if recipe and stable_hash(seed, photos.part.items[index].key, epoch, "dry") % 2 == 0:
            return photos.underwater_window(recipe, crop, seed, index, epoch)
        scene = photos.window(crop, seed, index, epoch)
        return scene.rgb, scene.boxes

    pictures, boxes = zip(*read_samples(read, len(photos), seed, numbers), strict=True)
    return {"photos": _stack(pictures), **stack_boxes(boxes, crop)}


def stack_boxes(boxes_by_picture: Sequence[Boxes | None], side: int) -> dict[str, Tensor]:
    """Pad the boxes of square pictures, `side` pixels wide, to one number of boxes.

    Returns:
        "corners", (batch, boxes, 4) as fractions of the side, and "classes", (batch, boxes). The class -1 marks what
        a loss must ignore: padding, crowds, and the slivers of boxes that a crop leaves.
    """
    most = max(max(len(boxes or ()) for boxes in boxes_by_picture), 1)
    corners = np.zeros((len(boxes_by_picture), most, 4), np.float32)
    classes = np.full((len(boxes_by_picture), most), -1)
    for index, boxes in enumerate(boxes_by_picture):
        if boxes:
            sides_px = boxes.corners_px[:, 2:] - boxes.corners_px[:, :2]
            is_ignored = boxes.crowd | (sides_px.min(1) < _SMALLEST_BOX_PX)
            corners[index, : len(boxes)] = boxes.corners_px / side
            classes[index, : len(boxes)] = np.where(is_ignored, -1, boxes.classes)
    return {"corners": torch.from_numpy(corners), "classes": torch.from_numpy(classes)}


def _stack(arrays: Sequence[Array]) -> Tensor:
    return torch.from_numpy(np.stack(arrays))
