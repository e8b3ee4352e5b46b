"""Estimate how much disk space a corpus will need."""

import json
from collections.abc import Iterable
from contextlib import suppress

from uwsynth.corpus.encoding import MEASURED
from uwsynth.corpus.plan import ScenePlan, SceneWork, pairs_asked
from uwsynth.corpus.settings import make_encoder
from uwsynth.errors import InputError
from uwsynth.recipes.recipe import Recipe
from uwsynth.sources.sampling import evenly_spaced
from uwsynth.sources.source import Source

_SAMPLED_SCENES, _SAMPLED_VARIANTS = 5, 2
_SAMPLED_PIXELS = 8e6
_DISK_BLOCK_BYTES = 4096


def estimate_bytes(
    source: Source,
    recipe: Recipe | None = None,
    *,
    variants: int | None = None,
    count: int | None = None,
    seed: int = 0,
    image_format: str = "png",
    layout: str = "pairs",
    save: Iterable[str] = (),
) -> int:
    """Estimate the disk space that `build_corpus` would use with the same arguments.

    A few pairs are rendered in memory, and nothing is written. The estimate is for a file system with hard links.

    Args:
        source: The RGB-D scenes, from `open_source`.
        recipe: What the conditions are drawn from. The default is `Recipe()`.
        variants: The number of pairs for each scene. The default is 1.
        count: The number of pairs in all. Give this or `variants`, not both.
        seed: The corpus's seed.
        image_format: "png" or "jpg".
        layout: "pairs", "pix2pix", "yolo" or "webdataset".
        save: The maps to write as well, from "range", "transmission" and "backscatter".

    Returns:
        The size in bytes, or 0 if no scene could be read.

    Raises:
        SettingError: An argument is not valid.

    Example:
        >>> import uwsynth as uw
        >>> source = uw.open_source("examples/rgbd")
        >>> uw.estimate_bytes(source, count=1000, image_format="jpg") < uw.estimate_bytes(source, count=1000)
        True
    """
    encode = make_encoder(source, recipe, seed, image_format, layout, save)
    pairs = pairs_asked(len(source), variants, count)
    scenes = min(max(int(_SAMPLED_PIXELS / source.sample.mean_pixels), 1), _SAMPLED_SCENES)
    # A scene's variants have these files in common. Outside an archive, they are hard links to one copy.
    values = encode.recipe.to_dict()
    shared = ["mask"]
    if not values.get("open_water"):
        shared += [MEASURED, "clear"] if values.get("look", "scene") == "scene" else [MEASURED]
    copies = dict.fromkeys(shared, pairs if encode.layout.archived else min(pairs, len(source)))
    totals: list[int] = []
    for entry in evenly_spaced(source.entries, scenes):
        with suppress(InputError):
            for record, parts in encode(SceneWork(entry, ScenePlan("", _SAMPLED_VARIANTS), range(_SAMPLED_VARIANTS))):
                # On average, a file leaves half of its last block empty.
                sizes = ((len(part.content) + _DISK_BLOCK_BYTES // 2) * copies.get(part.kind, pairs) for part in parts)
                totals.append(sum(sizes) + pairs * len(json.dumps(record)))
        if len(totals) >= scenes * _SAMPLED_VARIANTS:
            break
    return sum(totals) // max(len(totals), 1)
