"""What every metric does with its two arguments."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from torchse import audio
from torchse.errors import InputError, require_time_last

Signal = Tensor | np.ndarray
BatchScore = Callable[[Tensor, Tensor], Tensor]  # two float64 batches (items, time) to (items, ...)


def as_tensor(signal: Signal) -> Tensor:
    return signal if isinstance(signal, Tensor) else torch.from_numpy(np.array(signal))


def score_pairs(
    score: BatchScore,
    estimate: Signal,
    reference: Signal,
    *,
    shortest: int = 1,
    outputs: tuple[int, ...] = (),
) -> Tensor:
    """Apply `score`, which gives each pair a tensor of shape `outputs`, over any leading axes.

    A pair gets NaN, and never reaches `score`, if it is under `shortest` samples, or if either signal is
    silent or not finite.
    """
    estimate, reference = as_tensor(estimate), as_tensor(reference)
    try:
        shape = np.broadcast_shapes(estimate.shape[:-1], reference.shape[:-1])
    except ValueError:
        shape = None
    if shape is None or not estimate.ndim or estimate.shape[-1:] != reference.shape[-1:]:
        raise InputError(
            f"the estimate's shape {tuple(estimate.shape)} does not match"
            f" the reference's {tuple(reference.shape)}"
        )
    require_time_last(estimate.shape, "the estimate")
    dtype = torch.promote_types(estimate.dtype, torch.float32)
    estimate, reference = (x.to(estimate.device).double().expand(*shape, -1) for x in (estimate, reference))
    valid = (estimate.norm(dim=-1) * reference.norm(dim=-1)).log().isfinite()
    scores = estimate.new_full(shape + outputs, torch.nan)
    if estimate.shape[-1] >= shortest and valid.any():
        kept = (x.reshape(-1, x.shape[-1]) if valid.all() else x[valid] for x in (estimate, reference))
        scores = scores.masked_scatter(valid.view(shape + (1,) * len(outputs)), score(*kept).double())
    return scores.to(dtype)


def at_rate(score: BatchScore, sample_rate: int, rate: int) -> BatchScore:
    """Make a score of signals at `sample_rate` from one that needs `rate`."""
    return lambda *pair: score(*(audio.resample(signals, sample_rate, rate) for signals in pair))


def pair_by_pair(score: Callable[[np.ndarray, np.ndarray], float]) -> BatchScore:
    """Make a batched score from one that takes a single pair of arrays."""
    return lambda *batch: batch[0].new_tensor(list(map(score, *(x.numpy(force=True) for x in batch))))
