"""Real photos with no partner, which show a network what a site looks like."""

import warnings
from collections.abc import Set
from pathlib import Path
from typing import Any

from uwsynth.arrays import Image
from uwsynth.data.base import FrameCache, random_window, size_for_windows
from uwsynth.io.images import read_photo
from uwsynth.physics.framing import resize_photo
from uwsynth.sources.image_sets import first_of, hash_names, list_images
from uwsynth.sources.splits import held_out, identity, unscored


class Photos:
    def __init__(self, folder: str | Path, crop: int, seed: int, scored: Set[str] = frozenset()) -> None:
        """Without those that are held out, or whose identities are `scored`."""
        found = list_images(Path(folder), originals=True)
        names = [name for name, held in zip(found, held_out(list(found)), strict=True) if not held]
        if len(names) < len(found):
            left_out = first_of(sorted(found.keys() - names))
            warnings.warn(f"{folder}: holding out {left_out}, in folders named for validation or tests", stacklevel=2)
        self.names = [names[index] for index in unscored([identity(found[name]) in scored for name in names])]
        self.paths, self.crop, self.seed = [found[name] for name in self.names], crop, seed
        self._cache = FrameCache[tuple[Image]]()

    def __len__(self) -> int:
        return len(self.paths)

    def window(self, index: int, epoch: int) -> Image:
        (photo,) = self._cache.get(index, self._shrunk)
        return random_window(photo.shape, self.seed, self.names[index], epoch).of(photo, self.crop)

    def describe(self) -> dict[str, Any]:
        return {"photos": len(self), "fingerprint": hash_names(self.names)[:16]}

    def _shrunk(self, index: int) -> tuple[Image]:
        photo = read_photo(self.paths[index])
        return (resize_photo(photo, *size_for_windows(photo.shape, self.crop)),)
