"""Decoding with FFmpeg, through PyAV: Ogg, MP3, AAC, the sound tracks of videos, and all else."""

import re
import struct
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from typing import Any, BinaryIO

import av
import numpy as np
from av.container import InputContainer
from av.stream import Discard, Disposition, Stream

from torchse.audio import formats, id3, layouts, timing
from torchse.audio.faults import Faults
from torchse.audio.header import Header, Survey
from torchse.audio.links import Link
from torchse.audio.ogg import LAST, OggLink
from torchse.errors import InputError

# With no protocol allowed, a playlist can open no other file or address.
OPTIONS = {"protocol_whitelist": "none", "fflags": "+genpts"}
SUBTYPES = {
    "pcm_u8": "PCM_U8",
    "pcm_s32le": "PCM_32",
    "pcm_s32be": "PCM_32",
    "pcm_f32le": "FLOAT",
    "pcm_f32be": "FLOAT",
    "pcm_f64le": "DOUBLE",
    "pcm_f64be": "DOUBLE",
    "pcm_mulaw": "ULAW",
    "pcm_alaw": "ALAW",
}
DECODED_SUBTYPES = {"u8": "PCM_U8", "s16": "PCM_16", "s32": "PCM_24"}
OGG_SUBTYPES: dict[str | None, str] = {"opus": formats.OPUS, "vorbis": formats.VORBIS}
UNSTAMPED = ("mp3", "aac", "ac3", "eac3")  # bare streams, whose timestamps only count packets
LARGEST_MP3_FRAME = 2881
TRAILER = re.compile(rb"^.{0,8}TAG|APETAGEX", re.DOTALL)
DAMAGED = "damaged or cut off"
PIECE_SAMPLES = 1 << 17
RENAMED_TAGS = {"track": "tracknumber"}
# Tags that start so describe an encoding, and would be untrue of the next.
TECHNICAL_TAGS = (
    *("major_brand", "minor_version", "compatible_brands", "encoder", "software", "itunsmpb", "vendor_id"),
    *("duration", "bps", "number_of_", "_statistics_", "waveformatextensible_"),
)

Frames = Iterator[tuple[av.AudioFrame, float]]


@contextmanager
def opened(link: Link, **options: str) -> Iterator[InputContainer]:
    with refusing("not audio, or damaged or cut off"):
        container = av.open(link, "r", container_options=OPTIONS | options)
    with container:
        yield container


@contextmanager
def refusing(cause: str) -> Iterator[None]:
    try:
        yield
    except av.FFmpegError as error:
        raise InputError(f"{cause} ({error.strerror})") from None


def sound_tracks(container: InputContainer) -> list[Any]:
    """The audio streams that can be decoded. A phone's spatial track, for one, cannot."""
    return [stream for stream in container.streams.audio if stream.cctx]


def is_picture(stream: Stream) -> bool:
    """Whether a stream is a moving picture, which cover art is not."""
    return stream.type == "video" and not stream.disposition & Disposition.attached_pic


def descriptive(metadata: Mapping[str, str]) -> dict[str, str]:
    """The tags that stay true. PyAV escapes bytes that are not UTF-8, which no encoder would take."""
    pairs = ([part.encode(errors="replace").decode() for part in pair] for pair in metadata.items())
    tags = {name: text for name, text in pairs if not name.lower().startswith(TECHNICAL_TAGS)}
    for name, text in tags.items():  # FFmpeg joins the values of a tag that an MP4 file has in two tables
        first, _, second = text.partition(";")
        tags[name] = first if first == second or name == "creation_time" else text
    return tags


def speakers(file: BinaryIO) -> list[str]:
    """The loudspeakers of a file's channels in the order that it stores them, if it says."""
    try:
        with opened(Link(file)) as container:
            return [
                each.name for stream in sound_tracks(container)[:1] for each in stream.cctx.layout.channels
            ]
    except InputError:
        return []


@contextmanager
def decoding(
    link: Link, survey: Survey, faults: Faults, track: int
) -> Iterator[tuple[Header, Iterator[np.ndarray]]]:
    """The header of a sound track, counted from 0, and its samples in pieces `(time, channels)`."""
    with opened(link, **{"ignore_length": "1"} if survey.unfinished else {}) as container:
        first, frames, origin = _track(container, track, link, faults)
        header = _header(container, track, first, origin, survey)
        if isinstance(link, OggLink):
            header = _from_ogg(header, sound_tracks(container)[track], link)
        yield header, _pieces(frames, header, faults)


def following(link: Link, like: Header, faults: Faults, track: int) -> Iterator[np.ndarray]:
    """The samples of a further link, at the rate and with the channels of the first."""
    try:
        with opened(link) as container:
            tags = (_tags(each.metadata) for each in (container, *container.streams))
            faults.later_tags |= any(each.items() - like.tags.items() for each in tags)
            yield from _pieces(_track(container, track, link, faults)[1], like, faults)
    except InputError as error:
        faults.losses.add(f"a part that is joined on is left out: {error}")


def _track(
    container: InputContainer, track: int, link: Link, faults: Faults
) -> tuple[av.AudioFrame, Frames, float]:
    """A track's first frame, all its frames with their jumps, and the timestamp at which it is to start."""
    tracks = sound_tracks(container)
    if track >= len(tracks):
        raise InputError(f"has no sound track {track + 1}" if tracks else "has no sound track")
    frames = _decoded(container, tracks[track], link, faults)
    page = link.first_sound if isinstance(link, OggLink) else None
    if page and page.flags & LAST and tracks[track].name == "vorbis" and len(container.streams) == 1:
        frames = _one_page(frames, tracks[track], page.granule)
    if (first := next(frames, None)) is None:  # only a decoded frame tells the true rate of HE-AAC
        raise InputError("not audio, or damaged or cut off" if faults.losses else "holds no samples")
    pictures = [stream for stream in container.streams if is_picture(stream)]
    others = [stream for stream in pictures or tracks if stream.index != tracks[track].index]
    starts = [max(float((stream.start_time or 0) * stream.time_base), 0) for stream in others]
    origin = min([first[1], *starts, *[0] * (isinstance(link, OggLink) and link.first_sound_lost)])
    return first[0], timing.jumps(chain([first], frames), origin, bool(pictures)), origin


def _one_page(frames: Frames, stream: Any, samples: int) -> Frames:
    """FFmpeg cuts Vorbis at the wrong sample if its first page of sound is its last, so it is cut here."""
    stream.cctx.options = {"flags2": "+skip_manual"}
    if decoded := [frame for frame, _ in frames][1:]:  # the first only primes the decoder
        joined = np.concatenate([frame.to_ndarray() for frame in decoded], 1)[:, :samples].astype(
            np.float32, "C"
        )
        whole = av.AudioFrame.from_ndarray(joined, "fltp", decoded[0].layout)
        whole.sample_rate = decoded[0].sample_rate
        yield whole, 0


def _decoded(container: InputContainer, stream: Any, link: Link, faults: Faults) -> Frames:
    """Each frame that can be decoded, with its timestamp less the duration of the frames before it."""
    name, codec = container.format.name, stream.cctx
    clock, offset, tag_end = 0.0, 0.0, 0
    for other in filter(is_picture, container.streams):
        other.discard = Discard.all  # so that its bytes are not even read
    with refusing(DAMAGED):
        for packet in container.demux(stream):
            try:
                frames = stream.decode(packet) if not 0 < (packet.pos or 0) < tag_end else None
            except av.FFmpegError:
                frames = None
            bad = frames is None or (name == "mp3" and packet.size > LARGEST_MP3_FRAME)
            if bad or not frames:
                data, position = bytes(packet) if name in UNSTAMPED else b"", packet.pos or 0
                # A PCM packet fails only where a recorder died inside a sample, which is no loss.
                harmless = position < tag_end or TRAILER.search(data) or codec.name.startswith("pcm_")
                if end := id3.end_within(data):  # as between joined files
                    tag_end = position + end
                    faults.later_tags |= bool(id3.DESCRIPTIVE.search(data))
                elif bad and not harmless:
                    faults.losses.add(DAMAGED)
                    if codec.bit_rate:
                        heard = sum(each.samples / each.sample_rate for each in frames or ())
                        offset += max(len(data) * 8 / codec.bit_rate - heard, 0)
            for frame in frames or ():
                if name not in UNSTAMPED and frame.time is not None:
                    offset = frame.time - clock
                clock += frame.samples / frame.sample_rate
                yield frame, offset
    if link.damaged:
        faults.losses.add(DAMAGED)


def _header(
    container: InputContainer, track: int, first: av.AudioFrame, start: float, survey: Survey
) -> Header:
    tracks = sound_tracks(container)
    codec = tracks[track].cctx.codec.canonical_name
    return Header(
        first.sample_rate,
        first.layout.nb_channels,
        frames=max(container.duration or 0, 0) * first.sample_rate // av.time_base or None,
        format="WAVEX" if "WAVEX" in survey.native else container.format.name,
        subtype=SUBTYPES.get(codec) or DECODED_SUBTYPES.get(first.format.packed.name),
        tags=_tags(container.metadata),
        native=survey.native,
        layout=layouts.in_order([channel.name for channel in first.layout.channels]),
        codec=codec,
        start=start,
        tracks=len(tracks),
    )


def _from_ogg(header: Header, stream: Any, link: OggLink) -> Header:
    """Ogg has its tags in the stream, and its length on its last page."""
    rate, frames = (
        header.sample_rate,
        max((link.samples() or 0) - round(header.start * header.sample_rate), 0),
    )
    if header.codec == "opus":  # decoded at 48 kHz, but its header has its delay and its own rate (RFC 7845)
        delay, own_rate = struct.unpack_from("<HI", stream.cctx.extradata, 10)
        rate = min((each for each in formats.RATES[formats.OPUS] if each >= (own_rate or rate)), default=rate)
        frames = round(max(frames - delay, 0) * rate / header.sample_rate)
    subtype = OGG_SUBTYPES.get(header.codec, header.subtype)
    return replace(
        header, sample_rate=rate, frames=frames or None, subtype=subtype, tags=_tags(stream.metadata)
    )


def _tags(metadata: Mapping[str, str]) -> dict[str, str]:
    """Under libsndfile's names."""
    return {
        RENAMED_TAGS.get(name.lower(), name.lower()): text for name, text in descriptive(metadata).items()
    }


def _pieces(frames: Frames, header: Header, faults: Faults) -> Iterator[np.ndarray]:
    """Frames as `header` describes them, with silence in the gaps."""
    rate, size, done = header.sample_rate, PIECE_SAMPLES // header.channels, 0
    excess = 0  # samples that are still to be left out
    for part in _converted(frames, header, size, faults):
        if isinstance(part, np.ndarray):
            piece, excess = part[excess:], max(excess - len(part), 0)
            done += len(piece)
            yield piece
        elif (count := round(part * rate)) < 0:
            excess -= count
            faults.losses.add("sound whose timestamps overlap is left out")
        elif count:
            faults.gaps += [(done / rate, (done + count) / rate)] * bool(done)  # a late start is no fault
            done += count
            for start in range(0, count, size):
                yield np.zeros((min(size, count - start), header.channels), header.dtype)


def _converted(frames: Frames, header: Header, size: int, faults: Faults) -> Iterator[np.ndarray | float]:
    """Runs of samples `(time, channels)`, and the jumps between them."""
    converter: av.AudioResampler | None = None
    order: list[int] | slice = slice(None)
    kind = None

    def ready(frame: av.AudioFrame | None) -> Iterator[np.ndarray]:
        for each in converter.resample(frame) if converter else ():
            yield each.to_ndarray().reshape(-1, header.channels)[:, order]

    with refusing(DAMAGED):
        for frame, jump in frames:
            if jump or kind != (frame.sample_rate, frame.layout.name, frame.format.name):
                yield from ready(None)
                yield jump
                kind = frame.sample_rate, frame.layout.name, frame.format.name
                names = [channel.name for channel in frame.layout.channels]
                order, layout = layouts.moved(names, layouts.in_order(names)), None
                if len(names) != header.channels:
                    order, layout = slice(None), "+".join(header.layout) or f"{header.channels}c"
                if len(names) > header.channels or (kind[0] > header.sample_rate and header.codec != "opus"):
                    faults.losses.add("a later part is brought down to the rate and channels of the first")
                packed = "dbl" if header.dtype == "float64" else "flt"
                converter = av.AudioResampler(packed, layout, header.sample_rate, size)
            yield from ready(frame)
        yield from ready(None)
