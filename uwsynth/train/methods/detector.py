"""Train an SSD detector on labelled photos, some of which may be put under water."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from uwsynth.errors import SettingError
from uwsynth.train.method import Batch, Losses, Method
from uwsynth.train.settings import Option, Settings, choose_preset

if TYPE_CHECKING:
    from torch import Tensor, nn

    from uwsynth.core.arrays import Array, Image
    from uwsynth.data.inputs import Inputs
    from uwsynth.data.labelled import LabelledPhotos
    from uwsynth.recipes.recipe import Recipe
    from uwsynth.sources.source import Source

_LOWEST_SCORE_SHOWN = 0.3


@dataclass(frozen=True, kw_only=True)
class DetectorSettings(Settings):
    """The settings of `Detector`."""

    backbone: str
    """The pretrained network under the detector's heads: "resnet18" or "vgg16"."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_crop(multiple=32, minimum=64)


PRESETS = {
    "small": DetectorSettings(
        steps=1000, batch=8, crop=256, learning_rate=4e-4, beta1=0.9, cpu_bfloat16=True, backbone="resnet18"
    ),
    "paper": DetectorSettings(
        steps=60_000, batch=16, crop=512, learning_rate=1e-4, beta1=0.9, cpu_bfloat16=True, backbone="vgg16"
    ),
}


class Detector(Method[DetectorSettings]):
    """Train an SSD detector from photos with boxes.

    With a recipe, such as "detector", or a water type, half of its samples are put under water. They need no depth.

    Args:
        photos: The photos to train on, from `uwsynth.data.labelled.open_labelled`.
        preset: "small" for a CPU, or "paper" for a GPU.
        val: The photos that choose the best model, by mAP at IoU 0.5. By default, the val split of `photos` does,
            or their last tenth if they have no splits.
        recipe: The water for half of the samples. None leaves all of them as they are.
        backbone_weights: The backbone's weights, as a safetensors file. None downloads those for ImageNet.
        **changes: Values that replace the preset's, by the field names of `DetectorSettings`.
    """

    name = "detector"
    presets = PRESETS
    data_help = "photos with YOLO, VOC or COCO boxes, or a corpus"
    options = (
        Option("val_labels", "The boxes of the validation photos. By default they are searched for.", str, "PATH"),
        Option("backbone_weights", "ResNet-18, or VGG16 for the paper preset, as a safetensors file.", str, "WEIGHTS"),
    )

    def __init__(
        self,
        photos: LabelledPhotos,
        preset: str = "small",
        val: LabelledPhotos | None = None,
        recipe: Recipe | None = None,
        backbone_weights: str | Path | None = None,
        **changes: Any,
    ) -> None:
        from uwsynth.nn.networks.pretrained import RESNET18, VGG16, load_pretrained
        from uwsynth.nn.networks.ssd import Ssd
        from uwsynth.sources.splits import describe_content
        from uwsynth.train.batches import load_labelled
        from uwsynth.train.sampling import validated

        settings = choose_preset(self.presets, preset, changes)
        photos, val = photos.split(val)
        data = {
            "train": photos.describe(),
            "val": val.describe() if val else None,
            "recipe": recipe.to_dict() if recipe else None,
            "content": describe_content([photos.part], val.part if val else None),
        }
        super().__init__(settings, partial(load_labelled, photos, recipe, settings.crop, settings.seed), data)
        self.val = val
        if val:
            # This refuses a set with no readable photo now, and not after the training.
            next(validated(val.whole, len(val)))
        self.parts["detector"] = ssd = Ssd(settings.crop, photos.classes, settings.backbone)
        if settings.init and backbone_weights:
            raise SettingError("`init` gives the backbone its weights too; leave out `backbone_weights`")
        if not settings.init:
            weights = backbone_weights or {"vgg16": VGG16, "resnet18": RESNET18}[settings.backbone]
            load_pretrained(ssd.backbone, weights, "`backbone_weights`")

    @classmethod
    def open_inputs(cls, inputs: Inputs, val_labels: str | Path | None = None, **options: Any) -> dict[str, Any]:
        """Open the labelled photos. They are read with any depth that they have only if some will be put under water.

        Args:
            inputs: The paths, and how to read them.
            val_labels: Where the boxes of the validation photos are. None looks beside those photos.
            **options: The other keywords of `from_files`.

        Returns:
            The constructor's arguments.
        """
        from uwsynth.data.labelled import open_labelled

        changes = inputs.recipe_changes
        recipe = inputs.make_recipe() if inputs.recipe or changes.get("water_types") else None
        if changes.get("size") or (changes.get("true_range") and not recipe):
            raise SettingError("a detector's size is `crop`, and `true_range` needs `recipe` or `water_types`")
        data = _open_scenes(inputs, recipe) if recipe else inputs.data
        photos = open_labelled(data, inputs.source_options.get("labels"))
        val = open_labelled(inputs.val, val_labels, "`val_labels`") if inputs.val else None
        return {"photos": photos, "val": val, "recipe": recipe, **options}

    def adapt_weights(self, part: str, given: Any) -> dict[str, Tensor]:
        """Match the classes of a stored detector to this run's by their names. A new class starts untrained.

        Args:
            part: "detector".
            given: The stored detector.

        Returns:
            The state dict of this run's detector.
        """
        ssd: Any = self.parts[part]
        # Each anchor has four outputs for its box, one for the background, and then one for each class.
        outputs, stored_outputs = ([*range(5), *each.classes] for each in (ssd, given))
        weights = super().adapt_weights(part, given)
        for name, untrained in ssd.heads.state_dict(prefix="heads.").items():
            head = untrained.clone().unflatten(0, (-1, len(outputs)))
            stored = weights[name].unflatten(0, (-1, len(stored_outputs)))
            for number, output in enumerate(outputs):
                if output in stored_outputs:
                    head[:, number] = stored[:, stored_outputs.index(output)]
            weights[name] = head.flatten(0, 1)
        return weights

    def losses(self, batch: Batch) -> Losses:
        ssd: Any = self.parts["detector"]
        return {"detection": ssd.loss(batch["photos"], batch["corners"], batch["classes"])}

    def validate(self, parts: nn.ModuleDict) -> dict[str, float]:
        from uwsynth.train.sampling import validated
        from uwsynth.train.scores import score_detector

        if self.val is None:
            return {}
        return score_detector(parts["detector"], validated(self.val.whole, len(self.val)), self.val.classes)

    def samples(self, parts: nn.ModuleDict, batch: Batch) -> list[Tensor]:
        import torch

        from uwsynth.nn.images import to_images

        ssd: Any = parts["detector"]
        photos = to_images(batch["photos"])
        true = batch["corners"].cpu().numpy()
        found = [boxes.corners[boxes.scores > _LOWEST_SCORE_SHOWN] for boxes in map(ssd.detect, photos)]
        return [torch.stack(list(map(_draw_boxes, photos, corners))) for corners in (true, found)]


def _open_scenes(inputs: Inputs, recipe: Recipe) -> Source:
    """Open the photos with their depth maps or, if they have none, with procedural depth."""
    from uwsynth.sources.finding import MissingDepthError

    try:
        source = inputs.open_scenes()
    except MissingDepthError:
        source = replace(inputs, source_options={**inputs.source_options, "depth": "procedural"}).open_scenes()
    source.check_true_range(recipe)
    return source


def _draw_boxes(photo: Image, corners: Array) -> Tensor:
    """Outline boxes, whose corners are fractions of the side, on a copy of a square photo."""
    import cv2

    from uwsynth.nn.images import from_images

    drawn = photo.copy()
    for left, top, right, bottom in (corners * len(photo)).round().astype(int).tolist():
        cv2.rectangle(drawn, (left, top), (right, bottom), (255, 255, 0))
    return from_images(drawn)
