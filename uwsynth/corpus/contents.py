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


def settle_source(source: Source, corpus: Path, earlier: Manifest | None) -> Source:
    """Return the source as the corpus's earlier runs read it: dried or not, and with the same procedural depth."""
    if earlier is None:
        return source
    reader, dried = source.reader, bool(earlier.settings.get("dry"))
    if source.dry is None and dried != source.through_water:
        began = f"{corpus} was begun {'with' if dried else 'without'} drying, and goes on so"
        warnings.warn(f"{began}; choose another output folder to change that", stacklevel=3)
        reader = replace(reader, through_water=dried)
    if reader.invented_depth and not (earlier.settings.get("invented_depth") or {}).get("follows_boxes"):
        reader = replace(reader, invented_depth=replace(reader.invented_depth, follows_boxes=False))
    return replace(source, reader=reader)


def default_visibility(source: Source, earlier: Manifest | None) -> float:
    """Return the visibility below which objects are left out, if the caller gives none."""
    if source.classes is None:
        return 0.0
    return float(earlier.settings.get("min_visibility", MIN_VISIBILITY)) if earlier else MIN_VISIBILITY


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
