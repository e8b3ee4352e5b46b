"""The enhancer that ships with uwsynth, run by onnxruntime. README.md in this folder is its model card."""

import hashlib
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import PIL.Image

from uwsynth.core.arrays import Floats, Image
from uwsynth.enhance.enhancer import Enhancer
from uwsynth.enhance.strength import Blend
from uwsynth.io.onnx_runtime import open_session

if TYPE_CHECKING:
    import torch

MODEL = Path(__file__).with_name("model.safetensors")
TRANSFORM = Path(__file__).with_name("transform.onnx")
WORKING_PX = 64


class BundledEnhancer(Enhancer):
    """The bundled `Enhancer`, which needs PyTorch only for tensors.

    Args:
        strength: From 0 to 1, as `load_enhancer` takes it.
    """

    def __init__(self, strength: float | None = None) -> None:
        self._strength, self.blend = strength, Blend.at(strength, two_looks=True)
        self._session = open_session(TRANSFORM.read_bytes())

    def __reduce__(self) -> tuple[Any, ...]:
        # A session cannot be pickled, so each process opens its own.
        return BundledEnhancer, (self._strength,)

    def run_on_bytes(self, rgb: Image) -> tuple[Floats, Floats]:
        """Shrink the picture with Pillow, and run the network with onnxruntime."""
        shrunk = PIL.Image.fromarray(rgb).resize((WORKING_PX,) * 2, PIL.Image.Resampling.BILINEAR, reducing_gap=3)
        small = np.ascontiguousarray(np.asarray(shrunk).transpose(2, 0, 1) / np.float32(255))
        return small, self.blend.mix_looks(self._session.run(None, {"underwater": small[None]})[0])[0]

    def run_on_floats(self, images: "torch.Tensor") -> "torch.Tensor":
        """Run the same weights with PyTorch, on the batch's device."""
        return _with_torch(images.device, self._strength).run_on_floats(images)

    def fingerprint(self) -> str:
        """Return a hash of the ONNX file and the strength."""
        return hashlib.sha256(TRANSFORM.read_bytes() + str(self.blend).encode()).hexdigest()


@lru_cache(maxsize=8)
def _with_torch(device: "torch.device", strength: float | None) -> Enhancer:
    from uwsynth.enhance.torch_enhancer import TorchEnhancer

    return TorchEnhancer.load(MODEL, device, strength=strength)
