"""Train the compact enhancer with the RMS error of each of its looks, and two losses on colour."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from uwsynth.train.method import Batch, Losses
from uwsynth.train.paired import PairedMethod
from uwsynth.train.settings import Settings


@dataclass(frozen=True, kw_only=True)
class CompactSettings(Settings):
    """The settings of `CompactEnhancer`."""

    working_px: int = 64
    """The side of the copy of a picture that the network sees, unless the crop is smaller."""
    widths: Sequence[int] = (24, 48, 64, 96)
    """The number of channels at each level of the U-Net."""
    identity_fraction: float = 0.15
    """The fraction of the samples that are good photos, which the enhancer must leave as they are."""
    red_weight: float = 0.7
    """The weight of the loss on too much red or magenta."""
    whites_weight: float = 2.0
    """The weight of the tint of the neutral look's highlights. That of each RMS error is 1."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_crop(multiple=16, minimum=32)


PRESETS = {"small": CompactSettings(steps=5000, batch=16, crop=64, learning_rate=2e-3, beta1=0.9)}


class CompactEnhancer(PairedMethod[CompactSettings]):
    """Train a small, fast enhancer like the bundled one, from pairs.

    Args:
        pairs: Makes the dataset when it is called with `crop` and `seed`, as `partial(StoredPairs, "corpus")` does.
            Of a list of these, the datasets give samples in turn.
        preset: "small", which is the only one.
        val: The pairs that choose the best model. Their scenes are not trained on. None keeps the latest model.
        **changes: Values that replace the preset's, by the field names of `CompactSettings`.
    """

    name = "compact"
    presets = PRESETS

    def make_networks(self) -> None:
        """Make the enhancer."""
        from uwsynth.nn.networks.compact import Compact

        working_px = min(self.settings.working_px, self.settings.crop)
        self.parts["enhancer"] = Compact(working_px, self.settings.widths, stretched=True, two_looks=self.two_looks)

    def load_start(self, model: Path, part: str) -> Any:
        """Load the enhancer to start from. It loses its neutral look if the pairs have none to keep that look true.

        Args:
            model: The model file.
            part: "enhancer".

        Returns:
            The network.
        """
        given = super().load_start(model, part)
        return given if self.two_looks else given.with_one_look()

    def losses(self, batch: Batch) -> Losses:
        from uwsynth.nn.images import clipped, shrink
        from uwsynth.nn.losses.colour import excess_red, highlight_tint
        from uwsynth.nn.losses.similarity import rms_error
        from uwsynth.nn.networks.colour_transform import apply_transform

        network: Any = self.parts["enhancer"]
        transforms = network.coarse_transforms(shrink(batch["underwater"], network.working_px))
        # The transforms are smooth, so a quarter of the pixels teach as much as all of them.
        underwater, *targets = (
            batch[name][:, :, 1::2, 1::2].contiguous() for name in ("underwater", "clear", "neutral")
        )
        default, *neutral = (clipped(apply_transform(planes.contiguous(), underwater)) for planes in transforms)
        red_weight = self.settings.red_weight
        losses = {"error": rms_error(default, targets[0]), "red": red_weight * excess_red(default, targets[0])}
        for look in neutral:
            losses["neutral"] = rms_error(look, targets[1]) + red_weight * excess_red(look, targets[1])
            losses["whites"] = self.settings.whites_weight * highlight_tint(look, targets[1])
        return losses
