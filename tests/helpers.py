"""Small scenes and folders that tests make for themselves."""

import json
from pathlib import Path

import cv2
import numpy as np

import uwsynth as uw
from uwsynth.prepare.procedural_depth import depth_grid, stretch_grid

EXAMPLES = Path(__file__).parent.parent / "examples" / "rgbd"


def example(name="motorcycle", **options):
    return uw.read_scene(EXAMPLES / "rgb" / f"{name}.jpg", EXAMPLES / "depth" / f"{name}.png", **options)


def texture(seed=0, height=48, width=64):
    coarse = np.random.default_rng(seed).integers(20, 236, (6, 8, 3), np.uint8)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_LINEAR)


def slope(height=48, width=64, near=1.0, far=4.0):
    return np.linspace(far, near, height * width, dtype=np.float32).reshape(height, width)


def millimetres(depth_m):
    return np.rint(depth_m * 1000).astype(np.uint16)


def save(path, array):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".npy":
        np.save(path, array)
    else:
        path.write_bytes(cv2.imencode(path.suffix, array[..., 2::-1] if array.ndim == 3 else array)[1].tobytes())
    return path


def load(path):
    return cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR_RGB)


def make_source(root, count=4, height=48, width=64, seed=0):
    for index in range(count):
        save(root / "rgb" / f"{index:03}.png", texture(seed + index, height, width))
        save(root / "depth" / f"{index:03}.png", millimetres(slope(height, width, far=3 + index % 5)))
    return root


def records(folder):
    return [json.loads(line) for line in (folder / "metadata.jsonl").read_text().splitlines()]


def contents(folder):
    """Every visible file's bytes, by relative path."""
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {path.as_posix(): (folder / path).read_bytes() for path in paths if path.parts[0] != ".uwsynth"}


def mean_lab(rgb):
    return cv2.cvtColor(rgb.astype(np.float32) / 255, cv2.COLOR_RGB2Lab).mean((0, 1))


def add_boxes(root):
    """One bright square of the class `lamp` in each frame."""
    (root / "labels").mkdir()
    (root / "classes.txt").write_text("lamp\nunused\n")
    for index, path in enumerate(sorted((root / "rgb").iterdir())):
        rgb, left = load(path) // 3, 4 + 7 * (index % 5)
        rgb[12:36, left : left + 24] = 255
        save(path, rgb)
        (root / "labels" / f"{path.stem}.txt").write_text(f"0 {(left + 12) / 64} 0.5 0.375 0.5\n")
    return root


def make_photos(root, count=6, seed=50):
    """Green and flat, as one site's water is."""
    for index in range(count):
        save(root / f"{index}.png", (texture(seed + index) * [0.1, 0.3, 0.2] + [20, 100, 60]).astype(np.uint8))
    return root


def disturbed(network, size=0.05):
    """Untrained networks change nothing, which would prove nothing."""
    import torch

    generator = torch.Generator().manual_seed(0)
    with torch.no_grad():
        for parameter in network.parameters():
            parameter.add_(size * torch.randn(parameter.shape, generator=generator))
    return network


def command_tree(command=None, name="uwsynth"):
    """Every click command and group, by the words that run it."""
    import click
    from uwsynth_cli.main import program

    command = command or program
    tree, context = {name: command}, click.Context(command)
    for word in command.list_commands(context) if isinstance(command, click.Group) else ():
        tree |= command_tree(command.get_command(context, word), f"{name} {word}")
    return tree


def procedural_depth(shape, *arguments, **keywords):
    return stretch_grid(depth_grid(shape, *arguments, **keywords), shape)
