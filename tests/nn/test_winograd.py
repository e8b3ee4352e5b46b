"""Winograd's algorithm gives what the plain convolution does."""

import pytest
import torch

from uwsynth.nn.networks.winograd import WinogradConv


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
@pytest.mark.parametrize("frozen", [False, True])
def test_values_and_gradients_match_the_plain_convolution(layout, frozen):
    torch.manual_seed(0)
    layer = WinogradConv(64, 24).to(memory_format=layout).requires_grad_(not frozen)
    x = torch.randn(3, 64, 12, 16).contiguous(memory_format=layout).requires_grad_()
    inputs, upstream = [x] if frozen else [x, layer.weight, layer.bias], torch.randn(3, 24, 12, 16)
    tiled, plain = layer(x), torch.nn.functional.conv2d(x, layer.weight, layer.bias, padding=1)
    assert not torch.equal(tiled, plain)
    results = [(each, *torch.autograd.grad(each, inputs, upstream)) for each in (tiled, plain)]
    for ours, theirs in zip(*results, strict=True):
        assert (ours - theirs).abs().max() < 2e-4 * theirs.std()


def test_inference_and_odd_sizes_take_the_plain_route():
    layer, x = WinogradConv(64, 8), torch.randn(4, 64, 16, 16)
    assert torch.equal(layer(x[:, :, 1:]), torch.nn.Conv2d.forward(layer, x[:, :, 1:]))
    with torch.no_grad():
        assert torch.equal(layer(x), torch.nn.Conv2d.forward(layer, x))
