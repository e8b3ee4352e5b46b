"""SSD, the single-shot detector (Liu et al., 2016), on VGG16 as in the HEGAN paper or on ResNet-18."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import torch
from torch import Tensor, nn

from uwsynth.core.arrays import Array
from uwsynth.core.pixels.conversion import as_rgb
from uwsynth.io.labels.annotation import Annotation
from uwsynth.io.labels.predictions import select_objects
from uwsynth.nn.images import from_images, shrink
from uwsynth.nn.losses.detection import detection_loss
from uwsynth.nn.networks.anchors import ANCHORS_PER_CELL, decode_outputs, make_anchors, match
from uwsynth.nn.networks.layers import conv, imagenet_normalised
from uwsynth.nn.networks.pretrained import VGG_LAYERS, ResNet18, Vgg
from uwsynth.nn.registry import Network
from uwsynth.prepare.framing import resize_photo

__all__ = ["Ssd"]

# Nearly every anchor is background, so training starts from that.
_BACKGROUND_LOGIT = 4.0


class _VggMaps(Vgg):
    """VGG16's features at conv4_3 and conv5_3."""

    def __init__(self) -> None:
        super().__init__("conv5_3")

    def forward(self, rgb: Tensor) -> list[Tensor]:  # type: ignore[override]
        cut = VGG_LAYERS["conv4_3"] + 2
        fine = self.features[:cut](imagenet_normalised(rgb))
        return [fine, self.features[cut:](fine)]


# Each backbone's class, its maps' channels, the further maps' channels and strides, and its frozen layers.
_BACKBONES = {
    "vgg16": (_VggMaps, (512, 512), ((512, 2), (256, 2), (256, 2), (256, 2), (256, 2)), ("features.0.", "features.2.")),
    "resnet18": (ResNet18, (128, 256, 512), ((256, 1), (128, 2), (128, 2), (128, 2)), ("conv1", "bn1", "layer1")),
}
_anchors = lru_cache(make_anchors)
_Outputs = tuple[Tensor, Tensor, tuple[int, ...]]


class Ssd(Network, architecture="ssd"):
    """A detector that predicts class logits and box offsets for each anchor, by a 3x3 convolution on seven maps.

    Args:
        side_px: The side of the square that pictures are resized to.
        classes: The names of the classes.
        backbone: "vgg16" or "resnet18".
    """

    def __init__(self, side_px: int, classes: Sequence[str], backbone: str) -> None:
        super().__init__(side_px=side_px, classes=list(classes), backbone=backbone)
        self.side_px, self.classes = side_px, tuple(classes)
        backbone_class, backbone_widths, further, frozen = _BACKBONES[backbone]
        self.backbone = backbone_class()
        widths = [*backbone_widths, *(width for width, _ in further)]
        for name, parameter in self.backbone.named_parameters():
            parameter.requires_grad_(not name.startswith(frozen))
        self.further = nn.ModuleList(
            nn.Sequential(conv(inputs, width // 2, 1), nn.ReLU(), conv(width // 2, width, 3, stride), nn.ReLU())
            for inputs, (width, stride) in zip(widths[len(backbone_widths) - 1 :], further, strict=False)
        )
        self.heads = nn.ModuleList()
        for width, count in zip(widths, ANCHORS_PER_CELL, strict=True):
            head = conv(width, count * (len(classes) + 5))
            nn.init.normal_(head.weight, std=0.003)
            nn.init.constant_(head.get_parameter("bias")[4 :: len(classes) + 5], _BACKGROUND_LOGIT)
            self.heads.append(head)

    def forward(self, rgb: Tensor) -> _Outputs:
        """Run the detector on a batch.

        Args:
            rgb: (batch, 3, height, width) sRGB from 0 to 1.

        Returns:
            The (batch, anchors, classes + 1) logits with the background first, the (batch, anchors, 4) encoded
            boxes, and the side of each feature map.
        """
        return self._predict(self.feature_maps(rgb))

    def compile(self, *arguments: Any, **options: Any) -> None:
        """Compile the backbone alone, which is nearly all of the work and which `feature_maps` calls too.

        Args:
            *arguments: Those of `torch.compile`.
            **options: Its keywords.
        """
        self.backbone.compile(*arguments, **options)

    def feature_maps(self, rgb: Tensor) -> list[Tensor]:
        """Run the backbone alone.

        Args:
            rgb: (batch, 3, height, width) sRGB from 0 to 1.

        Returns:
            Its (batch, channels, rows, columns) maps, finest first.
        """
        maps: list[Tensor] = self.backbone(rgb if rgb.shape[2:] == (self.side_px,) * 2 else shrink(rgb, self.side_px))
        return maps

    def _predict(self, backbone_maps: Sequence[Tensor]) -> _Outputs:
        maps = list(backbone_maps)
        for layer in self.further:
            # On a CPU, bfloat16 gives NaN gradients to a strided kernel that overhangs a map of one cell.
            with torch.autocast("cpu", enabled=False):
                maps.append(layer(maps[-1].float()))
        # The maps' magnitudes differ a hundredfold, so each cell is normalised.
        cells = (each * (each.float().square().mean(1, keepdim=True) + 1e-6).rsqrt() for each in maps)
        rows = [head(each).permute(0, 2, 3, 1).flatten(1) for head, each in zip(self.heads, cells, strict=True)]
        outputs = torch.cat(rows, 1).float().unflatten(1, (-1, len(self.classes) + 5))
        return outputs[..., 4:], outputs[..., :4], tuple(each.shape[2] for each in maps)

    def loss(self, rgb: Tensor, corners: Tensor, classes: Tensor, negatives: bool = True) -> Tensor:
        """Return the detection loss on a batch.

        Args:
            rgb: (batch, 3, height, width) sRGB from 0 to 1.
            corners: (batch, objects, 4) true boxes, as fractions of the frame.
            classes: (batch, objects) class numbers. The number -1 marks padding.
            negatives: True gives the patch loss (HEGAN paper, Eq. 9), and False the target-focus loss (Eq. 11).

        Returns:
            A scalar tensor.
        """
        return self.loss_from_maps(self.feature_maps(rgb), corners, classes, negatives)

    def loss_from_maps(self, maps: Sequence[Tensor], corners: Tensor, classes: Tensor, negatives: bool) -> Tensor:
        """Return what `loss` does, without running the backbone again.

        Args:
            maps: What `feature_maps` gave for the pictures.
            corners: As in `loss`.
            classes: As in `loss`.
            negatives: As in `loss`.

        Returns:
            A scalar tensor.
        """
        logits, codes, grids = self._predict(maps)
        return detection_loss(logits, codes, *match(_anchors(grids, logits.device), corners, classes), negatives)

    def scored_boxes(self, rgb: Tensor) -> tuple[Tensor, Tensor]:
        """Return every anchor's box and scores, before non-maximum suppression.

        Args:
            rgb: (batch, 3, height, width) sRGB from 0 to 1.

        Returns:
            The (batch, anchors, 4) corners as fractions of the frame, and the (batch, anchors, classes) scores.
        """
        logits, codes, grids = self(rgb)
        return decode_outputs(logits, codes, _anchors(grids, rgb.device))

    @torch.no_grad()
    def detect(self, image: Array) -> Annotation:
        """Find the objects in a photo.

        Args:
            image: A (height, width, 3) sRGB photo of any size.

        Returns:
            Up to 100 objects after non-maximum suppression, as `mean_average_precision` takes them. Their `corners`
            are fractions of the frame, and their `scores` run from 0.01 to 1.
        """
        photo, device = as_rgb(image), next(self.parameters()).device
        square = from_images(resize_photo(photo, self.side_px, self.side_px))
        corners, scores = (each[0].cpu().numpy() for each in self.scored_boxes(square[None].to(device)))
        return select_objects(corners, scores, self.classes, (photo.shape[1], photo.shape[0]))
