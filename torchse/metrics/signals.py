"""What every metric that needs no reference does with its argument."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

from torchse.errors import InputError, require_time_last
from torchse.metrics.pairs import Signal, as_tensor

RATE = 16000  # of every network that rates or recognises speech here


@contextmanager
def needs_extra(what: str, extra: str) -> Iterator[None]:
    """Turn a failed import into the command that mends it."""
    try:
        yield
    except ImportError as error:
        raise InputError(f"{what} needs {error.name}, which comes with torchse's `{extra}` extra") from error


def full_scale(signal: Signal) -> Tensor:
    """The signal as floats. These networks hear its level, so integer samples are scaled to ±1."""
    signal = as_tensor(signal).detach()
    if not signal.ndim:
        raise InputError("the signal needs a time axis")
    require_time_last(signal.shape, "the signal")
    return signal if signal.is_floating_point() else signal / -float(torch.iinfo(signal.dtype).min or -1)


def score_signals(
    score: Callable[[Tensor, int], Tensor], signal: Signal, sample_rate: int, *, outputs: tuple[int, ...] = ()
) -> Tensor:
    """Apply `score`, from one signal on the CPU and its rate to a tensor of shape `outputs`, to each signal.

    A signal gets NaN, and never reaches `score`, if it is under a quarter of a second, silent or not finite.
    """
    signal = full_scale(signal)
    scores = torch.full((signal.shape[:-1].numel(), *outputs), torch.nan)
    if signal.shape[-1] >= sample_rate // 4:
        for index, item in enumerate(signal.reshape(-1, signal.shape[-1])):
            if torch.stack(item.aminmax()).abs().max().log().isfinite():
                with torch.no_grad():
                    scores[index] = score(item.cpu().float(), sample_rate)
    return scores.view(signal.shape[:-1] + outputs).to(
        signal.device, torch.promote_types(signal.dtype, torch.float32)
    )
