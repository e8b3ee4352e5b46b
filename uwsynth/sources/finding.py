"""Finding a source's scenes, however they are stored."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from uwsynth.errors import InputError
from uwsynth.io.archives import ARCHIVE_SUFFIXES, count_frames, is_hdf5
from uwsynth.io.images import PHOTO_SUFFIXES
from uwsynth.io.text import NoHeaderError
from uwsynth.sources.ambiguity import is_wanted
from uwsynth.sources.entry import Entry
from uwsynth.sources.file_names import COLOUR, FileName, parse_name
from uwsynth.sources.keys import scene_keys
from uwsynth.sources.listing import Folders, list_files
from uwsynth.sources.pair_list import LIST_SUFFIXES, read_pair_list
from uwsynth.sources.pairing import MAX_TIME_GAP_S, pair_files
from uwsynth.sources.presets import recognise

MAX_SCENES = 10_000_000
# With more archives than this, all are taken to hold one frame if the first does, so that they need not be opened.
_MAX_FILES_OPENED = 200


@dataclass
class Found:
    """The scenes that `find_scenes` found, and what it left over."""

    entries: list[Entry]
    """The scenes. Their calibrations, labels and masks have not been looked for yet."""
    unpaired: dict[str, str] = field(default_factory=dict)
    """The files that should have a partner, each with the reason why it has none."""
    warnings: list[str] = field(default_factory=list)
    """Sentences for the user about what was chosen or left out."""
    others: list[FileName] = field(default_factory=list)
    """The other files, which may be the scenes' labels or masks."""
    file_count: int = 0
    """The number of files of any kind in the source."""


class MissingDepthError(InputError):
    """A folder has photos, but no depth maps."""


def find_scenes(path: Path, folders: Folders, photos_only: bool, depth_maps: str | None = None) -> Found:
    """Find the scenes from a list of pairs, or else by the files' names, or else inside archives such as HDF5 files.

    Args:
        path: The source's folder, list or archive.
        folders: The folders below the source's root.
        photos_only: Whether to take every photo and no depth map, because depth will be made up.
        depth_maps: Where a photo has several depth maps, the name of the folder to use, or a pattern for file names.

    Returns:
        At least one scene, and the files that are left over.

    Raises:
        InputError: There is no scene, or `depth_maps` cannot be obeyed.
    """
    files = [path.name] if path.is_file() else list_files(path)
    found = _from_list(path, folders, files) or _from_names(folders, files, depth_maps)
    if photos_only:
        found = _all_photos(folders, found)
    elif not found.entries and not found.unpaired:
        found.entries = _from_archives(folders, found.others)
    found.file_count = len(files)
    if not found.entries:
        raise _why_no_scenes(path, folders, found, photos_only)
    if depth_maps and not all(is_wanted(entry.depth, depth_maps) for entry in found.entries):
        raise InputError(f"{path}: a list or a dataset's preset names the depth maps, so `depth_maps` cannot choose")
    found.entries = _with_keys(found.entries)
    return found


def _why_no_scenes(path: Path, folders: Folders, found: Found, photos_only: bool) -> InputError:
    if found.unpaired:
        file, reason = next(iter(found.unpaired.items()))
        return InputError(f"{folders.root / file}: {reason}")
    if photos_only or not any(name.suffix in PHOTO_SUFFIXES for name in found.others):
        return InputError(f"{path}: no photo among {found.file_count} files")
    return MissingDepthError(
        f"{path}: no photo with a depth map among {found.file_count} files; "
        "use folders such as rgb/ and depth/, names such as a_rgb.png and a_depth.png, or a CSV list, "
        "or pass `depth='estimate'` or `depth='procedural'` to make depth up"
    )


def _with_keys(entries: list[Entry]) -> list[Entry]:
    """Give each entry its key. The frames of a file that holds many end in their numbers."""
    frame_counts = Counter(entry.rgb for entry in entries)
    keys = dict(zip(frame_counts, scene_keys(list(frame_counts)), strict=True))
    return [
        entry._replace(key=keys[entry.rgb] + (f"-{entry.frame:04}" if frame_counts[entry.rgb] > 1 else ""))
        for entry in entries
    ]


def _from_list(path: Path, folders: Folders, files: Sequence[str]) -> Found | None:
    """Read the list that the user named, or the folder's pairs.csv. Return None if there is neither."""
    lists = [file for file in files if file.lower() == "pairs.csv"]
    if path.is_file() and path.suffix.lower() in LIST_SUFFIXES:
        lists = [path.name]
    for file in lists:
        # A pairs.csv that the user did not name may list something else.
        tolerated = () if path.is_file() else (NoHeaderError,)
        with suppress(*tolerated):
            entries, problems = read_pair_list(folders.root / file, folders)
            if not entries and not problems:
                raise InputError(f"{folders.root / file}: no rows under the header")
            presets = recognise(folders, [entry.depth for entry in entries]).presets
            entries = [entry._replace(preset=presets.get(entry.depth, "")) for entry in entries]
            return Found(entries, problems, others=list(map(parse_name, files)))
    return None


def _from_names(folders: Folders, files: Sequence[str], depth_maps: str | None) -> Found:
    """Pair the files of public datasets by their presets, and the rest by the general rules."""
    known = recognise(folders, files)
    names = list(map(parse_name, known.rest))
    pairing = pair_files(folders.root, names, depth_maps)
    pairs = sorted(known.pairs + pairing.pairs)
    warnings = [f"{folders.root}: {choice}" for choice in pairing.choices]
    for left_out, reason in (
        (pairing.out_of_time, f"have no partner within {1000 * MAX_TIME_GAP_S:g} ms"),
        (known.without_photo, "are depth maps whose photos are not here"),
    ):
        if left_out:
            warnings.append(f"{len(left_out)} frames, such as {folders.root / left_out[0]}, {reason}")
    taken = {file for pair in pairs for file in pair}.union(pairing.out_of_time)
    entries = [Entry("", photo, depth, preset=known.presets.get(depth, "")) for photo, depth in pairs]
    return Found(entries, pairing.unpaired, warnings, [name for name in names if name.path not in taken])


def _all_photos(folders: Folders, found: Found) -> Found:
    """Make a scene of every photo, whether or not it has a depth map."""
    images = [n for n in found.others if n.suffix in PHOTO_SUFFIXES and n.folder_role in (None, COLOUR)]
    paired = [parse_name(entry.rgb) for entry in found.entries]
    # a_mask.png is a photo unless a.jpg is there.
    plain = {(n.folder, n.in_stem.identity) for n in (*paired, *images) if n.in_stem.role in (None, COLOUR)}
    photos = {n.path for n in images if n.in_stem.role in (None, COLOUR) or (n.folder, n.in_stem.identity) not in plain}
    entries = [Entry("", photo) for photo in sorted(photos.union(name.path for name in paired))]
    unused = [f"`depth` replaces the {len(paired):,} depth maps in {folders.root}"] if paired else []
    return Found(entries, {}, unused, [name for name in found.others if name.path not in photos])


def _from_archives(folders: Folders, names: Sequence[FileName]) -> list[Entry]:
    """Make a scene of each frame of the files that hold both photos and depth."""
    root = folders.root
    # Beside photos, an NPZ file that is named like none of them holds something else, such as cameras.
    suffixes = ARCHIVE_SUFFIXES - ({".npz"} if any(name.suffix in PHOTO_SUFFIXES for name in names) else set())
    files = [name.path for name in names if name.suffix in suffixes]
    if len(names) > 1:
        files = [file for file in files if not file.lower().endswith(".mat") or is_hdf5(root / file)]

    def frame_count(file: str) -> int:
        try:
            count = count_frames(root / file)
        except InputError:
            return 1  # Reading it names the fault, and the other files go on.
        if count > MAX_SCENES:
            raise InputError(f"{root / file}: {count:,} frames are past the limit of {MAX_SCENES:,}")
        return count

    one_each = len(files) > _MAX_FILES_OPENED and frame_count(files[0]) == 1
    presets = recognise(folders, files).presets
    return [
        Entry("", file, file, frame, preset=presets.get(file, ""))
        for file in files
        for frame in range(1 if one_each else frame_count(file))
    ]
