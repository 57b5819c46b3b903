"""A report as one HTML file, with its pictures and sounds inside."""

import base64
import hashlib
import io
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from torch import Tensor

from torchse.files import replacing
from torchse.report.plots import render, spectrograms

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MEDIA_TYPES = {"svg": "image/svg+xml", "jpeg": "image/jpeg"}
ONE_PLAYER_AT_A_TIME = """addEventListener("play", ({ target }) => {
  for (const player of document.querySelectorAll("audio")) if (player !== target) player.pause();
}, true);"""
LABEL_LETTERS = 14  # to which a long name may be wrapped


class Table(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int = 1  # how many columns at the left hold words; the rest hold numbers

    @property
    def width(self) -> float:
        """The least width in digits at which the page shows it as a table. Under that, rows become cards."""
        total = 0.0
        for index, (head, *cells) in enumerate(zip_longest(self.header, *self.rows, fillvalue="")):
            # A number keeps its interval on its line, and what follows in brackets may wrap.
            longest = max((len(cell.partition(" (")[0]) for cell in cells), default=0)
            own = min(longest, LABEL_LETTERS) if index < self.labels else longest
            total += max(own, 1.1 * min(max(map(len, head.split()), default=0), LABEL_LETTERS)) + 1.5
        return total


class Sound(NamedTuple):
    title: str
    spectrogram: str
    audio: str


class Section(NamedTuple):
    """A heading, and under it whichever of these there are.

    `picture` shrinks with the page. `pictures`, each under its description, keep their size and wrap.
    """

    title: str
    text: str = ""
    table: Table | None = None
    picture: str = ""
    pictures: Mapping[str, str] = {}
    sounds: Sequence[Sound] = ()
    items: Sequence[str] = ()


def _address(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def picture(figure: "Figure", file_format: str = "svg") -> str:
    """A figure, for `Section.picture` or `Section.pictures`."""
    return _address(MEDIA_TYPES[file_format], render(figure, file_format, dpi=96))


def sounds(signals: Mapping[str, Tensor], sample_rate: int) -> list[Sound]:
    """Spectrograms and lossless audio, for `Section.sounds`. If one would clip, all are turned down."""
    import soundfile

    peak = max(1.0, *(float(signal.abs().max()) for signal in signals.values()))
    figures = spectrograms(list(signals.values()), sample_rate)
    made = []
    for (title, signal), figure in zip(signals.items(), figures, strict=True):
        soundfile.write(buffer := io.BytesIO(), (signal / peak).numpy(), sample_rate, format="FLAC")
        image = _address(MEDIA_TYPES["jpeg"], render(figure, "jpeg", dpi=160))
        made.append(Sound(title, image, _address("audio/flac", buffer.getvalue())))
    return made


def write_page(path: Path, title: str, sections: Sequence[Section]) -> None:
    """Write the page, whole or not at all. Every text is escaped."""
    from jinja2 import Template

    template = Template(Path(__file__).with_name("page.html").read_text("utf-8"), autoescape=True)
    digest = base64.b64encode(hashlib.sha256(ONE_PLAYER_AT_A_TIME.encode()).digest()).decode()
    text = template.render(title=title, sections=sections, script=ONE_PLAYER_AT_A_TIME, digest=digest)
    with replacing(path) as partial:
        partial.write_text(text, "utf-8", "backslashreplace")
