"""Scores of speech: against a clean reference, against a transcript, or alone.

`METRICS` are `metric(estimate, reference, sample_rate)` and `NO_REFERENCE` are `metric(signal, sample_rate)`:
from tensors or arrays `(..., time)` to a tensor `(...)`. Higher is better, and a score that cannot be
computed is NaN. `score` gives several at once. `wer` counts a recogniser's errors.
"""

from torchse.metrics.coherence import i3
from torchse.metrics.composite import cbak, covl, csig
from torchse.metrics.distill import distill_mos
from torchse.metrics.dnsmos import dnsmos_bak, dnsmos_ovrl, dnsmos_sig
from torchse.metrics.hearing_aid import haspi, hasqi
from torchse.metrics.intelligibility import estoi, stoi
from torchse.metrics.p862 import pesq, pesq_nb, pesq_raw
from torchse.metrics.recognition import wer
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
    "wer",
]
