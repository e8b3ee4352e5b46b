"""General rules that pair photos with depth maps by name. Directory order never decides."""

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from uwsynth.io.depth import DEPTH_SUFFIXES
from uwsynth.io.images import PHOTO_SUFFIXES, is_single_channel
from uwsynth.sources.names import COLOUR, DEPTH, MASK, OTHER, Name

MAX_TIME_GAP_S = 0.02
_TIMESTAMP = re.compile(r"(?<!\d)(\d{10})[._]?(\d{3,9})(?!\d)")
# Of two copies of one depth map, the first of these formats keeps more.
_BEST_FORMAT_FIRST = (".npy", ".exr", ".pfm", ".tiff", ".tif", ".pgm", ".png", ".bmp", ".jpg", ".jpeg")
_DEPTH_AFFIX = re.compile(r"(?i)^depth[-_. ]|[-_. ]depth$")
_ARRAY_SUFFIXES = frozenset({".npy", ".exr", ".pfm"})
Matches = Iterator[tuple[Name, list[Name]]]


@dataclass
class Pairing:
    pairs: list[tuple[str, str]] = field(default_factory=list)
    unpaired: dict[str, str] = field(default_factory=dict)
    """Files that should have a partner, and why they have none."""
    out_of_time: list[str] = field(default_factory=list)
    """Frames of a sequence with no partner near in time."""


def pair_files(root: Path, names: Iterable[Name]) -> Pairing:
    files = [name for name in names if name.suffix in PHOTO_SUFFIXES | DEPTH_SUFFIXES]
    pairing = Pairing()
    paired: list[Name] = []
    settled: set[str] = set()

    def accept(pairs: Matches) -> None:
        claims = defaultdict(list)
        for photo, depths in list(pairs):
            best, *rivals = sorted(depths, key=_preference)
            settled.update(name.path for name in (photo, *depths))
            if rivals and _preference(rivals[0]) == _preference(best):
                reason = f"both {best.path} and {rivals[0].path} could be its depth map; remove one or list the pairs"
                pairing.unpaired[photo.path] = reason
            else:
                claims[best].append(photo)
        for depth, claimants in claims.items():
            photos = _likeliest_photos(root, claimants)
            if rival := next((photo for photo in photos if photo.folder != photos[0].folder), None):
                reason = f"both {photos[0].path} and {rival.path} could be its photo; remove one or list the pairs"
                pairing.unpaired[depth.path] = reason
            else:
                pairing.pairs += [(photo.path, depth.path) for photo in photos]
                paired.extend((*photos, depth))

    def left(names: list[Name]) -> list[Name]:
        return [name for name in names if name.path not in settled]

    # Folders come first, so that rgb/range_hood.png is a photo.
    photos, depths = ([name for name in files if name.in_folder.role == role] for role in (COLOUR, DEPTH))
    accept(_matching(photos, depths, lambda n: (n.in_folder.identity, n.stem)))
    accept(_matching(left(photos), left(depths), lambda n: (n.in_folder.identity, n.stem.casefold())))

    photos, depths = _by_role(root, left(files), depth_is_named=bool(paired))
    accept(_matching(photos, depths, lambda n: (n.folder, n.in_stem.identity)))
    accept(_matching(left(photos), left(depths), lambda n: (n.in_folder.identity, n.in_stem.identity)))
    accept(_spelled_alike(left(files)))
    done = {name.in_folder.identity for name in paired}
    depths_by_folder = _grouped(left(depths), lambda n: n.in_folder.identity)
    for folder, its_photos in _grouped(left(photos), lambda n: n.in_folder.identity).items():
        its_depths = depths_by_folder.get(folder, [])
        if its_depths and all(map(_time_s, its_photos + its_depths)):
            accept(_nearest_in_time(its_photos, its_depths))
        elif its_depths and folder not in done:
            accept(_loosely_matching(its_photos, its_depths))
    if not settled:
        accept(_matching(photos, depths, lambda n: (n.folder.rpartition("/")[0], n.in_stem.identity)))

    patterns = set(map(_pattern, paired))
    for partner, names in (("depth map", photos), ("photo", depths)):
        for name in left(names):
            if _pattern(name) not in patterns:
                continue
            if _time_s(name):
                pairing.out_of_time.append(name.path)
            else:
                pairing.unpaired[name.path] = f"no {partner} goes with it; add one or remove the file"
    pairing.pairs.sort()
    return pairing


def _by_role(root: Path, files: list[Name], depth_is_named: bool) -> tuple[list[Name], list[Name]]:
    """Names decide. Where none says depth, one-channel images are taken for it."""
    depth_is_named = depth_is_named or any(name.role == DEPTH for name in files)
    photos, depths = [], []
    for name in files:
        if name.role not in (None, COLOUR, DEPTH) or (name.role == COLOUR and _is_set_aside(name)):
            continue
        if (
            name.role == DEPTH
            or (name.role is None and name.suffix in _ARRAY_SUFFIXES)
            or (not depth_is_named and name.suffix not in (".jpg", ".jpeg") and is_single_channel(root / name.path))
        ):
            depths.append(name)
        else:
            photos.append(name)
    return photos, [name for name in depths if name.suffix in DEPTH_SUFFIXES]


def _is_set_aside(name: Name) -> bool:
    """As previews/1_rgb.jpg is. In boxes/rgb.jpg, the folder is the scene's name."""
    return name.folder_kind in (MASK, OTHER) and bool(name.in_stem.identity)


def _likeliest_photos(root: Path, photos: list[Name]) -> list[Name]:
    """Of those that are named like one depth map: a_rgb.png rather than a_gt.png, and colour rather than a mask."""
    if len(photos) == 1:
        return photos
    ranks = [(n.role != COLOUR, _marker_count(n), is_single_channel(root / n.path)) for n in photos]
    return [photo for photo, rank in zip(photos, ranks, strict=True) if rank == min(ranks)]


def _spelled_alike(files: list[Name]) -> Matches:
    """boxes.jpg and boxes_depth.png are a scene, whatever "boxes" means elsewhere."""
    files = [name for name in files if not _is_set_aside(name)]
    depths = [name for name in files if _DEPTH_AFFIX.search(name.stem)]
    photos = [
        name
        for name in files
        if name.suffix in PHOTO_SUFFIXES and name.folder_kind != DEPTH and not _DEPTH_AFFIX.search(name.stem)
    ]
    return _matching(photos, depths, lambda n: (n.in_folder.identity, _DEPTH_AFFIX.sub("", n.stem)))


def _grouped(names: Iterable[Name], identity: Callable[[Name], Hashable]) -> dict[Hashable, list[Name]]:
    groups = defaultdict(list)
    for name in names:
        groups[identity(name)].append(name)
    return groups


def _matching(photos: list[Name], depths: list[Name], identity: Callable[[Name], Hashable]) -> Matches:
    candidates = _grouped((name for name in depths if name.suffix in DEPTH_SUFFIXES), identity)
    for photo in photos:
        if found := candidates.get(identity(photo)):
            # "a-1" and "a_1" have the same words; where both exist, the spelling decides.
            yield photo, [depth for depth in found if depth.stem.startswith(photo.stem)] or found


def _loosely_matching(photos: list[Name], depths: list[Name]) -> Matches:
    """One scene to a folder, or one naming scheme a side with the same numbers."""
    if len(photos) == len(depths) == 1:
        one, other = set(photos[0].in_stem.identity), set(depths[0].in_stem.identity)
        if one <= other or other <= one:
            return iter([(photos[0], depths)])
    if all(len(set(map(_shape, side))) == 1 for side in (photos, depths)) and _numbers(photos[0]):
        return _matching(photos, depths, _numbers)
    return iter(())


def _nearest_in_time(photos: list[Name], depths: list[Name]) -> Matches:
    """Closest gaps first, and each depth map once."""
    depths = sorted(depths, key=_time_s)
    times = list(map(_time_s, depths))
    gaps = []
    for photo in photos:
        after = bisect(times, time := _time_s(photo))
        gaps += [(abs(times[at] - time), photo, at) for at in (after - 1, after) if 0 <= at < len(times)]
    used: set[Hashable] = set()
    for gap, photo, at in sorted(gaps, key=lambda item: item[0]):
        if gap <= MAX_TIME_GAP_S and not used & {photo.path, at}:
            used |= {photo.path, at}
            yield photo, [depths[at]]


def _time_s(name: Name) -> float:
    """The Unix time in a stem, or 0."""
    match = _TIMESTAMP.search(name.stem)
    return float(".".join(match.groups())) if match and match[1][0] in "12" else 0.0


def _numbers(name: Name) -> tuple[int, ...]:
    return tuple(int(word) for word in name.in_stem.identity if word.isdecimal())


def _shape(name: Name) -> tuple[str, ...]:
    return tuple("#" if word.isdecimal() else word for word in name.in_stem.identity)


def _pattern(name: Name) -> Hashable:
    """Equal for files that are named alike."""
    markers = name.in_folder.markers, name.in_stem.markers
    return markers, name.path.count("/"), name.role or (_shape(name), name.suffix)


def _preference(depth: Name) -> tuple[int, int, bool]:
    is_raw = "raw" in depth.in_folder.markers + depth.in_stem.markers
    return _BEST_FORMAT_FIRST.index(depth.suffix), _marker_count(depth), is_raw


def _marker_count(name: Name) -> int:
    return len(name.in_folder.markers + name.in_stem.markers)
