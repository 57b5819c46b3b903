"""Several metrics of one pair, by name."""

from collections.abc import Callable, Iterable
from functools import cache

from torch import Tensor

from torchse.errors import InputError, unknown
from torchse.metrics.coherence import i3
from torchse.metrics.composite import cbak, covl, csig, quality_metric, ratings
from torchse.metrics.distill import distill_mos
from torchse.metrics.dnsmos import POLYNOMIALS, dnsmos, dnsmos_bak, dnsmos_ovrl, dnsmos_sig
from torchse.metrics.hearing_aid import haspi, hasqi
from torchse.metrics.intelligibility import estoi, stoi
from torchse.metrics.p862 import pesq, pesq_nb, pesq_raw, raw_from_mos
from torchse.metrics.pairs import Signal
from torchse.metrics.snr import segmental_snr, si_sdr

METRICS: dict[str, Callable[[Signal, Signal, int], Tensor]] = {
    metric.__name__: metric
    for metric in (
        pesq,
        pesq_nb,
        pesq_raw,
        stoi,
        estoi,
        si_sdr,
        segmental_snr,
        i3,
        csig,
        cbak,
        covl,
        hasqi,
        haspi,
    )
}
NO_REFERENCE: dict[str, Callable[[Signal, int], Tensor]] = {
    metric.__name__: metric for metric in (dnsmos_sig, dnsmos_bak, dnsmos_ovrl, distill_mos)
}


def checked(names: Iterable[str]) -> list[str]:
    """The names, each once. A mistyped one is an error."""
    unique = list(dict.fromkeys(names))
    for name in unique:
        if name not in METRICS | NO_REFERENCE:
            raise unknown("metric", name, METRICS | NO_REFERENCE)
    return unique


def score(
    estimate: Signal, reference: Signal | None, sample_rate: int, names: Iterable[str]
) -> dict[str, Tensor]:
    """Each named metric, `(..., time)` to `(...)`. What they share, such as PESQ, is computed once."""

    @cache
    def opinions() -> dict[str, Tensor]:
        return dnsmos(estimate, sample_rate)

    @cache
    def composites() -> dict[str, Tensor]:
        assert reference is not None
        return ratings(estimate, reference, sample_rate, one(quality_metric(sample_rate).__name__))

    @cache
    def one(name: str) -> Tensor:
        if name in NO_REFERENCE:
            return opinions()[name] if name in POLYNOMIALS else NO_REFERENCE[name](estimate, sample_rate)
        if reference is None:
            raise InputError(f"{name} needs a clean reference; {', '.join(NO_REFERENCE)} do not")
        if name == "pesq_raw":
            return raw_from_mos(one("pesq_nb"))
        if name in ("csig", "cbak", "covl"):
            return composites()[name]
        return METRICS[name](estimate, reference, sample_rate)

    return {name: one(name) for name in checked(names)}
