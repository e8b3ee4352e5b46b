import multiprocessing

import numpy as np
import pytest
import torch
from helpers import texture
from transformed import Transformed

from uwsynth.transforms import Underwater


def run(seed, start_method, epochs, workers=2):
    """Return (samples, transforms, height, width, 3) pictures from a loader."""
    generator = torch.Generator().manual_seed(0)
    loader = torch.utils.data.DataLoader(
        Transformed(seed), num_workers=workers, multiprocessing_context=start_method, generator=generator
    )
    return torch.cat([batch for _ in range(epochs) for batch in loader]).numpy()


def count_different(pictures):
    return len({picture.tobytes() for picture in pictures})


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_workers_and_epochs_differ_and_a_seed_repeats_a_run_forked_or_spawned():
    Transformed(0)[0]  # The workers then inherit compiled kernels.
    forked = run(0, "fork", epochs=2)
    with_other_seed = np.concatenate([forked, run(1, "fork", epochs=1)])
    assert [count_different(pictures) for pictures in with_other_seed.swapaxes(0, 1)] == [12] * 4
    # Spawning takes seconds, so one worker stands for the first of the two.
    assert np.array_equal(run(0, "spawn", epochs=1, workers=1)[:2], forked[:4:2])


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_the_tasks_of_a_process_pool_differ():
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert count_different(pool.map(Underwater(p=1, seed=0), [texture()] * 6, chunksize=1)) == 6


def test_ranks_differ(monkeypatch):
    first = Transformed(0)[0]
    monkeypatch.setenv("RANK", "1")
    assert (first != Transformed(0)[0]).any((1, 2, 3)).all()
