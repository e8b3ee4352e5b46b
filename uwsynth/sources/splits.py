"""What is trained on, what chooses the best model, and what is kept for a final test.

A folder's name gives an item its split. A scene that is in `val` or `test` is never trained on, under any name.
"""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from typing import Any, Self

from uwsynth.core.randomness import stable_hash
from uwsynth.errors import InputError, SettingError
from uwsynth.sources.clips import find_sequences
from uwsynth.sources.duplicates import same_scenes
from uwsynth.sources.items import DatasetItem, in_threads

TRAIN, VAL, TEST = SPLITS = "train", "val", "test"
UNUSED = "unused"
"""The split of a scene that is too like a held-out one to be trained on."""
SCORED = "scored"
"""Asks for the part of a dataset that `val` means: its val split, or all of it if it has no splits."""
_FOLDER_WORDS = {TEST: "test|testing", VAL: "val|valid|validation"}
# These words have other meanings too, so they name a split only in a dataset that has a folder for training.
_BESIDE_TRAIN = {TEST: "|hold[-_ ]?out|held[-_ ]?out", VAL: "|eval|evaluation|dev"}
_WORD = r"(?<![a-z])({})(set|data|dataset|split|images?|imgs?)?(?![a-z])"
_CAMEL_CASE_JOIN = re.compile("(?<=[a-z])(?=[A-Z])")


class MissingSplitError(InputError):
    """A dataset has no items in the split that was asked for."""


def named_splits(items: Sequence[DatasetItem]) -> list[str]:
    """Return each item's split, from a folder such as val2017 or test_samples, or else from a corpus's record.

    Folders that all the items share say nothing. If all the items are in one split, that split is `train`.
    """
    names = _splits_in_folder_names([posixpath.dirname(item.path) for item in items])
    splits = [item.recorded_split or name or TRAIN for name, item in zip(names, items, strict=True)]
    # Release 0.1.0 recorded test scenes as val. They are told apart again, unless they are all of its val.
    if any(split == VAL and name != TEST for split, name in zip(splits, names, strict=True)):
        splits = [TEST if (split, name) == (VAL, TEST) else split for split, name in zip(splits, names, strict=True)]
    return splits if len(set(splits)) > 1 else [TRAIN] * len(splits)


def _splits_in_folder_names(folders: Sequence[str]) -> list[str]:
    """Return `TEST`, `VAL` or "" for each folder. If all would get the same, all get an empty text."""
    shared_length = len(posixpath.commonprefix([f"{folder}/" for folder in set(folders)]).rpartition("/")[0])
    spelled = {folder: _CAMEL_CASE_JOIN.sub(" ", folder[shared_length:]).lower() for folder in set(folders)}
    has_train = any(re.search(_WORD.format("train|training"), text) for text in spelled.values())
    patterns = {
        split: _WORD.format(words + _BESIDE_TRAIN[split] if has_train else words)
        for split, words in _FOLDER_WORDS.items()
    }
    named = {
        folder: next((split for split, pattern in patterns.items() if re.search(pattern, text)), "")
        for folder, text in spelled.items()
    }
    names = [named[folder] for folder in folders]
    return names if len(set(names)) > 1 else [""] * len(names)


def splits_without_copies(items: Sequence[DatasetItem], needed: Sequence[str]) -> list[str]:
    """Return each item's split, or `UNUSED` for a photo that is also in a later one of train, val and test.

    Finding copies means decoding photos, so only the `needed` splits are searched for them.
    """
    splits = named_splits(items)
    for split in sorted({TRAIN, VAL}.intersection(needed)):
        indices = [index for index, own in enumerate(splits) if own == split]
        later_splits = SPLITS[SPLITS.index(split) + 1 :]
        later = [item for item, own in zip(items, splits, strict=True) if own in later_splits]
        for index in compress(indices, same_scenes([items[index] for index in indices], later)):
            splits[index] = UNUSED
    return splits


@dataclass(frozen=True)
class Part[Item: DatasetItem]:
    """Some of the items of a dataset, usually one split."""

    root: Path
    """The dataset's folder, for messages."""
    items: list[Item]
    """The items in this part."""
    held_out: list[Item]
    """All the val and test items of that dataset."""

    def without(self, scored: "Part[Any] | None") -> Self:
        """Leave out the scenes of the part `scored`, which validates, and those that its dataset holds out.

        Raises:
            SettingError: Nothing would be left.
        """
        if scored is None:
            return self
        others = list(dict.fromkeys(scored.items + scored.held_out))
        is_scored = same_scenes(self.items, others)
        left_out: set[DatasetItem] = set(compress(self.items, is_scored))
        if len(left_out) == len(self.items):
            raise SettingError(
                f"{self.root}: nothing is left to train on, because `val` {scored.root} holds all of it; "
                "give `val` other scenes"
            )
        # A corpus has no pairs of the gap before the end of a clip, but its source has those frames.
        sequences = find_sequences(self.items) if left_out else []
        for sequence in sequences:
            start = next((index for index, item in enumerate(sequence.items) if item in left_out), 0)
            if start and left_out.issuperset(sequence.items[start:]):
                left_out.update(sequence.gap_before(start))
        return replace(self, items=[item for item in self.items if item not in left_out])

    def checksum(self) -> str:
        """Return a text that changes when the content of any of the items' files does."""
        return f"{stable_hash(*in_threads(lambda item: item.checksum(), self.items)):016x}"


def take_part[Item: DatasetItem](root: Path, items: Sequence[Item], split: str) -> Part[Item]:
    """Take one split of a dataset.

    Args:
        root: The dataset's folder, for messages.
        items: All of its items.
        split: "train", "val", "test" or `SCORED`. Copies of the photos of a later split are left out.

    Returns:
        The part, which has one item at least.

    Raises:
        MissingSplitError: The dataset has no items in that split.
    """
    held_out = [item for item, own in zip(items, named_splits(items), strict=True) if own != TRAIN]
    wanted = (VAL if held_out else TRAIN) if split == SCORED else split
    splits = splits_without_copies(items, [wanted])
    if wanted not in splits:
        raise MissingSplitError(why_empty(root, wanted, splits))
    return Part(root, [item for item, own in zip(items, splits, strict=True) if own == wanted], held_out)


def why_empty(root: Path, wanted: str, splits: Sequence[str]) -> str:
    """Return the message for a dataset whose items, which have these `splits`, include none in the `wanted` one."""
    present = " and ".join(split for split in SPLITS if split in splits)
    if UNUSED in splits:
        return f"{root}: every photo of the {wanted} split is in {present} too; give each split its own photos"
    return f"{root}: this has no {wanted} split, only {present}; to use one of those, name its own folder"


def describe_content(training: Sequence[Part[Any]], validation: Part[Any] | None) -> dict[str, str | None]:
    """Return checksums of the training and validation files, by which a resumed run knows if its best score applies."""
    return {
        "training": " ".join(part.checksum() for part in training),
        "validation": validation.checksum() if validation else None,
    }
