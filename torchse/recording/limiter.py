"""Keeping output inside a format that would clip it."""

import torch
from torch import Tensor

from torchse.recording.levels import peak

REACH_SECONDS = 0.005


def limit(output: Tensor, original: Tensor, ceiling: float, sample_rate: int) -> None:
    """Turn all channels down together, for a few milliseconds, around a sample that would pass `ceiling`.

    A sample may stay as high as the input was at that place, so that an unchanged signal passes exactly.
    """
    if peak(output) <= ceiling:
        return
    from scipy.ndimage import maximum_filter1d, uniform_filter1d

    cuts = torch.zeros_like(output[0])  # the share that each moment must lose
    for row, before in zip(output, original, strict=True):
        cuts = torch.maximum(cuts, 1 - before.abs().clamp(ceiling, 1) / row.abs())
    # A smooth curve that is nowhere below the cuts: every term of a sample's mean covers that sample.
    size = 2 * round(REACH_SECONDS * sample_rate) + 1
    curve = uniform_filter1d(maximum_filter1d(cuts.cpu().double().numpy(), size), size)
    output *= torch.from_numpy(1 - curve).to(output.dtype).to(output.device)
