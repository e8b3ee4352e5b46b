"""Time the PyTorch paths, each beside a plain eager float32 version, on the best device there is.

Usage: networks.py [COMPARISON ...], with names such as "HDAGAN paper". A CPU gets smaller batches. The weights are
random, which does not change the time.
"""

import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import safetensors.torch
import torch
from gpu_corpus import random_huism
from measure import EXAMPLES, print_machine, side_by_side

import uwsynth as uw
from uwsynth.cpu.submerged import submerge_scene
from uwsynth.data import RenderedPairs
from uwsynth.enhance.torch_enhancer import TorchEnhancer
from uwsynth.nn import RandomUnderwater
from uwsynth.nn.device_batches import MAX_BATCH
from uwsynth.nn.devices import choose_device
from uwsynth.nn.images import from_images, to_images
from uwsynth.nn.networks.hdagan import HdaganGenerator
from uwsynth.nn.networks.huism import Huism
from uwsynth.nn.networks.pretrained import Vgg
from uwsynth.nn.performance import channels_last, compiles_well, one_thread
from uwsynth.nn.renderer import TorchRenderer
from uwsynth.train import Hdagan, Hegan
from uwsynth.train.batches import to_device
from uwsynth.train.learner import Learner
from uwsynth.train.methods import hdagan, huism
from uwsynth.train.ranks import Ranks

DEVICE = choose_device()
ON_GPU = DEVICE.type == "cuda"
SCENE = uw.read_scene(EXAMPLES / "rgb/desk.jpg", EXAMPLES / "depth/desk.png")
# A GPU works while the CPU prepares the next call, so several calls in a row are timed together.
CALLS, ROUNDS = (5, 5) if ON_GPU else (1, 3)
FRAMES = MAX_BATCH if ON_GPU else 4
MODELS = tempfile.TemporaryDirectory()


class Comparison(NamedTuple):
    """Two ways to do the same work on `count` items, such as frames."""

    plain: Callable[[], object]
    ours: Callable[[], object]
    count: int = 1
    plain_name: str = "plain"

    def warm_up(self) -> None:
        torch.backends.cudnn.benchmark = True  # As `train` has it.
        for function in (self.plain, self.ours):
            finish(function)


def finish(function: Callable[[], object]) -> None:
    for _ in range(CALLS):
        function()
    if ON_GPU:
        torch.cuda.synchronize()


def report(name: str, comparison: Comparison) -> None:
    times_ms = side_by_side(partial(finish, comparison.plain), partial(finish, comparison.ours), rounds=ROUNDS)
    plain_ms, ours_ms = (each / CALLS / comparison.count for each in times_ms)
    print(
        f"{name}: {comparison.plain_name} {plain_ms:.3g} ms, uwsynth {ours_ms:.3g} ms ({1000 / ours_ms:,.0f}/s),",
        f"{plain_ms / ours_ms:.1f}x",
        flush=True,
    )


def augmenting(recipe: str, holes: bool = False) -> Comparison:
    """A 640x480 frame through `RandomUnderwater`, with eager operators and by default."""
    count = 64 if ON_GPU else 4
    rgb = from_images(SCENE.rgb).repeat(count, 1, 1, 1).to(DEVICE)
    depth_m = torch.tensor(SCENE.depth_m if holes else np.nan_to_num(SCENE.depth_m, nan=3)).repeat(count, 1, 1)
    plain, ours = (partial(RandomUnderwater(recipe, fuse=fuse), rgb, depth_m.to(DEVICE)) for fuse in (False, None))
    return Comparison(plain, ours, count)


def stepping(make) -> Comparison:
    """A training step of the method that `make` returns."""
    plain, ours = Learner(make(), Ranks(DEVICE), plain=True), Learner(make(), Ranks(DEVICE), compiles_well(DEVICE))
    batch = to_device(ours.method.load(range(ours.method.settings.batch)), DEVICE)
    return Comparison(lambda: plain.step(0, dict(batch)), lambda: ours.step(0, dict(batch)))


def hdagan_step(preset: str) -> Comparison:
    batch = 4 if preset == "paper" and not ON_GPU else None
    with tempfile.TemporaryDirectory() as folder:
        safetensors.torch.save_file(Vgg("conv5_3").state_dict(), vgg := Path(folder, "vgg.safetensors"))
        return stepping(partial(Hdagan, partial(RenderedPairs, EXAMPLES), preset, batch=batch, vgg=vgg))


def hegan_step(preset: str) -> Comparison:
    batch = 2 if preset == "paper" and not ON_GPU else None
    return stepping(partial(Hegan, EXAMPLES, EXAMPLES / "rgb", preset, batch=batch))


def rendering_with_huism(preset: str) -> Comparison:
    """A 640x480 frame as one worker of `render --huism` makes it. A GPU is set beside one CPU core."""
    settings, batch = huism.PRESETS[preset], uw.Recipe().draw_batch(0, [""] * FRAMES, range(FRAMES))
    network = Huism(settings.working_px, settings.width, {}, crop_px=settings.crop)
    model = random_huism(preset, Path(MODELS.name))

    @torch.no_grad()
    def plain() -> None:
        submerged = [submerge_scene(SCENE, conditions) for conditions in batch]
        clear = from_images(np.stack([each.in_air.clear for each in submerged])).contiguous()
        range_m = torch.tensor(np.stack([each.range_m[None] for each in submerged]))
        to_images(network(clear, range_m, batch, [each.in_air.camera for each in submerged])[0])

    def rendering(device: str) -> Callable[[], object]:
        renderer = TorchRenderer.open(device, model)
        return lambda: list(renderer(SCENE, batch))

    if ON_GPU:
        return Comparison(rendering("cpu"), rendering("cuda"), len(batch), "one CPU core")
    return Comparison(one_thread()(plain), rendering("cpu"), len(batch))


def enhancing() -> Comparison:
    """A 1080p frame through the small HDAGAN, from an array to an array."""
    frame = cv2.resize(uw.render(SCENE, uw.Recipe().draw()).underwater, (1920, 1080))
    settings = hdagan.PRESETS["small"]
    first, second = (HdaganGenerator(settings.crop, settings.widths).eval() for _ in range(2))
    plain = torch.no_grad()(lambda: to_images(first.to(DEVICE)(from_images(frame)[None].contiguous().to(DEVICE))))
    return Comparison(plain, partial(TorchEnhancer(channels_last(second, DEVICE)), frame))


COMPARISONS = {
    **{f"RandomUnderwater {name}": partial(augmenting, name) for name in ("field", "reef", "harbour", "deep-rov")},
    "RandomUnderwater field, depth with holes": partial(augmenting, "field", holes=True),
    **{f"HDAGAN {preset}": partial(hdagan_step, preset) for preset in ("small", "paper")},
    **{f"HEGAN {preset}": partial(hegan_step, preset) for preset in ("small", "paper")},
    **{f"HUISM {preset}": partial(rendering_with_huism, preset) for preset in ("small", "paper")},
    "enhance": enhancing,
}


def print_device() -> None:
    print_machine()
    device = torch.cuda.get_device_name() if ON_GPU else f"{torch.get_num_threads()} threads"
    print(f"{device}, PyTorch {torch.__version__}", flush=True)


if __name__ == "__main__":
    print_device()
    for name in sys.argv[1:] or COMPARISONS:
        comparison = COMPARISONS[name]()
        comparison.warm_up()
        report(name, comparison)
