"""Changing the sample rate with soxr, with no delay."""

import numpy as np
import soxr
import torch
from torch import Tensor


class Resampler:
    """Blocks `(channels, time)` at one rate in, and the samples that are ready at another out."""

    def __init__(self, from_rate: int, to_rate: int, channels: int) -> None:
        # A stream for each channel, since one for all would need the samples interleaved and back.
        self.streams = [soxr.ResampleStream(from_rate, to_rate, 1, dtype="float32") for _ in range(channels)]

    def push(self, block: Tensor, last: bool) -> Tensor:
        rows = block.detach().float().contiguous().cpu().numpy()
        ready = [stream.resample_chunk(row, last) for stream, row in zip(self.streams, rows, strict=True)]
        return torch.from_numpy(np.stack(ready)).to(block)


def resample(signals: Tensor, from_rate: int, to_rate: int) -> Tensor:
    """`signals` `(..., time)` from `from_rate` to `to_rate` Hz, with no delay and the same dtype and device.

    >>> resample(torch.zeros(2, 480), 48000, 16000).shape
    torch.Size([2, 160])
    """
    if from_rate == to_rate:
        return signals
    rows = signals.reshape(signals.shape[:-1].numel(), signals.shape[-1])
    result = Resampler(from_rate, to_rate, len(rows)).push(rows, last=True)
    return result.reshape(*signals.shape[:-1], result.shape[-1])
