"""The conditions of one picture: everything that decides it, apart from the scene."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from numbers import Integral
from typing import Any, Self

from uwsynth.core.pixels.size import parse_size
from uwsynth.errors import SettingError, unknown
from uwsynth.water.cameras import CAMERAS
from uwsynth.water.limits import Limits, check_number
from uwsynth.water.types import Spectra, jerlov_spectra, water_type_name

RENDER_MODEL_VERSION = 1
"""This number goes up whenever the same scene and conditions would give other pixels."""
FORMULAS = ("spectral", "rgb", "uwcnn")
SEEDS = ("noise_seed", "pattern_seed")
Triple = tuple[float, float, float]


@dataclass(frozen=True)
class Rule:
    """The values that a field may take. Conditions and recipes are both checked against it."""

    limits: Limits | None = None
    """The lowest and the highest value of a number. With neither limits nor names, the field is true or false."""
    names: tuple[str, ...] = ()
    """The choices of a field that is text."""
    triple: bool = False
    """Whether the field has a value each for red, green and blue."""
    optional: bool = False
    """Whether the field may be None."""

    def check_one(self, value: Any) -> Any:
        """Return one number, name or truth value in its stored form, or raise SettingError."""
        if self.limits:
            return check_number(value, self.limits)
        if self.names:
            if (name := str(value).lower()) not in self.names:
                raise unknown("value", value, self.names)
            return name
        if not isinstance(value, bool):
            raise SettingError(f"{value!r} is neither true nor false")
        return value

    def check(self, value: Any) -> Any:
        """Return a field's whole value in its stored form, or raise SettingError."""
        if value is None and self.optional:
            return None
        if not self.triple:
            return self.check_one(value)
        if not hasattr(value, "__len__") or len(value) != 3:
            raise SettingError("give three values: red, green and blue")
        return tuple(map(self.check_one, value))


def _checked_field(default: Any, limits: Limits | None = None, **rule: Any) -> Any:
    """Declare a field with a `Rule`, which also makes it a recipe field. It is optional if its default is None."""
    return field(default=default, metadata={"rule": Rule(limits, optional=default is None, **rule)})


@dataclass(frozen=True, kw_only=True)
class Conditions:
    """The water, light and camera of one picture. A `Recipe` draws them, or you can give them as keywords.

    The defaults leave the scene, its ranges and the camera alone, so that only the water acts. docs/physics.md and
    docs/effects.md have the equations that the fields enter.

    Raises:
        SettingError: A value is outside its range, or two fields contradict each other.

    Example:
        >>> from dataclasses import replace
        >>> from uwsynth import Conditions
        >>> harbour = Conditions(water_type="5c", camera_depth_m=2, exposure=0.18)
        >>> harbour.water_type
        '5C'
        >>> night = replace(harbour, daylight=0, lamp_power=1)
        >>> Conditions.from_dict(night.to_dict()) == night
        True
    """

    water_type: str = "3C"
    """The Jerlov type: I, IA, IB, II or III in the ocean, and 1C, 3C, 5C, 7C or 9C near coasts.

    It is only a label when `spectra` or RGB coefficients describe the water.
    """
    formula: str = _checked_field("spectral", names=FORMULAS)
    """The image formation model: "spectral", "rgb" for your own coefficients, or "uwcnn" for that baseline."""
    spectra: Spectra | None = None
    """Your own absorption and scattering spectra, which replace those of `water_type`."""
    beta_per_m: Triple | None = _checked_field(None, (0, 100), triple=True)
    """For the "rgb" formula, the attenuation of direct red, green and blue light: 0 to 100 per metre."""
    alpha_per_m: Triple | None = _checked_field(None, (0, 100), triple=True)
    """For the "rgb" formula, the backscatter coefficients of red, green and blue: 0 to 100 per metre."""
    veil_rgb: Triple | None = _checked_field(None, (0, 1), triple=True)
    """For the "rgb" formula, the colour of open water in linear RGB: 0 to 1, where white is 1."""
    sigma_px: float = _checked_field(0.0, (0, 1000))
    """For the "rgb" formula, the standard deviation of the forward scatter blur: 0 to 1000 pixels."""
    absorption_scale: float = _checked_field(1.0, (0, 100))
    """A factor on the absorption a, or on `beta_per_m`: 0 to 100."""
    scattering_scale: float = _checked_field(1.0, (0, 100))
    """A factor on the scattering b, or on `alpha_per_m`: 0 to 100."""
    backscatter_share: float = _checked_field(0.1, (0, 1))
    """The fraction g of particle scattering that feeds the veil: 0 to 1. Coasts have 0.10, and harbours up to 0.19."""
    veil_scale: float = _checked_field(1.0, (0, 100))
    """A factor on the brightness of the backscatter: 0 to 100."""
    forward_scatter: float = _checked_field(1.0, (0, 1))
    """A factor on the fraction of light that is blurred: 0 to 1, where 0 turns the blur off."""
    camera_depth_m: float = _checked_field(0.0, (0, 200))
    """How far the camera is below the surface: 0 to 200 metres."""

    daylight: float = _checked_field(1.0, (0, 1))
    """A factor on the light from above: 0 to 1. With 0, `lamp_power` must be above 0."""
    lamp_power: float = _checked_field(0.0, (0, 1000))
    """The lamps' light at 1 m on their axis: 0 to 1000, where daylight at the surface is 1 and 0 is no lamps."""
    lamp_side_m: float = _checked_field(0.3, (-5, 5))
    """How far a lamp is to the right of the lens: -5 to 5 metres."""
    lamp_above_m: float = _checked_field(0.15, (-5, 5))
    """How far a lamp is above the lens: -5 to 5 metres."""
    lamp_pair: bool = _checked_field(True)
    """Whether a second lamp mirrors the first on the other side of the lens."""
    lamp_cone_deg: float = _checked_field(70.0, (5, 180))
    """The full width of a lamp's beam at half its brightness: 5 to 180 degrees."""
    lamp_falloff: float = _checked_field(2.0, (0, 4))
    """The exponent with which lamp light falls off with range: 0 to 4, where 2 is the inverse square law."""
    lamp_edge: float = _checked_field(0.0, (0, 1))
    """How sharply a beam ends: 0 to 1, where 0 is a Gaussian and 1 is a flat pool of light with a steep rim."""
    lamp_aim_m: float | None = _checked_field(None, (0.1, 100))
    """The lamps point at the lens axis this far ahead: 0.1 to 100 metres. None makes them parallel to it."""
    lamp_shading: float = _checked_field(0.0, (0, 1))
    """The fraction of lamp light that follows the cosine of its angle to a surface: 0 to 1."""
    lamp_shafts: bool = _checked_field(False)
    """Whether backscatter is summed along each ray, so that the beams show in the water. If not, it is a soft glow."""
    caustics: float = _checked_field(0.0, (0, 1))
    """The fraction of daylight that waves focus into a net, just below the surface: 0 to 1."""
    caustic_size_m: float = _checked_field(0.3, (0.01, 10))
    """The width of one mesh of the caustic net: 0.01 to 10 metres."""
    sun_tilt_deg: float | None = _checked_field(None, (0, 85))
    """How far the refracted sun leans from the top of the picture to behind the camera: 0 to 85 degrees.

    Caustics fall only on surfaces that face it. With None, they fall on every surface alike.
    """
    surface_glow: float = _checked_field(0.0, (0, 5))
    """How fast the veil brightens upward, as a factor exp(glow sin(elevation)): 0 to 5, with no unit."""
    patchiness: float = _checked_field(0.0, (0, 2))
    """The standard deviation of the natural logarithm of the turbidity across the picture: 0 to 2."""
    snow_per_m3: float = _checked_field(0.0, (0, 1000))
    """The density of marine snow: 0 to 1000 flakes per cubic metre."""
    snow_size_mm: float = _checked_field(2.0, (0.1, 20))
    """The median width of a flake: 0.1 to 20 millimetres. Flakes range from half to twice this."""
    snow_opacity: float = _checked_field(1.0, (0.01, 1))
    """The mean opacity of the flakes: 0.01 to 1. With a low value, most are faint and a few are bright."""
    open_water: float = _checked_field(0.0, (0, 0.9))
    """The fraction of the picture's height, from the top, that fades into open water: 0 to 0.9."""

    true_range: bool = _checked_field(False)
    """Whether to keep the scene's own ranges, and so to ignore the next four fields."""
    optical_thickness: float | None = _checked_field(None, (0.001, 100))
    """Scale the ranges until the median of (a + b) z at 550 nm is this: 0.001 to 100, with no unit. None is off."""
    max_stretch: float = _checked_field(1.0, (0.001, 1000))
    """The largest factor on the ranges that `optical_thickness` may use: 0.001 to 1000."""
    farthest_m: float | None = _checked_field(None, (0.001, 1000))
    """Scale the ranges until this is the largest: 0.001 to 1000 metres. It overrides `optical_thickness` if set."""
    placed_by_m: float | None = _checked_field(None, (0.001, 1e5))
    """Scale as if the scene's median or largest range were this: 0.001 to 100000 metres. None measures the scene.

    It gives all frames of a clip the same factor.
    """

    camera: str = _checked_field("nikon-d5100", names=CAMERAS)
    """The camera whose spectral sensitivity is used, or the ideal "srgb". docs/recipes.md lists the names."""
    white_balance: float = _checked_field(0.0, (0, 1))
    """The strength of the automatic white balance: 0 to 1, where 0 is daylight and 1 is grey world."""
    channel_gain: Triple = _checked_field((1.0, 1.0, 1.0), (0.01, 100), triple=True)
    """Factors on red, green and blue after the white balance: 0.01 to 100."""
    exposure: float | None = _checked_field(None, (0.001, 1))
    """The mean linear luminance that the camera exposes to: 0.001 to 1, where white is 1. None is off."""
    contrast: float = _checked_field(1.0, (0, 4))
    """A factor on each encoded value's distance from the picture's mean: 0 to 4, where 1 changes nothing."""
    noise: float = _checked_field(0.0, (0, 0.5))
    """The standard deviation of the Gaussian noise on encoded values: 0 to 0.5, where white is 1."""
    vignetting: float = _checked_field(0.0, (0, 0.99))
    """The fraction of light that is lost in the corners: 0 to 0.99."""
    motion_blur: float = _checked_field(0.0, (0, 0.05))
    """The length of the motion blur, as a fraction of the picture's longer side: 0 to 0.05."""
    jpeg_quality: float | None = _checked_field(None, (1, 100))
    """The JPEG quality of the underwater picture: 1 to 100. None leaves it uncompressed."""
    tone_curves: float = _checked_field(0.0, (0, 1))
    """How far random curves, one for each channel, bend and flatten the finished picture: 0 to 1."""
    noise_seed: int = 0
    """The seed, any whole number, of what is new in each frame of a clip: noise, snow and motion."""
    pattern_seed: int = 0
    """The seed, any whole number, of what stays through a clip, such as caustics, the horizon and HUISM's style."""

    trim: bool = _checked_field(False)
    """Whether to remove the thin blank border that some sensors leave."""
    level: bool = _checked_field(False)
    """Whether to remove the photo's tint and dim exposure first. The result is the pair's clear picture."""
    level_cool: bool = _checked_field(False)
    """Whether to level even a photo with a strong blue or green cast, which is otherwise left as it is."""
    dry: bool = _checked_field(False)
    """Whether the photo was taken through water, which is taken out first. This takes the place of levelling."""
    level_mean: float = _checked_field(0.46, (0.2, 0.7))
    """The mean encoded value of a levelled or dried photo: 0.2 to 0.7, where white is 1."""
    look: str = _checked_field("scene", names=("scene", "natural"))
    """What the pair's clear picture is: the "scene" itself, or its colours in the water's own light, "natural"."""
    size: tuple[int, int] | None = None
    """The (width, height) in pixels to resize to. A side of 0 keeps the aspect ratio, and None keeps the size."""

    def __post_init__(self) -> None:
        values = vars(self)
        for name, rule, default, low, high in _CHECKS:
            # A batch has thousands of values, so the plainly valid ones skip the slower, full check.
            if (value := values[name]) is default or (type(value) is float and low <= value <= high):
                continue
            try:
                values[name] = rule.check(value)
            except SettingError as error:
                raise SettingError(f"{name}: {error}") from None
        for name in SEEDS:
            if not isinstance(values[name], int | Integral):
                raise SettingError(f"{name}: {values[name]!r} is not a whole number")
        values["size"] = self.size and parse_size(self.size)
        self._check_together()

    def _check_together(self) -> None:
        if not (self.daylight or self.lamp_power):
            raise SettingError("with no daylight, lamp_power must be above 0")
        coefficients = (self.beta_per_m, self.alpha_per_m, self.veil_rgb)
        if self.formula == "rgb" and None in coefficients:
            raise SettingError("RGB coefficients need all of beta_per_m, alpha_per_m and veil_rgb")
        if self.formula != "rgb" and (any(coefficients) or self.sigma_px):
            raise SettingError('beta_per_m, alpha_per_m, veil_rgb and sigma_px need formula = "rgb"')
        if self.spectra and self.formula != "spectral":
            raise SettingError('spectra need formula = "spectral"')
        if self.formula != "rgb" and not self.spectra:
            vars(self)["water_type"] = water_type_name(self.water_type)

    @property
    def water(self) -> Spectra:
        """The water's spectra, before `absorption_scale` and `scattering_scale` are applied."""
        return self.spectra or jerlov_spectra(self.water_type)

    def to_dict(self) -> dict[str, Any]:
        """Return every field by name, in a form that `json.dumps` accepts."""
        spectra = self.spectra and {item.name: getattr(self.spectra, item.name) for item in fields(Spectra)}
        return {**vars(self), "spectra": spectra}

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Self:
        """Rebuild conditions from what `to_dict` returned, or from a corpus's metadata.

        Args:
            values: The fields by name. One that is left out takes its default.

        Returns:
            The checked conditions.

        Raises:
            SettingError: A name is unknown, or a value is outside its range.
        """
        known = [item.name for item in fields(cls)]
        for name in values.keys() - known:
            raise unknown("condition", name, known)
        spectra = values.get("spectra")
        return cls(**{**values, "spectra": spectra and Spectra.from_samples(**spectra)})


def from_valid_fields(values: Mapping[str, Any]) -> Conditions:
    """Make conditions from all their fields, each valid and in its stored form. Only their agreement is checked."""
    conditions = object.__new__(Conditions)
    vars(conditions).update(values)
    conditions._check_together()
    return conditions


RULES: dict[str, Rule] = {item.name: item.metadata["rule"] for item in fields(Conditions) if item.metadata}
"""The rule of each field that a recipe can draw."""
# A field that is not a single number gets the empty range from 1 to 0, so that it never skips the full check.
_CHECKS: list[tuple[Any, ...]] = [
    (name, rule, getattr(Conditions, name), *(rule.limits if rule.limits and not rule.triple else (1, 0)))
    for name, rule in RULES.items()
]
