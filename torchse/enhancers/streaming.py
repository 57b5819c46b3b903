"""Running a method block by block, so that streams, long files and batches share one code path."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import cache
from typing import Any, Protocol

import torch
from torch import Tensor
from torch.nn.functional import pad

from torchse.errors import InputError, require_time_last
from torchse.transforms.stft import STFT

SEGMENT_SECONDS = 28
OVERLAP_SECONDS = 2


def block_samples(device: torch.device) -> int:
    """How many samples, over all rows, to work on at once."""
    return 1 << 21 if device.type == "cpu" else 1 << 26


@cache
def reuse_memory() -> None:
    """glibc hands freed blocks back to the system, and their pages fault in anew, until it has seen a
    large one freed (mallopt(3), M_MMAP_THRESHOLD). This one is never touched, so it costs nothing.
    """
    bytes(31 << 20)


def within(lengths: Tensor, size: int) -> Tensor:
    """`(batch, size)`: true before each length."""
    return torch.arange(size, device=lengths.device) < lengths[:, None]


def require_floats(samples: Tensor) -> Tensor:
    if not samples.is_floating_point():
        raise InputError(f"a module takes floating-point samples, not {samples.dtype}: use torchse.enhance")
    return samples


class BlockProcessor(Protocol):
    def push(self, block: Tensor, last: bool, lengths: Tensor | None = None) -> Tensor:
        """Take the next `(batch, time)`, and give the output that is ready: all the rest, if `last`.

        `lengths` are those of the whole signals, which are zero past them.
        """


class Queue:
    """Samples `(..., time)` that wait their turn."""

    def __init__(self) -> None:
        self.held: Tensor | None = None

    def put(self, block: Tensor) -> Tensor:
        """Add a block, and return all that is held."""
        self.held = (
            block if self.held is None or not self.held.shape[-1] else torch.cat([self.held, block], -1)
        )
        return self.held

    def take(self, count: int) -> Tensor:
        assert self.held is not None
        taken, self.held = self.held[..., :count], self.held[..., count:]
        return taken


class Segments:
    """For a method that looks ahead: fixed, overlapping segments, counted from the start and cross-faded."""

    def __init__(self, denoise: Callable[[Tensor, Tensor], Tensor], sample_rate: int) -> None:
        self.denoise = denoise
        self.hop, self.overlap = SEGMENT_SECONDS * sample_rate, OVERLAP_SECONDS * sample_rate
        self.queue = Queue()
        self.start = 0  # of the next segment
        self.tail: Tensor | None = None  # the last segment's view of the next one's head

    def push(self, block: Tensor, last: bool, lengths: Tensor | None = None) -> Tensor:
        held = self.queue.put(block)
        size = held.shape[-1]
        if lengths is None:
            lengths = torch.full(held.shape[:1], self.start + size, device=held.device)
        done = [held[:, :0]]
        count = max(size - self.overlap - 1, 0) // self.hop  # the segments that are known not to be the last
        if count:
            segments = held.unfold(-1, self.hop + self.overlap, self.hop)[:, :count].transpose(0, 1)
            for segment in self._denoise(segments, lengths):
                done.append(self._join(segment, lengths)[:, : self.hop])
            self.queue.take(count * self.hop)
        if last and size:
            done.append(self._join(self._denoise(self.queue.take(size)[None], lengths)[0], lengths))
        return done[1] if len(done) == 2 else torch.cat(done, -1)

    def _denoise(self, segments: Tensor, lengths: Tensor) -> Tensor:
        starts = self.start + self.hop * torch.arange(len(segments), device=lengths.device)
        filled = (lengths - starts[:, None]).clamp(0, segments.shape[-1])
        return self.denoise(segments.flatten(0, 1), filled.flatten()).unflatten(0, segments.shape[:2])

    def _join(self, segment: Tensor, lengths: Tensor) -> Tensor:
        if self.tail is not None:
            # Both segments are poor at their very edge, so the fade keeps to the middle of the overlap.
            fade = torch.linspace(-0.5, 1.5, self.overlap, dtype=segment.dtype, device=segment.device)
            reaches = lengths[:, None] > self.start + self.overlap
            head = torch.lerp(self.tail, segment[:, : self.overlap], fade.clamp(0, 1) * reaches)
            segment = torch.cat([head, segment[:, self.overlap :]], -1)
        self.tail = segment[:, self.hop :]
        self.start += self.hop
        return segment


class Frames:
    """For a causal method: `step(spectrum, state) -> (spectrum, state)` on the frames that have come in.

    A step gets about `most_frames` frames over all rows, if that is given.
    """

    def __init__(
        self,
        stft: STFT,
        step: Callable[[Tensor, Any], tuple[Tensor, Any]],
        state: Any = None,
        most_frames: int | None = None,
    ) -> None:
        self.stft, self.step, self.state, self.most_frames = stft, step, state, most_frames
        self.queue = Queue()
        self.tail: Tensor | None = None  # the part of the overlap-add that is not complete
        self.skip = stft.lead
        self.owed = 0

    def push(self, block: Tensor, last: bool, lengths: Tensor | None = None) -> Tensor:
        size = max((self.most_frames or 0) // len(block), 1) * self.stft.hop_length
        if not self.most_frames or block.shape[-1] <= size:
            return self._push(block, last)
        parts = block.tensor_split(-(-block.shape[-1] // size), -1)
        return torch.cat([self._push(part, last and part is parts[-1]) for part in parts], -1)

    def _push(self, block: Tensor, last: bool) -> Tensor:
        stft = self.stft
        self.owed += block.shape[-1]
        before = stft.lead if self.queue.held is None else 0
        after = stft.win_length - 1 if last else 0
        held = self.queue.put(pad(block, (before, after)) if before or after else block)
        size = (held.shape[-1] - stft.lead) // stft.hop_length * stft.hop_length
        if size <= 0:
            return held[..., :0]
        spectrum, self.state = self.step(stft.analyse(held), self.state)
        self.queue.take(size)
        samples = stft.synthesise(spectrum)
        if self.tail is not None:
            samples[..., : stft.lead] += self.tail
        self.tail = samples[..., size:]
        ready = samples[..., self.skip : size][..., : self.owed]
        self.skip = max(self.skip - size, 0)
        self.owed -= ready.shape[-1]
        return ready


class Stream:
    """Blocks `(..., time)` in, cleaned samples out. Joined, the output lines up with the input."""

    def __init__(self, processor: BlockProcessor, floor: float, like: Tensor) -> None:
        self.processor, self.floor, self.like = processor, floor, like
        reuse_memory()
        self.dry = Queue()
        self.shape: torch.Size | None = None
        self.ended = False

    def feed(self, block: Tensor) -> Tensor:
        """Take the next block, of any size, and return the samples that are ready."""
        block = require_floats(torch.as_tensor(block)).to(self.like, copy=True)  # drivers reuse their buffers
        if self.shape is None:
            require_time_last(block.shape, "a block")
            self.shape = block.shape[:-1]
        if block.ndim == 0 or block.shape[:-1] != self.shape:
            raise InputError(f"a block must have the shape {(*self.shape, 'time')}, not {tuple(block.shape)}")
        return self._push(block, last=False)

    def flush(self) -> Tensor:
        """End the stream, and return what it held back."""
        return self._push(self.like.new_zeros(*self.shape or (), 0), last=True)

    def whole(self, signals: Tensor, lengths: Tensor | None) -> Tensor:
        """Run complete signals `(batch, time)`, which are zero past their `lengths`."""
        blocks = signals.split(max(block_samples(signals.device) // len(signals), 1 << 14), -1)
        if len(blocks) == 1:
            return self._push(signals, True, lengths)
        return torch.cat([self._push(block, block is blocks[-1], lengths) for block in blocks], -1)

    def _push(self, block: Tensor, last: bool, lengths: Tensor | None = None) -> Tensor:
        if self.ended:
            raise InputError("this stream was flushed: start a new one")
        self.ended = last
        shape = block.shape[:-1]
        rows = block.reshape(shape.numel(), block.shape[-1])
        # A live stream would keep its whole history alive through the graph of its state.
        with nullcontext() if self.shape is None else torch.inference_mode():
            clean = self.processor.push(rows, last, lengths)
            if self.floor:
                self.dry.put(rows)
                clean = torch.lerp(clean, self.dry.take(clean.shape[-1]), self.floor)
        clean = clean.reshape(*shape, clean.shape[-1])
        return clean if self.shape is None else clean.clone()  # the caller may want to change it in place
