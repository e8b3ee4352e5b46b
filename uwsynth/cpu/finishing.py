"""Steps on the 8-bit picture: motion blur and the noise after it, JPEG, tone curves, and the clear one's look."""

import cv2
import numpy as np

from uwsynth.compiled.jit import kernel
from uwsynth.compiled.lanes import WIDTH, load, load_rgb, splat, store_rgb
from uwsynth.core.arrays import Array, Floats, Image
from uwsynth.cpu.recolouring import apply_to_bytes
from uwsynth.cpu.sensor import Sensor, add_noise
from uwsynth.effects.look import GRID_PX, natural_transform


def apply_motion_blur(noiseless: Image, steps: Array, sensor: Sensor) -> Image:
    """Average a (height, width, 3) uint8 picture over the shifts of `motion_steps`, then add the sensor's noise."""
    height, width = noiseless.shape[:2]
    radius = int(np.abs(steps).max())
    bordered = cv2.copyMakeBorder(noiseless, radius, radius, radius, radius + WIDTH, cv2.BORDER_REPLICATE)
    pixels = np.empty(3 * (height * width + WIDTH), np.uint8)
    _apply_motion_blur(np.asarray(bordered, np.uint8), steps + radius, height, width, sensor, pixels)
    return pixels[: 3 * height * width].reshape(height, width, 3)


@kernel
def _apply_motion_blur(bordered: Image, steps: Array, height: int, width: int, sensor: Sensor, pixels: Image) -> None:
    weight = 1 / len(steps)
    for y in range(height):
        for x in range(0, width, WIDTH):
            red = green = blue = splat(0.5)  # The half makes the store round to the nearest level.
            for step in range(len(steps)):
                moved = load_rgb(bordered, (y + steps[step, 0], x + steps[step, 1], 0))
                red, green, blue = red + moved[0] * weight, green + moved[1] * weight, blue + moved[2] * weight
            red, green, blue = add_noise((red, green, blue), y, x, sensor)
            store_rgb(pixels, (3 * (y * width + x),), red, green, blue)


@kernel
def blend_colour(rgb: Image, weights: Floats, colour: Array) -> None:
    """Blend one colour into the top of an image, in place.

    Args:
        rgb: A (height, width, 3) uint8 image.
        weights: The weight of the colour, from 0 to 1, for as many rows as are to change. Its rows are padded.
        colour: Red, green and blue, from 0 to 255.
    """
    for y in range(len(weights)):
        tail = rgb.shape[1] // WIDTH * WIDTH
        for x in range(0, tail, WIDTH):
            red, green, blue = load_rgb(rgb, (y, x, 0))
            weight = load(weights, (y, x))
            red = red + weight * (colour[0] - red) + 0.5
            green = green + weight * (colour[1] - green) + 0.5
            blue = blue + weight * (colour[2] - blue) + 0.5
            store_rgb(rgb, (y, x, 0), red, green, blue)
        # The image's rows are not padded, so the last few pixels are done one at a time.
        for x in range(tail, rgb.shape[1]):
            for channel in range(3):
                rgb[y, x, channel] = rgb[y, x, channel] + weights[y, x] * (colour[channel] - rgb[y, x, channel]) + 0.5


def with_natural_look(scene: Image, underwater: Image) -> Image:
    """Return a clear scene in the natural look of its underwater picture. All three are (height, width, 3) uint8."""
    gain, offset = natural_transform(_on_grid(underwater), _on_grid(scene), np)
    planes = np.zeros((12, GRID_PX, GRID_PX), np.float32)
    planes[:9:4], planes[9:] = gain[0], offset[0]
    return apply_to_bytes(planes, scene)


def _on_grid(rgb: Image) -> Floats:
    small = cv2.resize(rgb, (GRID_PX, GRID_PX), interpolation=cv2.INTER_AREA)
    return np.ascontiguousarray(small.transpose(2, 0, 1)[None]) / np.float32(255)


def through_curves(rgb: Image, curves: Floats) -> Image:
    """Map each channel of a (height, width, 3) uint8 picture through its row of (3, 256) values from 0 to 1."""
    return np.asarray(cv2.LUT(rgb, np.rint(255 * curves.T).astype(np.uint8, order="C")[None]), np.uint8)


def through_jpeg(rgb: Image, quality: float) -> Image:
    """Return a (height, width, 3) uint8 picture as it looks after JPEG compression at a quality from 1 to 100."""
    _, encoded = cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, round(quality)])
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB), np.uint8)
