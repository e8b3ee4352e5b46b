"""Finding the photos and videos that a user names by files, folders and patterns."""

import glob
import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from uwsynth.errors import InputError, SettingError
from uwsynth.io.files import ENHANCED_SIGNATURE, signed_part
from uwsynth.io.images import PHOTO_SUFFIXES
from uwsynth.io.live.endpoints import is_address
from uwsynth.io.video import VIDEO_SUFFIXES, video_comment
from uwsynth.sources.image_sets import first_of, without_results
from uwsynth.sources.listing import list_files

MEDIA_SUFFIXES = PHOTO_SUFFIXES | VIDEO_SUFFIXES
Sources = str | Path | Iterable[str | Path]
"""A photo, a video, a folder, a pattern, or a list of these."""


class Media(NamedTuple):
    """The photos and videos that were found."""

    names: dict[Path, Path]
    """Each file's path below the deepest folder that holds all the inputs, so that files of one name stay apart."""
    inputs: list[Path]
    """The files and folders that gave any of them."""
    ignored_files: int
    """How many other files the inputs have."""


class _Found(NamedTuple):
    """A file, and the input that names or holds it."""

    path: Path
    input: Path


def as_paths(source: Sources) -> list[Path]:
    """Return one source, or several, as a list of paths."""
    paths = [Path(source)] if isinstance(source, str | os.PathLike) else [Path(each) for each in source]
    # The message that no such file exists would show the password.
    if any(is_address(str(path)) for path in paths):
        raise SettingError("only live enhancing reads a stream's address; name a photo, a video or a folder")
    return paths


def find_media(sources: Iterable[Path], out: Path, verb: str, keep_enhanced: bool = False) -> Media:
    """Find the photos and videos, without uwsynth's own contact sheets and drawings.

    Args:
        sources: Photos, videos, folders, or patterns that match them.
        out: Where the results go. It is not searched if it lies inside an input.
        verb: What is to be done to the files, for messages.
        keep_enhanced: Whether a folder of enhanced pictures counts when there are other pictures too.

    Returns:
        The files. One that several sources name is listed once.

    Raises:
        InputError: An input does not exist, or there is no photo or video.
        SettingError: `out` is the input.
    """
    inputs = [match for source in sources for match in _expand(source)]
    if not inputs:
        raise InputError(f"there is nothing to {verb}; name a photo, a video or a folder")
    if all(each.is_dir() and each.resolve() == out.resolve() for each in inputs):
        raise SettingError(f"{out}: this is the input; choose another output folder")
    files = {_absolute(path): _Found(path, each) for each in inputs for path in _files_of(each, out)}
    usable = _photos_and_videos(files.values(), keep_enhanced)
    if not usable:
        suffixes = " ".join(sorted(MEDIA_SUFFIXES))
        raise InputError(f"{first_of(list(map(str, inputs)))}: no photo or video; these are read: {suffixes}")
    used_inputs = list(dict.fromkeys(each.input for each in usable))
    root = _common_folder(used_inputs)
    return Media({path: _absolute(path).relative_to(root) for path, _ in usable}, used_inputs, len(files) - len(usable))


def _expand(source: Path) -> list[Path]:
    """Return the paths that a pattern matches. A name that exists is no pattern, even if it has brackets."""
    if source.exists() or not set(str(source)) & set("*?["):
        return [source]
    # Unlike Path.glob, this takes an absolute pattern, and passes over hidden files as a shell does.
    if matches := sorted(glob.glob(str(source), recursive=True)):  # noqa: PTH207
        return [Path(match) for match in matches]
    raise InputError(f"{source}: no file has this name or matches this pattern")


def _files_of(source: Path, out: Path) -> list[Path]:
    """List the files of one input, without those in an output folder that lies inside it."""
    if source.is_file():
        return [source]
    names = list_files(source)
    if source.resolve() in out.resolve().parents:
        results = out.resolve().relative_to(source.resolve())
        names = [name for name in names if not Path(name).is_relative_to(results)]
    return [source / name for name in names]


def _photos_and_videos(files: Iterable[_Found], keep_enhanced: bool) -> list[_Found]:
    """Leave out other kinds of file, and uwsynth's own pictures."""

    def signature(path: Path) -> bytes:
        part = _signed_part(path)
        return part.replace(ENHANCED_SIGNATURE, b"") if keep_enhanced else part

    media = {each.path.as_posix(): each for each in files if each.path.suffix.lower() in MEDIA_SUFFIXES}
    return [media[name] for name in without_results(Path(), list(media), signature)]


def _common_folder(inputs: list[Path]) -> Path:
    """Return the deepest folder that is or holds each of the inputs."""
    folders = [_absolute(each if each.is_dir() else each.parent) for each in inputs]
    if len({folder.drive.casefold() for folder in folders}) > 1:
        raise InputError("the inputs are on different drives; give those of each drive in a run of their own")
    return Path(os.path.commonpath(folders))


def _absolute(path: Path) -> Path:
    """Return the path without "..". Links are not followed, so that a result has the name that the user sees."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def _signed_part(path: Path) -> bytes:
    """Return the part of a file in which uwsynth signs its own results."""
    return video_comment(path).encode() if path.suffix.lower() in VIDEO_SUFFIXES else signed_part(path)
