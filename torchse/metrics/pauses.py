"""Where a long signal can be cut, and which of its pieces hold speech."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

PAUSE = 1e-3  # a piece with less than this share of the loudest piece's power holds no speech
LULL_SECONDS = 0.05
FRAMES_AT_ONCE = 4096


class Sliceable(Protocol):
    """One signal: an array, a tensor on the CPU, or a file that is read as it is sliced."""

    def __len__(self) -> int: ...
    def __getitem__(self, span: slice, /) -> Any: ...


def stretch(signal: Sliceable, start: int, stop: int) -> np.ndarray:
    """The samples from `start` to `stop`. Past its ends a signal is silent."""
    first, last = max(start, 0), min(stop, len(signal))
    if first >= last:
        return np.zeros(stop - start, np.float32)
    return np.pad(np.asarray(signal[first:last]), (first - start, stop - last))


def energies(signal: Sliceable, frame: int, length: int) -> np.ndarray:
    """The energy of each whole `frame` of samples among the first `length`."""
    end, step = length // frame * frame, frame * FRAMES_AT_ONCE
    blocks = (stretch(signal, start, min(start + step, end)) for start in range(0, end, step))
    return np.concatenate([np.square(block, dtype=float).reshape(-1, frame).sum(1) for block in blocks])


def quiet_cuts(signal: Sliceable, sample_rate: int, seconds: float) -> list[int]:
    """The signal's ends, and quiet moments between that cut it into pieces of up to 1.5 times `seconds`."""
    frame = round(LULL_SECONDS * sample_rate)
    levels = energies(signal, frame, len(signal))
    reach = round(seconds / LULL_SECONDS) // 4
    marks = np.linspace(0, len(levels), int(np.ceil(len(levels) / (4 * reach))) + 1)[1:-1].astype(int)
    lulls = (mark - reach + levels[mark - reach : mark + reach].argmin() for mark in marks)
    return [0, *(int(lull) * frame + frame // 2 for lull in lulls), len(signal)]


def spoken(powers: Sequence[float]) -> np.ndarray:
    """Whether each piece of a reference holds speech, from their mean squares."""
    return np.array(powers) > PAUSE * max(powers)
