"""A model with everything that a user chose, ready for recordings at any rate."""

from dataclasses import dataclass, field, replace

import torch
from torch import Tensor

from torchse import audio
from torchse.audio.header import Header
from torchse.enhancers.base import NOISE_SECONDS, Enhancer
from torchse.enhancers.streaming import Frames
from torchse.enhancers.streams import dry_share
from torchse.errors import InputError, unknown
from torchse.recording import batches
from torchse.recording.channels import MODES
from torchse.recording.pieces import MOST_SAMPLES, Recording, Setup, Span


@dataclass(frozen=True, eq=False)
class Cleaner:
    """May be used from several threads at once.

    Args:
        max_attenuation: the most, in dB, that is taken away. `None` leaves it to the model.
        channels: `linked` gives all channels one gain, `apart` each its own, and `auto` shares a gain so far
            as they carry the same voice.
        keep: spans in seconds that are left untouched.
        residual: give what was removed, in place of what is left.
        noise, noise_rate: see `with_noise`.
    """

    model: Enhancer
    max_attenuation: float | None = None
    channels: str = "auto"
    keep: tuple[Span, ...] = ()
    residual: bool = False
    noise: Tensor | None = None
    noise_rate: int = 0
    _setups: dict[tuple[int, bool], Setup] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        if self.channels not in MODES:
            raise unknown("choice of channels", str(self.channels), MODES)
        dry_share(self.max_attenuation or 0)
        if not getattr(self.model, "fitted", True):
            raise InputError(f"this {self._name} has no weights: call fit, or use torchse.load")

    def with_noise(self, sample: Tensor, sample_rate: int) -> "Cleaner":
        """Add a sample `(channels, time)` of the noise alone.

        In a recording with as many channels, each gets its own. Otherwise all get the loudest.
        """
        if not self.model.uses_noise_sample:
            raise InputError(f"{self._name} makes no use of a noise sample: train it on that noise instead")
        sample = sample[:, : min(NOISE_SECONDS * sample_rate, MOST_SAMPLES // max(len(sample), 1))]
        if not sample.numel() or not _swings(sample).any():
            raise InputError("the noise sample is silent")
        cleaner = replace(self, noise=sample.cpu().clone(), noise_rate=sample_rate)
        cleaner._setup(sample_rate, False)  # the model's own objections, while the sample can be named
        return cleaner

    def recording(self, header: Header, ceiling: float | None = None) -> Recording:
        """A new recording. `ceiling` is the magnitude at which its output would clip."""
        rate = header.sample_rate
        if self.noise is not None and self.noise_rate < rate:
            if self.noise_rate < self.model.sample_rate:
                raise InputError(
                    f"the noise sample is at {self.noise_rate} Hz, so it says nothing"
                    f" of this file's noise above {self.noise_rate / 2:g} Hz"
                )
            rate = self.noise_rate  # the model gets the band that the sample knows
        each = self.noise is not None and len(self.noise) == header.channels > 1
        each &= self.model.noise_per_row or self.model.lookahead  # or its stream takes one for all
        return Recording(header, self._setup(rate, each), ceiling, self.channels, self.keep, self.residual)

    def batch_samples(self) -> int:
        """How many samples, over all recordings and channels, to hand to the model at once."""
        return batches.batch_samples(self.model)

    @property
    def _name(self) -> str:
        return type(getattr(self.model, "module", self.model)).__name__

    @torch.no_grad()
    def _setup(self, rate: int, each_channel: bool) -> Setup:
        if setup := self._setups.get((rate, each_channel)):
            return setup
        model, noise = self.model.at_rate(rate), self.noise
        if not (setup := self._setups.get((model.sample_rate, each_channel))):
            if noise is not None:
                # The loudest channel, since a mean would cancel noise that is out of phase.
                noise = noise if each_channel else noise[_swings(noise).argmax()]
                noise = audio.resample(noise, self.noise_rate, model.sample_rate)
                noise = noise.to(model.anchor.dtype).to(model.anchor.device)
            limit = model.max_attenuation if self.max_attenuation is None else self.max_attenuation
            causal = isinstance(model.blocks(None if each_channel else noise, limit).processor, Frames)
            setup = Setup(model, noise, limit, causal)
            setup = self._setups.setdefault((model.sample_rate, each_channel), setup)
        return self._setups.setdefault((rate, each_channel), setup)


def _swings(signals: Tensor) -> Tensor:
    return signals.amax(-1) - signals.amin(-1)
