"""The spectrum above 8 kHz, where speech is weak and follows what it does below."""

import torch
from torch import Tensor, nn
from torch.nn.functional import pad, relu_

from torchse.enhancers.band_lstm.features import BANDS, DECAY, power
from torchse.enhancers.band_lstm.layers import Linear, times
from torchse.estimators.smoothing import smooth
from torchse.transforms.bands import triangles
from torchse.transforms.stft import SILENT_POWER

TOP_BINS, TOP_BANDS = 512, 12  # up to 24 kHz; any higher bin takes the last one's gain
POOLED = 8  # of the lower bands, so many are told as one
NEIGHBOUR, PROMINENCE = 8, 1.6  # a tone stands 7 dB over the bins that are 250 Hz away on both sides


class TopBands(nn.Module):
    """Notches out steady tones, and gives each band a gain from its level over the noise.

    The noise is the mean of the frames in which the lower gains are closed. Since it reads only those
    gains, and nothing hidden, it stays right while the rest of the network goes on learning at 16 kHz.
    """

    def __init__(self, size: int) -> None:
        super().__init__()
        centres = 256 * torch.logspace(0, 1, TOP_BANDS, base=1 + (TOP_BINS - 1) / 256) - 256
        self.shapes: Tensor
        self.register_buffer("shapes", triangles(centres, TOP_BINS), persistent=False)
        self.pooling: Tensor
        pooling = torch.eye(BANDS // POOLED).repeat_interleave(POOLED, 0) / POOLED
        self.register_buffer("pooling", pooling, persistent=False)
        self.encode = Linear(2 * TOP_BANDS + 2 * BANDS // POOLED, size)
        self.mix = Linear(size, size)
        self.gain_head = Linear(size, TOP_BANDS)

    def forward(
        self, top: Tensor, bands: Tensor, gains: Tensor, means: Tensor, both_ways: bool
    ) -> tuple[Tensor, Tensor]:
        """The gain `(batch, frames, bins)` for the spectrum `top`, and the next `means (batch, 1, bins + 1)`.

        `bands` and `gains` `(batch, frames, BANDS)` are the power and the gains under 8 kHz.
        """
        heard, total = power(top[:, :, :TOP_BINS]), bands.sum(-1, keepdim=True)
        whole = total + heard.sum(-1, keepdim=True)
        heard = heard.add(whole, alpha=1e-11).add_(SILENT_POWER)
        shapes, pooling = self.shapes[:, : heard.shape[-1]], self.pooling
        pooled, opened = times(bands, pooling), times(gains, pooling)
        # Digital silence counts for nothing.
        pause = ((1 - opened.mean(-1, keepdim=True)) ** 6 + 1e-3).detach() * (whole > 1e3 * SILENT_POWER)
        weighted = torch.cat([heard.log() * pause, pause], -1)
        means = sums = smooth(weighted, DECAY, means)
        if both_ways:
            sums = sums + smooth(weighted.flip(1), DECAY).flip(1)
        noise = sums[..., :-1] / (sums[..., -1:] + SILENT_POWER)

        beside = pad(noise, (NEIGHBOUR, NEIGHBOUR), mode="replicate")
        floor = torch.maximum(beside[..., : -2 * NEIGHBOUR], beside[..., 2 * NEIGHBOUR :])
        notch = (floor + PROMINENCE - noise).clamp(-20, 0)
        noise, notch = noise + notch, notch.exp()

        widths = shapes.sum(1) + 1e-6  # a band past the highest bin reads as silence
        level = (times(heard * notch * notch, shapes.T) / widths).add_(total, alpha=1e-11)
        logs = torch.cat([level, pooled, total], -1).add_(SILENT_POWER).log()
        over_noise = (logs[..., :TOP_BANDS] - times(noise, shapes.T) / widths) * (widths > 1e-3)
        against_frame = logs[..., :-1] - logs[..., -1:]
        told = torch.cat([over_noise / 2.5, (against_frame + 10) / 5, 3 * opened - 1.5], -1).clamp(-6, 6)
        gain = times(self.gain_head(relu_(self.mix(relu_(self.encode(told))))).sigmoid(), shapes) * notch
        beyond = top.shape[2] - TOP_BINS
        return pad(gain, (0, beyond), mode="replicate") if beyond > 0 else gain, means[:, -1:]
