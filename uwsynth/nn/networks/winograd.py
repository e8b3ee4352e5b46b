"""A 3x3 convolution that trains about twice as fast on a CPU, by Winograd's algorithm (Lavin and Gray, 2016).

Each 4x4 tile of the output is ``A' [(G w G') * (B' x B)] A``, where w is the kernel, x is the 6x6 tile of the input
around it, ' transposes, and * multiplies element by element. That takes 36 products in place of 144. PyTorch's CPU
convolutions do not use this algorithm, though cuDNN's do.
"""

from typing import Any

import torch
from torch import Tensor, nn


def _on_both_sides(rows: list[list[float]]) -> Tensor:
    """Return the matrix that applies M x M' to a flattened tile x."""
    matrix = torch.tensor(rows, dtype=torch.float32)
    return torch.kron(matrix, matrix)


# These are the transforms for the interpolation points 0, 1, -1, 2, -2 and infinity.
_INPUT = _on_both_sides(
    [
        [4, 0, -5, 0, 1, 0],
        [0, -4, -4, 1, 1, 0],
        [0, 4, -4, -1, 1, 0],
        [0, -2, -1, 2, 1, 0],
        [0, 2, -1, -2, 1, 0],
        [0, 4, 0, -5, 0, 1],
    ]
)
_KERNEL = _on_both_sides([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24**2
_OUTPUT = _on_both_sides([[1, 1, 1, 1, 1, 0], [0, 1, -1, 2, -2, 0], [0, 1, 1, 4, 4, 0], [0, 1, -1, 8, -8, 1]])
# With fewer tiles, transforming the kernel costs more than is saved. With fewer channels, transforming the tiles does.
_MIN_TILES, _MIN_CHANNELS = 32, 64


class WinogradConv(nn.Conv2d):
    """A 3x3 convolution that keeps the size. It takes the faster route only while training in float32 on a CPU.

    The results of the two routes differ by about 1e-5 of their standard deviation.
    """

    def __init__(self, inputs: int, outputs: int, bias: bool = True) -> None:
        super().__init__(inputs, outputs, 3, padding=1, bias=bias)

    def forward(self, x: Tensor) -> Tensor:
        if torch.compiler.is_compiling() or not _gains_from_tiles(x):
            return super().forward(x)
        result: Tensor = _Winograd.apply(x, self.weight)
        return result if self.bias is None else result + self.bias[:, None, None]


def _gains_from_tiles(x: Tensor) -> bool:
    batch, channels, height, width = x.shape
    is_float32_on_cpu = x.is_cpu and x.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    is_large = batch * height * width >= 16 * _MIN_TILES and channels >= _MIN_CHANNELS
    return torch.is_grad_enabled() and is_float32_on_cpu and is_large and height % 4 == width % 4 == 0


class _Winograd(torch.autograd.Function):
    """The convolution and its gradients. A transformed tensor is (36, tiles or outputs, channels)."""

    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor) -> Tensor:
        batch, channels, height, width = context.shape = x.shape
        tiles = nn.functional.pad(x.permute(0, 2, 3, 1), (0, 0, 1, 1, 1, 1)).unfold(1, 6, 4).unfold(2, 6, 4)
        tiles = _transform(_INPUT, tiles.permute(4, 5, 0, 1, 2, 3)).view(36, -1, channels)
        kernel = _transform(_KERNEL, weight.permute(2, 3, 0, 1)).view(36, -1, channels)
        context.save_for_backward(tiles if weight.requires_grad else None, kernel)
        result = _transform(_OUTPUT, tiles @ kernel.mT).view(4, 4, batch, height // 4, width // 4, -1)
        return result.permute(2, 3, 0, 4, 1, 5).reshape(batch, height, width, -1).permute(0, 3, 1, 2)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor | None]:
        (tiles, kernel), (batch, channels, height, width) = context.saved_tensors, context.shape
        by_tile = gradient.permute(0, 2, 3, 1).reshape(batch, height // 4, 4, width // 4, 4, -1)
        products = _transform(_OUTPUT.T, by_tile.permute(2, 4, 0, 1, 3, 5)).view(36, -1, gradient.shape[1])
        of_input = of_weight = None
        if context.needs_input_grad[0]:
            of_tiles = _transform(_INPUT.T, products @ kernel).view(6, 6, batch, height // 4, width // 4, channels)
            of_input = _add_overlapping(of_tiles.permute(2, 3, 0, 4, 1, 5))
        if context.needs_input_grad[1]:
            of_weight = _transform(_KERNEL.T, products.mT @ tiles).view(3, 3, -1, channels).permute(2, 3, 0, 1)
        return of_input, of_weight


def _transform(matrix: Tensor, tiles: Tensor) -> Tensor:
    """Apply a matrix to tiles whose positions are their leading dimensions."""
    return matrix @ tiles.reshape(matrix.shape[1], -1)


def _add_overlapping(tiles: Tensor) -> Tensor:
    """Add up (batch, rows, 6, columns, 6, channels) tiles that lie 4 apart, as (batch, channels, height, width)."""
    batch, rows, _, columns, _, channels = tiles.shape
    padded = tiles.new_zeros(batch, rows + 1, 4, columns + 1, 4, channels)
    padded[:, :-1, :, :-1] = tiles[:, :, :4, :, :4]
    padded[:, 1:, :2, :-1] += tiles[:, :, 4:, :, :4]
    padded[:, :-1, :, 1:, :2] += tiles[:, :, :4, :, 4:]
    padded[:, 1:, :2, 1:, :2] += tiles[:, :, 4:, :, 4:]
    inside = padded.flatten(3, 4).flatten(1, 2)[:, 1:-3, 1:-3]
    return inside.permute(0, 3, 1, 2).contiguous(memory_format=torch.channels_last)
