"""Render a scene's pairs, and encode each as the files and the metadata line that a corpus holds."""

import posixpath
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from uwsynth.core.arrays import Array, Image
from uwsynth.core.error_context import naming
from uwsynth.core.pending import Pending, finish_in_order
from uwsynth.corpus.layouts import Layout
from uwsynth.corpus.objects import describe_objects
from uwsynth.corpus.plan import SceneWork, pair_key
from uwsynth.corpus.renderers import Renderer
from uwsynth.corpus.yolo import encode_yolo
from uwsynth.io.images import encode_image, encode_npy
from uwsynth.io.masks import encode_mask
from uwsynth.recipes.recipe import Recipe
from uwsynth.sources.label_shapes import PLAIN_BOXES, LabelShapes
from uwsynth.sources.reader import Reader
from uwsynth.sources.records import describe_scene
from uwsynth.water.conditions import Conditions

if TYPE_CHECKING:
    from uwsynth.cpu.render import Pair

MEASURED = "measured"
MAPS = {"range": "range_m", MEASURED: "measured", "transmission": "transmission", "backscatter": "backscatter"}
"""For each map that can be saved, the attribute of `Pair` that holds it."""


class EncodedFile(NamedTuple):
    """One of a pair's files, in memory."""

    kind: str
    """What it holds: "underwater", "clear", "pair" (both, side by side), "mask", "labels" or a map's name."""
    suffix: str
    """The file name's suffix, without the dot."""
    content: bytes
    """The file's bytes."""


class EncodedPair(NamedTuple):
    """A pair that is ready to be written."""

    record: dict[str, Any]
    """Its metadata line, to which a writer adds the files' names and checksums."""
    parts: list[EncodedFile]
    """Its files. The underwater picture comes last, so that it is never on the disk without the others."""


@dataclass(frozen=True)
class Encoder:
    """All that a worker needs to turn a scene's files into encoded pairs.

    Args:
        reader: It reads the source's scenes.
        recipe: What the conditions are drawn from.
        renderer: The back end.
        layout: How the corpus arranges its files.
        seed: The corpus's seed.
        image_format: "png" or "jpg".
        maps: The keys of `MAPS` to save.
        min_visibility: Objects that keep less than this fraction of their contrast are left out of the labels.
    """

    reader: Reader
    recipe: Recipe
    renderer: Renderer
    layout: Layout
    seed: int
    image_format: str
    maps: tuple[str, ...]
    min_visibility: float
    held_ranges_m: tuple[float, float] | None = None
    """The source's median and farthest range, if each folder of frames is a clip that keeps its conditions."""
    shapes: LabelShapes = PLAIN_BOXES
    """The outlines and keypoints that every pair's labels are written with."""

    def draw(self, work: SceneWork) -> list[Conditions]:
        """Draw the conditions for each of a scene's variants."""
        keys = [work.entry.key] * len(work.variants)
        of_frame = self.recipe.draw_batch(self.seed, keys, work.variants)
        if not self.held_ranges_m:
            return of_frame
        # The frames of a clip have the same conditions, which are drawn for their folder. Only their noise differs.
        median_m, far_m = self.held_ranges_m
        of_clip = self.recipe.draw_batch(self.seed, [posixpath.dirname(work.entry.rgb)] * len(keys), work.variants)
        return [
            replace(
                clip,
                noise_seed=frame.noise_seed,
                placed_by_m=clip.placed_by_m or (far_m if clip.farthest_m else median_m),
            )
            for clip, frame in zip(of_clip, of_frame, strict=True)
        ]

    def __call__(self, work: SceneWork) -> Iterator[EncodedPair]:
        """Read a scene, and yield each of its variants. Raise an InputError if its files cannot be used."""
        return finish_in_order(self.start(work))

    def start(self, work: SceneWork) -> Iterator[Pending[EncodedPair]]:
        """Read a scene, and begin to render each variant. Either that or finishing one may raise an InputError."""
        entry = work.entry
        reading = self.reader.read(entry)
        source = describe_scene(self.reader, entry, reading)
        batch = self.draw(work)
        clear = _reusing_last(partial(self._encode_picture, "clear"))
        mask = _reusing_last(lambda values: EncodedFile("mask", "png", encode_mask(values, reading.palette)))
        maps = {kind: _reusing_last(partial(_encode_map, kind)) for kind in self.maps}
        photo = self.reader.root / entry.rgb

        def finish(variant: int, pending: Pending["Pair"]) -> EncodedPair:
            with naming(photo):
                pair = pending.finish()
                height, width = pair.clear.shape[:2]
                record = {
                    "key": pair_key(entry.key, variant),
                    "variant": variant,
                    "split": work.planned.split,
                    "width": width,
                    "height": height,
                    "range_scale": pair.range_scale,
                    "conditions": pair.conditions.to_dict(),
                    "renderer": self.renderer.settings,
                    "source": source,
                }
                parts = [encode(getattr(pair, MAPS[kind])) for kind, encode in maps.items()]
                if pair.mask is not None:
                    parts.append(mask(pair.mask))
                if pair.boxes is not None:
                    is_visible = pair.visibility >= self.min_visibility
                    boxes = pair.boxes[is_visible]
                    record["objects"] = describe_objects(boxes, pair.visibility[is_visible], self.shapes)
                    record["hidden_objects"] = len(is_visible) - len(boxes)
                    parts.append(EncodedFile("labels", "txt", encode_yolo(boxes, width, height, self.shapes)))
                if self.layout.side_by_side:
                    parts.append(self._encode_picture("pair", np.hstack([pair.underwater, pair.clear])))
                else:
                    parts += [clear(pair.clear), self._encode_picture("underwater", pair.underwater)]
                return EncodedPair(record, parts)

        with naming(photo):
            started = self.renderer.start(self.shapes.fitted(reading.scene), batch)
            for variant, pending in zip(work.variants, started, strict=True):
                yield Pending(partial(finish, variant, pending), pending.weight)

    def _encode_picture(self, kind: str, rgb: Image) -> EncodedFile:
        return EncodedFile(kind, self.image_format, encode_image(rgb, self.image_format))


def _encode_map(kind: str, values: Array) -> EncodedFile:
    return EncodedFile(kind, "npy", encode_npy(values))


def _reusing_last(encode: Callable[[Any], EncodedFile]) -> Callable[[Any], EncodedFile]:
    """Wrap an encoder so that the same array gives the same object again, which a writer can then hard-link."""
    last: tuple[Any, EncodedFile] | None = None

    def encode_or_reuse(array: Any) -> EncodedFile:
        nonlocal last
        if last is None or array is not last[0]:
            last = array, encode(array)
        return last[1]

    return encode_or_reuse
