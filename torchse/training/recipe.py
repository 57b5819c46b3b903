"""A recipe: the loss, optimiser, schedule, batches and Trainer of gradient training, as plain values.

Its sections are those of `conf/train.yaml`. A method starts from `usual`, and says what it does otherwise.
A user's changes go on top of that.
"""

import inspect
import math
import sys
from collections.abc import Callable, Mapping
from functools import partial
from importlib import import_module
from importlib.resources import files
from pathlib import Path
from typing import Any

from torchse.errors import InputError, unknown
from torchse.training.workers import Workers

Recipe = dict[str, Any]

SECTIONS = ("loss", "optimizer", "scheduler", "trainer", "loader", "average")
MORE_TRAINER_KEYS = (
    *("callbacks", "max_time", "deterministic", "benchmark", "detect_anomaly", "profiler", "sync_batchnorm"),
)
NOT_TRAINER_KEYS = {
    **dict.fromkeys(["max_epochs", "min_epochs"], "a run counts batches, so give trainer.max_steps"),
    **dict.fromkeys(["devices", "num_nodes", "strategy"], "start several workers with torchrun or srun"),
    "accelerator": "give device=",
}
RANGES: dict[str, tuple[type, float, float]] = {
    "trainer.max_steps": (int, 1, 10**9),
    "trainer.val_check_interval": (int, 1, 10**9),
    "trainer.accumulate_grad_batches": (int, 1, 10**6),
    "trainer.log_every_n_steps": (int, 1, 10**9),
    "trainer.gradient_clip_val": (float, 0, math.inf),
    "loader.batch_size": (int, 1, 1 << 16),
    "loader.clip_seconds": (float, 0.5, 60),
    "loader.workers": (int, 0, 256),
}


def option(group: str, name: str, settings: Mapping[str, Any]) -> dict[str, Any]:
    """The file `conf/group/name.yaml`, for a model with these settings."""
    from omegaconf import OmegaConf

    text = files("torchse.conf").joinpath(group, f"{name}.yaml").read_text(encoding="utf-8")
    numbers = {key: value for key, value in settings.items() if isinstance(value, int | float)}
    config = OmegaConf.create({"model": numbers, group: OmegaConf.create(text)})
    return OmegaConf.to_container(config[group], resolve=True)  # type: ignore[return-value]


def usual(settings: Mapping[str, Any], optimizer: str = "muon") -> Recipe:
    """The recipe of a network with these settings, of which it may have none."""
    return {
        "loss": option("loss", "speech", settings),
        "optimizer": option("optimizer", optimizer, settings),
        "scheduler": option("scheduler", "warm_up_decay", settings),
        "trainer": option("trainer", "default", settings) | {"max_steps": settings.get("steps", 1000)},
        "loader": {
            "batch_size": settings.get("batch_size", 16),
            "clip_seconds": settings.get("clip_seconds", 3.0),
            "workers": None,
        },
        "average": None,
    }


def changed(own: Recipe, changes: Mapping[str, Any]) -> Recipe:
    """A method's `own` recipe with `changes`, in which None changes nothing.

    A section with a `_target_`, or an object, replaces the method's. Any other changes some of its values.
    What the method's recipe lacks is fixed by the method, and is refused.
    """
    recipe = dict(own)
    for section, change in changes.items():
        if section not in SECTIONS:
            raise unknown("part of a recipe", section, SECTIONS)
        if isinstance(change, Mapping) and "_target_" not in change:
            change = {key: value for key, value in change.items() if value is not None} or None
        if change is None:
            continue
        if section not in own:
            raise InputError(f"{section} cannot be changed: this method has its own")
        if section in ("trainer", "loader"):
            _check_keys(section, change, own[section])
        in_part = isinstance(change, Mapping) and "_target_" not in change and section != "average"
        recipe[section] = own[section] | change if in_part else change
    for name, (kind, low, high) in RANGES.items():
        section, key = name.split(".")
        require_number(name, recipe[section].get(key), kind, low, high)
    require_number("average", recipe["average"], float, 0, 0.999999)
    if (workers := Workers.find().total) > (size := recipe["loader"]["batch_size"]):
        raise InputError(f"{workers} workers cannot share a batch of {size}: raise batch_size")
    return recipe


def _check_keys(section: str, change: Any, own: Mapping[str, Any]) -> None:
    if not isinstance(change, Mapping):
        raise InputError(f"{section} must hold names and values, not {change!r}")
    valid = [*own, *(MORE_TRAINER_KEYS if section == "trainer" else ())]
    for key in change:
        if section == "trainer" and key in NOT_TRAINER_KEYS:
            raise InputError(f"trainer.{key} is not used: {NOT_TRAINER_KEYS[key]}")
        if key not in valid:
            raise unknown("setting", f"{section}.{key}", [f"{section}.{name}" for name in valid])


def require_number(name: str, value: Any, kind: type, low: float, high: float) -> None:
    """None passes, since it stands for a default."""
    if value is not None and (type(value) not in (int, kind) or not low <= value <= high):
        raise InputError(
            f"{name} must be a {'whole ' * (kind is int)}number from {low} to {high}, not {value!r}"
        )


def imported(name: str) -> Any:
    """The class or function `package.Name`, which the user named. The current folder is searched last."""
    home, _, member = str(name).rpartition(".")
    if not all(part.isidentifier() for part in (*home.split("."), member)):
        raise InputError(f"expected a name such as package.Class, not '{name}'")
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)
    try:
        return getattr(import_module(home), member)
    except (ImportError, AttributeError, SyntaxError) as error:
        raise InputError(f"cannot import {name}: {error}") from None


def factory(section: str, config: Any, **offered: Any) -> Callable[..., Any]:
    """What makes a section's object: its `_target_` with its arguments, and those `offered` that it names.

    Anything but a config is taken to be the factory itself.
    """
    if not isinstance(config, Mapping):
        return config
    from hydra.errors import InstantiationException
    from hydra.utils import instantiate

    if "_target_" not in config:
        raise InputError(f"{section} needs a _target_, such as package.Class")
    target = imported(config["_target_"])
    try:
        arguments = instantiate({k: v for k, v in config.items() if k[0] != "_"}, _convert_="all") or {}
    except InstantiationException as error:
        raise InputError(f"{section}: {' '.join(str(error).split())}") from None
    try:
        names = inspect.signature(target).parameters
    except ValueError:  # a function that is written in C
        return partial(target, **arguments)
    if not any(each.kind is each.VAR_KEYWORD for each in names.values()):
        for key in arguments.keys() - names.keys():
            raise unknown("setting", f"{section}.{key}", [f"{section}.{name}" for name in names])
    return partial(target, **{key: value for key, value in offered.items() if key in names} | arguments)


def built(section: str, make: Callable[..., Any], *arguments: Any) -> Any:
    """`make(*arguments)`, whose objections to its settings are the user's to mend."""
    try:
        return make(*arguments)
    except (TypeError, ValueError, ImportError) as error:
        raise InputError(f"{section}: {' '.join(str(error).split())}") from None
