"""Running jobs: all cores read ahead and write behind, and pieces of any files share the model's batches."""

import errno
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import Protocol

import torch

from torchse.audio.faults import about
from torchse.errors import InputError
from torchse.jobs.journal import Result
from torchse.jobs.plan import Job
from torchse.jobs.task import Orders, Task
from torchse.recording import batches
from torchse.recording.pieces import MOST_SAMPLES, Piece

FULL_DISK = (errno.ENOSPC, errno.EDQUOT)
CORE_SAMPLES = 3 << 20  # that a core works on: 30 s of stereo at 48 kHz
LARGEST_BATCH = 1 << 24
LEAST_BATCHES = 4  # of a run, if they can be of CORE_SAMPLES: with one, nothing would overlap
MOST_FILES_AHEAD = 256
SPARE_WRITERS = 2  # a writer waits for the disk longer than it encodes

Counted = tuple[Task, Piece | None, int]  # with the samples that are held for it; no piece, if it failed


class Observer(Protocol):
    """Is told how a run goes, by one of its threads at a time."""

    def advanced(self, share: float) -> None: ...
    def finished(self, job: Job, result: Result) -> None: ...
    def failed(self, job: Job, error: Exception) -> None: ...


def run(jobs: Sequence[Job], orders: Orders, observer: Observer) -> None:
    """Do `jobs`, with the model in this thread. A bad file costs only itself; a full disk ends the run."""
    cores = torch.get_num_threads()
    with ExitStack() as stack:
        runner = _Runner(orders, observer, cores)
        stack.callback(torch.set_num_threads, cores)
        stack.callback(runner.abandon)
        stack.callback(runner.writers.shutdown, cancel_futures=True)
        stack.callback(runner.readers.shutdown, cancel_futures=True)
        model = orders.cleaner.model
        if model.anchor.device.type != "cpu" or next(model.parameters(), None) is None:
            # It needs the CPU no more than the files do, and torch's idle threads would spin on their cores.
            torch.set_num_threads(max(cores // 2, 1))
        runner.run(jobs)


class _Runner:
    """Batches follow from the files alone, not from which thread was faster, so every run gives the same."""

    def __init__(self, orders: Orders, observer: Observer, cores: int) -> None:
        self.orders, self.observer, self.cores = orders, observer, cores
        self.readers, self.writers = (
            ThreadPoolExecutor(count, initializer=torch.set_num_threads, initargs=(1,))
            for count in (cores, cores + SPARE_WRITERS)
        )
        self.lock = threading.Lock()
        self.tasks: list[Task] = []
        self.failed: set[Job] = set()
        self.reading: deque[tuple[Task, Future[Piece | None]]] = deque()
        self.writing: deque[tuple[int, Future[None]]] = deque()
        self.latest_write: dict[Task, Future[None]] = {}
        self.held = 0  # samples from the start of their reading to the end of their writing
        self.in_reading = self.done = self.total = 0

    def run(self, jobs: Sequence[Job]) -> None:
        self.tasks = sorted(filter(None, self.readers.map(self._task, jobs)), key=lambda task: -task.samples)
        self.total = sum(task.samples for task in self.tasks)
        size = min(self.orders.cleaner.batch_samples(), LARGEST_BATCH)
        size = min(size, max(self.total // LEAST_BATCHES, CORE_SAMPLES))
        self.ahead = max(size, min(self.cores * CORE_SAMPLES, MOST_SAMPLES // 2))
        self.most_held = max(3 * size, min(2 * self.ahead + size, MOST_SAMPLES))

        waiting, batch, gathered = deque(self.tasks), list[Counted](), 0
        self._read_ahead(waiting)
        while self.reading:
            task, coming = self.reading.popleft()
            piece = coming.result()
            self.in_reading -= self._share(task)
            if piece and piece.size > task.piece_samples:  # its header only guessed
                self.held += piece.size - task.piece_samples
                task.piece_samples = piece.size
            batch.append((task, piece, task.piece_samples))
            gathered += task.piece_samples
            if task.job in self.failed:
                task.reader.close()
            elif not task.all_read:
                waiting.appendleft(task)
            self._read_ahead(waiting)
            if not self.reading or gathered + self.reading[0][0].piece_samples > size:
                self._clean(batch)
                batch, gathered = [], 0
                self._read_ahead(waiting)
        while self.writing:
            self._await_write()

    def abandon(self) -> None:
        for task in self.tasks:
            task.abandon()

    def _read_ahead(self, waiting: deque[Task]) -> None:
        """Start to read as many pieces as memory allows, and at least one if none is held."""
        while waiting and (not self.reading or self.in_reading + self._share(waiting[0]) <= self.ahead):
            while self.held and self.held + waiting[0].piece_samples > self.most_held:
                if not self.writing:
                    return
                self._await_write()
            task = waiting.popleft()
            self.held += task.piece_samples
            self.in_reading += self._share(task)
            self.reading.append((task, self.readers.submit(self._read, task)))

    def _share(self, task: Task) -> int:
        """Of the reading ahead. A long file stays open, so no more of them are read at once than cores."""
        least = self.ahead // (self.cores if task.samples > task.piece_samples else MOST_FILES_AHEAD)
        return max(task.piece_samples, least)

    def _clean(self, batch: Sequence[Counted]) -> None:
        batches.run([piece for task, piece, _ in batch if piece and task.job not in self.failed])
        for task, piece, samples in batch:
            write = self.writers.submit(self._write, task, piece, self.latest_write.get(task))
            self.latest_write[task] = write
            self.writing.append((samples, write))

    def _await_write(self) -> None:
        samples, write = self.writing.popleft()
        write.result()
        self.held -= samples

    def _task(self, job: Job) -> Task | None:
        with self._contained(job):
            return Task(job, self.orders)
        return None

    def _read(self, task: Task) -> Piece | None:
        with self._contained(task.job):
            return task.read()
        return None

    def _write(self, task: Task, piece: Piece | None, previous: Future[None] | None) -> None:
        with self._contained(task.job):
            if piece and task.job not in self.failed:
                with about(task.name):
                    piece.finish()
        if previous:
            previous.result()
        with self._contained(task.job):
            if piece and task.job not in self.failed:
                result = task.write(piece, first=previous is None)
                with self.lock:
                    self.done += piece.size
                    self.observer.advanced(min(self.done / self.total, 1))
                    if result:
                        self.observer.finished(task.job, result)
        if task.job in self.failed:
            task.writer.close()

    @contextmanager
    def _contained(self, job: Job) -> Iterator[None]:
        """Report one file's first error and go on, unless the disk is full."""
        try:
            yield
        except (InputError, OSError) as error:
            if isinstance(error, OSError) and error.errno in FULL_DISK:
                raise
            with self.lock:
                if job not in self.failed:
                    self.failed.add(job)
                    self.observer.failed(job, error)
