"""A gain for each bin from the tracked noise and the decision-directed SNR, offline or as a stream."""

import math
from typing import ClassVar

import torch
from torch import Tensor

from torchse.enhancers.settings import setting
from torchse.enhancers.spectral import Spectral
from torchse.enhancers.streaming import Frames
from torchse.estimators import snr
from torchse.estimators.noise import Tracker, track
from torchse.transforms.stft import power

State = tuple[Tracker | None, Tensor | None]


class Statistical(Spectral):
    """A subclass names its gain `rule`.

    Settings:
        lookahead: run the recursions backwards too. Without it, `forward` gives what `stream` gives.
        alpha: the weight of the last frame's estimate in the a-priori SNR.
        least_prior: the floor of the a-priori SNR ξ, as a ratio of powers. Higher leaves smoother noise.
        most_posterior: the cap on the a-posteriori SNR γ, as a ratio of powers.
        most_gain: the cap on the gain, as a ratio of magnitudes.
        low_cut: the frequency in Hz under which there is no speech to keep.
    """

    max_attenuation: float = setting(25.0, 0, math.inf)
    any_rate: bool = setting(True, unsaved=False)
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
        ceiling = torch.where(self.frequencies() < self.low_cut, 0, self.most_gain)
        self.ceiling: Tensor
        self.register_buffer("ceiling", ceiling, persistent=False)

    def gain(self, noisy: Tensor, noise: Tensor, frames: Tensor | None = None) -> Tensor:
        posterior = snr.posterior_snr(noisy, noise, self.most_posterior)
        gain = snr.decision_directed_both_ways(
            posterior, type(self).rule, self.alpha, self.least_prior, self.piece
        )
        return self.refine(gain, posterior, noise)

    def refine(self, gain: Tensor, posterior: Tensor, noise: Tensor) -> Tensor:
        """The final gain from the rule's, frame by frame."""
        return torch.minimum(gain, self.ceiling)

    def causal(self, noise: Tensor | None, noise_power: Tensor | None = None) -> Frames:
        shape = None if noise is None else self.noise_power(noise)

        def step(spectrum: Tensor, state: State) -> tuple[Tensor, State]:
            (tracker, last), heard = state, power(spectrum)
            if noise_power is None:
                tracked, tracker = track(heard, tracker, self.noise_decay)
                tracked = tracked if shape is None else self._informed(tracked, shape)
            else:
                tracked = self._per_frame(noise_power)
            posterior = snr.posterior_snr(heard, tracked, self.most_posterior)
            gain, last = snr.decision_directed(posterior, type(self).rule, self.alpha, self.least_prior, last)
            return spectrum * self.refine(gain, posterior, tracked), (tracker, last)

        return Frames(self.stft, step, (None, None))
