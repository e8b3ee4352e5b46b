import errno
import itertools
import os
import subprocess
import sys
import threading
import time
from functools import partial

import pytest
import torch
from helpers import EXAMPLES, add_boxes, make_photos
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.summary.writer.record_writer import RecordWriter

import uwsynth as uw
from uwsynth.data import RenderedPairs, StoredPairs
from uwsynth.nn.model_file import load_model, read_tensors
from uwsynth.train import CompactEnhancer, Hdagan, Hegan, train
from uwsynth.train.scores import score_enhancer

TINY = ["--crop", 32, "--batch", 4, "--device", "cpu"]


def checkpoint(run):
    return read_tensors(run / "checkpoint.safetensors")


def assert_same_runs(first, second):
    (one, said), (other, said_too) = checkpoint(first), checkpoint(second)
    assert said == said_too
    assert all(torch.equal(one[name], other[name]) for name in one)
    assert (first / "model.safetensors").read_bytes() == (second / "model.safetensors").read_bytes()


def tiny(source, **changes):
    return Hdagan(partial(RenderedPairs, source), **{"crop": 32, "batch": 2, "without": ["content"]} | changes)


def test_a_killed_run_resumes_to_the_same_model(command, source, pretrained, tmp_path):
    arguments = ["train", "hdagan", source, *TINY, "--vgg", pretrained, "--steps", 60, "--save-every", 10, "-o"]
    killed = tmp_path / "killed"
    # The thread count changes the rounding, and Dask's tests leave these set.
    threads = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS"), str(torch.get_num_threads()))
    process = subprocess.Popen(
        [sys.executable, "-m", "uwsynth_cli", *map(str, arguments), killed], env=os.environ | threads
    )
    while process.poll() is None and not (killed / "samples/0000020.png").exists():
        time.sleep(0.01)
    process.kill()
    process.wait()
    assert 0 < checkpoint(killed)[1]["progress"]["step"] < 60
    assert command(*arguments, killed, "--workers", 1)[0] == command(*arguments, tmp_path / "unbroken")[0] == 0
    assert_same_runs(killed, tmp_path / "unbroken")
    assert list(killed.glob("logs/events.out.tfevents.*"))


def test_hegan_resumes_with_its_pools(source, tmp_path):
    def stop(step, *_):
        if step == 10:
            raise KeyboardInterrupt

    method = partial(Hegan, add_boxes(source), make_photos(tmp_path / "real"), crop=32, steps=10)
    with pytest.raises(KeyboardInterrupt):
        train(method(), tmp_path / "stopped", device="cpu", save_every=8, progress=stop)
    assert train(method(), tmp_path / "stopped", device="cpu", save_every=8).steps_run == 2
    train(method(), tmp_path / "unbroken", device="cpu", save_every=8)
    assert_same_runs(tmp_path / "stopped", tmp_path / "unbroken")


def test_nan_stops_the_run_and_leaves_the_checkpoint(source, tmp_path):
    method = tiny(source, steps=30)

    def poison(step, *_):
        if step == 20:
            method.weights["l1"] = float("nan")

    with pytest.raises(uw.UwsynthError, match=r"NaN .* checkpoint of step 20 is intact"):
        train(method, tmp_path / "run", save_every=10, progress=poison)
    assert all(tensor.isfinite().all() for tensor in checkpoint(tmp_path / "run")[0].values())
    assert load_model(tmp_path / "run", "enhancer").description["step"] == 20


@pytest.mark.parametrize(("lower_is_better", "step"), [(False, 2), (True, 1)])
def test_the_best_model_is_kept(source, tmp_path, lower_is_better, step):
    method, scores = tiny(source, steps=3), iter([1, 3, 2])
    method.validate, method.lower_is_better = lambda _: {"score": next(scores)}, lower_is_better
    assert train(method, tmp_path / "run", save_every=1).step == step
    assert load_model(tmp_path / "run", "enhancer").description["step"] == step


def test_a_run_may_grow_but_not_change(source, tmp_path):
    train(tiny(source, steps=2), tmp_path / "run")
    assert train(tiny(source, steps=3), tmp_path / "run").steps_run == 1
    with pytest.raises(uw.UwsynthError, match="batch = 2, not 4"):
        train(tiny(source, steps=3, batch=4), tmp_path / "run")
    (tmp_path / "run/checkpoint.safetensors").unlink()
    with pytest.raises(uw.UwsynthError, match=r"model.safetensors exists"):
        train(tiny(source, steps=3), tmp_path / "run")


def test_a_bad_file_is_named_and_passed_over(source, tmp_path):
    (source / "rgb/002.png").write_bytes(b"")
    with pytest.warns(UserWarning, match=r"skipped .*002.png"):
        assert train(tiny(source, steps=2), tmp_path / "run").step == 2


def test_two_processes_learn_what_one_does(command, source, tmp_path):
    arguments = ["train", "hdagan", source, *TINY, "--without", "content", "--steps", 5, "-o"]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--local-addr=127.0.0.1"]
    torchrun += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "-m", "uwsynth_cli"]
    subprocess.run([*torchrun, *map(str, arguments), tmp_path / "two"], check=True, timeout=180)
    command(*arguments, tmp_path / "one")
    one, two = (load_model(tmp_path / run, "enhancer").network.head.weight for run in ("one", "two"))
    assert (one - two).abs().mean() < 0.01 * one.abs().mean()


def test_a_hundred_steps_gain_two_decibels_on_the_corpus(command, pretrained, tmp_path):
    corpus = tmp_path / "corpus"
    uw.build_corpus(uw.open_source(EXAMPLES), corpus, uw.Recipe(size="128x"), count=48)
    assert command("train", "hdagan", corpus, "-o", tmp_path / "run", "--steps", 100, "--vgg", pretrained)[0] == 0
    untrained, trained = tiny(EXAMPLES).parts["enhancer"], load_model(tmp_path / "run", "enhancer").network
    before, after = (score_enhancer(network, StoredPairs(corpus))["psnr"] for network in (untrained, trained))
    assert after > before + 2


def test_a_deleted_model_is_written_again(source, tmp_path):
    model = train(tiny(source, steps=2), tmp_path / "run", device="cpu").model
    before = model.read_bytes()
    model.unlink()
    assert train(tiny(source, steps=2), tmp_path / "run", device="cpu").model.read_bytes() == before


def test_a_full_gpu_is_one_sentence(source, tmp_path):
    def fill(*_):
        raise torch.OutOfMemoryError

    with pytest.raises(uw.UwsynthError, match="smaller `batch`"):
        train(tiny(source, steps=1), tmp_path / "run", device="cpu", progress=fill)


def test_tensorboard_reads_the_log(source, tmp_path):
    train(tiny(source, steps=20), tmp_path / "run")
    log = EventAccumulator(str(tmp_path / "run/logs")).Reload()
    assert [event.step for event in log.Scalars("loss/l1")] == [10, 20]
    assert len(log.Images("samples")) == 1


def test_two_runs_cannot_share_a_folder(source, tmp_path):
    def second_run(*_):
        with pytest.raises(uw.UwsynthError, match="another run is training"):
            train(tiny(source, steps=2), tmp_path / "run")

    assert train(tiny(source, steps=2), tmp_path / "run", progress=second_run).step == 2


@pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
@pytest.mark.parametrize("room", range(5))
def test_a_full_disk_under_the_log_is_one_sentence(command, source, tmp_path, monkeypatch, room):
    """The run logs five records: two at its start, two losses and a sample sheet."""
    records, write = itertools.count(), RecordWriter.write

    def write_until_full(writer, record):
        if next(records) >= room:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        write(writer, record)

    monkeypatch.setattr(RecordWriter, "write", write_until_full)
    hook, threads = threading.excepthook, set(threading.enumerate())
    status, _, said = command("train", "compact", source, *TINY, "--steps", 1, "-o", tmp_path / "run")
    assert (status, said.splitlines()[-1]) == (1, f"error: {tmp_path / 'run/logs'}: No space left on device")
    assert threading.excepthook is hook
    assert not [each for each in set(threading.enumerate()) - threads if "tensorboard" in type(each).__module__]


def test_settings_are_stored_under_the_documented_keys(source, tmp_path):
    method = partial(CompactEnhancer.from_files, source, batch=2, crop=32)
    train(method(steps=1), tmp_path / "run")
    own = {"learning_rate": 0.002, "momentum": 0.9, "working_px": 64, "widths": [24, 48, 64, 96]}
    own |= {"dry_share": 0.15, "red_weight": 0.7, "whites_weight": 2.0}
    common = {"steps": 1, "batch": 2, "crop": 32, "flat_share": 0.3, "wide": False, "seed": 0}
    assert checkpoint(tmp_path / "run")[1]["training"] == common | own
    assert train(method(steps=2), tmp_path / "run").steps_run == 1


def test_a_changed_setting_is_called_by_its_name(source, tmp_path):
    train(tiny(source, steps=1), tmp_path / "run")
    with pytest.raises(uw.UwsynthError, match=r"beta1 = 0\.9, not 0\.5"):
        train(tiny(source, steps=1, beta1=0.5), tmp_path / "run")
