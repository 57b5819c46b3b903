"""`default` beside DeepFilterNet3's Rust runtime, on one thread at 48 kHz. Loading a model is left out."""

from collections.abc import Iterator
from functools import partial

import torch

import torchse
from benchmarks import deepfilternet, inputs
from benchmarks.measure import Bench, Row

SETTINGS = {"`default`": {}, "`lookahead=False`": {"lookahead": False}}


def rows(bench: Bench) -> Iterator[Row]:
    clip, rate, threads = (
        inputs.single(0.2 if bench.smoke else 20),
        deepfilternet.RATE,
        torch.get_num_threads(),
    )
    noisy = torchse.audio.resample(clip.noisy[0], inputs.RATE, rate)
    models = {name: torchse.load("default", **settings) for name, settings in SETTINGS.items()}
    runs = {name: partial(torchse.enhance, noisy, rate, model) for name, model in models.items()}
    torch.set_num_threads(1)
    try:
        times = bench.measure(runs | {deepfilternet.NAME: partial(deepfilternet.usage, noisy)})
    finally:
        torch.set_num_threads(threads)
    for name in runs:
        yield times.row(
            name, "", clip.name, ours=name, peers=[deepfilternet.NAME], audio_seconds=clip.seconds
        )
