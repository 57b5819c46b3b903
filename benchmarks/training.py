"""Fitting each model, from nothing, to one minute of speech and half a minute of noise."""

from collections.abc import Iterator
from functools import partial

from benchmarks import inputs
from benchmarks.measure import Bench, Row
from benchmarks.papers import with_settings
from torchse import audio

NMF = ("dtcwt_nmf", "dwpt_nmf", "stft_nmf")
NETWORKS = ("default", "dnn_irm")
STEPS = 5  # of a network, whose full training takes minutes to hours
SMOKE_SIZE = {"training_iterations": 1, "pool_seconds": 1, "steps": 0}


def rows(bench: Bench) -> Iterator[Row]:
    clips = inputs.clips(2, 1, 1.1) if bench.smoke else inputs.clips(20, 2, 4)
    clean, noisy = inputs.pair(1 if bench.smoke else 30)
    noise, size = noisy - clean, SMOKE_SIZE if bench.smoke else {}

    def fit(name: str) -> None:
        settings = size | ({"steps": STEPS} if name in NETWORKS else {})
        with_settings(name, settings).to(bench.device).fit(clips.clean, [noise])

    for name in ["swdl"] if bench.smoke else NMF + NETWORKS:
        times = bench.measure(partial(fit, name), least_rounds=2)
        yield times.row(f"`{name}`", "module", f"{STEPS} steps" if name in NETWORKS else "whole fit")

    audio.write(bench.folder / "noise.wav", noise, inputs.RATE)
    overrides = {
        "model": "swdl",
        "init": "none",
        "data.speech": clips.files(bench.folder, "clean"),
        "data.noise": bench.folder / "noise.wav",
        "output": bench.folder / "model.safetensors",
        "hydra.run.dir": bench.folder / "run",
        "device": bench.device,
        **({"validation.mixtures": 1} if bench.smoke else {}),
        **{f"model.{key}": value for key, value in size.items()},
    }
    train = bench.command("train", "--overwrite", *(f"{key}={value}" for key, value in overrides.items()))
    yield bench.measure(train, least_rounds=2).row("`swdl`", "command", "whole fit and validation")
