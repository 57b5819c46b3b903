"""The way to a model's rate and back, for a model that cannot run at the recording's."""

import math

import torch
from torch import Tensor
from torch.nn.functional import pad

from torchse.audio.resampling import resample
from torchse.recording import top_band
from torchse.recording.channels import SILENT_ENERGY, Links
from torchse.transforms.stft import STFT, frame_length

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

    def up(self, samples: Tensor, low: Tensor, removed: Tensor, links: Links | None, floor: float) -> Tensor:
        """What to remove from `samples`, given what the model `removed` from `low`. No gain is under `floor`.

        Spectra are `(frames, 2 * bins)` here, with real and imaginary parts in turn, which is faster.
        """
        stft, model_stft = (STFT(2 * hop).to(low) for hop in (self.hop, self.model_hop))
        spectra = [_real(stft(row)) for row in samples]
        (frames, size), common = spectra[0].shape, 2 * min(stft.bins, model_stft.bins)
        fitted = (model_stft.lead, frames * self.model_hop - low.shape[-1])
        heard, lost = (_real(model_stft.analyse(pad(each, fitted)))[..., :common] for each in (low, removed))

        start, stop = (2 * round(common / 2 * part) for part in FOLLOWED)
        weights = low.new_full((common, 1), REST_WEIGHT)
        weights[start:stop] = 1
        cross, energy = (_shared((each * heard) @ weights, links) for each in (lost, heard))
        followed = (cross / energy.clamp_min(SILENT_ENERGY)).clamp(0, 1 - floor)  # (channels, frames, 1)

        first = size - (size - stop) // top_band.WIDTH * top_band.WIDTH if size > common else size
        if first < size:
            powers = _shared(torch.stack([top_band.powers(each[:, first:]) for each in spectra]), links)
            bands = top_band.shares(powers, followed, energy, floor, self.frame_rate)

        result = torch.empty_like(samples)
        for index, row in enumerate(result):
            spectrum, shares = spectra.pop(0), followed[index].expand(-1, first)
            if first < size:
                shares = torch.cat([shares, top_band.for_each_bin(bands[index])], -1)
            rest = lost[index].addcmul_(heard[index], shares[:, :common], value=-1)
            spectrum.mul_(shares)[:, :common].add_(rest, alpha=self.hop / self.model_hop)
            row.copy_(stft.inverse(torch.view_as_complex(spectrum.unflatten(1, (-1, 2))), len(row)))
        return result


def _real(spectrum: Tensor) -> Tensor:
    return torch.view_as_real(spectrum).flatten(-2)


def _shared(values: Tensor, links: Links | None) -> Tensor:
    """For each channel, the weighted sum of `(channels, ...)` over those that share its gain."""
    return torch.tensordot(links.weights, values, 1) if links else values
