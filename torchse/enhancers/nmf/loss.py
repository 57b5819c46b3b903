"""What a mask on bands costs, from the bands' powers alone, so that a step needs no transform."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from torchse.training.losses import Opinion, compressed_error
from torchse.transforms import STFT, Bands

WHITE_POWER = 192  # of white noise at a level of 1, on the scale of `training.losses`
SPECTRAL, WAVEFORM = 0.5, 0.05  # weights, against a point of PESQ
ENVELOPE_FRAMES = 24


class Powers(NamedTuple):
    """`(batch, frames, bands)` of mixtures whose speech has a level near 1."""

    noisy: Tensor
    clean: Tensor
    cross: Tensor  # the real part of one's coefficients times the conjugates of the other's


class MaskLoss(nn.Module):
    """Smooth forms of PESQ and STOI, the error of compressed spectra, and the waveform's error in dB."""

    def __init__(self, bands: Bands, sample_rate: int, stoi_weight: float) -> None:
        super().__init__()
        self.stoi_weight = stoi_weight
        self.bands, bins = bands, bands.shapes.shape[1]
        self.opinion = Opinion(STFT(2 * bins - 2), sample_rate)
        thirds = (3 * (torch.linspace(0, sample_rate / 2, bins) / 150).log2()).round()  # STOI's, from 150 Hz
        self.thirds: Tensor
        self.register_buffer("thirds", (thirds[:, None] == torch.arange(15)).float())

    def forward(self, mask: Tensor, powers: Powers) -> Tensor:
        noisy, clean, cross = powers
        masked = mask.square() * noisy
        # With the noisy coefficient turned onto the real axis, only the clean one's real part meets it.
        magnitude = (noisy + 1e-10).sqrt()
        ours, theirs = (pad(real[..., None], (0, 1)) for real in (mask * magnitude, cross / magnitude))
        spectral = compressed_error(ours, theirs, (masked, clean))
        error = self.bands.inverse((masked - 2 * mask * cross + clean).mean(1)).mean(-1) / WHITE_POWER
        ours, theirs = self.bands.inverse(masked), self.bands.inverse(clean)
        return (
            (4.64 - self.opinion(ours, theirs))
            + SPECTRAL * spectral
            + self.stoi_weight * (1 - self._correlation(ours, theirs))
            + WAVEFORM * 10 * (error / 3e-4 + 1).log10()
        ).mean()

    def _correlation(self, estimate: Tensor, clean: Tensor) -> Tensor:
        """Of short stretches of the envelopes in third-octave bands, where there is speech."""
        span = min(ENVELOPE_FRAMES, clean.shape[1])
        x, y = ((power @ self.thirds + 1e-2).sqrt().unfold(1, span, 8) for power in (estimate, clean))
        level = y.square().mean((2, 3))
        active = level > 1e-3 * level.amax(1, keepdim=True)
        x, y = (envelope - envelope.mean(-1, keepdim=True) for envelope in (x, y))
        correlation = (x * y).sum(-1) / (x.square().sum(-1) * y.square().sum(-1) + 1e-6).sqrt()
        return (correlation.mean(-1) * active).sum(1) / active.sum(1)
