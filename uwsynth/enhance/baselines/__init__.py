"""Classical methods that need no training, to compare a network with. Each is served as an `Enhancer`."""

import hashlib
from collections.abc import Callable
from typing import TYPE_CHECKING

import cv2
import numpy as np

from uwsynth.core.arrays import Floats, Image
from uwsynth.core.pixels.conversion import Photo, as_rgb
from uwsynth.enhance.baselines.dark_channel import underwater_dark_channel
from uwsynth.enhance.baselines.fusion import fusion
from uwsynth.enhance.baselines.histograms import auto_levels, clahe, grey_world
from uwsynth.enhance.enhancer import Enhancer
from uwsynth.enhance.steadying import Steadier, fit_planes
from uwsynth.enhance.strength import Blend
from uwsynth.errors import InputError, unknown

if TYPE_CHECKING:
    from torch import Tensor

BASELINES: dict[str, Callable[[Image], Image]] = {
    "auto-levels": auto_levels,
    "grey-world": grey_world,
    "clahe": clahe,
    "udcp": underwater_dark_channel,
    "fusion": fusion,
}
"""Each method by its name. It turns a (height, width, 3) uint8 sRGB picture into another."""
_FAST_PX = 256


def load_baseline(method: str, fast: bool = False, *, strength: float | None = None) -> Enhancer:
    """Return a classical method as an enhancer, for photos, files and video. It needs no PyTorch.

    Args:
        method: "auto-levels", "grey-world", "clahe", "udcp" (the underwater dark channel prior) or "fusion" (Ancuti's).
        fast: Whether to run the method on a small copy, and apply its change as a smooth colour transform. That
            suits video, but it is not the published method.
        strength: From 0, which leaves a picture untouched, to 1, which is the method's own result and the default.

    Returns:
        An enhancer to call. It turns a (height, width, 3) sRGB array into uint8 of that shape. A
        (batch, 3, height, width) tensor is enhanced in 8 bits, and gets no gradients.

    Raises:
        SettingError: There is no such method, or `strength` is not from 0 to 1.

    Example:
        >>> import numpy as np
        >>> from uwsynth.enhance import load_baseline
        >>> photo = np.full((48, 64, 3), (40, 110, 150), np.uint8)
        >>> load_baseline("grey-world")(photo)[0, 0].tolist()
        [100, 100, 100]
    """
    return Baseline(baseline_name(method), fast, strength)


def baseline_name(method: str) -> str:
    """Return a method's key in `BASELINES`, in any letter case or spelling of grey, or raise SettingError."""
    name = method.lower().replace("_", "-").replace("gray", "grey")
    if name not in BASELINES:
        raise unknown("method", method, BASELINES)
    return name


class Baseline(Enhancer):
    """An `Enhancer` that runs the method of `BASELINES` with this name. `load_baseline` describes the rest."""

    def __init__(self, name: str, fast: bool, strength: float | None) -> None:
        self._name, self.generates_pixels, self.blend = name, not fast, Blend.at(strength)

    def enhance_array(self, image: Photo, steadier: Steadier | None = None) -> Image:
        """Enhance one picture. A photo keeps its bars in view, so that it scores as in anyone else's comparison."""
        return super().enhance_array(image, steadier) if steadier else self._enhance_bytes(None, as_rgb(image))

    def enhance_batch(self, images: "Tensor") -> "Tensor":
        """Enhance each of the (batch, 3, height, width) pictures from 0 to 1 as `enhance_array` does a photo."""
        if images.ndim != 4 or images.shape[1] != 3 or not images.is_floating_point():
            return super().enhance_batch(images)  # It says what is wrong.
        self._check_range(images)
        return self.run_on_floats(images)

    def generate_bytes(self, rgb: Image) -> Image:
        """Run the method on the whole picture."""
        return BASELINES[self._name](rgb)

    def run_on_bytes(self, rgb: Image) -> tuple[Floats, Floats]:
        """Fit a colour transform to the method's result on a small copy."""
        small = np.asarray(cv2.resize(rgb, (_FAST_PX, _FAST_PX), interpolation=cv2.INTER_AREA), np.uint8)
        pictures = small, self.generate_bytes(small)
        before, after = (np.ascontiguousarray(each.transpose(2, 0, 1) / 255, np.float32) for each in pictures)
        return before, fit_planes(before, after)

    def run_on_floats(self, images: "Tensor") -> "Tensor":
        """Enhance each picture in 8 bits on the CPU."""
        from uwsynth.nn.images import from_images, to_images

        if images.requires_grad:
            raise InputError(f"{self._name} gives no gradients; detach the batch first")
        return from_images(np.stack([self._enhance_bytes(None, each) for each in to_images(images)])).to(images)

    def fingerprint(self) -> str:
        """Return a hash of the method's name and of how it is served."""
        return hashlib.sha256(f"{self._name} {self.generates_pixels} {self.blend}".encode()).hexdigest()
