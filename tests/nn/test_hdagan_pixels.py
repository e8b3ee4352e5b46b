"""HDAGAN's own pixels: at the training size, in tiles, and in the patches that it is trained on."""

from functools import partial

import numpy as np
import pytest
import torch
from helpers import disturbed, make_source, texture

import uwsynth as uw
from uwsynth.data import RenderedPairs
from uwsynth.data.patches import patched_pair
from uwsynth.enhance.torch_enhancer import TorchEnhancer
from uwsynth.nn.images import from_images, shrink, to_images
from uwsynth.nn.model_file import read_tensors, write_tensors
from uwsynth.nn.networks.hdagan import HdaganGenerator
from uwsynth.nn.networks.layers import instance_norm
from uwsynth.nn.networks.overview import Patches, Statistics, enlarge_boxes
from uwsynth.train import Hdagan, train
from uwsynth.train.methods.hdagan import PRESETS


def generator(levels=4, **changes):
    torch.manual_seed(0)
    return disturbed(HdaganGenerator(64, [8] * levels, **changes)).requires_grad_(False)


def grainy(height, width):
    return (texture(0, height, width) + np.random.default_rng(0).integers(-15, 16, (height, width, 3))).astype(np.uint8)


@pytest.mark.parametrize("changes", [{}, {"levels": 2}, {"levels": 6}, {"carm": False}, {"sosm": False}], ids=str)
def test_at_the_training_size_the_result_is_the_plain_unets(changes):
    network, photo = generator(**changes), grainy(64, 64)
    plain = to_images(network.enhance_small(from_images(photo)[None]))[0].astype(int)
    assert np.abs(plain - photo).mean() > 5
    assert np.abs(TorchEnhancer(network)(photo) - plain).max() <= 1


@pytest.mark.parametrize(("levels", "shape"), [(2, (333, 350)), (4, (651, 350)), (6, (1450, 40)), (6, (40, 1450))])
def test_tiles_equal_one_pass(levels, shape):
    network, batch = generator(levels), from_images(np.stack([grainy(*shape), grainy(*shape) // 2]))
    torch.testing.assert_close(network.generate(batch), network(batch), atol=1e-4, rtol=0)


def test_a_training_patch_gets_the_pixels_that_are_served_there():
    network, batch = generator(), from_images(np.stack([grainy(240, 320), grainy(240, 320) // 2]))
    patches = Patches(batch[:1, :, 100:164, 200:264], torch.tensor([[200 / 320, 100 / 240, 264 / 320, 164 / 240]]))
    trained, served = network(shrink(batch, 64), patches)[2], network.generate(batch)[0, :, 100:164, 200:264]
    torch.testing.assert_close(trained[:, 28:36, 28:36], served[:, 28:36, 28:36], atol=1e-4, rtol=0)


def test_a_patch_lies_where_its_box_says(source):
    pairs, widths = RenderedPairs(source, uw.Recipe(size="320x")), []
    for epoch in range(12):
        pair = patched_pair(pairs, 32, 0, epoch)
        enlarged = enlarge_boxes(from_images(pair.clear)[None], torch.tensor(pair.box)[None], 32, 32)
        assert np.abs(to_images(enlarged)[0].astype(int) - pair.clear_patch).mean() < 4
        widths.append(32 / (pair.box[2] - pair.box[0]))
    assert min(widths) < 0.5 * 320 < 0.6 * 320 < max(widths) <= 320


def test_the_paper_preset_has_the_papers_losses_alone():
    paper = PRESETS["paper"]
    assert paper.active_weights() == {"adversarial": 1, "l1": 0.7, "content": 0.3}
    assert (paper.gradient_weight, paper.relative_content) == (0, False)


def test_a_run_of_format_1_is_refused_with_the_cause_and_can_start_another(tmp_path):
    pairs, run = partial(RenderedPairs, make_source(tmp_path / "scenes")), tmp_path / "run"
    method = partial(Hdagan, pairs, crop=32, batch=2, without=["content"])
    train(method(steps=1), run)
    for path in run.glob("*.safetensors"):
        tensors, description = read_tensors(path)
        write_tensors(path, tensors, description | {"format_version": 1})
    before = (run / "checkpoint.safetensors").read_bytes()
    with pytest.raises(uw.UwsynthError, match=r"earlier release.*cannot resume"):
        train(method(steps=2), run)
    assert (run / "checkpoint.safetensors").read_bytes() == before
    assert read_tensors(train(method(steps=1, init=run), tmp_path / "new").model)[1]["format_version"] == 2


def test_a_highlight_that_the_overview_lacks_is_normalised_within_its_range():
    norm, statistics = instance_norm(3), Statistics()
    seen = statistics.run(norm, from_images(texture())[None] / 10)
    highlight = statistics.run(norm, torch.ones(1, 3, 4, 4))
    torch.testing.assert_close(highlight[:, :, 0, 0], seen.amax((2, 3)))
