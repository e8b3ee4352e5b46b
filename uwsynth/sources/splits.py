"""Keeping what is scored out of what is trained on."""

import os
import posixpath
import re
import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from uwsynth.sources.source import Source

_HELD_OUT = {"val", "valid", "validation", "test", "testing"}


def held_out(files: Sequence[str]) -> list[bool]:
    """Whether each file lies under a name such as val2017 or test_samples. If all do, none is held out."""
    named = cache(lambda folder: not _HELD_OUT.isdisjoint(re.split("[^a-z]+", folder.lower())))
    found = [named(posixpath.dirname(file)) for file in files]
    return [False] * len(found) if all(found) else found


def split_source(source: Source) -> tuple[Source, Source | None]:
    """The scenes to train on, and any that are held out."""
    sides = list(zip(source.entries, held_out([entry.rgb for entry in source.entries]), strict=True))
    train, rest = ([entry for entry, held in sides if held is side] for side in (False, True))
    return replace(source, entries=train), replace(source, entries=rest) if rest else None


def identity(path: Path, frame: int = 0) -> str:
    """Equal for one file, by whichever way it was reached."""
    return f"{os.path.realpath(path)}, frame {frame}"


def content_identity(rgb: str, checksum: str) -> str:
    """A corpus holds no absolute paths, so it knows a scene by its photo's name and its checksum."""
    return f"{posixpath.basename(rgb)}/{checksum}"


def unscored(is_scored: Sequence[bool]) -> list[int]:
    """The places of the items to train on."""
    if all(is_scored):
        warnings.warn("--val holds all of the training data, so its scores say nothing of new scenes", stacklevel=2)
    return [index for index, scored in enumerate(is_scored) if not scored] or list(range(len(is_scored)))
