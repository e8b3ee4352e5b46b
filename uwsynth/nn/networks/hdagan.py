"""HDAGAN's generator and discriminator. Equation numbers are those of the HDAGAN paper; docs/networks.md cites it."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from uwsynth.nn.images import resize, shrink
from uwsynth.nn.networks.layers import LEAKY_SLOPE, conv, instance_norm, leaky, patch_trunk, zeroed
from uwsynth.nn.networks.overview import Patches, Statistics, enlarge_boxes
from uwsynth.nn.networks.pixels import PixelNetwork, in_exact_tiles

_COARSE_LEVELS = 2
# A pixel of the result depends on the input within this many strides of the fine levels.
_MARGIN_STRIDES = 8
_MFDM_SIDE = 16
_MFDM_KERNELS = (11, 15, 17, 18)


class Carm(nn.Module):
    """The channel attention residual module, CARM (Eq. 2-6). It keeps its input's shape.

    With the leaky ReLU d and the sigmoid s::

        F  = conv1x1(concat(x, d(conv_k(x)) for each kernel size k))
        CA = s(conv1x1(d(conv1x1(mean(F)))))      one weight for each channel (Eq. 2-3)
        G  = CA F                                 (Eq. 4)
        PA = s(conv1x1(d(conv1x1(G))))            one weight for each pixel (Eq. 5)
        y  = x + PA G                             (Eq. 6, and the residual)

    Args:
        channels: The channels of the input and of the output.
        kernels: The sizes of the parallel convolutions. Each gives a quarter as many channels.
    """

    def __init__(self, channels: int, kernels: Sequence[int]) -> None:
        super().__init__()
        hidden = max(channels // 8, 4)
        self.branches = nn.ModuleList(conv(channels, channels // 4, kernel) for kernel in kernels)
        self.merge = conv(channels + len(kernels) * (channels // 4), channels, 1)
        self.channel_attention, self.pixel_attention = (
            nn.Sequential(conv(channels, hidden, 1), leaky(), conv(hidden, outputs, 1), nn.Sigmoid())
            for outputs in (channels, 1)
        )
        self.activation = leaky()

    def forward(self, x: Tensor, statistics: Statistics) -> Tensor:
        """Return y for (batch, channels, height, width) features x. `statistics` gives the whole picture's mean."""
        merged = self.merge(torch.cat([x, *(self.activation(branch(x)) for branch in self.branches)], 1))
        weighted = merged * self.channel_attention(statistics.mean(self, merged))
        return torch.addcmul(x, weighted, self.pixel_attention(weighted))


class Sosm(nn.Module):
    """The strengthen-operate-subtract module, SOSM (Eq. 7-8), which is one level of the decoder.

    With the leaky ReLU d::

        u = enlarge(conv1x1(deeper))
        z = skip + u                                                   strengthen
        g = enlarge(d(norm(conv1x1(d(norm(depthwise3x3(z)))))))        (Eq. 7; the depthwise stride is 2)
        y = z + g conv3x3(z) - u                                       operate (Eq. 8), and subtract

    Args:
        deeper: The channels of the level below.
        channels: The channels of the skip connection and of the output.
        gated: False makes it a plain U-Net level, ``y = d(conv3x3(z))``, for the ablation.
    """

    def __init__(self, deeper: int, channels: int, gated: bool) -> None:
        super().__init__()
        self.narrow, self.operate = conv(deeper, channels, 1), conv(channels, channels)
        self.gate = None
        if gated:
            self.gate = nn.Sequential(
                *(conv(channels, channels, 3, 2, groups=channels, bias=False), instance_norm(channels), leaky()),
                *(conv(channels, channels, 1, bias=False), instance_norm(channels), leaky()),
            )

    def forward(self, skip: Tensor, deeper: Tensor, statistics: Statistics) -> Tensor:
        """Return y, in the shape of `skip`, from the encoder's features and those of the level below."""
        enlarged = resize(self.narrow(deeper), skip.shape[2:])
        strengthened = skip + enlarged
        operated: Tensor = self.operate(strengthened)
        if self.gate is None:
            return functional.leaky_relu(operated, LEAKY_SLOPE)
        gate = strengthened
        for layer in self.gate:
            gate = statistics.run(layer, gate)
        # z - u is the skip connection, so there is nothing left to subtract.
        return torch.addcmul(skip, resize(gate, skip.shape[2:]), operated)


class _Overview(NamedTuple):
    """What the U-Net made of shrunk pictures. `coarse` is what its coarse levels pass up to its fine ones."""

    enhanced: Tensor
    coarse: Tensor
    statistics: Statistics


class HdaganGenerator(PixelNetwork, architecture="hdagan"):
    """A U-Net with CARM in its encoder and SOSM in its decoder (Section 3), which gives ``x + residual(x)``.

    The whole U-Net sees the picture shrunk to the working size. For a picture of another size, its fine levels, which
    are all but the two deepest, run again on the picture's own pixels. They take the statistics and the coarse levels'
    features from the first pass. So the colours do not depend on the size, and the detail is the network's own.

    Args:
        working_px: The side of the squares that it is trained on.
        widths: The channels of each level. Each level after the first halves the size.
        kernels: The sizes of CARM's parallel convolutions.
        carm: Whether the encoder has CARM.
        sosm: Whether the decoder has SOSM's gate.
    """

    def __init__(
        self,
        working_px: int,
        widths: Sequence[int],
        kernels: Sequence[int] = (3, 5, 7),
        carm: bool = True,
        sosm: bool = True,
    ) -> None:
        super().__init__(working_px=working_px, widths=list(widths), kernels=list(kernels), carm=carm, sosm=sosm)
        entries: list[list[nn.Module]] = [[conv(3, widths[0])]]
        for inputs, outputs in pairwise(widths):
            entries.append([conv(inputs, outputs, 3, 2, bias=False), instance_norm(outputs)])
        self.encoder = nn.ModuleList(
            nn.Sequential(*entry, leaky(), *([Carm(width, kernels)] if carm else []))
            for entry, width in zip(entries, widths, strict=True)
        )
        self.decoder = nn.ModuleList(Sosm(deeper, width, sosm) for deeper, width in pairwise(widths[::-1]))
        self.head = zeroed(conv(widths[0], 3))
        self._fine_levels = max(len(widths) - _COARSE_LEVELS, 1)
        self._stride = 2**self._fine_levels

    def forward(self, underwater: Tensor, patches: Patches | None = None) -> Tensor:
        """Enhance pictures in one pass. At the working size, this is the plain U-Net.

        Args:
            underwater: (batch, 3, height, width) sRGB from 0 to 1.
            patches: For training, patches of the first of these pictures. Both must have the working size.

        Returns:
            The enhanced pictures, followed in the batch by the enhanced patches. They are not clipped.
        """
        if patches is not None:
            overview = self._run_unet(underwater)
            return torch.cat([overview.enhanced, self._run_fine_levels(patches, overview)])
        overview = self._run_unet(shrink(underwater, self.working_px))
        height, width = underwater.shape[2:]
        return self._enhance_region(underwater, overview, slice(0, height), slice(0, width))

    def generate(self, images: Tensor) -> Tensor:
        """Return what `forward` does, in tiles whose margins hold all that their pixels depend on."""
        overview = self._run_unet(shrink(images, self.working_px))
        return in_exact_tiles(partial(self._enhance_region, images, overview), images, _MARGIN_STRIDES * self._stride)

    def enhance_small(self, small: Tensor) -> Tensor:
        """Run the plain U-Net."""
        return self._run_unet(small).enhanced

    def _run_unet(self, small: Tensor) -> _Overview:
        statistics = Statistics()
        *skips, features = self._encode(small, len(self.encoder), statistics)
        coarse = features
        for level in self.decoder:
            if len(skips) == self._fine_levels:
                coarse = features
            features = level(skips.pop(), features, statistics)
        return _Overview(small + self.head(features), coarse, statistics)

    def _run_fine_levels(self, patches: Patches, overview: _Overview) -> Tensor:
        skips = self._encode(patches.pixels, self._fine_levels, overview.statistics)
        height, width = skips[-1].shape[2:]
        features = enlarge_boxes(overview.coarse, patches.boxes, height, width)
        for level in list(self.decoder)[-self._fine_levels :]:
            features = level(skips.pop(), features, overview.statistics)
        residual: Tensor = self.head(features)
        return patches.pixels + residual

    def _enhance_region(self, images: Tensor, overview: _Overview, rows: slice, columns: slice) -> Tensor:
        region = images[:, :, rows, columns]
        height, width = region.shape[2:]
        # Each level must halve the size exactly, or enlarging its features would stretch them.
        right, below = -width % self._stride, -height % self._stride
        padded = functional.pad(region, (0, right, 0, below), "replicate").contiguous(memory_format=torch.channels_last)
        edges_px = columns.start, rows.start, columns.stop + right, rows.stop + below
        sides_px = (images.shape[3], images.shape[2]) * 2
        box = _as_tensor(edges_px, images) / _as_tensor(sides_px, images)
        patches = Patches(padded, box.expand(images.shape[0], 4))
        return self._run_fine_levels(patches, overview)[:, :, :height, :width]

    def _encode(self, pictures: Tensor, levels: int, statistics: Statistics) -> list[Tensor]:
        """Return the features of the encoder's first levels."""
        skips, features = [], 2 * pictures - 1
        for level in list(self.encoder)[:levels]:
            for layer in level.children():
                features = layer(features, statistics) if isinstance(layer, Carm) else statistics.run(layer, features)
            skips.append(features)
        return skips


def _as_tensor(lengths: Sequence[int], like: Tensor) -> Tensor:
    """Stack numbers in a way that keeps them free in an exported graph."""
    return torch.stack([torch.scalar_tensor(length, device=like.device) for length in lengths])


class Mfdm(nn.Module):
    """The multi-scale feature discrimination module, MFDM (Section 3.3).

    It gives ``conv1x1(concat(d(deconv(d(conv_k(x)))) for each k))``, where d is the leaky ReLU. On a 16x16 map padded
    by 1, the kernel sizes k of 11, 15, 17 and 18 judge grids of 8, 4, 2 and 1. Each deconvolution returns to 16x16.
    """

    def __init__(self, channels: int) -> None:
        super().__init__()
        hidden = channels // 4
        factors = [_MFDM_SIDE // (_MFDM_SIDE + 3 - kernel) for kernel in _MFDM_KERNELS]
        self.scales = nn.ModuleList(
            nn.Sequential(
                nn.Conv2d(channels, hidden, kernel, padding=1),
                leaky(),
                nn.ConvTranspose2d(hidden, hidden, factor, factor),
                leaky(),
            )
            for kernel, factor in zip(_MFDM_KERNELS, factors, strict=True)
        )
        self.fuse = conv(len(_MFDM_KERNELS) * hidden, 1, 1)

    def forward(self, features: Tensor) -> Tensor:
        """Return (batch, 1, 16, 16) logits for features of any size."""
        features = resize(features, (_MFDM_SIDE, _MFDM_SIDE))
        logits: Tensor = self.fuse(torch.cat([scale(features) for scale in self.scales], 1))
        return logits


class HdaganDiscriminator(nn.Module):
    """A conditional PatchGAN that ends in MFDM.

    Args:
        width: The channels of its first layer.
        mfdm: False puts a 1x1 convolution in MFDM's place, for the ablation.
    """

    def __init__(self, width: int = 32, mfdm: bool = True) -> None:
        super().__init__()
        judge = Mfdm(2 * width) if mfdm else conv(2 * width, 1, 1)
        self.layers = nn.Sequential(patch_trunk(6, width), conv(8 * width, 2 * width, 1), leaky(), judge)

    def forward(self, underwater: Tensor, candidate: Tensor) -> Tensor:
        """Return a map of logits that `candidate` is the true clear picture. Both inputs are sRGB from 0 to 1."""
        logits: Tensor = self.layers(2 * torch.cat([underwater, candidate], 1) - 1)
        return logits
