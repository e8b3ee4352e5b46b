"""Time `render --huism` on the GPUs against the CPU, each with all cores, on 640x480 scenes with one pair each.

Usage: gpu_corpus.py [--host]. Without a GPU, the CPU stands in for one, on a few pairs. With --host, rendering on the
device is left out, and it prints the CPU time that a pair costs the device's process and the workers.
"""

import os
import shutil
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import psutil
import torch
from measure import EXAMPLES

import uwsynth as uw
from uwsynth.core.pending import Batcher
from uwsynth.core.services import serving
from uwsynth.nn.device_batches import InAirFrame
from uwsynth.nn.model_file import save_model
from uwsynth.nn.networks.huism import Huism
from uwsynth.nn.operators.water import Water
from uwsynth.nn.renderer import TorchRenderer
from uwsynth.train.methods.huism import PRESETS

# The CPU is given fewer pairs, because it is slow with the paper's network.
CPU_PAIRS_PER_CORE, GPU_PAIRS_PER_CORE = 24, 160
HOST_PAIRS = 320


def random_huism(preset: str, folder: Path) -> Path:
    settings, path = PRESETS[preset], folder / f"{preset}.safetensors"
    network = Huism(settings.working_px, settings.width, uw.Recipe().to_dict(), crop_px=settings.crop)
    save_model(path, {"huism": network}, {})
    return path


def build(renderer: TorchRenderer, pairs: int, workers: int, progress) -> uw.Report:
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "scenes")
        for kind, suffix in (("rgb", "jpg"), ("depth", "png")):
            (source / kind).mkdir(parents=True)
            for number in range(pairs):
                shutil.copy(EXAMPLES / kind / f"desk.{suffix}", source / kind / f"{number}.{suffix}")
        return uw.build_corpus(source, Path(folder, "out"), workers=workers, renderer=renderer, progress=progress)


def pairs_per_second(renderer: TorchRenderer, pairs: int, workers: int) -> tuple[float, float]:
    """The rate over the second half of a run, when every process has started, and over the whole of it."""
    marks = []
    report = build(renderer, pairs, workers, lambda done, _: marks.append((done, time.perf_counter())))
    (first, start), (last, end) = next(mark for mark in marks if 2 * mark[0] >= pairs), marks[-1]
    return (last - first) / (end - start), pairs / report.seconds


def compare_with_cpu(folder: Path) -> None:
    on_gpu = torch.cuda.is_available()
    cores = os.process_cpu_count() if on_gpu else 1
    for preset in PRESETS if on_gpu else ["small"]:
        model = random_huism(preset, folder)
        cpu, gpu = (TorchRenderer.open(device, model) for device in ("cpu", "auto"))
        gpu = replace(gpu, devices=gpu.devices or ("cpu",))
        slow = pairs_per_second(cpu, CPU_PAIRS_PER_CORE * cores, cores)
        fast = pairs_per_second(gpu, GPU_PAIRS_PER_CORE * cores if on_gpu else 8, cores)
        print(
            f"render --huism, {preset}, {cores} workers: CPU {slow[0]:,.0f} pairs/s,",
            f"{' '.join(gpu.devices) if on_gpu else 'the stand-in for a GPU'} {fast[0]:,.0f} pairs/s,",
            f"{fast[0] / slow[0]:.1f}x; with start-up, {slow[1]:,.0f} and {fast[1]:,.0f} pairs/s",
            flush=True,
        )


def free_device(name: str):
    """Do only the host's share of a batch, and answer a call with no frame with the batch sizes and CPU times."""
    sizes, thread_s = [], []

    def render(frames):
        start_s = time.thread_time()
        pictures, _ = (np.stack([frame[part] for frame in frames]) for part in (0, 1))
        if isinstance(frames[0], InAirFrame):
            *_, conditions, cameras = zip(*frames, strict=True)
            Water.of(conditions, cameras, pictures.shape[:3], torch.device("cpu"))
        sizes.append(len(frames))
        thread_s.append(time.thread_time() - start_s)
        return list(pictures)

    start = Batcher(render).start
    return lambda *arguments: start(*arguments) if arguments else lambda: (sizes, time.process_time(), sum(thread_s))


@dataclass(frozen=True)
class Connected(TorchRenderer):
    """A renderer whose services are running already."""

    @contextmanager
    def shared_by(self, workers: int):
        yield self


def time_host(model: Path | None, workers: int = 2) -> None:
    marks = []
    with serving(free_device, ["cpu"]) as (service,):

        def mark(*_: int) -> None:
            everyone_s = sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children())
            sizes, device_s, thread_s = service.start()()
            marks.append((sum(sizes), len(sizes), device_s, thread_s, everyone_s - device_s))

        renderer = Connected(**vars(TorchRenderer.open("cpu", model)) | {"devices": ("cpu",), "services": (service,)})
        build(renderer, HOST_PAIRS, workers, mark)
    pairs, batches, device_s, thread_s, workers_s = np.subtract(marks[-1], marks[workers])
    print(
        f"{model.stem if model else 'no'} HUISM: {pairs / batches:.1f} frames a batch; a pair takes the device's",
        f"process {1000 * device_s / pairs:.2f} ms ({1000 * thread_s / pairs:.2f} on its rendering thread)",
        f"and the workers {1000 * workers_s / pairs:.1f} ms",
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as models:
        if "--host" in sys.argv:
            for model in (None, *(random_huism(preset, Path(models)) for preset in PRESETS)):
                time_host(model)
        else:
            compare_with_cpu(Path(models))
