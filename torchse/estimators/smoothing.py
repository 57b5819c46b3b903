"""A first-order recursion over frames as matrix products, with no loop over frames."""

import torch
from torch import Tensor
from torch.nn.functional import pad

CHUNK = 32


def smooth(values: Tensor, decay: float, previous: Tensor | None = None) -> Tensor:
    """`y[n] = decay * y[n-1] + (1 - decay) * values[n]` along `(..., frames, bands)`.

    `previous` is `y[-1]`, `(..., 1, bands)`, and is zero if not given.
    """
    previous = torch.zeros_like(values[..., :1, :]) if previous is None else previous
    if values.shape[-2] == 1:
        return torch.add(values * (1 - decay), previous, alpha=decay)
    return _scan(values * (1 - decay), decay, previous)


def _scan(values: Tensor, decay: float, previous: Tensor) -> Tensor:
    frames = values.shape[-2]
    size = min(frames, CHUNK)
    steps = torch.arange(size + 1, dtype=values.dtype, device=values.device)
    # Column 0 weighs the value before the chunk. Vanishing weights would be denormal, which is slow.
    weights = (decay ** (steps[1:, None] - steps).clamp_min(0)).tril(1)
    weights = weights.where(weights > 1e-15, 0)
    chunks = weights[:, 1:] @ pad(values, (0, 0, 0, -frames % size)).unflatten(-2, (-1, size))
    if frames > size:
        previous = torch.cat([previous, _scan(chunks[..., :-1, -1, :], decay**size, previous)], -2)
    return torch.addcmul(chunks, weights[:, :1], previous[..., None, :]).flatten(-3, -2)[..., :frames, :]
