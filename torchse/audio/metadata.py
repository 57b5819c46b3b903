"""Carrying what a file says about itself over to a file of the same format, unchanged."""

import shutil
from pathlib import Path
from typing import BinaryIO

from torchse.audio import flac, formats, id3, layouts, riff
from torchse.audio.header import Header, Survey
from torchse.files import replacing


def survey(file: BinaryIO, magic: bytes) -> Survey:
    """Look through a file that starts with the four bytes `magic`."""
    if magic in riff.MAGIC:
        return riff.survey(file)
    if magic == flac.MAGIC:
        return flac.survey(file)
    return id3.survey(file) if magic.startswith((id3.MAGIC, b"\xff")) else Survey({})


def kept(like: Header, format: str) -> bytes:
    """What `restore` adds to a file of `format`. Where there is nothing, tags are the encoder's to write."""
    if format == "MP3":
        return like.native.get(format) or id3.block(like.tags)
    return like.native.get("WAV" if format in formats.RIFF else format, b"")


def restore(path: Path, like: Header, format: str) -> None:
    """Add the metadata of `like` to a finished file."""
    data = kept(like, format)
    if format in formats.RIFF:
        with path.open("r+b") as file:
            if format != "WAV" and (like.layout or "WAVEX" in like.native):
                mask = layouts.to_mask(like.layout).to_bytes(4, "little")
                riff.set_speakers(file, like.native.get("WAVEX", mask))
            if data:
                riff.append(file, data)
    elif data:
        _rewrite(path, data, format)


def _rewrite(path: Path, data: bytes, format: str) -> None:
    """FLAC and MP3 keep their metadata before the sound."""
    with replacing(path) as partial, partial.open("wb") as tagged, path.open("rb") as bare:
        tagged.write(flac.head(bare, data) if format == "FLAC" else data)
        shutil.copyfileobj(bare, tagged)
