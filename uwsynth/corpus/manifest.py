"""The manifest, corpus.json, records what a corpus was made from, and so which later runs may add to it."""

import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from textwrap import shorten
from typing import Any, Self

from uwsynth.core.randomness import stable_hash
from uwsynth.corpus.layouts import LAYOUTS, Layout
from uwsynth.corpus.plan import Plan, ScenePlan
from uwsynth.errors import CorpusError
from uwsynth.io.files import write_bytes
from uwsynth.sources.listing import CORPUS_MANIFEST
from uwsynth.sources.source import Source
from uwsynth.sources.splits import SPLITS, UNUSED

CORPUS_FORMAT = 1
_SPLITS = {"", *SPLITS, UNUSED}
OTHER_SOURCE = "restore the source, or choose another output folder"
_SHOWN_CHARACTERS = 120


@dataclass(frozen=True)
class Manifest:
    """The content of a corpus.json."""

    settings: dict[str, Any]
    """Everything but the source and the number of pairs. No later run may change these."""
    variants: int | None
    """The number of pairs for each scene, if the last run asked in that way."""
    count: int | None
    """The number of pairs in all, if the last run asked in that way."""
    source_fingerprint: str
    """The `fingerprint` of the source."""
    unpaired: list[str]
    """The source's photos and depth maps that had no partner."""
    scenes: Plan
    """The plan of each scene, by its key."""

    @classmethod
    def read(cls, corpus: Path) -> Self:
        """Read the manifest in a corpus's folder. Raise a CorpusError if it is missing, damaged or too new."""
        path = corpus / CORPUS_MANIFEST
        if not path.exists():
            raise CorpusError(f"{corpus}: not a corpus, for it has no {CORPUS_MANIFEST}")
        try:
            values = json.loads(path.read_bytes())
            if (version := values.pop("format_version")) != CORPUS_FORMAT:
                raise CorpusError(f"{path}: format {version} is not one that this release reads; upgrade uwsynth")
            settings = {name: values.pop(name) for name in values.keys() - cls.__annotations__.keys()}
            scenes = {key: ScenePlan(*planned) for key, planned in values.pop("scenes").items()}
            manifest = cls(settings, scenes=scenes, **values)
            if not manifest._is_valid():
                raise ValueError
            return manifest
        except (ValueError, KeyError, TypeError, AttributeError):
            raise CorpusError(f"{path}: damaged, or not written by uwsynth; choose another output folder") from None

    def _is_valid(self) -> bool:
        numbers = [number for number in (self.variants, self.count) if number is not None]
        numbers += [number for scene in self.scenes.values() for number in (scene.variants, scene.group, scene.block)]
        return (
            self.settings["layout"] in LAYOUTS
            and "classes" in self.settings
            and all(type(number) is int and 0 <= number < 2**31 for number in numbers)
            and {scene.split for scene in self.scenes.values()} <= _SPLITS
        )

    @property
    def layout(self) -> Layout:
        """How the corpus arranges its files."""
        return LAYOUTS[self.settings["layout"]]

    @property
    def splits(self) -> list[str]:
        """The names of the corpus's splits. A corpus with no splits has one, named ""."""
        return sorted({planned.split for planned in self.scenes.values()} - {UNUSED})

    def metadata_files(self, corpus: Path) -> list[Path]:
        """Return the path of each metadata.jsonl that the corpus should have."""
        return [corpus / name for name in dict.fromkeys(map(self.layout.metadata, self.splits))]

    def write(self, corpus: Path, scratch: Path) -> None:
        """Write corpus.json atomically, through the folder `scratch`, with one entry on each line."""
        values = {"format_version": CORPUS_FORMAT, **self.settings, **vars(self)}
        del values["settings"]
        lines = ",\n".join(f" {json.dumps(name)}: {json.dumps(value)}" for name, value in values.items())
        write_bytes(corpus / CORPUS_MANIFEST, f"{{\n{lines}\n}}\n".encode(), scratch)

    def check_settings(self, corpus: Path, settings: dict[str, Any]) -> None:
        """Raise a CorpusError that names the first of a run's settings that differs from the corpus's."""
        settings = json.loads(json.dumps(settings))
        mend = "repeat the first command"
        if settings["recipe"] != self.settings.get("recipe"):
            # The first command is not enough if a release or an edit has changed the recipe that it names.
            mend = f"go on with `recipe='{corpus / CORPUS_MANIFEST}'` and no changes to it"
        for name, before, now in differences(self.settings, settings, ("recipe", "renderer")):
            raise CorpusError(
                f"{corpus} was made with {name} = {before}, not {now}; {mend}, or choose another output folder"
            )

    def check_source(self, corpus: Path, source: Source, rendered: Collection[str]) -> None:
        """Raise a CorpusError if the source has changed, other than by a repair.

        A repair gives a lone file its partner, or removes a bad file.

        Args:
            corpus: The corpus's folder, for the message.
            source: The source as it is now.
            rendered: The keys of the scenes that have pairs already.
        """
        if fingerprint(source) == self.source_fingerprint:
            return
        were_unpaired = set(self.unpaired)
        for entry in source.entries:
            if entry.key not in self.scenes and were_unpaired.isdisjoint(entry.files):
                raise CorpusError(f"{corpus} was made from a source without {entry.rgb}; {OTHER_SOURCE}")
        for key in sorted(set(rendered) - {entry.key for entry in source.entries}):
            raise CorpusError(f"{corpus} has pairs of the scene {key}, which this source lacks; {OTHER_SOURCE}")


def fingerprint(source: Source) -> str:
    """Return a hash of the scenes' file names. Their content is covered by a checksum in each metadata line."""
    return f"{stable_hash(*(file for entry in source.entries for file in entry.files)):016x}"


def differences(before: dict[str, Any], now: dict[str, Any], groups: Collection[str]) -> Iterator[tuple[str, str, str]]:
    """Compare two sets of settings.

    Args:
        before: The stored settings.
        now: The settings of this run.
        groups: The names of values that are settings themselves, or lists of them, and are compared item by item.

    Yields:
        The name of each setting that differs, with its old and its new value as shortened JSON.
    """
    for name in sorted(before.keys() | now.keys(), key=lambda name: (name != "water_types", name)):
        old, new = before.get(name), now.get(name)
        if name in groups and isinstance(old, dict) and isinstance(new, dict):
            yield from differences(old, new, groups)
        elif name in groups and isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
            for pair in zip(old, new, strict=True):
                yield from differences(pair[0], pair[1], groups)
        elif old != new:
            yield name, shorten(json.dumps(old), _SHOWN_CHARACTERS), shorten(json.dumps(new), _SHOWN_CHARACTERS)
