"""A source that was taken through water is recognised, and dried on every route that renders from it."""

import json

import numpy as np
import pytest
from helpers import load, make_source, records, save, texture

import uwsynth as uw
from uwsynth.data import RenderedPairs
from uwsynth.sources.old_water import Tint, is_through_water


def underwater(photo):
    return (photo * [0.15, 0.5, 0.6] + [5, 60, 80]).astype(np.uint8)


def make_wet_source(root, count=4, wet=4):
    for path in sorted((make_source(root, count) / "rgb").iterdir())[:wet]:
        save(path, underwater(load(path)))
    return root


def cast(photo):
    return np.ptp(photo.mean((0, 1)))  # In 8-bit levels.


@pytest.mark.parametrize(
    ("count", "wet", "dried"), [(1, 1, True), (2, 1, False), (3, 3, True), (20, 2, False), (20, 7, True)]
)
def test_the_decision_is_for_the_whole_source(tmp_path, count, wet, dried):
    source = uw.open_source(make_wet_source(tmp_path, count, wet))
    assert {source.through_water, *(scene.through_water for scene in source)} == {dried}


@pytest.mark.parametrize(
    ("top", "bottom"),
    [((90, 150, 230), (110, 130, 50)), ((60, 110, 45), (90, 140, 40)), ((75, 90, 120), (40, 45, 55))],
    ids=["sky over a field", "forest", "dusk"],
)
def test_the_outdoors_is_not_water(top, bottom):
    colours = np.repeat([top, bottom], 24, axis=0)[:, None]
    photos = [(colours * texture(seed).mean(2, keepdims=True) ** 2 / 200**2).clip(0, 255) for seed in range(7)]
    assert not is_through_water([Tint.of(photo.astype(np.uint8)) for photo in photos])


@pytest.mark.parametrize(
    ("colour", "subject", "is_water"),
    [
        pytest.param((20, 85, 165), None, False, id="clear sky"),
        pytest.param((50, 85, 125), None, False, id="blue hour"),
        pytest.param((190, 205, 235), None, False, id="snow in shade"),
        pytest.param((20, 177, 64), (120, 90, 70), False, id="green screen"),
        pytest.param((15, 71, 187), (120, 90, 70), False, id="blue screen"),
        pytest.param((20, 85, 165), (70, 170, 200), True, id="a fish in blue water"),
        pytest.param((115, 135, 30), None, True, id="yellow water"),
    ],
)
def test_one_colour_is_water_only_if_it_has_the_hue_of_water(colour, subject, is_water):
    photo = (colour * (0.85 + texture().mean(2, keepdims=True) / 1700)).astype(np.uint8)
    if subject:
        photo[16:32, 22:42] = subject
    assert is_through_water([Tint.of(photo)] * 7) == is_water


@pytest.mark.parametrize("level", [0, 114, 255])
@pytest.mark.parametrize("bars", [((14, 14), (0, 0)), ((0, 0), (20, 20))], ids=["above and below", "at the sides"])
def test_padding_does_not_hide_the_water(level, bars):
    assert Tint.of(np.pad(underwater(texture()), (*bars, (0, 0)), constant_values=level)).shows_water


@pytest.mark.parametrize(
    ("folder", "dried"),
    [
        ("nyu/test/rgb", False),
        ("lsui/clear", False),
        ("aquarium/train", True),
        ("sea-fish/suim", True),
        ("ruie/green", True),
    ],
)
def test_real_sets(real_data, folder, dried):
    assert uw.open_source(real_data / folder, depth="procedural", labels="none").through_water == dried


def test_inspect_says_so_and_a_flag_overrules_it(command, tmp_path):
    make_wet_source(tmp_path)
    assert "4 of 4 photos looked at; the source is dried first" in command("inspect", tmp_path)[1]
    assert not json.loads(command("inspect", tmp_path, "--no-dry", "--json")[1])["through_water"]
    assert uw.open_source(make_source(tmp_path / "air"), dry=True).through_water


@pytest.mark.parametrize("depth", [None, "procedural"])
def test_scenes_and_training_windows_are_dried(tmp_path, depth):
    source = uw.open_source(make_wet_source(tmp_path), depth=depth)
    pairs = [uw.render(source[0], uw.Conditions())]
    pairs += [RenderedPairs(source, "plain", crop).pair(0, 0) for crop in (None, 32)]
    assert cast(source[0].rgb) > 100
    assert all(pair.conditions.dry and cast(pair.clear) < 5 for pair in pairs)


def test_one_scene_is_dried_unless_the_caller_says_no(tmp_path):
    files = make_wet_source(tmp_path) / "rgb/000.png", tmp_path / "depth/000.png"
    assert [uw.read_scene(*files, dry=dry).through_water for dry in (None, False)] == [True, False]


def test_a_dried_pair_renders_again(tmp_path):
    source, out = make_wet_source(tmp_path / "source"), tmp_path / "out"
    uw.build_corpus(source, out, workers=1)
    line = records(out)[0]
    pair = uw.render_again(line, source)
    assert cast(pair.clear) < 5
    assert np.array_equal(pair.underwater, load(out / line["underwater_file_name"]))


def test_a_corpus_goes_on_as_it_began(tmp_path):
    source, out = make_wet_source(tmp_path / "source"), tmp_path / "out"
    uw.build_corpus(uw.open_source(source, dry=False), out, workers=1)
    assert "dry" not in json.loads((out / "corpus.json").read_text())  # Nor has a corpus of release 0.1.0.
    with pytest.warns(UserWarning, match="begun without drying"):
        assert uw.build_corpus(source, out, variants=2, workers=1).rendered == 4
    assert not any(line["conditions"]["dry"] for line in records(out))
    with pytest.raises(uw.UwsynthError, match="made with dry"):
        uw.build_corpus(uw.open_source(source, dry=True), out, variants=2, workers=1)
