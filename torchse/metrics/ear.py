"""Kates' (2013) model of the auditory periphery, which HASQI and HASPI share.

Tensors are `(2, bands, time)`, the reference first, and an amplitude of 1 is 0 dB SPL.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from torchse.metrics.audiogram import NALR_TAPS, damage, nalr_filter
from torchse.transforms.stft import power

RATE = 24000
QUALITY_STEP = 3  # HASQI averages envelopes over 16 ms, so every third sample of them is enough
BANDS = 32
EAR_Q, LEAST_BANDWIDTH = 9.26449, 24.7
CORNER = EAR_Q * LEAST_BANDWIDTH  # in Hz; the ERB scale is linear below it and logarithmic above
CENTRES = np.geomspace(80 + CORNER, 8000 + CORNER, BANDS) - CORNER
WIDEST = damage(np.full((1, 6), 100.0), CENTRES).widening
TAPS = 2304  # by then the narrowest filter has died away by 90 dB
BLOCK = 4 * TAPS
GROUPS = [slice(first, first + 4) for first in range(0, BANDS, 4)]  # bands that fit a processor's cache
INAUDIBLE = (
    1e-6  # the least power, amplitude or level: keeps logarithms finite, and recursions clear of denormals
)
DB = 20 / math.log(10)  # decibels to the neper


class Response(NamedTuple):
    envelope: Tensor  # (2, bands, time), in dB over threshold
    envelope_rate: int
    spectrum: Tensor  # (2, bands), long-term levels in dB over threshold
    motion: Tensor | None  # (2, bands, time), the basilar membrane's, under that envelope, at RATE


def _shift(rows: Tensor, delays: Tensor) -> Tensor:
    """Delay each row of `(..., rows, time)` in place, by samples; a negative delay advances it."""
    for row, delay in zip(rows.unbind(-2), delays.clamp(max=rows.shape[-1]).tolist(), strict=True):
        if delay:
            row.copy_(pad(row, (delay, -delay)))
    return rows


def correlation(pair: Tensor, reach: int) -> Tensor:
    """`(2, ..., time)` to the correlation with the second signal delayed by each of `-reach ... reach`."""
    from scipy.fft import next_fast_len

    size = next_fast_len(pair.shape[-1] + reach, real=True)
    reference, estimate = torch.fft.rfft(pair, size)
    circular = torch.fft.irfft(reference * estimate.conj(), size)
    return torch.cat([circular[..., -reach:], circular[..., : reach + 1]], -1)


def _align(pair: Tensor, rate: int) -> Tensor:
    """Line up each band of the estimate with the reference's, within 100 ms, in place."""
    reach = min(rate // 10, pair.shape[-1]) - 1
    _shift(pair[1], correlation(pair, reach).argmax(-1) - reach)
    return pair


def _filter(coefficients: tuple[np.ndarray, np.ndarray], signals: Tensor) -> Tensor:
    from scipy.signal import lfilter

    return torch.from_numpy(lfilter(*coefficients, signals.numpy())).float()


def _eardrum(pair: np.ndarray, sample_rate: int, aid: np.ndarray | None) -> Tensor:
    """Both signals at the model's rate, lined up, cut to the reference's sound, and past the middle ear."""
    from scipy.signal import butter, convolve, resample_poly

    resampled = resample_poly(pair, RATE, sample_rate, axis=1)
    if sample_rate < RATE:
        resampled *= np.sqrt(np.square(pair).mean(1) / np.square(resampled).mean(1))[:, None]
    both = torch.from_numpy(resampled).float()
    reach = both.shape[1] - 1
    delay = correlation(both - both.mean(1, keepdim=True), reach).abs().argmax() - reach
    _shift(both[1:], delay[None] + RATE // 500)  # 2 ms late, which leaves room for dispersion in the bands
    sound = (both[0].abs() > 1e-3 * both[0].abs().max()).nonzero()
    both = both[:, int(sound[0]) : int(sound[-1]) + 1]
    if aid is not None:
        both[0] = torch.from_numpy(convolve(both[0].numpy(), nalr_filter(aid, RATE))[NALR_TAPS - 1 :])
    return _filter(butter(2, 350, "high", fs=RATE), _filter(butter(1, 5000, fs=RATE), both))


def _poles(widening: np.ndarray) -> Tensor:
    return torch.from_numpy(
        np.exp(-2 * np.pi * 1.019 * widening * (LEAST_BANDWIDTH + CENTRES / EAR_Q) / RATE)
    )


@cache
def _carriers() -> Tensor:
    """What the gammatones' impulse responses hold besides their decay: `(bands, taps)`."""
    n = torch.arange(TAPS, dtype=torch.float64)
    growth = (n + 1) * (3 * n**2 + 3 * n + 2) / 2  # the series of (1 + 2x)² / (1 - x)⁴
    return torch.polar(growth, 2 * torch.pi / RATE * torch.from_numpy(CENTRES)[:, None] * n).to(torch.cfloat)


def _gammatones(poles: Tensor, bands: slice) -> Tensor:
    """The spectra `(ears, bands, BLOCK)` of Cooke's complex fourth-order gammatone filters."""
    poles = poles[:, bands, None]
    gains = 2 * (1 - poles) ** 4 / (1 + 2 * poles) ** 2
    decay = (poles.log().float() * torch.arange(TAPS)).clamp(min=-40).exp()
    return torch.fft.fft(_carriers()[bands] * (gains.float() * decay), BLOCK)


@cache
def _control_filters() -> Tensor:
    return _gammatones(_poles(WIDEST), slice(None))


def _analytic(blocks: Tensor, filters: Tensor, step: int, length: int) -> Tensor:
    """`length` outputs of each filter, one for every `step` samples, by overlap-save."""
    # Folding a spectrum in `step` takes every `step`th sample of its signal.
    parts = zip(blocks[:, None].chunk(step, -1), filters[:, :, None].div(step).chunk(step, -1), strict=True)
    folded = torch.mul(*next(parts))
    for part in parts:
        folded.addcmul_(*part)
    return torch.fft.ifft(folded)[..., TAPS // step :].flatten(-2)[..., :length]


def _decibels(powers: Tensor) -> Tensor:
    return powers.clamp(min=INAUDIBLE).log_().mul_(DB / 2)


def _compression(control: Tensor, outer: Tensor, ratio: Tensor) -> Tensor:
    """The outer hair cells' gain in dB: linear under a knee and over 100 dB, compressive between."""
    return (control.clamp(max=100) - (30 + outer)).clamp_(min=0).mul_(1 / ratio - 1).sub_(outer)


@cache
def _smoothing(rate: int) -> tuple[np.ndarray, np.ndarray]:
    from scipy.signal import butter

    return butter(1, 800, fs=rate)


@cache
def _adaptation(rate: int) -> tuple[np.ndarray, np.ndarray]:
    """The inner hair cells' circuit: onsets overshoot twofold, and settle in 2 ms and in 60 ms."""
    from scipy.signal import bilinear

    r1, r2, r3 = 0.5, 0.25, 0.25
    c1, c2 = 0.002 * (r1 + r2) / (r1 * r2), 0.06 / ((r1 + r2) * r3)
    s = np.poly1d([1, 0])
    slow = s * c2 + 1 / r3
    branch = slow * r2 + 1
    current = s * c1 * branch + slow
    return bilinear(current.coeffs, (current * r1 + branch).coeffs, rate)


def _held(slow: Tensor) -> Tensor:
    """From the envelopes' rate to the model's."""
    return torch.stack([slow] * QUALITY_STEP, -1).flatten(-2)


def hear(pair: np.ndarray, sample_rate: int, audiogram: np.ndarray, *, quality: bool) -> Response:
    """The response to a reference and an estimate, `(2, time)`. The estimate is heard with `audiogram`.

    For intelligibility, the reference is heard with normal hearing. For `quality`, it is heard with the same
    loss through a NAL-R hearing aid, and the response includes the membrane's motion.
    """
    signals = _eardrum(pair, sample_rate, audiogram if quality else None)
    step = QUALITY_STEP if quality else 1
    rate, length = RATE // step, math.ceil(signals.shape[1] / step)
    blocks = torch.fft.fft(pad(signals, (TAPS, BLOCK - TAPS)).unfold(1, BLOCK, BLOCK - TAPS))
    loss = damage(np.stack([audiogram * quality, audiogram]), CENTRES)
    outer, inner, _, ratio = torch.tensor(np.array(loss), dtype=torch.float32)[..., None]

    # The level in a wide filter sets the width and the gain of the narrow one at the same place.
    control = torch.empty(2, BANDS, length)
    for at in GROUPS:
        control[:, at] = power(_analytic(blocks, _control_filters()[:, at], step, length))
    control_level = _decibels(control.mean(-1, keepdim=True))
    widening = loss.widening + (WIDEST - loss.widening) * (control_level[..., 0] / 50 - 1).clamp(0, 1).numpy()
    poles = _poles(widening)
    group_delays = 4 * poles[0] / (1 - poles[0]) + 4 * poles[0] / (1 + 2 * poles[0])
    delays = ((group_delays.max() - group_delays) / step).round().long()

    envelope, level = control, torch.empty_like(control_level)  # each band's envelope replaces its control
    motion = torch.empty(2, BANDS, step * length) if quality else None
    for at in GROUPS:
        analytic = _analytic(blocks, _gammatones(poles, at), 1, step * length)
        powers = power(analytic[..., step // 2 :: step])
        level[:, at] = _decibels(powers.mean(-1, keepdim=True)).clamp(min=0)
        gain = _compression(_decibels(control[:, at]), outer[:, at], ratio[:, at])
        gain = _filter(_smoothing(rate), gain.div_(DB).exp_())
        compressed = _align(powers.sqrt_().mul_(gain), rate).clamp_(min=INAUDIBLE)
        sensation = compressed.log().mul_(DB).sub_(inner[:, at]).clamp_(min=INAUDIBLE)
        adapted = _filter(_adaptation(rate), sensation).clamp_(min=0)
        if motion is not None:
            fine = _align(_held(gain).mul_(analytic.real), RATE)
            scale = adapted / compressed * (sensation > INAUDIBLE)
            motion[:, at] = _shift(fine.mul_(_held(scale)), step * delays[at])
        envelope[:, at] = _shift(adapted, delays[at])
    spectrum = (level + _compression(control_level, outer, ratio) - inner).clamp(min=0)
    return Response(envelope, rate, spectrum[..., 0], motion)
