"""Photos with boxes, for a detector: from a source, or the underwater side of a corpus."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from uwsynth.core.arrays import Image
from uwsynth.core.boxes import Boxes
from uwsynth.core.scene import Scene
from uwsynth.cpu.photo import MIN_VISIBILITY, submerge_photo
from uwsynth.cpu.render import photograph, render
from uwsynth.data.corpus_pairs import CorpusItem, corpus_classes, corpus_pairs, enclosing_corpus, listed_pairs
from uwsynth.data.windows import FrameCache, random_window, size_for_windows
from uwsynth.errors import InputError
from uwsynth.prepare.framing import FilledScene, frame_scene
from uwsynth.prepare.inversion import invert_water
from uwsynth.prepare.measured import readings_of
from uwsynth.prepare.objects import find_objects
from uwsynth.recipes.recipe import Recipe
from uwsynth.sources.image_sets import hash_names
from uwsynth.sources.items import SourceItem, scenes_of
from uwsynth.sources.source import Source, open_source
from uwsynth.sources.splits import SCORED, TRAIN, VAL, Part, named_splits, take_part
from uwsynth.sources.val_split import DEFAULT_VAL_FRACTION, choose_splits


@dataclass(frozen=True)
class LabelledPhotos:
    """Photos that have boxes. `open_labelled` finds them."""

    classes: tuple[str, ...]
    """The names of the boxes' classes, by number."""
    part: Part[SourceItem | CorpusItem]
    """The photos, which are of all splits until `split` divides them."""
    _cache: FrameCache[FilledScene] = field(default_factory=FrameCache, init=False, repr=False)
    _dried_cache: FrameCache[FilledScene] = field(default_factory=FrameCache, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.part.items)

    def split(self, other: Self | None = None) -> tuple[Self, Self | None]:
        """Return the photos to train on, and any to validate on.

        `other` validates if it is given, and otherwise the val split does. If the photos have no splits at all,
        the last tenth of their scenes does.
        """
        root, items = self.part.root, self.part.items
        train, splits = take_part(root, items, TRAIN), named_splits(items)
        if other:
            scored = take_part(other.part.root, other.part.items, SCORED)
            return replace(self, part=train.without(scored)), replace(other, part=scored)
        scenes = len({item.path for item in items})
        if not train.held_out and (wanted := int(DEFAULT_VAL_FRACTION * scenes)):
            splits = choose_splits(root, items, wanted / scenes, seed=None)
            train = replace(train, items=[item for item, split in zip(items, splits, strict=True) if split == TRAIN])
        val = [item for item, split in zip(items, splits, strict=True) if split == VAL]
        val_photos = replace(self, part=replace(train, items=val)) if val else None
        return replace(self, part=train), val_photos

    def window(self, crop: int, seed: int, index: int, epoch: int) -> Scene:
        """Return one photo's random window for a seed and an epoch, `crop` pixels square, with its boxes."""
        return self._window(self._cache.get(index, lambda _: self._shrunk(index, crop)), crop, seed, index, epoch)

    def underwater_window(self, recipe: Recipe, crop: int, seed: int, index: int, epoch: int) -> tuple[Image, Boxes]:
        """Return that window's picture in water that is drawn from `recipe`, and the boxes of the objects that show.

        Procedural depth is made anew for each window, and the water is thinned until it hides nothing.
        """
        item = self.part.items[index]
        reader = item.reader if isinstance(item, SourceItem) else None
        conditions = replace(recipe.draw(seed, item.key, 0, epoch), trim=False, size=None)
        if reader and reader.through_water:
            conditions = replace(conditions, dry=True)
        if reader is None or (reader.invented_depth and reader.invented_depth.method == "procedural"):
            scene = self.window(crop, seed, index, epoch)
            assert scene.boxes is not None
            objects = find_objects(scene.rgb.shape, scene.boxes.corners_px)
            return photograph(submerge_photo(scene.rgb, conditions, objects)), scene.boxes
        whole = self._dried_cache.get(index, lambda _: self._shrunk(index, crop, dried=True))
        pair = render(self._window(whole, crop, seed, index, epoch), conditions)
        assert pair.boxes is not None
        return pair.underwater, pair.boxes[pair.visibility >= MIN_VISIBILITY]

    def whole(self, index: int) -> tuple[Image, Boxes]:
        """Return one photo at its own size, as (height, width, 3) uint8, and its boxes in pixels."""
        scene = self._read(index)
        assert scene.boxes is not None
        return scene.rgb, scene.boxes

    def describe(self) -> dict[str, Any]:
        """Return the number of photos, their classes and a fingerprint of their names."""
        keys = [item.key for item in self.part.items]
        return {"photos": len(self), "classes": self.classes, "fingerprint": hash_names(keys)[:16]}

    def _window(self, whole: FilledScene, crop: int, seed: int, index: int, epoch: int) -> Scene:
        key = self.part.items[index].key
        return random_window(whole.rgb.shape, seed, key, epoch).of_scene(whole, crop, key)

    def _shrunk(self, index: int, crop: int, dried: bool = False) -> FilledScene:
        scene = self._read(index)
        filled = frame_scene(scene, False, None)
        shrunk = filled.resized(*size_for_windows(filled.rgb.shape, crop))
        return invert_water(shrunk, readings_of(scene, False)) if dried and scene.through_water else shrunk

    def _read(self, index: int) -> Scene:
        if isinstance(item := self.part.items[index], SourceItem):
            return item.reader.read(item.entry).scene
        # A scene needs a depth, though nothing renders a corpus's picture again.
        underwater, _ = item.read()
        return Scene(underwater, np.ones(underwater.shape[:2], np.float32), boxes=item.boxes())


@dataclass(eq=False)
class _Relabelled(SourceItem):
    """A corpus's underwater picture with boxes from other files. For splitting, it counts as its pair's scene."""

    pair: CorpusItem

    def __post_init__(self) -> None:
        self.key, self.path, self.recorded_split = self.entry.key, self.pair.path, self.pair.recorded_split
        self.lacks_identity, self._identities = self.pair.lacks_identity, self.pair.identities()

    def photo(self) -> Image:
        """Return the pair's clear picture."""
        return self.pair.photo()

    def scene_checksum(self) -> str:
        """Return the checksum of the scene that the pair was rendered from."""
        return self.pair.scene_checksum()


def open_labelled(
    data: Source | str | Path, labels: str | Path | None = None, parameter: str = "`labels`"
) -> LabelledPhotos:
    """Find the photos that have boxes. Those with no label file are left out, since they may show objects.

    Args:
        data: A source, a folder of photos, a corpus or one of its folders.
        labels: Where the boxes are. None looks beside the photos. A whole corpus always uses its metadata.
        parameter: The name under which the caller takes `labels`, for messages.

    Returns:
        The photos of all splits.

    Raises:
        InputError: No photo has boxes.
    """
    root = data.reader.root if isinstance(data, Source) else Path(data)
    within = enclosing_corpus(root)
    pairs = list(corpus_pairs(*within) if within else listed_pairs(root))
    items: list[SourceItem | CorpusItem] = list(pairs)
    is_whole_corpus = within and not within[1]
    if pairs and (is_whole_corpus or not labels) and not isinstance(data, Source):
        classes = tuple(corpus_classes(root, pairs[0]) or ())
    else:
        source = (
            data if isinstance(data, Source) else open_source(data, depth="procedural", labels=labels, masks="none")
        )
        root, classes = source.reader.root, source.classes or ()
        by_key = {pair.key: pair for pair in pairs}
        items = [
            _Relabelled(scene.reader, scene.entry, pair) if (pair := by_key.get(Path(scene.entry.rgb).stem)) else scene
            for scene in scenes_of(source)
            if scene.entry.labels
        ]
    if not classes or not items:
        raise InputError(f"{root}: no YOLO, VOC or COCO boxes were found; say where they are with {parameter}")
    return LabelledPhotos(classes, Part(root, items, []))
