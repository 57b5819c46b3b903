"""What the network is told of the spectrum under 8 kHz. Nothing in it depends on the level.

Spectra are real tensors `(batch, frames, bins, 2)`, so that the network can be exported as it is.
"""

import torch
from torch import Tensor
from torch.nn.functional import pad

from torchse.enhancers.band_lstm.layers import times
from torchse.estimators.smoothing import smooth
from torchse.transforms.bands import triangles
from torchse.transforms.stft import SILENT_POWER

BINS = 257
LINEAR_BANDS, BANDS = 64, 96
DECAY = 0.99  # of the running means: 1.6 s


def band_shapes() -> Tensor:
    """`(BANDS, BINS)`: single bins for the harmonics, then triangles on a log scale. Columns sum to 1."""
    last = LINEAR_BANDS - 1
    wide = last * torch.logspace(0, 1, BANDS - last, base=(BINS - 1) / last)
    return triangles(torch.cat([torch.arange(last), wide]), BINS)


def power(spectrum: Tensor) -> Tensor:
    real, imaginary = spectrum.unbind(-1)
    return (real * real).addcmul_(imaginary, imaginary)


def band_power(spectrum: Tensor, shapes: Tensor) -> Tensor:
    """`(..., BANDS)`, with a floor 90 dB under the frame, where rounding errors start."""
    bands = times(power(spectrum), shapes.T)
    return bands.add(bands.sum(-1, keepdim=True), alpha=1e-9)


def ratios(bands: Tensor, means: Tensor, profile: Tensor | None) -> tuple[Tensor, Tensor]:
    """`(batch, frames, BANDS, 3)`: each band against the recent level, its own past and the noise sample.

    Also the running `means` `(batch, 1, BANDS + 2)` after the last frame.
    """
    total = bands.sum(-1, keepdim=True)
    sounding = (total > 1e3 * SILENT_POWER).to(bands.dtype)  # digital silence counts for nothing
    level = torch.log(bands + SILENT_POWER)
    means = smooth(torch.cat([level * sounding, total, sounding], -1), DECAY, means)
    past, loudness = (means[..., :-1] / (means[..., -1:] + SILENT_POWER)).split([BANDS, 1], -1)
    if profile is None:
        over_sample = torch.zeros_like(level)
    else:
        over_sample = level - profile
        over_sample = (over_sample - over_sample.mean(-1, keepdim=True)) * (profile != 0) / 2.5
    parts = [(level - torch.log(loudness + SILENT_POWER) + 8) / 4, (level - past) / 2.5, over_sample]
    return torch.stack(parts, -1).clamp(-6, 6) * sounding[..., None], means[:, -1:]


def taps(low: Tensor, before: Tensor, turn: Tensor) -> tuple[Tensor, Tensor]:
    """The real and imaginary parts `(batch, frames, 4, bins - 1)` of what the filter combines.

    Those are each bin of `low`, the same in the frame before, and the bins above and below.
    """
    earlier = before if low.shape[1] == 1 else torch.cat([before, low[:, :-1]], 1)
    earlier, low = (earlier[:, :, :-1] * turn).movedim(-1, 0), low.movedim(-1, 0)
    real, imaginary = torch.stack([low[..., :-1], earlier, low[..., 1:], pad(low, (1, -2))], 3).unbind()
    return real, imaginary


def phases(real: Tensor, imaginary: Tensor) -> Tensor:
    """Each bin's phase against the frame before and the bin above: `(batch, frames, bins, 4)`."""
    energy = (real * real).addcmul_(imaginary, imaginary)
    (x, u, _), (y, v, _), (own, other, _) = (
        part.split_with_sizes([1, 2, 1], 2) for part in (real, imaginary, energy)
    )
    scale = (own + other).add_(own.sum(-1, keepdim=True), alpha=1e-7).add_(SILENT_POWER)
    cosine, sine = (x * u).addcmul_(y, v), (y * u).addcmul_(x, v, value=-1)
    return 2 * torch.cat([cosine / scale, sine / scale], 2).mT
