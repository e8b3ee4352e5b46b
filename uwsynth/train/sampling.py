"""Choose the item behind each sample. That depends on the sample's number alone, so a resumed run sees the same."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from math import ceil

import numpy as np
from numpy.typing import NDArray

from uwsynth.core.randomness import uniform
from uwsynth.errors import InputError, SkippedInputWarning

MAX_VALIDATED = 200
_MAX_ATTEMPTS = 20


def read_samples[Item](
    read: Callable[[int, int], Item], count: int, seed: object, numbers: Sequence[int]
) -> list[Item]:
    """Read samples from a dataset that is shuffled anew in each epoch.

    A bad file is named in a warning, and the next item takes its place.

    Args:
        read: Returns an item, given its index and the epoch.
        count: The number of items in the dataset.
        seed: Decides the order of the items.
        numbers: The samples' numbers, which count on through all epochs.

    Raises:
        InputError: Twenty items in a row are bad, or all of them are.
    """

    def read_sample(number: int) -> Item:
        epoch, position = divmod(number, count)
        order = _shuffled_indices(count, seed, epoch)
        *indices, last = (int(order[(position + attempt) % count]) for attempt in range(min(_MAX_ATTEMPTS, count)))
        for index in indices:
            try:
                return read(index, epoch)
            except InputError as error:
                warnings.warn(f"skipped {error}", SkippedInputWarning, stacklevel=1)
        return read(last, epoch)

    return list(map(read_sample, numbers))


@lru_cache(maxsize=8)
def _shuffled_indices(count: int, seed: object, epoch: int) -> NDArray[np.intp]:
    return uniform(count, seed, epoch, "order").argsort()


def validated[Item](read: Callable[[int], Item], count: int) -> Iterator[Item]:
    """Yield the items that validation scores: up to `MAX_VALIDATED`, evenly spread over the `count` indices.

    A bad file is named in a warning and left out. If all are bad, this raises `InputError`.
    """
    indices = range(0, count, max(ceil(count / MAX_VALIDATED), 1))
    failures = 0
    for index in indices:
        try:
            yield read(index)
        except InputError as error:
            failures += 1
            if failures == len(indices):
                raise InputError(f"nothing can be validated on: {error}") from None
            warnings.warn(f"skipped {error}", SkippedInputWarning, stacklevel=1)
