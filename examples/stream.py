"""Clean audio as it arrives, 10 ms at a time. A file stands in for the microphone."""

from pathlib import Path

import soundfile
import torch

import torchse

recording = Path(__file__).with_name("audio") / "noisy.flac"
rate = soundfile.info(recording).samplerate
stream = torchse.load("default").stream(sample_rate=rate)

heard, played = 0, []
for block in soundfile.blocks(recording, blocksize=rate // 100, dtype="float32"):
    played.append(stream.feed(block))  # play or send these samples now
    heard += len(block)
    if heard > 5 * rate:
        stream.max_attenuation = 12  # as if the listener had moved a slider
played.append(stream.flush())

print(f"{heard} samples in, {len(torch.cat(played))} out")
print(f"held back at most {1000 * stream.latency / rate:.0f} ms")
