"""Time what `RandomUnderwater` does on the host before a GPU can render a batch. It needs no GPU.

The tensors are on PyTorch's `meta` device. Its operations are only counted, and their time is taken off.
"""

import statistics
import time

import torch
from measure import print_machine
from torch.overrides import TorchFunctionMode

import uwsynth as uw
from uwsynth.effects.horizon import draw_horizons
from uwsynth.nn import RandomUnderwater
from uwsynth.nn.operators.water import Water

BATCH, HEIGHT, WIDTH = 64, 480, 640
CAMERAS = [uw.Intrinsics.from_fov(WIDTH, HEIGHT)] * BATCH


class Operations(TorchFunctionMode):
    """Counts PyTorch's operations, and the time inside them."""

    calls, launches, seconds = 0, 0, 0.0

    def __torch_function__(self, operation, types, arguments=(), keywords=None):
        start = time.thread_time()
        result = operation(*arguments, **keywords or {})
        self.calls, self.launches = self.calls + 1, self.launches + torch.is_tensor(result)
        self.seconds += time.thread_time() - start
        return result


def outside_operations(work) -> tuple[float, Operations]:
    with Operations() as operations:
        start = time.thread_time()
        work()
        return time.thread_time() - start - operations.seconds, operations


def set_up(augment: RandomUnderwater) -> None:
    batch = augment.draw(BATCH)
    Water.of(batch, CAMERAS, (HEIGHT, WIDTH), torch.device("meta"))
    if any(conditions.open_water for conditions in batch):
        draw_horizons(batch, HEIGHT, WIDTH)


def measure(augment: RandomUnderwater) -> tuple[float, int]:
    """The microseconds for each frame, and the operations for the batch."""
    empty = torch.empty(1, device="meta")
    counting_s, _ = outside_operations(lambda: [empty + empty for _ in range(100)])
    seconds, operations = outside_operations(lambda: set_up(augment))
    return 1e6 * (seconds - operations.calls * counting_s / 100) / BATCH, operations.launches


if __name__ == "__main__":
    print_machine()
    for recipe in ("field", "detector", "natural", "reef", "harbour", "deep-rov"):
        augment = RandomUnderwater(recipe)
        microseconds, counts = zip(*(measure(augment) for _ in range(21)), strict=True)
        print(f"{recipe}: {statistics.median(microseconds):.0f} µs a frame, {max(counts)} operations a batch")
