"""Options that several commands take.

Each of `source_options`, `recipe_options` and `content_options` is a decorator that gives the command one argument,
a named tuple of the values.
"""

from pathlib import Path
from typing import Any, NamedTuple

import click

import uwsynth as uw

from . import completion
from .output import counted, note
from .parsing import PATH_OR_WORD, Decorator, ImageFormat, combined, gathered, one_of, option, section

_DEPTH_UNITS = ("m", "cm", "mm", "tum", "kitti", "sunrgbd", "carla", "rgba", "disparity", "relative", "inverse")
_MAPS = ("range", "measured", "transmission", "backscatter")

seed_option = option("--seed", default=0, metavar="N", help="The same seed gives the same result.")


def fast_option() -> Decorator:
    """Return the --fast option, which serves any model as a colour transform."""
    return option(
        "--fast",
        is_flag=True,
        help="Apply the model as a smooth colour transform. This suits video, but it removes no noise.",
    )


def strength_option() -> Decorator:
    """Return the --strength option, which sets how far an enhancer goes."""
    return option(
        "--strength",
        type=float,
        help="From 0, untouched, to 1. The bundled enhancer gives a natural look at its default of 0.7, and in-air "
        "colour at 1. A model with one look has the default 1.",
    )


def network_option() -> Decorator:
    """Return the --network option, which names the code of a model that holds a user's own module."""
    return option(
        "--network",
        type=PATH_OR_WORD,
        metavar="FILE.py:CLASS",
        help="Your own module, for a model of `uwsynth train network`. The file is run.",
    )


def device_option(default: str | None = "auto", shown_default: str | bool = True) -> Decorator:
    """Return the --device option. Give `shown_default` if the help must explain the default in words."""
    return option(
        "--device",
        type=str.lower,
        default=default,
        show_default=shown_default,
        metavar="DEVICE",
        shell_complete=completion.words("auto", "cpu", "cuda"),
        help="Where to compute: cpu, cuda, cuda:N, or auto for a GPU if there is one.",
    )


class SourceOptions(NamedTuple):
    """How to read a source. The fields are parameters of `uwsynth.open_source`."""

    depth_unit: str | None
    depth_maps: str | None
    depth_flip: str | None
    along_ray: bool
    fov_deg: float
    depth: str | None
    depth_model: str | None
    labels: str | None
    masks: str | None
    dry: bool | None

    def open(self, path: Path, seed: int) -> "uw.Source":
        """Open the scenes at `path`, and print the warnings about them."""
        source = uw.open_source(path, seed=seed, **self._asdict())
        for warning in source.warnings:
            note(f"warning: {warning}")
        return source


source_options = section(
    "Reading the source",
    option(
        "--depth-unit",
        metavar="UNIT",
        shell_complete=completion.words(*_DEPTH_UNITS),
        help=f"The unit of the depth maps: {', '.join(_DEPTH_UNITS)}, or the number of stored units in a metre. The "
        "default is the dataset's own unit if it is known, else mm for integers and m for floats.",
    ),
    option("--depth-maps", metavar="NAME", help="The folder or pattern to use if a photo has several depth maps."),
    option(
        "--depth-flip",
        type=one_of("vertical", "horizontal", "both", "none"),
        help="Flip the depth maps. With none, they are used as they are and are not checked against the photos.",
    ),
    option("--along-ray", is_flag=True, help="The depth maps hold the distance along each ray, and not z-depth."),
    option(
        "--fov",
        "fov_deg",
        default=60.0,
        metavar="DEGREES",
        help="The field of view across the longer side. It is used if no camera intrinsics are found.",
    ),
    option("--depth", type=one_of("procedural", "estimate"), help="Make up or estimate depth for photos with none."),
    option(
        "--depth-model",
        type=PATH_OR_WORD,
        metavar="MODEL",
        help="The name or folder of a Depth Anything V2 model, for --depth estimate.",
    ),
    option("--labels", type=PATH_OR_WORD, help="YOLO, VOC or COCO boxes, or none. By default they are searched for."),
    option("--masks", type=PATH_OR_WORD, help="Segmentation masks, or none. By default they are searched for."),
    option(
        "--dry/--no-dry",
        default=None,
        help="Whether the photos were taken through water, which is then taken out first. By default, their colours "
        "decide it.",
    ),
    gathered("reading", SourceOptions),
)
"""Gives the command the argument `reading`, a `SourceOptions`."""


def describe_source(source: "uw.Source", is_rendered: bool = True) -> str:
    """Return one line that says what a source holds, which unit and range its depth has, and if it will be dried."""
    sample = source.sample
    found = [counted(len(source), "scene")]
    if source.classes is not None:
        found.append(f"boxes of {len(source.classes)} {'class' if len(source.classes) == 1 else 'classes'}")
    if masks := sum(bool(entry.mask) for entry in source.entries):
        found.append(counted(masks, "mask"))
    if source.ignored_files:
        found.append(f"{counted(source.ignored_files, 'other file')} ignored")
    origin = (
        sample.unit_origin if sample.unit_origin in ("given", "assumed", "made up") else f"from {sample.unit_origin}"
    )
    span = f"{sample.near_m:.3g} to {sample.far_m:.3g} m, median {sample.median_m:.3g} m"
    depth = f"depth unit {' and '.join(sample.depth_units)} ({origin}) gives {'' if sample.is_metric else 'a nominal '}"
    camera = f"; intrinsics from {sample.camera_origin}" if sample.camera_origin else ""
    drying = "; taken through water, so dried before it is rendered" if is_rendered and source.through_water else ""
    return f"{', '.join(found)}; {depth}{span}{camera}{drying}"


class RecipeOptions(NamedTuple):
    """The recipe that the user named, the changes to it, and the seed."""

    water_types: tuple[str, ...]
    recipe: str | None
    true_range: bool
    level: bool
    size: str | None
    seed: int

    @property
    def names_water(self) -> bool:
        """Tell whether a recipe or a water type was given."""
        return bool(self.recipe or self.water_types)

    @property
    def changes(self) -> dict[str, Any]:
        """Return the fields of the recipe that were given as options."""
        values = {"water_types": list(self.water_types), "true_range": self.true_range, "size": self.size}
        given = {name: value for name, value in values.items() if value}
        return given if self.level else given | {"level": False}

    def read(self, default: str | dict[str, Any] = "field", **fallbacks: Any) -> "uw.Recipe":
        """Return the named recipe, or else `default`, with the fields in `fallbacks` and then the user's changes."""
        return uw.Recipe(self.recipe or default, **fallbacks | self.changes)


recipe_options = section(
    "The water",
    option(
        "--water-type",
        "water_types",
        multiple=True,
        metavar="TYPE",
        shell_complete=completion.water_types,
        help="A Jerlov water type: I, IA, IB, II, III, 1C, 3C, 5C, 7C or 9C. For several, repeat the option, list "
        "them with commas, or say all.",
    ),
    option(
        "--recipe",
        metavar="RECIPE",
        shell_complete=completion.recipes,
        help="A TOML file, or one of field, natural, enhancer, detector, reef, harbour, deep-rov, plain and uwcnn. "
        "The default is field, or natural when an enhancer is trained from pairs.",
    ),
    option("--true-range", is_flag=True, help="Keep the scene's distances in metres, however murky the result is."),
    # Releases of click disagree on the default of a flag that stores False, so this one stores True and is negated.
    option(
        "--no-level",
        "level",
        is_flag=True,
        callback=lambda _context, _option, given: not given,
        help="Keep the photos' own tint and exposure.",
    ),
    option("--size", metavar="WxH", help="Resize: 640x480 is exact, 640x keeps the aspect ratio, and 256 is a square."),
    seed_option,
    gathered("water", RecipeOptions),
)
"""Gives the command the argument `water`, a `RecipeOptions`."""


class ContentOptions(NamedTuple):
    """What a corpus holds. The fields are parameters of `uwsynth.build_corpus` and `uwsynth.estimate_bytes`."""

    variants: int | None
    count: int | None  # type: ignore[assignment]
    image_format: str
    layout: str
    save: list[str]


def _refuse_both_amounts(ctx: click.Context, _: click.Parameter, value: int | None) -> int | None:
    """Check --variants and --count. The one that is parsed second finds the value of the first."""
    if value is not None and any(isinstance(ctx.params.get(name), int) for name in ("variants", "count")):
        raise click.UsageError("Give --variants or --count, and not both.", ctx)
    return value


def _split_maps(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> list[str]:
    return [kind.strip().lower() for kinds in values for kind in kinds.split(",")]


content_options = combined(
    option(
        "--variants",
        type=int,
        callback=_refuse_both_amounts,
        metavar="N",
        help="The number of pairs for each scene. The default is 1.",
    ),
    option(
        "--count",
        type=int,
        callback=_refuse_both_amounts,
        metavar="N",
        help="The number of pairs in all, spread evenly over the scenes. Give this or --variants.",
    ),
    option("--format", "image_format", type=ImageFormat(), default="png", help="The file format of the pictures."),
    option(
        "--layout",
        type=one_of("pairs", "pix2pix", "yolo", "webdataset"),
        default="pairs",
        help="How the files are arranged.",
    ),
    option(
        "--save",
        multiple=True,
        callback=_split_maps,
        metavar="MAPS",
        shell_complete=completion.words(*_MAPS),
        help=f"Also write some of these maps, listed with commas: {', '.join(_MAPS)}.",
    ),
    gathered("contents", ContentOptions),
)
"""Gives the command the argument `contents`, a `ContentOptions`."""
