"""The methods as published, on one clip. Those without bundled weights are fitted briefly first."""

from collections.abc import Iterator
from functools import partial

import torchse
from benchmarks import inputs
from benchmarks.measure import Bench, Row
from torchse import presets

# How long a model was trained does not change how fast it runs.
BRIEF_TRAINING = {"max_frames": 64, "train_iterations": 2, "epochs": 1, "pool_seconds": 1}
SMOKE_SIZE = {"iterations": 1, "atoms": 2, "frame_length": 64, "hop_length": 32, "hidden": 4}


def with_settings(name: str, settings: dict[str, object]) -> torchse.Enhancer:
    """A preset before any training, with those of `settings` that it has."""
    known = {field.name for field in presets.preset_class(name).fields()}
    return presets.create(name, **{key: value for key, value in settings.items() if key in known})


def fitted(bench: Bench, name: str) -> torchse.Enhancer:
    if presets.has_weights(name) or not presets.preset_class(name).learns:
        return torchse.load(name).to(bench.device)
    clean, noisy = inputs.pair(1)
    model = with_settings(name, BRIEF_TRAINING | (SMOKE_SIZE if bench.smoke else {}))
    return model.to(bench.device).fit([clean], [noisy - clean]).requires_grad_(False)


def rows(bench: Bench) -> Iterator[Row]:
    clip = inputs.single(0.1 if bench.smoke else 3)
    names = [name for name in presets.names() if name.endswith("_paper")]
    for name in ["stft_nmf_paper", "logmmse_paper"] if bench.smoke else names:
        model = fitted(bench, name)
        noisy = torchse.audio.resample(clip.noisy[0], inputs.RATE, model.sample_rate).to(bench.device)
        times = bench.measure(partial(model, noisy))
        yield times.row(f"`{name}`", "module", clip.name, audio_seconds=clip.seconds)
