"""The tags of MP3 files, copied as they are: FFmpeg would drop ratings, addresses and identifiers."""

import io
import os
import re
from collections.abc import Mapping
from typing import BinaryIO

from torchse.audio.header import MAX_KEPT_BYTES, Survey

MAGIC = b"ID3"
HEAD = 10  # bytes, and as many again for a footer
SHIFTS = (21, 14, 7, 0)  # a size has seven bits to a byte, so that it never looks like a frame's start
DESCRIPTIVE = re.compile(rb"TIT2|TPE1|TALB|COMM|APIC|CHAP")  # frames that say more than who encoded it
TRAILER = 128  # the bytes of an ID3v1 tag, before which an APE tag ends


def survey(file: BinaryIO) -> Survey:
    file.seek(0)
    size = end_within(file.read(HEAD))
    file.seek(0)
    tag = file.read(size) if size <= MAX_KEPT_BYTES else b""
    file.seek(max(file.seek(0, os.SEEK_END) - TRAILER - 32, 0))
    unkept = ["its ID3 tag"] * (size > MAX_KEPT_BYTES)
    return Survey({"MP3": tag}, unkept=(*unkept, *["its APE tag"] * (b"APETAGEX" in file.read())))


def end_within(data: bytes) -> int:
    """Where the first ID3v2 tag that starts in `data` ends, or 0."""
    found = re.search(rb"ID3[\2-\4]\0(.)([\0-\x7f]{4})", data, re.DOTALL)
    if not found:
        return 0
    size = sum(byte << shift for byte, shift in zip(found[2], SHIFTS, strict=True))
    return found.end() + size + (HEAD if found[1][0] & 0x10 else 0)


def block(tags: Mapping[str, str]) -> bytes:
    """A new tag, or nothing if there are none. libsndfile's own are cut to 30 bytes."""
    if not tags:
        return b""
    import av

    buffer = io.BytesIO()
    with av.open(buffer, "w", "mp3", container_options={"write_xing": "0"}) as empty:
        empty.metadata.update(
            {"track" if name == "tracknumber" else name: text for name, text in tags.items()}
        )
        empty.add_stream("libmp3lame")
        empty.start_encoding()
    return buffer.getvalue()
