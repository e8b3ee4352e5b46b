"""Running the Numba back end's code on a batch of tensors, frame by frame on the CPU."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import replace
from itertools import compress
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor

from uwsynth.core.arrays import Array, Floats, Image
from uwsynth.core.boxes import Boxes
from uwsynth.core.scene import Intrinsics, Scene
from uwsynth.cpu.photo import submerge_photo
from uwsynth.cpu.render import Pair, photograph
from uwsynth.cpu.submerged import submerge_scene
from uwsynth.nn.images import to_bytes
from uwsynth.prepare.framing import frame_scene
from uwsynth.prepare.objects import Objects
from uwsynth.water.conditions import Conditions

# A frame with no depth at all gets this one, because refusing it would lose the whole batch.
_NOMINAL_DEPTH_M = 3.0
# Smaller frames spend their time in Python, where threads only wait for each other.
_PIXELS_WORTH_THREADS = 200_000


def render_frames(
    rgb: Tensor,
    depth_m: Tensor | None,
    camera: Intrinsics,
    batch: Sequence[Conditions | None],
    objects: Sequence[Objects],
) -> tuple[Tensor, Tensor, Tensor, list[Conditions | None]]:
    """Render each frame as `uw.render` does, which is many times as fast as PyTorch on a CPU but has no gradients.

    Args:
        rgb: (batch, 3, height, width) sRGB photos, as uint8 or as floats from 0 to 1.
        depth_m: (batch, 1, rows, columns) z-depth in metres, which may have holes. None makes depth up.
        camera: The camera of all the frames.
        batch: The conditions for each frame, whose `trim` and `size` are ignored. None leaves a frame alone.
        objects: What is labelled in each frame.

    Returns:
        The underwater and the clear pictures as floats from 0 to 1, the (batch, 1, height, width) ranges in metres,
        and the conditions that were used.
    """
    photos, depths_m = _photos_on_host(rgb), None if depth_m is None else _depths_on_host(depth_m)
    underwater, clear = np.empty(rgb.shape, np.float32), np.empty(rgb.shape, np.float32)
    range_m, used = np.empty((len(rgb), 1, *rgb.shape[2:]), np.float32), list(batch)

    def render_one(index: int) -> None:
        if not (conditions := batch[index]):
            range_m[index] = 0
            return
        photo, corners_px = _to_pixels(photos[index]), objects[index].corners_px
        if depths_m is None:
            submerged = submerge_photo(photo, conditions, objects[index], camera)
            used[index] = submerged.conditions
        else:
            scene = _scene(
                photo, depths_m[index], intrinsics=camera, boxes=Boxes(corners_px, np.zeros(len(corners_px), int))
            )
            submerged = submerge_scene(scene, replace(conditions, trim=False, size=None))
        pair = Pair.of(submerged, photograph(submerged))
        _to_planes(pair.underwater, underwater[index])
        _to_planes(pair.clear, clear[index])
        range_m[index, 0] = submerged.range_m

    _for_each_frame(render_one, photos)
    pictures = _with_photos(underwater, rgb, [not each for each in batch])
    scenes = _with_photos(clear, rgb, [not (each and _changes_clear(each)) for each in batch])
    return pictures, scenes, torch.from_numpy(range_m).to(scenes.dtype), used


def photograph_frames(
    rgb: Tensor, camera: Intrinsics, batch: Sequence[Conditions | None], objects: Sequence[Objects]
) -> Tensor:
    """Return only the underwater pictures that `render_frames` gives for photos with no depth."""
    photos, underwater = _photos_on_host(rgb), np.empty(rgb.shape, np.float32)

    def photograph_one(index: int) -> None:
        if conditions := batch[index]:
            submerged = submerge_photo(_to_pixels(photos[index]), conditions, objects[index], camera)
            _to_planes(photograph(submerged), underwater[index])

    _for_each_frame(photograph_one, photos)
    return _with_photos(underwater, rgb, [not each for each in batch])


def fill_frames(rgb: Tensor, depth_m: Tensor) -> Floats:
    """Return the depth maps that `render_frames` would use: without holes, and at the photos' size.

    Args:
        rgb: (batch, 3, height, width) photos on any device. Their edges guide the filling.
        depth_m: (batch, 1, rows, columns) z-depth in metres, on any device.

    Returns:
        (batch, 1, height, width) z-depth in metres.
    """
    photos, depths_m = _photos_on_host(rgb), _depths_on_host(depth_m)
    filled_m = np.empty((len(rgb), 1, *rgb.shape[2:]), np.float32)

    def fill_one(index: int) -> None:
        scene = _scene(_to_pixels(photos[index]), depths_m[index])
        filled_m[index] = frame_scene(scene, trim=False, size=None).depth_m

    _for_each_frame(fill_one, photos)
    return filled_m


def _changes_clear(conditions: Conditions) -> bool:
    return bool(conditions.level or conditions.dry or conditions.open_water or conditions.look != "scene")


def _with_photos(pictures: Floats, rgb: Tensor, is_kept: Sequence[bool]) -> Tensor:
    """Return pictures as a tensor, with some of the photos in their place. Those are not rounded to 8 bits."""
    tensor = torch.from_numpy(pictures).to(torch.promote_types(rgb.dtype, torch.float32))
    for index in compress(range(len(rgb)), is_kept):
        tensor[index] = rgb[index] if rgb.is_floating_point() else rgb[index] / 255
    return tensor


def _photos_on_host(rgb: Tensor) -> Array:
    """Return (batch, 3, height, width) float32 or uint8. A GPU's photos come as bytes, which are less to transfer."""
    return (rgb.detach() if rgb.is_cpu and rgb.dtype == torch.float32 else to_bytes(rgb).cpu()).numpy()


def _depths_on_host(depth_m: Tensor) -> Floats:
    return depth_m.detach().float().cpu().numpy()[:, 0]


def _to_pixels(planes: Array) -> Image:
    """Convert (3, height, width) uint8 or float32 in any memory layout to (height, width, 3) uint8."""
    if (pixels := planes.transpose(1, 2, 0)).flags.c_contiguous:
        return _to_levels(pixels)
    # Merging the planes is several times as fast as copying a transposed array.
    return np.asarray(cv2.merge([_to_levels(plane) for plane in planes]), np.uint8)


def _to_levels(values: Array) -> Image:
    if values.dtype == np.uint8:
        return values
    return np.asarray(cv2.addWeighted(values, 255, values, 0, 0, dtype=cv2.CV_8U), np.uint8)  # This rounds and clips.


def _to_planes(rgb: Image, planes: Floats) -> None:
    """Write (height, width, 3) uint8 into (3, height, width) floats from 0 to 1."""
    for levels, plane in zip(cv2.split(rgb), planes, strict=True):
        cv2.addWeighted(levels, 1 / 255, levels, 0, 0, plane, cv2.CV_32F)


def _scene(rgb: Image, depth_m: Floats, **fields: Any) -> Scene:
    if not ((depth_m > 0) & (depth_m < np.inf)).any():
        depth_m = np.full_like(depth_m, _NOMINAL_DEPTH_M)
    return Scene(rgb, depth_m, outdoor=False, **fields)


def _for_each_frame(work: Callable[[int], None], photos: Array) -> None:
    threads = min(torch.get_num_threads(), len(photos)) if photos[0, 0].size >= _PIXELS_WORTH_THREADS else 1
    with ThreadPoolExecutor(threads) if threads > 1 else nullcontext() as pool:
        list((pool.map if pool else map)(work, range(len(photos))))
