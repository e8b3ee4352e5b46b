"""The `Enhancer` for ONNX files."""

import hashlib
from itertools import product
from math import ceil, sqrt
from pathlib import Path
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np

from uwsynth.core.arrays import Array, Floats, Image
from uwsynth.core.tiles import COLOUR_CELL_PX, TILE_PX, fade, overlapping_spans
from uwsynth.cpu.recolouring import apply_to_bytes
from uwsynth.enhance.enhancer import Enhancer
from uwsynth.enhance.export import PIXELS_VERSION, PRODUCER
from uwsynth.enhance.onnx.graph import Graph
from uwsynth.enhance.onnx.value_ranges import UNIT, ValueRanges, find_ranges, parse_ranges, trial_card
from uwsynth.enhance.steadying import fit_planes
from uwsynth.enhance.strength import Blend
from uwsynth.errors import InputError

if TYPE_CHECKING:
    from torch import Tensor

# A frame of 1080p video is still run whole, because tiles take three times as long.
_MAX_WHOLE_PIXELS = 1920 * 1088
_FAST_SIZE = 256, 256


class OnnxEnhancer(Enhancer):
    """An `Enhancer` that runs an ONNX file with onnxruntime on the CPU.

    Args:
        path: The file, which takes one RGB picture and gives one.
        value_range: The values of black and white, as `load_enhancer` takes them. None works them out.
        fast: Whether to serve the network as a colour transform.
        strength: From 0, which changes nothing, to 1, which is the file's own result and the default.
    """

    def __init__(
        self, path: Path, value_range: str | None = None, fast: bool = False, strength: float | None = None
    ) -> None:
        self.blend = Blend.at(strength)
        self._graph, self.generates_pixels = Graph(path), not fast
        is_own_export = self._graph.metadata.producer_name == PRODUCER
        # Such an export must see the whole picture, and adds no detail that tiles would keep.
        self._is_transform = is_own_export and self._graph.metadata.version != PIXELS_VERSION
        if value_range is not None:
            self._ranges = parse_ranges(self._graph, value_range)
        elif is_own_export:
            self._ranges = ValueRanges(UNIT, UNIT)
        else:
            self._ranges = find_ranges(self._graph)
            self.notes = (f"{path}: its values appear to be RGB in {self._ranges}; `value_range` changes the range",)

    def __reduce__(self) -> tuple[Any, ...]:
        # A session cannot be pickled, so each process opens its own.
        return OnnxEnhancer, (self._graph.path, str(self._ranges), not self.generates_pixels, self.blend.enhanced)

    def generate_bytes(self, rgb: Image) -> Image:
        """Run the network on the whole picture, on tiles of it, or on a copy of the only size that it takes."""
        height, width = size = rgb.shape[:2]
        if (fixed := self._graph.fixed_size) and fixed != size:
            return apply_to_bytes(self.run_on_bytes(rgb)[1], rgb)
        if fixed or height * width <= _MAX_WHOLE_PIXELS:
            return _to_bytes(self._run(rgb))
        if self._is_transform:
            return apply_to_bytes(self._fit_transform(rgb, (TILE_PX, TILE_PX))[1], rgb)
        return _to_bytes(self._run_in_tiles(rgb))

    def run_on_bytes(self, rgb: Image) -> tuple[Floats, Floats]:
        """Fit a colour transform at the only size that the network takes, or else at a small one."""
        return self._fit_transform(rgb, self._graph.fixed_size or _FAST_SIZE)

    def run_on_floats(self, images: "Tensor") -> "Tensor":
        """Enhance each picture in 8 bits on the CPU. No gradient passes through onnxruntime."""
        from uwsynth.nn.images import from_images, to_images

        if images.requires_grad:
            raise InputError(f"{self._graph.path}: an ONNX file gives no gradients; detach the batch first")
        return from_images(np.stack([self._enhance_bytes(None, each) for each in to_images(images)])).to(images)

    def fingerprint(self) -> str:
        """Return a hash of the file and of how it is served. A test card's result stands for any external data."""
        content = self._graph.path.read_bytes()
        digest = hashlib.sha256(content)
        digest.update(f"{self._ranges} {self.generates_pixels} {self.blend}".encode())
        if b"location" in content:  # This is the key under which a tensor names its external file.
            digest.update(self._run(trial_card(self._graph)).tobytes())
        return digest.hexdigest()

    def _fit_transform(self, rgb: Image, size: tuple[int, int]) -> tuple[Floats, Floats]:
        """Return a resized copy of the picture, and a transform that gives exactly the network's result on it."""
        small = _resized(rgb, size)
        pictures = small, self._run(small).clip(0, 255)
        before, after = (np.ascontiguousarray(each.transpose(2, 0, 1) / 255, np.float32) for each in pictures)
        return before, fit_planes(before, after)

    def _run(self, rgb: Image) -> Array:
        """Return the network's result as float32 from 0 to 255, which is neither rounded nor clipped."""
        levels = self._ranges.run(self._graph, rgb)
        if not np.isfinite(levels.sum()):
            raise InputError(f"{self._graph.path}: it gives NaN or infinity for values in {self._ranges.takes}")
        return levels

    def _run_in_tiles(self, rgb: Image) -> Array:
        """Do in NumPy what `PixelNetwork.generate` does: blend tiles, and take broad colours from a shrunk copy."""
        height, width = size = rgb.shape[:2]
        blended, total_weight = np.zeros(rgb.shape, np.float32), np.zeros((*size, 1), np.float32)
        for rows, columns in product(overlapping_spans(height), overlapping_spans(width)):
            weight = np.outer(fade(rows), fade(columns))[..., None]
            blended[rows, columns] += weight * self._run(rgb[rows, columns])
            total_weight[rows, columns] += weight
        blended /= total_weight
        scale = TILE_PX / sqrt(height * width)
        small_size = ceil(scale * height), ceil(scale * width)
        error = self._run(_resized(rgb, small_size)) - _resized(blended, small_size)
        blended += _resized(_resized(error, (ceil(height / COLOUR_CELL_PX), ceil(width / COLOUR_CELL_PX))), size)
        return blended


def _resized(picture: Array, size: tuple[int, ...]) -> Array:
    """Resize to (height, width): by averaging if that shrinks the picture, and otherwise bilinearly."""
    shrinks = size[0] <= picture.shape[0] and size[1] <= picture.shape[1]
    return np.asarray(cv2.resize(picture, size[::-1], interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR))


def _to_bytes(levels: Array) -> Image:
    """Round and clip. A network's channels usually lie in planes, and NumPy is slow to interleave those."""
    rounded = np.rint(levels.clip(0, 255, out=levels), out=levels).astype(np.uint8)
    return np.asarray(rounded if rounded.flags.c_contiguous else cv2.merge(list(np.moveaxis(rounded, 2, 0))), np.uint8)
