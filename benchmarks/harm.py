"""Look for the harm that a mean hides: lost voices, speech after a loud sound, the top band, noise samples.

python -m benchmarks.harm --speech SPEECH --noise NOISE --full-band SPEECH48 --laughter LAUGHS

A system is named as in `benchmarks.quality`. Each row gives the worst case, unless it says otherwise.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

import torchse
from benchmarks import report
from benchmarks.quality import System, system
from torchse import audio, metrics
from torchse.data.mixing import cut, unit_rms
from torchse.data.scenes.voices import STYLES, revoiced

RATE, FULL_RATE = 16000, 48000
Row = tuple[str, str]


def decibels(signal: Tensor, reference: Tensor) -> float:
    return float(10 * (signal.square().sum() / reference.square().sum()).log10())


def spread(folder: Path, count: int, rate: int = RATE) -> list[Tensor]:
    """About `count` recordings from all over a folder, of at most 8 s each."""
    files = audio.find(folder)
    return [
        0.05 * unit_rms(audio.read_mono(file, rate)[: 8 * rate]) for file in files[:: -(-len(files) // count)]
    ]


def voices(clean: System, speech: Sequence[Tensor], laughs: Sequence[Tensor]) -> Iterator[Row]:
    kinds, random = {"plain": speech}, np.random.default_rng(0)
    for style in STYLES:
        kinds[style] = [
            0.05 * torch.from_numpy(revoiced(x.numpy(), RATE, random, style)) for x in speech[::4]
        ]
    for kind, clips in {**kinds, "real laughter": laughs}.items():
        if not (pairs := [(clean(clip, RATE), clip) for clip in clips]):
            continue
        yield (
            f"Level of {len(clips)} clean clips: {kind} (dB)",
            f"{min(decibels(*pair) for pair in pairs):.1f}",
        )
        if metric := {"plain": "pesq", "whispered": "stoi"}.get(kind):
            scores = [float(getattr(metrics, metric)(*pair, RATE)) for pair in pairs]
            yield (
                f"{metric.upper()} of those: mean (worst)",
                f"{np.nanmean(scores):.2f} ({np.nanmin(scores):.2f})",
            )


def after_a_loud_sound(clean: System, speech: Sequence[Tensor], noises: Sequence[Tensor]) -> Iterator[Row]:
    """Speech at an SNR of 20 dB, after another talker or a noise that was 36 dB louder."""
    generator, lost = torch.Generator().manual_seed(0), defaultdict(list)
    for talk, other, noise, machine in zip(speech[::4], speech[::-4], noises, noises[::-1], strict=False):
        talk = talk[: 3 * RATE]
        floor = 0.005 * unit_rms(cut(noise, 4 * RATE + len(talk), generator))
        alone = metrics.stoi(clean(talk + floor[4 * RATE :], RATE), talk, RATE)
        for kind, loud in (("talker", other), ("noise", machine)):
            scene = torch.cat([0.05 * 63 * unit_rms(cut(loud, 4 * RATE, generator)), talk]) + floor
            lost[kind].append(float(alone - metrics.stoi(clean(scene, RATE)[4 * RATE :], talk, RATE)))
    for kind, losses in lost.items():
        yield (
            f"STOI lost after a loud {kind}: mean (worst)",
            f"{np.nanmean(losses):.3f} ({np.nanmax(losses):.3f})",
        )


def above(signal: Tensor, hertz: float = 8000) -> Tensor:
    spectrum = torch.fft.rfft(signal)
    return torch.fft.irfft(spectrum * (torch.fft.rfftfreq(len(signal), 1 / FULL_RATE) >= hertz), len(signal))


def top_band(clean: System, speech: Sequence[Tensor]) -> Iterator[Row]:
    generator, changes = torch.Generator().manual_seed(0), defaultdict(list)
    for talk in speech:
        whine = (
            (torch.arange(len(talk), dtype=torch.float64) * (2 * torch.pi * 15700 / FULL_RATE)).sin().float()
        )
        hiss = above(torch.randn(len(talk), generator=generator), 9000)
        for kind, noise, under in (("a whine 22", whine, 22), ("hiss 15", hiss, 15)):
            noise = 0.05 * 10 ** (-under / 20) * unit_rms(noise)
            error = above(clean(talk + noise, FULL_RATE) - talk)
            changes[f"error from {kind} dB under speech"].append(decibels(error, noise))
        changes["level of clean speech"].append(decibels(above(clean(talk, FULL_RATE)), above(talk)))
    for kind, values in changes.items():
        worst = max(values) if kind.startswith("error") else min(values)
        yield f"Above 8 kHz, {kind} (dB): mean (worst)", f"{np.mean(values):.1f} ({worst:.1f})"


def noise_sample(name: str, speech: Sequence[Tensor], noises: Sequence[Tensor]) -> Iterator[Row]:
    """The gain in SI-SDR from the second of noise before a mixture at 5 dB, over three talks a noise."""
    source, *options = name.split(":")
    model = torchse.load(source, **{"lookahead": False} if "stream" in options else {})
    generator, gains, talks = (
        torch.Generator().manual_seed(0),
        [],
        torch.cat(list(speech)).split(4 * RATE)[:-1],
    )
    for number, noise in enumerate(noises if model.uses_noise_sample else ()):
        talk = torch.stack([talks[(3 * number + turn) % len(talks)] for turn in range(3)])
        sample, noise = (0.028 * unit_rms(cut(noise, 5 * RATE, generator))).tensor_split([RATE])
        told, untold = (metrics.si_sdr(model(talk + noise, noise=given), talk) for given in (sample, None))
        gains.append(float((told - untold).mean()))
    if gains:
        yield "SI-SDR gained by a noise sample (dB): mean (worst)", f"{np.mean(gains):.2f} ({min(gains):.2f})"


def main(words: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        "python -m benchmarks.harm", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add, folder = parser.add_argument, {"type": Path, "metavar": "FOLDER"}
    add("--speech", **folder, required=True, help="clean speech")
    add("--noise", **folder, required=True, help="noise")
    add("--full-band", **folder, nargs="*", default=[], help="clean speech that reaches 16 kHz or more")
    add("--laughter", **folder, help="recorded laughter")
    add(
        "--clips", type=int, default=80, metavar="N", help="of the speech, and half as many of the noise (80)"
    )
    add("--systems", nargs="+", default=["default", "default:stream"], metavar="S")
    arguments = parser.parse_args(words)
    speech, noises = spread(arguments.speech, arguments.clips), spread(arguments.noise, arguments.clips // 2)
    laughs = spread(arguments.laughter, 100) if arguments.laughter else []
    full = [clip for each in arguments.full_band for clip in spread(each, 5, FULL_RATE)]
    table: dict[str, dict[str, str]] = defaultdict(dict)
    for name in arguments.systems:
        clean = system(name, None)
        parts = (
            voices(clean, speech, laughs),
            after_a_loud_sound(clean, speech, noises),
            top_band(clean, full),
        )
        for part in (*parts, noise_sample(name, speech, noises)):
            for title, cell in part:
                table[title][name] = cell
    print(report.markdown([{"Check": title, **cells} for title, cells in table.items()]))


if __name__ == "__main__":
    main()
