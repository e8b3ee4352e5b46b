"""Files that a release wrote. They are never written again: every later release must open them as they are."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import load, records

import uwsynth as uw
from uwsynth.data import StoredPairs
from uwsynth.enhance import load_enhancer
from uwsynth.nn.renderer import TorchRenderer

pytestmark = pytest.mark.parametrize("stored", [Path(__file__).with_name("format-1")], ids=lambda path: path.name)


def assert_alike(picture, path):
    assert np.abs(picture.astype(int) - load(path)).max() <= 2


def test_the_corpus_and_its_recipe(stored, tmp_path):
    corpus, recipe = shutil.copytree(stored / "corpus", tmp_path / "corpus"), uw.Recipe(stored / "recipe.toml")
    assert (uw.verify_corpus(corpus).problems, len(StoredPairs(corpus))) == ([], 1)
    (line,) = records(corpus / "val")
    assert recipe.draw(0, line["source"]["key"]) == uw.Conditions.from_dict(line["conditions"])
    assert_alike(uw.render_again(line, stored / "scenes").underwater, corpus / "val" / line["underwater_file_name"])
    report = uw.build_corpus(uw.open_source(stored / "scenes"), corpus, recipe, variants=2, val_fraction=0.5)
    assert (report.kept, report.rendered) == (2, 2)


def test_the_effects_of_release_0_1_0(stored):
    """Three draws each of deep-rov, reef and harbour, one above the other. Another CPU may round differently."""
    folder = stored.with_name("effects-0.1.0")
    scene = uw.read_scene(stored / "scenes/rgb/001.png", stored / "scenes/depth/001.png")
    batch = [
        uw.Conditions.from_dict(json.loads(line)) for line in (folder / "conditions.jsonl").read_text().splitlines()
    ]
    pictures = np.vstack([uw.render(scene, conditions).underwater for conditions in batch])
    difference = np.abs(pictures.astype(int) - load(folder / "underwater.png"))
    assert difference.max() <= 1
    assert difference.mean() < 0.002


def test_the_models(stored):
    scene = uw.open_source(stored / "scenes")[0]
    for name in ("hdagan", "compact", "hegan"):
        assert_alike(load_enhancer(stored / f"{name}.safetensors", "cpu")(scene.rgb), stored / f"{name}.png")
    renderer = TorchRenderer.open("cpu", stored / "hegan.safetensors")
    assert_alike(next(renderer(scene, [renderer.recipe.draw()])).underwater, stored / "huism.png")


def test_the_models_of_format_2(stored):
    folder, scene = stored.with_name("format-2"), uw.open_source(stored / "scenes")[0]
    for name in ("hdagan", "hegan"):
        for fast, suffix in ((False, ""), (True, "-fast")):
            enhancer = load_enhancer(folder / f"{name}.safetensors", "cpu", fast=fast)
            assert_alike(enhancer(scene.rgb), folder / f"{name}{suffix}.png")
    for strength, name in ((None, "compact.png"), (1, "compact-neutral.png")):
        assert_alike(load_enhancer(folder / "compact.safetensors", "cpu", strength=strength)(scene.rgb), folder / name)
    renderer = TorchRenderer.open("cpu", folder / "hegan.safetensors")
    assert_alike(next(renderer(scene, [renderer.recipe.draw()])).underwater, folder / "huism.png")
