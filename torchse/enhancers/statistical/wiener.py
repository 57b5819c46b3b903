"""The Wiener filter."""

from torchse.enhancers.statistical.model import Statistical
from torchse.estimators import snr


class Wiener(Statistical):
    """The gain ξ / (1 + ξ), which minimises the squared error of the spectrum.

    The a-priori SNR ξ is that of Scalart and Filho, "Speech enhancement based on a priori signal to noise
    estimation" (1996). The noise is tracked after Gerkmann and Hendriks, "Unbiased MMSE-based noise power
    estimation with low complexity and low tracking delay" (2012).

    >>> import torch
    >>> noise = torch.randn(2, 48000)
    >>> clean = Wiener(sample_rate=48000, max_attenuation=20)(noise)
    >>> clean.shape, bool(clean.std() < noise.std() / 3)
    (torch.Size([2, 48000]), True)
    """

    rule = snr.wiener_estimate
