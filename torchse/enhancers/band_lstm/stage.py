"""One pass over the frames, in one direction: an LSTM over all bands, then one that groups of bands share."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import pad, relu, relu_

from torchse.enhancers.band_lstm.features import BANDS
from torchse.enhancers.band_lstm.layers import Linear, recur

GROUPS = 16
GROUP = BANDS // GROUPS


class Verdict(NamedTuple):
    """What a stage makes of the frames. They come first, as the LSTMs want."""

    logits: Tensor  # (frames, batch, BANDS), of the gains
    filters: Tensor  # (frames, batch, filter_bins, 8)
    groups: Tensor  # (frames, batch, GROUPS * group_size): what those were decoded from


class Stage(nn.Module):
    """Gives a real gain for each band, and a complex filter for each of the lowest `filter_bins`.

    With `earlier_size`, it reads the verdict of a stage of that `group_size`, and starts by changing nothing.
    """

    def __init__(self, full_size: int, group_size: int, filter_bins: int, earlier_size: int = 0) -> None:
        super().__init__()
        self.filter_bins = filter_bins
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
        for head in (self.filter_head, self.gain_head) if earlier_size else (self.filter_head,):
            nn.init.zeros_(head.weight)
            nn.init.zeros_(head.bias)
        if earlier_size:
            self.carry = Linear(earlier_size, group_size, bias=False)

    def memory(self, batch: int) -> list[Tensor]:
        """The hidden and cell states of both LSTMs at the start."""
        full, group = (1, batch, self.full.hidden_size), (1, batch * GROUPS, self.group.hidden_size)
        return [self.place.new_zeros(shape) for shape in (full, full, group, group)]

    def judge(
        self, ratios: Tensor, phases: Tensor, memory: Sequence[Tensor], earlier: Verdict | None = None
    ) -> tuple[Verdict, list[Tensor]]:
        """From `ratios (frames, batch, BANDS, 3)` and `phases (frames, batch, filter_bins, 4)`."""
        frames, batch = ratios.shape[:2]
        low = self.filter_bins // GROUP
        # A group sees half of each neighbour.
        edged = pad(ratios, (0, 0, GROUP // 2, GROUP // 2)).reshape(frames, batch, GROUPS + 1, -1)
        groups = self.encode(torch.cat([edged[:, :, :-1], edged[:, :, 1:]], -1))
        groups[:, :, :low] += self.encode_phase(phases.reshape(frames, batch, low, 4 * GROUP))
        if earlier is not None:
            groups += self.carry(earlier.groups.view(frames, batch, GROUPS, -1))
        groups = relu_(groups.flatten(2).add_(self.place.to(groups.dtype)))

        whole = self.gather(groups)
        context, *full = recur(self.full, whole, *memory[:2])
        groups = self.combine(groups.view(frames, batch * GROUPS, -1))
        groups += self.scatter(context + relu(whole)).view_as(groups)
        tracked, *group = recur(self.group, groups, *memory[2:])
        groups = torch.add(groups, tracked, alpha=2).view(frames, batch, -1)
        groups = self.spread(relu_(self.squeeze(groups))).add_(groups)

        hidden = relu_(self.decode(groups.view(frames, batch, GROUPS, -1)))
        logits = self.gain_head(hidden).flatten(2)
        filters = self.filter_head(hidden[:, :, :low]).view(frames, batch, self.filter_bins, 8)
        if earlier is not None:
            logits, filters = logits + earlier.logits, filters + earlier.filters
        return Verdict(logits, filters, groups), [*full, *group]
