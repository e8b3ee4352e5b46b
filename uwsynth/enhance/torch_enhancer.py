"""Running an enhancer's network with PyTorch."""

import hashlib
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, cast

import torch
from torch import Tensor, nn

from uwsynth.core.arrays import Floats, Image
from uwsynth.enhance.enhancer import Enhancer
from uwsynth.enhance.strength import Blend
from uwsynth.errors import InputError
from uwsynth.nn.devices import choose_device
from uwsynth.nn.images import as_byte_batch, shrink, to_images
from uwsynth.nn.model_file import load_model
from uwsynth.nn.networks.colour_transform import EnhancingNetwork, apply_transform
from uwsynth.nn.networks.pixels import PixelNetwork
from uwsynth.nn.performance import channels_last, one_thread


class TorchEnhancer(nn.Module, Enhancer):
    """An `Enhancer` that is also a PyTorch module.

    Args:
        network: The network, which is used where it is and is not copied.
        fast: Whether to serve it as a colour transform even if it can generate pixels.
        strength: From 0 to 1, as `load_enhancer` takes it.
    """

    def __init__(self, network: EnhancingNetwork, fast: bool = False, strength: float | None = None) -> None:
        super().__init__()
        self.network = network
        self.generates_pixels = network.generates_pixels and not fast
        self.blend = Blend.at(strength, network.two_looks)

    @classmethod
    def load(
        cls,
        model: str | Path,
        device: str | torch.device,
        fast: bool = False,
        module: Any = None,
        strength: float | None = None,
    ) -> "TorchEnhancer":
        """Load the enhancer in a model file or a run's folder onto a device, or onto "auto" for a GPU if any.

        `module` is the user's own module, which a model of `uwsynth train network` needs.
        """
        network, _, path = load_model(model, "enhancer", module)
        if not isinstance(network, EnhancingNetwork):
            raise InputError(f"{path}: its enhancer is a {type(network).__name__}, which is not an EnhancingNetwork")
        return channels_last(cls(network, fast, strength).eval(), choose_device(device))

    @property
    def device(self) -> torch.device:
        """Where the network is."""
        return next(self.network.parameters()).device

    def forward(self, images: Any) -> Any:
        """Enhance an array or a tensor, as any `Enhancer` does when it is called."""
        return Enhancer.__call__(self, images)

    @torch.inference_mode()
    def generate_bytes(self, rgb: Image) -> Image:
        """Send the picture to the device as bytes, and run the network on it there."""
        generated = self._generate(as_byte_batch(rgb).to(self.device) / 255)[0]
        if not generated.sum().isfinite():
            raise InputError("the network gives NaN or infinity for this picture")
        return to_images(generated)

    @torch.inference_mode()
    def run_on_bytes(self, rgb: Image) -> tuple[Floats, Floats]:
        """Shrink the picture on the CPU, so that only the small copy goes to the device."""
        small = shrink(as_byte_batch(rgb), self.network.working_px)
        planes = self._transform(small.to(self.device), rgb.size // 3)
        return small[0].numpy(), planes[0].cpu().numpy()

    def run_on_floats(self, images: Tensor) -> Tensor:
        """Work in float32 on the network's device, and return to the batch's own dtype and device."""
        moved = images.to(self.device, torch.float32)
        if self.generates_pixels:
            enhanced = self._generate(moved).clamp(0, 1)
        else:
            small = shrink(moved, self.network.working_px)
            enhanced = apply_transform(self._transform(small, moved.shape[2] * moved.shape[3]), moved)
        if self.blend.enhanced != 1:
            enhanced = moved + self.blend.enhanced * (enhanced - moved)
        return enhanced.clamp(0, 1).to(images)

    def fingerprint(self) -> str:
        """Return a hash of the network's class, configuration and weights, and of how it is served."""
        digest = hashlib.sha256(f"{type(self.network).__name__} {self.network.config} {self.blend}".encode())
        digest.update(b"pixels" if self.generates_pixels else b"")
        for tensor in self.network.state_dict().values():
            digest.update(tensor.cpu().numpy().tobytes())
        return digest.hexdigest()

    def sharing_cores(self) -> AbstractContextManager[None]:
        """Return a context in which PyTorch uses one thread."""
        return one_thread()

    def _transform(self, small: Tensor, pixels: int) -> Tensor:
        return cast(Tensor, self.blend.mix_looks(self.network.colour_transform(small, pixels)))

    def _generate(self, images: Tensor) -> Tensor:
        network = cast(PixelNetwork, self.network)
        # An exported graph cannot choose its number of tiles by the picture's size.
        return cast(Tensor, network(images)) if torch.compiler.is_exporting() else network.generate(images)
