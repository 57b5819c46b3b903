"""What a model did to a recording, measured bin by bin from its input and what it removed."""

import numpy as np
import torch
from torch import Tensor

from torchse.enhancers.streaming import Frames
from torchse.transforms.stft import STFT, power

FRAME_SECONDS = 0.032
TOP_BAND = (0.55, 0.9)  # of the highest frequency that both rates hold; the resampler rolls off above it
REST_WEIGHT = 1e-5  # of the lower bins, which decide where the top band is empty, as in telephone speech
TINY = 1e-30


class Gains:
    """Gives all channels one complex gain, and follows the share that is removed from the top band.

    Gains are kept as the share that is removed, `1 - gain`, so that removing nothing is exact.
    """

    def __init__(self, model_rate: int, sample_rate: int, like: Tensor) -> None:
        stft = STFT(2 * round(FRAME_SECONDS * model_rate / 2)).to(like)
        self.frames = Frames(stft, self._step)
        self.frame_rate = model_rate / stft.hop_length
        position = torch.linspace(0, model_rate / min(model_rate, sample_rate), stft.bins)
        self.weights = torch.where((position > TOP_BAND[0]) & (position < TOP_BAND[1]), 1, REST_WEIGHT).to(
            like
        )
        self.top = np.zeros(0, np.float32)  # a share for each frame; frame n is centred on n / frame_rate

    def link(self, noisy: Tensor, removed: Tensor, last: bool) -> Tensor:
        """Take the next `(channels, time)` of both, and give the ready part of what the one gain removes."""
        return self.frames.push(torch.cat([noisy, removed]), last)[: len(noisy)]

    def top_share(self, start: int, like: Tensor, rate: int) -> Tensor:
        """The top band's share for the samples of `like`, which begin at `start`, once they are linked."""
        if not like.shape[-1]:
            return like.new_zeros(0)
        frames = np.arange(start, start + like.shape[-1]) * (self.frame_rate / rate)
        first = min(int(frames[0]), len(self.top) - 1)
        near = self.top[first : int(frames[-1]) + 2]
        return torch.from_numpy(np.interp(frames, first + np.arange(len(near)), near)).to(like)

    def _step(self, spectra: Tensor, state: None) -> tuple[Tensor, None]:
        # Each frame is brought to one level, so that no square leaves the range of float32.
        level = torch.view_as_real(spectra).abs().amax((0, 2, 3)).clamp_min(TINY)[:, None]
        noisy, removed = (spectra * level.reciprocal()).chunk(2)
        cross, energy = (removed * noisy.conj()).sum(0), power(noisy).sum(0)
        top = (cross.real @ self.weights) / (energy @ self.weights).clamp_min(TINY)
        self.top = np.concatenate([self.top, top.clamp(0, 1).float().cpu().numpy()])
        if len(noisy) == 1:
            return spectra[1:], None
        return noisy * (cross / energy.clamp_min(TINY) * level), None
