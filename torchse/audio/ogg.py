"""Ogg's pages (RFC 3533). FFmpeg passes over a bad one without a word, and stumbles between chained files."""

import struct
import zlib
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from torchse.audio.links import Link, search

MAGIC = b"OggS"
HEAD = struct.Struct("<4sxBqI4xIB")
CHECKSUM = slice(22, 26)
FIRST, LAST = 2, 4  # flags
LARGEST_PAGE = 65307
MIRRORED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


class Page(NamedTuple):
    flags: int
    granule: int
    """The samples up to its end."""
    serial: int
    data: bytes


class OggLink(Link):
    """Gives the good pages of one link, and finds its end only as it is read."""

    def __init__(self, file: BinaryIO, start: int = 0) -> None:
        super().__init__(file, start)
        self.pages, self.held = self._pages(), b""
        self.next_start: int | None = None
        self.first_sound: Page | None = None
        self.first_sound_lost = False

    def seekable(self) -> bool:
        return False

    def read(self, size: int) -> bytes:
        held = self.held or next(self.pages, b"")
        self.held = held[size:]
        return held[:size]

    def later(self) -> Iterator["OggLink"]:
        """The links that follow, each to be read before the next is asked for."""
        link = self
        while True:
            for _ in link.pages:
                pass
            if link.next_start is None:
                return
            yield (link := OggLink(self.file, link.next_start))

    def samples(self) -> int | None:
        """The last page's count, unless that page belongs to another stream than the first."""
        tail = self.file.seek(max(self.start + self.size - LARGEST_PAGE, 0))
        data, first = self.file.read(LARGEST_PAGE), _page(self.file, self.start)
        at = len(data)
        while first and (at := data.rfind(MAGIC, 0, at)) >= 0:
            if last := _page(self.file, tail + at):
                return last.granule if last.serial == first.serial else None
        return None

    def _pages(self) -> Iterator[bytes]:
        position: int | None = self.start
        flags, passed_over = FIRST, False
        while position is not None and position < self.start + self.size:
            if (page := _page(self.file, position)) is None:
                position, passed_over = search(self.file, MAGIC, position + 1), True
                continue
            if page.flags & FIRST and not flags & FIRST:
                self.next_start = position
                break
            self.damaged |= passed_over
            if page.granule > 0 and not self.first_sound:
                self.first_sound, self.first_sound_lost = page, self.damaged
            position, flags = position + len(page.data), page.flags
            yield page.data
        self.damaged |= passed_over and not flags & LAST  # a tag after the last page is no damage


def _page(file: BinaryIO, position: int) -> Page | None:
    """The page at `position`, if it is whole."""
    file.seek(position)
    data = file.read(HEAD.size).ljust(HEAD.size, b"\0")
    magic, flags, granule, serial, checksum, segments = HEAD.unpack(data)
    if magic != MAGIC:
        return None
    data += file.read(segments)
    data += file.read(sum(data[HEAD.size :]))
    # Ogg's checksum is zlib's with every bit mirrored, and without its two inversions.
    checked = bytearray(data.translate(MIRRORED))
    checked[CHECKSUM] = bytes(4)
    mirrored = (zlib.crc32(checked, 0xFFFFFFFF) ^ 0xFFFFFFFF).to_bytes(4, "little")
    return (
        Page(flags, granule, serial, data)
        if int.from_bytes(mirrored.translate(MIRRORED)) == checksum
        else None
    )
