"""A recording as overlapping pieces, each of which is cleaned on its own."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import torch
from torch import Tensor

from torchse.audio.header import Header
from torchse.enhancers.base import Enhancer
from torchse.enhancers.streaming import OVERLAP_SECONDS, SEGMENT_SECONDS
from torchse.enhancers.streams import Stream, dry_share
from torchse.errors import InputError
from torchse.recording import channels
from torchse.recording.levels import Levels, inner, peak
from torchse.recording.limiter import limit
from torchse.recording.rates import Bridge

Span = tuple[float, float]

MOST_SAMPLES, MOST_FRAMES = 1 << 24, 1 << 22  # of a piece: over all channels, and in one
SHORTEST_SECONDS, LEAST_OVERLAP_SECONDS = 1.5, 0.5
EDGE_SECONDS = 0.05  # of the fade on each side of a span that is kept
ROUNDING = 1e-6  # of the peak: a model that changes no more has removed nothing
USUAL_PEAKS = (1e-5, 1e5)  # outside them, a square might leave the range of float32


class Setup(NamedTuple):
    """A model at the rate at which it runs, with its arguments. Pieces with one setup share batches."""

    model: Enhancer
    noise: Tensor | None  # (time,), or (channels, time) with a sample for each
    max_attenuation: float
    causal: bool


@dataclass(eq=False)
class Recording:
    """One recording: `pieces` cuts it up, and `join` puts the finished pieces together, in order.

    Pieces are a model's own segments, unless so many samples would not fit in memory.
    """

    header: Header
    setup: Setup
    ceiling: float | None = None
    channels: str = "auto"
    keep: tuple[Span, ...] = ()
    residual: bool = False
    levels: Levels = field(default=Levels(), init=False)

    def __post_init__(self) -> None:
        rate, model_rate = self.header.sample_rate, self.setup.model.sample_rate
        self.bridge = Bridge(rate, model_rate) if rate != model_rate else None
        self.floor = dry_share(self.setup.max_attenuation)
        fitting = min(MOST_SAMPLES / self.header.channels, MOST_FRAMES) / rate
        seconds = min(max(fitting, SHORTEST_SECONDS), SEGMENT_SECONDS + OVERLAP_SECONDS)
        overlap = min(max(seconds / 5, LEAST_OVERLAP_SECONDS), OVERLAP_SECONDS)
        # Pieces start on a sample of both rates.
        unit, model_unit = (self.bridge.hop, self.bridge.model_hop) if self.bridge else (1, 1)
        hop, overlap = (int(part * model_rate) // model_unit for part in (seconds - overlap, overlap))
        self.hop, self.overlap = hop * unit, overlap * unit
        self.model_hop, self.model_overlap = hop * model_unit, overlap * model_unit
        self.tail: Tensor | None = None  # the last piece's view of the next one's head
        self.stream: Stream | None = None  # a causal model carries its state from piece to piece,
        self.streamed: Tensor | None = None  # and has already cleaned this much of the next one

    def pieces(self, blocks: Iterable[Tensor]) -> Iterator["Piece"]:
        """Cut up blocks `(channels, time)` of any sizes."""
        held: list[Tensor] = []
        start, size = 0, self.hop + self.overlap
        for block in blocks:
            held.append(block)
            while sum(part.shape[-1] for part in held) > size:
                piece = Piece(self, _first(held, size), start, last=False)
                held, start = _without_first(held, self.hop), start + self.hop
                yield piece
        if size := sum(part.shape[-1] for part in held):
            piece = Piece(self, _first(held, size), start, last=True)
            held.clear()
            yield piece

    def join(self, piece: "Piece") -> Tensor:
        """The output `(channels, time)` up to the next piece's start, or to the end."""
        output = piece.output
        del piece.output
        self.levels += piece.levels
        if self.tail is not None:
            # Both pieces are poor at their very edge, so the fade keeps to the middle of the overlap.
            fade = torch.linspace(-0.5, 1.5, self.overlap, dtype=output.dtype, device=output.device)
            head = output[:, : self.overlap]
            torch.lerp(self.tail, head, fade.clamp_(0, 1), out=head)
        self.tail = None if piece.last else output[:, self.hop :].clone()
        return output if piece.last else output[:, : self.hop]

    @property
    def unreached(self) -> list[Span]:
        """The spans to keep that start after all that was joined."""
        seconds = self.levels.samples / self.header.channels / self.header.sample_rate
        return [span for span in self.keep if span[0] >= seconds]


class Piece:
    """Goes through `prepare`, `batches.run` and `finish`, each in any thread.

    The model gets `heard`, and fills in `removed`. Only that is brought back, and is subtracted from the
    untouched input, so that removing nothing is exact.
    """

    def __init__(self, recording: Recording, samples: Tensor, start: int, last: bool) -> None:
        self.recording, self.samples, self.start, self.last = recording, samples, start, last
        self.size = samples.numel()

    def prepare(self) -> None:
        bridge = self.recording.bridge
        self.heard = bridge.down(self.samples) if bridge else self.samples
        self.removed = self.heard.new_empty(self.heard.shape)

    def finish(self) -> None:
        recording, samples, removed = self.recording, self.samples, self._removed()
        del self.samples, self.heard, self.removed
        own = slice(None if self.last else recording.hop)  # the rest counts for the next piece
        noisy, lost = samples[:, own], removed[:, own]
        heard, noise, speech = inner(noisy, noisy), 0.0, 0.0
        if recording.floor < 1:
            scale = 1 / (1 - recording.floor)  # as if there were no limit to the attenuation
            noise = inner(lost, lost) * scale**2
            speech = heard - 2 * inner(noisy, lost) * scale + noise
        self._spare(removed)
        clean = torch.sub(samples, removed, out=None if recording.residual else removed)
        self.levels = Levels(noisy.numel(), heard, inner(clean[:, own], clean[:, own]), noise, speech)
        self.output = removed if recording.residual else clean
        if recording.ceiling:
            limit(self.output, samples, recording.ceiling, recording.header.sample_rate)

    def _removed(self) -> Tensor:
        """What to take from the input: at its rate, and with its channels linked."""
        recording, samples, heard, removed = self.recording, self.samples, self.heard, self.removed
        size, change = peak(heard), peak(removed)
        if not math.isfinite(change):
            raise InputError("the model gave NaN or infinite samples")
        if change <= ROUNDING * size:
            return torch.zeros_like(samples) if recording.bridge else removed
        size = max(size, change)
        if unusual := not USUAL_PEAKS[0] < size < USUAL_PEAKS[1]:
            samples, heard, removed = samples / size, heard / size, removed / size
        rate = recording.setup.model.sample_rate
        links = channels.find_links(heard, removed, rate, recording.channels)
        if links and not links.settled:
            channels.link(heard, removed, links, rate)
        if recording.bridge:
            removed = recording.bridge.up(samples, heard, removed, links, recording.floor)
        return removed * size if unusual else removed

    def _spare(self, removed: Tensor) -> None:
        """Remove nothing inside the spans to keep. The fades lie outside them."""
        rate = self.recording.header.sample_rate
        edge = round(EDGE_SECONDS * rate)
        for span in self.recording.keep:
            first, last = (round(seconds * rate) - self.start for seconds in span)
            start, stop = max(first - edge, 0), min(last + edge, removed.shape[-1])
            if start < stop:
                places = torch.arange(start, stop, device=removed.device)
                outside = torch.maximum(first - places, places - last + 1).clamp_min(0) / edge
                removed[:, start:stop] *= (outside * (math.pi / 2)).sin().square()


def _first(blocks: list[Tensor], count: int) -> Tensor:
    parts = []
    for block in blocks:
        if count > 0:
            parts.append(block[:, :count])
        count -= block.shape[-1]
    return parts[0] if len(parts) == 1 else torch.cat(parts, -1)


def _without_first(blocks: list[Tensor], count: int) -> list[Tensor]:
    parts = []
    for block in blocks:
        if count < block.shape[-1]:
            parts.append(block[:, max(count, 0) :])
        count -= block.shape[-1]
    return parts
