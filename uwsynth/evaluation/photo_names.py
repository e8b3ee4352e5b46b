"""Find the photo that a person means by a name."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from uwsynth.errors import InputError
from uwsynth.io.images import PHOTO_SUFFIXES
from uwsynth.sources.image_sets import stem_of


class PhotoNames:
    """The photos of one folder. A name may differ in its extension, its letter case and the folders before it.

    Args:
        folder: The folder, for messages.
        names: The photos' POSIX names below it.
    """

    def __init__(self, folder: Path, names: Iterable[str]) -> None:
        self._folder = folder
        self._by_last_part: dict[str, list[str]] = defaultdict(list)
        for name in names:
            self._by_last_part[_parts(name)[-1]].append(name)

    def find(self, given: str) -> str:
        """Return the name below the folder that `given` stands for. Raise InputError unless there is exactly one."""
        parts = _parts(given)
        namesakes = self._by_last_part.get(parts[-1], [])
        exact = [name for name in namesakes if stem_of(name) in (given, stem_of(given))]
        equal = [name for name in namesakes if _parts(name) == parts]
        # One path may be the end of the other.
        ending_alike = [name for name in namesakes if all(map(str.__eq__, _parts(name)[::-1], parts[::-1]))]
        found = exact or equal or ending_alike
        if not found:
            raise InputError(f"{self._folder} has no photo named {given!r}")
        if len(found) > 1:
            raise InputError(f"{given!r} could be {found[0]} or {found[1]} in {self._folder}; give its whole path")
        return found[0]


def _parts(name: str) -> tuple[str, ...]:
    path = PurePosixPath(unicodedata.normalize("NFC", name).casefold().replace("\\", "/"))
    return *path.parent.parts, path.stem if path.suffix in PHOTO_SUFFIXES else path.name
