"""Models whose right output is known."""

import torch

import torchse
from torchse.enhancers.base import Enhancer
from torchse.enhancers.settings import setting
from torchse.transforms.stft import STFT


class Shelf(Enhancer):
    """The gain `low` under `corner` Hz and `high` above it, for `seconds`; after that, no change."""

    low: float = setting(1.0, 0, 4)
    high: float = setting(1.0, 0, 4)
    corner: float = setting(2000.0, 0, 8000)
    seconds: float = setting(100.0, 0, 100)

    learns = False

    def denoise(self, noisy, lengths, noise):
        stft = STFT(512).to(noisy)
        spectrum = stft(noisy)
        gain = torch.where(torch.linspace(0, self.sample_rate / 2, 257) < self.corner, self.low, self.high)
        during = torch.arange(spectrum.shape[-2])[:, None] * 256 < self.seconds * self.sample_rate
        return stft.inverse(spectrum * gain.where(during, 1).to(noisy), noisy.shape[-1])


def at_16_khz(name):
    """A bundled model inside a plain module, so that it takes the route through resampling."""
    return torch.nn.Sequential(torchse.load(name))
