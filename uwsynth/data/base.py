"""The base of the datasets of pairs, which counts their epochs and holds their split."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from copy import copy
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from uwsynth.core.arrays import Array
from uwsynth.errors import SettingError
from uwsynth.nn.images import from_images
from uwsynth.sources.splits import Part


class Pairs(torch.utils.data.Dataset[tuple[Tensor, Tensor]], ABC):
    """A PyTorch dataset whose items are (underwater, clear), each (3, height, width) sRGB floats from 0 to 1.

    Each visit to an item is a new epoch for it, and draws anew. The visits are counted in shared memory, so the
    draws are the same with any number of DataLoader workers.

    Args:
        part: The items of one split.
        crop: The side of a square item in pixels, from 1 to 4096. The item is then a random window of its picture,
            resized and perhaps mirrored. None gives whole pictures.
        seed: Decides the random draws.
    """

    def __init__(self, part: Part[Any], crop: int | None, seed: int) -> None:
        if crop is not None and not 1 <= crop <= 4096:
            raise SettingError(f"a crop of {crop} is outside 1 to 4096 pixels")
        self.crop, self.seed = crop, seed
        self._set_part(part)
        self._visits = torch.zeros(len(self), dtype=torch.int64).share_memory_()

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, index: int) -> tuple[Tensor, Tensor]:
        index = range(len(self))[index]  # This resolves a negative index, and raises IndexError past the end.
        epoch = int(self._visits[index])
        self._visits[index] = epoch + 1
        underwater, clear = (from_images(np.ascontiguousarray(side)).contiguous() for side in self.images(index, epoch))
        return underwater, clear

    def set_epoch(self, epoch: int) -> None:
        """Set every item's next epoch. This is needed only to resume, or if several ranks each visit some items.

        Args:
            epoch: The epoch's number, from 0.
        """
        self._visits.fill_(epoch)

    def leave_out(self, scored: Part[Any] | None) -> Self:
        """Drop the scenes that another dataset validates on. Call this before any item is read.

        Args:
            scored: That dataset's `part`. None drops nothing.

        Returns:
            This dataset, which is changed in place.

        Raises:
            SettingError: No item would be left.
        """
        self._set_part(self.part.without(scored))
        return self

    def uncropped(self) -> Self:
        """Return a dataset of the same items as whole pictures, at their own scale."""
        whole = copy(self)
        whole.crop = None
        return whole

    @abstractmethod
    def images(self, index: int, epoch: int) -> Sequence[Array]:
        """Return one pair as arrays, without counting a visit.

        Args:
            index: The item's index.
            epoch: Chooses the random draws. The same index and epoch always give the same pair.

        Returns:
            The underwater picture and the clear one, each (height, width, 3) uint8 sRGB.
        """

    def looks(self, index: int, epoch: int) -> Sequence[Array]:
        """Return what `images` does, and then the clear picture's neutral look, which is usually that picture again.

        Args:
            index: The item's index.
            epoch: Chooses the random draws.

        Returns:
            Three (height, width, 3) uint8 sRGB pictures.
        """
        underwater, clear = self.images(index, epoch)
        return underwater, clear, clear

    @property
    def two_looks(self) -> bool:
        """Whether the clear side has the natural look, and `looks` gives a neutral one as well."""
        return False

    def good_photo(self, index: int, epoch: int) -> Array:
        """Return a photo of one item that an enhancer should leave as it is.

        Args:
            index: The item's index.
            epoch: Chooses the random draws.

        Returns:
            A (height, width, 3) uint8 sRGB picture, which is usually the pair's clear side.
        """
        return self.images(index, epoch)[1]

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """Return whatever decides the items, as JSON values for a model's description."""

    def _set_part(self, part: Part[Any]) -> None:
        self.part, self.keys = part, [item.key for item in part.items]


MakePairs = Callable[..., Pairs]
"""Makes a dataset when it is called with `crop` and `seed`, as `partial(StoredPairs, "corpus")` does."""
