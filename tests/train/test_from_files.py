"""Python gets from `from_files` the datasets and the checks that the command has."""

import pytest
from helpers import add_boxes, make_photos, make_source

import uwsynth as uw
from uwsynth.errors import SettingError, SkippedInputWarning
from uwsynth.train import CompactEnhancer, Detector, Hegan, train


def test_python_trains_the_commands_model(command, source, tmp_path):
    val, photos = make_source(tmp_path / "val", 2, seed=100), make_photos(tmp_path / "photos")
    words = "--val", val, "--photos", photos, "--water-type", "3C", "--fov", 80, "--seed", 5
    tiny = "--steps", 2, "--batch", 2, "--crop", 32
    assert command("train", "compact", source, *words, *tiny, "-o", tmp_path / "command")[0] == 0
    same = {"recipe_changes": {"water_types": ["3C"]}, "source_options": {"fov_deg": 80.0}, "seed": 5}
    method = CompactEnhancer.from_files(source, val=val, photos=photos, **same, steps=2, batch=2, crop=32)
    model = train(method, tmp_path / "python").model
    assert model.read_bytes() == (tmp_path / "command/model.safetensors").read_bytes()


def test_each_method_has_its_default_recipe_and_takes_changes(source, tmp_path):
    assert CompactEnhancer.from_files(source).data["train"][0]["recipe"] == uw.Recipe("natural").to_dict()
    hegan = Hegan.from_files(source, real=make_photos(tmp_path / "real"))
    assert hegan.data["train"]["recipe"] == uw.Recipe("field").to_dict()
    changed = CompactEnhancer.from_files(source, recipe=uw.Recipe("reef"), recipe_changes={"noise": 0.02})
    assert changed.data["train"][0]["recipe"] == uw.Recipe("reef", noise=0.02).to_dict()


@pytest.mark.parametrize("water", [{"recipe": "reef"}, {"recipe_changes": {"level": False}}])
def test_stored_pairs_take_a_recipe_only_for_other_scenes(source, tmp_path, water):
    uw.build_corpus(source, pairs := tmp_path / "pairs")
    with pytest.raises(SettingError, match="rendered already"):
        CompactEnhancer.from_files(pairs, **water)
    val = make_source(tmp_path / "val", 2, seed=100)
    assert CompactEnhancer.from_files(pairs, val=val, **water).data["val"]["scenes"] == 2


@pytest.mark.parametrize("changes", [{"size": "64x"}, {"true_range": True}])
def test_a_detector_refuses_what_it_would_ignore(source, changes):
    with pytest.raises(SettingError, match="size is `crop`"):
        Detector.from_files(add_boxes(source), recipe_changes=changes)


def test_a_skipped_scene_is_a_warning(source):
    (source / "depth/002.png").unlink()
    with pytest.warns(SkippedInputWarning, match="002"):
        assert CompactEnhancer.from_files(source).data["train"][0]["scenes"] == 3
