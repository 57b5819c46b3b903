"""What Wiener, log-MMSE and SWDL share: a short-time spectrum at any rate, and the noise power in it."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import torch
from torch import Tensor

from torchse.enhancers.base import HIGHEST_RATE, LOWEST_RATE, Enhancer
from torchse.enhancers.settings import setting
from torchse.errors import InputError
from torchse.estimators import noise as tracking
from torchse.transforms.stft import STFT, WINDOWS, frame_length, power

WIDE_BAND_RATE = 16000


class Spectral(Enhancer):
    """A subclass writes `gain`. `forward` also takes `noise_power=`, which stands in for the tracker.

    Settings:
        frame_seconds: the length of a frame. Frames overlap by half.
        window: `sqrt_hann`, `hann` or `hamming`.
        oversampling: the transform is this many times the least power of two that holds a frame.
        any_rate: keep the bins of 16 kHz at every rate, so that a higher one only adds more. Without it,
            the model keeps to its own rate, and recordings are resampled.
        noise_decay: the share of its estimate that the noise tracker keeps at each frame.
        paired: with look-ahead, track two frames as one, which is faster.
        sample_trust: how far, from 0 to 1, a noise sample pulls the tracked noise towards its own shape,
            in frames where the two nearly agree.
    """

    sample_rate: int = setting(WIDE_BAND_RATE, LOWEST_RATE, HIGHEST_RATE)
    frame_seconds: float = setting(0.032, 0.004, 0.256)
    window: str = setting("sqrt_hann", choices=tuple(WINDOWS))
    oversampling: int = setting(1, choices=(1, 2, 4))
    any_rate: bool = setting(False)
    noise_decay: float = setting(0.9, 0, 1)
    sample_trust: float = setting(0.7, 0, 1)
    paired: bool = setting(False)

    noise_per_row: ClassVar[bool] = True
    extra_inputs: ClassVar[Mapping[str, int]] = {"noise_power": 2}

    def build(self) -> None:
        super().build()
        rate = WIDE_BAND_RATE if self.any_rate else self.sample_rate
        hop = round(self.frame_seconds * rate / 2)
        n_fft = self.oversampling << (2 * hop - 1).bit_length()
        self.base_bins = n_fft // 2 + 1  # those under 8 kHz, or all if the model keeps to its rate
        scale = frame_length(self.sample_rate) / frame_length(rate)
        self.stft = STFT(2 * round(hop * scale), n_fft=round(n_fft * scale), window=self.window)

    def denoise(
        self, noisy: Tensor, lengths: Tensor, noise: Tensor | None, noise_power: Tensor | None = None
    ) -> Tensor:
        spectrum = self.stft(noisy)
        heard = power(spectrum)
        tracked = self.track_noise(heard, noise) if noise_power is None else self._per_frame(noise_power)
        gain = self.gain(heard, tracked.expand_as(heard), self.stft.frames(lengths))
        return self.stft.inverse(spectrum * gain, noisy.shape[-1])

    def gain(self, noisy: Tensor, noise: Tensor, frames: Tensor) -> Tensor:
        """The gain, from the noisy and the noise power `(batch, frames, bins)` and each item's `frames`."""
        raise NotImplementedError

    def track_noise(self, noisy: Tensor, sample: Tensor | None = None) -> Tensor:
        """The noise power in the noisy power `(batch, frames, bins)`, with look-ahead and any sample."""
        tracked = tracking.track_both_ways(noisy, self.noise_decay, self.paired)
        return tracked if sample is None else self._informed(tracked, self.noise_power(sample))

    def noise_power(self, noise: Tensor) -> Tensor:
        """The mean power `(..., bins)` of steady noise `(..., time)`, for `forward`. Padding is left out."""
        frames = power(self.stft(noise.to(self.anchor)))
        samples = (noise != 0).flip(-1).cummax(-1).values.sum(-1, keepdim=True)
        return frames.sum(-2) * self.stft.hop_length / samples.clamp_min(1)

    def frequencies(self) -> Tensor:
        """Of the bins, in Hz."""
        return torch.linspace(0, self.sample_rate / 2, self.stft.bins)

    def at_rate(self, sample_rate: int) -> Self:
        if (
            not (self.any_rate and LOWEST_RATE <= sample_rate <= HIGHEST_RATE)
            or sample_rate == self.sample_rate
        ):
            return self
        settings: dict[str, Any] = {**self.settings, "sample_rate": int(sample_rate)}
        twin = type(self)(**settings).to(self.anchor)
        for ours, theirs in zip(self.parameters(), twin.parameters(), strict=True):
            theirs.requires_grad_(ours.requires_grad)  # which assigning would copy back to ours
        twin.load_state_dict(self.state_dict(keep_vars=True), assign=True)
        twin.fitted = self.fitted
        return twin.train(self.training)

    def _per_frame(self, noise_power: Tensor) -> Tensor:
        if noise_power.shape[-1] != self.stft.bins:
            raise InputError(f"noise_power must have {self.stft.bins} bins, not {noise_power.shape[-1]}")
        return noise_power[:, None]

    def _informed(self, tracked: Tensor, shape: Tensor) -> Tensor:
        return tracking.with_sample(tracked, shape, self.sample_trust, self.base_bins // 2)
