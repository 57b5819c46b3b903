"""The network behind `default`: noisy spectra `(batch, frames, bins, 2)` in, filtered spectra out."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from torchse.enhancers.band_lstm import features
from torchse.enhancers.band_lstm.features import BANDS, BINS
from torchse.enhancers.band_lstm.layers import times
from torchse.enhancers.band_lstm.stage import Stage, Verdict
from torchse.enhancers.band_lstm.top import TOP_BINS, TopBands
from torchse.estimators.smoothing import smooth
from torchse.transforms.stft import SILENT_POWER

# Noise is mild if, over the last 5 s, nearly all the power from 190 Hz to the filter's top was kept.
VOICE_BIN, SHARE_DECAY, MILD_POWER = 6, 0.997, 8
FOLLOWED = slice(141, 230)  # without top bands, what is above 8 kHz takes the gain of 4.4 to 7.2 kHz


class State(NamedTuple):
    """All that the causal network remembers. Zeros start a recording."""

    frame: Tensor  # (batch, 1, filter_bins + 1, 2)
    means: Tensor  # (batch, 1, BANDS + 2)
    energies: Tensor  # (batch, 1, 2): kept and heard
    top_means: Tensor  # (batch, 1, TOP_BINS + 1)
    full_hidden: Tensor  # (1, batch, full_size)
    full_cell: Tensor
    group_hidden: Tensor  # (1, batch * GROUPS, group_size)
    group_cell: Tensor


class Heard(NamedTuple):
    """A spectrum as the network takes it in. All are `(batch, frames, ...)`."""

    spectrum: Tensor
    low: Tensor  # its bins under 8 kHz, with zeros for any that the rate lacks
    bands: Tensor
    taps: tuple[Tensor, Tensor]
    ratios: Tensor
    phases: Tensor


class BandNetwork(Stage):
    """A causal stage, then later stages that read it backwards and forwards in turn, and the top bands.

    Args:
        later: the `(full_size, group_size)` of each later stage.
        top_size: the width of the network for the bands above 8 kHz, or 0 for none.
    """

    def __init__(
        self,
        full_size: int,
        group_size: int,
        filter_bins: int,
        later: Sequence[tuple[int, int]],
        top_size: int,
    ) -> None:
        super().__init__(full_size, group_size, filter_bins)
        self.shapes: Tensor
        self.turn: Tensor
        self.register_buffer("shapes", features.band_shapes(), persistent=False)
        # A hop of half a window turns bin k by k half-turns.
        self.register_buffer("turn", (-1.0) ** torch.arange(filter_bins)[:, None], persistent=False)
        widths = [group_size, *(sizes[1] for sizes in later)]
        self.later = nn.ModuleList(Stage(*sizes, filter_bins, widths[n]) for n, sizes in enumerate(later))
        self.top = TopBands(top_size) if top_size else None

    def start(self, batch: int) -> State:
        shapes = (self.filter_bins + 1, 2), (BANDS + 2,), (2,), (TOP_BINS + 1,)
        return State(*(self.shapes.new_zeros(batch, 1, *shape) for shape in shapes), *self.memory(batch))

    def profile(self, noise: Tensor) -> Tensor:
        """The shape `(batch, 1, BANDS)` of a noise sample's spectrum at any level, or zeros for silence."""
        bands = features.band_power(_low(noise), self.shapes).mean(1, keepdim=True)
        return torch.log(bands + SILENT_POWER) * bands.sum(-1, keepdim=True).sign()

    def forward(
        self, spectrum: Tensor, state: State, profile: Tensor | None = None, strength: float = 1.0
    ) -> tuple[Tensor, State]:
        """The causally filtered spectrum and the next state. See `softened` for `strength`."""
        heard, verdict, state = self.listen(spectrum, state, profile)
        return self.filtered(heard, verdict, state, strength)

    def listen(
        self, spectrum: Tensor, state: State, profile: Tensor | None, precision: torch.dtype | None = None
    ) -> tuple[Heard, Verdict, State]:
        """The causal stage. `precision` is that of its layers, if lower than the spectrum's."""
        low = _low(spectrum)
        bands, lowest = features.band_power(low, self.shapes), low[:, :, : self.filter_bins + 1]
        ratios, means = features.ratios(bands, state.means, profile)
        taps = features.taps(lowest, state.frame, self.turn)
        heard = Heard(spectrum, low, bands, taps, ratios, features.phases(*taps))
        with _autocast(spectrum, precision):
            verdict, memory = self.judge(ratios.transpose(0, 1), heard.phases.transpose(0, 1), state[4:])
        return heard, verdict, State(lowest[:, -1:], means, state.energies, state.top_means, *memory)

    def revise(
        self, heard: Heard, verdict: Verdict, frames: Tensor, precision: torch.dtype | None = None
    ) -> Verdict:
        """The later stages, on whole recordings of `frames` `(batch,)`, past which they are padding."""
        count, batch = verdict.logits.shape[:2]
        time = torch.arange(count, device=frames.device)[:, None]
        rows = (
            torch.where(time < frames, frames - 1 - time, time) * batch + torch.arange(batch).to(time)
        ).flatten()

        def turned(values: Tensor) -> Tensor:
            """Each item backwards from its own end, with its padding left where it is."""
            return values.flatten(0, 1).index_select(0, rows).view(values.shape)

        bands = turned(heard.bands.transpose(0, 1)).transpose(0, 1)
        from_the_end = features.ratios(bands, self.start(batch).means, None)[0]
        phases = heard.phases.transpose(0, 1).contiguous()
        for number, stage in enumerate(self.later):
            assert isinstance(stage, Stage)
            verdict, phases = Verdict(*map(turned, verdict)), turned(phases)
            ratios = (heard.ratios if number % 2 else from_the_end).transpose(0, 1)
            told = torch.cat([ratios[..., :2], 4 * verdict.logits.sigmoid()[..., None] - 2], -1)
            with _autocast(told, precision):
                verdict, _ = stage.judge(told, phases, stage.memory(batch), verdict)
        return Verdict(*map(turned, verdict)) if len(self.later) % 2 else verdict

    def filtered(
        self, heard: Heard, verdict: Verdict, state: State, strength: float = 1.0, both_ways: bool = False
    ) -> tuple[Tensor, State]:
        """The spectrum after a verdict's filter and gains, and those of the top bands."""
        gains = verdict.logits.transpose(0, 1).to(heard.low.dtype).sigmoid().contiguous()
        gain, lowest = times(gains, self.shapes), _filter(*heard.taps, verdict.filters.permute(1, 0, 3, 2))
        if strength != 1:
            gain, energies = self.softened(gain, heard.taps, lowest, state.energies, strength)
            state = state._replace(energies=energies)
        if (bins := heard.spectrum.shape[2]) <= BINS:
            gain = gain[..., :bins]
        elif self.top is None:
            gain = torch.cat([gain, gain[..., FOLLOWED].mean(-1, True).expand(-1, -1, bins - BINS)], -1)
        else:
            held = min(bins - BINS, TOP_BINS)
            top, means = self.top(
                heard.spectrum[:, :, BINS:], heard.bands, gains, state.top_means[..., : held + 1], both_ways
            )
            gain, state = (
                torch.cat([gain, top], -1),
                state._replace(top_means=pad(means, (0, TOP_BINS - held))),
            )
        # The filter is under the gain, so that a closed band stays closed.
        parts = (torch.cat([lowest[n], heard.spectrum[:, :, self.filter_bins :, n]], -1) for n in (0, 1))
        return torch.stack([part.mul_(gain) for part in parts], -1), state

    def softened(
        self, gain: Tensor, taps: Sequence[Tensor], after: Sequence[Tensor], energies: Tensor, strength: float
    ) -> tuple[Tensor, Tensor]:
        """Scale each bin's attenuation in dB: by `strength` in loud noise, and towards 1 in mild noise.

        In loud noise, deep cuts take weak speech with them, which costs a recogniser words.
        """
        heard, passed = ((x * x).addcmul_(y, y) for x, y in ([tap[:, :, 0] for tap in taps], after))
        ratio = passed / heard.add(passed, alpha=1e-6).add_(SILENT_POWER)
        total = (gain * gain * pad(ratio, (0, BINS - self.filter_bins), value=1)).clamp_(1e-8, 1.0)
        voice = torch.stack([heard * total[..., : self.filter_bins], heard], -2)[..., VOICE_BIN:]
        energies = smooth(voice.sum(-1), SHARE_DECAY, energies)
        mildness = (energies[..., :1] / (energies[..., 1:] + SILENT_POWER)).clamp_min(0.01) ** MILD_POWER
        return gain * (total.log() * ((1 - mildness) * ((strength - 1) / 2))).exp_(), energies[:, -1:]


def _low(spectrum: Tensor) -> Tensor:
    missing = BINS - spectrum.shape[-2]
    return pad(spectrum, (0, 0, 0, missing)) if missing > 0 else spectrum[..., :BINS, :]


def _filter(real: Tensor, imaginary: Tensor, filters: Tensor) -> list[Tensor]:
    """The real and imaginary parts `(batch, frames, filter_bins)` of the filtered low bins."""
    along, across = filters.contiguous().to(real.dtype).tanh().chunk(2, 2)
    return [
        real[:, :, 0].add((along * real).addcmul_(across, imaginary, value=-1).sum(2), alpha=0.5),
        imaginary[:, :, 0].add((along * imaginary).addcmul_(across, real).sum(2), alpha=0.5),
    ]


def _autocast(like: Tensor, precision: torch.dtype | None) -> AbstractContextManager[object]:
    return torch.autocast(like.device.type, precision) if precision else nullcontext()
