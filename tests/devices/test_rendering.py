"""The PyTorch back end gives the Numba back end's pictures on every device."""

import cv2
import numpy as np
import pytest
import torch
from helpers import example, load, records

import uwsynth as uw
from uwsynth.nn import RandomUnderwater
from uwsynth.nn.images import from_images

RECIPES = ["field", "plain", "uwcnn", "reef", "harbour", "deep-rov"]


@pytest.fixture(scope="module")
def frames():
    """Four real frames of 160x120, with holes in their depth."""
    scenes = [example(name) for name in ("desk", "office", "motorcycle", "playroom")]
    rgb = np.stack([cv2.resize(scene.rgb, (160, 120), interpolation=cv2.INTER_AREA) for scene in scenes])
    depth_m = np.stack([cv2.resize(scene.depth_m, (160, 120), interpolation=cv2.INTER_NEAREST) for scene in scenes])
    return from_images(rgb), torch.tensor(depth_m)


def levels_apart(first, second):
    return 255 * (first.cpu().float() - second.cpu().float()).abs().mean()


def assert_as_numba_renders(recipe, frames, device, fuse, calls=1):
    numba, tested = RandomUnderwater(recipe), RandomUnderwater(recipe, fuse=fuse)
    for _ in range(calls):
        expected, made = numba(*frames), tested(*(each.to(device) for each in frames))
        assert made.underwater.device.type == device.type
        torch.testing.assert_close(made.range_m.cpu(), expected.range_m, rtol=2e-3, atol=0)
        assert levels_apart(made.clear, expected.clear) < 0.4
        # A JPEG coefficient that rounds the other way changes its whole block.
        assert levels_apart(made.underwater, expected.underwater) < (1.5 if made.conditions[0].jpeg_quality else 0.45)


@pytest.mark.parametrize("recipe", RECIPES)
def test_eager_operators(frames, device, recipe):
    assert_as_numba_renders(recipe, frames, device, fuse=False)


@pytest.mark.cuda
@pytest.mark.parametrize("recipe", ["field", "reef", "harbour", "deep-rov"])
def test_compiled_operators(frames, recipe):
    torch.compiler.reset()
    assert_as_numba_renders(recipe, frames, torch.device("cuda"), fuse=True, calls=3)


@pytest.mark.parametrize("dtype", [torch.uint8, torch.float16, torch.bfloat16])
def test_other_dtypes_under_autocast(frames, device, dtype):
    rgb, depth_m = (each.to(device) for each in frames)
    expected = RandomUnderwater("plain", fuse=False)(rgb, depth_m).underwater
    given = ((255 * rgb).round() if dtype == torch.uint8 else rgb).to(dtype)
    with torch.autocast(device.type):
        assert levels_apart(RandomUnderwater("plain", fuse=False)(given, depth_m).underwater, expected) < 0.5


@pytest.mark.cuda
@pytest.mark.parametrize(("recipe", "fuse"), [("field", False), ("harbour", False), ("field", True)])
def test_gradients_are_those_of_the_cpu(frames, recipe, fuse):
    def gradients(device, fuse):
        inputs = [each.to(device, copy=True).requires_grad_() for each in frames]
        RandomUnderwater(recipe, fuse=fuse)(*inputs).underwater.square().sum().backward()
        return [each.grad.cpu() for each in inputs]

    for found, expected in zip(gradients("cuda", fuse), gradients("cpu", False), strict=True):
        assert (found - expected).abs().mean() < 0.02 * expected.abs().mean()


@pytest.mark.parametrize("recipe", ["field", "harbour"])
@pytest.mark.usefixtures("deterministic")
def test_deterministic_algorithms_repeat_exactly(frames, device, recipe):
    first, second = (RandomUnderwater(recipe, fuse=False)(*(each.to(device) for each in frames)) for _ in range(2))
    assert torch.equal(first.underwater, second.underwater)


@pytest.mark.cuda
@pytest.mark.parametrize("recipe", RECIPES)
def test_the_cpu_never_waits_if_it_holds_the_depth(frames, never_waiting, recipe):
    module, rgb, depth_m = RandomUnderwater(recipe, fuse=False), frames[0].cuda(), frames[1].nan_to_num(3)
    module(rgb, depth_m)
    with never_waiting():
        assert module(rgb, depth_m).underwater.is_cuda


@pytest.mark.cuda
@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("with_huism", [False, True])
def test_a_corpus_is_that_of_the_cpu(command, source, model, tmp_path, with_huism, workers):
    options = "--variants", 3, "--workers", workers, *(["--huism", model] if with_huism else [])
    for name in ("cpu", "cuda"):
        assert command("render", source, "-o", tmp_path / name, "--device", name, *options)[0] == 0
    assert command("verify", tmp_path / "cuda")[0] == 0
    for line in records(tmp_path / "cuda"):
        on_cpu, on_gpu = (load(tmp_path / name / line["underwater_file_name"]) for name in ("cpu", "cuda"))
        assert np.abs(on_cpu.astype(int) - on_gpu).mean() < 1
        assert (
            np.abs(uw.render_again(line, source, model if with_huism else None).underwater - on_gpu.astype(int)).mean()
            < 1
        )
