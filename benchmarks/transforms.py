"""Time each transform beside albumentations' ColorJitter: on one thread, with p=1 and a new photo each call.

Usage: transforms.py [RECIPE]
"""

import os
import sys
import time
import warnings
from functools import partial

os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"

import albumentations
import cv2
import kornia.augmentation
import numpy as np
import torch
from measure import print_machine, real_data, side_by_side

from uwsynth import nn, transforms
from uwsynth.data.labelled import open_labelled
from uwsynth.transforms.albumentations import Underwater
from uwsynth.transforms.kornia import RandomUnderwater

PHOTOS, BATCH = 16, 8


def compare(recipe: str, side: int) -> None:
    labelled = open_labelled(real_data() / "aquarium/train")
    scenes = [labelled.window(side, 0, index * len(labelled) // PHOTOS, 0) for index in range(PHOTOS)]
    photos = [{"image": scene.rgb.copy()} for scene in scenes]
    with_boxes = [
        photo | {"bboxes": scene.boxes.corners_px, "labels": scene.boxes.classes}
        for photo, scene in zip(photos, scenes, strict=True)
    ]
    batches = (torch.tensor(np.stack([scene.rgb for scene in scenes])).movedim(3, 1).contiguous() / 255).split(BATCH)
    jitter, plain = partial(albumentations.ColorJitter, p=1), transforms.Underwater(recipe, p=1, seed=0)
    boxed = partial(albumentations.Compose, bbox_params=albumentations.BboxParams("pascal_voc", ["labels"]), seed=0)
    sequential = kornia.augmentation.AugmentationSequential

    def over_photos(transform, samples=photos):
        return lambda: [transform(**sample) is None for sample in samples]

    def over_batches(transform):
        return lambda: [transform(batch) is None for batch in batches]

    work = {
        "ColorJitter": over_photos(albumentations.Compose([jitter()], seed=0)),
        "NumPy": over_photos(lambda image: plain(image)),
        "albumentations": over_photos(albumentations.Compose([Underwater(recipe, p=1)], seed=0)),
        "kornia": over_batches(sequential(RandomUnderwater(recipe, p=1, seed=0))),
        "kornia's own ColorJitter": over_batches(sequential(kornia.augmentation.ColorJitter(0.2, 0.2, 0.2, 0.5))),
        "nn.RandomUnderwater": over_batches(nn.RandomUnderwater(recipe)),
        "ColorJitter with boxes": over_photos(boxed([jitter()]), with_boxes),
        "albumentations with boxes": over_photos(boxed([Underwater(recipe, p=1)]), with_boxes),
    }
    times_ms = dict(zip(work, side_by_side(*work.values(), rounds=9, clock=time.thread_time), strict=True))
    for name, total_ms in times_ms.items():
        rival = "ColorJitter with boxes" if "boxes" in name else "ColorJitter"
        print(f"{side}x{side}, {name}: {total_ms / PHOTOS:.2f} ms, {total_ms / times_ms[rival]:.2f}x {rival}")


if __name__ == "__main__":
    print_machine()
    warnings.filterwarnings("ignore", "Got processor for bboxes")
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    for side in (256, 640):
        compare(sys.argv[1] if sys.argv[1:] else "detector", side)
