"""`default`: a small recurrent network on the short-time spectrum."""

import copy
from contextlib import nullcontext
from itertools import repeat
from typing import Any, ClassVar, Self

import torch
from torch import Tensor

from torchse.enhancers.band_lstm.features import BINS
from torchse.enhancers.band_lstm.network import BandNetwork, State
from torchse.enhancers.base import Enhancer
from torchse.enhancers.settings import setting
from torchse.enhancers.streaming import BlockProcessor, Frames
from torchse.errors import InputError
from torchse.transforms.stft import STFT, frame_length

CACHED_FRAMES = 1536  # whose activations stay in a processor's cache


class BandLSTM(Enhancer):
    """Filters each 32 ms frame, at any sample rate. A causal stage streams; later ones look ahead on files.

    Settings:
        lookahead: run the later stages too. Without it, `forward` gives what `stream` gives.
        strength: the factor on attenuation in dB where noise is loud. Training uses 1; less spares speech.
        full_size, group_size: the causal stage's widths: of its LSTM over all bands, and of the one that
            groups of bands share.
        later_stages, later_full_size, later_group_size: how many stages read the causal one, backwards
            and forwards in turn, and their widths.
        top_size: the width of the network above 8 kHz. With 0, that band follows the one below.
        filter_bins: how many of the lowest bins get a complex filter.
        steps, batch_size, clip_seconds, learning_rate: training. The defaults adapt a trained model.
        top_only: train only the network above 8 kHz, which needs a `sample_rate` above 16 kHz.
        pool_seconds: has no effect, since training draws on the whole corpus. Model files hold it.
        recorded_noise: the share of noise sources that are drawn from the given noise; the rest are made up.
        waveform_weight, perceptual_weight: of those losses, beside the spectral error.

    >>> import torchse
    >>> model = torchse.load("default", sample_rate=48000)
    >>> model(torch.randn(2, 48000)).shape
    torch.Size([2, 48000])
    """

    sample_rate: int = setting(16000, 4000, 384000)
    lookahead: bool = setting(True)
    strength: float = setting(0.8, 0.1, 2)
    full_size: int = setting(192, 2, 1024)
    group_size: int = setting(48, 1, 256)
    later_stages: int = setting(2, 0, 6, unsaved=0)
    later_full_size: int = setting(192, 2, 1024)
    later_group_size: int = setting(48, 1, 256)
    top_size: int = setting(64, 0, 1024, unsaved=0)
    filter_bins: int = setting(48, choices=tuple(range(0, 61, 6)))
    steps: int = setting(360, 1, 10**8)
    batch_size: int = setting(12, 1, 4096)
    clip_seconds: float = setting(3.0, 0.5, 60)
    learning_rate: float = setting(5e-4, 0, 1)
    top_only: bool = setting(False)
    pool_seconds: float = setting(1200.0, 1, 10**6)
    recorded_noise: float = setting(0.75, 0, 1)
    waveform_weight: float = setting(0.01, 0, 100)
    perceptual_weight: float = setting(0.15, 0, 100)

    tied: ClassVar[tuple[str, ...]] = ()
    group_blocks: ClassVar[int] = 2  # an LSTM is faster on many rows
    noise_per_row: ClassVar[bool] = True

    def build(self) -> None:
        super().build()
        self.stft = STFT(frame_length(self.sample_rate))
        later = [(self.later_full_size, self.later_group_size)] * self.later_stages
        self.network = BandNetwork(self.full_size, self.group_size, self.filter_bins, later, self.top_size)

    def at_rate(self, sample_rate: int) -> Self:
        twin = copy.copy(self)
        twin._modules = {**self._modules, "stft": STFT(frame_length(sample_rate)).to(self.anchor)}
        twin.sample_rate = sample_rate
        return twin

    def denoise(self, noisy: Tensor, lengths: Tensor, noise: Tensor | None) -> Tensor:
        profile = self._profile(noise)
        rows = (
            max(2 * CACHED_FRAMES * self.stft.hop_length // noisy.shape[-1], 2)
            if noisy.is_cpu
            else len(noisy)
        )
        profiles = repeat(None) if profile is None else profile.expand(len(noisy), -1, -1).split(rows)
        return torch.cat(list(map(self._looking_ahead, noisy.split(rows), lengths.split(rows), profiles)))

    def _looking_ahead(self, noisy: Tensor, lengths: Tensor, profile: Tensor | None) -> Tensor:
        network, spectrum = self.network, torch.view_as_real(self.stft(noisy))
        heard, verdict, state = network.listen(spectrum, network.start(len(noisy)), profile)
        verdict = network.revise(heard, verdict, self.stft.frames(lengths))
        filtered, _ = network.filtered(heard, verdict, state, self.strength, both_ways=True)
        return self.stft.inverse(torch.view_as_complex(filtered), noisy.shape[-1])

    def causal(self, noise: Tensor | None) -> Frames:
        profile = self._profile(noise)

        def step(spectrum: Tensor, state: State | None) -> tuple[Tensor, State]:
            state = state or self.network.start(len(spectrum))
            filtered, state = self.network(torch.view_as_real(spectrum), state, profile, self.strength)
            return torch.view_as_complex(filtered), state

        return Frames(self.stft, step, most_frames=CACHED_FRAMES if self.anchor.is_cpu else None)

    def processor(self, noise: Tensor | None, **extras: Any) -> BlockProcessor:
        return super().processor(noise) if self.later_stages else self.causal(noise)

    def training_estimates(self, noisy: Tensor, sample: Tensor | None = None) -> Tensor:
        """`(stages, batch, time)`: the stream's output, and the one that looks ahead, at full strength.

        A row of zeros in the noise `sample` `(batch, time)` means none. Only the layers heed autocast.
        """
        if self.top_only and not (self.top_size and self.stft.bins > BINS):
            raise InputError("top_only leaves nothing to train: it needs top_size, and a rate above 16 kHz")
        network, device = self.network, noisy.device.type
        precision = torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else None
        with torch.autocast(device, enabled=False):
            spectrum, start = torch.view_as_real(self.stft(noisy)), network.start(len(noisy))
            frames = torch.full(noisy.shape[:1], spectrum.shape[1], device=noisy.device)
            with torch.no_grad() if self.top_only else nullcontext():
                heard, first, state = network.listen(spectrum, start, self._profile(sample), precision)
                verdicts = [first]
                if self.later_stages:
                    verdicts.append(network.revise(heard, first, frames, precision))
            stages = [
                network.filtered(heard, each, state, both_ways=each is not first)[0] for each in verdicts
            ]
            return self.stft.inverse(torch.view_as_complex(torch.stack(stages)), noisy.shape[-1])

    def _profile(self, noise: Tensor | None) -> Tensor | None:
        if noise is None:
            return None
        return self.network.profile(torch.view_as_real(self.stft(torch.atleast_2d(noise))))
