"""A dataset of one photo under each transform. Spawned loader workers import it from here."""

import albumentations
import kornia.augmentation
import numpy as np
import torch
from helpers import texture

from uwsynth import nn, transforms
from uwsynth.nn.images import from_images, to_images
from uwsynth.transforms.albumentations import Underwater
from uwsynth.transforms.kornia import RandomUnderwater


class Transformed(torch.utils.data.Dataset):
    def __init__(self, seed):
        self.plain, self.module = transforms.Underwater(p=1, seed=seed), nn.RandomUnderwater("detector", seed)
        self.compose = albumentations.Compose([Underwater(p=1)], seed=seed)
        self.sequential = kornia.augmentation.AugmentationSequential(RandomUnderwater(p=1, seed=seed))

    def __len__(self):
        return 4

    def __getitem__(self, index):
        rgb = texture()
        tensor = from_images(rgb)[None]
        from_tensors = to_images(torch.cat([self.module(tensor).underwater, self.sequential(tensor)]))
        return np.stack([self.plain(rgb), self.compose(image=rgb)["image"], *from_tensors])
