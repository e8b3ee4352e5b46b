"""Give every pair of a corpus the same drying, depth, maps and labels, whichever run writes it."""

import warnings
from dataclasses import replace
from pathlib import Path

from uwsynth.corpus.encoding import MEASURED, Encoder
from uwsynth.corpus.manifest import Manifest
from uwsynth.corpus.records import read_records
from uwsynth.corpus.workspace import journals_of
from uwsynth.cpu.photo import MIN_VISIBILITY
from uwsynth.sources.label_shapes import LabelShapes, find_label_shapes
from uwsynth.sources.listing import CORPUS_MANIFEST
from uwsynth.sources.source import Source


def settle_drying(source: Source, corpus: Path) -> Source:
    """Return the source, dried or not as the corpus's earlier runs had it, unless the caller has said which."""
    if source.dry is not None or not (corpus / CORPUS_MANIFEST).exists():
        return source
    dried = bool(Manifest.read(corpus).settings.get("dry"))
    if dried != source.through_water:
        began = f"{corpus} was begun {'with' if dried else 'without'} drying, and goes on so"
        warnings.warn(f"{began}; choose another output folder to change that", stacklevel=3)
    return replace(source, reader=replace(source.reader, through_water=dried))


def settle_depth(source: Source, corpus: Path) -> Source:
    """Return the source, with procedural depth that follows its boxes only if the corpus's earlier runs had that."""
    if not ((invented := source.reader.invented_depth) and (corpus / CORPUS_MANIFEST).exists()):
        return source
    if (Manifest.read(corpus).settings.get("invented_depth") or {}).get("follows_boxes"):
        return source
    return replace(source, reader=replace(source.reader, invented_depth=replace(invented, follows_boxes=False)))


def settle_visibility(asked: float | None, source: Source, corpus: Path) -> float:
    """Return the visibility below which objects are left out: the caller's, or else the corpus's, or the default."""
    if asked is not None:
        return asked
    if source.classes is None:
        return 0.0
    settings = Manifest.read(corpus).settings if (corpus / CORPUS_MANIFEST).exists() else {}
    return float(settings.get("min_visibility", MIN_VISIBILITY))


def settle_contents(encoder: Encoder, source: Source, corpus: Path) -> Encoder:
    """Return an encoder that writes what the corpus's pairs have or, if it has none yet, what the source has."""
    if (corpus / CORPUS_MANIFEST).exists():
        manifest = Manifest.read(corpus)
        if {*manifest.settings.get("save", ()), MEASURED} == set(encoder.maps) and "range" in encoder.maps:
            encoder = replace(encoder, maps=tuple(manifest.settings["save"]))
        # Journals come first, since a merge writes the metadata before it removes them.
        if any(next(read_records(path), None) for path in [*journals_of(corpus), *manifest.metadata_files(corpus)]):
            return replace(encoder, shapes=LabelShapes.from_settings(manifest.settings))
    return replace(encoder, shapes=find_label_shapes(source.reader.root, source.entries, source.classes))
