"""Running the Numba back end's code on a batch of tensors, frame by frame on the CPU."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from uwsynth.core.arrays import Array, Floats, Image
from uwsynth.core.boxes import Boxes
from uwsynth.core.scene import Intrinsics, Scene
from uwsynth.cpu.render import render
from uwsynth.nn.images import to_bytes
from uwsynth.prepare.framing import frame_scene
from uwsynth.water.conditions import Conditions

# A frame with no depth at all gets this one, because refusing it would lose the whole batch.
_NOMINAL_DEPTH_M = 3.0
# Smaller frames spend their time in Python, where threads only wait for each other.
_PIXELS_WORTH_THREADS = 200_000


def render_frames(
    rgb: Tensor, depth_m: Tensor, camera: Intrinsics, batch: Sequence[Conditions], boxes: Sequence[Array]
) -> tuple[Tensor, Tensor, Tensor]:
    """Render each frame with `uw.render`, which is many times as fast as PyTorch on a CPU but has no gradients.

    Args:
        rgb: (batch, 3, height, width) sRGB photos, as uint8 or as floats from 0 to 1.
        depth_m: (batch, 1, rows, columns) z-depth in metres, which may have holes.
        camera: The camera of all the frames.
        batch: The conditions for each frame. Their `trim` and `size` are ignored.
        boxes: For each frame, (objects, 4) corners in pixels.

    Returns:
        The underwater and the clear pictures as floats from 0 to 1, and the (batch, 1, height, width) ranges in metres.
    """
    photos, depths_m = _on_host(rgb, depth_m)
    underwater, clear_levels = np.empty((2, *rgb.shape), np.uint8)
    range_m = np.empty((len(rgb), 1, *rgb.shape[2:]), np.float32)

    def render_one(index: int) -> None:
        labels = Boxes(boxes[index], np.zeros(len(boxes[index]), np.int64))
        scene = _scene(photos[index], depths_m[index], intrinsics=camera, boxes=labels)
        pair = render(scene, replace(batch[index], trim=False, size=None))
        underwater[index], clear_levels[index] = pair.underwater.transpose(2, 0, 1), pair.clear.transpose(2, 0, 1)
        range_m[index] = pair.range_m

    _for_each_frame(render_one, photos)
    clear = torch.from_numpy(clear_levels).to(torch.promote_types(rgb.dtype, torch.float32)).div_(255)
    for index, conditions in enumerate(batch):
        # A photo that the conditions leave alone is returned as it came, not rounded to 8 bits.
        changed = conditions.level or conditions.dry or conditions.open_water or conditions.look != "scene"
        if rgb.is_floating_point() and not changed:
            clear[index] = rgb[index]
    return torch.from_numpy(underwater).float().div_(255), clear, torch.from_numpy(range_m).to(clear.dtype)


def fill_frames(rgb: Tensor, depth_m: Tensor) -> Floats:
    """Return the depth maps that `render_frames` would use: without holes, and at the photos' size.

    Args:
        rgb: (batch, 3, height, width) photos on any device. Their edges guide the filling.
        depth_m: (batch, 1, rows, columns) z-depth in metres, on any device.

    Returns:
        (batch, 1, height, width) z-depth in metres.
    """
    photos, depths_m = _on_host(rgb, depth_m)
    filled_m = np.empty((len(rgb), 1, *rgb.shape[2:]), np.float32)

    def fill_one(index: int) -> None:
        filled_m[index] = frame_scene(_scene(photos[index], depths_m[index]), trim=False, size=None).depth_m

    _for_each_frame(fill_one, photos)
    return filled_m


def _on_host(rgb: Tensor, depth_m: Tensor) -> tuple[Image, Floats]:
    return to_bytes(rgb).cpu().numpy(), depth_m.detach().float().cpu().numpy()[:, 0]


def _scene(channels: Image, depth_m: Floats, **fields: Any) -> Scene:
    if not ((depth_m > 0) & (depth_m < np.inf)).any():
        depth_m = np.full_like(depth_m, _NOMINAL_DEPTH_M)
    # Stacking the channels is several times as fast as copying a transposed array.
    return Scene(np.stack(list(channels), 2), depth_m, outdoor=False, **fields)


def _for_each_frame(work: Callable[[int], None], photos: Image) -> None:
    threads = min(torch.get_num_threads(), len(photos)) if photos[0, 0].size >= _PIXELS_WORTH_THREADS else 1
    with ThreadPoolExecutor(threads) as pool:
        list((pool.map if threads > 1 else map)(work, range(len(photos))))
