"""The Wiener filter."""

from torchse.enhancers.statistical.model import Statistical
from torchse.estimators import snr


class Wiener(Statistical):
    """The gain ξ / (1 + ξ), which minimises the squared error of the spectrum."""

    rule = snr.wiener
