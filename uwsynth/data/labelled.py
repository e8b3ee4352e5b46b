"""Photos with boxes, for a detector: from a source, or the underwater side of a corpus."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from uwsynth.arrays import Image
from uwsynth.boxes import Boxes
from uwsynth.corpus.manifest import Manifest
from uwsynth.data.base import FrameCache, random_window, size_for_windows
from uwsynth.data.stored import InCorpus, find_pairs
from uwsynth.errors import InputError
from uwsynth.physics.framing import Framed, frame_scene
from uwsynth.scene import Scene
from uwsynth.sources.entry import Entry
from uwsynth.sources.image_sets import hash_names
from uwsynth.sources.listing import CORPUS_MANIFEST
from uwsynth.sources.reader import Reader
from uwsynth.sources.source import Source, open_source
from uwsynth.sources.splits import held_out, identity, unscored

_HELD_OUT_SHARE = 0.1


@dataclass(frozen=True)
class Item:
    key: str
    held_out: bool
    scene: str
    """Its identity, which a corpus's variants share."""
    read: Callable[[], Scene]


@dataclass(frozen=True)
class LabelledPhotos:
    classes: tuple[str, ...]
    items: Sequence[Item]
    _cache: FrameCache[Framed] = field(default_factory=FrameCache, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.items)

    def split(self, other: "LabelledPhotos | None" = None) -> tuple["LabelledPhotos", "LabelledPhotos | None"]:
        """For training and for scoring. With no `other` set and no folder such as val/,
        the last tenth of the scenes is held out.

        A random choice would put neighbouring video frames on both sides.
        """
        train, val = ([item for item in self.items if item.held_out is side] for side in (False, True))
        if other:
            scored = [item for item in other.items if item.held_out] or other.items
            scenes = {item.scene for item in scored}
            kept = unscored([item.scene in scenes for item in train])
            return replace(self, items=[train[index] for index in kept]), replace(other, items=scored)
        if not val:
            in_order = list(dict.fromkeys(item.scene for item in train))
            last = set(in_order[len(in_order) - int(_HELD_OUT_SHARE * len(in_order)) :])
            train, val = ([item for item in self.items if (item.scene in last) is side] for side in (False, True))
        return replace(self, items=train), replace(self, items=val) if val else None

    def window(self, crop: int, seed: int, index: int, epoch: int) -> Scene:
        def shrunk(_: int) -> Framed:
            framed = frame_scene(self.items[index].read(), False, None)
            return framed.resized(*size_for_windows(framed.rgb.shape, crop))

        whole, key = self._cache.get(index, shrunk), self.items[index].key
        return random_window(whole.rgb.shape, seed, key, epoch).of_scene(whole, crop, key)

    def whole(self, index: int) -> tuple[Image, Boxes]:
        scene = self.items[index].read()
        assert scene.boxes is not None
        return scene.rgb, scene.boxes

    def describe(self) -> dict[str, Any]:
        keys = [item.key for item in self.items]
        return {"photos": len(self), "classes": self.classes, "fingerprint": hash_names(keys)[:16]}


def open_labelled(
    data: Source | str | Path, labels: str | Path | None = None, option: str = "--labels"
) -> LabelledPhotos:
    """Photos that have no label file are left out, since they may show objects."""
    if not isinstance(data, Source) and (Path(data) / CORPUS_MANIFEST).is_file():
        root, classes = Path(data), Manifest.read(Path(data)).settings["classes"]
        items = [
            Item(key, split == "val", pair.scene, partial(_from_corpus, pair))
            for split, pairs in find_pairs(root).items()
            for key, pair in pairs.items()
            if isinstance(pair, InCorpus)
        ]
    else:
        source = (
            data if isinstance(data, Source) else open_source(data, depth="procedural", labels=labels, masks="none")
        )
        root, classes = source.reader.root, source.classes
        entries = [entry for entry in source.entries if entry.labels]
        items = [
            Item(entry.key, held, identity(root / entry.rgb, entry.frame), partial(_from_source, source.reader, entry))
            for entry, held in zip(entries, held_out([entry.rgb for entry in entries]), strict=True)
        ]
    if not classes or not items:
        raise InputError(f"{root}: no YOLO, VOC or COCO boxes were found; say where they are with {option}")
    return LabelledPhotos(tuple(classes), items)


def _from_source(reader: Reader, entry: Entry) -> Scene:
    return reader.read(entry).scene


def _from_corpus(pair: InCorpus) -> Scene:
    underwater, _ = pair.read()
    return Scene(underwater, np.ones(underwater.shape[:2], np.float32), boxes=pair.boxes())
