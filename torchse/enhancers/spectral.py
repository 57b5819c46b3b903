"""What Wiener, log-MMSE and SWDL share: a short-time spectrum, and the noise power in it."""

from typing import Any

from torch import Tensor

from torchse.enhancers.base import Enhancer, peak
from torchse.enhancers.settings import setting
from torchse.enhancers.streaming import BlockProcessor, Segments
from torchse.errors import InputError
from torchse.estimators import noise as tracking
from torchse.transforms.stft import STFT, WINDOWS, power


class Spectral(Enhancer):
    """A subclass writes `gain`. `forward` also takes `noise_power=`, which stands in for the tracker.

    Settings:
        frame_seconds, window: of the frames, which overlap by half.
        oversampling: the transform is this many times the least power of two that holds a frame.
        noise_decay: the share of its estimate that the noise tracker keeps at each frame.
        paired: with look-ahead, track two frames as one, which is faster.
        sample_trust: how far a noise sample pulls the shape of the tracked noise towards its own.
    """

    frame_seconds: float = setting(0.032, 0.004, 0.256)
    window: str = setting("sqrt_hann", choices=tuple(WINDOWS))
    oversampling: int = setting(1, choices=(1, 2, 4))
    noise_decay: float = setting(0.9, 0, 1)
    sample_trust: float = setting(0.4, 0, 1)

    paired: bool = setting(False)

    def build(self) -> None:
        super().build()
        size = 2 * round(self.frame_seconds * self.sample_rate / 2)
        self.stft = STFT(size, n_fft=self.oversampling << (size - 1).bit_length(), window=self.window)

    def gain(self, noisy: Tensor, noise: Tensor, frames: Tensor) -> Tensor:
        """The gain, from the noisy and the noise power `(batch, frames, bins)` and each item's `frames`."""
        raise NotImplementedError

    def noise_power(self, noise: Tensor) -> Tensor:
        """The mean power `(..., bins)` of steady noise `(..., time)`, for `forward`. Padding is left out."""
        frames = power(self.stft(noise.to(self.anchor)))
        samples = (noise != 0).flip(-1).cummax(-1).values.sum(-1, keepdim=True)
        return frames.sum(-2) * self.stft.hop_length / samples.clamp_min(1)

    def track_noise(self, noisy: Tensor, sample: Tensor | None = None) -> Tensor:
        """The noise power in the noisy power `(batch, frames, bins)`, with look-ahead and any sample."""
        tracked = tracking.track_both_ways(noisy, self.noise_decay, self.paired)
        return self._informed(tracked, self._shape(sample))

    def processor(self, noise: Tensor | None, **extras: Any) -> BlockProcessor:
        known = self._known(**extras)

        def denoise(noisy: Tensor, lengths: Tensor) -> Tensor:
            scale = peak(noisy)
            spectrum = self.stft(noisy / scale)
            heard = power(spectrum)
            if known is None:
                noise_power = self.track_noise(heard, noise)
            else:  # the rows are the batch, segment after segment
                noise_power = known.repeat(len(noisy) // len(known), 1, 1) / scale[..., None].square()
            gain = self.gain(heard, noise_power.expand_as(heard), self.stft.frames(lengths))
            return self.stft.inverse(spectrum * gain, noisy.shape[-1]) * scale

        return Segments(denoise, self.sample_rate)

    def _known(self, noise_power: Tensor | None = None) -> Tensor | None:
        """The true noise power as `(batch, 1, bins)`, if it was given."""
        if noise_power is None:
            return None
        if noise_power.shape[-1] != self.stft.bins:
            raise InputError(f"noise_power must have {self.stft.bins} bins, not {noise_power.shape[-1]}")
        return noise_power.to(self.anchor).reshape(-1, 1, self.stft.bins)

    def _shape(self, sample: Tensor | None) -> Tensor | None:
        return None if sample is None else self.noise_power(sample)

    def _informed(self, tracked: Tensor, shape: Tensor | None) -> Tensor:
        return tracked if shape is None else tracking.with_sample(tracked, shape, self.sample_trust)
