"""What a training job does around `fit`: its start, its data, its validation score and its records."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch

from torchse import metrics, presets
from torchse.data import mixing, noises
from torchse.data.corpus import Corpus
from torchse.data.sampling import sample_clips
from torchse.enhancers.base import Enhancer
from torchse.errors import InputError
from torchse.experiments.store import digest
from torchse.report import plots
from torchse.tables.delimited import read_sexes, write_table

HOLD_OUT_EVERY = 10
VALIDATION_SNRS = (0, 5, 10) * 4
VALIDATION_SECONDS = 4


class Data(NamedTuple):
    speech: Corpus
    noise: Corpus | None
    valid_speech: Corpus
    valid_noise: Corpus | None

    @classmethod
    def of(cls, sample_rate: int, speakers: Any = None, sex: Any = None, **paths: Any) -> "Data":
        """From the `data` section of the config."""
        corpora = {
            key: Corpus([str(x) for x in value] if isinstance(value, list) else str(value), sample_rate)
            for key, value in paths.items()
            if value not in (None, "", [])
        }
        if "speech" not in corpora:
            raise InputError("data.speech= must be given")
        if (speakers is None) != (sex is None):
            raise InputError("data.speakers and data.sex must be given together")
        if sex is not None:
            sexes = read_sexes(str(speakers))
            for key in corpora.keys() & {"speech", "valid_speech"}:
                corpora[key] = _of_sex(corpora[key], sexes, str(sex).upper())
        speech, valid_speech = _split(corpora["speech"], corpora.get("valid_speech"))
        noise, valid_noise = corpora.get("noise"), corpora.get("valid_noise")
        if noise:
            noise, valid_noise = _split(noise, valid_noise)
        return cls(speech, noise, valid_speech, valid_noise)

    @property
    def held_out(self) -> bool:
        return self.valid_speech is not self.speech and not (self.noise and self.valid_noise is self.noise)


def _of_sex(speech: Corpus, sexes: Mapping[str, str], sex: str) -> Corpus:
    kept = [path for path in speech.paths if any(sexes.get(folder.name) == sex for folder in path.parents)]
    if not kept:
        raise InputError(f"no speech is in a folder that is named after a speaker of the sex '{sex}'")
    return Corpus(kept, speech.sample_rate)


def _split(corpus: Corpus, valid: Corpus | None) -> tuple[Corpus, Corpus]:
    """A few files are too precious to hold out, so they serve for both."""
    if valid or len(corpus) < HOLD_OUT_EVERY:
        return corpus, valid or corpus
    kept = [path for index, path in enumerate(corpus.paths, 1) if index % HOLD_OUT_EVERY]
    return Corpus(kept, corpus.sample_rate), corpus[HOLD_OUT_EVERY - 1 :: HOLD_OUT_EVERY]


def starting_model(
    name: str, init: Any, config: Mapping[str, Any], name_is_chosen: bool
) -> tuple[Enhancer, str | None]:
    """The model to fit, with the settings in `config`, and the name or file that its weights are from."""
    preset = presets.preset(name)
    changes = {key: value for key, value in config.items() if preset.get(key) != value and key != "extends"}
    if init in ("auto", "none", None):
        model = presets.create(name, **changes)
        if init == "auto" and "weights" in preset:
            try:
                return presets.load(name, **changes), name
            except presets.MisfitError:
                pass
        return model, None
    model = presets.load(str(init), **changes)
    if name_is_chosen and type(model).__name__ != preset["class"]:
        raise InputError(f"{init} holds a {type(model).__name__}, but {name} is a {preset['class']}")
    return model, str(init)


def fingerprint(model: Enhancer, data: Data, seed: int, output: Path) -> str:
    """Tells jobs apart, so that one never resumes from another's state."""
    files = [
        [(str(path.resolve()), path.stat().st_size, path.stat().st_mtime_ns) for path in corpus.paths]
        for corpus in (data.speech, data.noise)
        if corpus
    ]
    return digest(model.settings, files, seed, output.name, model.state_dict() if model.fitted else None)


@torch.no_grad()
def validate(model: Enhancer, data: Data) -> dict[str, tuple[float, float]]:
    """Each metric's mean before and after, on a few fixed mixtures. Without noise, it is speech-shaped."""
    rate, generator = model.sample_rate, torch.Generator().manual_seed(0)
    length, count = VALIDATION_SECONDS * rate, len(VALIDATION_SNRS)
    speech = list(sample_clips(data.valid_speech, 20 * count * length).values())
    if data.valid_noise:
        noise = list(sample_clips(data.valid_noise, 20 * count * length, what="noise").values())
    else:
        noise = [noises.speech_shaped(speech, 4 * length, rate, generator)]
    clean = [0.05 * mixing.cut(speech[index % len(speech)], length, generator) for index in range(count)]
    noisy = torch.stack(
        [
            mixing.mix(clean[index], noise[index % len(noise)], snr, rate, generator)[0]
            for index, snr in enumerate(VALIDATION_SNRS)
        ]
    )
    signals = torch.stack([noisy, model(noisy.to(model.anchor)).to(noisy)])
    names = ["pesq" if rate >= 16000 else "pesq_nb", "stoi", "si_sdr"]
    scores = metrics.score(signals, torch.stack(clean), rate, names)
    return {name: (float(rows[0].nanmean()), float(rows[1].nanmean())) for name, rows in scores.items()}


def write_results(
    folder: Path, losses: Sequence[tuple[int, float]], scores: Mapping[str, tuple[float, float]]
) -> None:
    from matplotlib.figure import Figure

    write_table(folder / "loss.csv", ["step", "loss"], losses)
    write_table(
        folder / "validation.csv", ["metric", "noisy", "enhanced"], [(n, *s) for n, s in scores.items()]
    )
    figure = Figure(figsize=(6, 3.4), layout="constrained")
    axes = figure.add_subplot(xlabel="Step", ylabel="Training loss")
    points = torch.tensor(losses).view(-1, 2)
    means = [part.mean(0).tolist() for part in points.split(max(len(points) // 100, 1))]
    axes.plot(*points.T, color=plots.COLOURS[6], linewidth=0.5, alpha=0.5)
    axes.plot(*zip(*means, strict=True), color=plots.COLOURS[1], marker=".")
    plots.save(figure, folder / "loss.png")
