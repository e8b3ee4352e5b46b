"""The looks that the compact enhancer learns, and its losses on colour."""

import pytest
import torch

from uwsynth.nn.losses.colour import excess_red, highlight_tint
from uwsynth.nn.model_file import load_model
from uwsynth.train import CompactEnhancer, train


def flat(*colour):
    return torch.tensor(colour).view(1, 3, 1, 1).expand(1, 3, 4, 4)


@pytest.mark.parametrize(("recipe", "two_looks"), [(None, True), ("enhancer", False)])
def test_it_has_two_looks_if_its_pairs_do(source, tmp_path, recipe, two_looks):
    method = CompactEnhancer.from_files(source, recipe=recipe, steps=2, batch=2, crop=32, widths=(4, 8, 8))
    network, description, _ = load_model(train(method, tmp_path / "run").model, "enhancer")
    assert (network.two_looks, description["format_version"]) == (two_looks, 2)
    assert network.colour_transform(torch.rand(1, 3, 32, 32), 1024).shape[1] == (24 if two_looks else 12)


def test_only_red_or_magenta_that_the_target_lacks_costs_anything():
    grey, red = flat(0.5, 0.5, 0.5), flat(0.8, 0.3, 0.3)
    assert excess_red(flat(0.3, 0.6, 0.6), grey) == excess_red(red, red) == excess_red(grey, flat(0.1, 0.6, 0.6)) == 0
    assert excess_red(flat(0.6, 0.4, 0.6), grey) > excess_red(flat(0.6, 0.4, 0.4), grey) > 0


def test_a_tint_counts_on_white_and_not_on_black():
    tint, white, black = flat(0.0, 0.1, 0.1), flat(0.9, 0.9, 0.9), flat(0.0, 0.0, 0.0)
    assert highlight_tint(white + tint, white) > 0.04
    assert highlight_tint(black + tint, black) == 0
    assert highlight_tint(white - 0.2, white) == pytest.approx(0, abs=1e-6)
