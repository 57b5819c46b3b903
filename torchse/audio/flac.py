"""A FLAC file's metadata, copied as it is: FFmpeg would merge repeated tags, and libsndfile keep ten."""

from collections.abc import Iterator
from typing import BinaryIO

from torchse.audio.header import MAX_KEPT_BYTES, Survey

MAGIC = b"fLaC"
START = rb"fLaC[\0\x80]\0\0\x22"
STREAM_INFO, APPLICATION, COMMENTS, CUE_SHEET, PICTURE = 0, 2, 4, 5, 6
LAST = 0x80
MAX_BLOCKS = 1000


def survey(file: BinaryIO) -> Survey:
    kept, unkept = b"", list[str]()
    for kind, body in _blocks(file):
        # Comments hold at least the encoder's name, between its length and the number of tags.
        tagged = kind == COMMENTS and len(body) > 8 + int.from_bytes(body[:4], "little")
        if not (tagged or kind in (APPLICATION, CUE_SHEET, PICTURE)):
            continue
        if len(kept) + len(body) <= MAX_KEPT_BYTES:
            kept += _block(kind, body)
        else:
            unkept.append("a block of its metadata")
    return Survey({"FLAC": kept}, unkept=tuple(unkept))


def head(file: BinaryIO, kept: bytes) -> bytes:
    """Read a file up to its first frame, and give what is to stand there instead."""
    info = dict(_blocks(file))[STREAM_INFO]
    return MAGIC + _block(STREAM_INFO, info) + kept + _block(LAST | 1, b"")  # closed by empty padding


def _blocks(file: BinaryIO) -> Iterator[tuple[int, bytes]]:
    file.seek(len(MAGIC))
    for _ in range(MAX_BLOCKS):
        if len(start := file.read(4)) < 4:
            return
        yield start[0] & ~LAST, file.read(int.from_bytes(start[1:]))
        if start[0] & LAST:
            return


def _block(kind: int, body: bytes) -> bytes:
    return bytes([kind]) + len(body).to_bytes(3) + body
