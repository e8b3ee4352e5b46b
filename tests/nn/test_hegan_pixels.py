"""The two networks of HEGAN work on the full picture: DPEM generates pixels, and HUISM adds blur, grain and snow."""

from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from helpers import disturbed, example, make_photos, slope, texture

import uwsynth as uw
from uwsynth.enhance import load_enhancer
from uwsynth.enhance.torch_enhancer import TorchEnhancer
from uwsynth.nn.images import from_images, to_images
from uwsynth.nn.model_file import load_model
from uwsynth.nn.networks.critic import PatchCritic
from uwsynth.nn.networks.dpem import Dpem
from uwsynth.nn.networks.huism import Huism
from uwsynth.nn.renderer import render_batch
from uwsynth.train import Hegan, train
from uwsynth.train.batches import to_device

CPU = torch.device("cpu")
# The outputs of `Texture`'s heads.
GAINS, FINE_GRAIN, SNOW = slice(0, 3), 3, 5


def dpem():
    torch.manual_seed(0)
    return disturbed(Dpem(32, 4, 3, 64), 0.03).requires_grad_(False)


def grainy(height, width):
    return (texture(0, height, width) + np.random.default_rng(0).integers(-15, 16, (height, width, 3))).astype(np.uint8)


def fine_detail(picture):
    return (picture - cv2.GaussianBlur(picture.astype(np.float32), (0, 0), 1.5)).std()


def test_at_the_training_size_dpem_is_served_as_it_is_trained():
    network, photo = dpem(), grainy(64, 64)
    trained = to_images(network.restore(from_images(photo)[None]).rgb)[0].astype(int)
    assert np.abs(TorchEnhancer(network)(photo) - trained).max() <= 1
    assert np.abs(TorchEnhancer(network, fast=True)(photo) - trained).max() > 5


def test_dpems_tiles_equal_one_pass():
    network, batch = dpem(), from_images(grainy(333, 671))[None]
    torch.testing.assert_close(network.generate(batch), network(batch), atol=1e-4, rtol=0)


def render(scene, outputs=None, value=0.0, **conditions):
    """Render with an untrained HUISM, of whose `Texture` some outputs are set to one value."""
    huism = Huism(32, 4, {}, crop_px=64).requires_grad_(False)
    if outputs is not None:
        huism.texture.local_head.bias[outputs] = value
    return render_batch(scene, [uw.Conditions(exposure=0.2, **conditions)], CPU, huism)[0].underwater


@pytest.mark.parametrize(("value", "least", "most"), [(-1, 0, 0.6), (1, 1.4, 2)])
def test_huism_blurs_or_sharpens_and_moves_no_edge(value, least, most):
    physics, changed = render(example()), render(example(), GAINS, value)
    assert least < fine_detail(changed) / fine_detail(physics) < most
    assert np.hypot(*cv2.phaseCorrelate(physics.mean(2), changed.mean(2))[0]) < 0.1


@pytest.mark.parametrize("working_px", [64, 256])
def test_a_fusion_that_shifts_its_copy_moves_no_edge(working_px):
    huism = Huism(working_px, 1, {}, crop_px=working_px).requires_grad_(False)
    physics = render_batch(example(), [uw.Conditions()], CPU, huism)[0].underwater
    huism.fusion.weight[:, :3, 1, 1], huism.fusion.weight[:, :3, 1, 0] = -torch.eye(3), torch.eye(3)
    changed = render_batch(example(), [uw.Conditions()], CPU, huism)[0].underwater
    assert np.hypot(*cv2.phaseCorrelate(physics.mean(2), changed.mean(2))[0]) < 0.1


def test_the_branches_are_stored_in_one_order_and_no_texture_means_format_1():
    assert Huism(32, 4, {}, ["scatter", "cnn"], 64).config == {
        "working_px": 32,
        "width": 4,
        "recipe": {},
        "without": ["cnn", "scatter"],
    }


@pytest.mark.parametrize("output", [FINE_GRAIN, SNOW])
def test_huisms_grain_and_snow_are_new_in_each_frame(output):
    wall = uw.Scene(np.full((240, 320, 3), 128, np.uint8), slope(240, 320))
    first, second = (render(wall, output, 1, noise_seed=seed) for seed in (1, 2))
    assert fine_detail(first) > 3 * fine_detail(render(wall))
    assert np.array_equal(first, render(wall, output, 1, noise_seed=1))
    assert not np.array_equal(first, second)


def test_a_clip_keeps_its_style_and_only_its_grain_moves():
    huism = disturbed(Huism(32, 4, {}, crop_px=64)).requires_grad_(False)
    for head in (huism.texture.local_head, huism.texture.overall_head[-1]):
        head.weight[FINE_GRAIN:], head.bias[FINE_GRAIN:] = 0, 0

    def picture(**seeds):
        return render_batch(uw.Scene(texture(), slope()), [uw.Conditions(exposure=0.2, **seeds)], CPU, huism)[
            0
        ].underwater

    assert np.array_equal(picture(noise_seed=1), picture(noise_seed=2))
    assert not np.array_equal(picture(pattern_seed=1), picture(pattern_seed=2))


def test_the_paper_preset_has_plain_critics_and_none_of_our_losses(source, tmp_path):
    method = Hegan(source, make_photos(tmp_path / "real"), "paper", crop=32)
    assert [type(critic) for critic in method.critics.values()] == [PatchCritic, PatchCritic]
    losses = set(method.losses(to_device(method.load([0]), CPU)))
    assert losses == {"adversarial", "air adversarial", "forward cycle", "depth", "conditions", "reverse cycle"}


def test_a_model_of_format_1_can_start_a_run_that_generates_pixels(source, tmp_path):
    stored = Path(__file__).parents[1] / "stored/format-1/hegan.safetensors"
    model = train(Hegan(source, make_photos(tmp_path / "real"), crop=32, steps=1, init=stored), tmp_path / "run").model
    assert not load_enhancer(stored).generates_pixels
    assert load_enhancer(model).generates_pixels
    before, after = (load_model(each, "huism").network.log_rates for each in (stored, model))
    torch.testing.assert_close(after, before, atol=1e-3, rtol=0)
