"""A worker calls a `Job` for each task. It reads the scenes, renders their variants and writes the files."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import uwsynth
from uwsynth.core.pending import Pending, finish_in_order
from uwsynth.corpus.encoding import EncodedPair, Encoder
from uwsynth.corpus.plan import ScenePlan, SceneWork
from uwsynth.corpus.writers import write_archives, write_files
from uwsynth.errors import CorpusError, InputError


class TaskResult(NamedTuple):
    """What a worker sends back after one task."""

    lines: list[str]
    """The metadata line of each pair that it wrote, as JSON text with a line break."""
    range_scales: list[float]
    """The factor by which each of those pairs' range was scaled."""
    hidden_objects: list[int]
    """The number of objects that the water hid in each of those pairs."""
    problems: dict[str, str]
    """Why a scene could not be used, by the scene's key."""
    pairs_tried: int
    """The number of pairs in the task, whether they were written or not."""


@dataclass(frozen=True)
class Job:
    """The function that each worker runs, with all that it needs.

    Args:
        encode: It renders and encodes a scene's pairs.
        corpus: The corpus's folder, as an absolute path.
        scratch: The folder for files that are not finished, as an absolute path.
        release: The version of uwsynth that started the run.
    """

    encode: Encoder
    corpus: Path
    scratch: Path
    release: str

    def __call__(self, task: Sequence[SceneWork]) -> TaskResult:
        """Render and write one task's pairs. A scene that cannot be used is reported, and the others go on."""
        self._check_machine()
        result = TaskResult([], [], [], {}, pairs_tried=sum(len(work.variants) for work in task))
        layout = self.encode.layout
        write = write_archives if layout.archived else write_files
        for record in write(self._pairs(task, result.problems), layout, self.corpus, self.scratch):
            result.lines.append(json.dumps(record) + "\n")
            result.range_scales.append(record["range_scale"])
            result.hidden_objects.append(record.get("hidden_objects", 0))
        return result

    def _pairs(self, task: Sequence[SceneWork], problems: dict[str, str]) -> Iterator[tuple[ScenePlan, EncodedPair]]:
        """Yield the task's pairs in order. Later scenes are read while a GPU renders the earlier ones."""

        @contextmanager
        def reporting(work: SceneWork) -> Iterator[None]:
            try:
                yield
            except InputError as error:
                problems[work.entry.key] = str(error)

        def finish(work: SceneWork, pending: Pending[EncodedPair]) -> tuple[ScenePlan, EncodedPair] | None:
            with reporting(work):
                return work.planned, pending.finish()
            return None

        def start_all() -> Iterator[Pending[tuple[ScenePlan, EncodedPair] | None]]:
            for work in task:
                with reporting(work):
                    yield from (Pending(partial(finish, work, each), each.weight) for each in self.encode.start(work))

        return filter(None, finish_in_order(start_all()))

    def _check_machine(self) -> None:
        """Check that this worker has the same release and sees the same disks, which on a cluster it may not."""
        if self.release != uwsynth.__version__:
            raise CorpusError(f"a worker has uwsynth {uwsynth.__version__}, not {self.release}; install the same")
        for folder in (self.encode.reader.root, self.scratch):
            if not folder.is_dir():
                raise CorpusError(f"a worker cannot see {folder}; the source and the corpus must be on a shared disk")
