"""Fit a recipe to real underwater photos, so that renders look like their site."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from uwsynth.errors import SettingError

from . import shared_options
from .output import counted, note_problems, print_table, progress_bar


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("photos", type=Path, metavar="PHOTOS", help="a folder of photos from one site, or a video")
    parser.add_argument("-o", "--out", type=Path, default=Path("site.toml"), help="default: site.toml")
    parser.add_argument("--sheet", type=Path, help="real photos beside renders (default: the recipe's name, as .png)")
    parser.add_argument("--scenes", dest="source", type=Path, metavar="SOURCE", help="your own RGB-D scenes to fit on")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="default: 0")
    shared_options.add_source_options(parser)


def run(options: Namespace) -> int:
    import numpy as np

    from uwsynth.fit.site import check_recipe_path, fit_site
    from uwsynth.metrics.realism import STATISTIC_NAMES
    from uwsynth.sheet import checked_sheet_format, save_sheet

    if options.out.suffix.lower() != ".toml":
        raise SettingError(f"{options.out}: a recipe is saved as .toml")
    sheet = options.sheet or options.out.with_suffix(".png")
    check_recipe_path(options.out)
    checked_sheet_format(sheet)
    with progress_bar("round") as progress:
        fit = fit_site(options.photos, options.source and shared_options.open_source(options), options.seed, progress)
    fit.save(options.out)
    save_sheet(fit.sheet(), sheet)
    status = note_problems(fit.problems)
    rows = [
        (name, *(f"{np.median(each):.2f} ± {each.std():.2f}" for each in sides))
        for name, *sides in zip(STATISTIC_NAMES, fit.real.T, fit.rendered.T, strict=True)
    ]
    print("colours in tens of CIELAB units, the rest in doublings")
    print_table([("median ± deviation", "real", "rendered"), *rows])
    found = f"type {fit.recipe.water_types[0]}, at a realism distance of {fit.distance:.2f}"
    print(f"{options.out}: {found} from {counted(len(fit.photos), 'photo')}; see {sheet}")
    return status
