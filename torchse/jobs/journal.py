"""Which sound and settings made each file of an output folder, so that stale results never pass for new."""

import json
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from torchse.audio.faults import about
from torchse.digests import digest
from torchse.errors import InputError
from torchse.jobs.plan import Job
from torchse.jobs.watching import stamp
from torchse.recording.cleaner import Cleaner
from torchse.recording.levels import Levels

NAME = ".torchse-journal"
ADVICE = "remove it, choose a new folder, or pass --overwrite"


def fingerprint(cleaner: Cleaner, *options: object) -> str:
    """A digest of the model's class, settings and weights, all that the user chose, and `options`."""
    model = cleaner.model
    limit = model.max_attenuation if cleaner.max_attenuation is None else cleaner.max_attenuation
    return digest(
        type(getattr(model, "module", model)).__name__,
        model.settings | {"max_attenuation": float(limit)},
        model.state_dict(),
        [cleaner.noise, cleaner.noise_rate, cleaner.channels, sorted(cleaner.keep), cleaner.residual],
        options,
    )


class Result(NamedTuple):
    """What came of a job."""

    levels: Sequence[Levels]
    """Of each track that was cleaned."""
    notes: Sequence[str]


class Entry(NamedTuple):
    """A file is known by its stamp, or failing that, as when a folder was copied, by its digest."""

    name: str
    settings: str
    source_stamp: str
    source_digest: str
    target_stamp: str
    target_digest: str
    in_place: bool
    beside_source: bool
    levels: list[list[float]]
    notes: list[str]


class Journal:
    """A line for each output, added before it is put in place. Workers share it, and a kill loses none."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.path, self.settings = folder, folder / NAME, ""

    def add(self, job: Job, source_stamp: str, written: Path, result: Result) -> None:
        entry = Entry(
            job.target.relative_to(self.folder).as_posix(),
            self.settings,
            *(source_stamp, digest(job.source), _lasting_stamp(written), digest(written)),
            job.in_place,
            beside_source=job.source.name != job.target.name
            and job.source.parent.samefile(job.target.parent),
            levels=[list(vars(each).values()) for each in result.levels],
            notes=list(result.notes),
        )
        self._append(entry, durable=job.in_place)

    def earlier(self, job: Job) -> Result | None:
        """The result that `job`'s target already is. In place, None if it is yet to be cleaned."""
        entry = self._entry_of(job.target)
        if job.in_place:
            if not (entry and entry.in_place):
                return None
            if entry.settings != self.settings:
                raise InputError(
                    f"{job.target} was already cleaned in place, with other settings:"
                    f" to clean it a second time, remove {self.path}"
                )
        elif entry is None or entry.settings != self.settings:
            raise InputError(f"{job.target} exists, but not as this job's result: {ADVICE}")
        elif stamp(job.source) != entry.source_stamp and digest(job.source) != entry.source_digest:
            raise InputError(f"{job.target} was made from other sound than {job.source} holds: {ADVICE}")
        return Result([Levels(int(count), *sums) for count, *sums in entry.levels], entry.notes)

    def is_output(self, path: Path) -> bool:
        """Whether `path` was made from another file of its own folder, as `a.flac` from `a.m4a`."""
        name = Path(os.path.relpath(path, self.folder)).as_posix()
        if not any(entry.beside_source for entry in self._entries.get(name, ())):
            return False
        entry = self._entry_of(self.folder / name)
        return entry is not None and entry.beside_source

    @contextmanager
    def claimed(self, settings: str, overwrite: bool) -> Iterator[None]:
        """Refuse a folder that is being filled with other settings, or unless `overwrite`, that was."""
        self.settings = settings
        self.folder.mkdir(parents=True, exist_ok=True)
        with about(self.folder):
            file = self.path.open("a+b")
        with file:
            # Whoever finds the journal unlocked says which settings run. All then share the lock.
            if _lock(file.fileno(), alone=True):
                self._append(settings)
            running = _lock(file.fileno(), alone=False) and [
                line for line in self._lines() if isinstance(line, str)
            ]
            if running and running[-1] != settings:
                raise InputError(f"another job is writing to {self.folder}, with other settings")
            vars(self).pop("_entries", None)
            if not overwrite:
                self._require_current()
            yield

    def _require_current(self) -> None:
        for name, entries in self._entries.items():
            if any(entry.settings != self.settings for entry in entries):
                entry = self._entry_of(self.folder / name)
                if entry and entry.settings != self.settings:
                    raise InputError(
                        f"{self.folder} holds files made with another model or other settings,"
                        f" such as {name}: choose a new folder, or pass --overwrite"
                    )

    def _entry_of(self, target: Path) -> Entry | None:
        """The latest line about the file that is there now."""
        entries = self._entries.get(target.relative_to(self.folder).as_posix(), [])[::-1]
        if not entries or not target.is_file():
            return None
        if entries[0].target_stamp == _lasting_stamp(target):
            return entries[0]
        content = digest(target)
        return next((entry for entry in entries if entry.target_digest == content), None)

    @cached_property
    def _entries(self) -> dict[str, list[Entry]]:
        entries = defaultdict(list)
        for line in self._lines():
            if isinstance(line, list) and len(line) == len(Entry._fields):
                entries[str(line[0])].append(Entry(*line))
        return entries

    def _lines(self) -> Iterator[object]:
        for line in self.path.read_bytes().splitlines() if self.path.is_file() else ():
            with suppress(ValueError):
                yield json.loads(line)

    def _append(self, line: object, durable: bool = False) -> None:
        with self.path.open("ab", buffering=0) as file:
            file.write(f"\n{json.dumps(line)}".encode())  # the break ends a line that a full disk cut short
            if durable:
                os.fsync(file.fileno())


def _lasting_stamp(path: Path) -> str:
    """A stamp that a rename leaves as it is."""
    return stamp(path).rpartition(" ")[0]


def _lock(descriptor: int, alone: bool) -> bool:
    """Windows and some network disks have no such locks."""
    with suppress(ImportError, OSError):
        import fcntl

        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB if alone else fcntl.LOCK_SH)
        return True
    return False
