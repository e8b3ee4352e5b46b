"""Which pairs a corpus holds: each scene's split and its number of variants."""

from collections import Counter
from collections.abc import Mapping, Sequence, Set
from numbers import Integral
from typing import NamedTuple

from uwsynth.errors import SettingError
from uwsynth.sources.entry import Entry
from uwsynth.water.randomness import stable_hash

MAX_PAIRS = 100_000_000


class Planned(NamedTuple):
    split: str
    """"train", "val", or "" in a corpus with no split."""
    variants: int
    group: int = 0
    block: int = 1
    """An archive holds `block` variants of each scene in one group."""


Plan = dict[str, Planned]


class Work(NamedTuple):
    entry: Entry
    planned: Planned
    variants: Sequence[int]


def pair_key(scene_key: str, variant: int) -> str:
    return f"{scene_key}_{variant}"


def pairs_asked(scenes: int, variants: int | None, count: int | None) -> int:
    if variants is not None and count is not None:
        raise SettingError("give variants or count, not both")
    asked = count if count is not None else scenes * (1 if variants is None else variants)
    if not isinstance(asked, Integral):
        raise SettingError("variants and count are whole numbers")
    if not 1 <= asked <= MAX_PAIRS:
        raise SettingError(f"a corpus holds 1 to {MAX_PAIRS:,} pairs, not {asked:,}; change --variants or --count")
    return asked


def make_plan(
    keys: Sequence[str],
    pairs: int,
    seed: int,
    val: float | Set[str],
    earlier: Mapping[str, Planned],
    pairs_an_archive: int = 1,
) -> Plan:
    """Deal the pairs round the scenes in a seeded order. Scenes of an `earlier` plan keep what they had.

    `val` is the keys of the scenes to validate on, or their share.
    """
    order = sorted(keys, key=lambda key: stable_hash(seed, key, "order"))
    chosen, val_fraction = (val, len(val) / len(keys)) if isinstance(val, Set) else (None, val)
    each, extra = divmod(pairs, len(order))
    used = min(pairs, len(order))
    if val_fraction and used < 2:
        raise SettingError("--val-fraction splits by scene, so it needs two scenes at least")
    # Neither side may be empty.
    share = val_fraction and min(max(val_fraction, 1 / used), 1 - 1 / used)
    if chosen:
        firsts = [next(key for key in order if (key in chosen) is side) for side in (False, True)]
        order.sort(key=lambda key: key not in firsts)
    block = next((planned.block for planned in earlier.values()), max(pairs_an_archive // len(order), 1))
    plan, placed = {}, Counter[str]()
    for rank, key in enumerate(order):
        # Spread evenly, so that a count below the number of scenes has the right share too.
        is_val = key in chosen if chosen else int((rank + 1) * share + 0.5) > int(rank * share + 0.5)
        split = ("val" if is_val else "train") if share else ""
        split, before, group, _ = earlier.get(key) or (split, 0, placed[split] // pairs_an_archive, block)
        plan[key] = Planned(split, max(before, each + (rank < extra)), group, block)
        placed[split] += 1
    return {key: plan[key] for key in keys}
