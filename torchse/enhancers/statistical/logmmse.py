"""The log-spectral amplitude estimator of Ephraim and Malah (1985), which the SWDL paper calls LSTSA."""

from torchse.enhancers.statistical.model import Statistical
from torchse.estimators import snr


class LogMMSE(Statistical):
    """The gain that minimises the squared error of the logarithm of the magnitude."""

    rule = snr.log_mmse
