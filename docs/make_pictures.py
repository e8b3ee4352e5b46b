"""Draw the README's opening picture, and the galleries of effects.md."""

from pathlib import Path

import numpy as np
import PIL.Image
import PIL.ImageOps

import uwsynth as uw
from uwsynth.enhance import load_enhancer
from uwsynth.sheet import lay_out, save_sheet, thumbnail

DOCS = Path(__file__).parent
SCENES = {scene.key: scene for scene in uw.open_source(DOCS.parent / "examples/rgbd")}
EFFECTS = {
    "none": {},
    "lamps, no daylight": {"lamp_power": 1, "daylight": 0, "lamp_cone_deg": 28, "exposure": 0.12},
    "marine snow": {"snow_per_m3": 150, "snow_size_mm": 6},
    "caustics": {"caustics": 0.9, "caustic_size_m": 0.5},
    "patchy turbidity": {"patchiness": 0.8},
    "surface glow": {"surface_glow": 3},
    "vignetting": {"vignetting": 0.85},
    "motion blur": {"motion_blur": 0.02},
    "JPEG": {"jpeg_quality": 5},
    "open water": {"open_water": 0.4},
}


def tile(caption: str, scene: str, conditions: uw.Conditions):
    return caption, thumbnail(uw.render(SCENES[scene], conditions).underwater)


def before_and_after():
    scene, ray = SCENES["motorcycle"], np.asarray(PIL.Image.open(DOCS / "ray.jpg"))
    pictures = {
        "a photo with depth": scene.rgb,
        "uwsynth render": uw.render(scene, uw.Recipe("reef").draw(1, scene.key)).underwater,
        "a real photo through water": ray,
        "uwsynth enhance": load_enhancer()(ray),
    }
    fitted = (PIL.ImageOps.fit(PIL.Image.fromarray(picture), (300, 260)) for picture in pictures.values())
    return list(zip(pictures, fitted, strict=True))


if __name__ == "__main__":
    save_sheet(lay_out([before_and_after()]), DOCS / "before-after.jpg")
    plain = {"water_types": "II", "camera_depth_m": 2, "level": True, "white_balance": 0.2}
    tiles = [tile(name, "motorcycle", uw.Recipe("plain", **plain, **values).draw()) for name, values in EFFECTS.items()]
    save_sheet(lay_out([tiles[:5], tiles[5:]]), DOCS / "effects.jpg")
    names = "reef", "harbour", "deep-rov", "enhancer"
    rows = [[tile(name, key, uw.Recipe(name).draw(1, key)) for name in names] for key in ("motorcycle", "playroom")]
    save_sheet(lay_out(rows), DOCS / "recipes.jpg")
