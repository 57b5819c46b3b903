"""The causal network behind `default`: noisy spectra in, filtered spectra out.

It works on real tensors `(batch, frames, bins, 2)`, so that it can be exported as it is.
"""

from contextlib import nullcontext
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import linear, pad, relu, relu_

from torchse.estimators.smoothing import smooth
from torchse.products import product

BINS = 257
LINEAR_BANDS, BANDS = 64, 96
GROUPS = 16
GROUP = BANDS // GROUPS
DECAY = 0.99  # of the running means: 1.6 s
# Noise is mild if, over the last 5 s, nearly all the power from 190 Hz to the filter's top was kept.
VOICE_BIN, SHARE_DECAY, MILD_POWER = 6, 0.997, 8
TINY = 1e-24


class State(NamedTuple):
    """All that the network remembers. Zeros start a recording."""

    frame: Tensor  # (batch, 1, filter_bins + 1, 2)
    means: Tensor  # (batch, 1, BANDS + 2)
    energies: Tensor  # (batch, 1, 2): kept and heard
    full_hidden: Tensor  # (1, batch, full_size)
    full_cell: Tensor
    group_hidden: Tensor  # (1, batch * GROUPS, group_size)
    group_cell: Tensor


def band_shapes() -> Tensor:
    """`(BANDS, BINS)`: single bins for the harmonics, then triangles on a log scale. Columns sum to 1."""
    top = torch.logspace(0, 1, BANDS - LINEAR_BANDS + 1, base=(BINS - 1) / (LINEAR_BANDS - 1)) * (
        LINEAR_BANDS - 1
    )
    centres = torch.cat([torch.arange(-1, LINEAR_BANDS - 1), top, torch.tensor([BINS])])[:, None]
    bins = torch.arange(BINS)
    rising = (bins - centres[:-2]) / (centres[1:-1] - centres[:-2])
    falling = (centres[2:] - bins) / (centres[2:] - centres[1:-1])
    return torch.minimum(rising, falling).relu()


def _times(rows: Tensor, matrix: Tensor, bias: Tensor | None = None) -> Tensor:
    """`rows @ matrix + bias`, by the fastest route if there are many rows and no gradient is wanted."""
    if torch.is_grad_enabled() or rows.numel() < 4096:
        return linear(rows, matrix.T, bias)
    return product(rows.flatten(0, -2), matrix, bias).unflatten(0, rows.shape[:-1])


class Linear(nn.Linear):
    def forward(self, rows: Tensor) -> Tensor:
        return _times(rows, self.weight.T, self.bias)


class BandNetwork(nn.Module):
    """One LSTM over all bands, then one that groups of six bands share.

    It gives a real gain for each band, and for each of the lowest `filter_bins` a complex filter over
    the bin, its two neighbours and the frame before.
    """

    def __init__(self, full_size: int, group_size: int, filter_bins: int) -> None:
        super().__init__()
        self.filter_bins = filter_bins
        self.shapes: Tensor
        self.turn: Tensor
        self.register_buffer("shapes", band_shapes(), persistent=False)
        # A hop of half a window turns bin k by k half-turns.
        self.register_buffer("turn", (-1.0) ** torch.arange(filter_bins)[:, None], persistent=False)
        self.encode = Linear(3 * 2 * GROUP, group_size)
        self.encode_phase = Linear(4 * GROUP, group_size, bias=False)
        self.place = nn.Parameter(0.1 * torch.randn(GROUPS * group_size))
        self.gather = Linear(GROUPS * group_size, full_size)
        self.full = nn.LSTM(full_size, full_size)
        self.scatter = Linear(full_size, GROUPS * group_size)
        self.combine = Linear(group_size, group_size)
        self.group = nn.LSTM(group_size, group_size)
        self.squeeze = Linear(GROUPS * group_size, full_size // 2)
        self.spread = Linear(full_size // 2, GROUPS * group_size)
        self.decode = Linear(group_size, 2 * group_size)
        self.gain_head = Linear(2 * group_size, GROUP)
        self.filter_head = Linear(2 * group_size, 8 * GROUP)
        nn.init.zeros_(self.filter_head.weight)
        nn.init.zeros_(self.filter_head.bias)

    def start(self, batch: int) -> State:
        zeros = self.shapes.new_zeros
        full = [zeros(1, batch, self.full.hidden_size) for _ in range(2)]
        group = [zeros(1, batch * GROUPS, self.group.hidden_size) for _ in range(2)]
        frame, means = zeros(batch, 1, self.filter_bins + 1, 2), zeros(batch, 1, BANDS + 2)
        return State(frame, means, zeros(batch, 1, 2), *full, *group)

    def band_power(self, spectrum: Tensor) -> Tensor:
        """`(..., BANDS)`, with a floor 90 dB under the frame, where rounding errors start."""
        real, imaginary = _low(spectrum).unbind(-1)
        bands = _times((real * real).addcmul_(imaginary, imaginary), self.shapes.T)
        return bands + 1e-9 * bands.sum(-1, keepdim=True)

    def profile(self, noise: Tensor) -> Tensor:
        """The shape `(batch, 1, BANDS)` of a noise sample's spectrum, whatever its level."""
        return torch.log(self.band_power(noise).mean(1, keepdim=True) + TINY)

    def features(self, spectrum: Tensor, means: Tensor, profile: Tensor | None) -> tuple[Tensor, Tensor]:
        """Three ratios a band: to the recent level, to the band's own past, and to the noise sample."""
        bands = self.band_power(spectrum)
        total = bands.sum(-1, keepdim=True)
        sounding = (total > 1e3 * TINY).to(bands.dtype)  # digital silence counts for nothing
        level = torch.log(bands + TINY)
        means = smooth(torch.cat([level * sounding, total, sounding], -1), DECAY, means)
        past, loudness = (means[..., :-1] / (means[..., -1:] + TINY)).split([BANDS, 1], -1)
        over_sample = torch.zeros_like(level) if profile is None else level - profile
        over_sample = over_sample - over_sample.mean(-1, keepdim=True)
        ratios = [(level - torch.log(loudness + TINY) + 8) / 4, (level - past) / 2.5, over_sample / 2.5]
        if profile is not None:
            ratios[2] = ratios[2] * (profile != 0)
        return torch.stack(ratios, -1).clamp(-6, 6) * sounding[..., None], means[:, -1:]

    def taps(self, spectrum: Tensor, before: Tensor) -> tuple[Tensor, Tensor]:
        """The real and imaginary parts `(batch, frames, 4, filter_bins)` of what the filter combines."""
        low = spectrum[:, :, : self.filter_bins + 1]
        earlier = torch.cat([before, low[:, :-1]], 1)[:, :, :-1] * self.turn
        taps = [low[:, :, :-1], earlier, low[:, :, 1:], pad(low, (0, 0, 1, 0))[:, :, :-2]]
        return torch.stack([tap[..., 0] for tap in taps], 2), torch.stack([tap[..., 1] for tap in taps], 2)

    @staticmethod
    def phases(real: Tensor, imaginary: Tensor) -> Tensor:
        """Each bin's phase against the frame before and the bin above: `(batch, frames, filter_bins, 4)`."""
        energy = real * real + imaginary * imaginary
        scale = energy[:, :, :1] + energy[:, :, 1:3] + (1e-7 * energy[:, :, :1].sum(-1, keepdim=True) + TINY)
        cosine = real[:, :, :1] * real[:, :, 1:3] + imaginary[:, :, :1] * imaginary[:, :, 1:3]
        sine = imaginary[:, :, :1] * real[:, :, 1:3] - real[:, :, :1] * imaginary[:, :, 1:3]
        return 2 * torch.cat([cosine / scale, sine / scale], 2).mT

    def estimate(self, features: Tensor, phases: Tensor, state: State) -> tuple[Tensor, Tensor, list[Tensor]]:
        """Logits of gains `(batch, frames, BANDS)`, filters `(batch, frames, 8, filter_bins)`, and memory."""
        batch, frames = features.shape[:2]
        low = self.filter_bins // GROUP
        # From here on frames come first, as the LSTMs want. A group sees half of each neighbour.
        edged = pad(features.transpose(0, 1), (0, 0, GROUP // 2, GROUP // 2)).reshape(
            frames, batch, GROUPS + 1, -1
        )
        groups = self.encode(torch.cat([edged[:, :, :-1], edged[:, :, 1:]], -1))
        fine = self.encode_phase(phases.transpose(0, 1).reshape(frames, batch, low, 4 * GROUP))
        groups[:, :, :low] += fine
        groups = relu_(groups.flatten(2).add_(self.place.to(groups.dtype)))

        whole = self.gather(groups)
        context, full = _recur(self.full, whole, state.full_hidden, state.full_cell)
        groups = self.combine(groups.view(frames, batch * GROUPS, -1))
        groups += self.scatter(context + relu(whole)).view_as(groups)
        tracked, group = _recur(self.group, groups, state.group_hidden, state.group_cell)
        groups = torch.add(groups, tracked, alpha=2).view(frames, batch, -1)
        groups = self.spread(relu_(self.squeeze(groups))).add_(groups)

        hidden = relu_(self.decode(groups.view(frames, batch, GROUPS, -1)))
        filters = (
            self.filter_head(hidden[:, :, :low]).view(frames, batch, self.filter_bins, 8).permute(1, 0, 3, 2)
        )
        return self.gain_head(hidden).flatten(2).transpose(0, 1), filters, [*full, *group]

    def forward(
        self,
        spectrum: Tensor,
        state: State,
        profile: Tensor | None = None,
        precision: torch.dtype | None = None,
        strength: float = 1.0,
    ) -> tuple[Tensor, State]:
        """The filtered spectrum and the next state. See `softened` for `strength`."""
        whole, spectrum = spectrum, _low(spectrum)
        features, means = self.features(spectrum, state.means, profile)
        taps = self.taps(spectrum, state.frame)
        phases = self.phases(*taps)
        with torch.autocast(spectrum.device.type, precision) if precision else nullcontext():
            logits, filters, memory = self.estimate(features, phases, state)
        gain = _times(torch.sigmoid(logits.to(spectrum.dtype)).contiguous(), self.shapes)
        low, energies = self.filter(*taps, filters), state.energies
        if strength != 1:
            gain, energies = self.softened(gain, [tap[:, :, 0] for tap in taps], low, energies, strength)
        # The filter is under the gain, so that a closed band stays closed.
        parts = (torch.cat([low[part], spectrum[:, :, self.filter_bins :, part]], -1) for part in (0, 1))
        filtered = torch.stack([part.mul_(gain) for part in parts], -1)
        top = whole[:, :, BINS:] * gain[..., 141:230].mean(-1)[..., None, None]
        filtered = torch.cat([filtered[:, :, : whole.shape[2]], top], 2)
        return filtered, State(spectrum[:, -1:, : self.filter_bins + 1], means, energies, *memory)

    @staticmethod
    def filter(real: Tensor, imaginary: Tensor, filters: Tensor) -> list[Tensor]:
        """The real and imaginary parts `(batch, frames, filter_bins)` of the filtered low bins."""
        along, across = (0.5 * filters.contiguous().to(real.dtype).tanh()).chunk(2, 2)
        return [
            real[:, :, 0] + (along * real - across * imaginary).sum(2),
            imaginary[:, :, 0] + (along * imaginary + across * real).sum(2),
        ]

    def softened(
        self, gain: Tensor, before: list[Tensor], after: list[Tensor], energies: Tensor, strength: float
    ) -> tuple[Tensor, Tensor]:
        """Scale each bin's attenuation in dB: by `strength` in loud noise, and towards 1 in mild noise.

        In loud noise, deep cuts take weak speech with them, which costs a recogniser words.
        """
        heard, passed = ((x * x).addcmul_(y, y) for x, y in (before, after))
        ratio = passed / heard.add(passed, alpha=1e-6).add_(TINY)
        total = (gain * gain * pad(ratio, (0, BINS - self.filter_bins), value=1)).clamp_(1e-8, 1.0)
        voice = torch.stack([heard * total[..., : self.filter_bins], heard], -2)[..., VOICE_BIN:]
        energies = smooth(voice.sum(-1), SHARE_DECAY, energies)
        mildness = (energies[..., :1] / (energies[..., 1:] + TINY)).clamp_min(0.01) ** MILD_POWER
        return gain * (total.log() * ((1 - mildness) * ((strength - 1) / 2))).exp_(), energies[:, -1:]


def _low(spectrum: Tensor) -> Tensor:
    return pad(spectrum, (0, 0, 0, BINS - spectrum.shape[-2]))


def _recur(
    lstm: nn.LSTM, inputs: Tensor, hidden: Tensor, cell: Tensor
) -> tuple[Tensor, tuple[Tensor, Tensor]]:
    if len(inputs) == 1:  # a stream's single frame does not repay the set-up of the fused form
        after = torch.lstm_cell(inputs[0], (hidden[0], cell[0]), *lstm.all_weights[0])
        return after[0][None], (after[0][None], after[1][None])
    # cuDNN keeps what a backward pass needs only in training mode, which changes nothing else here.
    mode, lstm.training = lstm.training, inputs.requires_grad
    result = lstm(inputs, (hidden.to(inputs.dtype), cell.to(inputs.dtype)))
    lstm.training = mode
    return result
