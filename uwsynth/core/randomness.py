"""Make random numbers by hashing a key, so that they do not depend on the order of calls, the worker or NumPy."""

from collections.abc import Iterable
from functools import cache
from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray

from uwsynth.core.arrays import Doubles, Floats

NOISE_TILE_SIZE = 1 << 15
SPLITMIX_GAMMA = 0x9E3779B97F4A7C15
"""What SplitMix64 adds to its state for each value."""
SPLITMIX_ROUNDS = (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)
"""The shift and the factor of each round in which it mixes the state's bits."""
# NumPy would convert a plain number to an array at each use.
_GAMMA = np.array(SPLITMIX_GAMMA, np.uint64)
_SHIFTS, _FACTORS = ([np.array(each, np.uint64) for each in part] for part in zip(*SPLITMIX_ROUNDS, strict=True))


def stable_hash(*parts: object) -> int:
    """Return a 64-bit hash of the parts' text. Unlike `hash`, it is the same in every process and release."""
    text = "\0".join(map(str, parts)).encode(errors="surrogateescape")
    return int.from_bytes(blake2b(text, digest_size=8).digest(), "little")


def _splitmix64(states: Iterable[int], streams: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Return (states, streams) words of 64 random bits."""
    bits = np.fromiter(states, np.uint64)[:, None] + streams * _GAMMA
    bits = (bits ^ bits >> _SHIFTS[0]) * _FACTORS[0]
    bits = (bits ^ bits >> _SHIFTS[1]) * _FACTORS[1]
    return np.asarray(bits ^ bits >> _SHIFTS[2])


def uniform_streams(states: Iterable[int], streams: NDArray[np.uint64]) -> Doubles:
    """Draw one uniform value for each combination of a state and a stream.

    Args:
        states: Unsigned 64-bit integers, usually from `stable_hash`.
        streams: (streams,) numbers that tell the values of one state apart.

    Returns:
        (states, streams) values in the open interval (0, 1).
    """
    return np.asarray(((_splitmix64(states, streams) >> np.uint64(12)) + 0.5) * 2.0**-52)


def uniform(count: int, *state: object) -> Doubles:
    """Return `count` uniform values in (0, 1). The same `state` arguments always give the same values."""
    return np.asarray(uniform_streams([stable_hash(*state)], np.arange(count, dtype=np.uint64))[0])


def uniform_rows(count: int, seeds: Iterable[int], name: str) -> Doubles:
    """Return ``uniform(count, seed, name)`` for each seed, as a (seeds, count) array."""
    return uniform_streams((stable_hash(seed, name) for seed in seeds), np.arange(count, dtype=np.uint64))


@cache
def noise_tile() -> Floats:
    """Return the fixed table of `NOISE_TILE_SIZE` normal values, of variance 1/2, that sensor noise is read from.

    The noise of one channel of a row is the sum of two runs of the table, so its variance is 1. A run wraps round at
    the table's end.
    """
    # This is the Box-Muller transform.
    radius, angle = uniform_streams([1, 2], np.arange(NOISE_TILE_SIZE, dtype=np.uint64))
    tile = np.sqrt(-np.log(radius)) * np.cos(2 * np.pi * angle)
    return np.asarray(tile - tile.mean(), np.float32)


def noise_offsets(seeds: Iterable[int], height: int) -> NDArray[np.int32]:
    """Choose where each run of sensor noise starts in `noise_tile`.

    Args:
        seeds: One noise seed for each picture.
        height: The pictures' height in pixels.

    Returns:
        (seeds, height, 3, 2) indices: one for each picture, row, colour channel and run.
    """
    words = _splitmix64(map(stable_hash, seeds), np.arange(height * 2, dtype=np.uint64)).astype("<u8", copy=False)
    offsets = words.view("<u2")[:, : 6 * height] & (NOISE_TILE_SIZE - 1)
    return np.asarray(offsets, np.int32).reshape(-1, height, 3, 2)
