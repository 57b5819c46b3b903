"""Which loudspeaker each channel is for. In memory, channels are in WAV's order, under FFmpeg's names."""

from collections.abc import Sequence

Layout = tuple[str, ...]

# In the order of the bits of a WAV file's channel mask.
SPEAKERS = (
    *("FL", "FR", "FC", "LFE", "BL", "BR", "FLC", "FRC", "BC", "SL", "SR"),
    *("TC", "TFL", "TFC", "TFR", "TBL", "TBC", "TBR"),
)
# Vorbis I, section 4.3.9, which Opus shares. FLAC assumes the same loudspeakers, in WAV's order.
VORBIS = {
    3: ("FL", "FC", "FR"),
    4: ("FL", "FR", "BL", "BR"),
    5: ("FL", "FC", "FR", "BL", "BR"),
    6: ("FL", "FC", "FR", "BL", "BR", "LFE"),
    7: ("FL", "FC", "FR", "SL", "SR", "BC", "LFE"),
    8: ("FL", "FC", "FR", "SL", "SR", "BL", "BR", "LFE"),
}


def in_order(names: Sequence[str]) -> Layout:
    """The loudspeakers in WAV's order. Mono, stereo and channels that WAV has no names for give `()`."""
    known = tuple(name for name in SPEAKERS if name in names)
    return known if len(known) == len(names) > 2 else ()


def from_mask(mask: int, channels: int) -> Layout:
    return in_order(names) if len(names := _set_in(mask)) == channels else ()


def _set_in(mask: int) -> list[str]:
    return [name for bit, name in enumerate(SPEAKERS) if mask >> bit & 1]


def to_mask(layout: Layout) -> int:
    return sum(1 << SPEAKERS.index(name) for name in layout)


def usual(channels: int) -> Layout:
    """What a format that stores no layout takes so many channels for."""
    return in_order(VORBIS.get(channels, ()))


def is_usual(layout: Layout) -> bool:
    """Whether `usual` will do. A lone surround pair is the same, be it called side or back."""
    sides = str.maketrans("S", "B")
    return " ".join(layout).translate(sides) == " ".join(usual(len(layout))).translate(sides)


def moved(old: Sequence[str], new: Sequence[str]) -> list[int] | slice:
    """The index that takes channels from the order `old` to the order `new`, if there is one."""
    return [old.index(name) for name in new] if new and tuple(old) != tuple(new) else slice(None)
