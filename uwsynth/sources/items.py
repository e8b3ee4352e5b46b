"""One interface to the items of any dataset, so that splits can compare scenes, pairs and photos with each other."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence, Set
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import loky
import PIL.Image
from xxhash import xxh3_64_hexdigest

from uwsynth.core.arrays import Floats, Image
from uwsynth.errors import InputError
from uwsynth.io.files import read_bytes
from uwsynth.io.images import read_photo
from uwsynth.sources.entry import Entry
from uwsynth.sources.identity import photo_identity, thumbnail_descriptor
from uwsynth.sources.reader import Reader
from uwsynth.sources.records import files_checksum
from uwsynth.sources.source import Source

_MAX_THREADS = 16


class DatasetItem(ABC):
    """One item of a dataset: a scene, a pair or a photo. A file that cannot be read matches nothing."""

    key: str
    """The item's name in its dataset."""
    path: str
    """The photo's POSIX path below the dataset's folder, with "#" and the frame's number in a file of many."""
    recorded_split = ""
    """The split that a corpus gave the item."""
    lacks_identity = False
    """True for a pair whose metadata line was written by release 0.1.0."""
    _identities: tuple[str, ...] | None = None
    _descriptor: Floats | None = None

    @abstractmethod
    def photo(self) -> Image:
        """Read the picture that shows the scene, as (height, width, 3) uint8 sRGB."""

    @abstractmethod
    def checksum(self) -> str:
        """Return a text that changes when the content of any of the item's files does."""

    def scene_checksum(self) -> str:
        """Return the checksum of the scene's files, as a corpus records it."""
        return self.checksum()

    def identities(self) -> tuple[str, ...]:
        """Return the `photo_identity` of each of the item's photos. They are decoded only once."""
        if self._identities is None:
            self._identities = ()
            with suppress(InputError):
                photos = self._photos()
                self._identities = tuple(map(photo_identity, photos))
                self._descriptor = thumbnail_descriptor(photos[-1])
        return self._identities

    def has_any(self, identities: Set[str], pixel_counts: Set[str]) -> bool:
        """Tell whether a photo of this item has one of the `identities`, whose sizes are `pixel_counts`."""
        # Headers are much faster to read than pixels, and a photo of another size cannot be a copy.
        with suppress(OSError, ValueError, PIL.Image.DecompressionBombError):
            files = self._photo_files() if self._identities is None else ()
            if files and pixel_counts.isdisjoint(map(_pixels_in_header, files)):
                return False
        return not identities.isdisjoint(self.identities())

    def descriptor(self) -> Floats | None:
        """Return the photo's `thumbnail_descriptor`, or None if it cannot be read."""
        if self._descriptor is None:
            with suppress(InputError):
                self._descriptor = thumbnail_descriptor(self.photo())
        return self._descriptor

    def _photos(self) -> list[Image]:
        return list(map(read_photo, self._photo_files())) or [self.photo()]

    def _photo_files(self) -> Sequence[Path]:
        return ()


@dataclass(eq=False)
class SourceItem(DatasetItem):
    """A scene of a source."""

    reader: Reader
    """The reader of the scene's source."""
    entry: Entry
    """The scene's files."""

    def __post_init__(self) -> None:
        self.key, self.path = self.entry.key, scene_path(self.entry.key, self.entry.rgb, self.entry.frame)

    def photo(self) -> Image:
        """Read the scene's photo."""
        files = self._photo_files()
        return read_photo(files[0]) if files else self.reader.read(self.entry).scene.rgb

    def checksum(self) -> str:
        """Return the checksum of the scene's files, or "" if one cannot be read."""
        with suppress(InputError):
            return files_checksum(self.reader.root, self.entry)
        return ""

    def _photo_files(self) -> Sequence[Path]:
        return () if self.entry.rgb == self.entry.depth else (self.reader.root / self.entry.rgb,)


@dataclass(eq=False)
class FileItem(DatasetItem):
    """An item that is stored as image files."""

    key: str
    """The item's POSIX name below its dataset's folder."""
    files: Sequence[Path]
    """One photo, or an underwater photo and then its reference."""

    def __post_init__(self) -> None:
        self.path = self.key

    def photo(self) -> Image:
        """Read the reference if there is one, and otherwise the only photo."""
        return read_photo(self.files[-1])

    def checksum(self) -> str:
        """Return a digest of each file, or "" if one cannot be read."""
        with suppress(InputError):
            return " ".join(xxh3_64_hexdigest(read_bytes(file)) for file in self.files)
        return ""

    def _photo_files(self) -> Sequence[Path]:
        return self.files


def scenes_of(source: Source) -> list[SourceItem]:
    """Return an item for each scene of a source."""
    return [SourceItem(source.reader, entry) for entry in source.entries]


def scene_path(key: str, photo: str, frame: int) -> str:
    """Return a scene's `DatasetItem.path`, from the `key`, `rgb` and `frame` of its entry."""
    # A key ends in the frame's number only if the file holds many frames.
    is_frame = key.endswith(f"-{frame:04}") and not Path(photo).stem.endswith(f"-{frame:04}")
    return f"{photo}#{frame}" if is_frame else photo


def in_threads[Item, Result](function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Map a function that reads or decodes files over the items, on all cores."""
    threads = min(loky.cpu_count(), _MAX_THREADS)
    chunk_size = min(len(items) // threads + 1, 64)
    with ThreadPoolExecutor(threads) as pool:
        chunks = (items[start : start + chunk_size] for start in range(0, len(items), chunk_size))
        results = pool.map(lambda chunk: list(map(function, chunk)), chunks)
        return [result for chunk in results for result in chunk]


def _pixels_in_header(path: Path) -> str:
    with PIL.Image.open(path) as header:
        return str(header.width * header.height)
