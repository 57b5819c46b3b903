"""Ratios of signal to error."""

import torch
from torch import Tensor

from torchse.metrics.frames import frame_length, per_frame
from torchse.metrics.pairs import Signal, score_pairs

EPS = torch.finfo(torch.float64).eps


def _si_sdr(estimate: Tensor, reference: Tensor) -> Tensor:
    target = reference * (estimate * reference).sum(-1, True) / reference.square().sum(-1, True)
    floor = EPS * estimate.square().sum(-1)  # keeps a perfect estimate finite
    return 10 * ((target.square().sum(-1) + floor) / ((estimate - target).square().sum(-1) + floor)).log10()


def si_sdr(estimate: Signal, reference: Signal, sample_rate: int | None = None) -> Tensor:
    """Scale-invariant signal-to-distortion ratio, in dB.

    It is differentiable, runs on the tensors' device and removes no mean. The signals must be in step to
    the sample. Le Roux et al. (2019), "SDR: half-baked or well done?".

    Args:
        estimate: The signals to score, `(..., time)`, as a tensor or an array.
        reference: The clean speech, of the same length. Leading axes broadcast.
        sample_rate: Not needed. It is accepted so that all metrics are called alike.

    Returns:
        A tensor `(...)`. NaN for a pair that is silent or not finite.

    >>> round(si_sdr(torch.tensor([1.0, 0.1]), torch.tensor([3.0, 0.0])).item())
    20
    """
    return score_pairs(_si_sdr, estimate, reference)


def frame_snr(estimate: Tensor, reference: Tensor) -> Tensor:
    ratio = reference.square().sum(-1) / ((estimate - reference).square().sum(-1) + EPS)
    return (10 * (ratio + EPS).log10()).clamp(-10, 35)


def segmental_snr(estimate: Signal, reference: Signal, sample_rate: int) -> Tensor:
    """The mean SNR in dB of 30 ms frames, each clipped to -10 ... 35 dB.

    It runs on the tensors' device. The estimate's level counts, and the signals must be in step to the
    sample. Hansen and Pellom (1998), "An effective quality evaluation protocol for speech enhancement
    algorithms".

    Args:
        estimate: The signals to score, `(..., time)`, as a tensor or an array.
        reference: The clean speech, of the same length. Leading axes broadcast.
        sample_rate: Of both, in Hz.

    Returns:
        A tensor `(...)`. NaN for a pair that is silent, not finite or under 60 ms.

    >>> clean = torch.randn(16000)
    >>> round(segmental_snr(1.1 * clean, clean, 16000).item())
    20
    """
    return score_pairs(
        lambda first, second: per_frame(frame_snr, first, second, sample_rate).mean(-1),
        estimate,
        reference,
        shortest=2 * frame_length(sample_rate),
    )
