"""Each enhancer at 16 kHz through each interface, beside noisereduce and the logmmse package.

The function is `torchse.enhance`. The module gets a batch with its lengths, and the peers one clip at a time.
"""

from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec

import numpy as np

import torchse
from benchmarks import inputs
from benchmarks.inputs import RATE, Workload
from benchmarks.measure import Bench, Row, Run

MODELS = ("default", "wiener", "logmmse", "swdl", "dtcwt_nmf", "dwpt_nmf", "stft_nmf", "dnn_irm")
AT_LENGTH = ("default", "wiener", "dtcwt_nmf")  # on the long recording too
BY_COMMAND = ("default", "wiener")


def command(bench: Bench, name: str, workload: Workload) -> Run:
    options = "--model", name, "--device", bench.device, "--overwrite"
    return bench.command("enhance", workload.files(bench.folder), "-o", bench.folder / "cleaned", *options)


def module(bench: Bench, name: str, workload: Workload) -> Run:
    model, batch = torchse.load(name).to(bench.device), inputs.padded(workload.noisy, bench.device)
    return lambda: model(batch, workload.lengths)


def _function(bench: Bench, name: str, workload: Workload) -> Run:
    return partial(
        torchse.enhance, workload.noisy[0].to(bench.device), RATE, torchse.load(name).to(bench.device)
    )


def _one_by_one(denoise: Callable[[np.ndarray, int], np.ndarray], workload: Workload) -> None:
    for signal in workload.noisy:
        denoise(signal.numpy(), RATE)


def _peers(workload: Workload) -> dict[str, Run]:
    if not (find_spec("noisereduce") and find_spec("logmmse")):
        return {}
    import noisereduce

    with np.errstate():  # importing it makes NumPy raise on underflow
        import logmmse

    peers = {"noisereduce": noisereduce.reduce_noise, "logmmse package": logmmse.logmmse}
    return {name: partial(_one_by_one, peer, workload) for name, peer in peers.items()}


def rows(bench: Bench) -> Iterator[Row]:
    clip, batch, long = inputs.workloads(bench.smoke)
    columns = (
        (clip, "function", {f"`{name}`": _function(bench, name, clip) for name in MODELS} | _peers(clip)),
        (batch, "module", {f"`{name}`": module(bench, name, batch) for name in MODELS} | _peers(batch)),
        (batch, "command", {f"`{name}`": command(bench, name, batch) for name in BY_COMMAND}),
        (long, "function", {f"`{name}`": _function(bench, name, long) for name in AT_LENGTH}),
    )
    for workload, interface, runs in columns:
        times = bench.measure(runs, least_rounds=5 if workload is clip else 3)
        for name in runs:
            yield times.row(
                name, interface, workload.name, ours=name, peers=[], audio_seconds=workload.seconds
            )
