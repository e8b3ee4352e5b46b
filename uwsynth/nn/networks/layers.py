"""The layers that the networks share."""

from typing import Any

import torch
from torch import Tensor, nn

from uwsynth.core.colour import IMAGENET_DEVIATION, IMAGENET_MEAN

LEAKY_SLOPE = 0.2


def conv(inputs: int, outputs: int, kernel: int = 3, stride: int = 1, **options: Any) -> nn.Conv2d:
    """Return a convolution from `inputs` to `outputs` channels, padded so that only its stride changes the size."""
    return nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, **options)


def zeroed(layer: nn.Conv2d) -> nn.Conv2d:
    """Set a layer's weights to zero. As the last layer of a residual, it makes an untrained network the identity."""
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


def instance_norm(channels: int) -> nn.Module:
    """Return instance normalisation with a learned scale and shift."""
    # On a CPU this keeps the channels-last layout, and InstanceNorm2d does not. On CUDA, neither does unless compiled.
    return nn.GroupNorm(channels, channels)


def leaky() -> nn.Module:
    """Return the leaky ReLU that the networks use, which works in place."""
    return nn.LeakyReLU(LEAKY_SLOPE, inplace=True)


def colour_statistics(images: Tensor) -> Tensor:
    """Return each channel's mean and log standard deviation, as (batch, 2 x channels, 1, 1).

    They are scaled so that they lie between about -2 and 2 for images from 0 to 1.
    """
    mean = images.mean((2, 3), keepdim=True)
    variance = (images - mean).square().mean((2, 3), keepdim=True)
    return torch.cat([4 * mean - 2, 0.5 * (variance + 1e-4).log() + 2], 1)


def imagenet_normalised(rgb: Tensor) -> Tensor:
    """Normalise (batch, 3, height, width) images from 0 to 1 by ImageNet's mean and standard deviation."""
    channels = zip(rgb.split(1, 1), IMAGENET_MEAN, IMAGENET_DEVIATION, strict=True)
    normalised = torch.cat([(channel - mean) / deviation for channel, mean, deviation in channels], 1)
    return normalised.contiguous(memory_format=torch.channels_last)


def patch_trunk(inputs: int, width: int) -> nn.Sequential:
    """Return a PatchGAN's four 4x4 convolutions of stride 2, from `inputs` channels to 8 x `width`."""
    layers = [conv(inputs, width, 4, 2), leaky()]
    for channels in (width, 2 * width, 4 * width):
        layers += [conv(channels, 2 * channels, 4, 2, bias=False), instance_norm(2 * channels), leaky()]
    return nn.Sequential(*layers)
