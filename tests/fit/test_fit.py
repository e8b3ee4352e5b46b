import numpy as np
import pytest
from helpers import EXAMPLES, load, make_photos, mean_lab, save

import uwsynth as uw
from uwsynth.fit.parameters import open_water_values
from uwsynth.fit.photos import estimate_noise, estimate_open_water
from uwsynth.sources.image_sets import list_images


def test_it_matches_a_site_and_loses_nothing(command, tmp_path):
    scenes = list(uw.open_source(EXAMPLES))

    def renders(recipe, seed):
        return [
            uw.render(scene, recipe.draw(seed, scene.key, variant)).underwater
            for scene in scenes
            for variant in range(5)
        ]

    site, out = (
        renders(uw.Recipe(water_types="7C", size="200x", exposure={"log_uniform": [0.06, 0.15]}, open_water=0.3), 0),
        tmp_path / "site.toml",
    )
    for number, photo in enumerate(site):
        save(tmp_path / f"photos/{number}.png", photo)
    (tmp_path / "photos/empty.jpg").touch()
    status, _, said = command("fit", tmp_path / "photos", "-o", out)
    assert (status, "empty.jpg" in said) == (1, True)
    real, made = (np.array(list(map(mean_lab, each))) for each in (site, renders(uw.Recipe(out, size="200x"), 1)))
    assert np.linalg.norm(np.median(real, 0) - np.median(made, 0)) < 4
    assert made[:, 0].std() == pytest.approx(real[:, 0].std(), rel=0.4)
    assert "open_water" in uw.Recipe(out).to_dict()
    assert load(tmp_path / "site.png").shape[1] > 1000

    out.write_text(edited := out.read_text() + "vignetting = 0.2\n")
    status, _, said = command("fit", tmp_path / "photos", "-o", out)
    assert (status, "no unedited fit" in said, out.read_text()) == (1, True, edited)


@pytest.mark.parametrize("height", [0, 0.4])
def test_the_recipe_has_as_much_open_water_as_the_site(height):
    site = uw.Recipe(water_types="II", open_water=height, size="200x")
    photos = [uw.render(scene, site.draw(0, scene.key)).underwater for scene in uw.open_source(EXAMPLES)]
    recipe = uw.Recipe("plain", **open_water_values(list(map(estimate_open_water, photos))))
    drawn = [conditions.open_water for conditions in recipe.draw_batch(0, [""] * 50, range(50))]
    assert np.mean(drawn) == pytest.approx(height, abs=0.1)


def test_too_few_photos_are_refused(tmp_path):
    with pytest.raises(uw.UwsynthError, match="3 photos or more, and has 2"):
        uw.fit_recipe(make_photos(tmp_path, 2))


@pytest.mark.parametrize("noise", [0, 0.005, 0.03])
def test_noise_is_measured_on_a_slope(noise):
    photo = np.linspace(60, 200, 300)[:, None] + np.random.default_rng(0).normal(0, 255 * noise, (200, 300, 3))
    assert estimate_noise(np.rint(photo).astype(np.uint8)) == pytest.approx(noise, rel=0.1, abs=1e-4)


def test_results_are_no_photos_of_the_site_but_are_scored(command, tmp_path):
    site = make_photos(tmp_path / "site", 3)
    assert command("enhance", site, "-o", site / "enhanced")[0] == 0
    with pytest.warns(UserWarning, match="uwsynth wrote"):
        assert len(list_images(site, originals=True)) == 3
    assert len(list_images(site)) == 6
