"""Keeping what is scored out of what is trained on."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from uwsynth.errors import InputError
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


def identities(root: Path, files: Iterable[str]) -> list[str]:
    """Names that are equal for one file, by whichever folder it was reached."""
    resolved = cache(lambda folder: (root / folder).resolve().as_posix())
    return [f"{resolved(folder)}/{name}" for folder, name in map(posixpath.split, files)]


def not_among(trained: Sequence[str], scored: Iterable[str]) -> list[int]:
    """The places in `trained` of the identities that are not scored."""
    taken = set(scored)
    if not (kept := [index for index, identity in enumerate(trained) if identity not in taken]):
        raise InputError("--val holds all of the training data, which leaves none to train on")
    return kept
