"""The noise power under speech, from the noisy power `(batch, frames, bins)` alone.

Frames of digital silence, padding among them, tell nothing about the noise and are passed over.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from torchse.estimators.directions import one_way, two_ways
from torchse.solvers.fusion import fuses
from torchse.transforms.stft import SILENT_POWER

SPEECH_SNR = 10 ** (15 / 10)  # assumed where speech is present
PRESENCE_DECAY = 0.9
LEAST_ABSENCE = 0.02  # where presence sticks, so that the tracker follows noise that has risen
WARM_UP_FRAMES = 6
PAIRED_SCALE = 0.8  # pairs vary less, so fewer are taken for speech, and their mean comes out higher
FLOOR_GROUPS = 8
FLOOR_BIAS = 2.6  # the least of eight blocks of noise is about this far under its power
SAMPLE_TOLERANCE = 0.4  # the root mean square gap in log power (1.7 dB) at which a sample's pull is 1 / e


class Tracker(NamedTuple):
    noise: Tensor  # (batch, bins)
    absence: Tensor  # (batch, bins): the smoothed probability that there is no speech
    frames: Tensor  # (batch, 1): how many it has heard


def sounding(power: Tensor) -> Tensor:
    """`(..., frames, 1)`: 1 for a frame that is not digital silence."""
    return power.detach().sum(-1, keepdim=True).sign()


def floor(blocks: Tensor) -> Tensor:
    """`(batch, bins)`: the steady noise at the start of `blocks`, each the mean power of four frames.

    The first 64 are dealt into eight groups. Most groups hold a pause, so their least is noise.
    """
    heard = sounding(blocks)[..., 0].cumsum(1, dtype=torch.long)
    numbers = torch.arange(FLOOR_GROUPS**2, device=heard.device) % heard[:, -1:].clamp_min(1)
    places = torch.searchsorted(heard, numbers + 1).clamp_max(heard.shape[1] - 1)
    first = blocks.gather(1, places[..., None].expand(-1, -1, blocks.shape[-1]))
    return FLOOR_BIAS * (first.unflatten(1, (-1, FLOOR_GROUPS)).amin(1) + SILENT_POWER).log().mean(1).exp()


def track(power: Tensor, state: Tracker | None = None, decay: float = 0.8) -> tuple[Tensor, Tracker]:
    """Gerkmann and Hendriks' causal tracker: average the power, weighted by the probability of no speech.

    With no state it starts from the mean of the first frames. If those hold speech, it soon falls.
    """
    noise, absence, heard = state or _started(torch.full_like(power[:, 0], SILENT_POWER), 0)
    active = sounding(power)
    count = heard[:, None] + active.cumsum(1)
    warming = active * (count <= WARM_UP_FRAMES)
    rates, averaging = (1 - decay) * (active - warming), warming / count.clamp_min(1)
    if fuses(power, noise, absence):
        from torchse.estimators import kernels

        odds_and_slope = math.log(1 + SPEECH_SNR), SPEECH_SNR / (1 + SPEECH_SNR)
        constants = *odds_and_slope, 1 - PRESENCE_DECAY, LEAST_ABSENCE, SILENT_POWER
        tracked, absence = kernels.track(power, noise, absence, rates, averaging, constants)
        return tracked, Tracker(tracked[:, -1].clone(), absence, count[:, -1])
    odds, least = power.new_full((), math.log(1 + SPEECH_SNR)), power.new_full((), LEAST_ABSENCE)
    pace = power.new_full((), 1 - PRESENCE_DECAY)
    estimates = []
    for frame, rate, average in zip(*(x.unbind(1) for x in (power, rates, averaging)), strict=True):
        logit = torch.add(odds, frame / noise, alpha=-SPEECH_SNR / (1 + SPEECH_SNR))
        absent = logit.clamp_min_(-30).sigmoid_()  # clamped, or it would be denormal
        absence = torch.lerp(absence, absent, pace)
        weight = torch.addcmul(average, rate, torch.maximum(absent, least - absence))
        noise = torch.lerp(noise, frame, weight).clamp_min_(SILENT_POWER)
        estimates.append(noise)
    return torch.stack(estimates).transpose(0, 1), Tracker(noise, absence, count[:, -1])


def track_both_ways(power: Tensor, decay: float = 0.8, paired: bool = False) -> Tensor:
    """The mean of runs forwards and backwards from `floor`, which follows a rise as soon as a fall.

    `paired` tracks two frames as one, in half the time.
    """
    blocks = _means(power, 4)
    start = _started(floor(torch.cat([blocks, blocks.flip(1)])), WARM_UP_FRAMES)
    if not paired:
        return one_way(track(two_ways(power), start, decay)[0])
    tracked = one_way(track(two_ways(_means(power, 2)), start, decay**2)[0]) * PAIRED_SCALE
    return torch.stack([tracked, tracked], 2).flatten(1, 2)[:, : power.shape[1]]


def _means(power: Tensor, frames: int) -> Tensor:
    blocks = pad(power, (0, 0, 0, -power.shape[1] % frames)).unflatten(1, (-1, frames))
    return blocks.sum(2) / sounding(blocks).sum(2).clamp_min(1)


def with_sample(tracked: Tensor, shape: Tensor, trust: float, level_bins: int | None = None) -> Tensor:
    """Pull `tracked` towards the power of a noise sample, scaled to each frame's own level.

    `shape` is `(bins,)` or `(batch, bins)`, and changes nothing where it is all zero. The level is taken
    from the lowest `level_bins`, or from the lower half. The sample only steadies the tracker: where
    the two disagree, in those bins or in the rest, the noise has changed and the tracker is right.
    """
    shape = shape[..., None, :]
    largest = shape.amax(-1, keepdim=True)
    excess = (tracked / (shape / largest.clamp_min(SILENT_POWER) + 1e-9)).log()
    low, high = excess.tensor_split([level_bins or excess.shape[-1] // 2], -1)
    level = low.mean(-1, keepdim=True)
    pulls = [
        gap.clamp(-2, 2) * (gap.square().mean(-1, keepdim=True) / -(SAMPLE_TOLERANCE**2)).exp()
        for gap in (level - low, level - high)
        if gap.shape[-1]
    ]
    return tracked * (torch.cat(pulls, -1) * (trust * largest.sign())).exp()


def _started(noise: Tensor, frames: int) -> Tracker:
    absence = (1 + SPEECH_SNR) / (2 + SPEECH_SNR)  # as after silence, so that padding changes nothing
    return Tracker(noise, torch.full_like(noise, absence), torch.full_like(noise[:, :1], frames))
