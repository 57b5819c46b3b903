"""Any `nn.Module` from `(batch, time)` to `(batch, time)` as an enhancer."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from torchse.enhancers.base import Enhancer
from torchse.enhancers.learner import rate_of
from torchse.enhancers.streaming import BlockProcessor, Segments
from torchse.errors import InputError

SHORTEST_SECONDS = 0.04  # shorter signals are padded, since a module's own frames may not fit them


def as_enhancer(module: nn.Module) -> Enhancer:
    """`module` with padded batches, long signals and `max_attenuation`. An enhancer is returned as it is.

    Args:
        module: maps noisy `(batch, time)` to clean `(batch, time)`, at its `sample_rate` attribute in Hz,
            or else at 16 kHz. It is shared, not copied: the result holds it as `.module`.

    >>> as_enhancer(nn.ReLU())(torch.tensor([-1.0, 2.0]))
    tensor([0., 2.])
    """
    if isinstance(module, Enhancer):
        return module
    adapter = Adapter(sample_rate=rate_of(module))
    adapter.module = module
    tensors = chain(module.parameters(), module.buffers())
    adapter.anchor = adapter.anchor.to(next((x for x in tensors if x.is_floating_point()), adapter.anchor))
    return adapter


class Adapter(Enhancer):
    """Runs its `module` in eval mode, on segments of up to 30 s. Make one with `as_enhancer`.

    The module gets each signal at its own level and length, so a short one gives just what the module does.
    """

    learns: ClassVar[bool] = False
    uses_noise_sample: ClassVar[bool] = False

    def build(self) -> None:
        super().build()
        self.module: nn.Module = nn.Identity()

    def processor(self, noise: Tensor | None, **extras: Any) -> BlockProcessor:
        return Segments(self._by_length, self.sample_rate)

    def _by_length(self, noisy: Tensor, lengths: Tensor) -> Tensor:
        """Rows of one length run together. Padding would change a module that normalises over time."""
        sizes = set(lengths.tolist())
        if sizes == {noisy.shape[-1]}:
            return self._call(noisy)
        clean = torch.zeros_like(noisy)
        for size in sizes - {0}:
            clean[lengths == size, :size] = self._call(noisy[lengths == size, :size])
        return clean

    def _call(self, noisy: Tensor) -> Tensor:
        size, tracked = noisy.shape[-1], torch.is_grad_enabled()
        # A tensor that the module caches in inference mode could never be trained with again.
        with _evaluating(self.module), torch.inference_mode(False), torch.set_grad_enabled(tracked):
            # This is a copy, which the module may change in place.
            given = pad(noisy, (0, max(round(SHORTEST_SECONDS * self.sample_rate) - size, 0)))
            clean = self.module(given)
        if not isinstance(clean, Tensor) or clean.shape not in (given.shape, given[:, None].shape):
            got = tuple(clean.shape) if isinstance(clean, Tensor) else f"a {type(clean).__name__}"
            raise InputError(
                f"{type(self.module).__name__} must return (batch, time) as it came in,"
                f" but gave {got} for {tuple(given.shape)}"
            )
        return clean.reshape(given.shape)[:, :size].to(noisy.dtype)


@contextmanager
def _evaluating(module: nn.Module) -> Iterator[None]:
    """Eval mode, after which each part has the mode that it had."""
    modes = [(part, part.training) for part in module.modules()]
    module.eval()
    try:
        yield
    finally:
        for part, training in modes:
            part.training = training
