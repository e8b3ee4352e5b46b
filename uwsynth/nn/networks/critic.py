"""The discriminators of HUISM and HEGAN, and the pool of fakes that they learn from."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from uwsynth.nn.losses.adversarial import least_squares_loss, logistic_critic_loss, logistic_generator_loss
from uwsynth.nn.networks.layers import colour_statistics, conv, leaky, patch_trunk
from uwsynth.nn.networks.texture import BANDS, WINDOW_COVERAGE, blur_by_octaves, sharpness

POOL_SIZE = 50
# Without noise, a critic of so few numbers soon memorises each real photo, and its gradient is of no use.
_SUMMARY_NOISE = 0.3
_FLOOR_BANDS, _FLOOR_CELLS_PER_SIDE, _FLOOR_CELLS = 2, 8, 8


class PatchCritic(nn.Module):
    """CycleGAN's discriminator, a PatchGAN (Isola et al., 2017), with the log loss of the paper's Eq. 13 and 16.

    Args:
        inputs: The channels of the pictures: 3 for RGB, or 4 with range.
        width: The channels of the first layer.
    """

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(patch_trunk(inputs, width), conv(8 * width, 1))

    def forward(self, images: Tensor) -> Tensor:
        """Return a map of logits that each patch of (batch, inputs, side, side) pictures from 0 to 1 is real."""
        logits: Tensor = self.layers((2 * images - 1).contiguous(memory_format=torch.channels_last))
        return logits

    def generator_loss(self, fake: Tensor) -> Tensor:
        """Return the loss that teaches a generator to make a batch of pictures pass as real."""
        return logistic_generator_loss(self(fake))

    def critic_loss(self, real: Tensor, fake: Tensor) -> Tensor:
        """Return the loss that teaches this critic to tell two batches of pictures apart."""
        return logistic_critic_loss(self(real), self(fake))


class SummaryCritic(nn.Module):
    """This project's discriminator for short runs, which judges a summary of the whole picture by least squares.

    A PatchGAN can tell a room from a seabed whatever the water looks like, and its instance norm hides overall colour
    and contrast. Here, one judge sees each channel's mean and deviation. Another sees the picture's `sharpness`, its
    noise floor, and ``log(mean(abs(filter * x)))`` for learned filters.

    Args:
        inputs: The channels of the pictures: 3 for RGB, or 4 with range.
        width: The number of learned filters.
    """

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.texture = conv(inputs, width, 5, 2, bias=False)
        # A site may have a texture that no room can match. One judge would then stop caring about colour.
        self.judges = nn.ModuleList(
            nn.Sequential(conv(count, 128, 1), leaky(), conv(128, 128, 1), leaky(), conv(128, 1, 1))
            for count in (2 * inputs, BANDS + _FLOOR_BANDS + width)
        )

    def forward(self, images: Tensor) -> Tensor:
        """Return both judges' scores for (batch, inputs, side, side) pictures. They learn 1 for real and 0 for fake."""
        centred = (2 * images - 1).contiguous(memory_format=torch.channels_last)
        # Filters without a mean see texture alone.
        filters = self.texture.weight - self.texture.weight.mean((2, 3), keepdim=True)
        responses = nn.functional.conv2d(centred, filters, stride=2).abs().float()
        texture = (responses.mean((2, 3), keepdim=True) + 1e-3).log() + 4
        octaves = blur_by_octaves(images[:, :3].mean(1, keepdim=True), WINDOW_COVERAGE)
        summaries = colour_statistics(images), torch.cat([sharpness(octaves), _noise_floor(octaves), texture], 1)
        noisy = (summary + _SUMMARY_NOISE * torch.randn_like(summary) for summary in summaries)
        return torch.cat([judge(summary) for judge, summary in zip(self.judges, noisy, strict=True)], 1)

    def generator_loss(self, fake: Tensor) -> Tensor:
        """Return the loss that teaches a generator to make a batch of pictures pass as real."""
        return least_squares_loss(self(fake), 1)

    def critic_loss(self, real: Tensor, fake: Tensor) -> Tensor:
        """Return the loss that teaches this critic to tell two batches of pictures apart."""
        return (least_squares_loss(self(real), 1) + least_squares_loss(self(fake), 0)) / 2


def _noise_floor(octaves: Sequence[Tensor]) -> Tensor:
    """Return the log strength of the finest bands in the flattest cells of grey pictures, as (batch, bands, 1, 1).

    A camera's grain shows there, and a seabed's texture does not. Without this, grain could pass for coral.
    """
    bands = torch.cat(list(octaves[: _FLOOR_BANDS + 1]), 1).diff(dim=1).abs()
    cells = nn.functional.avg_pool2d(bands, bands.shape[2] // _FLOOR_CELLS_PER_SIDE).flatten(2)
    flattest = cells.topk(_FLOOR_CELLS, largest=False).values.mean(2)
    return 2 * (flattest[:, :, None, None] + 5e-4).log() + 12


class Pool(nn.Module):
    """A history of generated pictures, so that a critic does not forget them (as in CycleGAN, Zhu et al., 2017).

    The pictures are buffers, so a checkpoint holds them.

    Args:
        channels: The channels of each picture.
        side: Their height and width.
    """

    kept: Tensor
    seen: Tensor

    def __init__(self, channels: int, side: int) -> None:
        super().__init__()
        self.register_buffer("kept", torch.zeros(POOL_SIZE, channels, side, side, dtype=torch.float16))
        self.register_buffer("seen", torch.zeros((), dtype=torch.int64))

    def exchange(self, fakes: Tensor) -> Tensor:
        """Store a batch, and return one to show the critic. Once the pool is full, about half of that is old."""
        # Nothing here branches on a tensor, which would wait for the GPU.
        fresh, rest = fakes[:POOL_SIZE].detach(), fakes[POOL_SIZE:].detach()
        numbers = self.seen + torch.arange(len(fresh), device=fakes.device)
        full = self.seen >= POOL_SIZE
        slots = torch.where(full, torch.randperm(POOL_SIZE, device=fakes.device)[: len(fresh)], numbers % POOL_SIZE)
        swapped = full & (torch.rand(len(fresh), 1, 1, 1, device=fakes.device) < 0.5)
        old = self.kept[slots]
        self.kept[slots] = torch.where(swapped | ~full, fresh.half(), old)
        self.seen += len(fresh)
        return torch.cat([torch.where(swapped, old, fresh), rest])
