"""A method of an experiment: which model meets which mixture, and how that model is trained and run."""

import shutil
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from torchse import audio, checkpoint, presets
from torchse.data.corpus import Corpus
from torchse.data.sampling import folders
from torchse.digests import digest
from torchse.enhancers.adapter import Adapter, as_enhancer
from torchse.enhancers.base import Enhancer
from torchse.enhancers.learner import fit, saved_form
from torchse.enhancers.spectral import Spectral
from torchse.errors import InputError
from torchse.experiments.config import NOISY, Experiment, Recipe
from torchse.experiments.material import Material, Mixture
from torchse.experiments.sources import model_digest
from torchse.training.recipe import usual
from torchse.training.run import Run

# Shows a task of some size while its block runs, and yields the function to tell what is done.
Progress = Callable[[str, float | None], AbstractContextManager[Callable[..., None]]]


class Lesson(NamedTuple):
    """What a model learns from. It is empty for a model that runs as it is."""

    speech: tuple[Path, ...] = ()
    noises: tuple[str, ...] = ()


class Method:
    """A name under `recipes`, or any preset or model file as it is. Making one checks its settings."""

    def __init__(self, name: str, experiment: Experiment, device: torch.device) -> None:
        self.name, self.experiment, self.device = name, experiment, device
        self.recipe = experiment.recipes.get(name, Recipe())
        self.source = self.recipe.model or name
        self.learns = self.recipe.learns_from != "nobody"
        self.own_class: type[nn.Module] | None = None
        self.arguments: dict[str, Any] = {}
        """Those that the file of a user's own class holds."""
        if Path(self.source).is_file() and self.source not in (NOISY, *presets.names()):
            self._find_class()
        elif self.recipe.model_class:
            raise InputError(f"method {name}: model_class is for a model file, which {self.source} is not")
        self.sample: Enhancer | None = None if name == NOISY else self._start(**self.recipe.run)
        self.code = self.sample and model_digest(self.sample)  # now, since the files may be edited meanwhile
        if self.recipe.true_noise and not isinstance(self.sample, Spectral):
            raise InputError(f"{name} cannot be told the true noise power")

    def _find_class(self) -> None:
        saved, named = checkpoint.read(self.source), self.recipe.model_class
        if named or saved.model not in presets.CLASSES:
            if not (named := named or self.experiment.model_class):
                raise InputError(
                    f"{self.source}: holds a model of your own: name its class with model_class="
                )
            self.own_class, self.arguments = presets.import_class(named), dict(saved.settings)

    def lesson(self, material: Material, mixture: Mixture) -> Lesson:
        if not self.learns:
            return Lesson()
        train = self.experiment.train
        speech = material.speech.training(self.recipe.learns_from, mixture.sentence)
        return Lesson(tuple(speech), (mixture.noise,) if train.per_noise else tuple(train.noises))

    def digests(self, material: Material, lesson: Lesson) -> tuple[str, str]:
        """Of all that the weights depend on, and of all that the output depends on besides the mixture."""
        if self.sample is None:
            return NOISY, NOISY
        start = self._start()
        weights: list[object] = [
            type(start).__name__,
            self.code,
            start.settings,
            self.own_class and self.arguments | self._changes(),
            start.state_dict() if start.fitted else None,
        ]
        if self.learns:
            speakers = folders(Corpus(lesson.speech, start.sample_rate))  # they take turns in training
            noise = [material.training_noise[name] for name in lesson.noises]
            weights += [lesson.speech, list(map(speakers.index, speakers)), noise, self.experiment.seed]
        running = self.recipe.run if self.own_class else self.sample.settings
        return (learned := digest(*weights)), digest(learned, running, self.recipe.true_noise)

    def model(self, material: Material, lesson: Lesson, key: str, progress: Progress) -> Enhancer | None:
        """The model for a lesson: the one kept under `key`, which is trained first if there is none."""
        if not self.learns:
            return self.sample and self.sample.to(self.device)
        file = Path(self.experiment.cells) / "models" / f"{key}.safetensors"
        if not file.exists():
            model, rate = self._start().to(self.device), self.experiment.sample_rate
            noise = [
                audio.resample(material.training_noise[name], rate, model.sample_rate)
                for name in lesson.noises
            ]
            unfinished = file.with_suffix("")
            unfinished.mkdir(parents=True, exist_ok=True)
            arguments = self.arguments | self._changes()
            recipe = usual(arguments) if isinstance(model, Adapter) else {}  # an enhancer knows its own
            with progress(f"Training {self.name}", None) as update:
                speech = Corpus(lesson.speech, model.sample_rate)
                fit(
                    _inside(model),
                    speech,
                    noise or None,
                    seed=self.experiment.seed,
                    run=Run(unfinished, update),
                    **recipe,
                )
            checkpoint.write(file, saved_form(_inside(model), arguments))
            shutil.rmtree(unfinished, ignore_errors=True)  # a run beside this one may have removed it
        return as_enhancer(presets.load(file, into=self.own_class, **self.recipe.run)).to(self.device)

    @torch.no_grad()
    def enhance(self, model: Enhancer | None, mixtures: Sequence[Mixture]) -> list[Tensor]:
        """The estimates, from one batch, at the experiment's rate."""
        if model is None:
            return [mixture.noisy for mixture in mixtures]
        rate = self.experiment.sample_rate
        noisy, lengths = batch([mixture.noisy for mixture in mixtures], rate, model)
        told = {}
        if self.recipe.true_noise and isinstance(model, Spectral):
            told["noise_power"] = model.noise_power(
                batch([mixture.added for mixture in mixtures], rate, model)[0]
            )
        estimates = audio.resample(model(noisy, lengths, **told).cpu().float(), model.sample_rate, rate)
        estimates = nn.functional.pad(estimates, (0, -(-rate // model.sample_rate)))  # resampling rounds
        return [estimate[: len(mixture.clean)] for estimate, mixture in zip(estimates, mixtures, strict=True)]

    def _changes(self) -> dict[str, Any]:
        return {**self.experiment.settings.get(self.source, {}), **self.recipe.fit}

    def _start(self, **changes: object) -> Enhancer:
        settings, fresh = self._changes() | changes, self.learns and not self.recipe.adapt
        try:
            if not fresh:
                return as_enhancer(presets.load(self.source, into=self.own_class, **settings))
            if self.own_class:
                raise InputError("a model file can only learn further: set adapt=true in its recipe")
            return presets.create(self.source, **settings)
        except InputError as error:
            raise InputError(f"method {self.name}: {error}") from None


def _inside(model: Enhancer) -> nn.Module:
    return model.module if isinstance(model, Adapter) else model


def batch(signals: Sequence[Tensor], sample_rate: int, model: Enhancer) -> tuple[Tensor, Tensor]:
    """The signals at the model's rate and on its device, padded, with their lengths."""
    resampled = [audio.resample(signal, sample_rate, model.sample_rate) for signal in signals]
    lengths = torch.tensor([len(signal) for signal in resampled], device=model.anchor.device)
    return pad_sequence(resampled, batch_first=True).to(model.anchor), lengths
