"""Pairs that lie on the disk: a corpus of any layout, or two folders of pictures with the same names."""

from collections.abc import Iterator, Sequence, Set
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from uwsynth.arrays import Image
from uwsynth.boxes import Boxes
from uwsynth.corpus.manifest import Manifest
from uwsynth.corpus.records import Record, read_records, read_stored
from uwsynth.data.base import FrameCache, Pairs, random_window, size_for_windows
from uwsynth.errors import InputError
from uwsynth.io.images import decode_photo, read_photo
from uwsynth.physics.framing import resize_photo
from uwsynth.scene import size_text
from uwsynth.sources.image_sets import hash_names, pair_images
from uwsynth.sources.listing import CORPUS_MANIFEST
from uwsynth.sources.splits import content_identity, held_out, identity

# Ours, UIEB's, LSUI's, EUVP's two, and those of BasicSR and other trainers.
PAIRED_FOLDERS = (
    ("underwater", "clear"),
    ("raw-890", "reference-890"),
    ("raw", "reference"),
    ("input", "gt"),
    ("traina", "trainb"),
    ("inp", "gtr"),
    ("lq", "gt"),
    ("input", "target"),
)
_LEVELS_DOWN = 3


class _InFolders(NamedTuple):
    underwater: Path
    clear: Path

    def identities(self) -> list[str]:
        return list(map(identity, self))

    def read(self) -> tuple[Image, Image]:
        underwater, clear = map(read_photo, self)
        if underwater.shape != clear.shape:
            raise InputError(f"{self.underwater} is {size_text(underwater)}, but {self.clear} is {size_text(clear)}")
        return underwater, clear


class InCorpus(NamedTuple):
    corpus: Path
    metadata: Path
    offset: int
    scene: str

    def identities(self) -> list[str]:
        return [self.scene]

    def read(self) -> tuple[Image, Image]:
        _, record = next(read_records(self.metadata, self.offset))
        if "file_name" in record:
            underwater, clear = np.hsplit(self._picture(record, record["file_name"]), 2)
            return underwater, clear
        underwater, clear = (
            self._picture(record, record.get(f"{kind}_file_name") or f"{record['key']}.{kind}.")
            for kind in ("underwater", "clear")
        )
        return underwater, clear

    def boxes(self) -> Boxes:
        objects = next(read_records(self.metadata, self.offset))[1]["objects"]
        start, size = np.hsplit(np.reshape(objects["bbox"], (-1, 4)), 2)
        return Boxes(np.hstack([start, start + size]), objects["category"], objects["crowd"])

    def _picture(self, record: Record, named: str) -> Image:
        if not (file := next((file for file in record["files"] if str(named) in file["name"]), None)):
            raise InputError(f"{self.metadata}: the line of {record['key']} is damaged; render the corpus again")
        return decode_photo(
            read_stored(self.corpus, record, file), self.corpus / record.get("archive", "") / file["name"]
        )[0]


class StoredPairs(Pairs):
    """`split` is "val" for the pairs that are held out, or "train" for the rest."""

    def __init__(self, folder: str | Path, crop: int | None = None, seed: int = 0, split: str = "train") -> None:
        pairs = find_pairs(Path(folder)).get(split)
        if not pairs:
            names = ", ".join("/ with ".join(pair) + "/" for pair in PAIRED_FOLDERS[:5])
            raise InputError(f"{folder}: no {split} pairs; give a finished corpus, or folders such as {names}")
        self._stored, self._cache = list(pairs.values()), FrameCache[tuple[Image, ...]]()
        super().__init__(list(pairs), crop, seed)

    def images(self, index: int, epoch: int) -> tuple[Image, ...]:
        if self.crop is None:
            return self._stored[index].read()
        sides = self._cache.get(index, self._shrunk)
        window = random_window(sides[0].shape, self.seed, self.keys[index], epoch)
        return tuple(window.of(side, self.crop) for side in sides)

    def describe(self) -> dict[str, Any]:
        found: dict[str, Any] = {"pairs": len(self), "fingerprint": hash_names(self.keys)[:16]}
        if isinstance(first := self._stored[0], InCorpus):
            found["corpus"] = Manifest.read(first.corpus).settings
        return found

    def identities(self) -> set[str]:
        return {name for pair in self._stored for name in pair.identities()}

    def _among(self, identities: Set[str]) -> list[bool]:
        return [not identities.isdisjoint(pair.identities()) for pair in self._stored]

    def _keep(self, indices: Sequence[int]) -> None:
        self._stored = [self._stored[index] for index in indices]

    def _shrunk(self, index: int) -> tuple[Image, ...]:
        sides = self._stored[index].read()
        return tuple(resize_photo(side, *size_for_windows(side.shape, self.crop or 0)) for side in sides)


def is_paired(folder: Path) -> bool:
    return (folder / CORPUS_MANIFEST).is_file() or (folder.is_dir() and any(_paired_folders(folder, _LEVELS_DOWN)))


def find_pairs(folder: Path) -> dict[str, dict[str, _InFolders | InCorpus]]:
    """By split and then by name."""
    pairs: dict[str, _InFolders | InCorpus] = {}
    # The paths whose folders say which pairs are held out.
    places: dict[str, str] = {}
    if (folder / CORPUS_MANIFEST).is_file():
        for path in Manifest.read(folder).metadata_files(folder):
            for offset, record in read_records(path):
                scene = content_identity(record["source"]["rgb"], record["source"]["checksum"])
                pairs[record["key"]] = InCorpus(folder, path, offset, scene)
                places[record["key"]] = f"{record['split']}/" if record["split"] else record["source"]["rgb"]
    else:
        for underwater, clear in _paired_folders(folder, _LEVELS_DOWN):
            for name, paths in pair_images(underwater, clear).items():
                place = (underwater.relative_to(folder) / name).as_posix()
                pairs[place], places[place] = _InFolders(*paths), place
    found: dict[str, dict[str, _InFolders | InCorpus]] = {}
    for (name, pair), held in zip(pairs.items(), held_out(list(places.values())), strict=True):
        found.setdefault("val" if held else "train", {})[name] = pair
    return found


def _paired_folders(folder: Path, levels: int) -> Iterator[tuple[Path, Path]]:
    inside = {
        path.name.lower(): path for path in sorted(folder.iterdir()) if path.name[0] not in "._" and path.is_dir()
    }
    for underwater, clear in PAIRED_FOLDERS:
        if underwater in inside and clear in inside:
            yield inside.pop(underwater), inside.pop(clear)
    # EUVP names its unpaired sets as it does the paired ones.
    inside.pop("unpaired", None)
    for path in inside.values() if levels else ():
        yield from _paired_folders(path, levels - 1)
