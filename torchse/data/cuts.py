"""Random stretches of a signal, which is looped where it is too short."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor


def random_start(have: int, length: int, below: Callable[[int], Any]) -> int:
    """Where a cut of `length` starts among `have` samples. `below(n)` draws a number under `n`.

    A cut that fits never wraps around. One that does not may start anywhere.
    """
    return int(below(have - length + 1 if have >= length else have))


def looped(signal: Any, start: int, length: int) -> Any:
    """`length` samples from `start` on, of an endless repetition of `signal`, which is sliced by time.

    >>> looped(np.arange(3), 5, 7)
    array([2, 0, 1, 2, 0, 1, 2])
    """
    first = signal[(start := start % len(signal)) : start + length]
    if len(first) == length:
        return first
    whole, rest = divmod(length - len(first), len(signal))
    parts = [first, *([signal[:]] * whole if whole else []), *([signal[:rest]] if rest else [])]
    return torch.cat(parts) if isinstance(first, Tensor) else np.concatenate(parts)


def random_cut(signal: Any, length: int, random: np.random.Generator) -> Any:
    """`length` samples of `signal` from a random place."""
    return looped(signal, random_start(len(signal), length, random.integers), length)
