"""The part of rendering a corpus that a GPU does, on batches of frames from any scenes."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from uwsynth.core.arrays import Array, Floats, Image
from uwsynth.core.scene import Intrinsics
from uwsynth.cpu.render import photograph
from uwsynth.cpu.submerged import SubmergedScene
from uwsynth.nn.devices import send
from uwsynth.nn.images import as_byte_batch, from_images, shrink, to_images
from uwsynth.nn.networks.huism import Huism
from uwsynth.nn.operators.blur import plan_blur
from uwsynth.nn.operators.water import Water, submerge
from uwsynth.nn.performance import mixed_precision
from uwsynth.water.conditions import Conditions
from uwsynth.water.optics import blur_sigmas_px

# Launching a batch's operators takes the host as long for one frame as for many.
MAX_BATCH = 16
PIXELS_PER_BATCH = 5_000_000


def batch_size(shape: Sequence[int]) -> int:
    """Return how many frames of this height and width make a batch, whose memory then has a bound."""
    return min(max(PIXELS_PER_BATCH // (shape[0] * shape[1]), 1), MAX_BATCH)


class InAirFrame(NamedTuple):
    """What a device needs to render the physics of one pair."""

    clear: Image
    range_m: Floats
    conditions: Conditions
    camera: Intrinsics

    @classmethod
    def of(cls, submerged: SubmergedScene) -> "InAirFrame":
        """Take the frame from a scene in its water."""
        return cls(submerged.in_air.clear, submerged.range_m, submerged.conditions, submerged.in_air.camera)

    @property
    def kind(self) -> Hashable:
        """What the frames of a batch must have in common. A batch's blurs share one cell size and one radius."""
        shape, sigmas_px = self.range_m.shape, blur_sigmas_px(self.conditions, self.camera.focal_px)
        plans = (plan_blur(sigma_px, max(shape), torch.device("cpu")) for sigma_px in sigmas_px[:, None])
        return shape, *(plan and (plan.cell_px, plan.taps.shape[1]) for plan in plans)


class PhysicsFrame(NamedTuple):
    """What a device needs to refine one pair with HUISM."""

    physics: Image
    small_clear: Image
    """The clear picture, at the size that the CNN sees."""
    conditions: Conditions

    @classmethod
    def of(cls, submerged: SubmergedScene, working_px: int) -> "PhysicsFrame":
        """Render the physics with Numba, which takes a worker less time than sending the ranges would."""
        small_clear = to_images(shrink(as_byte_batch(submerged.in_air.clear), working_px))[0]
        return cls(photograph(submerged), small_clear, submerged.conditions)

    @property
    def kind(self) -> Hashable:
        """What the frames of a batch must have in common."""
        return self.physics.shape


def torch_physics(frames: Sequence[InAirFrame], device: torch.device, huism: Huism | None) -> tuple[Tensor, Tensor]:
    """Return the underwater and the clear pictures of frames of one size, as floats on the device."""
    pictures, ranges_m, conditions, cameras = zip(*frames, strict=True)
    clear, range_m = from_images(_stack_on(device, pictures)), _stack_on(device, ranges_m)[:, None]
    water = Water.of(conditions, cameras, clear.shape, device)
    return (huism.physics if huism else submerge)(clear, range_m, water), clear


@torch.no_grad()
def submerge_frames(frames: Sequence[InAirFrame], device: torch.device) -> list[Image]:
    """Return the underwater picture of each frame. The frames are of one `kind`."""
    return list(to_images(torch_physics(frames, device, None)[0]))


@torch.no_grad()
def refine_frames(frames: Sequence[PhysicsFrame], device: torch.device, huism: Huism) -> list[Image]:
    """Return HUISM's picture of each frame. The frames are of one `kind`, and `huism` is on the device."""
    pictures, small_clear, conditions = zip(*frames, strict=True)
    # A batch's size changes the CNN's rounding, so a short batch is filled up with copies of its last frame.
    size, last = batch_size(pictures[0].shape), len(frames) - 1
    filled = torch.arange(size, device=device).clamp(max=last)
    physics, clear = (from_images(_stack_on(device, each)[filled]) for each in (pictures, small_clear))
    with mixed_precision(device, wide=False):
        refined = huism.refine(physics, clear, [conditions[min(index, last)] for index in range(size)])
    return list(to_images(refined[: len(frames)]))


def _stack_on(device: torch.device, arrays: Sequence[Array]) -> Tensor:
    return send(np.stack(arrays), device)
