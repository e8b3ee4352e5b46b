from dataclasses import replace
from functools import cache, partial

import numpy as np
import pytest
import torch
from helpers import example, slope, texture

import uwsynth as uw
from uwsynth.nn import RandomUnderwater, performance
from uwsynth.nn.images import from_images, to_images
from uwsynth.transforms import put_underwater


def frames(count=3):
    rgb = from_images(np.stack([texture(seed) for seed in range(count)]))
    return rgb, torch.from_numpy(slope()).expand(count, 1, -1, -1).clone()


@pytest.mark.parametrize("recipe", ["field", "plain", "uwcnn"])
@pytest.mark.parametrize("fuse", [False, None])
def test_raw_frames_give_what_render_gives(recipe, fuse):
    small = uw.render(example(), uw.Conditions(size=(200, 0)))
    scene = uw.Scene(small.clear, small.range_m)
    conditions = [replace(c, trim=False) for c in uw.Recipe(recipe).draw_batch(0, ["a"] * 4, range(4))]
    rgb, depth_m = from_images(scene.rgb).expand(4, -1, -1, -1), torch.tensor(scene.depth_m).expand(4, -1, -1)
    batch = RandomUnderwater(fuse=fuse)(rgb, depth_m, conditions)
    for underwater, clear, range_m, each in zip(*map(to_images, batch), batch.range_m, conditions, strict=True):
        pair = uw.render(scene, each)
        assert np.abs(clear.astype(int) - pair.clear).max() <= 1
        assert np.abs(underwater.astype(int) - pair.underwater).mean() < 0.4
        np.testing.assert_allclose(range_m[0], pair.range_m, rtol=2e-3)


def test_each_sample_and_call_draws_anew_and_the_state_resumes():
    first, resumed = RandomUnderwater(seed=1), RandomUnderwater(seed=1)
    drawn = list(first(*frames()).conditions)
    resumed.load_state_dict(first.state_dict())
    later = first(*frames())
    assert len({*drawn, *later.conditions}) == 6
    assert torch.equal(later.underwater, resumed(*frames()).underwater)


def test_gradients_are_right():
    rgb, depth_m = (part[:1, :, ::8, ::8].double().requires_grad_() for part in frames())
    conditions = [uw.Conditions(white_balance=0.5, exposure=0.2, camera="srgb", optical_thickness=1)]
    module = RandomUnderwater()
    assert torch.autograd.gradcheck(lambda *inputs: module(*inputs, conditions).underwater, (rgb, depth_m), atol=1e-4)


def test_holes_are_never_zero_range_and_keep_gradients_finite():
    rgb, depth_m = frames(4)
    rgb[0, :, :4] = 0
    depth_m[0, :, 10:30, 10:30], depth_m[1, :, 5:9], depth_m[2, :, :, ::2], depth_m[3] = 0, torch.nan, torch.inf, 0
    batch = RandomUnderwater()(rgb.requires_grad_(), depth_m.requires_grad_())
    batch.underwater.sum().backward()
    assert (batch.range_m.amin((1, 2, 3)) > 0.1 * batch.range_m.amax((1, 2, 3))).all()
    assert all(part.isfinite().all() for part in (batch.underwater, rgb.grad, depth_m.grad))


def test_without_gradients_an_unlevelled_photo_and_empty_depth_come_through_too():
    rgb, depth_m = torch.rand(2, 3, 480, 640, generator=torch.manual_seed(0)), torch.zeros(2, 240, 320)
    depth_m[0, ::9] = 2
    kernels, eager = (RandomUnderwater("plain", fuse=fuse)(rgb, depth_m) for fuse in (None, False))
    assert torch.equal(kernels.clear, rgb)
    assert (kernels.underwater - eager.underwater).abs().mean() < 0.003


@pytest.mark.parametrize("fuse", [False, None])
@pytest.mark.parametrize(("given", "returned"), [(torch.uint8, torch.float32), (torch.bfloat16, torch.bfloat16)])
def test_the_dtype_follows_the_input(given, returned, fuse):
    rgb, depth_m = frames()
    expected = RandomUnderwater("plain")(rgb, depth_m).underwater
    with torch.autocast("cpu"):
        underwater, _ = RandomUnderwater("plain", fuse=fuse)(
            ((rgb * 255).round() if given == torch.uint8 else rgb).to(given), depth_m
        )
    assert underwater.dtype == returned
    assert (underwater - expected).abs().mean() < 0.003


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda rgb, depth: (rgb * 255, depth), "divide by 255"),
        (lambda rgb, depth: (rgb, depth.long()), "metres as floats"),
        (lambda rgb, depth: (rgb, depth[..., :20]), "does not go with"),
        (lambda rgb, depth: (rgb[0], depth), "batch, 3"),
    ],
)
def test_bad_batches_are_refused(change, cause):
    with pytest.raises(uw.UwsynthError, match=cause):
        RandomUnderwater()(*change(*frames()))


@pytest.mark.parametrize(("recipe", "most"), [("enhancer", 4), ("harbour", 7)])
def test_new_draws_and_holes_do_not_compile_again(monkeypatch, recipe, most):
    """There are four stages, and one more for snow, which compiles again for its first new numbers of flakes."""
    torch.compiler.reset()
    graphs, (rgb, depth_m), module = [], frames(2), RandomUnderwater(uw.Recipe(recipe, open_water=0.3), fuse=True)
    counting = partial(torch.compile, backend=lambda graph, _: graphs.append(graph) or graph, fullgraph=True)
    monkeypatch.setattr(performance, "_compiled", cache(counting))
    for row in range(8):
        module(rgb, depth_m)
        depth_m[0, 0, row] = 0
    assert 4 <= len(graphs) <= most


def test_without_depth_both_back_ends_give_what_the_plain_function_gives():
    recipe = uw.Recipe("detector", optical_thickness={"log_uniform": [1, 40]}, max_stretch=100, open_water=0.3)
    rgb, boxes = frames(4)[0], [torch.tensor([[4.0, 3, 24, 15]]), [[40, 30, 60, 44]], [], None]
    drawn = RandomUnderwater(recipe).draw(4)
    kernels, eager = (RandomUnderwater(recipe, fuse=fuse)(rgb, boxes=boxes) for fuse in (None, False))
    expected = [put_underwater(*each) for each in zip(to_images(rgb), drawn, boxes, strict=True)]
    assert np.array_equal(to_images(kernels.underwater), expected)
    assert kernels.conditions == eager.conditions != drawn
    assert (kernels.underwater - eager.underwater).abs().mean() < 0.003
    assert torch.equal(RandomUnderwater()(rgb, None, kernels.conditions, boxes).underwater, kernels.underwater)


@pytest.mark.parametrize("fuse", [False, None])
@pytest.mark.parametrize("p", [0, 0.5])
def test_frames_that_p_passes_over_come_back_as_they_are(fuse, p):
    rgb, depth_m = frames(8)
    some, every = (RandomUnderwater(fuse=fuse, p=share)(rgb, depth_m) for share in (p, 1))
    is_wet = torch.tensor([each is not None for each in some.conditions])
    assert (0 < is_wet.sum() < 8) == (p > 0)
    torch.testing.assert_close(some.underwater[is_wet], every.underwater[is_wet])
    assert all(torch.equal(side[~is_wet], rgb[~is_wet]) for side in some)
    assert not some.range_m[~is_wet].any()
