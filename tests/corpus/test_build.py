import json
from collections import Counter

import numpy as np
import pytest
from helpers import contents, load, make_source, millimetres, records, save, slope, texture

import uwsynth as uw
from uwsynth.corpus.workspace import Shard, Workspace
from uwsynth.errors import CorpusError, SkippedInputWarning


def build(source, out, recipe=None, **options):
    return uw.build_corpus(uw.open_source(source), out, recipe, **options)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def test_the_corpus_format(source, out):
    report = build(source, out, variants=2, save=["range", "transmission", "backscatter"])
    lines = records(out)
    assert report.rendered == len(lines) == 8
    assert sorted(p.name for p in (out / "clear").iterdir()) == sorted(p.name for p in (out / "underwater").iterdir())
    assert (out / "clear/000_0.png").samefile(out / "clear/000_1.png")
    assert str(source.parent) not in (out / "metadata.jsonl").read_text() + (out / "corpus.json").read_text()
    assert json.loads((out / "corpus.json").read_text())["format_version"] == 1
    for line in lines:
        pair = uw.render_again(json.dumps(line), source)
        assert np.array_equal(load(out / line["underwater_file_name"]), pair.underwater)
        assert np.array_equal(load(out / line["clear_file_name"]), pair.clear)
        assert np.array_equal(np.load(out / f"range/{line['key']}.npy"), pair.range_m)
        assert np.array_equal(np.load(out / f"backscatter/{line['key']}.npy"), pair.backscatter)
        assert line["range_scale"] == pair.range_scale


def test_any_worker_count_gives_the_same_bytes(source, tmp_path):
    for workers in (1, 3):
        build(source, tmp_path / str(workers), variants=5, seed=3, workers=workers)
    assert contents(tmp_path / "1") == contents(tmp_path / "3")
    build(source, tmp_path / "other", seed=4)
    assert contents(tmp_path / "other")["underwater/000_0.png"] != contents(tmp_path / "1")["underwater/000_0.png"]


@pytest.mark.parametrize(("count", "each"), [(3, [1, 1, 1]), (10, [2, 2, 3, 3])])
def test_count_is_spread_evenly(source, out, count, each):
    build(source, out, count=count)
    assert sorted(Counter(line["source"]["key"] for line in records(out)).values()) == each


@pytest.mark.parametrize(("fraction", "scenes"), [(0.3, 3), (0.01, 1), (0.99, 9)])
def test_variants_never_cross_the_split(tmp_path, out, fraction, scenes):
    build(make_source(tmp_path / "ten", 10), out, variants=2, val_fraction=fraction)
    train, val = ({line["source"]["key"] for line in records(out / split)} for split in ("train", "val"))
    assert (len(train), len(val), train & val) == (10 - scenes, scenes, set())
    assert uw.verify_corpus(out).whole == 20


def test_hugging_face_loads_it(source, out, tmp_path):
    import datasets

    build(source, out, variants=2, val_fraction=0.25, save=["range"])
    splits = datasets.load_dataset("imagefolder", data_dir=str(out), cache_dir=str(tmp_path / "cache"))
    assert {name: len(rows) for name, rows in splits.items()} == {"train": 6, "validation": 2}
    row = splits["train"][0]
    assert np.array_equal(np.asarray(row["clear"]), load(out / "train/clear" / f"{row['key']}.png"))


def test_a_later_run_adds_variants(source, out, tmp_path):
    build(source, out, variants=1)
    report = build(source, out, variants=3)
    build(source, tmp_path / "at-once", variants=3)
    assert (report.kept, report.rendered) == (4, 8)
    assert contents(out) == contents(tmp_path / "at-once")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"seed": 1}, "seed = 0, not 1"),
        ({"recipe": uw.Recipe(water_types="3C")}, "water_types"),
        ({"recipe": uw.Recipe(size=32)}, "size"),
        ({"image_format": "jpg"}, "image_format"),
        ({"val_fraction": 0.5}, "val_fraction"),
        ({"save": ["range"]}, "save"),
        ({"variants": 1}, "only ask for more"),
    ],
)
def test_changed_settings_are_refused(source, out, change, cause):
    build(source, out, variants=2)
    before = contents(out)
    with pytest.raises(CorpusError, match=cause):
        build(source, out, **{"variants": 2} | change)
    assert contents(out) == before


@pytest.mark.parametrize(
    "change",
    [
        lambda source: save(source / "rgb/001.png", texture(99)),
        lambda source: make_source(source, 5),
        lambda source: [(source / side / "001.png").unlink() for side in ("rgb", "depth")],
    ],
)
def test_a_changed_source_is_refused(source, out, change):
    build(source, out)
    change(source)
    with pytest.raises(CorpusError):
        build(source, out, variants=2)


def test_bad_files_are_named_and_can_be_mended(tmp_path, out):
    source = make_source(tmp_path / "scenes", 8)
    (source / "rgb/001.png").write_bytes((source / "rgb/001.png").read_bytes()[:500])
    (source / "depth/002.png").write_bytes(b"")
    save(source / "depth/003.png", millimetres(0 * slope()))
    (source / "depth/004.png").unlink()
    save(source / "depth/005.png", millimetres(slope(48, 48)))
    with pytest.warns(SkippedInputWarning):
        report = build(source, out)
    causes = {"001": "truncated", "002": "empty", "003": "no valid depth", "004": "no depth map", "005": "aspect ratio"}
    assert (report.rendered, len(report.problems)) == (3, 5)
    for stem, cause in causes.items():
        assert any(f"{stem}.png: " in problem and cause in problem for problem in report.problems)
    assert len(uw.verify_corpus(out).problems) == 4

    make_source(source, 8)
    for side in ("rgb", "depth"):
        (source / side / "001.png").unlink()
    report = build(source, out)
    assert (report.rendered, report.kept, report.problems) == (4, 3, [])
    assert not uw.verify_corpus(out).problems


def test_verify_finds_damage_and_a_rerun_mends_it(source, out):
    build(source, out)
    whole = contents(out)
    (out / "clear/000_0.png").unlink()
    (out / "underwater/001_0.png").write_bytes(b"")
    (out / "underwater/002_0.png").write_bytes(whole["underwater/002_0.png"][::-1])
    (out / "metadata.jsonl").write_bytes(whole["metadata.jsonl"][:-20])
    verdict = uw.verify_corpus(out)
    assert (verdict.whole, len(verdict.problems)) == (0, 4)
    (out / "underwater/002_0.png").unlink()
    assert build(source, out).rendered == 4
    assert contents(out) == whole


@pytest.mark.parametrize("name", ["clear/000_0.png", "metadata.jsonl", "corpus.json", "train/notes.txt"])
def test_other_peoples_files_are_left_alone(source, out, name):
    (out / name).parent.mkdir(parents=True)
    (out / name).write_text("mine")
    with pytest.raises(CorpusError, match="another output folder"):
        build(source, out)
    assert contents(out) == {name: b"mine"}


def test_a_corpus_may_lie_inside_its_source_but_not_on_it(source):
    with pytest.raises(CorpusError, match="is the source"):
        build(source, source)
    with pytest.raises(CorpusError, match="part of the source"):
        build(source, source / "rgb")
    build(source, source / "out", save=["range"])
    assert build(source, source / "out", save=["range"]).kept == 4


def test_two_runs_cannot_share_a_folder(source, out):
    with Workspace(out, Shard()).claim(), pytest.raises(CorpusError, match="another run"):
        build(source, out)
    assert build(source, out).rendered == 4


def test_a_corpus_whose_recipe_has_changed_goes_on_with_the_one_that_it_stored(tmp_path):
    source, out = make_source(tmp_path / "source", 2), tmp_path / "out"
    uw.build_corpus(source, out, uw.Recipe({"base": "field", "caustics": 0.5}, water_types=["II"]), workers=1)
    with pytest.raises(CorpusError, match=r"`recipe='.*corpus\.json'`"):
        uw.build_corpus(source, out, uw.Recipe(caustics=0.5, water_types=["II"]), variants=2, workers=1)
    assert uw.build_corpus(source, out, out / "corpus.json", variants=2, workers=1).rendered == 2
