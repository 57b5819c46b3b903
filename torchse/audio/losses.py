"""What would be gone for good, if one file took the place of another."""

import struct
from collections import Counter
from pathlib import Path
from typing import BinaryIO

from torchse.audio import ffmpeg, metadata
from torchse.audio.links import Link
from torchse.audio.riff import MAX_CHUNKS
from torchse.errors import InputError

# For formats that are written anew: where their chunks start, a chunk's head, and what its size is padded to.
CHUNKED = {b"FORM": (12, struct.Struct(">4sI"), 2), b"caff": (8, struct.Struct(">4sQ"), 1)}
REMADE_CHUNKS = (b"FVER", b"FLLR", b"PEAK", b"peak", b"free", b"chan", b"CHAN", b"kuki", b"pakt", b"info")
KINDS = {"audio": "sound track", "video": "picture"}


def lost(old: Path, new: Path) -> list[str]:
    """The streams, chapters, tags and chunks that `old` has and `new` lacks, in words."""
    with old.open("rb") as before, new.open("rb") as after:
        unkept = metadata.survey(before, before.read(4)).unkept
        return [*unkept, *(what for what, _ in _contents(before) - _contents(after))]


def _contents(file: BinaryIO) -> Counter[tuple[str, str]]:
    found = Counter((f"the chunk '{name}'", "") for name in _chunks(file))
    try:
        with ffmpeg.opened(Link(file)) as container:
            found.update(
                (f"a {KINDS.get(each.type, f'{each.type} stream')}", "") for each in container.streams
            )
            found.update(("chapters", str(each.get("metadata"))) for each in container.chapters())
            tags = {
                (f"the tag '{name.lower()}'", text.strip())
                for holder in (container, *container.streams)
                for name, text in ffmpeg.descriptive(holder.metadata).items()
                if text.strip() and name.lower() != "handler_name"
            }
            found.update(tags)
    except InputError:  # one of the few that only libsndfile reads
        found["a sound track", ""] += 1
    return found


def _chunks(file: BinaryIO) -> list[str]:
    file.seek(0)
    if (magic := file.read(4)) not in CHUNKED:
        return []
    (position, head, padding), names = CHUNKED[magic], list[bytes]()
    end = file.seek(0, 2)
    while position + head.size <= end and len(names) < MAX_CHUNKS:
        file.seek(position)
        name, size = head.unpack(file.read(head.size))
        names.append(name)
        position += head.size + size + size % padding
    return [name.decode("latin-1") for name in names if name not in REMADE_CHUNKS]
