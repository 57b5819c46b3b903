r"""A model and a loss of your own. From this folder, with pairs in the folders `clean` and `noisy`:

torchse train --config-dir conf model=masker loss=snr optimizer=radam \
  data.clean=clean data.noisy=noisy output=masker.safetensors
torchse enhance noisy -o cleaned --model masker.safetensors --model-class masker.Masker
"""

import torch
from torch import nn

from torchse.transforms import STFT


class Masker(nn.Module):
    """A GRU masks the short-time spectrum. Any module from (batch, time) to (batch, time) will do."""

    sample_rate = 16000

    def __init__(self, hidden):
        super().__init__()
        self.stft = STFT(512)
        self.gru = nn.GRU(self.stft.bins, hidden, batch_first=True)
        self.head = nn.Linear(hidden, self.stft.bins)

    def forward(self, noisy):
        spectrum = self.stft(noisy)  # (batch, frames, bins)
        level = (spectrum.abs() + 1e-6).log()
        states, _ = self.gru(level - level.mean(1, keepdim=True))
        return self.stft.inverse(spectrum * self.head(states).sigmoid(), noisy.shape[-1])


def negative_snr(estimate, clean, most):
    """In dB, of which no more than `most` count."""
    error, power = (estimate - clean).square().mean(-1), clean.square().mean(-1) + 1e-10
    return 10 * torch.log10(error / power + 10 ** (-most / 10)).mean()
