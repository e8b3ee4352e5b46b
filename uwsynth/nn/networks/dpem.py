"""DPEM, the "detecting perceptually enhanced model": HEGAN's enhancer (HEGAN paper, Section 3.2)."""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from uwsynth.nn.images import resize, shrink
from uwsynth.nn.networks.colour_transform import apply_transform, balancing, compose, soften
from uwsynth.nn.networks.detail import MARGIN_PX, DetailNetwork
from uwsynth.nn.networks.layers import conv, zeroed
from uwsynth.nn.networks.overview import enlarge_boxes
from uwsynth.nn.networks.pixels import PixelNetwork, in_exact_tiles
from uwsynth.nn.networks.trunk import Trunk
from uwsynth.nn.operators.water import transform

# The detail path leaves colours that are broader than this many pixels of a training window to the trunk.
_BROAD_PX = 16


class Restored(NamedTuple):
    """What DPEM recovers from a batch of underwater pictures."""

    rgb: Tensor
    """(batch, 3, height, width) clear pictures from 0 to 1, which are not clipped."""
    log_range: Tensor
    """(batch, 1, height, width): the natural logarithm of each pixel's range in metres."""
    codes: Tensor
    """(batch, codes): the conditions, as numbers from 0 to 1."""


class Dpem(PixelNetwork, architecture="dpem"):
    """A `Trunk` with heads for the clear picture, the range and the conditions, and a path for fine detail.

    The picture is ``c + detail(x, c)``, where ``c = x + A (balance(x) - 0.5) + b`` and the first head predicts A and b.
    The detail path and the conditions head are this project's additions. The paper's trunk has no skip connections,
    so it cannot carry the detail of a larger picture. A real photo has no conditions, and the reverse cycle needs them.

    Args:
        working_px: The side of the square that the trunk sees.
        width: The channels of the trunk's first layer.
        codes: How many numbers describe the conditions.
        crop_px: The side of the windows that it is trained on. None leaves out the detail path, as format 1 files do.
    """

    def __init__(self, working_px: int, width: int, codes: int, crop_px: int | None = None) -> None:
        super().__init__(working_px=working_px, width=width, codes=codes, crop_px=crop_px)
        self.trunk = Trunk(6, width)
        self.rgb_head = zeroed(conv(width, 12, 1))
        self.overall_head = zeroed(conv(self.trunk.summary_size, 12, 1))
        self.depth_head = zeroed(conv(width, 1, 1))
        self.conditions_head = conv(self.trunk.summary_size, max(codes, 1), 1)
        self.generates_pixels = crop_px is not None
        if crop_px:
            self.crop_px, self.detail = crop_px, DetailNetwork(16 + width)

    def restore(self, underwater: Tensor) -> Restored:
        """Restore training windows, which are (batch, 3, crop_px, crop_px) sRGB from 0 to 1."""
        planes, features, summary = self._predict(shrink(underwater, self.working_px), self.crop_px**2)
        recoloured = apply_transform(planes, underwater)
        return Restored(
            recoloured + self._window_detail(underwater, recoloured),
            resize(self.depth_head(features).float(), underwater.shape[2:]),
            self.conditions_head(summary).float().flatten(1)[:, : self.config["codes"]].sigmoid(),
        )

    def forward(self, underwater: Tensor) -> Tensor:
        """Enhance (batch, 3, height, width) sRGB from 0 to 1 in one pass. The result is not clipped."""
        if not self.generates_pixels:
            pixels = underwater.shape[2] * underwater.shape[3]
            return apply_transform(self.colour_transform(shrink(underwater, self.working_px), pixels), underwater)
        planes, window = self._enhance_window(underwater)
        return _with_broad_part_of(window, self._own_pixels(resize(planes, underwater.shape[2:]), underwater))

    def generate(self, images: Tensor) -> Tensor:
        """Return what `forward` does, in tiles."""
        (planes, window), (height, width) = self._enhance_window(images), images.shape[2:]

        def run(rows: slice, columns: slice) -> Tensor:
            tile = images[:, :, rows, columns]
            box = images.new_tensor(
                [columns.start / width, rows.start / height, columns.stop / width, rows.stop / height]
            )
            return self._own_pixels(enlarge_boxes(planes, box.expand(len(tile), 4), *tile.shape[2:]), tile)

        return _with_broad_part_of(window, in_exact_tiles(run, images, MARGIN_PX))

    def compile(self, *arguments: Any, **options: Any) -> None:
        """Compile the trunk and the detail path, because training calls `restore` and not `forward`."""
        for network in (self.trunk, self.detail):
            network.compile(*arguments, **options)

    def colour_transform(self, small: Tensor, pixels: int) -> Tensor:
        """Return the predicted transform itself, so that nothing has to be fitted."""
        return self._predict(small, pixels)[0]

    def _enhance_window(self, underwater: Tensor) -> tuple[Tensor, Tensor]:
        """Shrink pictures to the training size. Return their colour transform, and what `restore` makes of them."""
        window = shrink(underwater, self.crop_px)
        planes = self.colour_transform(shrink(window, self.working_px), self.crop_px**2)
        recoloured = apply_transform(planes, window)
        return planes, recoloured + self._window_detail(window, recoloured)

    def _own_pixels(self, planes: Tensor, underwater: Tensor) -> Tensor:
        """Apply a colour transform that has the pictures' size, and run the detail path on their own pixels."""
        recoloured = transform(planes[:, :9], underwater) + planes[:, 9:]
        residual: Tensor = self.detail(underwater, recoloured)
        return recoloured + residual

    def _window_detail(self, window: Tensor, recoloured: Tensor) -> Tensor:
        """Return the detail of a training window. It has no broad colours, so the fast mode has the same ones."""
        residual: Tensor = self.detail(window, recoloured)
        return residual - resize(functional.avg_pool2d(residual, _BROAD_PX), residual.shape[2:])

    def _predict(self, small: Tensor, pixels: int) -> tuple[Tensor, Tensor, Tensor]:
        """Return the colour transform, and the trunk's features and summary."""
        balance = balancing(small)
        features, summary = self.trunk(torch.cat([small, balance.apply(small)], 1))
        planes = soften(compose((self.rgb_head(features) + self.overall_head(summary)) / 4, balance), pixels)
        return planes, features, summary


def _with_broad_part_of(window: Tensor, own_pixels: Tensor) -> Tensor:
    """Return the enhanced `window` at full size. `own_pixels` give only what is finer than the window can show.

    The water's blur is learned at the training size. At that size, the result is the window itself.
    """
    change = window - shrink(own_pixels, window.shape[2])
    return resize(change, own_pixels.shape[2:]).add_(own_pixels)
