"""The way to a model's rate and back, for a model that cannot run at the recording's."""

import math

import torch
from torch import Tensor
from torch.nn.functional import pad

from torchse.audio.resampling import resample
from torchse.recording import top_band
from torchse.recording.channels import SILENT_ENERGY
from torchse.transforms.stft import STFT, frame_length, power

LONGEST_HOP_SECONDS = 0.04
FOLLOWED = (0.55, 0.9)  # of the highest frequency that both rates hold; the resampler rolls off above it
REST_WEIGHT = 1e-5  # of the other bins, which decide where those are empty, as in telephone speech


class Bridge:
    """Frames that last equally long at both rates, so that a bin means the same in both.

    The way back starts from the untouched input. With `X` its spectrum, `L` that of the model's input, `R`
    that of what the model removed and `S` the share to remove above the model's band, `S X + (R - S L)` is
    removed: `R` where `L` equals `X`, `S X` where `L` is empty, and a blend where the resampler rolls off.
    """

    def __init__(self, rate: int, model_rate: int) -> None:
        self.model_hop = frame_length(model_rate) // 2
        unit = model_rate // math.gcd(rate, model_rate)
        if unit <= LONGEST_HOP_SECONDS * model_rate:  # otherwise the model's rate is up to 1% off
            self.model_hop = unit * max(round(self.model_hop / unit), 1)
        self.hop = round(self.model_hop * rate / model_rate)
        self.frame_rate = rate / self.hop

    def down(self, samples: Tensor) -> Tensor:
        """`(channels, time)` at the model's rate."""
        if samples.shape[-1] < self.hop:  # it might round to nothing
            samples = pad(samples, (0, self.hop - samples.shape[-1]))
        return resample(samples, self.hop, self.model_hop)

    def up(self, samples: Tensor, low: Tensor, removed: Tensor, say: Tensor | None, floor: float) -> Tensor:
        """What to remove from `samples`, given what the model `removed` from `low`. All peak near 1.

        `say` tells which channels share a gain, and `floor` is the least gain.
        """
        stft, model_stft = (STFT(2 * hop).to(low) for hop in (self.hop, self.model_hop))
        spectra = [stft(row) for row in samples]
        frames, common = len(spectra[0]), min(stft.bins, model_stft.bins)
        fitted = (0, (frames - 1) * self.model_hop - low.shape[-1])
        heard, lost = (model_stft(pad(each, fitted))[..., :common] for each in (low, removed))

        start, stop = (round(common * part) for part in FOLLOWED)
        weights = low.new_full((common,), REST_WEIGHT)
        weights[start:stop] = 1
        cross = _shared((lost * heard.conj()).real @ weights, say)
        energy = _shared(power(heard) @ weights, say)
        share = (cross / energy.clamp_min(SILENT_ENERGY)).clamp(0, 1)[..., None]  # (channels, frames, 1)

        first = stft.bins - (stft.bins - stop) // top_band.BINS * top_band.BINS
        bands = None
        if stft.bins > common and first < stft.bins:
            powers = _shared(torch.stack([top_band.powers(each[:, first:]) for each in spectra]), say)
            bands = top_band.shares(powers, share, energy[..., None], floor, self.frame_rate)

        result = torch.empty_like(samples)
        for index, row in enumerate(result):
            spectrum, shares = spectra.pop(0), share[index].repeat(1, stft.bins)
            if bands is not None:
                shares[:, first:].unflatten(1, (-1, top_band.BINS))[:] = bands[index, ..., None]
            rest = lost[index].sub_(heard[index].mul_(shares[:, :common]))
            spectrum.mul_(shares)[:, :common].add_(rest, alpha=self.hop / self.model_hop)
            row.copy_(stft.inverse(spectrum, len(row)))
        return result


def _shared(values: Tensor, say: Tensor | None) -> Tensor:
    return values if say is None else torch.tensordot(say, values, 1)
