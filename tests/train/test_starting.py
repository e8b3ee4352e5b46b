"""`init` starts a run from an existing model."""

import shutil
from pathlib import Path

import pytest
import torch
from helpers import add_boxes, disturbed, make_photos, make_source

from uwsynth.enhance.bundled import MODEL
from uwsynth.errors import CorpusError, InputError, SettingError
from uwsynth.nn.model_file import load_model, save_model
from uwsynth.nn.networks.compact import Compact
from uwsynth.nn.networks.ssd import Ssd
from uwsynth.train import CompactEnhancer, Detector, Hdagan, Hegan, LearnedWater, train
from uwsynth.train.starting import prepare_networks

STORED = Path(__file__).parents[1] / "stored/format-1"
TINY = {"batch": 2, "crop": 32}


def assert_same_weights(first, second):
    # The second may be of format 1, which has no layers for fine detail.
    for name, tensor in second.state_dict().items():
        # That head has an output for each condition that the run's recipe varies.
        assert name.startswith("conditions_head") or torch.equal(tensor, first.state_dict()[name])


def started(method):
    prepare_networks(method, Path("run"), None)
    return method.parts


def test_the_given_weights_are_kept_until_a_checkpoint_is_as_good(command, source, tmp_path):
    val, run = make_source(tmp_path / "val", 2, seed=100), tmp_path / "run"
    ruinous = "--steps", 2, "--batch", 2, "--learning-rate", 0.5
    status, out, err = command("train", "compact", source, "--val", val, "--init", "bundled", *ruinous, "-o", run)
    assert (status, "step 0 of 2" in out, "weights of --init" in err) == (0, True, True)
    assert_same_weights(load_model(run, "enhancer").network, load_model(MODEL, "enhancer").network)


def test_pairs_with_one_look_start_from_the_natural_look_and_give_one_look(source):
    method = CompactEnhancer.from_files(source, recipe="enhancer", init="bundled", batch=2, crop=64)
    network, given = started(method)["enhancer"], load_model(MODEL, "enhancer").network
    small = torch.rand(1, 3, 64, 64, generator=torch.manual_seed(0))
    (only,) = network.coarse_transforms(small)
    torch.testing.assert_close(only, given.coarse_transforms(small)[0])


def test_a_run_takes_the_models_widths_and_resumes_after_the_model_has_gone(source, tmp_path):
    def run(folder, **options):
        method = CompactEnhancer.from_files(source, steps=4, **TINY, init=options.pop("init"))
        return train(method, tmp_path / folder, save_every=2, **options)

    def stop(step, *_):
        if step == 4:
            raise KeyboardInterrupt

    save_model(init := tmp_path / "init.safetensors", {"enhancer": disturbed(Compact(64, [4, 8, 8]))}, {})
    whole = run("whole", init=init).model
    assert load_model(whole, "enhancer").network.config == {"working_px": 32, "widths": [4, 8, 8]}
    with pytest.raises(KeyboardInterrupt):
        run("stopped", init=init, progress=stop)
    shutil.move(init, moved := tmp_path / "moved.safetensors")
    assert run("stopped", init=init).model.read_bytes() == whole.read_bytes()
    assert run("stopped", init=moved).steps_run == run("stopped", init=None).steps_run == 0
    with pytest.raises(CorpusError, match="has begun from other weights"):
        run("stopped", init="bundled")


def test_models_of_format_1_start_their_methods(source, tmp_path):
    real, hegan = make_photos(tmp_path / "real"), STORED / "hegan.safetensors"
    for method in (
        Hdagan.from_files(source, init=STORED / "hdagan.safetensors", without=["content"], steps=1, **TINY),
        LearnedWater.from_files(source, real=real, init=hegan, steps=1, **TINY),
        Hegan.from_files(source, real=real, init=hegan, steps=1, **TINY),
    ):
        for part, network in started(method).items():
            assert_same_weights(network, load_model(method.settings.init, part).network)
        assert train(method, tmp_path / method.name).step == 1


def test_a_detector_keeps_the_classes_of_the_same_name(source, tmp_path):
    init = tmp_path / "init.safetensors"
    method = Detector.from_files(add_boxes(source), init=init, crop=64)
    given = Ssd(64, ["crab", "eel", method.parts["detector"].classes[0]], "resnet18").eval()
    save_model(init, {"detector": given}, {})
    photos = torch.rand(1, 3, 64, 64)
    (logits, boxes, _), (given_logits, given_boxes, _) = started(method)["detector"].eval()(photos), given(photos)
    torch.testing.assert_close(boxes, given_boxes)
    torch.testing.assert_close(logits[..., :2], given_logits[..., [0, 3]])


@pytest.mark.parametrize(
    ("init", "without", "error", "words"),
    [
        ("bundled", [], InputError, "its network is compact, but hdagan trains hdagan; train it with"),
        (STORED / "hegan.safetensors", [], InputError, "its network is dpem and huism"),
        (STORED / "hdagan.png", [], InputError, "takes bundled, a run's folder"),
        ("absent", [], InputError, "absent: no such file"),
        (STORED / "hdagan.safetensors", ["carm"], SettingError, "carm = True, but `without` asks for False"),
    ],
)
def test_a_wrong_model_is_refused_before_anything_is_written(source, tmp_path, init, without, error, words):
    with pytest.raises(error, match=words):
        train(Hdagan.from_files(source, init=init, without=["content", *without]), tmp_path / "run")
    assert not (tmp_path / "run").exists()
