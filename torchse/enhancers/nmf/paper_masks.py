"""Masks from non-negative estimates of speech and of noise. Shapes broadcast."""

import torch
from torch import Tensor


def ratio_mask(speech: Tensor, noise: Tensor, exponent: float = 1.0) -> Tensor:
    """`speech ** p / (speech ** p + noise ** p)`, which is one half where both are zero.

    >>> ratio_mask(torch.tensor([3.0, 0.0]), torch.tensor([1.0, 0.0]))
    tensor([0.7500, 0.5000])
    """
    tiny = torch.finfo(speech.dtype).tiny ** 0.5
    if exponent != 1:
        speech, noise = (speech + tiny) ** exponent, (noise + tiny) ** exponent
    return (speech + tiny) / (speech + noise + 2 * tiny)


def smooth_ratio_mask(speech: Tensor, noise: Tensor, alpha: float) -> Tensor:
    """`alpha` of the standard ratio mask, and the rest of the milder one of the square roots."""
    standard = ratio_mask(speech, noise)
    return standard if alpha == 1 else torch.lerp(ratio_mask(speech, noise, 0.5), standard, alpha)


def clipped_ratio(source: Tensor, mixture: Tensor, limit: float) -> Tensor:
    """`|source / mixture|`, up to `limit`: a mixture of real coefficients passes through zero."""
    return (source.abs() / mixture.abs().clamp_min(torch.finfo(source.dtype).tiny)).clamp_max(limit)
