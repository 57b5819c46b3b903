"""`default`: a small causal network on the short-time spectrum."""

import copy
from typing import Any, ClassVar, Self

import torch
from torch import Tensor

from torchse.enhancers.band_lstm.network import BandNetwork, State
from torchse.enhancers.base import Enhancer
from torchse.enhancers.settings import setting
from torchse.enhancers.streaming import Frames, Stream
from torchse.transforms.stft import STFT, frame_length

CACHED_FRAMES = 1536  # whose activations stay in a processor's cache


class BandLSTM(Enhancer):
    """Filters each 32 ms frame from that frame and the past alone.

    Settings:
        full_size, group_size: the widths of the LSTM over all bands, and of the one that groups share.
        filter_bins: how many of the lowest bins get a complex filter.
        strength: the factor on attenuation in dB where noise is loud. Training uses 1; less spares speech.
        steps, batch_size, clip_seconds, learning_rate: training. The defaults adapt a trained model.
        pool_seconds: how much speech, and how much noise, training holds in memory.
        recorded_noise: the share of noise sources that are drawn from the given noise; the rest are made up.
        waveform_weight, perceptual_weight: of those losses, beside the spectral error.
    """

    sample_rate: int = setting(16000, 4000, 384000)
    full_size: int = setting(192, 2, 1024)
    group_size: int = setting(48, 1, 256)
    filter_bins: int = setting(48, choices=tuple(range(0, 61, 6)))
    strength: float = setting(0.65, 0.1, 2)
    steps: int = setting(600, 1, 10**8)
    batch_size: int = setting(16, 1, 4096)
    clip_seconds: float = setting(3.0, 0.5, 60)
    learning_rate: float = setting(5e-4, 0, 1)
    pool_seconds: float = setting(1200.0, 1, 10**6)
    recorded_noise: float = setting(0.75, 0, 1)
    waveform_weight: float = setting(0.01, 0, 100)
    perceptual_weight: float = setting(0.15, 0, 100)

    tied: ClassVar[tuple[str, ...]] = ()
    group_blocks: ClassVar[int] = 2  # an LSTM is faster on many rows

    def build(self) -> None:
        super().build()
        self.stft = STFT(frame_length(self.sample_rate))
        self.network = BandNetwork(self.full_size, self.group_size, self.filter_bins)

    def at_rate(self, sample_rate: int) -> Self:
        twin = copy.copy(self)
        twin._modules = {**self._modules, "stft": STFT(frame_length(sample_rate)).to(self.anchor)}
        twin.sample_rate = sample_rate
        return twin

    def processor(self, noise: Tensor | None, **extras: Any) -> Frames:
        return self.causal(noise)

    def causal(self, noise: Tensor | None) -> Frames:
        profile = None if noise is None else self.network.profile(torch.view_as_real(self.stft(noise[None])))

        def step(spectrum: Tensor, state: State | None) -> tuple[Tensor, State]:
            state = state or self.network.start(len(spectrum))
            filtered, state = self.network(
                torch.view_as_real(spectrum), state, profile, strength=self.strength
            )
            return torch.view_as_complex(filtered), state

        return Frames(self.stft, step, most_frames=CACHED_FRAMES if self.anchor.is_cpu else None)

    def stream(self, noise: Tensor | None = None, max_attenuation: float | None = None) -> Stream:
        return self.blocks(noise, max_attenuation)

    def training_estimates(self, noisy: Tensor, sample: Tensor | None = None) -> Tensor:
        """Each stage's output `(stages, batch, time)`. A row of zeros in the noise `sample` means none."""
        device = noisy.device.type
        precision = torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else None
        with torch.autocast(device, enabled=False):
            profile = None
            if sample is not None:
                profile = self.network.profile(torch.view_as_real(self.stft(sample)))
                profile = profile * sample.any(-1)[:, None, None]
            spectrum = torch.view_as_real(self.stft(noisy))
            filtered, _ = self.network(spectrum, self.network.start(len(noisy)), profile, precision)
            return self.stft.inverse(torch.view_as_complex(filtered), noisy.shape[-1])[None]
