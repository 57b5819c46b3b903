"""STOI (Taal et al. 2011) and ESTOI (Jensen and Taal 2016), on the `pystoi` package's resampler and bands.

pystoi's own entry point loops over frames, warns, and draws from NumPy's global generator. This gives its
scores with none of that.
"""

import math
from collections.abc import Callable
from functools import cache, partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from torch import Tensor

from torchse.metrics.pairs import Signal, pair_by_pair, score_pairs

RATE = 10000
COMMON_RATES = (8000, 16000, 44100, 48000)
HOP = 128  # half a frame
WINDOW = np.hanning(2 * HOP + 2)[1:-1]
SEGMENT = 30  # frames, or 384 ms
SPEECH_RANGE_DB = 40
CLIP = 1 + 10 ** (15 / 20)  # bounds the distortion of a band at -15 dB of signal to distortion
AT_ONCE = 512  # frames or segments, which bounds memory
EPS = np.finfo(float).eps


@cache
def _resampling_matrices(sample_rate: int) -> np.ndarray:
    """pystoi's resampler as three matrices: from a block of 10 ms and its neighbours, to it at 10 kHz.

    Its filter reaches under 5 ms, so a matrix product gives the same samples, many times faster.
    """
    from pystoi.utils import resample_oct

    responses = resample_oct(np.eye(3 * sample_rate // 100), RATE, sample_rate).T
    return np.stack(np.vsplit(np.hsplit(responses, 3)[1], 3), dtype=np.float32)


def _resample(signal: np.ndarray, sample_rate: int) -> np.ndarray:
    from pystoi.utils import resample_oct

    if sample_rate not in COMMON_RATES:
        return signal if sample_rate == RATE else resample_oct(signal, RATE, sample_rate)
    block = sample_rate // 100
    blocks = np.zeros((math.ceil(len(signal) / block) + 2, block), np.float32)
    blocks.ravel()[block : block + len(signal)] = signal
    before, own, after = _resampling_matrices(sample_rate)
    half = block // 2
    resampled = blocks[1:-1] @ own + blocks[:-2, half:] @ before[half:] + blocks[2:, :half] @ after[:half]
    return resampled.ravel()[: math.ceil(len(signal) * RATE / sample_rate)].astype(float)


def _frames(signal: np.ndarray) -> np.ndarray:
    return sliding_window_view(signal[:-1], 2 * HOP)[::HOP]


def _blocks(rows: np.ndarray) -> list[np.ndarray]:
    return np.split(rows, range(AT_ONCE, len(rows), AT_ONCE))


def _envelopes(signal: np.ndarray, speech: np.ndarray) -> np.ndarray:
    """The third-octave amplitudes `(frames, 15)` of the signal that the frames `speech` add up to."""
    from pystoi.stoi import NFFT, OBM

    kept = np.zeros((speech.sum() + 1, HOP))
    kept[:-1] = _frames(signal)[speech, :HOP] * WINDOW[:HOP]
    kept[1:] += _frames(signal)[speech, HOP:] * WINDOW[HOP:]
    spectra = (np.fft.rfft(block * WINDOW, NFFT) for block in _blocks(_frames(kept.ravel())))
    return np.sqrt(np.concatenate([(spectrum.real**2 + spectrum.imag**2) @ OBM.T for spectrum in spectra]))


def _norm(values: np.ndarray, axis: int = -1) -> np.ndarray:
    return np.linalg.norm(values, axis=axis, keepdims=True)


def _standardised(values: np.ndarray, axis: int = -1) -> np.ndarray:
    centred = values - values.mean(axis, keepdims=True)
    return centred / (_norm(centred, axis) + EPS)


def _band_correlations(heard: np.ndarray, clean: np.ndarray) -> np.ndarray:
    """STOI of each segment of `(segments, bands, frames)`: how each band's envelope follows the clean one."""
    clipped = np.minimum(heard * (_norm(clean) / (_norm(heard) + EPS)), CLIP * clean)
    return (_standardised(clipped) * _standardised(clean)).sum(-1).mean(-1)


def _spectral_correlations(heard: np.ndarray, clean: np.ndarray) -> np.ndarray:
    """ESTOI of each segment: how each frame's spectrum follows the clean one, once bands are standardised."""
    return (
        (_standardised(_standardised(heard), -2) * _standardised(_standardised(clean), -2)).sum(-2).mean(-1)
    )


def _score(compare: Callable[..., np.ndarray], sample_rate: int, *pair: np.ndarray) -> float:
    estimate, reference = (_resample(signal, sample_rate) for signal in pair)
    levels = np.concatenate([_norm(block * WINDOW)[:, 0] for block in _blocks(_frames(reference))]) + EPS
    speech = levels > levels.max() * 10 ** (-SPEECH_RANGE_DB / 20)
    if speech.sum() <= SEGMENT:
        return math.nan
    envelopes = (_envelopes(signal, speech) for signal in (estimate, reference))
    segments = (_blocks(sliding_window_view(own, SEGMENT, axis=0)) for own in envelopes)
    return float(np.concatenate(list(map(compare, *segments))).mean())


def stoi(estimate: Signal, reference: Signal, sample_rate: int) -> Tensor:
    """Short-time objective intelligibility, up to 1: how well the bands' envelopes are kept.

    It is pystoi's score, on the CPU. It ignores the levels, but the signals must be in step. Taal et al.
    (2011), "An algorithm for intelligibility prediction of time-frequency weighted noisy speech".

    Args:
        estimate: The signals to score, `(..., time)`, as a tensor or an array.
        reference: The clean speech, of the same length. Leading axes broadcast.
        sample_rate: Of both, in Hz. They are scored at 10000.

    Returns:
        A tensor `(...)`. NaN for a pair that is silent or not finite, or has under 0.4 s of speech.

    >>> import torch
    >>> clean = torch.randn(24000) * torch.arange(24000).div(2000).sin().relu()  # bursts, in place of speech
    >>> perfect, noisy = stoi(torch.stack([clean, clean + torch.randn(24000)]), clean, 16000).tolist()
    >>> round(perfect, 1), noisy < perfect
    (1.0, True)
    """
    score = pair_by_pair(partial(_score, _band_correlations, sample_rate))
    return score_pairs(score, estimate, reference, shortest=sample_rate // 4)


def estoi(estimate: Signal, reference: Signal, sample_rate: int) -> Tensor:
    """Extended STOI, up to 1, which also suits noise that comes and goes, such as another voice.

    It is pystoi's score, on the CPU. It ignores the levels, but the signals must be in step. Jensen and
    Taal (2016), "An algorithm for predicting the intelligibility of speech masked by modulated noise
    maskers".

    Args:
        estimate: The signals to score, `(..., time)`, as a tensor or an array.
        reference: The clean speech, of the same length. Leading axes broadcast.
        sample_rate: Of both, in Hz. They are scored at 10000.

    Returns:
        A tensor `(...)`. NaN for a pair that is silent or not finite, or has under 0.4 s of speech.

    >>> import torch
    >>> clean = torch.randn(24000) * torch.arange(24000).div(2000).sin().relu()  # bursts, in place of speech
    >>> perfect, noisy = estoi(torch.stack([clean, clean + torch.randn(24000)]), clean, 16000).tolist()
    >>> round(perfect, 1), noisy < perfect
    (1.0, True)
    """
    score = pair_by_pair(partial(_score, _spectral_correlations, sample_rate))
    return score_pairs(score, estimate, reference, shortest=sample_rate // 4)
