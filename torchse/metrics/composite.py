"""Hu and Loizou's (2008) predictions of listeners' ratings, each from 1 to 5.

They use wide-band PESQ at 16 kHz and above, as figures on VoiceBank-DEMAND do, and raw narrow-band PESQ
below that, as the paper does.
"""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from torchse.metrics.distances import log_likelihood_ratio, weighted_spectral_slope
from torchse.metrics.frames import frame_length, per_frame
from torchse.metrics.p862 import WIDE_BAND, itu_rate, pesq, pesq_raw
from torchse.metrics.pairs import Signal, at_rate, score_pairs
from torchse.metrics.snr import frame_snr

NAMES = ("csig", "cbak", "covl")
KEPT = 0.95  # the share of frames, from the best, over which a distance is averaged


def quality_metric(sample_rate: int) -> Callable[[Signal, Signal, int], Tensor]:
    """The form of PESQ that the composite measures use."""
    return pesq if sample_rate >= WIDE_BAND else pesq_raw


def frame_measures(estimate: Tensor, reference: Tensor, rate: int) -> Tensor:
    """Each frame's log-likelihood ratio, slope distance and SNR: `(..., time)` to `(..., 3, frames)`."""
    distances = [partial(own, sample_rate=rate) for own in (log_likelihood_ratio, weighted_spectral_slope)]
    measures: list[Callable[..., Tensor]] = [*distances, frame_snr]
    return torch.stack([per_frame(own, estimate, reference, rate) for own in measures], -2)


def pooled(frames: Tensor) -> Tensor:
    """`frame_measures` over time: `(..., 3)`."""
    distances = frames[..., :2, :].sort().values[..., : round(KEPT * frames.shape[-1])]
    return torch.cat([distances.mean(-1), frames[..., 2:, :].mean(-1)], -1)


def regressions(measures: Tensor, quality: Tensor) -> dict[str, Tensor]:
    """The three ratings, from the `pooled` measures and the score of `quality_metric`."""
    llr, wss, snr = measures.unbind(-1)
    return {
        "csig": (3.093 - 1.029 * llr + 0.603 * quality - 0.009 * wss).clamp(1, 5),
        "cbak": (1.634 + 0.478 * quality - 0.007 * wss + 0.063 * snr).clamp(1, 5),
        "covl": (1.594 + 0.805 * quality - 0.512 * llr - 0.007 * wss).clamp(1, 5),
    }


def ratings(
    estimate: Signal, reference: Signal, sample_rate: int, quality: Tensor | None = None
) -> dict[str, Tensor]:
    """CSIG, CBAK and COVL at once. `quality` is the score of `quality_metric`, if it is already known."""
    if quality is None:
        quality = quality_metric(sample_rate)(estimate, reference, sample_rate)
    rate, shortest = itu_rate(sample_rate), 3 * frame_length(sample_rate)
    measure = at_rate(lambda heard, clean: pooled(frame_measures(heard, clean, rate)), sample_rate, rate)
    return regressions(score_pairs(measure, estimate, reference, shortest=shortest, outputs=(3,)), quality)


def csig(estimate: Signal, reference: Signal, sample_rate: int) -> Tensor:
    """How undistorted listeners would find the speech, from 1 to 5.

    A regression on PESQ and two spectral distances. `score` gives CSIG, CBAK and COVL from one PESQ. Hu and
    Loizou (2008), "Evaluation of objective quality measures for speech enhancement".

    Args:
        estimate: The signals to score, `(..., time)`, as a tensor or an array.
        reference: The clean speech, of the same length. Leading axes broadcast.
        sample_rate: Of both, in Hz. From 16000 it uses `pesq`, and under that `pesq_raw`.

    Returns:
        A tensor `(...)`. NaN for a pair that has no PESQ.

    >>> import torch
    >>> clean = torch.randn(24000) * torch.arange(24000).div(2000).sin().relu()  # bursts, in place of speech
    >>> perfect, noisy = csig(torch.stack([clean, clean + torch.randn(24000)]), clean, 16000).tolist()
    >>> round(perfect, 1), noisy < perfect
    (5.0, True)
    """
    return ratings(estimate, reference, sample_rate)["csig"]


def cbak(estimate: Signal, reference: Signal, sample_rate: int) -> Tensor:
    """How unintrusive listeners would find the background, from 1 to 5.

    A regression on PESQ, a spectral distance and the segmental SNR, so the estimate's level counts. `score`
    gives CSIG, CBAK and COVL from one PESQ. Hu and Loizou (2008), "Evaluation of objective quality measures
    for speech enhancement".

    Args:
        estimate: The signals to score, `(..., time)`, as a tensor or an array.
        reference: The clean speech, of the same length. Leading axes broadcast.
        sample_rate: Of both, in Hz. From 16000 it uses `pesq`, and under that `pesq_raw`.

    Returns:
        A tensor `(...)`. NaN for a pair that has no PESQ.

    >>> import torch
    >>> clean = torch.randn(24000) * torch.arange(24000).div(2000).sin().relu()  # bursts, in place of speech
    >>> perfect, noisy = cbak(torch.stack([clean, clean + torch.randn(24000)]), clean, 16000).tolist()
    >>> round(perfect, 1), noisy < perfect
    (4.8, True)
    """
    return ratings(estimate, reference, sample_rate)["cbak"]


def covl(estimate: Signal, reference: Signal, sample_rate: int) -> Tensor:
    """The overall quality that listeners would give, from 1 to 5.

    A regression on PESQ and two spectral distances. `score` gives CSIG, CBAK and COVL from one PESQ. Hu and
    Loizou (2008), "Evaluation of objective quality measures for speech enhancement".

    Args:
        estimate: The signals to score, `(..., time)`, as a tensor or an array.
        reference: The clean speech, of the same length. Leading axes broadcast.
        sample_rate: Of both, in Hz. From 16000 it uses `pesq`, and under that `pesq_raw`.

    Returns:
        A tensor `(...)`. NaN for a pair that has no PESQ.

    >>> import torch
    >>> clean = torch.randn(24000) * torch.arange(24000).div(2000).sin().relu()  # bursts, in place of speech
    >>> perfect, noisy = covl(torch.stack([clean, clean + torch.randn(24000)]), clean, 16000).tolist()
    >>> round(perfect, 1), noisy < perfect
    (5.0, True)
    """
    return ratings(estimate, reference, sample_rate)["covl"]
