"""Files that are several files joined end to end, of which decoders would read only the first."""

import os
import re
from collections.abc import Iterator
from typing import BinaryIO

SEARCHED_BYTES = 1 << 20
MOST_BOXES = 100_000


class Link:
    """One of the joined files, for FFmpeg to read. It has no name, so its content alone is judged."""

    damaged = False
    """Whether bytes were passed over, so far."""

    def __init__(self, file: BinaryIO, start: int = 0, stop: int | None = None) -> None:
        self.file, self.start, self.position = file, start, 0
        self.size = (stop or os.fstat(file.fileno()).st_size) - start

    def read(self, size: int) -> bytes:
        if self.position >= self.size:
            return b""
        self.file.seek(self.start + self.position)
        data = self.file.read(min(size, self.size - self.position))
        self.position += len(data)
        return data

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self.position = max(offset + (0, self.position, self.size)[whence], 0)
        return self.position

    def tell(self) -> int:
        return self.position

    def seekable(self) -> bool:
        return True


def starting_with(file: BinaryIO, pattern: bytes, position: int) -> Iterator[Link]:
    """The links from `position` on, each of which starts with the regular expression `pattern`."""
    start = search(file, pattern, position)
    while start is not None:
        stop = search(file, pattern, start + 1)
        yield Link(file, start, stop)
        start = stop


def is_joined_mp4(file: BinaryIO) -> bool:
    """Whether an MP4 or QuickTime file has a second index, which FFmpeg would pass over with its sound."""
    position = indexes = 0
    for _ in range(MOST_BOXES):
        file.seek(position)
        head = file.read(16)
        size = int.from_bytes(head[8:] if head[:4] == b"\0\0\0\1" else head[:4])
        if not 8 <= size < 1 << 48 or (not position and head[4:8] != b"ftyp"):
            break
        indexes += head[4:8] == b"moov"
        position += size
    return indexes > 1


def search(file: BinaryIO, pattern: bytes, position: int) -> int | None:
    """Where a regular expression next matches."""
    while True:
        file.seek(position)
        data = file.read(SEARCHED_BYTES + 64)  # a match may lie across two reads
        if found := re.search(pattern, data, re.DOTALL):
            return position + found.start()
        if len(data) <= SEARCHED_BYTES:
            return None
        position += SEARCHED_BYTES
