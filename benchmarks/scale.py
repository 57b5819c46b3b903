"""The command on 48 kHz stereo: how it grows with a file's length, and what it costs without a model."""

import contextlib
import io
import os
from collections.abc import Callable, Iterator
from pathlib import Path

import torch

from benchmarks import inputs
from benchmarks.measure import Bench, Row
from torchse.apps.main import main

RATE = 48000


class Free(torch.nn.Module):
    """A model that costs next to nothing. It takes some of the sound, or the command would skip steps."""

    def __init__(self, sample_rate: int) -> None:
        super().__init__()
        self.sample_rate = sample_rate

    def forward(self, noisy: torch.Tensor) -> torch.Tensor:
        return noisy.mul_(0.5)


def _growth(bench: Bench) -> Iterator[Row]:
    lengths = {inputs.duration(seconds): seconds for seconds in ((1, 2) if bench.smoke else (1, 300, 1800))}
    runs = {}
    for name, seconds in lengths.items():
        inputs.write_stereo(source := bench.folder / f"{seconds}.wav", seconds, RATE)
        words = "-o", bench.folder / "clean.wav", "--overwrite", "--device", bench.device
        runs[name] = bench.command("enhance", source, *words)
    times = bench.measure(runs, least_rounds=2)
    for name, seconds in lengths.items():
        yield times.row("`default`", "command", name, ours=name, peers=[], audio_seconds=seconds)


def _in_this_process(bench: Bench, folder: Path, model_rate: int) -> Callable[[], None]:
    """Without start-up, which `startup` times."""
    words = [folder, "-o", f"{folder} clean", "--overwrite", "--device", bench.device]
    words += ["--model-class", f"{__name__}.Free", f"sample_rate={model_rate}"]

    def run() -> None:
        with contextlib.redirect_stderr(io.StringIO()) as said:
            if main(["enhance", *map(str, words)]):
                raise RuntimeError(said.getvalue())

    return run


def _without_a_model(bench: Bench) -> Iterator[Row]:
    for count, seconds in ((2, 1),) if bench.smoke else ((240, 5), (4, 300)):
        folder = bench.folder / f"{seconds} s"
        inputs.write_stereo(folder / "0.wav", seconds, RATE)
        for index in range(1, count):
            os.link(folder / "0.wav", folder / f"{index}.wav")
        runs = {
            f"a free model at {rate // 1000} kHz": _in_this_process(bench, folder, rate)
            for rate in (RATE, 16000)
        }
        times, workload = bench.measure(runs), f"{count} files of {inputs.duration(seconds)}"
        for name in runs:
            each = f"{count * seconds / times.median(name) / torch.get_num_threads():,.0f}"
            columns = {"audio_seconds": count * seconds, "figures": {"× real time for each core": each}}
            yield times.row(name, "command", workload, ours=name, peers=[], **columns)


def rows(bench: Bench) -> Iterator[Row]:
    yield from _growth(bench)
    yield from _without_a_model(bench)
