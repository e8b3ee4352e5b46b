import json

import albumentations as A  # noqa: N812
import numpy as np
import pytest
from helpers import texture

import uwsynth as uw
from uwsynth.transforms import put_underwater
from uwsynth.transforms.albumentations import Underwater

MURKY = uw.Recipe("detector", optical_thickness=30, max_stretch=100, open_water=0.5)
FORMATS = {"bbox_params": A.BboxParams("coco", ["labels"]), "keypoint_params": A.KeypointParams("yx")}


def labelled():
    mask = np.zeros((48, 64), np.uint8)
    mask[30:40, 8:24] = 2
    return {"image": texture(), "bboxes": [[8, 6, 16, 6]], "labels": ["fish"], "mask": mask, "keypoints": [[20, 50]]}


def pictures(pipeline, count=6):
    return [pipeline(image=texture())["image"].tobytes() for _ in range(count)]


def test_labels_are_read_after_earlier_transforms_and_left_alone():
    water = Underwater(MURKY, p=1)
    result = A.Compose([A.HorizontalFlip(p=1), water], **FORMATS, strict=True, seed=0)(**labelled())
    flipped = A.Compose([A.HorizontalFlip(p=1)], **FORMATS)(**labelled())
    for name in ("bboxes", "labels", "mask", "keypoints"):
        assert np.array_equal(result[name], flipped[name])
    conditions = MURKY.draw(water.params["draw"])
    expected = put_underwater(flipped["image"], conditions, [[40, 6, 56, 12]], flipped["mask"], [[13, 20]])
    assert np.abs(result["image"].astype(int) - expected).max() <= 1
    assert np.abs(result["image"].astype(int) - put_underwater(flipped["image"], conditions)).mean() > 3


def test_it_follows_the_seed_of_the_pipeline_and_its_own():
    def run(own, outer):
        return pictures(A.Compose([A.OneOf([Underwater(seed=own)], p=1)], seed=outer))

    assert run(None, 1) == run(None, 1) != run(None, 2)
    assert run(1, None) == run(1, None) != run(2, None)
    assert run(1, 1) != run(1, 2)
    assert run(None, None) != run(None, None)
    assert pictures(Underwater(seed=1)) == pictures(Underwater(seed=1))


def test_p_is_not_tied_to_the_other_transforms_of_a_seeded_pipeline():
    flip, water = A.HorizontalFlip(), Underwater()
    pipeline, counts = A.Compose([flip, water], seed=0), np.zeros((2, 2))
    for _ in range(200):
        pipeline(image=texture(height=8, width=8))
        counts[int(bool(flip.params)), int(bool(water.params))] += 1
    assert counts.min() > 30


@pytest.mark.parametrize("data_format", ["json", "yaml"])
def test_a_saved_pipeline_holds_its_whole_recipe(tmp_path, data_format):
    recipe = tmp_path / "site.toml"
    recipe.write_text(MURKY.to_toml())
    pipeline = A.Compose([Underwater(recipe, p=0.7, seed=5, bgr=True)])
    A.save(pipeline, tmp_path / "saved", data_format)
    recipe.unlink()
    assert pictures(A.load(tmp_path / "saved", data_format)) == pictures(pipeline)


@pytest.mark.parametrize("kind", ["mask", "bboxes", "keypoints"])
def test_additional_targets_are_kept_in_sight_too(kind):
    def picture(**labels):
        formats = {"bbox_params": A.BboxParams("coco"), "keypoint_params": A.KeypointParams("yx")}
        pipeline = A.Compose([Underwater(MURKY, p=1, seed=0)], **formats, additional_targets={"more": kind})
        return pipeline(image=texture(), **labels)["image"]

    assert np.array_equal(picture(more=labelled()[kind]), picture(**{kind: labelled()[kind]}))
    assert not np.array_equal(picture(more=labelled()[kind]), picture())


def test_a_replay_gives_the_same_picture_and_minds_new_labels():
    result = A.ReplayCompose([Underwater(MURKY, p=1, seed=0)], **FORMATS)(**labelled())
    saved = json.loads(json.dumps(result["replay"]))
    unlabelled = {"image": texture(), "bboxes": [], "labels": [], "keypoints": []}
    for data in (labelled(), unlabelled):
        assert np.array_equal(A.ReplayCompose.replay(saved, **data)["image"], result["image"])
    moved = A.ReplayCompose.replay(saved, **unlabelled | {"bboxes": [[40, 0, 8, 6]], "labels": ["ray"]})
    assert not np.array_equal(moved["image"], result["image"])


def test_frames_share_their_water_but_not_their_noise():
    pipeline = A.Compose([Underwater(uw.Recipe("detector", noise=0.01), p=1)], seed=0)
    frames = np.stack([texture() / np.float32(255)] * 2)
    one, other = pipeline(images=frames, masks=np.ones((2, 48, 64), np.uint8))["images"]
    assert 0.005 < np.abs(one - other).mean() < 0.02
