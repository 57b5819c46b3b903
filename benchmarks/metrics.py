"""Each metric, and mixing."""

from collections.abc import Callable, Iterator
from functools import partial

import torch
from torch import Tensor

from benchmarks import inputs
from benchmarks.inputs import RATE, Workload
from benchmarks.measure import Bench, Row
from torchse.data.mixing import mix
from torchse.metrics import METRICS

ON_THE_HOUR = ("si_sdr", "segmental_snr")
ON_THE_BATCH = (*ON_THE_HOUR, "stoi", "i3")


def _pair_by_pair(function: Callable[[Tensor, Tensor, int], object], workload: Workload) -> None:
    for noisy, clean in zip(workload.noisy, workload.clean, strict=True):
        function(noisy, clean, RATE)


def _mix(noise: Tensor, speech: Tensor, rate: int) -> None:
    mix(speech, noise, 0, rate, torch.Generator())


def rows(bench: Bench) -> Iterator[Row]:
    for workload, names in zip(
        inputs.workloads(bench.smoke), (METRICS, ON_THE_BATCH, ON_THE_HOUR), strict=True
    ):
        functions = {name: METRICS[name] for name in (ON_THE_HOUR if bench.smoke else names)} | {"mix": _mix}
        runs = {
            (name, "function"): partial(_pair_by_pair, each, workload) for name, each in functions.items()
        }
        speech, folder = workload.files(bench.folder, "clean"), bench.folder / "mixed"
        runs["mix", "command"] = bench.command(
            "mix", speech, "white", "-o", folder, "--snr", 0, "--overwrite"
        )
        for (name, interface), run in runs.items():
            if names is METRICS and interface == "function":
                run()  # a first call imports libraries, and might pass for a long run
            yield bench.measure(run, least_rounds=2).row(
                f"`{name}`", interface, workload.name, audio_seconds=workload.seconds
            )
