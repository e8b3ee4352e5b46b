"""The `uwsynth fit` command."""

from pathlib import Path

import click

import uwsynth as uw

from .output import counted, note, note_problems, print_table, progress_bar
from .parsing import PATH, command, option
from .shared_options import SourceOptions, describe_source, seed_option, source_options


@command("uwsynth fit site_photos -o site.toml")
@click.argument("photos", type=PATH)
@option("-o", "--out", type=PATH, default="site.toml", help="The recipe file to write.")
@option(
    "--sheet",
    type=PATH,
    help="The picture to write, which compares real photos with renders. The default is the recipe's name with .png.",
)
@option("--scenes", type=PATH, metavar="SOURCE", help="Fit on your own RGB-D scenes, and not on the bundled ones.")
@seed_option
@source_options
def fit(photos: Path, out: Path, sheet: Path | None, scenes: Path | None, seed: int, reading: SourceOptions) -> int:
    """Fit a recipe to real underwater photos, so that renders look like their site.

    PHOTOS is a folder of photos from one site, or a video. If the photos have depth maps, the water is measured and
    not only imitated. The options for reading a source apply to --scenes, or without it to PHOTOS.
    """
    import numpy as np

    from uwsynth.fit.saving import fit_and_save
    from uwsynth.fit.site import open_site
    from uwsynth.metrics.realism import STATISTIC_NAMES

    source = reading.open(scenes, seed) if scenes else None
    site = open_site(photos, **{} if scenes else reading._asdict())
    if isinstance(site, uw.Source):
        note(f"{photos}: {describe_source(site, is_rendered=False)}")
    with progress_bar("round") as progress:
        fit, sheet = fit_and_save(site, out, sheet, source, seed, progress)
    status = note_problems(fit.problems)
    rows = [
        (name, *(f"{np.median(each):.2f} ± {each.std():.2f}" for each in sides))
        for name, *sides in zip(STATISTIC_NAMES, fit.real.T, fit.rendered.T, strict=True)
    ]
    print("colours in tens of CIELAB units, the rest in doublings")
    print_table([("median ± deviation", "real", "rendered"), *rows])
    if water := fit.water:
        rates = {"attenuation": water.beta_per_m, "backscatter": water.alpha_per_m}
        rows = [(name, *("{:.3f} ({:.2f}-{:.2f})".format(*each) for each in rate.T)) for name, rate in rates.items()]
        print(f"\nmeasured in {counted(len(water.median_ranges_m), 'frame')}, with 80% intervals")
        print_table([("per metre", "red", "green", "blue"), *rows])
    kind = "measured water" if water else f"type {fit.recipe.water_types[0]}"
    found = f"{kind}, at a realism distance of {fit.distance:.2f}"
    print(f"{out}: {found} from {counted(len(fit.photos), 'photo')}; see {sheet}")
    return status
