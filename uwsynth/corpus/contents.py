"""Give every pair of a corpus the same drying, maps and kind of labels, whichever run writes it."""

import warnings
from dataclasses import replace
from pathlib import Path

from uwsynth.corpus.encoding import MEASURED, Encoder
from uwsynth.corpus.manifest import Manifest
from uwsynth.corpus.records import read_records
from uwsynth.corpus.workspace import journals_of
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
