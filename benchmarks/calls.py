"""Time the public Python calls that take a picture, in milliseconds, beside decoding that picture's two files."""

import tempfile
from pathlib import Path

import cv2
import torch
from measure import EXAMPLES, print_machine, side_by_side

import uwsynth as uw
from uwsynth.enhance import load_enhancer
from uwsynth.metrics import realism_statistics
from uwsynth.nn import RandomUnderwater

SIZES = ((64, 64), (640, 480), (1920, 1080), (6000, 4000))


def time_calls(folder: Path, width: int, height: int) -> dict[str, float]:
    paths = folder / "rgb.jpg", folder / "depth.png"
    for path, name in zip(paths, ("rgb/office.jpg", "depth/office.png"), strict=True):
        picture = cv2.imread(str(EXAMPLES / name), cv2.IMREAD_UNCHANGED)
        cv2.imwrite(str(path), cv2.resize(picture, (width, height), interpolation=cv2.INTER_NEAREST))
    scene, recipe, enhancer = uw.read_scene(*paths), uw.Recipe(), load_enhancer()
    conditions, rgb, depth_m = (
        recipe.draw(),
        torch.tensor(scene.rgb).permute(2, 0, 1)[None],
        torch.tensor(scene.depth_m)[None],
    )
    calls = {
        "cv2.imread of both files": lambda: [cv2.imread(str(path), cv2.IMREAD_UNCHANGED) for path in paths],
        "read_scene": lambda: uw.read_scene(*paths),
        "Recipe.draw": recipe.draw,
        "Scene and its first render": lambda: uw.render(uw.Scene(scene.rgb, scene.depth_m), conditions),
        "render": lambda: uw.render(scene, conditions),
        "the bundled enhancer": lambda: enhancer(scene.rgb),
        "realism_statistics": lambda: realism_statistics(scene.rgb),
        "RandomUnderwater": lambda: RandomUnderwater(recipe)(rgb, depth_m),
    }
    return dict(zip(calls, side_by_side(*calls.values(), rounds=1 if width > 2000 else 7), strict=True))


if __name__ == "__main__":
    print_machine()
    with tempfile.TemporaryDirectory() as name:
        columns = [time_calls(Path(name), *size) for size in SIZES]
    print(f"{'':30}", *(f"{width}x{height}".rjust(10) for width, height in SIZES))
    for call in columns[0]:
        print(f"{call:30}", *(f"{column[call]:10.2f}" for column in columns))
