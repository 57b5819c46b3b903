"""Telling whether a file changes while it is cleaned."""

import os
import stat
import time
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from torchse.errors import InputError

QUIET_SECONDS = 2  # for which a file must have lain still, before it is replaced


def stamp(path: Path) -> str:
    """Equal stamps mean equal content. The last of its times is one that no copy can bring along."""
    status = path.stat()
    return f"{status.st_size} {status.st_ino} {status.st_mtime_ns} {status.st_ctime_ns}"


class Watch:
    """A file, from before it is first read."""

    def __init__(self, path: Path) -> None:
        self.path, self.stamp, self.since = path, stamp(path), time.monotonic()

    def require_unchanged(self) -> None:
        if stamp(self.path) != self.stamp:
            raise InputError("changed while it was read: try again once it is complete")

    def require_finished(self) -> None:
        """Refuse a file that a recorder still has. On another machine, only its next write shows that."""
        status = self.path.stat()
        still = max(time.time() - status.st_mtime, time.monotonic() - self.since)
        time.sleep(max(QUIET_SECONDS - still, 0))
        if (status.st_dev, status.st_ino) in _being_written(int(time.monotonic())):
            raise InputError("another program has it open for writing, so it is not replaced")
        self.require_unchanged()


@lru_cache(1)
def _being_written(second: int) -> set[tuple[int, int]]:
    """The files that are open for writing, where the system lists them. It looks once a second."""
    found = set()
    for descriptors in Path("/proc").glob("[0-9]*/fd"):
        with suppress(OSError):
            for entry in os.scandir(descriptors):
                with suppress(OSError):
                    if entry.stat(follow_symlinks=False).st_mode & stat.S_IWUSR:
                        found.add((entry.stat().st_dev, entry.stat().st_ino))
    return found
