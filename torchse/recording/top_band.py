"""The gain above a model's band: steady noise is tracked there, and bursts go as they do just below it."""

import torch
from torch import Tensor
from torch.linalg import vector_norm
from torch.nn.functional import avg_pool2d, max_pool1d

from torchse.recording.channels import SILENT_ENERGY, ramp

BINS = 4  # to a band
BLOCK_FRAMES = 8
REACH_SECONDS = 2.0  # to each side, within which speech leaves a band to the noise for one block
MARGIN = 2.5  # the least block lies under the noise's mean, and single frames rise above it
LEAST_GAIN = 0.03
BURST = (0.6, 0.95)  # the share of a burst that the model takes, if it is noise and not a consonant
DISCERNING = (0.01, 0.05)  # by how much a model's gain varies, if it tells speech from noise


def powers(spectrum: Tensor) -> Tensor:
    """Complex `(frames, bins)` to the power `(frames, bands)`."""
    return vector_norm(torch.view_as_real(spectrum).reshape(len(spectrum), -1, 2 * BINS), dim=-1).square_()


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
    steady = _steady(power, reach).div_(avg_pool2d(power, 3, 1, 1).add_(SILENT_ENERGY))
    depth = discerning * (1 - max(floor, LEAST_GAIN))
    return steady.clamp_(burst, burst.new_ones(())).mul_(depth).add_((1 - discerning) * followed)


def _steady(power: Tensor, reach: int) -> Tensor:
    """The noise under `(channels, frames, bands)`, by minimum statistics. Digital silence is passed over."""
    frames = power.shape[1]
    blocks = avg_pool2d(power, (min(BLOCK_FRAMES, frames), 1))
    blocks = blocks.where(blocks > 0, torch.inf)
    least = -max_pool1d(-blocks.mT, 2 * reach + 1, 1, reach).mT.nan_to_num(neginf=0)
    index = (torch.arange(frames, device=power.device) // BLOCK_FRAMES).clamp_max(blocks.shape[1] - 1)
    return (MARGIN * least).index_select(1, index)
