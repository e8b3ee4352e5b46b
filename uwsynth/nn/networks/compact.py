"""The compact enhancer: a small U-Net that predicts a smooth colour transform, and so keeps every detail."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from uwsynth.effects.look import TAIL_FRACTION, stretching
from uwsynth.nn.images import resize, shrink
from uwsynth.nn.networks.colour_transform import Balance, EnhancingNetwork, apply_transform, balancing, compose, soften
from uwsynth.nn.networks.layers import colour_statistics, conv, zeroed

_OUTPUT_GAIN = 0.25
# Below the first span of relief a picture is empty. Up to the second the change fades in, so that video does not jump.
_NOISE_TO_PICTURE_SPAN = 6 / 255, 20 / 255
# Water takes red or contrast. Between these limits on the ratio of mean red to green and blue, and on the span of
# the weakest channel, a picture comes to count as having lost neither.
_WET_TO_DRY_RED, _WET_TO_DRY_SPAN = (0.85, 1.0), (0.5, 0.65)


def _layer(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    layer = conv(inputs, outputs, kernel, stride)
    nn.init.kaiming_normal_(layer.weight)
    return nn.Sequential(layer, nn.SiLU())


class Compact(EnhancingNetwork, architecture="compact"):
    """A U-Net that gives ``stretch(x) + A (balance(x) - 0.5) + b``, where it predicts a coarse grid of A and b.

    The design is this project's own. A summary of the whole picture scales and shifts each level of the decoder, and
    adds one transform for the whole picture to the local ones.

    Args:
        working_px: The side of the square that it is given.
        widths: The channels of each level. Each level halves the size.
        stretched: Whether it starts from auto-levels, runs its layers at half of `working_px`, and leaves an empty
            picture alone. If not, `stretch` changes nothing, as in the models of format 1.
        two_looks: Whether it predicts a neutral look as well as the natural one. The natural look then leaves a
            picture alone that has all its red and contrast.
    """

    def __init__(
        self, working_px: int, widths: Sequence[int], stretched: bool = False, two_looks: bool = False
    ) -> None:
        # Format 1 knows neither switch, so one that is off is not stored.
        switches = {name: True for name, on in (("stretched", stretched), ("two_looks", two_looks)) if on}
        super().__init__(working_px=working_px, widths=list(widths), **switches)
        self.stretched = stretched
        self.down = nn.ModuleList(_layer(inputs, outputs, 3, 2) for inputs, outputs in pairwise([6, *widths]))
        statistics, summary, planes = 12 if stretched else 6, 2 * widths[-1], 24 if two_looks else 12
        self.summarise = nn.Sequential(_layer(statistics + sum(widths), summary, 1), _layer(summary, summary, 1))
        # The decoder stops at a quarter of the first layer's input.
        decoder_widths = list(pairwise(widths[:0:-1]))
        self.narrow = nn.ModuleList(conv(deeper, width, 1) for deeper, width in decoder_widths)
        self.steer = nn.ModuleList(zeroed(conv(summary, 2 * width, 1)) for _, width in decoder_widths)
        self.up = nn.ModuleList(_layer(width, width) for _, width in decoder_widths)
        self.local_head = zeroed(conv(widths[1], planes, 1))
        self.overall_head = zeroed(conv(summary, planes, 1))

    @property
    def two_looks(self) -> bool:
        return "two_looks" in self.config

    def forward(self, underwater: Tensor) -> Tensor:
        """Give (batch, 3, height, width) sRGB from 0 to 1 the default look. The result is not clipped."""
        return apply_transform(self._served(shrink(underwater, self.working_px))[0], underwater)

    def colour_transform(self, small: Tensor, pixels: int) -> Tensor:
        """Return the predicted transform itself, so that nothing has to be fitted."""
        return soften(resize(torch.cat(self._served(small), 1), small.shape[2:]), pixels)

    def with_one_look(self) -> "Compact":
        """Return a copy that predicts the natural look alone."""
        copy, weights = Compact(self.working_px, self.config["widths"], self.stretched), self.state_dict()
        # Only the two heads are shorter in the copy, and their first twelve outputs are the natural look's.
        copy.load_state_dict({name: weights[name][: len(own)] for name, own in copy.state_dict().items()})
        return copy

    def coarse_transforms(self, small: Tensor) -> list[Tensor]:
        """Return each look's (batch, 12, rows, columns) transform, for (batch, 3, working_px, working_px) pictures."""
        if not self.stretched:
            balance = balancing(small)
            return [compose(each, balance) for each in self._predict(small, balance, colour_statistics(small))]
        low, high = _darkest_and_brightest(small)
        stretch, small = Balance(*stretching(low, high, torch)), functional.avg_pool2d(small, 2)
        statistics = torch.cat([colour_statistics(small), stretch.gain.log(), 1 - 4 * low], 1)
        balance, unchanged = balancing(small), _unchanged(low)
        lowest, highest = _darkest_and_brightest(_relief(small))
        amount = _ramp((highest - lowest).amax(1, keepdim=True), *_NOISE_TO_PICTURE_SPAN)
        return [
            unchanged + amount * (compose(each, balance) + stretch.planes() - 2 * unchanged)
            for each in self._predict(small, stretch, statistics)
        ]

    def _served(self, small: Tensor) -> list[Tensor]:
        """Return `coarse_transforms`, with the natural look faded out for a good photo that was taken in air."""
        if not self.two_looks:
            return self.coarse_transforms(small)
        natural, neutral = self.coarse_transforms(small)
        (low, high), means = _darkest_and_brightest(small), small.mean((2, 3), keepdim=True)
        red = means[:, :1] / (means[:, 1:].amax(1, keepdim=True) + 1e-3)
        dryness = _ramp(red, *_WET_TO_DRY_RED) * _ramp((high - low).amin(1, keepdim=True), *_WET_TO_DRY_SPAN)
        return [natural + dryness * (_unchanged(low) - natural), neutral]

    def _predict(self, small: Tensor, start: Balance, statistics: Tensor) -> Sequence[Tensor]:
        """Return each look's A and b, from the pictures, a first guess at their colours, and their statistics."""
        centred = 4 * torch.cat([small, start.apply(small)], 1) - 2
        skips = [centred.contiguous(memory_format=torch.channels_last)]
        for layer in self.down:
            skips.append(layer(skips[-1]))
        level_means = [skip.mean((2, 3), keepdim=True) for skip in skips[1:]]
        summary = self.summarise(torch.cat([statistics, *level_means], 1))
        features = skips.pop()
        for narrow, steer, up in zip(self.narrow, self.steer, self.up, strict=True):
            skip = skips.pop()
            scale, shift = steer(summary).chunk(2, 1)
            joined = skip + resize(narrow(features), skip.shape[2:])
            features = up(torch.addcmul(shift, joined, 1 + scale))
        predicted: Tensor = _OUTPUT_GAIN * (self.local_head(features) + self.overall_head(summary))
        return predicted.chunk(1 + self.two_looks, 1)


def _unchanged(like: Tensor) -> Tensor:
    """Return the (batch, 12, 1, 1) transform that changes nothing, for any (batch, 3, 1, 1) tensor."""
    return Balance(torch.ones_like(like), torch.zeros_like(like)).planes()


def _ramp(values: Tensor, start: float, end: float) -> Tensor:
    return ((values - start) / (end - start)).clamp(0, 1)


def _relief(squares: Tensor) -> Tensor:
    """Return square pictures less their best quadratic surface, which is the fall of light across empty water."""
    places = torch.linspace(-1, 1, squares.shape[2], device=squares.device)
    basis = torch.stack([torch.ones_like(places), places, places.square() - places.square().mean()])
    with torch.autocast(squares.device.type, enabled=False):
        projection = basis.T @ (basis / basis.square().sum(1, keepdim=True))
        return squares - projection @ squares @ projection


def _darkest_and_brightest(small: Tensor) -> list[Tensor]:
    """Return the two ends of each channel's range, each (batch, 3, 1, 1)."""
    values = small.flatten(2)
    tail = max(int(TAIL_FRACTION * values.shape[2]), 1)
    return [values.topk(tail, largest=largest).values.mean(2)[..., None, None] for largest in (False, True)]
