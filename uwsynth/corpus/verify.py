"""Is every pair of a corpus present and whole?"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from uwsynth.corpus.labels import CLASSES, DATA_YAML
from uwsynth.corpus.layouts import Yolo
from uwsynth.corpus.manifest import Manifest
from uwsynth.corpus.merge import coco_files
from uwsynth.corpus.plan import pair_key
from uwsynth.corpus.records import Record, file_record, planned_records, read_stored
from uwsynth.errors import InputError

_AGAIN = "run the render command again"
_LISTED = 5


@dataclass(frozen=True)
class Verdict:
    planned: int
    whole: int
    problems: list[str]


def verify_corpus(corpus: str | Path) -> Verdict:
    """Check each planned pair's metadata line, and each of its files against the recorded checksum."""
    corpus = Path(corpus)
    manifest = Manifest.read(corpus)
    plan, layout = manifest.scenes, manifest.layout
    listed: dict[str, int] = defaultdict(int)
    problems, whole = [], 0
    for _, _, record in planned_records(manifest.metadata_files(corpus), plan):
        key, bit = record["source"]["key"], 1 << record["variant"]
        faults = [fault for file in record["files"] if (fault := _fault(corpus, record, file))]
        if listed[key] & bit:
            faults.append(f"{corpus / layout.metadata(plan[key].split)}: {record['key']} has two lines")
        listed[key] |= bit
        problems += faults
        whole += not faults
    lacking = []
    for key, planned in plan.items():
        if missing := ~listed[key] & (1 << planned.variants) - 1:
            first = pair_key(key, (missing & -missing).bit_length() - 1)
            more = f" and {missing.bit_count() - 1} more of that scene" if missing.bit_count() > 1 else ""
            lacking.append(f"{corpus / layout.metadata(planned.split)}: no line for {first}{more}; {_AGAIN}")
    if len(lacking) > _LISTED:
        lacking[_LISTED:] = [f"{corpus}: {len(lacking) - _LISTED:,} more scenes lack pairs; {_AGAIN}, for every shard"]
    problems += lacking
    if not problems and manifest.settings["classes"] is not None:
        problems = _label_faults(corpus, manifest)
    return Verdict(sum(planned.variants for planned in plan.values()), whole, list(dict.fromkeys(problems)))


def _label_faults(corpus: Path, manifest: Manifest) -> list[str]:
    """The class lists need only be there, since users fit them to their trainers."""
    lists = [CLASSES, DATA_YAML] if isinstance(manifest.layout, Yolo) else [CLASSES]
    faults = [f"{corpus / name}: missing; {_AGAIN}" for name in lists if not (corpus / name).is_file()]
    for path, pieces in coco_files(corpus, manifest):
        if not (path.is_file() and _holds(path, pieces)):
            faults.append(f"{path}: missing, or not as it was written; {_AGAIN}")
    return faults


def _holds(path: Path, pieces: Iterable[str]) -> bool:
    with path.open("rb") as file:
        return all(file.read(len(piece)) == piece for piece in map(str.encode, pieces)) and not file.read(1)


def _fault(corpus: Path, record: Record, file: Record) -> str | None:
    path = corpus / (record.get("archive") or file["name"])
    try:
        content = read_stored(corpus, record, file)
    except InputError as error:
        return f"{error}; {_AGAIN}"
    cut_short = "archive" in record and path.stat().st_size != record["archive_bytes"]
    if cut_short or not file_record(file["name"], content).items() <= file.items():
        return f"{path}: not as it was written; delete it and {_AGAIN}"
    return None
