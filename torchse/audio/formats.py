"""Which extensions are audio, and how each is written."""

from pathlib import Path
from typing import NamedTuple

import soundfile

from torchse.audio import layouts, pcm
from torchse.audio.header import Header
from torchse.errors import InputError, unknown

WRITTEN = {
    ".aif": "AIFF",
    ".aifc": "AIFF",
    ".aiff": "AIFF",
    ".au": "AU",
    ".bwf": "WAV",
    ".caf": "CAF",
    ".flac": "FLAC",
    ".mp3": "MP3",
    ".oga": "OGG",
    ".ogg": "OGG",
    ".opus": "OGG",
    ".rf64": "RF64",
    ".sph": "NIST",
    ".w64": "W64",
    ".wav": "WAV",
}


class Muxer(NamedTuple):
    """A format that FFmpeg writes. The input's codec is kept if it is among `codecs`."""

    name: str
    codecs: tuple[str, ...]
    """The first is for any other input, unless that is lossless and there is a `lossless` codec."""
    lossless: str | None = None
    picture: bool = True
    only_from: str | None = None
    """The one format that it is written from, since it has no timestamps to put other sound in step by."""


USUAL_CODECS = ("aac", "ac3", "eac3", "alac")
MUXED = {
    **dict.fromkeys((".mp4", ".m4v"), Muxer("mp4", (*USUAL_CODECS, "flac", "opus"))),
    **dict.fromkeys((".m4a", ".m4b"), Muxer("mp4", ("aac", "alac"), picture=False)),
    **dict.fromkeys((".mts", ".m2ts", ".ts"), Muxer("mpegts", ("aac", "ac3", "eac3"))),
    ".3gp": Muxer("3gp", ("aac",)),
    ".mov": Muxer("mov", USUAL_CODECS, "pcm"),
    ".mkv": Muxer("matroska", (*USUAL_CODECS, "opus"), "flac"),
    ".mka": Muxer("matroska", (*USUAL_CODECS, "opus"), "flac", picture=False),
    ".webm": Muxer("webm", ("opus",)),
    ".wv": Muxer("wv", ("wavpack",), picture=False),
    ".avi": Muxer("avi", ("pcm",), only_from="avi"),
    ".aac": Muxer("adts", ("aac",), picture=False, only_from="aac"),
    ".ac3": Muxer("ac3", ("ac3",), picture=False, only_from="ac3"),
    ".eac3": Muxer("eac3", ("eac3",), picture=False, only_from="eac3"),
}
SEVERAL_TRACKS = ("mp4", "mov", "3gp", "matroska", "webm", "mpegts", "avi")
ONLY_READ = (
    *(".3g2", ".amr", ".ape", ".asf", ".awb", ".dff", ".dsf", ".dss", ".dts", ".dv", ".flv", ".mp2", ".mpc"),
    *(".mpeg", ".mpg", ".mxf", ".ogv", ".ra", ".rm", ".shn", ".spx", ".tak", ".thd", ".tta", ".vob", ".voc"),
    *(".weba", ".wma", ".wmv"),
)
SUFFIXES = (*WRITTEN, *MUXED, *ONLY_READ)

RIFF = ("WAV", "WAVEX", "RF64")
TAGGED = (*RIFF, "AIFF", "CAF", "FLAC", "OGG")
FLOATS = {"FLOAT": 32, "DOUBLE": 64}
COMPANDED = {"ULAW": 16, "ALAW": 16}
INTEGERS = {"PCM_U8": 8, "PCM_S8": 8, "PCM_16": 16, "PCM_24": 24, "PCM_32": 32, **COMPANDED}
BITS = INTEGERS | FLOATS

MP3, OPUS, VORBIS = "MPEG_LAYER_III", "OPUS", "VORBIS"
RATES = {
    MP3: (8000, 11025, 12000, 16000, 22050, 24000, 32000, 44100, 48000),
    OPUS: (8000, 12000, 16000, 24000, 48000),
}
MAX_VORBIS_RATE = 192000
MAX_CHANNELS = {"FLAC": 8, "MP3": 2}
MAX_WAV_BYTES = (1 << 32) - (1 << 26)  # with room for the header and the tags


class Encoding(NamedTuple):
    format: str
    subtype: str
    codec: str = ""
    """FFmpeg's name for it, if FFmpeg is to write the file. `format` is then the muxer's name."""
    picture: bool = False

    @property
    def ceiling(self) -> float | None:
        """The largest magnitude that does not clip, if there is one."""
        if self.subtype in FLOATS:
            return None
        # The top step of µ-law and A-law is as coarse as that of 6 bits.
        return pcm.ceiling(6 if self.subtype in COMPANDED else BITS.get(self.subtype, 16))


def format_of(path: Path) -> str:
    """The format that an output's extension names."""
    suffix = path.suffix.lower()
    if suffix in ONLY_READ:
        raise InputError(f"{suffix} files are read but not written: use .flac or .wav")
    if suffix not in (*WRITTEN, *MUXED):
        raise unknown("extension", suffix, sorted([*WRITTEN, *MUXED]))
    return WRITTEN.get(suffix) or MUXED[suffix].name


def holds_several_tracks(path: Path) -> bool:
    muxer = MUXED.get(path.suffix.lower())
    return muxer is not None and muxer.name in SEVERAL_TRACKS


def encoding(path: Path, like: Header) -> Encoding:
    """The format that `path` names, with the sample format of `like` or the nearest that it has."""
    format = format_of(path)
    if muxer := MUXED.get(path.suffix.lower()):
        return _muxed(muxer, path.suffix, like)
    if format == "OGG" and (like.format, like.codec) == ("ogg", "flac") and path.suffix.lower() != ".opus":
        return Encoding("ogg", _subtype("FLAC", like.subtype), "flac")
    subtype = "OPUS" if path.suffix.lower() == ".opus" else _subtype(format, like.subtype)
    if like.channels > MAX_CHANNELS.get(format, like.channels):
        raise InputError(f"{format} holds {MAX_CHANNELS[format]} channels at most: use .wav")
    if like.sample_rate not in RATES.get(subtype, [like.sample_rate]) or (
        subtype == VORBIS and like.sample_rate > MAX_VORBIS_RATE
    ):
        raise InputError(f"{path.suffix} cannot hold a rate of {like.sample_rate} Hz: use .flac or .wav")
    if format == "WAV":
        too_long = (like.frames or 0) * like.channels * BITS[subtype] // 8 > MAX_WAV_BYTES
        kept = like.format if like.format in RIFF else "WAVEX" if like.layout else format
        format = "RF64" if too_long else kept
    # libsndfile would not say which loudspeakers these are for.
    if format == "FLAC" and not layouts.is_usual(like.layout):
        return Encoding("flac", subtype, "flac")
    if format in ("AIFF", "CAF") and like.layout:
        return Encoding(format.lower(), *_pcm(subtype, "be"))
    return Encoding(format, subtype)


def _muxed(muxer: Muxer, suffix: str, like: Header) -> Encoding:
    if muxer.only_from not in (None, like.format):
        raise InputError(f"{suffix} is written only from input of that format: use .mkv, .m4a or .flac")
    lossless = like.subtype in BITS
    codec = like.codec if like.codec in muxer.codecs else (lossless and muxer.lossless) or muxer.codecs[0]
    camera = (
        muxer == MUXED[".mp4"] and str(like.format).startswith("mov") and str(like.codec).startswith("pcm_")
    )
    if codec == "pcm" or camera or (codec == "flac" and like.channels > MAX_CHANNELS["FLAC"]):
        subtype, codec = _pcm(_subtype("WAV", like.subtype) if lossless else "PCM_16", "le")
    elif codec in ("flac", "alac", "wavpack"):
        subtype = _subtype("FLAC", like.subtype)
    else:
        subtype = codec.upper()
    if like.channels > max(layouts.VORBIS) and codec in ("aac", "alac", "opus"):
        raise InputError(f"{codec.upper()} holds {max(layouts.VORBIS)} channels at most: use .wav")
    return Encoding(muxer.name, subtype, codec, muxer.picture)


def _pcm(subtype: str, endian: str) -> tuple[str, str]:
    """The sample format of 16 bits or more that holds `subtype`, and its codec."""
    subtype, bits = subtype if BITS[subtype] > 16 else "PCM_16", max(BITS[subtype], 16)
    return subtype, f"pcm_{'f' if subtype in FLOATS else 's'}{bits}{endian}"


def _subtype(format: str, source: str | None) -> str:
    if format == "MP3":
        return MP3
    if format == "OGG":
        return OPUS if source == OPUS else VORBIS
    if source in BITS and soundfile.check_format(format, source):
        return source
    # ADPCM and GSM hold 16 bits or fewer. They are not kept, since their blocks would pad the length.
    narrow = source is not None and source.startswith(("IMA", "MS_", "GSM", "G72", "NMS", "ALAC_16"))
    return "PCM_16" if narrow or BITS.get(source or "", 24) <= 16 else "PCM_24"
