"""Features of a cochleagram that carry over to new rooms and microphones."""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d

from torchse.estimators.smoothing import smooth

DECAY = math.exp(-1 / 60)  # about a second, in frames of 16 ms
QUIET = 1e-4  # a channel's energy some 80 dB under that of a signal at an RMS of 1


class ContrastFeatures(nn.Module):
    """Each channel's log energy against its own floor, and against the level of all channels.

    Both references are taken from the seconds before and after, so they follow a noise that changes.
    """

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.size = 2 * channels

    def forward(self, signal: Tensor, cochleagram: Tensor, valid: Tensor) -> Tensor:
        """`(batch, frames, size)` of signals at an RMS of 1, whose frames `valid` marks."""
        total = cochleagram.mean(-1, keepdim=True)
        sounding = valid * total / (total + QUIET)  # digital silence says nothing of the floor
        steady = avg_pool2d(cochleagram, (5, 1), stride=1, padding=(2, 0)) + QUIET
        # The mean of a negative power is a soft minimum.
        terms = torch.cat([steady.rsqrt(), total, torch.ones_like(total)], -1) * sounding
        sums = smooth(terms, DECAY) + smooth(terms.flip(-2), DECAY).flip(-2) + 1e-12
        means = (sums[..., :-1] / sums[..., -1:]).log()
        log = (cochleagram + QUIET).log()
        return torch.cat([log + 2 * means[..., :-1], log - means[..., -1:]], -1)
