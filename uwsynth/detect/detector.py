"""What every detector does, whichever library runs its network."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from itertools import batched

import numpy as np

from uwsynth.core.arrays import Floats, Image
from uwsynth.core.pixels.conversion import Photo, as_rgb
from uwsynth.errors import SettingError
from uwsynth.io.labels.annotation import Annotation, Size
from uwsynth.io.labels.predictions import MIN_SCORE, select_objects
from uwsynth.prepare.framing import resize_photo

BATCH = 8


class Detector(ABC):
    """A trained detector for photos of any size. `load_detector` makes one."""

    classes: tuple[str, ...]
    """The names of the classes, by number."""
    side_px: int
    """The side of the square that photos are stretched to."""

    def __call__(self, photo: Photo, min_score: float = MIN_SCORE) -> Annotation:
        """Find the objects in one photo.

        Args:
            photo: A Pillow image, or a (height, width, 3) sRGB array.
            min_score: The score that a box must exceed, from 0 to 1. The default suits mAP, and keeps many poor boxes.

        Returns:
            Up to 100 objects, the best first. Their `corners` are fractions of the frame, and their `classes` are
            names.
        """
        return next(self.detect_all([photo], min_score))

    def detect_all(
        self, photos: Iterable[Photo], min_score: float = MIN_SCORE, batch: int = BATCH
    ) -> Iterator[Annotation]:
        """Find the objects in many photos, a batch at a time. Each photo is shrunk as soon as it arrives.

        Args:
            photos: Pillow images or (height, width, 3) sRGB arrays, whose sizes may differ.
            min_score: The score that a box must exceed, from 0 to 1.
            batch: The number of photos that the network gets at once.

        Yields:
            The objects of each photo, in order.
        """
        check_score("min_score", min_score)
        if batch < 1:
            raise SettingError(f"`batch` is {batch}; it must be 1 or more")
        for shrunk in batched(map(self._shrunk, photos), batch):
            squares, sizes = zip(*shrunk, strict=True)
            for corners, scores, size in zip(*self.predict(np.stack(squares)), sizes, strict=True):
                yield select_objects(corners, scores, self.classes, size, min_score)

    @abstractmethod
    def predict(self, squares: Image) -> tuple[Floats, Floats]:
        """Run the network alone.

        Args:
            squares: (batch, side, side, 3) uint8 sRGB pictures.

        Returns:
            The (batch, anchors, 4) corners as fractions of the frame, and the (batch, anchors, classes) scores.
        """

    @abstractmethod
    def fingerprint(self) -> str:
        """Return a hash that changes with the model."""

    def sharing_cores(self) -> AbstractContextManager[None]:
        """Return a context in which each call uses one core, so that several threads can call at once."""
        return nullcontext()

    def _shrunk(self, photo: Photo) -> tuple[Image, Size]:
        rgb = as_rgb(photo)
        return resize_photo(rgb, self.side_px, self.side_px), (rgb.shape[1], rgb.shape[0])


def check_score(parameter: str, score: float) -> None:
    """Raise a SettingError that names the parameter, unless the score is from 0 to 1."""
    if not 0 <= score <= 1:
        raise SettingError(f"`{parameter}` is {score:g}; a score is from 0 to 1")
