from functools import partial

import numpy as np
import pytest
import torch
from helpers import EXAMPLES, add_boxes, make_photos, make_source, texture

import uwsynth as uw
from uwsynth.data import RenderedPairs
from uwsynth.enhance import load_enhancer
from uwsynth.metrics import psnr
from uwsynth.nn.images import from_images
from uwsynth.nn.losses.similarity import blotch_loss, structure_loss
from uwsynth.nn.model_file import load_model, save_model
from uwsynth.nn.networks.ssd import Ssd
from uwsynth.train import CompactEnhancer, Hdagan, Hegan, LearnedWater, train
from uwsynth.train.batches import stack_boxes, to_device
from uwsynth.train.condition_codes import ConditionCodes
from uwsynth.train.scores import score_detector

CPU = torch.device("cpu")


@pytest.fixture
def real(tmp_path):
    return make_photos(tmp_path / "real")


@pytest.fixture
def detector(tmp_path):
    torch.manual_seed(0)
    save_model(path := tmp_path / "detector.safetensors", {"detector": Ssd(64, ["other", "lamp"], "resnet18")}, {})
    return path


def test_each_of_hdagans_switches_removes_its_part(source, pretrained):
    def parts(**changes):
        method = Hdagan(partial(RenderedPairs, source), crop=32, vgg=pretrained, **changes)
        return sum(map(torch.numel, method.modules.parameters())), set(method.losses(to_device(method.load([0]), CPU)))

    size, losses = parts()
    assert losses == {"adversarial", "l1", "content", "gradient"}
    for changes in ({"without": ["carm"]}, {"without": ["sosm"]}, {"without": ["mfdm"]}, {"kernels": [3, 7]}):
        assert parts(**changes)[0] < size
    for loss in losses:
        assert parts(without=[loss])[1] == losses - {loss}


@pytest.mark.parametrize("water", [[], ["--water-type", "3C"]])
def test_the_detector_trains_and_reports_map(command, pretrained, tmp_path, water):
    photos, run = add_boxes(make_source(tmp_path / "photos", 20)), tmp_path / "run"
    options = "--steps", 10, "--crop", 64, "--backbone-weights", pretrained, *water
    status, printed, said = command("train", "detector", photos, "-o", run, *options)
    assert (status, "mAP50" in printed, "18 photos, and validating on 2" in said) == (0, True, True)
    assert load_model(run, "detector").network.classes == ("lamp", "unused")


@pytest.mark.parametrize("seed", range(2))
def test_the_detector_finds_what_it_has_learned(seed):
    torch.manual_seed(seed)
    ssd, photo, boxes = Ssd(64, ["a", "b"], "resnet18"), texture(0, 64, 64), uw.Boxes([[8, 24, 40, 48]], [1])
    ssd.backbone.requires_grad_(False)
    optimiser, truth = torch.optim.Adam(ssd.heads.parameters(), 3e-3, fused=True), stack_boxes([boxes], 64)
    for step in range(120):
        optimiser.param_groups[0]["lr"] = 3e-3 * (1 - step / 120)
        optimiser.zero_grad()
        ssd.loss(from_images(photo)[None], **truth).backward(inputs=list(ssd.heads.parameters()))
        optimiser.step()
    np.testing.assert_allclose(ssd.detect(photo).corners[0] * 64, boxes.corners_px[0], atol=3)
    assert score_detector(ssd, [(photo, boxes)], ssd.classes)["mAP50"] > 0.99


@pytest.mark.parametrize("perceptor", ["patch", "focus"])
def test_the_perceptor_stays_frozen_and_teaches_the_enhancer(source, real, detector, tmp_path, perceptor):
    method = Hegan(add_boxes(source), real, detector=detector, perceptor=perceptor, crop=32, batch=2, steps=3)
    train(method, tmp_path / "run", device="cpu")
    stored = load_model(detector, "detector").network.state_dict()
    assert all(torch.equal(tensor, stored[name]) for name, tensor in method.frozen["detector"].state_dict().items())
    method.losses(to_device(method.load([0, 1]), CPU))["detection"].backward()
    assert method.parts["enhancer"].trunk.entry[0].weight.grad.abs().sum() > 0
    assert all(parameter.grad is None for parameter in method.frozen.parameters())


def test_a_perceptor_needs_a_detector_and_its_boxes(source, real, detector):
    with pytest.raises(uw.UwsynthError, match="needs `detector`"):
        Hegan(source, real, perceptor="patch")
    with pytest.raises(uw.UwsynthError, match="no boxes of the classes"):
        Hegan(source, real, detector=detector)


def test_one_hegan_file_enhances_renders_and_exports(command, source, real, tmp_path):
    model = tmp_path / "run/model.safetensors"
    assert command("train", "hegan", source, "--real", real, "-o", model.parent, "--steps", 2, "--crop", 32)[0] == 0
    assert command("enhance", real, "-o", tmp_path / "enhanced", "--model", model)[0] == 0
    assert command("render", source, "-o", tmp_path / "pairs", "--huism", model)[0] == 0
    assert command("export", model, "-o", tmp_path / "model.onnx")[0] == 0


def test_huism_moves_toward_the_real_photos(real, tmp_path):
    method = LearnedWater(
        EXAMPLES, real, recipe=uw.Recipe(size="64x"), val=make_photos(tmp_path / "val", seed=70), crop=32, steps=150
    )
    before = method.validate(method.parts)["realism"]
    assert train(method, tmp_path / "run").scores["realism"] < 0.7 * before


def test_the_structure_loss_sees_moved_edges_and_not_colour():
    picture = from_images(texture(0, 64, 64))[None]
    assert structure_loss(0.6 * picture + 0.2, picture) < 0.05 < 0.3 < structure_loss(picture.roll(8, 3), picture)


def test_the_blotch_loss_sees_a_pink_patch_and_not_a_cast():
    picture = from_images(texture(0, 64, 64))[None]
    cast, patched = picture * torch.tensor([0.4, 1, 0.8])[:, None, None] + 0.1, picture.clone()
    patched[:, 0, 16:48, 16:48] += 0.3
    assert blotch_loss(cast, picture) < 0.005 < 0.04 < blotch_loss(patched, picture)


@pytest.mark.parametrize("name", ["field", "plain", "uwcnn"])
def test_condition_codes_come_back(name):
    codes, drawn = ConditionCodes(uw.Recipe(name)), uw.Recipe(name).draw_batch(0, [""] * 8, range(8))
    for decoded, true in zip(codes.decode(codes.encode(drawn), drawn[::-1]), drawn, strict=True):
        assert decoded.water_type == true.water_type
        assert (decoded.camera_depth_m, decoded.noise) == pytest.approx((true.camera_depth_m, true.noise), abs=0.01)


@pytest.mark.parametrize(("kind", "gain_db"), [(CompactEnhancer, 5), (Hegan, 1.5)])
def test_the_enhancer_gains_on_scenes_that_it_never_saw(real, tmp_path, kind, gain_db):
    recipe, own = uw.Recipe("enhancer", water_types=["3C"]), {"real": real} if kind is Hegan else {}
    method = kind.from_files(make_source(tmp_path / "seen", 16), recipe=recipe, crop=32, batch=4, steps=100, **own)
    enhance = load_enhancer(train(method, tmp_path / "run", device="cpu").model)
    unseen = RenderedPairs(make_source(tmp_path / "unseen", 8, seed=300), recipe)
    pairs = [unseen.images(index, 0) for index in range(len(unseen))]
    gains = [psnr(enhance(underwater), clear) - psnr(underwater, clear) for underwater, clear in pairs]
    assert np.mean(gains) > gain_db
