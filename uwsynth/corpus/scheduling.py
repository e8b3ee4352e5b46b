"""Choose the number of workers and the size of their tasks, from a rough estimate of the time that a pair takes."""

from uwsynth.core.workers import Cluster, worker_count
from uwsynth.corpus.encoding import Encoder

_PIXELS_PER_SECOND = 60e6
_OVERHEAD_SECONDS_PER_PAIR = 0.001
_SECONDS_PER_TASK, _SECONDS_PER_CLUSTER_TASK = 0.08, 1.0
# A worker waits for the GPU at the end of each task, so a task holds more than one batch.
_SECONDS_PER_GPU_TASK = 0.2
# Several tasks for each worker let them all finish at about the same time.
_MIN_TASKS_PER_WORKER = 4


def schedule(
    encoder: Encoder, pairs: int, pixels_per_pair: float, workers: int | None, cluster: Cluster | None
) -> tuple[int, int]:
    """Decide how to spread a run over processes.

    Args:
        encoder: It tells the layout, and whether the renderer uses a GPU.
        pairs: The number of pairs that are left to render.
        pixels_per_pair: The mean size of the source's photos.
        workers: The number of processes that the user asked for, or None.
        cluster: The cluster to run on, or None for this machine.

    Returns:
        The number of workers, and the number of pairs for each task. Both are at least 1.
    """
    seconds_per_pair = pixels_per_pair / _PIXELS_PER_SECOND + _OVERHEAD_SECONDS_PER_PAIR
    workers = cluster.threads if cluster else max(min(worker_count(workers, pairs * seconds_per_pair), pairs), 1)
    pairs_per_task = pairs // (_MIN_TASKS_PER_WORKER * workers)
    if not encoder.layout.archived:
        local_seconds = _SECONDS_PER_GPU_TASK if encoder.renderer.devices else _SECONDS_PER_TASK
        seconds_per_task = _SECONDS_PER_CLUSTER_TASK if cluster else local_seconds
        pairs_per_task = min(int(seconds_per_task / seconds_per_pair), pairs_per_task)
    return workers, max(pairs_per_task, 1)
