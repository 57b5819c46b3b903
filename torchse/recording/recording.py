"""One recording on its way to a model and back."""

import math

from torch import Tensor
from torch.nn.functional import pad

from torchse.audio.header import Header
from torchse.audio.resampling import Resampler
from torchse.enhancers.base import Enhancer
from torchse.enhancers.streaming import Queue
from torchse.recording.gains import Gains
from torchse.recording.limiter import Limiter


class Recording:
    """The state of one recording. Blocks `(channels, time)` go through `to_model`, then `from_model`.

    Only what the model removed is resampled, and it is subtracted from the untouched input. With `a(t)`
    the share that the model took from its top band, the output is `x - a x - resample(removed - a low)`:
    the model's output inside its band, and the input at the top band's gain outside.

    `ceiling` is the magnitude at which the output would clip. `residual` gives what was removed instead.
    """

    def __init__(
        self, header: Header, model: Enhancer, ceiling: float | None = None, residual: bool = False
    ) -> None:
        self.rate, self.model_rate, self.residual = header.sample_rate, model.sample_rate, residual
        self.dtype = model.anchor.dtype
        self.resampled = self.rate != self.model_rate
        self.measured = self.resampled or header.channels > 1
        if self.resampled:
            self.inward = Resampler(self.rate, self.model_rate, header.channels)
            self.outward = Resampler(self.model_rate, self.rate, header.channels)
        self.gains: Gains | None = None
        self.limiter = Limiter(ceiling, self.rate) if ceiling else None
        self.input, self.in_model, self.in_gains = Queue(), Queue(), Queue()
        self.done = self.done_at_model_rate = 0

    def to_model(self, block: Tensor, last: bool) -> Tensor:
        """Take the next block, and give the model's next input."""
        self.input.put(block)
        if self.resampled:
            # The padding makes up for lengths that are rounded down, on the way there and back.
            padding = math.ceil(self.rate / self.model_rate) + 1
            block = self.inward.push(pad(block, (0, padding)) if last else block, last)
        low = block.to(self.dtype)
        self.in_model.put(low)
        return low

    def from_model(self, clean: Tensor, last: bool) -> Tensor:
        """Take the model's next output, and give the samples that are ready: all the rest, if `last`."""
        low = self.in_model.take(clean.shape[-1])
        removed = low - clean.to(low)
        if self.measured:
            original, removed = self._through_gains(low, removed, last)
        else:
            original = self.input.take(removed.shape[-1])
        output = removed.to(original) if self.residual else original - removed.to(original)
        return self.limiter.push(output, original, last) if self.limiter else output

    def _through_gains(self, low: Tensor, removed: Tensor, last: bool) -> tuple[Tensor, Tensor]:
        """The next samples of the input, and what to remove from them."""
        if low.element_size() < 4:  # there is no FFT in half precision
            low, removed = low.float(), removed.float()
        gains = self.gains = self.gains or Gains(self.model_rate, self.rate, like=low)
        removed = gains.link(low, removed, last)
        if not self.resampled:
            return self.input.take(removed.shape[-1]), removed
        self.in_gains.put(low)
        low = self.in_gains.take(removed.shape[-1])
        share = gains.top_share(self.done_at_model_rate, low, self.model_rate)
        rest = self.outward.push(removed.addcmul(low, share, value=-1), last)
        original = self.input.take(rest.shape[-1])
        share = gains.top_share(self.done, original, self.rate)
        self.done += original.shape[-1]
        self.done_at_model_rate += low.shape[-1]
        return original, rest[:, : original.shape[-1]].to(original).addcmul_(original, share)
