import hashlib
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import add_boxes, contents, load, records

import uwsynth as uw


def test_every_corpus_feature_holds(command, source, model, tmp_path):
    whole, parts = tmp_path / "whole", tmp_path / "parts"
    render = "render", add_boxes(source), "--huism", model, "--device", "cpu", "-o"
    assert command(*render, whole, "--variants", 3, "--workers", 2)[0] == 0
    assert command(*render, parts, "--variants", 1)[0] == 0
    for shard in ("0/2", "1/2"):
        assert command(*render, parts, "--variants", 3, "--shard", shard)[0] == 0
    assert contents(whole) == contents(parts)
    assert command("verify", whole)[0] == 0

    line = records(whole)[-1]
    assert line["renderer"]["huism"] == f"sha256:{hashlib.sha256(model.read_bytes()).hexdigest()}"
    assert (line["conditions"]["water_type"], line["conditions"]["noise"]) == ("5C", 0.01)
    assert line["objects"]["category"] == [0]
    assert np.array_equal(uw.render_again(line, source, model).underwater, load(whole / line["underwater_file_name"]))
    with pytest.raises(uw.UwsynthError, match="rendered with the HUISM model"):
        uw.render_again(line, source)


def test_another_model_is_refused_and_a_moved_one_is_not(command, source, model, tmp_path):
    out, moved = tmp_path / "out", shutil.copy(model, tmp_path)
    assert command("render", source, "-o", out, "--huism", model, "--water-type", "II")[0] == 0
    assert records(out)[0]["conditions"]["water_type"] == "II"
    assert command("render", source, "-o", out, "--huism", moved, "--water-type", "II")[0] == 0
    with Path(moved).open("r+b") as file:
        file.seek(-4, 2)
        file.write(bytes(4))
    status, _, said = command("render", source, "-o", out, "--huism", moved, "--water-type", "II")
    assert (status, "sha256" in said) == (1, True)


@pytest.mark.parametrize("device", ["cuda:99", "meta"])
def test_a_missing_device_is_named(command, source, tmp_path, device):
    status, _, said = command("render", source, "-o", tmp_path / "out", "--device", device)
    assert (status, f"no device '{device}'" in said) == (1, True)
