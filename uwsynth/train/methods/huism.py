"""Train HUISM to look like real photos while it keeps the structure of the physical render."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import sqrt
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from uwsynth.errors import InputError, unknown
from uwsynth.train.method import Batch, Losses, Method
from uwsynth.train.settings import Option, Settings, choose_preset

if TYPE_CHECKING:
    from torch import Tensor, nn

    from uwsynth.data.inputs import Inputs
    from uwsynth.recipes.recipe import Recipe
    from uwsynth.sources.source import Source
    from uwsynth.sources.splits import Part
    from uwsynth.water.conditions import Conditions

CRITICS = ("patch", "summary")
_VALIDATED_SCENES = 60


@dataclass(frozen=True, kw_only=True)
class HuismSettings(Settings):
    """The settings of `LearnedWater`."""

    working_px: int
    """The side of the copy of a picture that the CNN sees, unless the crop is smaller."""
    width: int
    """The number of channels in the CNN's first layer."""
    critic_width: int
    """The number of channels in a discriminator's first layer."""
    critic: str = "patch"
    """The discriminators: "patch" is the usual PatchGAN, and "summary" judges colour and sharpness as a whole."""
    structure_weight: float = 1
    """The weight of a loss that keeps the edges of the physical render. The paper has no such loss."""
    blotch_weight: float = 0
    """The weight of a loss on patches of colour that the physical render lacks. The paper has no such loss."""
    without: Sequence[str] = ()
    """The branches to leave out, for an ablation: some of "cnn", "absorption" and "scatter"."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_crop(multiple=16, minimum=32)
        if self.critic not in CRITICS:
            raise unknown("critic", self.critic, CRITICS)


PRESETS = {
    "small": HuismSettings(
        steps=600,
        batch=4,
        crop=192,
        learning_rate=4e-4,
        working_px=64,
        width=8,
        critic_width=8,
        critic="summary",
        blotch_weight=5,
    ),
    "paper": HuismSettings(
        steps=100_000,
        batch=4,
        crop=256,
        learning_rate=2e-4,
        cpu_bfloat16=True,
        working_px=256,
        width=32,
        critic_width=64,
    ),
}


class SynthesisMethod[AnyHuismSettings: HuismSettings](Method[AnyHuismSettings]):
    """What `LearnedWater` and `Hegan` share: scenes, real photos, HUISM and the discriminator of its water.

    Args:
        settings: The run's settings.
        source: The in-air scenes.
        real: A folder of real underwater photos.
        recipe: The water that HUISM starts from. None is the recipe "field".
        val_part: What validation uses, which is left out of both the scenes and the photos.
    """

    options: ClassVar[Sequence[Option]] = (
        Option("real", "Real underwater photos from one site.", Path, "PHOTOS", required=True),
        Option("without", "Leave out cnn, absorption or scatter.", str.lower, "BRANCHES", is_list=True),
    )

    def __init__(
        self,
        settings: AnyHuismSettings,
        source: Source | str | Path,
        real: str | Path,
        recipe: Recipe | None,
        val_part: Part[Any] | None,
    ) -> None:
        from uwsynth.data.photos import Photos
        from uwsynth.data.rendered import RenderedPairs
        from uwsynth.nn.networks.critic import Pool
        from uwsynth.nn.networks.huism import Huism
        from uwsynth.nn.networks.texture import WINDOW_COVERAGE
        from uwsynth.sources.splits import describe_content
        from uwsynth.train.batches import load_unpaired
        from uwsynth.train.sampling import read_samples

        scenes = RenderedPairs(source, recipe or "field", settings.crop, settings.seed).leave_out(val_part)
        photos = Photos(real, settings.crop, settings.seed, val_part)
        data = {
            "train": scenes.describe(),
            "real": photos.describe(),
            "content": describe_content([scenes.part, photos.part], val_part),
        }
        super().__init__(settings, partial(load_unpaired, scenes, photos), data)
        self.scenes, self.working_px = scenes, min(settings.working_px, settings.crop)
        (whole,) = read_samples(scenes.uncropped().pair, len(scenes), settings.seed, [0])
        self.noise_scale = min(settings.crop / (WINDOW_COVERAGE * sqrt(whole.range_m.size)), 1)
        """The fraction of a whole render's sensor noise that is left when a window of it is shrunk to the crop."""
        self.parts["huism"] = Huism(
            self.working_px, settings.width, scenes.recipe.to_dict(), settings.without, settings.crop
        )
        self.critics["water"] = self.make_critic(3)
        self.modules["water_pool"] = self.water_pool = Pool(3, settings.crop)

    def make_critic(self, channels: int) -> nn.Module:
        """Return a discriminator of the kind that the settings name, for pictures with this many channels."""
        from uwsynth.nn.networks.critic import PatchCritic, SummaryCritic

        kind = PatchCritic if self.settings.critic == "patch" else SummaryCritic
        return kind(channels, self.settings.critic_width)

    def adapt_weights(self, part: str, given: Any) -> dict[str, Tensor]:
        """Take a stored part's weights. The layers for fine detail start untrained if the model has none."""
        return self.parts[part].state_dict() | super().adapt_weights(part, given)

    def losses(self, batch: Batch) -> Losses:
        """Return HUISM's losses, and leave its pictures in the batch as "synthetic"."""
        from uwsynth.nn.losses.similarity import blotch_loss, structure_loss

        critic: Any = self.critics["water"]
        synthetic, physics = self._synthesise(self.parts["huism"], batch)
        batch["synthetic"] = synthetic.detach()
        losses = {"adversarial": critic.generator_loss(synthetic)}
        if self.settings.structure_weight:
            losses["structure"] = self.settings.structure_weight * structure_loss(synthetic, physics.detach())
        if self.settings.blotch_weight:
            losses["blotches"] = self.settings.blotch_weight * blotch_loss(synthetic, physics.detach())
        return losses

    def critic_losses(self, batch: Batch) -> Losses:
        """Return the loss of the discriminator that tells real photos from HUISM's."""
        critic: Any = self.critics["water"]
        return {"water critic": critic.critic_loss(batch["real"], self.water_pool.exchange(batch["synthetic"]))}

    def samples(self, parts: nn.ModuleDict, batch: Batch) -> list[Tensor]:
        """Return the rows of clear scenes, physical renders, HUISM's pictures and real photos."""
        synthetic, physics = self._synthesise(parts["huism"], batch)
        return [batch["clear"], physics, synthetic, batch["real"]]

    def _in_windows(self, batch: Sequence[Conditions]) -> list[Conditions]:
        """Return conditions with the sensor noise that is left in a training window."""
        return [replace(each, noise=self.noise_scale * each.noise) for each in batch]

    def _synthesise(self, huism: nn.Module, batch: Batch) -> tuple[Tensor, Tensor]:
        """Put the batch's scenes under water, and return HUISM's pictures and those of its physics alone."""
        conditions = self._in_windows(batch["conditions"])
        synthetic, physics = huism(batch["clear"], batch["range_m"], conditions, batch["cameras"])
        return synthetic, physics


class LearnedWater(SynthesisMethod[HuismSettings]):
    """Train HUISM, which gives renders the look of a site's photos.

    Args:
        source: The in-air RGB-D scenes, or their folder.
        real: A folder of real underwater photos from one site.
        preset: "small" for a CPU, or "paper" for a GPU.
        recipe: The water that HUISM starts from. None is the recipe "field".
        val: A folder of two or more photos from the same site. The model whose renders have the lowest realism
            distance to them is kept, and they are not trained on. None keeps the latest model.
        **changes: Values that replace the preset's, by the field names of `HuismSettings`.
    """

    name = "huism"
    presets = PRESETS
    data_help = "RGB-D scenes"
    lower_is_better = True

    def __init__(
        self,
        source: Source | str | Path,
        real: str | Path,
        preset: str = "small",
        recipe: Recipe | None = None,
        val: str | Path | None = None,
        **changes: Any,
    ) -> None:
        from uwsynth.data.photos import find_photos
        from uwsynth.metrics import realism_statistics
        from uwsynth.sources.splits import SCORED
        from uwsynth.train.sampling import validated

        val_part = find_photos(val, SCORED) if val else None
        photos = val_part.items if val_part else []
        super().__init__(choose_preset(self.presets, preset, changes), source, real, recipe, val_part)
        self.val_statistics = list(validated(lambda index: realism_statistics(photos[index].photo()), len(photos)))
        if val and len(self.val_statistics) < 2:
            raise InputError(f"{val}: realism compares sets of photos, so `val` needs two at least")
        self.data["val"] = {"photos": len(photos)} if val else None

    @classmethod
    def open_inputs(cls, inputs: Inputs, **options: Any) -> dict[str, Any]:
        return {"source": inputs.open_scenes(), "recipe": inputs.make_recipe(), "val": inputs.val, **options}

    def validate(self, parts: nn.ModuleDict) -> dict[str, float]:
        from uwsynth.data.rendered import RenderedPairs
        from uwsynth.metrics import realism_distance, realism_statistics
        from uwsynth.nn.renderer import render_batch
        from uwsynth.train.sampling import read_samples

        if not self.val_statistics:
            return {}
        huism: Any = parts["huism"]
        uncropped = RenderedPairs(self.scenes.source, self.scenes.recipe)
        statistics = []
        for scene, conditions in read_samples(uncropped.draw, len(uncropped), "val", range(_VALIDATED_SCENES)):
            (pair,) = render_batch(scene, [conditions], huism.log_veil.device, huism)
            statistics.append(realism_statistics(pair.underwater))
        return {"realism": realism_distance(statistics, self.val_statistics)}
