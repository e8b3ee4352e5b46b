"""Networks whose own pixels are served, and the tiles that keep a large picture within memory."""

from collections.abc import Callable
from itertools import product
from math import ceil, sqrt

import torch
from torch import Tensor
from torch.nn import functional

from uwsynth.core.tiles import COLOUR_CELL_PX, TILE_PX, fade, overlapping_spans
from uwsynth.nn.images import resize
from uwsynth.nn.networks.colour_transform import EnhancingNetwork

__all__ = ["PixelNetwork"]

_TILE_MARGINS = 10


class PixelNetwork(EnhancingNetwork):
    """A network whose own output is served, so that it can remove noise and restore fine detail.

    Its `forward` takes and returns (batch, 3, height, width) sRGB from 0 to 1, of any size. Its `config` must hold
    `working_px`, at which the fast mode fits a colour transform to it.

    Args:
        config: The subclass's own arguments as JSON values, from which a model file builds the network again.
    """

    generates_pixels = True

    def generate(self, images: Tensor) -> Tensor:
        """Enhance pictures of any size in bounded memory.

        Up to a megapixel, this is `forward`. A larger picture is cut into tiles that fade into each other. A network
        that normalises or pools gives each tile its own colours, so the broad colours are taken from a pass over the
        whole picture, shrunk to a megapixel. A network that can be tiled exactly overrides this method.

        Args:
            images: (batch, 3, height, width) sRGB from 0 to 1.

        Returns:
            The enhanced pictures, of the same shape. They are not clipped.
        """
        height, width = images.shape[2:]
        if height * width <= TILE_PX**2:
            whole: Tensor = self(images)
            return whole
        blended, total_weight = torch.zeros_like(images), images.new_zeros(height, width)
        for rows, columns in product(overlapping_spans(height), overlapping_spans(width)):
            weight = torch.outer(torch.from_numpy(fade(rows)), torch.from_numpy(fade(columns))).to(images)
            blended[:, :, rows, columns] += weight * self(images[:, :, rows, columns])
            total_weight[rows, columns] += weight
        blended = blended / total_weight
        scale = TILE_PX / sqrt(height * width)
        size = ceil(scale * height), ceil(scale * width)
        error = self(functional.adaptive_avg_pool2d(images, size)) - functional.adaptive_avg_pool2d(blended, size)
        cells = ceil(height / COLOUR_CELL_PX), ceil(width / COLOUR_CELL_PX)
        return blended.add_(resize(functional.adaptive_avg_pool2d(error, cells), (height, width)))


def in_exact_tiles(run: Callable[[slice, slice], Tensor], like: Tensor, margin_px: int) -> Tensor:
    """Run a network that sees only nearby pixels on tiles, and join them with no seam.

    Args:
        run: Returns the network's output for these rows and columns of the pictures.
        like: A (batch, channels, height, width) tensor that has the shape and the type of the whole output.
        margin_px: The distance within which the input decides a pixel. It must be a multiple of the network's stride.

    Returns:
        What `run` would give for the whole pictures.
    """
    joined, tile = torch.empty_like(like), _TILE_MARGINS * margin_px
    height, width = like.shape[2:]
    for top, left in product(range(0, height, tile), range(0, width, tile)):
        rows = slice(max(top - margin_px, 0), min(top + tile + margin_px, height))
        columns = slice(max(left - margin_px, 0), min(left + tile + margin_px, width))
        without_margin = run(rows, columns)[:, :, top - rows.start :, left - columns.start :][:, :, :tile, :tile]
        joined[:, :, top : top + tile, left : left + tile] = without_margin
    return joined
