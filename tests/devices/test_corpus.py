"""Workers send frames to a process for each device. The CPU stands in for a GPU, through the same code."""

import subprocess
import sys
from dataclasses import replace
from operator import attrgetter

import numpy as np
import psutil
import pytest
import torch
from helpers import add_boxes, contents, example, load, make_source, millimetres, records, save, slope, texture

import uwsynth as uw
from uwsynth.core.pending import finish_in_order
from uwsynth.errors import SettingError, SkippedInputWarning
from uwsynth.nn import device_batches
from uwsynth.nn import renderer as torch_renderer
from uwsynth.nn.devices import choose_devices
from uwsynth.nn.renderer import TorchRenderer


def renderer_on(device, model=None, stand_ins=1):
    renderer = TorchRenderer.open(device.type, model)
    return replace(renderer, devices=renderer.devices or ("cpu",) * stand_ins)


def levels_apart(first, second):
    return np.abs(first.astype(int) - second)


@pytest.fixture
def batches(monkeypatch):
    """The shapes of the frames in each batch that this process renders without HUISM."""
    seen = []

    def recording(frames, device):
        seen.append([frame.range_m.shape for frame in frames])
        return device_batches.submerge_frames(frames, device)

    monkeypatch.setattr(torch_renderer, "submerge_frames", recording)
    return seen


def test_scenes_of_one_size_share_a_batch(device, batches, tmp_path):
    source = make_source(tmp_path / "in", 128)
    for index in range(0, 128, 2):
        save(source / "rgb" / f"{index:03}.png", texture(index, 40, 56))
        save(source / "depth" / f"{index:03}.png", millimetres(slope(40, 56)))
    uw.build_corpus(source, tmp_path / "out", "plain", workers=1, renderer=renderer_on(device))
    assert all(len(set(shapes)) == 1 for shapes in batches)
    assert sum(map(len, batches)) == 128
    assert len(batches) <= 16


@pytest.mark.parametrize(("size", "batch", "pending"), [((480, 640), 16, 16), ((1080, 1920), 2, 3)])
def test_large_frames_make_small_batches(monkeypatch, size, batch, pending):
    monkeypatch.setattr(torch_renderer, "submerge_frames", lambda frames, device: [each.clear for each in frames])
    scene = uw.Scene(np.full((*size, 3), 128, np.uint8), np.full(size, 2, np.float32))
    waiting = [uw.Conditions(level=False)] * 20
    started = renderer_on(torch.device("cpu")).start(scene, conditions := iter(waiting))
    next(finish_in_order(started))
    assert (device_batches.batch_size(size), len(waiting) - len(list(conditions))) == (batch, pending)


@pytest.mark.parametrize(("recipe", "with_huism"), [("field", False), ("harbour", False), ("harbour", True)])
def test_a_frame_does_not_depend_on_its_batch(device, model, recipe, with_huism):
    renderer = renderer_on(device, model if with_huism else None)
    scenes = [example("desk"), example("office")]
    # A wider view has narrower blurs.
    scenes.append(uw.Scene(scenes[0].rgb, scenes[0].depth_m, uw.Intrinsics(200, 200, 320, 240)))
    drawn = uw.Recipe(recipe, size="97x71", jpeg_quality=None).draw_batch(0, [""] * 2, range(2))
    jobs = [(scene, [conditions]) for scene in scenes for conditions in (*drawn, uw.Conditions(size=drawn[0].size))]
    together = finish_in_order(pending for job in jobs for pending in renderer.start(*job))
    for job, picture in zip(jobs, list(map(attrgetter("underwater"), together)), strict=True):
        apart = levels_apart(next(renderer(*job)).underwater, picture)
        assert apart.max() <= (0 if with_huism else 1)
        assert apart.mean() < 0.001


@pytest.mark.parametrize(
    ("name", "with_huism"),
    [("cpu", True), *(pytest.param("cuda", each, marks=pytest.mark.cuda) for each in (False, True))],
)
def test_many_workers_give_the_corpus_of_one(name, model, tmp_path, with_huism):
    source, huism = add_boxes(make_source(tmp_path / "in", 12)), model if with_huism else None
    renderer, whole, parts = renderer_on(torch.device(name), huism, stand_ins=2), tmp_path / "whole", tmp_path / "parts"
    (source / "depth/005.png").write_bytes(b"not a picture")
    before = set(psutil.Process().children())

    def interrupt(done, total):
        if done > total // 3:
            raise KeyboardInterrupt

    def build(out, **options):
        return uw.build_corpus(source, out, variants=3, save=["transmission"], renderer=renderer, **options)

    with pytest.raises(KeyboardInterrupt):
        build(parts, workers=2, progress=interrupt)
    assert all("resource_tracker" in str(child.cmdline()) for child in set(psutil.Process().children()) - before)
    with pytest.warns(SkippedInputWarning, match="005"):
        resumed, _ = build(parts, workers=1), build(whole, workers=1)
    assert resumed.kept >= 9
    assert resumed.kept + resumed.rendered == 33
    if with_huism:
        assert contents(parts) == contents(whole)
    for line in records(parts):
        picture = load(parts / line["underwater_file_name"])
        assert levels_apart(picture, load(whole / line["underwater_file_name"])).mean() < 0.001
        assert levels_apart(picture, uw.render_again(line, source, huism).underwater).mean() < 1


def test_shards_of_archives_give_the_whole_corpus(device, command, source, model, tmp_path):
    options = {"variants": 5, "layout": "webdataset", "workers": 1, "renderer": renderer_on(device, model)}
    uw.build_corpus(source, tmp_path / "whole", **options)
    for number in range(2):
        uw.build_corpus(source, tmp_path / "parts", shard=(number, 2), **options)
    assert contents(tmp_path / "parts") == contents(tmp_path / "whole")
    assert command("verify", tmp_path / "parts")[0] == 0


def test_the_threads_of_a_cluster_share_a_device(device, source, model, tmp_path):
    from distributed import LocalCluster

    options = {"variants": 4, "renderer": renderer_on(device, model)}
    uw.build_corpus(source, tmp_path / "whole", workers=1, **options)
    local = {"processes": False, "protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=1, threads_per_worker=3, **local) as cluster:
        uw.build_corpus(source, tmp_path / "out", cluster=cluster.scheduler_address, **options)
    assert contents(tmp_path / "out") == contents(tmp_path / "whole")


def test_a_full_device_stops_the_run_and_skips_no_file(source, tmp_path, monkeypatch):
    def run_out(frames, device):
        raise torch.OutOfMemoryError("CUDA out of memory")

    monkeypatch.setattr(torch_renderer, "submerge_frames", run_out)
    with pytest.raises(uw.UwsynthError, match="the GPU is out of memory; stop other programs"):
        uw.build_corpus(source, tmp_path / "out", renderer=renderer_on(torch.device("cpu")))


def test_a_device_that_does_not_start_leaves_no_corpus(source, tmp_path):
    with pytest.raises(SettingError, match="no device 'cuda:99'"):
        uw.build_corpus(source, tmp_path / "out", renderer=TorchRenderer("cuda:99", devices=("cuda:99",)))
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("name", "chosen"), [("cuda", ("cuda:0", "cuda:1")), ("auto", ("cuda:0", "cuda:1")), ("cuda:1", ("cuda:1",))]
)
def test_gpus_are_chosen_without_touching_one(monkeypatch, model, name, chosen):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    renderer = uw.choose_renderer(name, model)
    assert (renderer.devices, renderer.settings["device"]) == (chosen, "cuda")
    assert renderer.huism.log_veil.is_cpu
    assert choose_devices("cpu") == ("cpu",)


@pytest.mark.cuda
def test_only_the_processes_of_the_gpus_have_a_context(source, model):
    # This process has a context already, so the job runs in another.
    script = """
import sys, torch, uwsynth as uw
from uwsynth.core.workers import run_tasks

def render_and_look(renderer):
    scene = uw.read_scene(f"{folder}/rgb/000.png", f"{folder}/depth/000.png")
    assert len(list(renderer(scene, [renderer.recipe.draw()] * 4))) == 4
    return torch.cuda.is_initialized()

folder, model = sys.argv[1:]
with uw.choose_renderer("cuda", model).shared_by(4) as renderer:
    assert len(renderer.services) == min(torch.cuda.device_count(), 4)
    assert not any(run_tasks(render_and_look, [renderer] * 4, 2))
assert not any(map(torch._C._cuda_hasPrimaryContext, range(torch.cuda.device_count())))
"""
    subprocess.run([sys.executable, "-c", script, source, model], check=True)
