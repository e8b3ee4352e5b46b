"""The `uwsynth inspect` command."""

import json
from pathlib import Path

import click

import uwsynth as uw

from .output import counted, note_problems, with_flags
from .parsing import PATH, command, option, section
from .shared_options import (
    ContentOptions,
    RecipeOptions,
    SourceOptions,
    content_options,
    describe_source,
    recipe_options,
    source_options,
)


@command("uwsynth inspect examples/rgbd --count 10000 --format jpg")
@click.argument("path", type=PATH, metavar="SOURCE")
@source_options
@recipe_options
@section("The corpus whose size is estimated", content_options)
@option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def inspect(path: Path, reading: SourceOptions, water: RecipeOptions, contents: ContentOptions, as_json: bool) -> int:
    """Say what a source holds, what was assumed about it, and how much disk its pairs need.

    SOURCE is a folder of photos and depth maps, a CSV list of them, or an HDF5 file.
    """
    from uwsynth.corpus.plan import pairs_asked

    recipe = water.read()
    source = reading.open(path, water.seed)
    sample, first = source.sample, source.entries[0]
    disk_bytes = uw.estimate_bytes(source, recipe, seed=water.seed, **contents._asdict())
    wet = sum(tint.shows_water for tint in sample.tints)
    if as_json:
        facts = {
            "scenes": len(source),
            "first_scene": first.to_dict(),
            "ignored_files": source.ignored_files,
            "sampled_scenes": sample.frames,
            "depth_unit": ",".join(sample.depth_units),
            "depth_unit_from": sample.unit_origin,
            "intrinsics_from": sample.camera_origin or "the field of view",
            "metric": sample.is_metric,
            "median_depth_m": sample.first_median_m,
            "sampled_median_depth_m": sample.median_m,
            "depth_range_m": [sample.near_m, sample.far_m],
            "hole_share": sample.hole_share,
            "through_water": source.through_water,
            "share_showing_water": wet / len(sample.tints),
            "borders": {size: border._asdict() for size, border in sample.borders.items()},
            "classes": source.classes,
            "estimated_bytes": disk_bytes,
            "warnings": [with_flags(warning) for warning in source.warnings],
            "problems": [with_flags(problem) for problem in source.problems],
        }
        print(json.dumps(facts, indent=2))
    else:
        print(describe_source(source))
        print(f"first scene: {first.key!r} from {', '.join(map(repr, first.files))}")
        print(f"holes: {sample.hole_share:.0%} of depth in the {sample.frames} sampled")
        print(f"water: shows in {wet} of {counted(len(sample.tints), 'photo')} looked at; {_drying(source)}")
        for size, border in sample.borders.items():
            trim = ", ".join(f"{side} {width}" for side, width in border._asdict().items())
            print(f"frames of {size}: {f'blank border {trim}' if any(border) else 'no blank border'}")
        pairs = pairs_asked(len(source), contents.variants, contents.count)
        size = f"{disk_bytes / 1e9:,.1f} GB" if disk_bytes >= 1e9 else f"{disk_bytes / 1e6:.1f} MB"
        print(f"disk: about {size} for {counted(pairs, 'pair')}")
    return note_problems(source.problems)


def _drying(source: "uw.Source") -> str:
    """Say what is done about the source's own water, and which flag overrules that."""
    if source.through_water:
        return f"the source is dried first ({'as --dry says' if source.dry else '--no-dry leaves it as it is'})"
    return f"the source is taken as in air ({'--dry dries it' if source.dry is None else 'as --no-dry says'})"
