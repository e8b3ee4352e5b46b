"""How well `fit` recovers the known water of renders, and how well drying takes water out."""

import cv2
import numpy as np
from measure import real_data
from scipy.optimize import curve_fit

import uwsynth as uw
from uwsynth.core.scene import Border
from uwsynth.errors import InputError
from uwsynth.fit.measuring import measure_water
from uwsynth.metrics.lab import to_lab
from uwsynth.prepare.drying import dry
from uwsynth.prepare.placement import ray_lengths
from uwsynth.water.optics import BACKSCATTER, TRANSMISSION, integrate

RGB = {
    "clear": {"beta_per_m": [0.45, 0.12, 0.09], "alpha_per_m": [0.35, 0.15, 0.12], "veil_rgb": [0.02, 0.2, 0.35]},
    "coastal": {"beta_per_m": [0.6, 0.25, 0.35], "alpha_per_m": [0.5, 0.3, 0.4], "veil_rgb": [0.05, 0.3, 0.22]},
    "murky": {"beta_per_m": [0.9, 0.55, 0.75], "alpha_per_m": [0.8, 0.6, 0.7], "veil_rgb": [0.1, 0.3, 0.12]},
}
WATERS = {name: {"formula": "rgb", **values} for name, values in RGB.items()} | {
    f"{name}, {camera}": {"water_types": name, "camera": camera, "camera_depth_m": 1}
    for name, camera in (("II", "srgb"), ("II", "nikon-d5100"), ("3C", "sony-a7-iii"), ("5C", "canon-5d-mark-ii"))
}
CAMERAS = {
    "fixed": {"exposure": False},
    "automatic": {"exposure": 0.18, "white_balance": 0.5, "noise": 0.005, "jpeg_quality": 90},
}


def renders(scenes, water, camera):
    recipe = uw.Recipe("plain", true_range=True, trim=True, level=True, size="320x", **water, **camera)
    return [uw.render(scene, recipe.draw(0, scene.key)) for scene in scenes]


def as_source_scene(pair):
    camera = pair.in_air.camera
    depth_m = pair.range_m / ray_lengths(camera, *pair.range_m.shape)
    return uw.Scene(pair.underwater, depth_m, intrinsics=camera, border=Border(), through_water=True)


def true_rates(pairs):
    """Return the beta and alpha that describe a grey surface in sRGB, over the middle 90% of the pairs' ranges."""
    range_m = np.linspace(*np.percentile([np.percentile(pair.range_m, range(5, 100, 10)) for pair in pairs], [5, 95]))
    optics = integrate([pairs[0].conditions])
    rows, to_srgb = optics.table(range_m[None])[0], optics.srgb_matrix[0]
    direct, haze = to_srgb @ rows[:, TRANSMISSION].reshape(-1, 3, 3).sum(2).T, to_srgb @ rows[:, BACKSCATTER].T
    beta = [-np.polyfit(range_m[each > 0], np.log(each[each > 0]), 1)[0] for each in direct]
    alpha = [curve_fit(lambda z, b, a: b * -np.expm1(-a * z), range_m, each, (0.2, 0.3))[0][1] for each in haze]
    return np.array(beta), np.array(alpha)


def recovery(name, scenes, waters):
    print(f"\n{name}: the error of red, green and blue in per cent; attenuation | backscatter")
    for water in waters:
        for camera, settings in CAMERAS.items():
            pairs = renders(scenes, WATERS[water], settings)
            try:
                found = measure_water(map(as_source_scene, pairs))
                errors = 100 * (np.array([found.beta_per_m[0], found.alpha_per_m[0]]) / true_rates(pairs) - 1)
                result = " | ".join(" ".join(f"{error:+4.0f}" for error in row) for row in errors)
            except InputError as error:
                result = str(error)
            print(f"{water:22} {camera:10} {result}", flush=True)


def ways_to_dry(scene):
    low, high = np.percentile(scene.rgb, [0.5, 99.5], axis=(0, 1))
    return {
        "untouched": scene.rgb,
        "auto-levels": (255 * (scene.rgb - low) / (high - low)).clip(0, 255).astype(np.uint8),
        "without depth": dry(scene.rgb),
        "with depth": uw.render(scene, uw.Conditions()).clear,
    }


def near_against_far(photo, depth_m):
    """Return the CIELAB difference in colour between the nearest and the farthest quarter, and their contrast ratio."""
    lab, (near_m, far_m) = to_lab(photo), np.nanpercentile(depth_m, [25, 75])
    detail = np.abs(lab[0] - cv2.GaussianBlur(lab[0], (0, 0), 4))
    near, far = depth_m < near_m, depth_m > far_m
    return np.linalg.norm(lab[1:, near].mean(1) - lab[1:, far].mean(1)), detail[far].mean() / detail[near].mean()


if __name__ == "__main__":
    source = uw.open_source(real_data() / "nyu/train", labels="none")
    rooms, seabeds = [source[index] for index in range(3, 440, 15)], list(uw.open_source(real_data() / "flsea"))
    recovery("30 NYU rooms", rooms, WATERS)
    recovery("15 dried FLSea seabeds", seabeds, RGB)

    print("\nFLSea: colour difference of near and far, and contrast of far over near")
    dried = [ways_to_dry(scene) for scene in seabeds]
    for way in dried[0]:
        scores = [near_against_far(each[way], scene.depth_m) for each, scene in zip(dried, seabeds, strict=True)]
        print(f"{way:14}", np.mean(scores, 0).round(2))
    print("\nRenders of the rooms: PSNR against the clear picture")
    pairs = [pair for water in WATERS.values() for pair in renders(rooms[::3], water, CAMERAS["automatic"])]
    dried = [ways_to_dry(as_source_scene(pair)) for pair in pairs]
    for way in dried[0]:
        scores = [cv2.PSNR(each[way], pair.clear) for each, pair in zip(dried, pairs, strict=True)]
        print(f"{way:14} {np.mean(scores):.1f}")
