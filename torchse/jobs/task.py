"""One job on its way: read into pieces, written from them, and put in its place if that is safe."""

import heapq
import os
from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from torchse.audio import formats
from torchse.audio.faults import Faults, about
from torchse.audio.reading import reading
from torchse.audio.writing import writing_tracks
from torchse.errors import InputError
from torchse.files import replacing
from torchse.jobs.journal import Journal, Result
from torchse.jobs.noise import with_noise_from
from torchse.jobs.plan import Job
from torchse.jobs.watching import Watch
from torchse.recording.cleaner import Cleaner
from torchse.recording.pieces import Piece, Recording, Span

MOST_NAMED = 3


@dataclass(frozen=True)
class Orders:
    """What holds for all jobs of a run. `noise_at` takes a noise sample from each recording."""

    cleaner: Cleaner
    noise_at: Span | None = None
    overwrite: bool = False
    journal: Journal | None = None


class Task:
    """Making one only looks at the file's header. `read` and `write` may each run in any one thread."""

    def __init__(self, job: Job, orders: Orders) -> None:
        self.job, self.orders, self.name = job, orders, job.name or job.source
        with reading(job.source, job.name, job.track or 0, warn=False) as source:
            self.watch, header = Watch(job.source), source.header
        self.notes: list[str] = []
        self.tracks = [job.track or 0]
        if job.track is None and formats.holds_several_tracks(job.target):
            self.tracks = list(range(header.tracks))
        elif job.track is None and header.tracks > 1:
            self.notes.append(f"only the first of its {header.tracks} sound tracks is written: see --track")
        with about(job.target):
            formats.encoding(job.target, header)
        with about(self.name):
            recording = orders.cleaner.recording(header)
        frames, channels = recording.hop + recording.overlap, header.channels * len(self.tracks)
        self.samples = (header.frames or frames) * channels
        self.piece_samples = min(self.samples, frames * channels)
        self.recordings: dict[int, Recording] = {}
        self.faults: list[Faults] = []
        self.all_read = False
        self.reader, self.writer = self._reader(), self._writer()

    def read(self) -> Piece:
        """The next piece, prepared for the model."""
        piece = next(self.reader)
        if self.all_read:
            self.reader.close()
        piece.prepare()
        return piece

    def write(self, piece: Piece, first: bool) -> Result | None:
        """Append a finished piece. After the last, the file is in its place and there is a result."""
        if first:
            next(self.writer)
        return self.writer.send(piece)

    def abandon(self) -> None:
        """Remove what was written, unless it is in its place."""
        self.writer.close()
        self.reader.close()

    def _reader(self) -> Generator[Piece, None, None]:
        job, orders, tracks = self.job, self.orders, []
        with ExitStack() as stack:
            for number in self.tracks:
                cleaner = orders.cleaner
                if orders.noise_at:
                    cleaner = with_noise_from(cleaner, job.source, orders.noise_at, job.name, number)
                source = stack.enter_context(reading(job.source, job.name, number, warn=False))
                with about(self.name):
                    ceiling = formats.encoding(job.target, source.header).ceiling
                    recording = self.recordings[number] = cleaner.recording(source.header, ceiling)
                self.faults.append(source.faults)
                tracks.append(recording.pieces(source.blocks(recording.hop)))
            left = len(tracks)
            for piece in heapq.merge(
                *tracks, key=lambda each: each.start / each.recording.header.sample_rate
            ):
                left -= piece.last
                self.all_read = not left
                yield piece

    def _writer(self) -> Generator[Result | None, Piece, None]:
        job, left = self.job, len(self.recordings)
        headers = {number: recording.header for number, recording in self.recordings.items()}
        with writing_tracks(job.target, headers, job.source, self.notes, self._placing()) as sinks:
            sink_of = dict(zip(self.recordings.values(), sinks, strict=True))
            while left:
                piece = yield None
                sink_of[piece.recording].write(piece.recording.join(piece))
                left -= piece.last
        result = self._result()
        self.recordings.clear()
        yield result

    def _result(self) -> Result:
        recordings = list(self.recordings.values())
        late = [f"it ends before --keep {start:g}:{stop:g}" for start, stop in recordings[0].unreached]
        notes = dict.fromkeys(filter(None, [*map(str, self.faults), *self.notes, *late]))
        return Result([recording.levels for recording in recordings], list(notes))

    @contextmanager
    def _placing(self) -> Iterator[Path]:
        job = self.job
        linked = job.in_place and job.target.is_symlink()
        with replacing(job.target.resolve() if linked else job.target) as partial:
            yield partial
            if job.in_place:
                with about(self.name):
                    self.watch.require_unchanged()
                    self._require_no_loss(partial)
            if self.orders.journal:
                self.orders.journal.add(job, self.watch.stamp, partial, self._result())
            with about(self.name):
                (self.watch.require_finished if job.in_place else self.watch.require_unchanged)()
            if not self.orders.overwrite and os.path.lexists(job.target):
                raise InputError(f"{job.target} appeared meanwhile, and is not replaced")

    def _require_no_loss(self, partial: Path) -> None:
        from torchse.audio.losses import lost

        if causes := sorted({loss for faults in self.faults for loss in faults.losses}):
            raise InputError(f"not replaced ({'; '.join(causes)}): write to another file")
        later = ["the tags of a part that is joined on" for faults in self.faults if faults.later_tags]
        if things := list(dict.fromkeys([*lost(self.job.source, partial), *later])):
            named = ", ".join(things[:MOST_NAMED]) + " and more" * (len(things) > MOST_NAMED)
            raise InputError(f"not replaced, since it would lose {named}: write to another file")
