"""Distill-MOS (Stahl and Gamper 2025), through Microsoft's `distillmos` package."""

import math
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from torchse.metrics.pairs import Signal
from torchse.metrics.signals import RATE, needs_extra, score_signals

WINDOW = 122880
HOP = 320  # samples for each frame of the convolutions' output
REACH = 4  # such frames that the convolutions see to either side


@cache
def network() -> Any:
    """The package's network, loaded once."""
    with needs_extra("Distill-MOS", "ratings"):
        from distillmos import sqa
    # Its constructor draws from torch's generator, and prints if it loads the weights itself.
    with torch.random.fork_rng(devices=[]):
        model = sqa.ConvTransformerSQAModel(load_weights=False)
    model.load_state_dict(torch.load(sqa.DEFAULT_WEIGHTS_CHKPT, "cpu", weights_only=True)["model"])
    return model.float().eval().to(memory_format=torch.channels_last)


def _rate(window: Tensor) -> Tensor:
    """The package pads a short clip with zeros. Frames far inside those are alike: one serves for all."""
    frames = min(math.ceil(len(window) / HOP) + 2 * REACH + 1, WINDOW // HOP)
    features = network().cnn(pad(window / (window.abs().max() + 1e-8), (0, frames * HOP - len(window)))[None])
    repeats = torch.ones(frames, dtype=torch.long)
    repeats[-REACH - 1] += WINDOW // HOP - frames
    return 1 + 4 * network().transformer_pool_attn(features.repeat_interleave(repeats, -1).mT).squeeze()


def _rating(signal: Tensor, sample_rate: int) -> Tensor:
    from torchaudio.functional import resample

    # The package's own resampler. The network minds what lies just under 8 kHz: soxr moves it by up to 0.4.
    signal = resample(signal, sample_rate, RATE)
    spare = max(len(signal) - WINDOW, 0)
    starts = (np.linspace(0, 1, math.ceil(spare / RATE) + 1) * spare).astype(int)
    return torch.tensor([float(_rate(signal[start : start + WINDOW])) for start in starts]).mean()


def distill_mos(signal: Signal, sample_rate: int) -> Tensor:
    """The quality that listeners would give, from 1 to 5, with no reference.

    It needs the `ratings` extra, runs on the CPU, and ignores the level. It minds the band just under 8
    kHz, so compare signals of one rate. Stahl and Gamper (2025), "Distillation and pruning for scalable
    self-supervised representation-based speech quality assessment".

    Args:
        signal: The recordings to rate, `(..., time)`, as a tensor or an array with a full scale of 1.
        sample_rate: In Hz. It is rated at 16000.

    Returns:
        A tensor `(...)`. NaN for a signal that is silent, not finite or under 0.25 s.

    >>> hiss = 0.05 * torch.randn(40000)
    >>> bool(distill_mos(hiss, 16000) < 2.5)
    True
    """
    return score_signals(_rating, signal, sample_rate)
