import json

import numpy as np
import PIL.Image
import pytest
import yaml
from helpers import add_boxes, load, millimetres, records, save, slope, texture
from pycocotools.coco import COCO

import uwsynth as uw
from uwsynth.errors import SkippedInputWarning

BOX = 40, 30, 100, 90
VOC = (
    "<annotation><size><width>160</width><height>120</height></size><object><name>fish</name><bndbox>"
    "<xmin>40</xmin><ymin>30</ymin><xmax>100</xmax><ymax>90</ymax></bndbox></object></annotation>"
)


def labelled(root, kind="yolo", count=3):
    """Bordered frames with one red box each, and its mask."""
    for folder in ("labels", "masks"):
        (root / folder).mkdir(parents=True)
    for index in range(count):
        rgb, mask = texture(index, 120, 160) // 3, np.zeros((120, 160), np.uint8)
        rgb[30:90, 40:100], mask[30:90, 40:100] = (255, 0, 0), 7
        rgb[:2] = rgb[-2:] = rgb[:, :2] = rgb[:, -2:] = 255
        save(root / f"rgb/{index}.png", rgb)
        save(root / f"depth/{index}.png", millimetres(slope(120, 160)))
        picture = PIL.Image.fromarray(mask)
        picture.putpalette(range(24))
        picture.save(root / f"masks/{index}.png")
        if kind == "yolo":
            (root / f"labels/{index}.txt").write_text("0 0.4375 0.5 0.375 0.5\n")
            (root / "classes.txt").write_text("fish\n")
        elif kind == "voc":
            (root / f"labels/{index}.xml").write_text(VOC)
    if kind == "coco":
        coco = {
            "images": [{"id": n, "file_name": f"{n}.png", "width": 160, "height": 120} for n in range(count)],
            "annotations": [{"image_id": n, "category_id": 9, "bbox": [40, 30, 60, 60]} for n in range(count)],
            "categories": [{"id": 9, "name": "fish"}],
        }
        (root / "labels/instances.json").write_text(json.dumps(coco))
    return root


def bounds(chosen):
    rows, columns = np.nonzero(chosen)
    return columns.min(), rows.min(), columns.max() + 1, rows.max() + 1


@pytest.mark.parametrize("kind", ["yolo", "voc", "coco"])
@pytest.mark.parametrize("size", [None, "100x200"])
def test_labels_follow_the_trim_and_the_resize(tmp_path, kind, size):
    out = tmp_path / "out"
    uw.build_corpus(uw.open_source(labelled(tmp_path / "in", kind)), out, uw.Recipe(size=size, level=False), variants=2)
    clear = load(out / "clear/1_1.png")
    assert clear.shape[:2] == ((200, 100) if size else (112, 152))
    red = bounds(clear[..., 0] > 170)

    number, x, y, width, height = map(float, (out / "labels/1_1.txt").read_text().split())
    corners = np.array([x - width / 2, y - height / 2, x + width / 2, y + height / 2]) * (clear.shape[1::-1] * 2)
    assert (number, (out / "classes.txt").read_text()) == (0, "fish\n")
    assert corners == pytest.approx(red, abs=0.7)

    coco = COCO(out / "annotations.json")
    (image,) = (image for image in coco.dataset["images"] if image["file_name"] == "underwater/1_1.png")
    (box,) = coco.loadAnns(coco.getAnnIds(image["id"]))
    assert coco.cats[box["category_id"]]["name"] == "fish"
    assert box["bbox"] == pytest.approx([*corners[:2], *(corners[2:] - corners[:2])], abs=0.01)

    mask = PIL.Image.open(out / "mask/1_1.png")
    assert (set(np.unique(mask)), mask.getpalette()[:24]) == ({0, 7}, list(range(24)))
    assert bounds(np.asarray(mask)) == pytest.approx(red, abs=1)


def test_what_the_water_hides_is_left_out_of_the_labels(tmp_path):
    source = uw.open_source(labelled(tmp_path / "in", count=1), "mm")
    recipe = uw.Recipe("plain", water_types="all", true_range=True)
    uw.build_corpus(source, tmp_path / "all", recipe, variants=10, min_visibility=0)
    seen = {line["conditions"]["water_type"]: line["objects"]["visibility"][0] for line in records(tmp_path / "all")}
    assert seen["I"] > 0.8 > seen["3C"] > 0.1 > seen["9C"]
    assert uw.build_corpus(source, tmp_path / "all", recipe, variants=10).kept == 10
    report = uw.build_corpus(source, tmp_path / "some", recipe, variants=10)
    assert report.hidden_objects == sum(visibility < 0.1 for visibility in seen.values())
    for line in records(tmp_path / "some"):
        kept = seen[line["conditions"]["water_type"]] >= 0.1
        assert (len(line["objects"]["bbox"]), line["hidden_objects"]) == (kept, not kept)
        assert bool((tmp_path / f"some/labels/{line['key']}.txt").read_text()) == kept


def test_a_bad_label_file_is_named(tmp_path):
    root = labelled(tmp_path / "in")
    (root / "labels/1.txt").write_text("0 70 60 60 60\n")
    with pytest.warns(SkippedInputWarning):
        report = uw.build_corpus(uw.open_source(root), tmp_path / "out")
    assert report.rendered == 2
    assert "1.txt, line 1: YOLO values are fractions" in report.problems[0]


def test_the_yolo_layout(tmp_path):
    out = tmp_path / "out"
    uw.build_corpus(uw.open_source(labelled(tmp_path / "in")), out, variants=2, layout="yolo")
    data = yaml.safe_load((out / "data.yaml").read_text())
    assert data["names"] == ["fish"]
    for split, count in (("train", 4), ("val", 2)):
        images = sorted((out / data[split]).iterdir())
        assert len(images) == count
        assert all((out / "labels" / split / f"{image.stem}.txt").read_text() for image in images)
        assert [
            out / image["file_name"] for image in COCO(out / f"annotations/{split}.json").dataset["images"]
        ] == images
    assert not uw.verify_corpus(out).problems


def test_hugging_face_loads_boxes_and_masks(tmp_path):
    import datasets

    uw.build_corpus(uw.open_source(labelled(tmp_path / "in")), tmp_path / "out", uw.Recipe("plain"), val_fraction=0.3)
    splits = datasets.load_dataset("imagefolder", data_dir=str(tmp_path / "out"), cache_dir=str(tmp_path / "cache"))
    row = splits["validation"][0]
    assert row["objects"]["bbox"] == [[40, 30, 60, 60]]
    assert bounds(np.asarray(row["mask"])) == BOX


def test_real_voc_boxes_are_all_carried(real_data, tmp_path):
    folder = real_data / "ruie/boxes"
    source = uw.open_source(folder, depth="procedural")
    assert set(source.classes) >= {"holothurian", "scallop"}
    assert sum(len(scene.boxes) for scene in source) == sum(
        p.read_text().count("<object>") for p in folder.rglob("*.xml")
    )


@pytest.mark.parametrize("name", ["classes.txt", "data.yaml", "annotations/train.json"])
def test_verify_notices_a_lost_label_file(source, tmp_path, name):
    (source / "rgb" / "000.txt").write_text("0 0.5 0.5 0.2 0.2")
    for _ in range(2):
        uw.build_corpus(uw.open_source(source), tmp_path / "out", uw.Recipe(), layout="yolo", workers=1)
        assert not uw.verify_corpus(tmp_path / "out").problems
        (tmp_path / "out" / name).unlink()
        assert name in uw.verify_corpus(tmp_path / "out").problems[0]


def test_verify_finds_a_cut_coco_file_and_render_mends_it(command, source, tmp_path):
    render, coco = ("render", add_boxes(source), "-o", tmp_path / "out"), tmp_path / "out/annotations.json"
    assert command(*render)[0] == 0
    coco.write_bytes(coco.read_bytes()[:-20])
    assert uw.verify_corpus(tmp_path / "out").problems[0].startswith(f"{coco}: missing, or not as")
    assert command(*render)[0] == command("verify", tmp_path / "out")[0] == 0
