"""Running jobs: short files in batches and long ones in blocks, with a bad file costing only itself."""

import errno
import math
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import torch
from torch import Tensor

from torchse.audio import formats
from torchse.audio.faults import about
from torchse.audio.header import Header
from torchse.audio.reading import reading
from torchse.audio.writing import writing
from torchse.enhancers.base import groups
from torchse.enhancers.streaming import block_samples
from torchse.errors import InputError
from torchse.jobs.noise import Span, with_noise_from
from torchse.jobs.overlap import ahead, behind
from torchse.jobs.plan import Job
from torchse.recording.cleaner import Cleaner
from torchse.recording.recording import Recording

# Files are resampled and linked on the CPU, so its block size bounds them on any device.
LONG_SAMPLES = block_samples(torch.device("cpu"))
WRITERS = 4  # each waits for the disk far longer than it encodes
FULL_DISK = (errno.ENOSPC, errno.EDQUOT)


class Observer(Protocol):
    """Is told how a run goes, by one of its threads at a time."""

    def advanced(self, share: float) -> None: ...
    def finished(self, job: Job) -> None: ...
    def failed(self, error: Exception) -> None: ...


class Loaded(NamedTuple):
    job: Job
    header: Header
    recording: Recording
    samples: Tensor


@dataclass
class Runner:
    """`noise_rate` is the rate of the cleaner's noise file; `noise_at` takes one from each recording."""

    cleaner: Cleaner
    observer: Observer
    residual: bool = False
    noise_rate: float = math.inf
    noise_at: Span | None = None

    def run(self, jobs: Sequence[Job]) -> None:
        self.lock = threading.Lock()
        self.sizes = dict(self._measure(jobs))
        self.done, self.total = 0, sum(self.sizes.values())
        short = [job for job, size in self.sizes.items() if size < LONG_SAMPLES and not self.noise_at]
        self.long = sorted(self.sizes.keys() - short)
        order = groups([self.sizes[job] for job in short], self.cleaner.batch_samples())
        batches = (list(self._load([short[index] for index in group])) for group in order)
        with ahead(batches) as loaded, behind(self._write_all) as write:
            for batch in loaded:
                recordings, noisy = [item.recording for item in batch], [item.samples for item in batch]
                clean = self.cleaner.whole(recordings, noisy)
                write([(item.job, item.header, samples) for item, samples in zip(batch, clean, strict=True)])
        for job in self.long:
            with self._contained():
                self._stream(job)
                self._finish(job)

    def _measure(self, jobs: Sequence[Job]) -> Iterator[tuple[Job, int]]:
        """The samples that each file declares. One that declares none counts as long."""
        for job in jobs:
            size = None
            with self._contained(), reading(job.source, job.name) as source:
                size = (source.header.frames or LONG_SAMPLES) * source.header.channels
            if size:
                yield job, size

    def _load(self, jobs: Sequence[Job]) -> Iterator[Loaded]:
        for job in jobs:
            with self._contained(), reading(job.source, job.name) as source:
                samples = next(source.blocks(LONG_SAMPLES / source.header.channels))
                if samples.numel() < LONG_SAMPLES:
                    yield Loaded(job, source.header, self._recording(job, source.header), samples)
                else:  # its header only guessed
                    self.long.append(job)

    def _write_all(self, batch: list[tuple[Job, Header, Tensor]]) -> None:
        with ThreadPoolExecutor(WRITERS) as threads:
            list(threads.map(lambda item: self._write(*item), batch))

    def _write(self, job: Job, header: Header, samples: Tensor) -> None:
        with self._contained():
            with writing(job.target, header) as sink:
                sink.write(samples)
            self._finish(job)

    def _stream(self, job: Job) -> None:
        cleaner = self.cleaner
        if self.noise_at:
            cleaner, _ = with_noise_from(cleaner, job.source, self.noise_at, job.name)
        with reading(job.source, job.name) as source:
            header, done = source.header, 0
            recording = self._recording(job, header)
            with (
                writing(job.target, header) as sink,
                ahead(source.blocks(LONG_SAMPLES // header.channels)) as blocks,
                behind(sink.write) as write,
            ):
                for block in cleaner.blocks(recording, blocks):
                    write(block)
                    done += block.shape[-1]
                    share = min(done / (header.frames or math.inf), 1)
                    self.observer.advanced((self.done + share * self.sizes[job]) / self.total)

    def _recording(self, job: Job, header: Header) -> Recording:
        model = self.cleaner.model
        if self.noise_rate < min(header.sample_rate, model.sample_rate):
            raise InputError(
                f"{job.name or job.source}: the noise sample is at {self.noise_rate} Hz, so it says nothing"
                f" of this file's noise above {self.noise_rate / 2:g} Hz"
            )
        with about(job.target):
            return Recording(header, model, formats.encoding(job.target, header).ceiling, self.residual)

    def _finish(self, job: Job) -> None:
        with self.lock:
            self.done += self.sizes[job]
            self.observer.finished(job)
            self.observer.advanced(self.done / self.total)

    @contextmanager
    def _contained(self) -> Iterator[None]:
        """Report one file's error and go on, unless the disk is full."""
        try:
            yield
        except (InputError, OSError) as error:
            if isinstance(error, OSError) and error.errno in FULL_DISK:
                raise
            with self.lock:
                self.observer.failed(error)
