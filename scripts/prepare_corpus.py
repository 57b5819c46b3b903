"""Make the targets and the noise that the bundled models learn from, as WAV files that are quick to cut.

python scripts/prepare_corpus.py OUT --speech large/speech/train --noise large/noise/train noise/train

A model learns to keep whatever noise its targets hold. So speech is cleaned first, and of home recordings
only those that Distill-MOS then rates well are kept. OUT/16000 gets all of it, and OUT/48000 what is
full-band. Folders that are done are passed over.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import soundfile
import torch
from torch import Tensor

import torchse
from torchse import audio, metrics

UNUSUAL = ("emodb", "vocobox")  # shouted and sung: left as they are
HOME = {"cv": 36, "msc": 36, "speechocean": 4, "aishell1": 36, "artikulate": 36}  # clips to rate in a folder
LEAST_RATING = 4.1
MOST_REMOVED = 0.05  # of a clip's energy: past it, the clip is noisy or the model took the voice


def cleaned(signal: Tensor, rate: int, model: torchse.Enhancer) -> Tensor | None:
    """The model hears the clip's last second first, so that it knows the noise from the start."""
    clean = model.at_rate(rate)(torch.cat([signal[-rate:], signal]))[-len(signal) :]
    return clean if (signal - clean).square().sum() < MOST_REMOVED * signal.square().sum() else None


def targets(folder: Path, model: torchse.Enhancer) -> Iterator[tuple[Path, Tensor, int]]:
    rated = HOME.get(folder.name.partition("-")[0])
    for path in sorted(audio.find(folder), key=lambda path: -path.stat().st_size)[:rated]:
        channels, rate = audio.read(path)
        signal = channels.mean(0).float()
        clean = None if folder.name.startswith(UNUSUAL) else cleaned(signal, rate, model)
        if not rated:
            yield path, signal if clean is None else clean, rate
        elif clean is not None and rating(clean, rate) >= LEAST_RATING:
            yield path, clean, rate


def rating(signal: Tensor, rate: int) -> float:
    """Of the first 7.68 s, which Distill-MOS hears at once. A shorter clip is looped."""
    return float(metrics.distill_mos(audio.resample(signal, rate, 16000).repeat(20)[:122880], 16000))


def noises(folder: Path) -> Iterator[tuple[Path, Tensor, int]]:
    for path in audio.find(folder):
        channels, rate = audio.read(path)
        yield path, channels[0].float(), rate


def is_full_band(signal: Tensor, rate: int) -> bool:
    """Whether the band from 13 to 15 kHz is within 35 dB of that from 6 to 8 kHz."""
    power = torchse.transforms.STFT(2 * (rate // 200))(signal).abs().square().sum(0)  # 100 Hz a bin
    return rate >= 32000 and bool(power[130:150].sum() > 3e-4 * power[60:80].sum())


def write(clips: Iterator[tuple[Path, Tensor, int]], out: Path, folder: Path) -> None:
    if (done := out / "16000" / folder / ".done").exists():
        return
    for path, signal, rate in clips:
        for wanted in (16000, 48000) if is_full_band(signal, rate) else (16000,):
            target = out / str(wanted) / folder / f"{path.stem}.wav"
            target.parent.mkdir(parents=True, exist_ok=True)
            samples = audio.resample(signal, rate, wanted)
            if peak := samples.abs().max():
                soundfile.write(target, samples * (0.99 / peak), wanted)
    done.parent.mkdir(parents=True, exist_ok=True)
    done.touch()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("out", type=Path)
    parser.add_argument("--speech", type=Path, nargs="*", default=[], help="each holds a folder a speaker")
    parser.add_argument("--noise", type=Path, nargs="*", default=[], help="each holds a folder a type")
    arguments = parser.parse_args()
    model = torchse.load("default", strength=1.0)
    for root in arguments.noise:
        for folder in sorted(root.iterdir()):
            write(noises(folder), arguments.out, Path("noise", folder.name))
    for root in arguments.speech:
        for folder in sorted(root.iterdir(), key=lambda folder: folder.name.startswith(tuple(HOME))):
            write(targets(folder, model), arguments.out, Path("speech", folder.name))
