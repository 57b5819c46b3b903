"""The log-spectral amplitude estimator of Ephraim and Malah (1985), which the SWDL paper calls LSTSA."""

from torchse.enhancers.statistical.model import Statistical
from torchse.estimators import snr


class LogMMSE(Statistical):
    """The gain that minimises the squared error of the logarithm of the magnitude.

    After Ephraim and Malah, "Speech enhancement using a minimum mean-square error log-spectral amplitude
    estimator" (1985). The noise is tracked as in `Wiener`.

    >>> import torch
    >>> noise = torch.randn(2, 48000)
    >>> clean = LogMMSE(sample_rate=48000, max_attenuation=20)(noise)
    >>> clean.shape, bool(clean.std() < noise.std() / 3)
    (torch.Size([2, 48000]), True)
    """

    rule = snr.log_mmse_estimate
