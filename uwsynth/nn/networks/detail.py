"""DPEM's detail path, a small U-Net that removes the blur and the noise which a colour transform must leave."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from uwsynth.nn.images import resize
from uwsynth.nn.networks.layers import conv, leaky, zeroed

STRIDE = 4
MARGIN_PX = 32
"""A pixel of the result depends on the input within this distance. It is a multiple of `STRIDE`."""
# Padding by this much keeps the convolutions' zeros away from the picture.
_RIM_PX = 4


def _layer(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    layer = conv(inputs, outputs, kernel, stride)
    nn.init.kaiming_normal_(layer.weight)
    return nn.Sequential(layer, leaky())


class DetailNetwork(nn.Module):
    """A U-Net of two levels, at a half and a quarter of the picture's size.

    It has no norm and no global pooling, so tiles with a margin of `MARGIN_PX` join exactly.

    Args:
        width: The channels of its first level. The second has twice as many.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.entry = _layer(6, width, 4, 2)
        self.deep = nn.Sequential(_layer(width, 2 * width, 3, 2), _layer(2 * width, 2 * width))
        self.narrow, self.up = conv(2 * width, width, 1), _layer(width, width)
        self.head = zeroed(conv(width, 12))

    def forward(self, underwater: Tensor, recoloured: Tensor) -> Tensor:
        """Return the residual for `recoloured`. All three are (batch, 3, height, width), on the scale of 0 to 1."""
        height, width = underwater.shape[2:]
        inputs = 4 * torch.cat([underwater, recoloured], 1) - 2
        padding = _RIM_PX, _RIM_PX + -width % STRIDE, _RIM_PX, _RIM_PX + -height % STRIDE
        skip = self.entry(functional.pad(inputs, padding, "replicate").contiguous(memory_format=torch.channels_last))
        features = self.up(skip + resize(self.narrow(self.deep(skip)), skip.shape[2:]))
        residual = functional.pixel_shuffle(self.head(features), 2).float() / 8
        return residual[:, :, _RIM_PX : _RIM_PX + height, _RIM_PX : _RIM_PX + width]
