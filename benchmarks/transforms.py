"""Each transform, there and back where it has an inverse."""

from collections.abc import Iterator
from functools import partial

from torch import Tensor, nn

from benchmarks import inputs
from benchmarks.measure import Bench, Row
from torchse import transforms


def _there_and_back(transform: nn.Module, signals: Tensor) -> None:
    coefficients = transform(signals)
    if hasattr(transform, "inverse"):
        transform.inverse(coefficients, signals.shape[-1])


def rows(bench: Bench) -> Iterator[Row]:
    modules = {
        "STFT(512)": transforms.STFT(512),
        "DTCWT(3)": transforms.DTCWT(3),
        "DTCWPT(8)": transforms.DTCWPT(8),
        "DWPT(3)": transforms.DWPT(3),
        "Framing(1024, hop_length=512)": transforms.Framing(1024, hop_length=512),
        "ARMA(2, stride=20)": transforms.ARMA(2, stride=20),
    }
    for workload in inputs.workloads(bench.smoke):
        signals = inputs.padded(workload.noisy, bench.device)
        runs = {
            f"`{name}`": partial(_there_and_back, each.to(bench.device), signals)
            for name, each in modules.items()
        }
        times = bench.measure(runs)
        for name in runs:
            yield times.row(
                name, "module", workload.name, ours=name, peers=[], audio_seconds=workload.seconds
            )
