"""A gain for each bin from the tracked noise and the decision-directed SNR, offline or as a stream."""

import math
from typing import Any, ClassVar

import torch
from torch import Tensor

from torchse.enhancers.settings import setting
from torchse.enhancers.spectral import Spectral
from torchse.enhancers.streaming import BlockProcessor, Frames, Stream
from torchse.estimators import snr
from torchse.estimators.noise import Tracker, track
from torchse.transforms.stft import power

State = tuple[Tracker | None, Tensor | None]


class Statistical(Spectral):
    """A subclass names its gain `rule`.

    Settings:
        lookahead: run the recursions backwards too. Without it, `forward` gives what `stream` gives.
        alpha: the weight of the last frame's estimate in the a-priori SNR.
        least_prior, most_posterior, most_gain: bounds on ξ, γ and the gain, as ratios.
        low_cut: the frequency in Hz under which there is no speech to keep.
    """

    max_attenuation: float = setting(25.0, 0, math.inf)
    paired: bool = setting(True)
    lookahead: bool = setting(True)
    alpha: float = setting(0.96, 0, 1)
    least_prior: float = setting(10**-2.5, 1e-6, 1)
    most_posterior: float = setting(1e6, 1, 1e6)
    most_gain: float = setting(1.0, 1, math.inf)
    low_cut: float = setting(50.0, 0, 1000)

    learns: ClassVar[bool] = False
    piece: ClassVar[int] = 48  # frames
    rule: ClassVar[snr.Rule]

    def build(self) -> None:
        super().build()
        hertz = torch.linspace(0, self.sample_rate / 2, self.stft.bins)
        self.ceiling: Tensor
        self.register_buffer(
            "ceiling", torch.where(hertz < self.low_cut, 0, self.most_gain), persistent=False
        )

    def gain(self, noisy: Tensor, noise: Tensor, frames: Tensor | None = None) -> Tensor:
        posterior = snr.posterior_snr(noisy, noise, self.most_posterior)
        gain = snr.decision_directed_both_ways(
            posterior, type(self).rule, self.alpha, self.least_prior, self.piece
        )
        return self.refine(gain, posterior, noise)

    def refine(self, gain: Tensor, posterior: Tensor, noise: Tensor) -> Tensor:
        """The final gain from the rule's, frame by frame."""
        return torch.minimum(gain, self.ceiling)

    def processor(self, noise: Tensor | None, **extras: Any) -> BlockProcessor:
        return super().processor(noise, **extras) if self.lookahead else self._causal(noise, **extras)

    def stream(self, noise: Tensor | None = None, max_attenuation: float | None = None) -> Stream:
        return self._stream(self._causal(self._noise_sample(noise)), max_attenuation)

    def _causal(self, sample: Tensor | None, **extras: Any) -> Frames:
        known, shape = self._known(**extras), self._shape(sample)

        def step(spectrum: Tensor, state: State) -> tuple[Tensor, State]:
            (tracker, last), noisy, noise = state, power(spectrum), known
            if noise is None:
                noise, tracker = track(noisy, tracker, self.noise_decay)
                noise = self._informed(noise, shape)
            posterior = snr.posterior_snr(noisy, noise, self.most_posterior)
            gain, last = snr.decision_directed(posterior, type(self).rule, self.alpha, self.least_prior, last)
            return spectrum * self.refine(gain, posterior, noise), (tracker, last)

        return Frames(self.stft, step, (None, None))
