"""What every enhancer does round its network. This module needs no PyTorch until it is given a tensor."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np

from uwsynth.core.arrays import Floats, Image
from uwsynth.core.pixels.conversion import Photo, as_rgb
from uwsynth.core.scene import Border
from uwsynth.cpu.recolouring import apply_to_bytes
from uwsynth.enhance.steadying import Steadier
from uwsynth.enhance.strength import Blend
from uwsynth.errors import InputError
from uwsynth.prepare.border import find_bars, inside

if TYPE_CHECKING:
    from torch import Tensor

    from uwsynth.nn.images import UnitRangeCheck


class Enhancer(ABC):
    """A trained network, made to serve pictures of any size. `load_enhancer` makes one.

    The network either generates the full-size pixels, or gives a smooth colour transform from a shrunk copy of the
    picture. Black bars are hidden from the network, which would take the picture to have its full contrast already,
    and they stay as they are.

    A subclass only runs the network: `TorchEnhancer` with PyTorch, and the others with onnxruntime.
    """

    generates_pixels: bool = False
    """Whether the results are the network's own pixels. If not, they are the input under a colour transform."""
    notes: tuple[str, ...] = ()
    """A sentence for each thing that the model's file does not state, and that loading has worked out."""
    blend: Blend = Blend()
    """The weights that the enhancer's strength stands for."""

    def __call__(self, images: Any) -> Any:
        """Enhance one picture or a batch.

        Args:
            images: A tensor, as `enhance_batch` takes it, or a photo, as `enhance_array` does.

        Returns:
            A tensor like the one that was given, or else a (height, width, 3) uint8 array.
        """
        return self.enhance_batch(images) if hasattr(images, "requires_grad") else self.enhance_array(images)

    def enhance_array(self, image: Photo, steadier: Steadier | None = None) -> Image:
        """Enhance one picture. A colour transform is applied in 8 bits, which is many times faster than floats.

        Args:
            image: A (height, width, 3) sRGB array, or any other photo that `Scene` takes.
            steadier: For video, the one `Steadier` that each frame of the clip is given in turn.

        Returns:
            (height, width, 3) uint8 sRGB.
        """
        rgb = as_rgb(image)
        bars = steadier.bars_of(rgb) if steadier else find_bars(rgb)
        return np.asarray(_between_bars(rgb, bars, partial(self._enhance_bytes, steadier), np.copy))

    def enhance_batch(self, images: "Tensor") -> "Tensor":
        """Enhance a batch of pictures, with gradients.

        Args:
            images: (batch, 3, height, width) sRGB floats from 0 to 1, on any device.

        Returns:
            A tensor of the same shape, range, dtype and device.

        Raises:
            InputError: The tensor has another shape, is not floats, or does not run from 0 to 1.
        """
        import torch

        from uwsynth.enhance.batch_bars import find_bars_in_batch

        if images.ndim != 4 or images.shape[1] != 3 or not images.is_floating_point():
            raise InputError(f"a batch is (B, 3, H, W) floats from 0 to 1, not {tuple(images.shape)} {images.dtype}")
        self._check_range(images)
        # An exported graph cannot choose its sizes by the pixels' values.
        if torch.compiler.is_exporting() or not any(map(any, bars := find_bars_in_batch(images))):
            return self.run_on_floats(images)

        def enhance_one(picture: "Tensor") -> "Tensor":
            return self.run_on_floats(picture.movedim(2, 0)[None])[0].movedim(0, 2)

        pictures = zip(images.movedim(1, 3), bars, strict=True)
        return torch.stack([_between_bars(*each, enhance_one, torch.clone).movedim(2, 0) for each in pictures])

    def _enhance_bytes(self, steadier: Steadier | None, rgb: Image) -> Image:
        rgb = np.ascontiguousarray(rgb)
        if self.generates_pixels:
            generated = self.generate_bytes(rgb)
            generated = steadier.steady_pixels(rgb, generated) if steadier else generated
            if (weight := self.blend.enhanced) == 1:
                return generated
            return np.asarray(cv2.addWeighted(generated, weight, rgb, 1 - weight, 0), np.uint8)
        small, planes = self.run_on_bytes(rgb)
        return apply_to_bytes(self.blend.weaken(steadier(small, planes) if steadier else planes), rgb)

    @cached_property
    def _check_range(self) -> "UnitRangeCheck":
        from uwsynth.nn.images import UnitRangeCheck

        return UnitRangeCheck()

    def generate_bytes(self, rgb: Image) -> Image:
        """Return the network's own pixels. Only an enhancer that sets `generates_pixels` defines this.

        Args:
            rgb: A (height, width, 3) uint8 picture that has no bars.

        Returns:
            The enhanced picture, of the same shape and type.
        """
        raise NotImplementedError

    @abstractmethod
    def run_on_bytes(self, rgb: Image) -> tuple[Floats, Floats]:
        """Find the colour transform of one picture.

        Args:
            rgb: A (height, width, 3) uint8 picture that has no bars.

        Returns:
            The (3, side, side) picture from 0 to 1 that the network saw, and its (12, side, side) colour transform.
        """

    @abstractmethod
    def run_on_floats(self, images: "Tensor") -> "Tensor":
        """Enhance a batch at the enhancer's strength, with the network's own pixels or with its colour transform.

        Args:
            images: (batch, 3, height, width) sRGB from 0 to 1, with no bars.

        Returns:
            The enhanced batch, of the same shape.
        """

    @abstractmethod
    def fingerprint(self) -> str:
        """Return a hash that differs between any two models, modes or strengths, and is the same on every device."""

    def sharing_cores(self) -> AbstractContextManager[None]:
        """Return a context in which the network uses one core, while other threads decode, encode and enhance."""
        return nullcontext()


def _between_bars(picture: Any, bars: Border, enhance: Callable[[Any], Any], copy: Callable[[Any], Any]) -> Any:
    """Enhance the part of a (height, width, 3) array or tensor that lies between its bars."""
    if not any(bars):
        return enhance(picture)
    framed = copy(picture)
    inside(framed, bars)[:] = enhance(inside(picture, bars))
    return framed
