"""HUISM, the hybrid underwater image synthesis model: physics with learned corrections, a CNN, and their fusion.

Equation numbers are those of the HEGAN paper, Section 3.1. docs/networks.md says where the code departs from it.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from uwsynth.core.randomness import NOISE_TILE_SIZE, noise_offsets, noise_tile
from uwsynth.core.scene import Intrinsics
from uwsynth.errors import SettingError, unknown
from uwsynth.nn.devices import send
from uwsynth.nn.images import shrink
from uwsynth.nn.networks.colour_transform import fit_transform, recolour, soften
from uwsynth.nn.networks.texture import WINDOW_COVERAGE, Texture
from uwsynth.nn.networks.trunk import Trunk
from uwsynth.nn.operators.water import Water, submerge
from uwsynth.nn.registry import Network
from uwsynth.water.conditions import Conditions
from uwsynth.water.optics import BACKSCATTER, COLUMNS, Optics

BRANCHES = ("cnn", "absorption", "scatter")
# Which rate each column of the range table takes: three for absorption, three for backscatter, and one for the blur.
_RATE_OF_COLUMN = (0, 0, 0, 1, 1, 1, 2, 2, 2, 3, 4, 5, 6, 6, 6, 6)
_RATES = 7
_STYLE_LENGTH = 8
_COLOUR_PX = 64
# Adam moves each weight at one rate, at which the few weights of the physics would lag far behind the CNN.
_PHYSICS_LR_SCALE = 4.0


class Huism(Network, architecture="huism"):
    """The synthesis model. Before training, it gives exactly the physics.

    Args:
        working_px: The side of the square that the CNN sees.
        width: The channels of the CNN's first layer.
        recipe: The recipe that it is trained with, as `Recipe.to_dict` gives it.
        without: The branches to switch off, from "cnn", "absorption" and "scatter".
        crop_px: The side of the windows that it is trained on. None leaves out the `Texture`, as format 1 files do.
    """

    def __init__(
        self,
        working_px: int,
        width: int,
        recipe: Mapping[str, Any],
        without: Sequence[str] = (),
        crop_px: int | None = None,
    ) -> None:
        for name in set(without).difference(BRANCHES):
            raise unknown("branch", name, BRANCHES)
        without = [name for name in BRANCHES if name in without]
        # A network with no `Texture` is stored in format 1, which has no `crop_px`.
        crop_px = None if "cnn" in without else crop_px
        sizes = {"working_px": working_px, "width": width} | ({"crop_px": crop_px} if crop_px else {})
        super().__init__(**sizes, recipe=dict(recipe), without=without)
        if without == list(BRANCHES):
            raise SettingError("`without` leaves HUISM no branch")
        self.working_px, self.crop_px, self.without = working_px, crop_px, without
        self.log_rates = nn.Parameter(torch.zeros(_RATES))
        self.log_veil = nn.Parameter(torch.zeros(3))
        self.cnn = None if "cnn" in without else Trunk(7, width, _STYLE_LENGTH)
        self.fusion = nn.Conv2d(3 + width, 3, 3, padding=1, padding_mode="replicate")
        nn.init.zeros_(self.fusion.weight)
        nn.init.zeros_(self.fusion.get_parameter("bias"))
        self.fusion.requires_grad_(self.cnn is not None)
        self.texture = Texture(3 + width, _STYLE_LENGTH) if crop_px else None
        self.generates_pixels = self.texture is not None

    def forward(
        self, clear: Tensor, range_m: Tensor, conditions: Sequence[Conditions], cameras: Sequence[Intrinsics]
    ) -> tuple[Tensor, Tensor]:
        """Put training windows under water, with gradients.

        Args:
            clear: (batch, 3, side, side) sRGB from 0 to 1.
            range_m: (batch, 1, side, side) ranges in metres.
            conditions: The conditions of each window.
            cameras: The camera of each window, in its own pixels.

        Returns:
            The synthesised pictures, and the physics branch's own.
        """
        physics = self.physics(clear, range_m, Water.of(conditions, cameras, clear.shape, clear.device))
        return self.refine(physics, clear, conditions, WINDOW_COVERAGE), physics

    def compile(self, *arguments: Any, **options: Any) -> None:
        """Compile the CNN alone, because the sizes of the physics' blurs change with each crop's focal length."""
        if self.cnn:
            self.cnn.compile(*arguments, **options)

    def physics(self, clear: Tensor, range_m: Tensor, water: Water) -> Tensor:
        """Return what `submerge` gives with the learned corrections. It takes the place of Eq. 1-5."""
        return submerge(clear, range_m, water._replace(optics=self.correct(water.optics)))

    def correct(self, optics: Optics) -> Optics:
        """Return optics, as tensors, with the ten learned factors applied.

        A column of the range table is ``offset + sum(weight exp(-decay z))`` at the range z. It becomes
        ``g (offset + sum(weight exp(-r decay z)))``. There is a rate r for each channel's absorption, for each
        channel's backscatter, and for the blur. The gain g is 1 except on the backscatter's three channels.
        """
        rates = (_PHYSICS_LR_SCALE * self.log_rates).exp()
        absorbs, scatters = (name not in self.without for name in ("absorption", "scatter"))
        rates = torch.cat([rates[:3] * absorbs, rates[3:] * scatters])
        ones, veil_gains = rates.new_ones(COLUMNS), (_PHYSICS_LR_SCALE * self.log_veil).exp()
        gains = torch.cat([ones[: BACKSCATTER.start], veil_gains, ones[BACKSCATTER.stop :]])
        # Each rate gets its own copy of the terms, with zero weights in the columns that take another rate.
        gains_by_rate = send(np.eye(_RATES, dtype=np.float32)[:, _RATE_OF_COLUMN], rates.device) * gains
        return optics._replace(
            decay_per_m=(optics.decay_per_m[:, None] * rates[:, None]).flatten(1),
            weights=(optics.weights[:, None] * gains_by_rate[:, None]).flatten(1, 2),
            offset=optics.offset * gains,
        )

    def refine(self, physics: Tensor, clear: Tensor, conditions: Sequence[Conditions], coverage: float = 1) -> Tensor:
        """Add the CNN's residual to pictures that either back end has rendered.

        The fusion (Eq. 6-7) is ``P + conv3x3(concat(P, CNN(P, J, noise)))`` for the physics picture P and the clear
        picture J. Its colours reach the full picture as a colour transform. Its other outputs set the blur, the grain
        and the snow that `Texture` adds to the full picture.

        Args:
            physics: (batch, 3, height, width) sRGB, as floats from 0 to 1 or as uint8 on the CPU.
            clear: The clear pictures, in the same form.
            conditions: Each picture's. Its `pattern_seed` chooses the style, which a clip therefore keeps, and its
                `noise_seed` places the grain and the snow.
            coverage: The pictures' side, as a fraction of the whole frame's.

        Returns:
            Pictures of the shape and dtype of `physics`.
        """
        if self.cnn is None:
            return physics
        small, small_clear = shrink(physics, self.working_px), shrink(clear, self.working_px)
        style, noise = self._draw_noise([each.pattern_seed for each in conditions], physics.device)
        style = style[:, :_STYLE_LENGTH, None, None]
        features, _ = self.cnn(torch.cat([small, small_clear, 0.5 + 0.1 * noise.view_as(small[:, :1])], 1), style)
        joined = torch.cat([small - 0.5, features / features.shape[1]], 1)
        fused = (small + self.fusion(joined)).float()
        if self.texture is None:
            return recolour(soften(fit_transform(small, fused), physics.shape[2] * physics.shape[3]), physics)
        # A finer colour transform could move an edge, so it is coarse and fully softened at every size.
        if self.working_px > _COLOUR_PX:
            small, fused = shrink(small, _COLOUR_PX), shrink(fused, _COLOUR_PX)
        recoloured = recolour(soften(fit_transform(small, fused), 2 * _COLOUR_PX**2), physics)
        refined: Tensor = self.texture(recoloured, joined, style, [each.noise_seed for each in conditions], coverage)
        return refined

    def _draw_noise(self, seeds: Sequence[int], device: torch.device) -> tuple[Tensor, ...]:
        """Return two (batch, working_px^2) tensors of Gaussian noise with a variance of 1."""
        starts = send(noise_offsets(seeds, 1), device)[:, 0, :2, :1]
        indices = (starts + torch.arange(self.working_px**2, device=device)) % NOISE_TILE_SIZE
        noise: Tensor = 2**0.5 * send(noise_tile(), device)[indices]
        return noise.unbind(1)
