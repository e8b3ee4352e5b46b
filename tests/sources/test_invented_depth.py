"""Depth that is made up for photos that have none."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import contents, load, records, save, texture

import uwsynth as uw
from uwsynth.sources.invented_depth import InventedDepth


@pytest.fixture
def photos(tmp_path):
    for seed in range(3):
        save(tmp_path / f"photos/{seed}.jpg", texture(seed))
    return tmp_path / "photos"


def test_depth_is_never_invented_unasked(command, photos, tmp_path):
    status, _, notes = command("render", photos, "-o", tmp_path / "out")
    assert status == 1
    assert "--depth procedural" in notes


def test_procedural_depth_is_seeded_and_recedes_upward(photos):
    first, again, other = (list(uw.open_source(photos, depth="procedural", seed=seed)) for seed in (0, 0, 1))
    assert np.array_equal(first[0].depth_m, again[0].depth_m)
    assert not np.allclose(first[0].depth_m, other[0].depth_m)
    assert not np.allclose(first[0].depth_m, first[1].depth_m)
    assert np.mean([scene.depth_m[:10].mean() / scene.depth_m[-10:].mean() for scene in first + other]) > 1.2


def test_invented_depth_has_no_true_range(command, photos, tmp_path):
    assert "known unit" in command("render", photos, "-o", tmp_path / "out", "--depth", "procedural", "--true-range")[2]


def test_where_an_estimator_gives_zero_is_open_water(photos, monkeypatch):
    inverse = np.linspace(1, 5, 48, dtype=np.float32)[:, None].repeat(64, 1)
    inverse[:30] = inverse[36:40, 20:24] = 0
    monkeypatch.setattr("uwsynth.sources.invented_depth._estimate", lambda model, rgb: (inverse, "inverse"))
    range_m = uw.render(uw.open_source(photos, depth="estimate")[0], uw.Conditions(trim=False)).range_m
    assert np.array_equal(range_m > 1000, inverse == 0)
    assert np.median(range_m[inverse > 0]) == pytest.approx(3, rel=0.15)


def test_estimated_depth_with_a_small_random_model(command, photos, tmp_path):
    import torch
    import transformers

    torch.manual_seed(0)
    backbone = transformers.Dinov2Config(
        hidden_size=16,
        num_hidden_layers=4,
        num_attention_heads=2,
        out_indices=[1, 2, 3, 4],
        reshape_hidden_states=False,
    )
    config = transformers.DepthAnythingConfig(
        backbone_config=backbone,
        reassemble_hidden_size=16,
        neck_hidden_sizes=[4] * 4,
        fusion_hidden_size=4,
        head_hidden_size=4,
        initializer_range=0.2,
    )
    model = transformers.DepthAnythingForDepthEstimation(config)
    model.head.conv3.bias.data += 1
    model.save_pretrained(tmp_path / "model")
    options = "--depth", "estimate", "--depth-model", tmp_path / "model", "--save", "range"
    assert command("render", photos, "-o", tmp_path / "out", *options)[0] == 0
    line = records(tmp_path / "out")[0]
    assert np.load(tmp_path / "out/range/0_0.npy").std() > 0
    assert np.array_equal(uw.render_again(line, photos).underwater, load(tmp_path / "out/underwater/0_0.png"))
    assert str(tmp_path).encode() not in contents(tmp_path / "out")["metadata.jsonl"]
    (tmp_path / "model/model.safetensors").write_bytes(b"")
    broken = (tmp_path / "model").rename(tmp_path / "broken")
    assert "did not load" in command("inspect", photos, "--depth", "estimate", "--depth-model", broken)[2]


def test_procedural_depth_follows_the_boxes_and_renders_again(command, photos, tmp_path):
    unlabelled = list(uw.open_source(photos, depth="procedural"))
    for seed in range(3):
        (photos / f"{seed}.txt").write_text("0 0.5 0.5 0.25 0.5\n")
    for scene, plain in zip(uw.open_source(photos, depth="procedural"), unlabelled, strict=True):
        left, top, right, bottom = scene.boxes.corners_px[0].astype(int)
        inside, seabed = (each.depth_m[top:bottom, left:right] for each in (scene, plain))
        assert inside.max() / inside.min() < 1.01 < 1.1 < seabed.max() / seabed.min()
    assert command("render", photos, "-o", tmp_path / "out", "--depth", "procedural")[0] == 0
    line = records(tmp_path / "out")[0]
    assert np.array_equal(uw.render_again(line, photos).underwater, load(tmp_path / "out/underwater/0_0.png"))


def test_a_corpus_whose_depth_ignores_the_boxes_goes_on_so(photos, tmp_path):
    for seed in range(3):
        (photos / f"{seed}.txt").write_text("0 0.5 0.5 0.25 0.5\n")
    source = uw.open_source(photos, depth="procedural")
    earlier = replace(source, reader=replace(source.reader, invented_depth=InventedDepth("procedural")))
    uw.build_corpus(earlier, tmp_path / "whole", variants=2)
    uw.build_corpus(earlier, tmp_path / "resumed")
    assert uw.build_corpus(source, tmp_path / "resumed", variants=2).rendered == 3
    assert contents(tmp_path / "resumed/underwater") == contents(tmp_path / "whole/underwater")
