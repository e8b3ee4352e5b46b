"""Every method trains on every device, and what it trains is served there as it is on the CPU."""

from functools import partial

import numpy as np
import pytest
import safetensors.torch
import torch
from helpers import add_boxes, disturbed, load, make_photos, texture

from uwsynth.data import RenderedPairs
from uwsynth.data.labelled import open_labelled
from uwsynth.detect import load_detector
from uwsynth.enhance import load_enhancer
from uwsynth.nn.devices import fetch_later
from uwsynth.nn.images import from_images, to_images
from uwsynth.nn.model_file import save_model
from uwsynth.nn.networks.dpem import Dpem
from uwsynth.nn.networks.hdagan import HdaganGenerator
from uwsynth.nn.networks.pretrained import ResNet18, Vgg
from uwsynth.nn.networks.ssd import Ssd
from uwsynth.train import CompactEnhancer, Detector, Hdagan, Hegan, LearnedWater, OwnNetwork, train
from uwsynth.train.batches import to_device
from uwsynth.train.learner import Learner
from uwsynth.train.ranks import Ranks

CUDA = torch.device("cuda")
SMALL = [(name, "small") for name in ("compact", "network", "hdagan", "huism", "hegan", "detector")]
PAPER = [(name, "paper") for name in ("hdagan", "huism", "hegan", "detector")]


@pytest.fixture(scope="module")
def stand_ins(tmp_path_factory):
    """Files of random weights for the whole of VGG16 and ResNet-18, and for a detector."""
    torch.manual_seed(0)
    backbones, detector = (tmp_path_factory.mktemp("weights") / "model.safetensors" for _ in range(2))
    safetensors.torch.save_file(Vgg("conv5_3").state_dict() | ResNet18().state_dict(), backbones)
    save_model(detector, {"detector": disturbed(Ssd(64, ["lamp"], "resnet18"), 0.002)}, {})
    return backbones, detector


@pytest.fixture
def make_method(source, stand_ins, tmp_path):
    pairs, real = partial(RenderedPairs, add_boxes(source)), make_photos(tmp_path / "real")
    backbones, detector = stand_ins
    makers = {
        "compact": partial(CompactEnhancer, pairs),
        "network": lambda **options: OwnNetwork(pairs, network=torch.nn.Conv2d(3, 3, 3, padding=1), **options),
        "hdagan": partial(Hdagan, pairs, vgg=backbones),
        "huism": partial(LearnedWater, source, real, val=make_photos(tmp_path / "val", seed=70)),
        "hegan": partial(Hegan, source, real, detector=detector),
        "detector": partial(Detector, open_labelled(source), backbone_weights=backbones),
    }
    return lambda name, preset, **changes: makers[name](preset=preset, **{"batch": 2, "crop": 64} | changes)


def first_losses(method, device, fuse=False):
    losses = Learner(method, Ranks(device), fuse).step(0, to_device(method.load([0, 1]), device))
    return {name: float(loss) for name, loss in losses.items()}


@pytest.mark.cuda
@pytest.mark.parametrize(("name", "preset"), SMALL + PAPER)
def test_a_stopped_run_resumes(make_method, tmp_path, name, preset):
    def stop(step, *_):
        if step > 2:
            raise KeyboardInterrupt

    run = partial(train, run=tmp_path / "run", device="cuda", workers=2, save_every=2)
    with pytest.raises(KeyboardInterrupt):
        run(make_method(name, preset, steps=6), progress=stop)
    assert run(make_method(name, preset, steps=6)).steps_run == 4


@pytest.mark.cuda
@pytest.mark.parametrize(("name", "preset"), [each for each in SMALL + PAPER if each[0] != "network"])
def test_the_first_losses_are_those_of_the_cpu(make_method, name, preset):
    # The critics draw noise, and each device has its own generator.
    on_cpu, on_gpu = (
        {key: loss for key, loss in first_losses(make_method(name, preset), device).items() if not is_random(key)}
        for device in (torch.device("cpu"), CUDA)
    )
    assert on_gpu == pytest.approx(on_cpu, rel=0.05, abs=0.01)


def is_random(loss_name):
    return "critic" in loss_name or "adversarial" in loss_name


@pytest.mark.cuda
@pytest.mark.parametrize("name", ["compact", "detector"])
def test_compiling_keeps_the_losses(make_method, name):
    eager, fused = (first_losses(make_method(name, "small"), CUDA, fuse) for fuse in (False, True))
    assert fused == pytest.approx(eager, rel=0.05, abs=0.01)


@pytest.mark.cuda
@pytest.mark.parametrize(("name", "preset"), SMALL + PAPER)
def test_a_step_never_waits_for_the_gpu(make_method, never_waiting, name, preset):
    # HEGAN waits for one event early in its step, but never for the whole queue, which is what this catches.
    method = make_method(name, preset)
    learner, batch = Learner(method, Ranks(CUDA)), to_device(method.load([0, 1]), CUDA)
    learner.step(0, dict(batch))
    with never_waiting():
        losses = learner.step(1, batch)
    assert all(loss.isfinite() for loss in losses.values())


def test_a_tensor_is_fetched_after_the_work_that_makes_it(device):
    ones = torch.ones(512, 512, device=device, requires_grad=True)
    assert np.array_equal(fetch_later((ones @ ones)[0])(), np.full(512, 512))


@pytest.mark.cuda
@pytest.mark.parametrize("size", [(97, 131), (1080, 1920)])
@pytest.mark.parametrize("kind", ["bundled", "hdagan", "fast hdagan", "dpem"])
def test_an_enhancer_gives_the_pictures_of_the_cpu(tmp_path, kind, size):
    torch.manual_seed(0)
    network = Dpem(32, 4, 3, 64) if kind == "dpem" else HdaganGenerator(32, (8, 16))
    save_model(path := tmp_path / "model.safetensors", {"enhancer": disturbed(network, 0.02)}, {})
    on_cpu, on_gpu = (
        load_enhancer(None if kind == "bundled" else path, device, fast=kind == "fast hdagan")
        for device in ("cpu", "cuda")
    )
    photo = texture(0, *size)
    expected, from_tensor = on_cpu(photo).astype(int), on_gpu(from_images(photo)[None].cuda())
    assert from_tensor.is_cuda
    assert np.abs(on_gpu(photo) - expected).max() <= 2
    assert np.abs(to_images(from_tensor)[0] - expected).mean() < 1


@pytest.mark.cuda
def test_a_detector_gives_the_scores_of_the_cpu(stand_ins):
    on_cpu, on_gpu = (load_detector(stand_ins[1], name).predict(texture(0, 64, 64)[None]) for name in ("cpu", "cuda"))
    for found, expected in zip(on_gpu, on_cpu, strict=True):
        np.testing.assert_allclose(found, expected, atol=2e-3)


@pytest.mark.cuda
def test_the_commands_train_enhance_and_export(command, source, tmp_path):
    real, run = make_photos(tmp_path / "real"), tmp_path / "run"
    assert command("train", "hegan", source, "--real", real, "-o", run, "--steps", 20, "--crop", 32)[0] == 0
    assert command("export", run, "-o", tmp_path / "model.onnx")[0] == 0
    assert command("enhance", real, "-o", tmp_path / "gpu", "--model", run, "--device", "cuda")[0] == 0
    assert command("enhance", real, "-o", tmp_path / "onnx", "--model", tmp_path / "model.onnx")[0] == 0
    assert np.abs(load(tmp_path / "gpu/0.png").astype(int) - load(tmp_path / "onnx/0.png")).max() <= 2
