"""`RandomUnderwater` gives the same pictures with Numba as with PyTorch, whatever the depth maps are like."""

from contextlib import nullcontext

import cv2
import numpy as np
import pytest
import torch
from helpers import example, load, slope, texture

import uwsynth as uw
from uwsynth.nn import RandomUnderwater
from uwsynth.nn.images import from_images, to_images
from uwsynth.nn.operators import preparation


def assert_alike(photo, depth_m, recipe="field", most_levels=3):
    rgb = (photo if torch.is_tensor(photo) else from_images(photo)).expand(2, -1, -1, -1)
    depth_m = torch.tensor(np.ascontiguousarray(depth_m)).expand(2, -1, -1)
    numba, eager = (RandomUnderwater(recipe, fuse=fuse)(rgb, depth_m) for fuse in (None, False))
    torch.testing.assert_close(eager.range_m, numba.range_m, rtol=1e-5, atol=0)
    difference = np.abs(to_images(eager.underwater).astype(int) - to_images(numba.underwater))
    assert difference.max() <= most_levels
    assert difference.mean() < 0.35


@pytest.mark.parametrize("step", [1, 4])
@pytest.mark.parametrize(("name", "units_per_m"), [("tum", 5000), ("nyu-holes", 1000), ("kitti", 256)])
def test_real_frames_with_holes(real_data, name, units_per_m, step):
    photo, depth = (min((real_data / "layouts" / name / kind).iterdir()) for kind in ("rgb", "depth"))
    assert_alike(load(photo), cv2.imread(depth, cv2.IMREAD_UNCHANGED)[::step, ::step] / np.float32(units_per_m))


@pytest.mark.parametrize("holes", [False, True])
@pytest.mark.parametrize("depth_size", [(160, 120), (40, 30), (320, 240), (281, 211)])
def test_depth_of_any_size(depth_size, holes):
    scene = example("desk")
    depth_m = cv2.resize(scene.depth_m, depth_size, interpolation=cv2.INTER_NEAREST)
    assert np.isnan(depth_m).any()
    assert_alike(cv2.resize(scene.rgb, (160, 120)), depth_m if holes else np.nan_to_num(depth_m, nan=3))


def test_drying():
    assert_alike((texture() * [0.3, 0.7, 0.8]).astype(np.uint8), slope(), uw.Recipe("plain", dry=True))


def test_the_median_of_two_equal_planes():
    assert_alike(texture(), np.repeat(np.float32([4, 1]), 24 * 64).reshape(48, 64))


def test_the_farthest_range_beside_open_water():
    depth_m = slope(300, 400)
    depth_m[:20], depth_m[101, 101] = 1e4, 30
    assert_alike(texture(0, 300, 400), depth_m, uw.Recipe("plain", farthest_m=5))


def test_a_photo_that_overshoots_1():
    assert_alike((from_images(texture()) * 2).clamp(max=1.09), slope(), "plain")


@pytest.mark.parametrize("step", [1, 2])
def test_gradients_reach_the_photo_and_each_measured_depth(step):
    depth_m = torch.tensor(slope()[None, ::step, ::step].copy())
    depth_m[:, 5:12, 5:12], depth_m[:, 15] = 0, torch.nan
    rgb = from_images(texture())[None].requires_grad_()
    RandomUnderwater()(rgb, depth_m.requires_grad_(), [uw.Conditions(true_range=True)]).range_m.sum().backward()
    assert torch.equal(depth_m.grad > 0.5 * step**2, depth_m > 0)
    assert not depth_m.grad[~(depth_m > 0)].any()
    RandomUnderwater()(rgb, depth_m).underwater.sum().backward()
    assert rgb.grad.count_nonzero() > 0.95 * rgb.numel()


def test_only_frames_with_holes_go_to_the_cpu(monkeypatch):
    filled, fill = [], preparation.fill_frames
    monkeypatch.setattr(preparation, "fill_frames", lambda rgb, depth: filled.append(len(rgb)) or fill(rgb, depth))
    rgb, depth_m = from_images(texture()).expand(3, -1, -1, -1), torch.tensor(slope()).repeat(3, 1, 1, 1)
    assert preparation.complete_depth(rgb, depth_m) is depth_m
    depth_m[1, 0, 5, 5] = 0
    assert torch.equal(preparation.complete_depth(rgb, depth_m)[::2], depth_m[::2])
    assert (filled, depth_m[1, 0, 5, 5]) == ([1], 0)


def test_with_whole_depth_on_the_cpu_nothing_is_read_from_the_device(monkeypatch):
    """Reading from a tensor on the meta device raises an error."""
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: nullcontext())
    underwater, _ = RandomUnderwater()(from_images(texture())[None].to("meta"), torch.tensor(slope())[None])
    assert (underwater.device.type, underwater.shape) == ("meta", (1, 3, 48, 64))
    without_depth = RandomUnderwater("detector", p=0.5)(underwater.expand(4, -1, -1, -1), boxes=[[[4, 4, 20, 20]]] * 4)
    assert without_depth.underwater.is_meta
