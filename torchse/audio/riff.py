"""What libsndfile leaves out of WAV files: descriptions, the layout, and samples past a wrong length."""

import os
import re
import struct
from typing import BinaryIO

from torchse.audio.header import MAX_KEPT_BYTES, Survey

MAGIC = (b"RIFF", b"RF64")
# Every other chunk is kept: time code, notes, tags and markers stay true, since no sample moves.
REMADE = (b"fmt ", b"data", b"fact", b"ds64", b"JUNK", b"junk", b"PAD ", b"FLLR", b"PEAK", b"levl", b"MD5 ")
START = rb"(?:RIFF|RF64)....WAVE"
MAX_CHUNKS = 1000
CHUNK = struct.Struct("<4sI")
EXTENSIBLE = b"\xfe\xff"
SPEAKERS = 20  # where an extensible format chunk says which loudspeaker each channel is for
DS64_SIZES = 20  # where RF64 keeps the 64-bit sizes of the file and of the samples


def survey(file: BinaryIO) -> Survey:
    """Walk the chunks of a file that starts with one of `MAGIC`."""
    end = file.seek(0, os.SEEK_END)
    file.seek(0)
    head = file.read(DS64_SIZES + 16).ljust(DS64_SIZES + 16, b"\0")
    magic, total = CHUNK.unpack_from(head)
    data_size = None
    if magic == b"RF64":
        total, data_size = struct.unpack_from("<QQ", head, DS64_SIZES)

    found, position, previous, unkept = {"WAV": b""}, 12, (b"", 0), list[str]()
    for _ in range(MAX_CHUNKS):
        if position + CHUNK.size > end:
            break
        file.seek(position)
        name, size = CHUNK.unpack(file.read(CHUNK.size))
        if name == b"data":
            size = size if data_size is None else data_size
        elif name in MAGIC:
            return Survey(found, unkept=tuple(unkept), joined_at=position)
        elif not re.fullmatch(rb"[\w ]{4}", name) or position + CHUNK.size + size > end:
            # Some taggers append a bare ID3 block, and a file whose total is right was closed properly.
            closed = name.startswith((b"ID3", b"TAG")) or (total + CHUNK.size == end and previous[1] > 0)
            unfinished = previous[0] == b"data" and not closed
            unkept += ["what follows its last chunk"] * (not unfinished and any(name))
            return Survey(found, unfinished, tuple(unkept))
        elif name == b"fmt " and (body := file.read(SPEAKERS + 4)).startswith(EXTENSIBLE):
            found["WAVEX"] = body[SPEAKERS:]
        elif name not in REMADE and len(found["WAV"]) + size > MAX_KEPT_BYTES:
            unkept.append(f"the chunk '{name.decode()}'")
        elif name not in REMADE:
            found["WAV"] += CHUNK.pack(name, size) + file.read(size) + bytes(size % 2)
        position, previous = position + CHUNK.size + size + size % 2, (name, size)
    return Survey(found, unkept=tuple(unkept))


def set_speakers(file: BinaryIO, mask: bytes) -> None:
    """Replace the layout that libsndfile assumed from the number of channels, in an extensible file."""
    file.seek(0)
    file.seek(file.read(256).index(b"fmt ") + CHUNK.size + SPEAKERS)
    file.write(mask)


def append(file: BinaryIO, chunks: bytes) -> None:
    """Add chunks to the end of a finished file."""
    file.write(bytes(file.seek(0, os.SEEK_END) % 2) + chunks)
    total = file.tell() - CHUNK.size
    file.seek(0)
    position, layout = (DS64_SIZES, "<Q") if file.read(4) == b"RF64" else (4, "<I")
    file.seek(position)
    file.write(struct.pack(layout, total))
