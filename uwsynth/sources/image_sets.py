"""A folder's images, and their partners of the same name in another folder."""

import hashlib
import os
import posixpath
import warnings
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path, PurePosixPath

from uwsynth.errors import InputError, UwsynthError
from uwsynth.io.files import ENHANCED_SIGNATURE, SHEET_SIGNATURE, signed_part
from uwsynth.io.images import PHOTO_SUFFIXES
from uwsynth.sources.listing import CORPUS_MANIFEST, list_files


def list_images(root: Path, originals: bool = False) -> dict[str, Path]:
    """Paths by their names below `root`, which may also be one file. `originals` passes over uwsynth's results."""
    if root.is_file():
        return {root.name: root}
    if (root / CORPUS_MANIFEST).is_file():
        sides = [side for name in ("underwater", "val/underwater", "images") if (side := root / name).is_dir()]
        such_as = f", such as {sides[0]}" if sides else ", which needs the pairs layout"
        raise InputError(f"{root}: a corpus holds both sides of each pair; name one side{such_as}")
    files = list_files(root)
    images = {name: root / name for name in files if PurePosixPath(name).suffix.lower() in PHOTO_SUFFIXES}
    if not images:
        raise InputError(f"{root}: no images here; name a folder of {', '.join(sorted(PHOTO_SUFFIXES))} files")
    if others := [name for name in files if name not in images]:
        warnings.warn(f"{root}: ignored {first_of(others)}, of no image type that can be read", stacklevel=2)
    fresh = without_results(root, list(images)) if originals else list(images)
    if own := sorted(images.keys() - fresh):
        warnings.warn(f"{root}: left out {first_of(own)}, which uwsynth wrote", stacklevel=2)
    return {name: images[name] for name in fresh}


def without_results(root: Path, names: list[str], signed: Callable[[Path], bytes] = signed_part) -> list[str]:
    """Without contact sheets and whole folders of enhanced pictures, unless there is nothing else."""
    starts = dict.fromkeys(names, b"")
    for name in names:
        with suppress(OSError, UwsynthError):  # Reading it will say why.
            starts[name] = signed(root / name)
    pictures = [name for name in names if SHEET_SIGNATURE not in starts[name]]
    folders = {posixpath.dirname(name) for name in pictures if ENHANCED_SIGNATURE not in starts[name]}
    return [name for name in pictures if posixpath.dirname(name) in folders] or pictures or names


def pair_images(root: Path, reference_root: Path) -> dict[str, tuple[Path, Path]]:
    """(image, reference) by the image's name. Extensions may differ; a file without a partner is an error."""
    images, references = list_images(root), list_images(reference_root, originals=True)
    if root.is_file() and reference_root.is_file():
        return {root.name: (root, reference_root)}
    own, theirs = by_stem(root, images), by_stem(reference_root, references)
    spare = [name for stem, name in theirs.items() if stem not in own]
    if lone := [name for stem, name in own.items() if stem not in theirs]:
        hint = f" (it has {spare[0]} to spare)" if spare and root.is_dir() else ""
        raise InputError(f"{root}: {reference_root} has no partner for {first_of(lone)}{hint}; give each pair one name")
    if spare and root.is_dir():
        raise InputError(f"{reference_root}: {root} has no partner for {first_of(spare)}; give each pair one name")
    return {name: (images[name], references[theirs[stem]]) for stem, name in own.items()}


def stem_of(name: str) -> str:
    return name.removesuffix(PurePosixPath(name).suffix)


def by_stem(root: Path, names: Iterable[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for name in names:
        if (other := found.setdefault(stem_of(name), name)) != name:
            raise InputError(f"{root}: {other} and {name} differ only in extension; remove or rename one")
    return found


def hash_names(stems: Iterable[str]) -> str:
    """SHA-256 of the sorted names, a line each: equal for any two result folders of one test set."""
    return hashlib.sha256(b"".join(os.fsencode(stem) + b"\n" for stem in sorted(stems))).hexdigest()


def first_of(names: list[str]) -> str:
    return names[0] + (f" and {len(names) - 1:,} more" if len(names) > 1 else "")
