"""The gain above a model's band: steady noise is tracked there, and bursts go as they do just below it."""

import torch
from torch import Tensor
from torch.nn.functional import pad

from torchse.recording.channels import SILENT_ENERGY, ramp

WIDTH = 8  # of a band: the real and imaginary parts of four bins
BLOCK_FRAMES = 8
REACH_SECONDS = 2.0  # to each side, within which speech leaves a band to the noise for one block
MARGIN = 2.5  # the least block lies under the noise's mean, and single frames rise above it
LEAST_GAIN = 0.03
BURST = (0.6, 0.95)  # the share of a burst that the model takes, if it is noise and not a consonant
DISCERNING = (0.01, 0.05)  # by how much a model's gain varies, if it tells speech from noise


def powers(spectrum: Tensor) -> Tensor:
    """The power `(frames, bands)` in `(frames, WIDTH * bands)`. A product is twice as fast as a sum."""
    return (spectrum.new_ones(1, WIDTH) @ spectrum.square().view(-1, WIDTH).T).view(len(spectrum), -1)


def for_each_bin(bands: Tensor) -> Tensor:
    """`(frames, bands)` as `(frames, WIDTH * bands)`."""
    return (bands.reshape(-1, 1) @ bands.new_ones(1, WIDTH)).view(len(bands), -1)


def shares(power: Tensor, followed: Tensor, energy: Tensor, floor: float, frame_rate: float) -> Tensor:
    """The share to remove from each of the powers `(channels, frames, bands)`, leaving at least `floor`.

    The model took the share `followed` from the `energy` of its highest bins, both `(channels, frames, 1)`.
    A model with a constant gain gets that gain here too.
    """
    reach = round(REACH_SECONDS * frame_rate / BLOCK_FRAMES)
    taken = followed / (1 - floor)  # as if there were no limit to the attenuation
    least = taken.where(energy > SILENT_ENERGY, 1).amin(1, keepdim=True)
    discerning = ramp(taken.amax(1, keepdim=True) - least, *DISCERNING)
    burst = ramp(taken - _steady(energy, reach) / (energy + SILENT_ENERGY), *BURST)
    steady = _steady(power, reach).div_(_smoothed(power).add_(SILENT_ENERGY))
    depth = discerning * (1 - max(floor, LEAST_GAIN))
    return steady.clamp_(burst, burst.new_ones(())).mul_(depth).add_((1 - discerning) * followed)


def _smoothed(power: Tensor) -> Tensor:
    """The mean over three frames and three bands, in a tenth of the time that `avg_pool2d` takes."""
    power = pad(power, (1, 1, 1, 1))
    power = (power[:, :-2] + power[:, 1:-1]).add_(power[:, 2:])
    return (power[..., :-2] + power[..., 1:-1]).add_(power[..., 2:]).div_(9)


def _steady(power: Tensor, reach: int) -> Tensor:
    """The noise under `(channels, frames, bands)`, by minimum statistics."""
    frames = power.shape[1]
    size = min(BLOCK_FRAMES, frames)
    blocks = power[:, : frames - frames % size].unflatten(1, (-1, size))
    # Digital silence tells nothing of the noise, and nor does a block that holds some.
    means = blocks.mean(2).where(blocks.amin(2) > 0, torch.inf)
    least = pad(means, (0, 0, reach, reach), value=torch.inf).unfold(1, 2 * reach + 1, 1).amin(-1)
    index = (torch.arange(frames, device=power.device) // size).clamp_max(means.shape[1] - 1)
    return (MARGIN * least.nan_to_num(posinf=0)).index_select(1, index)
