"""Preparing a batch of raw RGB-D frames as `uwsynth.prepare` prepares one scene."""

import cv2
import numpy as np
import torch
from torch import Tensor

from uwsynth.core.scene import Intrinsics
from uwsynth.nn.devices import send
from uwsynth.nn.images import resize
from uwsynth.nn.numba_batch import fill_frames
from uwsynth.nn.operators.water import Water, interpolate_rows, per_sample
from uwsynth.prepare.drying import drying_curves
from uwsynth.prepare.levelling import levelling_curves
from uwsynth.prepare.placement import median_stride
from uwsynth.water.optics import OPEN_WATER_FROM_M

_HISTOGRAM_PIXELS = 75_000


def complete_depth(rgb: Tensor, depth_m: Tensor) -> Tensor:
    """Return depth maps without holes, at the photos' size and on the photos' device.

    The frames that have holes or need enlarging go to the CPU, where `prepare.holes` fills them as it does for the
    Numba back end. Finding them makes the CPU wait once for the depth's device. So whole depth that is given on the
    CPU causes no wait at all.

    Gradients reach the measured depths. A filled hole is a constant, and enlarging has the gradient of bilinear
    interpolation.

    Args:
        rgb: (batch, 3, height, width) photos, as uint8 or as floats from 0 to 1.
        depth_m: (batch, 1, rows, columns) z-depth in metres, on the photos' device or on the CPU. Zero, negative
            values, NaN and infinity are holes.

    Returns:
        (batch, 1, height, width) z-depth in metres.
    """
    size, device = rgb.shape[2:], rgb.device
    if depth_m.shape[2:].numel() < size.numel():
        filled_m = send(fill_frames(rgb, depth_m), device)
        return _with_gradient_of(filled_m, depth_m, size)
    nearest_m, farthest_m = depth_m.detach().amin((1, 2, 3)), depth_m.detach().amax((1, 2, 3))
    whole = ((nearest_m > 0) & (farthest_m < torch.inf)).cpu().numpy()  # A NaN fails both comparisons.
    resized_m = _sample_nearest(send(depth_m, device), size)
    if whole.all():
        return resized_m
    resized_m = resized_m.to(torch.promote_types(depth_m.dtype, torch.float32))
    with_holes = np.flatnonzero(~whole)
    frames = send(with_holes, device)
    filled_m = send(fill_frames(rgb[frames], depth_m[send(with_holes, depth_m.device)]), device)
    if resized_m.requires_grad:
        filled_m = _with_gradient_of(filled_m, resized_m[frames], size)
    return resized_m.index_copy(0, frames, filled_m.to(resized_m.dtype))


def _with_gradient_of(filled_m: Tensor, depth_m: Tensor, size: torch.Size) -> Tensor:
    """Return the values of `filled_m`, with the gradient of the measured depths resized bilinearly."""
    if not depth_m.requires_grad:
        return filled_m
    measured_m = torch.where((depth_m > 0) & (depth_m < torch.inf), depth_m, 0)
    return filled_m + resize(send(measured_m - measured_m.detach(), filled_m.device), size)


def _sample_nearest(depth_m: Tensor, size: torch.Size) -> Tensor:
    """Shrink by picking the pixels that OpenCV picks for the Numba back end. PyTorch breaks ties another way."""
    for axis, length in enumerate(size, 2):
        if depth_m.shape[axis] != length:
            indices = np.arange(depth_m.shape[axis], dtype=np.int32)[None]
            picked = cv2.resize(indices, (length, 1), interpolation=cv2.INTER_NEAREST_EXACT)[0]
            depth_m = depth_m.index_select(axis, send(picked, depth_m.device))
    return depth_m


def level(rgb: Tensor, water: Water) -> Tensor:
    """Remove a room's tint and dim exposure, or old water, from the photos whose conditions ask for it.

    Each channel becomes ``f(x)``, where the curve f comes from the photo's histogram by
    `prepare.levelling.levelling_curves` or `prepare.drying.drying_curves`. Drying then mixes the channels.
    Gradients pass through the curve, and not into the histogram.

    Args:
        rgb: (batch, 3, height, width) sRGB from 0 to 1.
        water: The conditions of each photo.

    Returns:
        Photos of the same shape and range.
    """
    stride = max(int((rgb.shape[2] * rgb.shape[3] / _HISTOGRAM_PIXELS) ** 0.5), 1)
    position = (rgb * 255).nan_to_num().clamp(0, 255)
    levels = position.detach()[:, :, ::stride, ::stride].round().long().flatten(2)
    histogram = rgb.new_zeros(len(rgb), 3, 256).scatter_add(2, levels, torch.ones_like(levels, dtype=rgb.dtype))
    curves = levelling_curves(histogram, water.level_mean[:, None], water.level_cool[:, None], torch)
    drying, mixing = drying_curves(histogram, water.level_mean[:, None], torch)
    dried = water.dry[:, None, None] > 0
    planes = interpolate_rows(torch.where(dried, drying, curves), position)
    mixed = torch.einsum("bij,bjyx->biyx", mixing, planes)
    return torch.where(per_sample(water.level_mean > 0), torch.where(dried[..., None], mixed, planes), rgb)


def place(depth_m: Tensor, camera: Intrinsics, water: Water) -> Tensor:
    """Turn z-depth into range along each ray, and scale it as the conditions ask.

    The range is ``z = k d sqrt(1 + ((x - cx) / fx)^2 + ((y - cy) / fy)^2)`` for the depth d at the pixel (x, y).
    `prepare.placement.range_scale` defines the factor k. The UWCNN formula leaves out the square root.

    Args:
        depth_m: (batch, 1, height, width) z-depth in metres, without holes.
        camera: The camera of all the frames.
        water: The conditions of each frame.

    Returns:
        Ranges in metres, of the same shape.
    """
    down, across = (torch.arange(side, dtype=depth_m.dtype, device=depth_m.device) for side in depth_m.shape[2:])
    rays = (1 + ((across - camera.cx) / camera.fx) ** 2 + ((down[:, None] - camera.cy) / camera.fy) ** 2).sqrt()
    range_m = depth_m * torch.where(per_sample(water.linear), rays, 1)
    median_m, farthest_m = _median_and_farthest_m(range_m)
    # This finds 1 / k and not k, so that a limit of infinity has a gradient of zero.
    divisors = torch.stack([median_m, farthest_m, torch.ones_like(median_m)], 1) / water.placement
    return range_m / per_sample(divisors.amax(1))


def _median_and_farthest_m(range_m: Tensor) -> tuple[Tensor, Tensor]:
    """Return what `prepare.placement.median_and_farthest_m` does, for each frame and with no branch on a value."""
    stride = median_stride(range_m.shape[2] * range_m.shape[3])
    sample_m, largest_m = range_m[:, :, ::stride, ::stride].flatten(1), range_m.amax((1, 2, 3))
    near = sample_m < OPEN_WATER_FROM_M
    partly_open = (largest_m >= OPEN_WATER_FROM_M) & near.any(1)
    counted = near | ~partly_open[:, None]
    # PyTorch's own median is not deterministic on CUDA, and takes the lower of two middle values.
    ascending_m = torch.where(counted, sample_m, torch.inf).sort(1).values
    median_m = ascending_m.gather(1, counted.sum(1, keepdim=True) // 2)[:, 0]
    return median_m, torch.where(partly_open, torch.where(near, sample_m, 0).amax(1), largest_m)
