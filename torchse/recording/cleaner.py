"""Running a model over recordings: short ones in batches, long ones in blocks."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from torchse import audio
from torchse.enhancers.base import NOISE_SECONDS, Enhancer, groups
from torchse.enhancers.streaming import block_samples
from torchse.errors import InputError
from torchse.recording.recording import Recording

WORKING_BYTES = 512  # of device memory that a sample may take on its way through a model


@dataclass(frozen=True)
class Cleaner:
    """A model, with a noise sample at its rate and a limit to its attenuation."""

    model: Enhancer
    max_attenuation: float | None = None
    noise: Tensor | None = None

    def with_noise(self, sample: Tensor, sample_rate: int) -> "Cleaner":
        """Add a sample `(channels, time)` of the noise alone."""
        if not self.model.uses_noise_sample:
            name = type(self.model).__name__
            raise InputError(f"{name} makes no use of a noise sample: train it on that noise instead")
        sample = sample[:, : NOISE_SECONDS * sample_rate]
        if not sample.numel() or not (swing := sample.amax(-1) - sample.amin(-1)).any():
            raise InputError("the noise sample is silent")
        # The loudest channel, since a mean would cancel noise that is out of phase.
        noise = audio.resample(sample[swing.argmax()], sample_rate, self.model.sample_rate)
        return replace(self, noise=noise.to(self.model.anchor))

    def batch_samples(self) -> int:
        """How many samples, over all recordings and channels, to hand to the model at once."""
        device = self.model.anchor.device
        samples = self.model.group_blocks * block_samples(device)
        if device.type != "cuda":
            return samples
        cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        return min(samples, (torch.cuda.mem_get_info(device)[0] + cached) // WORKING_BYTES)

    @torch.no_grad()
    def whole(self, recordings: Sequence[Recording], samples: Sequence[Tensor]) -> list[Tensor]:
        """Clean complete recordings `(channels, time)`, with channels of like length batched together."""
        inputs = [each.to_model(block, last=True) for each, block in zip(recordings, samples, strict=True)]
        rows = [row for channels in inputs for row in channels]
        lengths = [len(row) for row in rows]
        for group in groups(lengths, self.batch_samples()):
            batch = pad_sequence([rows[index] for index in group], batch_first=True)
            padded = [lengths[index] for index in group] if lengths[group[-1]] < batch.shape[-1] else None
            clean = self.model(
                batch.to(self.model.anchor), padded, noise=self.noise, max_attenuation=self.max_attenuation
            )
            for index, row in zip(group, clean.to(batch.device), strict=True):
                rows[index] = row[: lengths[index]]
        cleaned = iter(rows)
        return [
            recording.from_model(torch.stack([next(cleaned) for _ in range(len(channels))]), last=True)
            for recording, channels in zip(recordings, inputs, strict=True)
        ]

    @torch.no_grad()
    def blocks(self, recording: Recording, blocks: Iterable[Tensor]) -> Iterator[Tensor]:
        """Clean one recording that comes in one or more blocks. Joined, the output equals `whole`'s."""
        stream = self.model.blocks(self.noise, self.max_attenuation)
        for block in blocks:
            yield recording.from_model(stream.feed(recording.to_model(block, last=False)), last=False)
        clean = stream.feed(recording.to_model(block[:, :0], last=True))
        yield recording.from_model(torch.cat([clean, stream.flush()], -1), last=True)
