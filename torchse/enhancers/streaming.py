"""Running a method block by block, so that streams, long files and batches share one code path."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Protocol

import torch
from torch import Tensor
from torch.nn.functional import pad

from torchse.transforms.stft import STFT

SEGMENT_SECONDS = 28
OVERLAP_SECONDS = 2
CPU_SAMPLES, DEVICE_SAMPLES, LEAST_SAMPLES = 1 << 21, 1 << 26, 1 << 14
WORKING_BYTES = 512  # of device memory that a sample may take on its way through a model
MOST_STEPS = 1 << 15  # frames in one step: cuDNN's recurrent layers refuse more than 65,535


def block_samples(device: torch.device) -> int:
    """How many samples, over all rows, to work on at once. On CUDA, that follows the free memory."""
    if device.type == "cpu":
        return CPU_SAMPLES
    if device.type != "cuda" or not torch.cuda.is_available():
        return DEVICE_SAMPLES
    cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    free = torch.cuda.mem_get_info(device)[0] + cached
    return min(max(free // WORKING_BYTES, LEAST_SAMPLES), DEVICE_SAMPLES)


def like_lengths(lengths: Sequence[int], samples: int) -> Iterator[list[int]]:
    """Indices of items of like length, longest first, about `samples` to a group once they are padded."""
    order = sorted(range(len(lengths)), key=lambda index: -lengths[index])
    start = 0
    while start < len(order):
        count = max(samples // max(lengths[order[start]], 1), 1)
        yield order[start : start + count]
        start += count


def length_mask(lengths: Tensor, size: int) -> Tensor:
    """`(batch, size)`: true before each length."""
    return torch.arange(size, device=lengths.device) < lengths[:, None]


def without_autocast(device: torch.device) -> AbstractContextManager[object]:
    """Powers and their ratios span far more than float16 holds, and need more digits than bfloat16 has."""
    kind = device.type
    active = torch.amp.is_autocast_available(kind) and torch.is_autocast_enabled(kind)
    return torch.autocast(kind, enabled=False) if active else nullcontext()


class BlockProcessor(Protocol):
    def push(self, block: Tensor, last: bool, lengths: Tensor | None = None) -> Tensor:
        """Take the next `(batch, time)`, and give the output that is ready: all the rest, if `last`.

        `lengths` are those of the whole signals, which are zero past them.
        """


def _joined(parts: list[Tensor], dim: int = -1) -> Tensor:
    return parts[0] if len(parts) == 1 else torch.cat(parts, dim)


def process_whole(processor: BlockProcessor, signals: Tensor, lengths: Tensor | None) -> Tensor:
    """Run complete signals `(batch, time)`, which are zero past their `lengths`, a block at a time."""
    blocks = signals.split(max(block_samples(signals.device) // len(signals), LEAST_SAMPLES), -1)
    return _joined([processor.push(block, block is blocks[-1], lengths) for block in blocks])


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
    """For a method that looks ahead: fixed, overlapping segments, counted from the start and cross-faded.

    `denoise(segments, lengths, **inputs)` gets the segments of all signals as one batch, and of each of
    the `inputs` `(batch, n)` the rows that go with them. Out of memory, it gets half as many rows.
    """

    def __init__(
        self, denoise: Callable[..., Tensor], sample_rate: int, inputs: Mapping[str, Tensor] | None = None
    ) -> None:
        self.denoise, self.inputs = denoise, inputs or {}
        self.hop, self.overlap = SEGMENT_SECONDS * sample_rate, OVERLAP_SECONDS * sample_rate
        self.queue = Queue()
        self.start = 0  # of the next segment
        self.tail: Tensor | None = None  # the last segment's view of the next one's head
        self.most_rows: int | None = None

    def push(self, block: Tensor, last: bool, lengths: Tensor | None = None) -> Tensor:
        held = self.queue.put(block)
        size = held.shape[-1]
        if lengths is None:
            lengths = torch.full(held.shape[:1], self.start + size, device=held.device)
        done = []
        count = max(size - self.overlap - 1, 0) // self.hop  # the segments that are known not to be the last
        if count:
            segments = held.unfold(-1, self.hop + self.overlap, self.hop)[:, :count].transpose(0, 1)
            for segment in self._denoise(segments, lengths):
                done.append(self._join(segment, lengths)[:, : self.hop])
            self.queue.take(count * self.hop)
        if last and size:
            done.append(self._join(self._denoise(self.queue.take(size)[None], lengths)[0], lengths))
        return _joined(done or [held[:, :0]])

    def _denoise(self, segments: Tensor, lengths: Tensor) -> Tensor:
        count, batch, size = segments.shape
        starts = self.start + self.hop * torch.arange(count, device=lengths.device)
        signals, filled = segments.flatten(0, 1), (lengths - starts[:, None]).clamp(0, size).flatten()
        inputs = {name: rows.expand(count, batch, -1).flatten(0, 1) for name, rows in self.inputs.items()}
        done, first = [], 0
        while first < len(signals):
            rows = slice(first, min(first + (self.most_rows or len(signals)), len(signals)))
            try:
                own = {name: values[rows] for name, values in inputs.items()}
                done.append(self.denoise(signals[rows], filled[rows], **own))
                first = rows.stop
            except torch.OutOfMemoryError:
                self.most_rows = (rows.stop - first) // 2
                if not self.most_rows:
                    raise
        return _joined(done, 0).unflatten(0, (count, batch))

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

    A step gets about `most_frames` frames over all rows, if that is given. Out of memory, it is run again
    on half as many, so it must not change its state in place.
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
        stft = self.stft
        self.owed += block.shape[-1]
        before = stft.lead if self.queue.held is None else 0
        after = stft.win_length - 1 if last else 0
        held = self.queue.put(pad(block, (before, after)) if before or after else block)
        done, waiting = [], (held.shape[-1] - stft.lead) // stft.hop_length
        while waiting:
            most = min(max(self.most_frames // len(held), 1), MOST_STEPS) if self.most_frames else MOST_STEPS
            steps = -(-waiting // most)
            frames = -(-waiting // steps)
            try:
                done.append(self._advance(frames * stft.hop_length))
                waiting -= frames
            except torch.OutOfMemoryError:
                if frames == 1:
                    raise
                self.most_frames = frames // 2 * len(held)
        return _joined(done or [held[:, :0]])

    def _advance(self, size: int) -> Tensor:
        stft, held = self.stft, self.queue.held
        assert held is not None
        spectrum, state = self.step(stft.analyse(held[:, : stft.lead + size]), self.state)
        samples = stft.synthesise(spectrum)
        if self.tail is not None:
            samples[:, : stft.lead].add_(self.tail)
        self.state, self.tail, self.queue.held = state, samples[:, size:], held[:, size:]
        ready = samples[:, self.skip : min(size, self.skip + self.owed)]
        self.skip = max(self.skip - size, 0)
        self.owed -= ready.shape[-1]
        return ready
