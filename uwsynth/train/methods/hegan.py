"""Train HEGAN: two cycles, two discriminators and a frozen perceptor. docs/networks.md maps it to the paper."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from uwsynth.errors import InputError, SettingError, unknown
from uwsynth.train.method import Batch, Losses
from uwsynth.train.methods import huism
from uwsynth.train.settings import Option, choose_preset

if TYPE_CHECKING:
    from torch import Tensor, nn

    from uwsynth.core.arrays import Array
    from uwsynth.data.base import Pairs
    from uwsynth.data.inputs import Inputs
    from uwsynth.recipes.recipe import Recipe
    from uwsynth.sources.source import Source

PERCEPTORS = ("none", "patch", "focus")
_CYCLE_WEIGHT = 10
# The depth head works in log metres, between these two ranges.
_NEAREST_M, _FARTHEST_M = 0.02, 50.0


@dataclass(frozen=True, kw_only=True)
class HeganSettings(huism.HuismSettings):
    """The settings of `Hegan`, beside those of its HUISM."""

    enhancer_width: int
    """The number of channels in the first layer of the enhancer, DPEM."""
    enhancer_lr_scale: float
    """The enhancer's learning rate, as a multiple of `learning_rate`."""
    detection_weight: float
    """The weight of the perceptor's loss."""
    reverse_weight: float
    """The factor on every gradient that the enhancer gets from real photos."""
    dissimilarity_weight: float = 0
    """The weight of 1 - SSIM in the forward cycle, which asks for local contrast. The paper has no such loss."""
    feature_weight: float = 0
    """The weight of the distance between the perceptor's features of the enhanced and the clear picture."""
    perceptor: str = "none"
    """The detection loss: "patch" counts objects and background, and "focus" counts only objects."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.perceptor not in PERCEPTORS:
            raise unknown("perceptor", self.perceptor, PERCEPTORS)


PRESETS = {
    "small": HeganSettings(
        **vars(huism.PRESETS["small"]),
        enhancer_width=8,
        enhancer_lr_scale=6,
        detection_weight=0.3,
        reverse_weight=0.1,
        dissimilarity_weight=10,
        feature_weight=10,
    ),
    "paper": HeganSettings(
        **vars(replace(huism.PRESETS["paper"], structure_weight=0)),
        enhancer_width=32,
        enhancer_lr_scale=1,
        detection_weight=1,
        reverse_weight=1,
    ),
}


class Hegan(huism.SynthesisMethod[HeganSettings]):
    """Train HEGAN, which is HUISM and an enhancer together, from scenes and real photos.

    Args:
        source: The in-air RGB-D scenes, or their folder. A perceptor needs their boxes.
        real: A folder of real underwater photos from one site.
        preset: "small" for a CPU, or "paper" for a GPU.
        recipe: The water that HUISM starts from. None is the recipe "field".
        val: The pairs that choose the best model. Their scenes are not trained on. None keeps the latest model.
        detector: The run's folder or the model file of a trained `Detector`, which stays frozen.
        perceptor: "none", "patch" or "focus". The default is "focus" if there is a detector.
        **changes: Values that replace the preset's, by the field names of `HeganSettings`.
    """

    name = "hegan"
    presets = PRESETS
    data_help = "RGB-D scenes, with boxes for a perceptor"
    options = (
        Option("detector", "A trained detector, which stays frozen.", Path, "MODEL"),
        Option("perceptor", "The detection loss. The default is focus if there is a detector.", choices=PERCEPTORS),
    )

    def __init__(
        self,
        source: Source | str | Path,
        real: str | Path,
        preset: str = "small",
        recipe: Recipe | None = None,
        val: Pairs | None = None,
        detector: str | Path | None = None,
        perceptor: str | None = None,
        **changes: Any,
    ) -> None:
        from uwsynth.nn.networks.critic import Pool
        from uwsynth.nn.networks.dpem import Dpem
        from uwsynth.train.condition_codes import ConditionCodes
        from uwsynth.train.scores import checked_val

        perceptor = perceptor or ("focus" if detector else "none")
        settings = choose_preset(self.presets, preset, changes | {"perceptor": perceptor})
        super().__init__(settings, source, real, recipe, val.part if val else None)
        self.val, self.codes = checked_val(val), ConditionCodes(self.scenes.recipe)
        self.data["val"] = val.describe() if val else None
        self.parts["enhancer"] = Dpem(self.working_px, settings.enhancer_width, len(self.codes), settings.crop)
        self.lr_scales["enhancer"] = settings.enhancer_lr_scale
        self.critics["air"] = self.make_critic(4)
        self.modules["air_pool"] = self.air_pool = Pool(4, settings.crop)
        if perceptor != "none":
            self._add_perceptor(detector)

    @classmethod
    def open_inputs(cls, inputs: Inputs, **options: Any) -> dict[str, Any]:
        scenes, recipe = inputs.open_scenes(), inputs.make_recipe()
        return {"source": scenes, "recipe": recipe, "val": inputs.open_val_pairs(scenes, recipe), **options}

    def adapt_weights(self, part: str, given: Any) -> dict[str, Tensor]:
        """Take a stored part's weights. The conditions head starts untrained if this recipe has other codes.

        Args:
            part: "huism" or "enhancer".
            given: The stored network.

        Returns:
            The part's state dict.
        """
        weights = super().adapt_weights(part, given)
        if part == "enhancer" and given.config["codes"] != len(self.codes):
            weights |= self.parts[part].get_submodule("conditions_head").state_dict(prefix="conditions_head.")
        return weights

    def losses(self, batch: Batch) -> Losses:
        """Compute the losses of HUISM and of both cycles.

        Args:
            batch: One step's scenes and real photos, from `load_unpaired`.

        Returns:
            The weighted losses by name.
        """
        from uwsynth.nn.devices import fetch_later

        # The reverse cycle works out its water on the CPU, from codes that the enhancer reads from the real photos.
        # They are read first, so that a GPU has the other losses to work on while they are fetched.
        dpem: Any = self.parts["enhancer"]
        rgb, log_range, codes = dpem.restore(batch["real"])
        fetch_codes = fetch_later(codes)
        losses = super().losses(batch) | self._forward_cycle(batch)
        return losses | self._reverse_cycle(batch, rgb, log_range, fetch_codes())

    def critic_losses(self, batch: Batch) -> Losses:
        """Compute the losses of both discriminators.

        Args:
            batch: The batch that `losses` had.

        Returns:
            "water critic", which judges underwater pictures, and "air critic", which judges RGB-D scenes.
        """
        critic: Any = self.critics["air"]
        real = _rgbd(batch["clear"], _log_range(batch["range_m"]))
        fake = self.air_pool.exchange(batch["restored"])
        return super().critic_losses(batch) | {"air critic": critic.critic_loss(real, fake)}

    def validate(self, parts: nn.ModuleDict) -> dict[str, float]:
        from uwsynth.train.scores import score_enhancer

        return score_enhancer(parts["enhancer"], self.val)

    def samples(self, parts: nn.ModuleDict, batch: Batch) -> list[Tensor]:
        """Make the pictures of a sample sheet.

        Args:
            parts: HUISM and the enhancer, with the averaged weights.
            batch: The latest step's samples.

        Returns:
            Six rows: the scenes clear, under water and enhanced; then the real photos, enhanced, and their range.
        """
        clear, _, synthetic, real = super().samples(parts, batch)
        dpem: Any = parts["enhancer"]
        restored = _rgbd(*dpem.restore(real)[:2])
        return [clear, synthetic, dpem.restore(synthetic).rgb, real, restored[:, :3], restored[:, 3:]]

    def _forward_cycle(self, batch: Batch) -> Losses:
        """Restore HUISM's pictures. HUISM gets no gradient from this, or it would learn to leave the water out."""
        import torch
        from torch.nn.functional import l1_loss

        from uwsynth.nn.devices import send
        from uwsynth.nn.images import clipped
        from uwsynth.nn.losses.similarity import relative_distance, structural_dissimilarity

        dpem: Any = self.parts["enhancer"]
        rgb, log_range, codes = dpem.restore(batch["synthetic"])
        true_codes = send(self.codes.encode(batch["conditions"]), codes.device)
        losses = {
            "forward cycle": _CYCLE_WEIGHT * l1_loss(rgb, batch["clear"]),
            "depth": l1_loss(log_range, _log_range(batch["range_m"])),
            # A recipe that varies nothing has no codes, and their mean would be NaN.
            "conditions": (codes - true_codes).abs().sum() / max(codes.numel(), 1),
        }
        if weight := self.settings.dissimilarity_weight:
            losses["dissimilarity"] = weight * structural_dissimilarity(clipped(rgb), batch["clear"])
        if "detector" in self.frozen:
            ssd: Any = self.frozen["detector"]
            classes = self.modules.get_buffer("detector_classes")[batch["classes"]]
            counts_background = self.settings.perceptor == "patch"
            maps = ssd.feature_maps(rgb.clamp(0, 1))
            loss = ssd.loss_from_maps(maps, batch["corners"], classes, counts_background)
            losses["detection"] = self.settings.detection_weight * loss
            if weight := self.settings.feature_weight:
                # Matching the finest map would print its stride on the picture as a grid.
                pairs = zip(maps[1:], ssd.feature_maps(batch["clear"])[1:], strict=True)
                losses["features"] = weight * torch.stack([relative_distance(*pair) for pair in pairs]).mean()
        return losses

    def _reverse_cycle(self, batch: Batch, rgb: Tensor, log_range: Tensor, codes: Array) -> Losses:
        """Put the restored real photos under the water that the enhancer read from them."""
        from torch.nn.functional import l1_loss

        critic: Any = self.critics["air"]
        # This keeps the values, and scales their gradients.
        rgb, log_range = (output.detach().lerp(output, self.settings.reverse_weight) for output in (rgb, log_range))
        rgb, restored = rgb.clamp(0, 1), _rgbd(rgb.clamp(0, 1), log_range)
        batch["restored"] = restored.detach()
        conditions = self._in_windows(self.codes.decode(codes, batch["conditions"]))
        range_m = log_range.exp().clamp(_NEAREST_M, _FARTHEST_M)
        underwater_again, _ = self.parts["huism"](rgb, range_m, conditions, batch["cameras"])
        return {
            "air adversarial": critic.generator_loss(restored),
            "reverse cycle": _CYCLE_WEIGHT * l1_loss(underwater_again, batch["real"]),
        }

    def _add_perceptor(self, detector: str | Path | None) -> None:
        """Load the detector, and a lookup table from the scenes' class numbers to its own."""
        import torch

        from uwsynth.nn.model_file import file_hash, load_model

        if not detector:
            raise SettingError(
                f"`perceptor='{self.settings.perceptor}'` needs `detector`, from `uwsynth train detector`"
            )
        ssd, _, path = load_model(detector, "detector")
        source = self.scenes.source
        if not set(source.classes or ()).intersection(ssd.classes):
            raise InputError(
                f"{source.reader.root}: no boxes of the classes that {path} knows: {', '.join(ssd.classes)}"
            )
        # The loss ignores the class -1. The last entry maps that class to itself.
        numbers = [ssd.classes.index(name) if name in ssd.classes else -1 for name in source.classes or ()] + [-1]
        self.modules.register_buffer("detector_classes", torch.tensor(numbers), persistent=False)
        self.frozen["detector"] = ssd
        self.data["detector"] = file_hash(path)


def _log_range(range_m: Tensor) -> Tensor:
    return range_m.clamp(_NEAREST_M, _FARTHEST_M).log()


def _rgbd(rgb: Tensor, log_range: Tensor) -> Tensor:
    """Add the log range to pictures as a fourth channel, scaled so that 0.14 to 20 m run from 0 to 1."""
    import torch

    return torch.cat([rgb, 0.4 + log_range / 5], 1)
