"""Scores of an estimate against its clean reference.

Each is `metric(estimate, reference, sample_rate)`: tensors or arrays `(..., time)`, whose leading axes
broadcast, to a tensor `(...)`. Higher is better. A score that cannot be computed is NaN.
"""

from torchse.metrics.coherence import i3
from torchse.metrics.composite import cbak, covl, csig
from torchse.metrics.distill import distill_mos
from torchse.metrics.dnsmos import dnsmos_bak, dnsmos_ovrl, dnsmos_sig
from torchse.metrics.hearing_aid import haspi, hasqi
from torchse.metrics.intelligibility import estoi, stoi
from torchse.metrics.p862 import pesq, pesq_nb, pesq_raw
from torchse.metrics.scores import METRICS, NO_REFERENCE, score
from torchse.metrics.snr import segmental_snr, si_sdr

__all__ = [
    "METRICS",
    "NO_REFERENCE",
    "cbak",
    "covl",
    "csig",
    "distill_mos",
    "dnsmos_bak",
    "dnsmos_ovrl",
    "dnsmos_sig",
    "estoi",
    "haspi",
    "hasqi",
    "i3",
    "pesq",
    "pesq_nb",
    "pesq_raw",
    "score",
    "segmental_snr",
    "si_sdr",
    "stoi",
]
