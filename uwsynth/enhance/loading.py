"""Choosing what runs a model."""

from pathlib import Path
from typing import Any

from uwsynth.enhance.bundled import MODEL, BundledEnhancer
from uwsynth.enhance.enhancer import Enhancer
from uwsynth.enhance.onnx.enhancer import OnnxEnhancer
from uwsynth.errors import SettingError


def load_enhancer(
    model: str | Path | None = None,
    device: Any = "auto",
    fast: bool = False,
    *,
    strength: float | None = None,
    network: Any = None,
    value_range: str | None = None,
) -> Enhancer:
    """Load an enhancer for underwater pictures of any size.

    Args:
        model: A model file, a training run's folder, or an ONNX file with one picture in and one out. The default is
            the bundled enhancer. Neither that nor an ONNX file needs PyTorch.
        device: A PyTorch device. "auto" runs a named model on a GPU if there is one, and the bundled one on the CPU.
        fast: Whether to serve the model as a smooth colour transform, even if it can generate pixels. That is much
            faster and suits video, but it removes no noise and restores no fine detail.
        strength: How far to go, from 0, which leaves a picture untouched, to 1. A model with two looks gives the
            natural one at 0.7, which is its default, and neutral, in-air colour at 1. Any other model gives its own
            result at 1, which is its default.
        network: For a model of `uwsynth train network`, your own module, its class, or text such as "unet.py:UNet".
            A module is copied, and keeps its own weights.
        value_range: The values of black and white in an ONNX file: "0..1", "-1..1", "0..255" or "imagenet". Two with
            a comma between them are the input's and the output's. By default they are worked out, if they can be.

    Returns:
        An enhancer to call. It turns a (height, width, 3) sRGB array into uint8 of that shape, and a
        (batch, 3, height, width) tensor from 0 to 1 into another. For a run's model, it is a `torch.nn.Module`.

    Raises:
        InputError: The model is missing or damaged, holds no enhancer, or needs `value_range`.
        SettingError: There is no such device, `strength` is not from 0 to 1, or a parameter does not suit this model.

    Example:
        >>> import numpy as np
        >>> from uwsynth.enhance import load_enhancer
        >>> photo = np.full((48, 64, 3), (20, 110, 130), np.uint8)
        >>> load_enhancer()(photo).shape
        (48, 64, 3)
    """
    is_onnx = Path(model or "").suffix.lower() == ".onnx"
    if network is not None and (is_onnx or model is None):
        raise SettingError("`network` is only for a `model` that `uwsynth train network` has trained")
    if is_onnx:
        if str(device) not in ("auto", "cpu"):
            raise SettingError(f"{model}: an ONNX file runs on the CPU; leave out `device`")
        return OnnxEnhancer(Path(model or ""), value_range, fast, strength)
    if value_range is not None:
        raise SettingError("`value_range` is only for a `model` that is an ONNX file")
    if model is None and str(device) in ("auto", "cpu"):
        return BundledEnhancer(strength)
    import uwsynth.nn  # noqa: F401  (It says what to install if torch is missing.)
    from uwsynth.enhance.torch_enhancer import TorchEnhancer

    return TorchEnhancer.load(model or MODEL, device, fast, network, strength)
