"""Which of a corpus's scenes go under val/."""

import posixpath
from collections.abc import Sequence

from uwsynth.sources.entry import Entry
from uwsynth.sources.splits import held_out
from uwsynth.water.randomness import stable_hash


def choose_val(entries: Sequence[Entry], fraction: float | None, seed: int, clips: bool) -> float | set[str]:
    """Their keys, or just their share where any scenes will do.

    Those that the source holds out come first, and are all of them if `fraction` is None. With `clips`, whole
    folders follow, or the end of the only one: neighbouring frames in one water are nearly the same picture.
    """
    if fraction == 0 or len(entries) < 2:
        return fraction or 0.0
    chosen = {entry.key for entry, held in zip(entries, held_out([e.rgb for e in entries]), strict=True) if held}
    if not (chosen or clips):
        return fraction or 0.0
    groups: dict[str, list[str]] = {}
    for entry in entries:
        if entry.key not in chosen:
            groups.setdefault(posixpath.dirname(entry.rgb) if clips else entry.key, []).append(entry.key)
    spare = [groups[name] for name in sorted(groups, key=lambda name: stable_hash(seed, name, "val"))]
    if len(spare) == 1:
        spare = [[key] for key in reversed(spare[0])]
    for keys in spare:
        wanted = len(chosen) + len(keys) / 2 <= (fraction or 0) * len(entries)
        if wanted and len(chosen) + len(keys) < len(entries):
            chosen.update(keys)
    smallest = min(spare, key=len)
    return chosen or set(smallest)
