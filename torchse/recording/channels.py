"""Channels that carry the same voice share a gain, so that the voice stays in place."""

from typing import NamedTuple

import torch
from torch import Tensor

from torchse.enhancers.streaming import Frames
from torchse.transforms.stft import STFT, frame_length

MODES = ("auto", "linked", "apart")

# Where two channels start to share a gain, and where they share it wholly:
LIKENESS = (0.5, 0.7)  # the share of one's voice that is the other's, at any level or sign but with no delay
OWN_VOICE = (2.0, 1.0)  # the rest of its voice, against the noise of both
SNR_GAP = (15.5, 13.5)  # in dB. A microphone that hears the voice far worse has only its bleed.

PANNED = 1e-3  # cleaned channels that differ by a smaller share are one signal, which is in place already
CLEANEST = 1e-4  # the least share of a channel's voice that counts as its noise
MEASURING_RATE = 4000  # samples a second that are enough for a correlation
CACHED_SAMPLES = 1 << 17  # whose spectra stay in a processor's cache
SILENT_ENERGY = 1e-30  # keeps a ratio finite in digital silence


class Links(NamedTuple):
    weights: Tensor  # (channels, channels): how much each column counts in each row's shared gain
    amounts: Tensor  # (channels,): how far each channel goes from its own gain to that one
    settled: bool = False  # whether the model's own gains agree already


def ramp(values: Tensor, start: float, end: float) -> Tensor:
    """0 up to `start`, and 1 from `end`."""
    return ((values - start) / (end - start)).clamp(0, 1)


def find_links(noisy: Tensor, removed: Tensor, sample_rate: int, mode: str) -> Links | None:
    """Which of the channels `(channels, time)` share a gain, if any do."""
    count = len(noisy)
    if count == 1 or mode == "apart":
        return None
    if mode == "linked":
        return Links(noisy.new_ones(count, count), noisy.new_ones(count))
    step = sample_rate // MEASURING_RATE
    noisy, removed = noisy[:, ::step], removed[:, ::step]
    signals = torch.cat([noisy - removed, removed])
    products = (signals @ signals.T).unflatten(0, (2, count)).unflatten(2, (2, count))
    kept, lost_kept, lost = products[0, :, 0], products[1, :, 0], products[1, :, 1]
    voice = kept.diagonal() + SILENT_ENERGY
    noise = lost.diagonal() + CLEANEST * voice
    # Each column's voice in each row's input, where it shows even if the model took it for noise.
    common = ((kept + lost_kept) / voice.sqrt()).square()
    own = voice[:, None] - (kept / voice.sqrt()).square()
    # A channel's noise is what was removed, unless that was the other's voice.
    rest = (voice + 2 * lost_kept.diagonal() + noise)[:, None] - common
    snr = 10 * (common / rest.clamp(CLEANEST * voice[:, None], noise[:, None]) + SILENT_ENERGY).log10()
    shared = ramp(common / (common + own.abs() + SILENT_ENERGY), *LIKENESS)
    shared *= ramp(snr.diagonal() - snr, *SNR_GAP)
    shared *= ramp(own / voice[:, None] / (noise / voice + (noise / voice)[:, None]), *OWN_VOICE)
    # Of two channels, the cleaner one shows the voice.
    shared = shared.where(snr.diagonal() >= snr.diagonal()[:, None], shared.T).fill_diagonal_(0)
    amounts = shared.amax(1)
    if not amounts.any():
        return None
    weights = shared.diagonal_scatter(amounts.where(amounts > 0, 1)) / noise  # a cleaner channel knows better
    settled = bool((own < PANNED * voice[:, None])[shared > 0].all())
    return Links(weights / weights.amax(1, keepdim=True), amounts, settled)


def link(noisy: Tensor, removed: Tensor, links: Links, sample_rate: int) -> None:
    """Change `removed`: a shared gain is the mean of the channels' own, weighted by their power too."""
    rows = links.amounts.nonzero()[:, 0]
    weights, amounts = links.weights[rows][:, rows], links.amounts[rows].tolist()

    def step(spectra: Tensor, state: None) -> tuple[Tensor, None]:
        both = spectra.unflatten(0, (2, -1))
        products = torch.view_as_real(both * both[0].conj())
        energy, cross = torch.view_as_complex((weights @ products.flatten(2)).view_as(products))
        return cross.mul_(energy.real.clamp_min(SILENT_ENERGY).reciprocal_()).mul_(both[0]), None

    frames, done = Frames(STFT(frame_length(sample_rate)).to(noisy), step), 0
    size = max(CACHED_SAMPLES // len(rows), 4 * frames.stft.win_length)
    channels = rows.tolist()
    for start in range(0, noisy.shape[-1], size):
        block = torch.stack(
            [each[row, start : start + size] for each in (noisy, removed) for row in channels]
        )
        linked = frames.push(block, last=start + size >= noisy.shape[-1])
        for row, shared, amount in zip(channels, linked, amounts, strict=True):
            removed[row, done : done + len(shared)].lerp_(shared, amount)
        done += linked.shape[-1]
