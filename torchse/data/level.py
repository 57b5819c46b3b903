"""The active speech level of ITU-T P.56, method B."""

import math
from collections.abc import Callable, Iterable, Iterator

import numpy as np
import torch
from torch import Tensor

TIME_CONSTANT = 0.03
HANGOVER = 0.2
MARGIN_DB = 15.9
THRESHOLDS = 2.0 ** np.arange(-15, 1)  # against the envelope's peak, so that a gain only shifts the result


def _envelopes(blocks: Iterable[np.ndarray], sample_rate: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each block in float64, and its envelope."""
    from scipy.signal import lfilter

    pole, state = math.exp(-1 / (TIME_CONSTANT * sample_rate)), np.zeros(2)
    for block in blocks:
        envelope, state = lfilter([(1 - pole) ** 2], [1, -2 * pole, pole**2], np.abs(block), zi=state)
        yield block.astype(np.float64), envelope


def level_of_blocks(blocks: Callable[[], Iterable[np.ndarray]], sample_rate: int) -> float:
    """`active_level` of a signal of any length, which `blocks()` gives in pieces, twice."""
    from scipy.ndimage import maximum_filter1d

    top = np.max([0, *(envelope.max(initial=0) for _, envelope in _envelopes(blocks(), sample_rate))])
    if top == 0:
        return -math.inf
    hangover, thresholds = math.ceil(HANGOVER * sample_rate), THRESHOLDS * top
    energy, active, recent = 0.0, np.zeros(len(thresholds)), np.zeros(hangover)
    for block, envelope in _envelopes(blocks(), sample_rate):
        recent = np.concatenate([recent[-hangover:], envelope])
        held = maximum_filter1d(recent, hangover + 1, origin=hangover // 2)[hangover:]
        active += [np.count_nonzero(held >= threshold) for threshold in thresholds]
        energy += np.square(block).sum()
    levels = 10 * np.log10(energy / active.clip(1))
    margins = levels - 20 * np.log10(thresholds)
    # The level is read where its margin over the threshold first falls to 15.9 dB.
    return float(np.interp(-MARGIN_DB, -np.minimum.accumulate(margins), levels))


def active_level(signal: Tensor, sample_rate: int) -> Tensor:
    """The power of speech while it is active, in dB against an RMS of 1: `(..., time)` to `(...)`.

    Silence gives minus infinity.

    >>> round(active_level(0.1 * torch.ones(80000), 8000).item())
    -20
    """
    rows = signal.detach().reshape(signal.shape[:-1].numel(), signal.shape[-1]).cpu().double().numpy()
    levels = [level_of_blocks([row].copy, sample_rate) for row in rows]
    return torch.tensor(levels, device=signal.device).view(signal.shape[:-1])
