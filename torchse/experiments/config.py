"""The types and ranges of an experiment's settings. `conf/reproduce.yaml` has their meanings and values."""

import math
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from torchse import presets
from torchse.errors import InputError, unknown
from torchse.metrics import METRICS

COMMAND_KEYS = ("device", "output", "noises", "learns_from", "tuned_learn_from")
NOISY = "noisy"  # the method that does nothing
SPARSITY_MEASURES = ("noise_ratio", "sparsity")


def _one_of(name: str, value: str, *choices: str) -> None:
    if value not in choices:
        raise unknown(name, value, choices)


def _within(low: float, high: float, values: dict[str, float | None]) -> None:
    for name, value in values.items():
        if value is not None and not low <= value <= high:
            raise InputError(f"{name} must be between {low} and {high}, not {value}")


@dataclass
class Data:
    speech: str | None
    train: str | None
    noise: str | None
    sexes: str | None
    talkers: str | None


@dataclass
class Training:
    sentences: int
    seconds: float
    own_seconds: float
    noises: list[str]
    per_noise: bool


@dataclass
class Trial:
    part: str
    sentences: int
    women: int
    men: int
    seconds: float
    noises: list[str]
    per_noise: int | None


@dataclass
class Recipe:
    """How a method comes from a preset or a model file.

    Attributes:
        model: the preset or the file, if it is not the method's name.
        model_class: `package.Class`, for a file that holds a model of your own.
        learns_from: whose training speech: `nobody`, `all`, or the test sentence's `sex` or `speaker`.
        adapt: learning starts from the model's weights.
        fit, run: settings that change before learning, and after it.
        true_noise: the model is told the power of the added noise.
    """

    model: str | None = None
    model_class: str | None = None
    learns_from: str = "nobody"
    adapt: bool = False
    fit: dict[str, Any] = field(default_factory=dict)
    run: dict[str, Any] = field(default_factory=dict)
    true_noise: bool = False


@dataclass
class Experiment:
    title: str
    data: Data
    split: str
    train: Training
    test: Trial
    noise_seconds: float
    snrs: list[float]
    sample_rate: int
    methods: list[str]
    model_class: str | None
    recipes: dict[str, Recipe]
    settings: dict[str, dict[str, Any]]
    metrics: list[str]
    comparisons: dict[str, list[str]]
    published: dict[str, dict[str, list[float]]]
    published_snrs: list[float]
    figure: str
    significance: bool
    seed: int
    batch_size: int
    cells: str

    def check(self) -> None:
        train, test = self.train, self.test
        _one_of("split", self.split, "corpora", "sentences", "speakers")
        _one_of("test.part", test.part, "tuning", "test")
        _one_of("figure", self.figure, "by_snr", "by_noise", "sparsity", "spectrograms")
        for metric in self.metrics:
            _one_of("metric", metric, *METRICS, *SPARSITY_MEASURES)
        for model in self.settings:
            if not Path(model).is_file():
                _one_of("model under settings", model, *presets.names())
        for recipe in self.recipes.values():
            _one_of("learns_from", recipe.learns_from, "nobody", "all", "sex", "speaker")
        counts = {"train.sentences": train.sentences, "test.sentences": test.sentences}
        _within(1, 10**6, {**counts, "test.per_noise": test.per_noise, "batch_size": self.batch_size})
        _within(0, 10**6, {"test.women": test.women, "test.men": test.men})
        spans = {"train.seconds": train.seconds, "train.own_seconds": train.own_seconds}
        _within(0.5, math.inf, {**spans, "test.seconds": test.seconds})
        _within(1, 3600, {"noise_seconds": self.noise_seconds})
        _within(8000, 48000, {"sample_rate": self.sample_rate})
        _within(0, 2**32 - 1, {"seed": self.seed})
        for snr in self.snrs:
            _within(-60, 60, {"each of snrs": snr})
        lists: dict[str, list[Any]] = {
            "test.noises": test.noises,
            "snrs": self.snrs,
            "methods": self.methods,
            "metrics": self.metrics,
        }
        for name, values in lists.items():
            if not values or len(set(values)) < len(values):
                raise InputError(f"{name} must list at least one, and each once, not {values}")
        if train.per_noise and (unseen := [noise for noise in test.noises if noise not in train.noises]):
            raise InputError(
                f"train.per_noise needs each test noise in train.noises, which lacks {unseen[0]}"
            )
        if self.figure == "sparsity" and not set(SPARSITY_MEASURES) <= set(self.metrics):
            raise InputError(f"figure=sparsity needs the metrics {' and '.join(SPARSITY_MEASURES)}")


def _refuse_unused(config: DictConfig) -> None:
    """A key is the experiment's or the command's, or another key's value refers to it."""
    known = [*Experiment.__dataclass_fields__, *COMMAND_KEYS]
    referred = re.findall(r"\$\{(?:[\w.]+:)?(\w+)", OmegaConf.to_yaml(config))
    for key in map(str, config):
        if key == "model":
            name = str(next(iter(config.model), "NAME")) if isinstance(config.model, DictConfig) else "NAME"
            raise InputError(
                f"model.{name} is not a setting here, since an experiment runs several models:"
                f" write ++settings.PRESET.{name}=VALUE, or methods=[PRESET]"
            )
        if key not in known and key not in referred:
            raise unknown("setting", key, known)


def parse(config: DictConfig) -> Experiment:
    """The checked experiment."""
    _refuse_unused(config)
    try:
        values = {name: config[name] for name in Experiment.__dataclass_fields__}
        resolved = OmegaConf.to_container(OmegaConf.create(values, parent=config), resolve=True)
        typed = OmegaConf.to_object(OmegaConf.merge(OmegaConf.structured(Experiment), resolved))
    except OmegaConfBaseException as error:
        raise InputError(f"{error.full_key or 'a setting'}: {str(error).splitlines()[0]}") from None
    experiment = cast(Experiment, typed)
    experiment.check()
    return experiment
