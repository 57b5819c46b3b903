"""Keeping output inside a format that would clip it."""

import torch
from torch import Tensor

from torchse.enhancers.streaming import Queue

REACH_SECONDS = 0.005


class Limiter:
    """Turns all channels down together, for a few milliseconds, around a sample that would pass `ceiling`.

    A sample may stay as high as the input was at that place, so that an unchanged signal passes exactly.
    """

    def __init__(self, ceiling: float, sample_rate: int) -> None:
        self.ceiling, self.reach = ceiling, round(REACH_SECONDS * sample_rate)
        self.samples, self.cuts = Queue(), Queue()
        self.past = 0  # the cuts that are held for samples already given out

    def push(self, block: Tensor, original: Tensor, last: bool) -> Tensor:
        """Take the next `(channels, time)` with the input that it came from, and give what is ready."""
        held, cuts = self.samples.put(block), self.cuts.put(self._cuts(block, original))
        count = held.shape[-1] if last else max(held.shape[-1] - 2 * self.reach, 0)
        ready = self.samples.take(count)
        if cuts.any():
            ready = ready * (1 - self._spread(cuts)[self.past : self.past + count])
        dropped = max(self.past + count - 2 * self.reach, 0)
        self.cuts.take(dropped)
        self.past += count - dropped
        return ready

    def _cuts(self, block: Tensor, original: Tensor) -> Tensor:
        """The share that each moment must lose."""
        height = block.abs()
        if not block.numel() or height.max() <= self.ceiling:
            return block.new_zeros(block.shape[-1])
        return (1 - original.abs().clamp(self.ceiling, 1) / height).amax(0).clamp_min(0)

    def _spread(self, cuts: Tensor) -> Tensor:
        """A smooth curve that is nowhere below `cuts`: every term of a sample's mean covers that sample."""
        from scipy.ndimage import maximum_filter1d, uniform_filter1d

        size = 2 * self.reach + 1
        curve = uniform_filter1d(maximum_filter1d(cuts.double().cpu().numpy(), size), size)
        return torch.from_numpy(curve).to(cuts)
