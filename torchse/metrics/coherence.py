"""The coherence speech intelligibility index, and I3 (Kates and Arehart 2005)."""

from functools import partial

import torch
from torch import Tensor

from torchse.metrics.pairs import Signal, score_pairs
from torchse.transforms.stft import STFT, power

# The critical bands of ANSI S3.5-1997, table 1.
CENTRES = (
    *(150, 250, 350, 450, 570, 700, 840, 1000, 1170, 1370, 1600),
    *(1850, 2150, 2500, 2900, 3400, 4000, 4800, 5800, 7000, 8500),
)
EDGES = (
    *(100, 200, 300, 400, 510, 630, 770, 920, 1080, 1270, 1480),
    *(1720, 2000, 2320, 2700, 3150, 3700, 4400, 5300, 6400, 7700, 9500),
)
IMPORTANCE = (0.0103, 0.0261, 0.0419, *(0.0577,) * 14, 0.0460, 0.0343, 0.0226, 0.0110)
LEVELS_DB = (-30, -10, 0, torch.inf)  # the bounds of low, mid and high frames, against the reference's RMS
SDR_LIMIT_DB = 15


def _bands(frequencies: Tensor) -> tuple[Tensor, Tensor]:
    """Rounded-exponential filters `(bins, bands)` for the bands that the rate holds, and their weights."""
    centres, importance = frequencies.new_tensor([CENTRES, IMPORTANCE])
    distance = 4 * (frequencies[:, None] - centres).abs() / frequencies.new_tensor(EDGES).diff()
    importance = importance * (centres < frequencies[-1])
    return (1 + distance) * (-distance).exp(), importance / importance.sum()


def _stft(sample_rate: int) -> STFT:
    return STFT(2 * round(0.008 * sample_rate), window="hamming")


def level_sums(estimate: Tensor, reference: Tensor, sample_rate: int, mean_square: Tensor) -> Tensor:
    """Sums over the low, mid and high-level frames, `(4, ..., 3, bins)`, which add up over parts of a signal.

    They are of the cross spectrum, the two power spectra, and ones. `mean_square` is the whole reference's.
    """
    stft = _stft(sample_rate).to(reference)
    frames = reference.unfold(-1, stft.win_length, stft.hop_length)
    levels = 10 * (frames.square().mean(-1) / mean_square).log10()
    bounds = reference.new_tensor(LEVELS_DB)[:, None]
    members = ((levels[..., None, :] >= bounds[:-1]) & (levels[..., None, :] < bounds[1:])).to(reference)
    heard, clean = stft.analyse(estimate), stft.analyse(reference)
    cross = members.to(heard) @ (clean * heard.conj())
    counts = members.sum(-1, keepdim=True).expand_as(cross)
    return torch.stack([cross, members @ power(heard), members @ power(clean), counts])


def csii(sums: Tensor, sample_rate: int) -> Tensor:
    """The index, from 0 to 1, of each level `(..., 3)`. Coherence needs two frames: fewer give NaN."""
    total, clean, counts = sums[1:].real
    coherent = power(sums[0]) / clean.clamp(min=1e-300)
    filters, importance = _bands(torch.fft.rfftfreq(_stft(sample_rate).n_fft, 1 / sample_rate).to(total))
    sdr = 10 * ((coherent @ filters) / ((total - coherent) @ filters).clamp(min=1e-300)).log10()
    index = (sdr / (2 * SDR_LIMIT_DB) + 0.5).clamp(0, 1) @ importance
    return index.masked_fill(counts[..., 0] < 2, torch.nan)


def i3_of_sums(sums: Tensor, sample_rate: int) -> Tensor:
    low, mid, _ = csii(sums, sample_rate).unbind(-1)
    return torch.sigmoid(-3.47 + 1.84 * low + 9.99 * mid)


def _i3(estimate: Tensor, reference: Tensor, *, sample_rate: int) -> Tensor:
    mean_square = reference.square().mean(-1, keepdim=True)
    return i3_of_sums(level_sums(estimate, reference, sample_rate, mean_square), sample_rate)


def i3(estimate: Signal, reference: Signal, sample_rate: int) -> Tensor:
    """The share of sentences that a listener would get right, from 0.03 to 1.

    It weighs the coherence index (CSII) of the reference's low and mid-level frames, on the tensors'
    device. The signals must be in step. Kates and Arehart (2005), "Coherence and the speech intelligibility
    index".

    Args:
        estimate: The signals to score, `(..., time)`, as a tensor or an array.
        reference: The clean speech, of the same length. Leading axes broadcast.
        sample_rate: Of both, in Hz.

    Returns:
        A tensor `(...)`. NaN for a pair that is silent, not finite or under 0.25 s, or that lacks frames of
        either level.

    >>> import torch
    >>> clean = torch.randn(24000) * torch.arange(24000).div(2000).sin().relu()  # bursts, in place of speech
    >>> perfect, noisy = i3(torch.stack([clean, clean + torch.randn(24000)]), clean, 16000).tolist()
    >>> round(perfect, 1), noisy < perfect
    (1.0, True)
    """
    return score_pairs(partial(_i3, sample_rate=sample_rate), estimate, reference, shortest=sample_rate // 4)
