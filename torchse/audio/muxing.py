"""Encoding with FFmpeg, through PyAV: new sound tracks among a file's other streams, which are copied."""

import heapq
import io
import math
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from fractions import Fraction
from pathlib import Path
from typing import Any, cast

import av
import numpy as np
from av.container import InputContainer, OutputContainer
from av.stream import Discard, Stream

from torchse.audio import ffmpeg, formats, layouts, ogg, pcm
from torchse.audio.header import Header
from torchse.audio.links import Link
from torchse.errors import InputError

ENCODERS = {"opus": "libopus", "mp3": "libmp3lame"}
BIT_RATES = {"aac": 96000, "opus": 80000, "mp3": 128000, "ac3": 106000, "eac3": 106000}  # for each channel
UNTIMED = ("adts", "ac3", "eac3")  # have nowhere to declare the encoder's delay
OWN_TIMELINE = ("mov", "matroska")  # in other files, the first timestamp is arbitrary
MP4 = ("mp4", "mov", "3gp")
UNOFFICIAL = {"strict": "unofficial"}  # or MP4 would drop what Dolby Vision and spherical video need
LONGEST_WAIT = 120  # seconds by which a track may lag, before it is taken to have ended
ENCODED_FRAMES = 1 << 16
FFMPEG_TAGS = {ours: theirs for theirs, ours in ffmpeg.RENAMED_TAGS.items()}

Encode = Callable[[np.ndarray], None]
Tracks = Mapping[int, tuple[formats.Encoding, Header]]


class _Track:
    """An encoder, and the packets that wait for the other streams."""

    def __init__(self, output: OutputContainer, target: formats.Encoding, like: Header, start: float) -> None:
        self.like, self.bits = like, formats.INTEGERS.get(target.subtype)
        codec: Any = av.Codec(ENCODERS.get(target.codec, target.codec), "w")
        rates = codec.audio_rates or [like.sample_rate]
        rate = min((each for each in rates if each >= like.sample_rate), default=max(rates))
        self.layout = _layout(like, target.codec)
        self.stream = cast(av.AudioStream, output.add_stream(codec.name, rate, layout=self.layout))
        self.format = "dbl" if target.subtype == "DOUBLE" else "flt"
        if self.bits:
            self.format = "s16" if self.bits <= 16 else "s32"
            self.stream.cctx.bits_per_raw_sample = self.bits
        choices = codec.audio_formats
        self.stream.cctx.format = next(
            (each for each in choices if each.packed.name == self.format), choices[0]
        )
        if target.codec in BIT_RATES:
            self.stream.cctx.bit_rate = BIT_RATES[target.codec] * like.channels
        self.position = round(start * like.sample_rate)
        self.excess = 0
        self.packets: deque[av.Packet] = deque()

    def encode(self, frames: np.ndarray) -> None:
        frames, self.excess = frames[self.excess :], max(self.excess - len(frames), 0)
        for start in range(0, len(frames), ENCODED_FRAMES):
            part = frames[start : start + ENCODED_FRAMES]
            part = (
                pcm.stored(part, self.bits)
                if self.bits
                else part.astype(av.audio.frame.format_dtypes[self.format])
            )
            frame = av.AudioFrame.from_ndarray(part.reshape(1, -1), self.format, self.layout)
            frame.sample_rate, frame.time_base = self.like.sample_rate, Fraction(1, self.like.sample_rate)
            frame.pts, self.position = self.position, self.position + len(part)
            self.packets += self.stream.encode(frame)


def _layout(like: Header, codec: str) -> str:
    if like.channels <= 2:
        return f"{like.channels}c"
    if codec in ("aac", "opus") and layouts.is_usual(like.layout):  # they have 5.1 under one name only
        return "+".join(layouts.usual(like.channels)) or f"{like.channels} channels"
    unnamed = layouts.usual(like.channels) if codec in (*BIT_RATES, "alac") else ()
    return "+".join(like.layout or unnamed) or f"{like.channels} channels"


@contextmanager
def encoding(path: Path, tracks: Tracks, source: Path | None, notes: list[str]) -> Iterator[list[Encode]]:
    """Yield a function for each of `tracks`, which appends samples `(time, channels)` to a new file.

    Each takes the place of the sound track of its number in `source`, whose other streams, chapters and tags
    are copied as far as the format has room for them. `notes` gets what it has not.
    """
    target, like = next(iter(tracks.values()))
    with ExitStack() as stack:
        original = stack.enter_context(_opened(source)) if source and like.codec else None
        file = stack.enter_context(path.open("w+b"))
        output = av.open(file, "w", target.format, container_options=_options(target, original))
        try:
            with _explaining():
                muxer = _Muxer(output, original, source, tracks, notes)
            yield [muxer.encoder(track) for track in muxer.tracks]
            with _explaining():
                muxer.finish()
        finally:
            with suppress(av.FFmpegError, OSError):
                output.close()


@contextmanager
def _opened(source: Path) -> Iterator[InputContainer]:
    with source.open("rb") as file:
        link = ogg.OggLink(file) if file.read(4) == ogg.MAGIC else Link(file)
        with ffmpeg.opened(link) as container:
            yield container


class _Muxer:
    """Writes the packets of all streams in the order of their times."""

    def __init__(
        self,
        output: OutputContainer,
        original: InputContainer | None,
        source: Path | None,
        tracks: Tracks,
        notes: list[str],
    ) -> None:
        self.output, self.tracks = output, list[_Track]()
        self.copies: dict[int, Stream] = {}
        like = next(iter(tracks.values()))[1]
        self.shift = 0.0
        if original is None or source is None:
            output.metadata.update({FFMPEG_TAGS.get(name, name): text for name, text in like.tags.items()})
            self.tracks = [_Track(output, *each, start=0) for each in tracks.values()]
        else:
            self._mirror(original, source, tracks, notes)
        output.start_encoding()
        for track in self.tracks:
            if output.format.name in UNTIMED:
                track.excess = track.stream.cctx.initial_padding
        self.copied = self._copied(original)
        self.next = next(self.copied, None)

    def _mirror(
        self,
        original: InputContainer,
        source: Path,
        tracks: Tracks,
        notes: list[str],
    ) -> None:
        output, (target, like) = self.output, next(iter(tracks.values()))
        if not original.format.name.startswith(OWN_TIMELINE):
            self.shift = min(header.start for _, header in tracks.values())
        sounds = ffmpeg.sound_tracks(original)
        replaced = {sounds[number].index: track for number, track in tracks.items()}
        for stream in original.streams:
            if stream.index in replaced:
                encoding, header = replaced[stream.index]
                self.tracks.append(_Track(output, encoding, header, header.start - self.shift))
                new: Stream = self.tracks[-1].stream
                new.disposition = stream.disposition
            elif not _wanted(stream, target):
                continue
            elif target.format == "matroska" and stream.type == "video" and not ffmpeg.is_picture(stream):
                _attach(stream, source, output)
                continue
            elif _fits(stream, target):
                new = self.copies[stream.index] = output.add_stream_from_template(stream, opaque=True)
            elif ffmpeg.is_picture(stream):
                raise InputError(f"this format cannot hold the input's {stream.name} picture: use .mkv")
            else:
                name = stream.name or stream.metadata.get("handler_name", "unnamed")
                notes.append(f"its {stream.type} stream ({name}) cannot be copied to this format")
                continue
            new.metadata.update(ffmpeg.descriptive(stream.metadata))
        tags = {FFMPEG_TAGS.get(name, name): text for name, text in like.tags.items()}
        output.metadata.update(
            tags if original.format.name == "ogg" else ffmpeg.descriptive(original.metadata)
        )
        output.set_chapters(original.chapters())

    def _copied(self, original: InputContainer | None) -> Iterator[av.Packet]:
        if original is None or not self.copies:
            return
        for packet in original.demux([original.streams[index] for index in self.copies]):
            if packet.size:
                shift = round(self.shift / packet.time_base)
                packet.pts = None if packet.pts is None else packet.pts - shift
                packet.dts = None if packet.dts is None else packet.dts - shift
                packet.stream = self.copies[packet.stream_index]
                yield packet

    def encoder(self, track: _Track) -> Encode:
        def encode(frames: np.ndarray) -> None:
            with _explaining():
                track.encode(frames)
                times = [each.position / each.like.sample_rate for each in self.tracks]
                self._write(max(min(times), max(times) - LONGEST_WAIT))

        return encode

    def finish(self) -> None:
        for track in self.tracks:
            track.packets += track.stream.encode(None)
        self._write(math.inf)
        self.output.close()

    def _write(self, until: float) -> None:
        def encoded(track: _Track) -> Iterator[av.Packet]:
            while track.packets and _time(track.packets[0]) < until:
                yield track.packets.popleft()

        def copied() -> Iterator[av.Packet]:
            while self.next is not None and _time(self.next) < until:
                packet, self.next = self.next, next(self.copied, None)
                yield packet

        for packet in heapq.merge(copied(), *map(encoded, self.tracks), key=_time):
            self.output.mux(packet)


def _time(packet: av.Packet) -> float:
    stamp = packet.pts if packet.dts is None else packet.dts
    return -math.inf if stamp is None else float(stamp * packet.time_base)


def _wanted(stream: Stream, target: formats.Encoding) -> bool:
    """MP4's tracks of chapters and time code are left to the muxer, which makes them anew."""
    if stream.type == "data" and (stream.discard == Discard.all or "timecode" in stream.metadata):
        return False
    return target.format in formats.SEVERAL_TRACKS and (target.picture or not ffmpeg.is_picture(stream))


def _fits(stream: Stream, target: formats.Encoding) -> bool:
    """Only a muxer knows all that it takes, so one is asked."""
    try:
        with av.open(io.BytesIO(), "w", target.format, container_options=UNOFFICIAL) as trial:
            trial.add_stream(ENCODERS.get(target.codec, target.codec), 48000)
            trial.add_stream_from_template(stream, opaque=True)
            trial.start_encoding()
    except (ValueError, av.FFmpegError):
        return False
    return True


def _options(target: formats.Encoding, original: InputContainer | None) -> dict[str, str]:
    if target.format not in MP4:
        return {}
    options = UNOFFICIAL | ({} if target.picture else {"brand": "M4A "})
    if original and any("." in name for name in original.metadata):
        options["movflags"] = "+use_metadata_tags"  # for a phone's, such as com.apple.quicktime.make
    return options


def _attach(cover: Stream, source: Path, output: OutputContainer) -> None:
    """Matroska holds a cover as a file. It is read apart, since the header needs it."""
    with _opened(source) as again:
        data = bytes(next(again.demux(again.streams[cover.index])))
    kind = "png" if cover.name == "png" else "jpeg"
    tags = {"filename": f"cover.{kind}", "mimetype": f"image/{kind}"} | cover.metadata
    output.add_attachment(tags["filename"], tags["mimetype"], data)


@contextmanager
def _explaining() -> Iterator[None]:
    try:
        yield
    except av.FFmpegError as error:
        if isinstance(error, OSError):
            raise
        raise InputError(
            f"this format cannot hold the input's streams ({error.strerror}): try .mkv"
        ) from None
