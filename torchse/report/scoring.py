"""Scores of many files, on every core."""

import math
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

import torch
from threadpoolctl import threadpool_limits

from torchse.audio.reading import reading
from torchse.data.clips import Track
from torchse.errors import InputError
from torchse.metrics.p862 import WIDE_BAND
from torchse.metrics.recognition import RECOGNISER, transcribe, word_error_rate
from torchse.metrics.tracks import parts, score_tracks

BATCH = 4  # pairs sent to a worker at once, when there are plenty
SLACK_SECONDS = 0.1  # by which frames and codecs may shorten a file


class Pair(NamedTuple):
    """One system's version of a file, and what there is to score it against."""

    file: str
    system: str
    estimate: Path
    reference: Path | None = None
    transcript: str = ""


class Judges(NamedTuple):
    metrics: Sequence[str]
    recogniser: str = RECOGNISER
    language: str | None = None


class Scored(NamedTuple):
    pair: Pair
    scores: Mapping[str, float]  # NaN where missing
    notes: Sequence[str]
    readable: bool = True
    lost: Collection[str] = ()  # the scores that are missing because the estimate is silent or unreadable
    seconds: float = math.nan
    heard: str = ""  # by the recogniser


def _common_length(estimate: Track, reference: Track) -> tuple[int, list[str]]:
    """How many samples to score, and how the two files differed."""
    with reading(estimate.path) as source:
        own_rate, rate = source.header.sample_rate, reference.sample_rate
    notes = [f"is at {own_rate} Hz and the clean file at {rate} Hz; resampled"] if own_rate != rate else []
    cut_off = len(reference) - len(estimate) > SLACK_SECONDS * rate
    if abs(len(estimate) - len(reference)) > (own_rate != rate):  # resampling rounds the length
        remedy = "the rest is scored as silence" if cut_off else "scored on the shorter"
        notes.append(f"has {len(estimate)} samples and the clean file {len(reference)}; {remedy}")
    return len(reference) if cut_off else min(len(estimate), len(reference)), notes


def _score(pair: Pair, judges: Judges) -> Scored:
    scores = dict.fromkeys(judges.metrics, math.nan)
    names = [name for name in judges.metrics if name != "wer" or pair.transcript]
    reference, lost, notes, heard = None, [], [], ""
    try:
        if pair.reference:
            reference = Track(pair.reference)
            if "pesq" in names and reference.sample_rate < WIDE_BAND:
                names.remove("pesq")
                notes.append(
                    f"pesq is wide-band, and the clean file is at {reference.sample_rate} Hz; use pesq_nb"
                )
            lost = names if reference.peak else []
        estimate = Track(pair.estimate, reference.sample_rate if reference else None)
        length, differences = _common_length(estimate, reference) if reference else (len(estimate), [])
        scores |= score_tracks(estimate, reference, length, [name for name in names if name != "wer"])
        if "wer" in names:
            hear = partial(transcribe, recogniser=judges.recogniser, language=judges.language)
            heard = " ".join(hear([part], estimate.sample_rate)[0] for part in parts(estimate, length))
            scores["wer"] = word_error_rate(heard, pair.transcript)
    except (InputError, OSError) as error:
        return Scored(pair, dict.fromkeys(scores, math.nan), [str(error)], readable=False, lost=lost)
    if missing := [name for name in names if math.isnan(scores[name])]:
        silent = not estimate.peak or (reference and not reference.peak)
        notes.append(f"no {', '.join(missing)} ({'silence' if silent else 'too little speech'})")
    notes = [f"{pair.system}/{pair.file}: {note}" for note in (*differences, *notes)]
    return Scored(
        pair, scores, notes, True, [] if estimate.peak else lost, length / estimate.sample_rate, heard
    )


def _leave_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # stop at once, and leave it to the parent to say so
    threading.Thread(target=_leave_with_parent, daemon=True).start()
    torch.set_num_threads(1)
    threadpool_limits(1)
    torch.set_flush_denormal(True)  # PESQ's filters decay into them


def cores() -> int:
    """How many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def scoring(pairs: Sequence[Pair], judges: Judges, jobs: int) -> Iterator[Iterator[Scored]]:
    """Start on the pairs in `jobs` processes, since PESQ holds the GIL, and yield the results in order."""
    if min(jobs, len(pairs)) == 1:
        yield (_score(pair, judges) for pair in pairs)
        return
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    pool = ProcessPoolExecutor(min(jobs, len(pairs)), context, _start_worker)
    try:
        batch = max(1, min(BATCH, len(pairs) // (16 * jobs)))
        yield pool.map(_score, pairs, [judges] * len(pairs), chunksize=batch)
    except BrokenProcessPool:
        raise OSError("a scoring process was killed, perhaps for memory; try fewer --jobs") from None
    finally:
        pool.shutdown(cancel_futures=True)
