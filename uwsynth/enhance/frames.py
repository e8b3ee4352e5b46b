"""Enhancing a video one frame at a time, for a program that has its own source of frames."""

from uwsynth.core.arrays import Image
from uwsynth.core.pixels.conversion import Photo, as_rgb
from uwsynth.enhance.enhancer import Enhancer
from uwsynth.enhance.loading import load_enhancer
from uwsynth.enhance.steadying import Steadier


class FrameEnhancer:
    """Enhances the frames of one video in turn, with the steadying that prevents flicker.

    It remembers only past frames, so it adds no delay. Frames may be skipped. It starts afresh at a cut and when the
    size changes. Give each video its own `FrameEnhancer`; they may share one enhancer.

    Args:
        enhancer: What `load_enhancer` or `load_baseline` returned. The default is the bundled enhancer.

    Example:
        >>> import numpy as np
        >>> from uwsynth.enhance import FrameEnhancer
        >>> enhance = FrameEnhancer()
        >>> frames = np.full((3, 48, 64, 3), (20, 110, 130), np.uint8)
        >>> [enhance(frame).shape for frame in frames]
        [(48, 64, 3), (48, 64, 3), (48, 64, 3)]
    """

    def __init__(self, enhancer: Enhancer | None = None) -> None:
        self._enhancer = load_enhancer() if enhancer is None else enhancer
        self._shape: tuple[int, ...] = ()
        self.reset()

    def __call__(self, frame: Photo) -> Image:
        """Enhance the next frame.

        Args:
            frame: A (height, width, 3) sRGB array or a Pillow image. OpenCV gives BGR, so swap its channels first.

        Returns:
            A new (height, width, 3) uint8 sRGB array.
        """
        rgb = as_rgb(frame)
        if rgb.shape != self._shape:
            self._shape = rgb.shape
            self.reset()
        return self._enhancer.enhance_array(rgb, self._steadier)

    def reset(self) -> None:
        """Forget the past frames, as before another video."""
        self._steadier = Steadier()
