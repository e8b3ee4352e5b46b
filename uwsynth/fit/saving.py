"""Fitting a recipe, and saving it with the sheet that shows how well it fits."""

from collections.abc import Callable
from pathlib import Path

from uwsynth.fit.site import Fit, check_recipe_path, fit_site
from uwsynth.sheet import checked_sheet_format, save_sheet
from uwsynth.sources.source import Source


def fit_and_save(
    photos: Path | Source,
    out: Path,
    sheet: Path | None = None,
    scenes: Source | None = None,
    seed: int = 0,
    progress: Callable[[int, int], object] = lambda done, total: None,
) -> tuple[Fit, Path]:
    """Fit a recipe to a site's photos, and write the recipe and its sheet.

    Args:
        photos: A folder of photos from one site, a video, or a source of frames with depth.
        out: The TOML file for the recipe.
        sheet: The PNG or JPEG file that shows real photos above renders. The default is `out` with .png.
        scenes: The RGB-D scenes to fit on. The default is the bundled ones.
        seed: The same seed gives the same recipe.
        progress: Called with the number of rounds done and their total.

    Returns:
        The fit, and the path of the sheet.

    Raises:
        SettingError: A file has the wrong suffix or would replace someone's work. This is checked before the fit.
    """
    check_recipe_path(out)
    sheet = sheet or out.with_suffix(".png")
    checked_sheet_format(sheet)
    fit = fit_site(photos, scenes, seed, progress)
    fit.save(out)
    save_sheet(fit.sheet(), sheet)
    return fit, sheet
