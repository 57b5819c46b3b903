"""Several metrics of one pair, by name."""

from collections.abc import Callable, Iterable
from functools import cache
from importlib import import_module

from torch import Tensor

from torchse.errors import InputError, unknown
from torchse.metrics import composite
from torchse.metrics.coherence import i3
from torchse.metrics.composite import cbak, covl, csig, quality_metric, ratings
from torchse.metrics.distill import distill_mos, network
from torchse.metrics.dnsmos import POLYNOMIALS, dnsmos, dnsmos_bak, dnsmos_ovrl, dnsmos_sig, weights
from torchse.metrics.hearing_aid import haspi, hasqi
from torchse.metrics.intelligibility import estoi, stoi
from torchse.metrics.p862 import RAW_WORST, pesq, pesq_nb, pesq_raw, raw_from_mos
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
    metric.__name__: metric for metric in (dnsmos_ovrl, dnsmos_sig, dnsmos_bak, distill_mos)
}
# What a system gets for a file that it loses: the bad end of each scale. SI-SDR and the two STOIs have none,
# and get what an unrelated sound does.
WORST = {
    **dict.fromkeys(("pesq", "pesq_nb", *composite.NAMES, *NO_REFERENCE, "wer"), 1.0),
    **dict.fromkeys(("stoi", "estoi", "i3", "hasqi", "haspi"), 0.0),
    **{"pesq_raw": RAW_WORST, "si_sdr": -50.0, "segmental_snr": -10.0},
}


def checked(names: Iterable[str], others: Iterable[str] = ()) -> list[str]:
    """The names, each once. One that is no metric of `score`, nor among `others`, is an error."""
    unique = list(dict.fromkeys(names))
    known = [*METRICS, *NO_REFERENCE, *others]
    for name in unique:
        if name not in known:
            raise unknown("metric", name, known)
    return unique


def prepare(names: Iterable[str], *, with_reference: bool) -> None:
    """Load what the metrics need, or say what they lack."""
    for name in names:
        if name in METRICS and not with_reference:
            raise InputError(f"{name} needs a clean reference; {', '.join(NO_REFERENCE)} do not")
        if name in ("stoi", "estoi"):
            import_module("pystoi")
        elif name in POLYNOMIALS:
            weights()
        elif name == "distill_mos":
            network()


def score(
    estimate: Signal, reference: Signal | None, sample_rate: int, names: Iterable[str]
) -> dict[str, Tensor]:
    """Several metrics at once. What they share, such as PESQ or DNSMOS's network, is computed once.

    Args:
        estimate: The signals to score, `(..., time)`, as a tensor or an array.
        reference: The clean speech `(..., time)`, or None if every name is in `NO_REFERENCE`.
        sample_rate: Of both, in Hz.
        names: Keys of `METRICS` or `NO_REFERENCE`, which are the names of the functions.

    Returns:
        A tensor `(...)` under each name.

    >>> import torch
    >>> clean = torch.randn(16000)
    >>> scores = score(clean + 0.1 * torch.randn(3, 16000), clean, 16000, ["si_sdr", "stoi"])
    >>> scores["si_sdr"].round()
    tensor([20., 20., 20.])
    """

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
        assert reference is not None
        if name == "pesq_raw":
            return raw_from_mos(one("pesq_nb"))
        if name in composite.NAMES:
            return composites()[name]
        return METRICS[name](estimate, reference, sample_rate)

    names = checked(names)
    prepare(names, with_reference=reference is not None)
    return {name: one(name) for name in names}
