"""Kates and Arehart's hearing-aid indices: HASQI version 2 (2014) and HASPI version 2 (2021)."""

import math
from collections.abc import Callable, Sequence
from functools import cache
from itertools import compress
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from torchse.metrics import ear
from torchse.metrics.audiogram import thresholds
from torchse.metrics.pairs import Signal, pair_by_pair, score_pairs
from torchse.metrics.pauses import spoken

AUDIBLE_DB = 2.5
LONGEST_SECONDS = 60  # the model holds 64 bands of each sample
SEGMENT = 0.016
MODULATION_STEP = 9
MODULATION_RATE = 2560  # the published filters are designed for this, though envelopes come at 2667 Hz
MODULATION_CENTRES = (0, 6, 10, 16, 25, 40, 64, 100, 160, 256)


def _noise(*shape: int) -> Tensor:
    """The model's internal noise, the same on every run."""
    return torch.randn(shape, generator=torch.Generator().manual_seed(0))


def _audible(levels: Tensor) -> Tensor:
    """Whether each moment of `(bands, time)`, in dB over threshold, is loud enough to count."""
    return (levels / ear.DB).exp().mean(0).log() * ear.DB > AUDIBLE_DB


def _segment_window(rate: int) -> Tensor:
    return torch.hann_window(round(SEGMENT * rate), periodic=False)


def _smooth(envelope: Tensor, window: Tensor, hop: int) -> Tensor:
    """Means under `window`, centred on every `hop`th sample."""
    parts = math.ceil(len(window) / hop)
    pieces = pad(window / window.sum(), (0, parts * hop - len(window))).view(parts, hop)
    lead = len(window) // 2
    padded = pad(envelope, (lead, lead + -(envelope.shape[-1] + 2 * lead) % hop))
    sums = pieces @ padded.unflatten(-1, (-1, hop)).mT  # each part of the window over each hop of the signal
    return sums.unfold(-1, parts, 1).diagonal(dim1=-3, dim2=-1).sum(-1)


def _cepstra(envelope: Tensor) -> Tensor:
    """The spectral shape `(2, 5, time)` of the moments at which the reference is audible, less its mean."""
    basis = torch.cos(torch.arange(1, 6)[:, None] * torch.linspace(0, torch.pi, ear.BANDS))
    cepstra = ((basis / basis.norm(dim=1, keepdim=True)) @ envelope)[..., _audible(envelope[0])]
    return cepstra - cepstra.mean(-1, keepdim=True)


def _likeness(pair: Tensor) -> Tensor:
    """The size of the correlation between the two halves of `(2, ..., 5, time)`, averaged over the five."""
    centred = pair - pair.mean(-1, keepdim=True)
    return torch.cosine_similarity(centred[0], centred[1], -1).abs().mean(-1)


def _vibration_likeness(motion: Tensor) -> Tensor:
    """The correlation of the fine structure, within 1 ms, over audible segments of bands that phase-lock."""
    motion[1] += 1e-4 * _noise(motion.shape[-1])  # all that is left of a band that is not heard
    window = _segment_window(ear.RATE)
    reach = ear.RATE // 1000
    overlap = ear.correlation(window.expand(2, -1), reach)
    peaks, energies = [], []
    for band in motion.unfold(-1, len(window), len(window) // 2).unbind(1):
        windowed = band * window
        windowed -= windowed.mean(-1, keepdim=True)
        peaks.append((ear.correlation(windowed, reach).abs_() / overlap).amax(-1))
        energies.append(windowed.norm(dim=-1))
    rms = torch.stack(energies, 1) / window.norm()
    likeness = (torch.stack(peaks) / rms.prod(0).clamp(min=1e-20)).clamp(max=1)
    levels = math.sqrt(2) * rms[0]
    locking = torch.from_numpy(1 + (ear.CENTRES[:, None] / 3500) ** 10).rsqrt()
    weights = locking * (levels > AUDIBLE_DB) * _audible(levels)
    return (weights * likeness).sum() / weights.sum()


def _spectrum_likeness(spectrum: Tensor) -> Tensor:
    """How little the long-term spectrum and its slope have changed."""
    reference, estimate = (spectrum / ear.DB).softmax(-1)
    change = reference - estimate
    loudness, slope = (ear.BANDS * values.std(correction=0) for values in (change, change.diff()))
    return 0.579 * (1 - loudness / 2.5).clamp(min=0) + 0.421 * (1 - slope).clamp(min=0)


def _quality(response: ear.Response) -> float:
    window = _segment_window(response.envelope_rate)
    cepstra = _cepstra(_smooth(response.envelope, window, len(window) // 2))
    if response.motion is None or cepstra.shape[-1] < 4:
        return math.nan
    nonlinear = _likeness(cepstra) ** 2 * _vibration_likeness(response.motion)
    return float(nonlinear * _spectrum_likeness(response.spectrum))


@cache
def _modulation_filters() -> np.ndarray:
    """`(10, taps)`: Hann windows on cosines, of 240 ms up to 10 Hz and of constant Q above."""
    reaches = [math.floor(0.12 * MODULATION_RATE * 10 / max(centre, 10)) for centre in MODULATION_CENTRES]
    windows = np.stack([np.pad(np.hanning(2 * reach + 1), reaches[0] - reach) for reach in reaches])
    times = np.arange(-reaches[0], reaches[0] + 1) / MODULATION_RATE
    return (windows * np.cos(2 * np.pi * np.outer(MODULATION_CENTRES, times))).astype(np.float32)


@cache
def _networks() -> tuple[Tensor, Tensor]:
    from omegaconf import OmegaConf

    weights = OmegaConf.load(Path(__file__).with_name("haspi_networks.yaml"))
    return torch.tensor(weights.hidden), torch.tensor(weights.output)


def _intelligibility(response: ear.Response) -> float:
    from scipy.signal import fftconvolve

    window = torch.hann_window(54, periodic=False)[1:-1]  # a low-pass at 320 Hz
    cepstra = _cepstra(_smooth(response.envelope, window, MODULATION_STEP))
    if cepstra.shape[-1] < 2:
        return math.nan
    cepstra += 0.1 * _noise(*cepstra.shape)
    filters = _modulation_filters()
    reach = filters.shape[1] // 2
    modulations = fftconvolve(cepstra[:, None].numpy(), filters[None, :, None], axes=-1)[..., reach:-reach]
    hidden, output = _networks()
    neurons = torch.sigmoid(hidden[..., 0] + hidden[..., 1:] @ _likeness(torch.from_numpy(modulations)))
    return float(torch.sigmoid(output[:, 0] + (output[:, 1:] * neurons).sum(-1)).mean()) / 0.9508


def _index(
    read: Callable[[ear.Response], float],
    estimate: Signal,
    reference: Signal,
    sample_rate: int,
    audiogram: Sequence[float] | None,
    level: float,
) -> Tensor:
    levels = thresholds(audiogram)

    def piece(estimate: np.ndarray, reference: np.ndarray) -> float:
        if not estimate.any():
            return 0.0
        pair = np.stack([reference, estimate]) * 10 ** (level / 20) / np.sqrt(np.square(reference).mean())
        return read(ear.hear(pair, sample_rate, levels, quality=read is _quality))

    def score(*pair: np.ndarray) -> float:
        count = math.ceil(len(pair[0]) / (LONGEST_SECONDS * sample_rate))
        pieces = list(zip(*(np.array_split(signal, count) for signal in pair), strict=True))
        speech = spoken([np.square(reference).mean() for _, reference in pieces])
        scores = [piece(*own) for own in compress(pieces, speech)]
        return float(torch.tensor(scores, dtype=torch.float64).nanmean())

    return score_pairs(pair_by_pair(score), estimate, reference, shortest=sample_rate // 4)


def hasqi(
    estimate: Signal,
    reference: Signal,
    sample_rate: int,
    *,
    audiogram: Sequence[float] | None = None,
    level: float = 65.0,
) -> Tensor:
    """The hearing-aid speech quality index, version 2, from 0 to 1.

    The estimate is compared with the reference as NAL-R would amplify it for the loss. It lines the signals
    up, runs on the CPU, and averages pieces of 60 s. Kates and Arehart (2014), "The hearing-aid speech
    quality index (HASQI) version 2".

    Args:
        estimate: The signals to score, `(..., time)`, as a tensor or an array.
        reference: The clean speech, of the same length. Leading axes broadcast.
        sample_rate: Of both, in Hz.
        audiogram: The listener's loss in dB HL at 250, 500, 1000, 2000, 4000 and 6000 Hz. Default: none.
        level: The reference's RMS in dB SPL. The estimate keeps its level relative to the reference.

    Returns:
        A tensor `(...)`. NaN for a pair that is silent, not finite or under 0.25 s.

    >>> import torch
    >>> clean = torch.randn(24000) * torch.arange(24000).div(2000).sin().relu()  # bursts, in place of speech
    >>> perfect, noisy = hasqi(torch.stack([clean, clean + torch.randn(24000)]), clean, 16000).tolist()
    >>> round(perfect, 1), noisy < perfect
    (1.0, True)
    """
    return _index(_quality, estimate, reference, sample_rate, audiogram, level)


def haspi(
    estimate: Signal,
    reference: Signal,
    sample_rate: int,
    *,
    audiogram: Sequence[float] | None = None,
    level: float = 65.0,
) -> Tensor:
    """The hearing-aid speech perception index, version 2: intelligibility, from 0 to 1.

    The estimate, heard with the loss, is compared with the reference heard with normal hearing. It lines
    the signals up, runs on the CPU, and averages pieces of 60 s. Kates and Arehart (2021), "The hearing-aid
    speech perception index (HASPI) version 2".

    Args:
        estimate: The signals to score, `(..., time)`, as a tensor or an array.
        reference: The clean speech, of the same length. Leading axes broadcast.
        sample_rate: Of both, in Hz.
        audiogram: The listener's loss in dB HL at 250, 500, 1000, 2000, 4000 and 6000 Hz. Default: none.
        level: The reference's RMS in dB SPL. The estimate keeps its level relative to the reference.

    Returns:
        A tensor `(...)`. NaN for a pair that is silent, not finite or under 0.25 s.

    >>> import torch
    >>> clean = torch.randn(24000) * torch.arange(24000).div(2000).sin().relu()  # bursts, in place of speech
    >>> bool(haspi(clean, clean, 16000, audiogram=[40, 45, 55, 65, 75, 80]) < haspi(clean, clean, 16000))
    True
    """
    return _index(_intelligibility, estimate, reference, sample_rate, audiogram, level)
