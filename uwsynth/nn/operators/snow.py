"""Marine snow on a batch. `uwsynth.effects.snow` has its formulas.

The flakes are placed on the device, from the same random numbers as on a CPU. The host only chooses the tensors'
sizes, from the conditions alone, so it never waits for the device.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from uwsynth.core.randomness import SPLITMIX_GAMMA, SPLITMIX_ROUNDS, stable_hash
from uwsynth.core.scene import Intrinsics
from uwsynth.effects import light, snow
from uwsynth.nn.devices import send
from uwsynth.nn.operators.light import Light
from uwsynth.water.conditions import Conditions
from uwsynth.water.optics import Optics


class Flakes(NamedTuple):
    """The marine snow of a batch. Each row is padded to one length, with pixels that nothing covers."""

    y: Tensor
    """(batch, flakes): each flake's row, in pixels."""
    x: Tensor
    """Each flake's column."""
    range_m: Tensor
    """Each flake's range, in metres."""
    pixels: Tensor
    """(batch, covered pixels): the index of each covered pixel in the flattened picture."""
    flakes: Tensor
    """The index of the flake that covers it."""
    cover: Tensor
    """The fraction of the pixel that the flake covers."""

    @classmethod
    def of(
        cls, batch: Sequence[Conditions], cameras: Sequence[Intrinsics], shape: Sequence[int], device: torch.device
    ) -> "Flakes":
        """Scatter the flakes of `effects.snow.scatter_snow`. The arguments are those of `Water.of`."""
        height, width = shape[-2:]
        numbers = np.array(
            [
                (snow.flake_count(c, camera, shape), c.snow_size_mm, camera.focal_px, c.snow_opacity)
                for c, camera in zip(batch, cameras, strict=True)
            ]
        ).T
        most_flakes, most_pixels = max(int(numbers[0].max()), 1), snow.most_covered_pixels(*numbers[:3])
        counts, size_mm, focal_px, mean_opacity = send(numbers.astype(np.float32), device)[..., None]
        states = np.array([[stable_hash(c.noise_seed, name) for c in batch] for name in snow.STREAMS], np.uint64)
        drawn, for_opacity = _uniform(send(states.view(np.int64), device), 4 * most_flakes)
        down, across, far, size = drawn.unflatten(1, (-1, 4)).unbind(2)
        y, x = down * height - 0.5, across * width - 0.5
        range_m = send(snow.LAYERS_M, device)[snow.layer_positions(far ** (1 / 3)).long()]
        radius, opacity, variance = snow.spots(size, range_m, size_mm, focal_px, torch)
        opacity = opacity * snow.own_opacities(for_opacity[:, :most_flakes], mean_opacity)

        sides = (2 * radius.long() + 1) * (torch.arange(most_flakes, device=device) < counts)
        flakes, rows, columns, is_listed = _list_squares(sides, most_pixels)
        own_y, own_x, own_opacity, own_variance = (each.gather(1, flakes) for each in (y, x, opacity, variance))
        rows, columns = rows + own_y.round().long(), columns + own_x.round().long()
        is_listed &= (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
        cover = own_opacity * (-0.5 * ((rows - own_y) ** 2 + (columns - own_x) ** 2) / own_variance).exp() * is_listed
        return cls(y, x, range_m, (rows * width + columns) % (height * width), flakes, cover)

    def fall(self, planes: Tensor, range_m: Tensor, optics: Optics, lit: Light) -> Tensor:
        """Draw the flakes that are nearer than the scene over it.

        A pixel x becomes ``(1 - min(C, 1)) x + sum(c f) / max(C, 1)``. Each flake covers the fraction c of the pixel
        and has the value f, as seen through the water in front of it. C is the sum of the fractions.

        Args:
            planes: (batch, 6, height, width): the hazy picture in linear light, and its three blur weights.
            range_m: (batch, 1, height, width) ranges of the scene, in metres.
            optics: The range tables of daylight.
            lit: The light that falls on the flakes.

        Returns:
            The planes with the snow, in the same shape.
        """
        lamp_rows = lit.lamps and light.lamp_table(lit.lamps, lit.values, self.range_m, torch)
        gains = lit.gains(self.y[:, None], self.x[:, None], self.range_m[:, None])[:, :, 0].mT
        lit_rows = light.apply_gains(optics.table(self.range_m, torch), lamp_rows, gains, torch)
        flake_values = snow.flake_planes(lit_rows, torch).mT
        in_front = self.range_m.gather(1, self.flakes) < range_m.flatten(1).gather(1, self.pixels)
        cover = self.cover * in_front
        pixels, flakes = (each[:, None].expand(-1, planes.shape[1], -1) for each in (self.pixels, self.flakes))
        covered = cover.new_zeros(range_m.flatten(1).shape).scatter_add(1, self.pixels, cover)[:, None]
        shares = cover[:, None] / covered.gather(2, self.pixels[:, None]).clamp(min=1)
        changes = shares * (flake_values.gather(2, flakes) - planes.flatten(2).gather(2, pixels))
        return planes.flatten(2).scatter_add(2, pixels, changes.to(planes)).view_as(planes)


def _uniform(states: Tensor, count: int) -> Tensor:
    """Return what `core.randomness.uniform` does for each of some int64 states, as (..., count) float32 values."""

    def signed(word: int) -> int:
        return (word + 2**63) % 2**64 - 2**63

    def shifted(bits: Tensor, places: int) -> Tensor:
        # PyTorch has only signed words, whose shift copies the top bit.
        return bits >> places & (1 << 64 - places) - 1

    bits = states[..., None] + torch.arange(count, device=states.device) * signed(SPLITMIX_GAMMA)
    for places, factor in SPLITMIX_ROUNDS:
        bits = (bits ^ shifted(bits, places)) * signed(factor)
    return shifted(bits, 12).float() * 2.0**-52


def _list_squares(sides: Tensor, length: int) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """List the pixels of squares, whose (batch, squares) sides are odd or 0, one square after another.

    Returns:
        Four (batch, length) tensors: each pixel's square, its row and its column from the square's centre, and
        whether it is a pixel at all, and not padding.
    """
    ends = sides.square().cumsum(1)
    places = torch.arange(length, device=sides.device).repeat(len(sides), 1)
    squares = torch.searchsorted(ends, places, right=True).clamp(max=sides.shape[1] - 1)
    side, before_end = sides.gather(1, squares).clamp(min=1), ends.gather(1, squares) - 1 - places
    return squares, before_end // side - side // 2, before_end % side - side // 2, before_end >= 0
