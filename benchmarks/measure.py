"""How everything is timed, and the one form in which it is reported.

def rows(bench):
    clean, noisy = inputs.pair(3 if bench.smoke else 30)
    runs = {OURS: lambda: ours(noisy), "a peer": lambda: theirs(noisy)}
    yield bench.measure(runs).row("the feature", "function", "30 s", audio_seconds=30)
"""

import contextlib
import ctypes
import io
import multiprocessing
import platform
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import torch

from torchse.apps.main import main

Run = Callable[[], Any]

OURS = "torchse"
LONG_SECONDS = 1  # a run this long needs no warm-up
LEAST_ROUNDS, MOST_ROUNDS = 3, 21
ENOUGH_SECONDS = 0.3  # of timed rounds, after which no more than the least are run

# A child's peak memory starts from its parent's, so a small process stands between.
LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)
"""


@dataclass
class Row:
    """One line of a table. Tables leave out the columns that none of their rows fill."""

    feature: str
    interface: str  # command, function, module or stream
    workload: str
    seconds: float
    megabytes: float | None = None
    spread: float | None = None  # half the range of the rounds, as a share of their median
    audio_seconds: float | None = None
    peers: dict[str, float] = field(default_factory=dict)  # the seconds of each
    peer_spreads: dict[str, float | None] = field(default_factory=dict)
    speed_up: float | None = None  # on the fastest peer
    figures: dict[str, str] = field(default_factory=dict)  # further columns, by heading


class Usage(NamedTuple):
    """What a run returns if it measured itself, as one in another process does."""

    seconds: float
    megabytes: float | None


class Times(NamedTuple):
    """By the name of each run: its seconds in each round, and its first round's peak memory and result."""

    rounds: dict[str, list[float]]
    megabytes: dict[str, float | None]
    results: dict[str, Any]

    def median(self, name: str = OURS) -> float:
        return statistics.median(self.rounds[name])

    def spread(self, name: str = OURS) -> float | None:
        rounds = self.rounds[name]
        return (max(rounds) - min(rounds)) / 2 / self.median(name) if len(rounds) > 1 else None

    def row(
        self,
        feature: str,
        interface: str,
        workload: str,
        *,
        ours: str = OURS,
        peers: Sequence[str] | None = None,
        **columns: Any,
    ) -> Row:
        """The row of the run `ours`. Its `peers` are all the other runs, unless they are named."""
        peers = [name for name in self.rounds if name != ours] if peers is None else peers
        row = Row(feature, interface, workload, self.median(ours), self.megabytes[ours], **columns)
        row.spread = self.spread(ours)
        if peers:
            row.peers = {name: self.median(name) for name in peers}
            row.peer_spreads = {name: self.spread(name) for name in peers}
            pairs = zip(self.rounds[min(peers, key=self.median)], self.rounds[ours], strict=True)
            row.speed_up = statistics.median(theirs / own for theirs, own in pairs)
        return row


@dataclass
class Bench:
    """`folder` is for files, and is removed afterwards. At the `smoke` size, a part takes about a second."""

    device: torch.device
    folder: Path
    smoke: bool = False
    speech: Path | None = None  # recordings for the solvers to factor, in place of the example

    def measure(
        self, runs: Mapping[str, Run] | Run, pause: float = 0, least_rounds: int = LEAST_ROUNDS
    ) -> Times:
        """Time one run, or several that take turns, for `least_rounds` or more, with a `pause` before each.

        Figures that a reader will compare belong in one call, so that a slow minute slows them all.
        """
        runs = runs if isinstance(runs, Mapping) else {OURS: runs}
        times = Times({}, {}, {})
        for name, run in runs.items():
            peak = self._watch_memory()
            seconds, result = self._timed(run, pause)
            times.rounds[name], times.results[name] = [seconds], result
            times.megabytes[name] = result.megabytes if isinstance(result, Usage) else peak()
        if self.smoke:
            return times
        for name, rounds in times.rounds.items():
            if rounds[0] < LONG_SECONDS:
                rounds[0] = self._timed(runs[name], pause)[0]
        start = time.perf_counter()
        for done in range(1, MOST_ROUNDS):
            if done >= least_rounds and time.perf_counter() - start > ENOUGH_SECONDS:
                break
            for name, rounds in times.rounds.items():
                rounds.append(self._timed(runs[name], pause)[0])
        return times

    def command(self, *words: object) -> Callable[[], Usage | None]:
        """A run of `torchse WORDS` in a new process. At the smoke size it stays in this one."""

        def here() -> None:
            with contextlib.redirect_stdout(io.StringIO()) as said, contextlib.redirect_stderr(said):
                if main(list(map(str, words))):
                    raise RuntimeError(said.getvalue())

        return here if self.smoke else python("-m", "torchse", *words)

    def _timed(self, run: Run, pause: float) -> tuple[float, Any]:
        time.sleep(0 if self.smoke else pause)
        start = time.perf_counter()
        result = run()
        if self.device.type == "cuda":
            torch.cuda.synchronize(self.device)
        return result.seconds if isinstance(result, Usage) else time.perf_counter() - start, result

    def _watch_memory(self) -> Callable[[], float | None]:
        """Start watching, and return a function that gives the peak since, in MB above the present use."""
        if self.device.type == "cuda":
            torch.cuda.reset_peak_memory_stats(self.device)
            held = torch.cuda.memory_allocated(self.device)
            return lambda: (torch.cuda.max_memory_allocated(self.device) - held) / 1e6
        if platform.libc_ver()[0] != "glibc":
            return lambda: None
        ctypes.CDLL(None).malloc_trim(0)  # or memory that is free but resident would hide the run's own
        Path("/proc/self/clear_refs").write_text("5")  # lowers the peak to the present use
        held = _peak_megabytes()
        return lambda: _peak_megabytes() - held


def _rows_of(part: str, bench: Bench) -> tuple[str, list[Row]]:
    module = import_module(f"benchmarks.{part}")
    return (module.__doc__ or "").partition("\npython -m")[0].strip(), list(module.rows(bench))


def run_part(part: str, bench: Bench) -> tuple[str, list[Row]]:
    """What a part says of itself, and its rows. A new process keeps one part's heap from slowing the next."""
    if bench.smoke:
        return _rows_of(part, bench)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_rows_of, part, bench).result()


def python(*words: object) -> Callable[[], Usage]:
    """A run of `python WORDS`, with the peak memory of its whole process."""

    def run() -> Usage:
        command = [sys.executable, "-S", "-c", LAUNCHER, sys.executable, *map(str, words)]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(done.stderr)
        seconds, peak = map(float, done.stdout.split())
        return Usage(seconds, peak * (1 if sys.platform == "darwin" else 1024) / 1e6)

    return run


def _peak_megabytes() -> float:
    (kibibytes,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(kibibytes) * 1024 / 1e6
