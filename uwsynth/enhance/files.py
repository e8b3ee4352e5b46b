"""Enhancing a photo, a video, or a folder of both."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from uwsynth.enhance.steadying import Steadier
from uwsynth.errors import InputError, SettingError
from uwsynth.io.files import ENHANCED_SIGNATURE, signed_part, write_bytes
from uwsynth.io.images import PHOTO_SUFFIXES, encode_image, read_photo, signed
from uwsynth.io.video import CONTAINERS, VIDEO_SUFFIXES, convert_video, video_comment
from uwsynth.sources.image_sets import without_results
from uwsynth.sources.listing import list_files
from uwsynth.workers import run_on

if TYPE_CHECKING:
    from uwsynth.enhance.bundled import BundledEnhancer
    from uwsynth.enhance.enhancer import Enhancer

_FORMATS = {".png": "png", ".jpg": "jpg", ".jpeg": "jpg"}
# Each thread holds a few copies of a photo.
_MAX_THREADS = 8


class Enhanced(NamedTuple):
    written: list[Path]
    problems: list[str]
    """A sentence for each file that could not be used."""
    ignored_files: int


def enhance_files(
    enhancer: "Enhancer | BundledEnhancer",
    source: str | Path,
    out: str | Path,
    image_format: str | None = None,
    progress: Callable[[int, int], object] = lambda done, total: None,
) -> Enhanced:
    """`out` is a folder, or for one file a name. Only files that an earlier call wrote are ever replaced.

    A JPEG stays a JPEG and other photos become PNG, unless `image_format` says otherwise.
    """
    targets, ignored = _plan(Path(source), Path(out), image_format)
    photos = {path: target for path, target in targets.items() if target.suffix.lower() in _FORMATS}

    def attempt(path: Path) -> tuple[Path, str | None]:
        target = targets[path]
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            if path in photos:
                content = encode_image(enhancer(read_photo(path)), _FORMATS[target.suffix.lower()])
                write_bytes(target, signed(content, ENHANCED_SIGNATURE))
            elif damaged := convert_video(
                path,
                target,
                partial(enhancer.enhance_array, steadier=Steadier()),
                ENHANCED_SIGNATURE.decode(),
                progress,
            ):
                return target, f"{path}: truncated or damaged in {damaged:,} packets; {target} has what could be read"
        except InputError as error:
            return target, str(error)
        return target, None

    results, threads = {}, min(os.cpu_count() or 1, _MAX_THREADS)
    with (
        enhancer.sharing_cores() if len(targets) > 1 or not photos else nullcontext(),
        ThreadPoolExecutor(threads) as pool,
    ):
        for target, problem in run_on(pool, attempt, photos, 2 * threads):
            results[target] = problem
            progress(len(results), len(photos))
        results.update(attempt(path) for path in targets if path not in photos)
    written = sorted(target for target, problem in results.items() if not problem)
    return Enhanced(written, sorted(filter(None, results.values())), ignored)


def _plan(source: Path, out: Path, image_format: str | None) -> tuple[dict[Path, Path], int]:
    """Each input's output, and the number of other files."""
    if image_format not in (None, *_FORMATS.values()):
        raise SettingError(f"unknown format {image_format!r}; choose png or jpg")
    if source.is_dir() and source.resolve() == out.resolve():
        raise SettingError(f"{out}: this is the input; choose another output folder")
    names, root = ([source.name], source.parent) if source.is_file() else (list_files(source), source)
    if source.is_dir() and out.resolve().is_relative_to(source.resolve()):
        names = [name for name in names if not Path(name).is_relative_to(out.resolve().relative_to(source.resolve()))]
    usable = without_results(root, [name for name in names if _suffix(name, None)], _signed_part)
    targets = {
        root / name: (out / name).with_suffix(suffix) for name in usable if (suffix := _suffix(name, image_format))
    }
    if not targets:
        raise InputError(
            f"{source}: no photo or video; these are read: {' '.join(sorted(PHOTO_SUFFIXES | VIDEO_SUFFIXES))}"
        )
    if source.is_file() and out.suffix.lower() in PHOTO_SUFFIXES | VIDEO_SUFFIXES and not out.is_dir():
        known = CONTAINERS if source.suffix.lower() in VIDEO_SUFFIXES else _FORMATS
        if out.suffix.lower() not in known:
            raise SettingError(f"{out}: {source.name} can be written as {', '.join(known)}")
        if image_format and _FORMATS.get(out.suffix.lower(), image_format) != image_format:
            raise SettingError(f"{out}: this name and --format {image_format} disagree")
        targets = {source: out}
    owners: dict[str, Path] = {}
    for path, target in targets.items():
        if (other := owners.setdefault(str(target).casefold(), path)) != path:
            raise InputError(f"{other} and {path} would both become {target}; rename one")
        if target.exists() and (target.samefile(path) or ENHANCED_SIGNATURE not in _signed_part(target)):
            raise SettingError(f"{target} exists and is no earlier result; choose another output")
    return targets, len(names) - len(targets)


def _suffix(name: str, image_format: str | None) -> str | None:
    own = Path(name).suffix
    if own.lower() in VIDEO_SUFFIXES:
        # Matroska holds any sound.
        return own if own.lower() in CONTAINERS else ".mkv"
    if own.lower() in PHOTO_SUFFIXES:
        return f".{image_format}" if image_format else own if own.lower() in _FORMATS else ".png"
    return None


def _signed_part(path: Path) -> bytes:
    return video_comment(path).encode() if path.suffix.lower() in VIDEO_SUFFIXES else signed_part(path)
