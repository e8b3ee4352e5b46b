"""Render a pair again from its metadata line."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from uwsynth.cpu.render import Pair, render
from uwsynth.errors import SettingError
from uwsynth.sources.label_shapes import PLAIN_BOXES
from uwsynth.sources.records import read_described
from uwsynth.sources.source import source_root
from uwsynth.water.conditions import Conditions


def render_again(line: str | Mapping[str, Any], source: str | Path, huism: str | Path | None = None) -> Pair:
    """Render one pair of a corpus again, for example to get the maps that were not saved.

    Args:
        line: The pair's line of metadata.jsonl, as text or as parsed JSON.
        source: The path of the source that the corpus was rendered from.
        huism: The HUISM model that the corpus was rendered with, if it had one.

    Returns:
        The pair, rendered on the CPU.

    Raises:
        InputError: The scene's files cannot be read.
        SettingError: `huism` is not the model that the line names.

    Example:
        >>> from pathlib import Path
        >>> import uwsynth as uw
        >>> report = uw.build_corpus("examples/rgbd", "one-pair", uw.Recipe(size="160x120"), count=1)
        >>> line = Path("one-pair/metadata.jsonl").read_text()
        >>> uw.render_again(line, "examples/rgbd").transmission.shape
        (120, 160, 3)
    """
    record = json.loads(line) if isinstance(line, str) else line
    conditions, objects = Conditions.from_dict(record["conditions"]), record.get("objects", {})
    # Open water passes above the boxes, and nothing else in the conditions depends on them.
    scene = read_described(source_root(source), record["source"], with_boxes=bool(objects and conditions.open_water))
    if "segmentation" not in objects:
        scene = PLAIN_BOXES.fitted(scene)
    wanted = record["renderer"].get("huism")
    if not wanted and not huism:
        return render(scene, conditions)
    from uwsynth.nn.renderer import TorchRenderer

    renderer = TorchRenderer.open("cpu", huism)
    if renderer.model_hash != wanted:
        model = f"the HUISM model {wanted}" if wanted else "no HUISM"
        raise SettingError(f"{record['key']} was rendered with {model}; give the same")
    return next(renderer(scene, [conditions]))
