"""Names and files to models.

A preset is a Hydra config in `conf/model`: a `_target_`, and the settings that differ from that class's
defaults. Its bundled weights, if it has any, are the file of its name in `weights`.
"""

import dataclasses
import inspect
import json
from collections.abc import Mapping
from functools import cache
from importlib import import_module
from importlib.resources import files
from pathlib import Path
from typing import Any, overload

import torch
import yaml
from torch import nn

from torchse import checkpoint
from torchse.enhancers.base import Enhancer
from torchse.enhancers.learner import Module
from torchse.errors import InputError, unknown
from torchse.files import PathLike
from torchse.training.recipe import imported

WEIGHTS = Path(__file__).with_name("weights")


class MisfitError(InputError):
    """The weights were learned under other settings."""


def names() -> list[str]:
    """The names of all presets."""
    found = (path.name for path in files("torchse.conf").joinpath("model").iterdir())
    return sorted(name.removesuffix(".yaml") for name in found if name.endswith(".yaml"))


@cache
def _own_config(name: str) -> dict[str, Any]:
    if name not in names():
        raise unknown("model", name, names())
    return yaml.safe_load(files("torchse.conf").joinpath("model", f"{name}.yaml").read_text(encoding="utf-8"))


def preset(name: str) -> dict[str, Any]:
    """A preset's `_target_` and settings, over those of the presets in its `defaults` list."""
    config, merged = dict(_own_config(name)), dict[str, Any]()
    for other in config.pop("defaults", ["_self_"]):
        merged |= config if other == "_self_" else preset(other)
    return merged


# The only classes that a model file can name, with their modules: those that have a preset.
CLASSES = {(target := preset(name)["_target_"].rpartition("."))[2]: target[0] for name in names()}


def model_class(name: str) -> type[Enhancer]:
    """The bundled class of that name."""
    if name not in CLASSES:
        raise InputError(
            f"unknown model class '{name}': name one of your own with --model-class, or with into= in Python"
        )
    return getattr(import_module(CLASSES[name]), name)


def preset_class(name: str) -> type[Enhancer]:
    return model_class(preset(name)["_target_"].rpartition(".")[2])


def has_weights(name: str) -> bool:
    return name in names() and (WEIGHTS / f"{name}.safetensors").is_file()


def import_class(name: str) -> type[nn.Module]:
    """The user's module class `package.Class`."""
    if not (inspect.isclass(cls := imported(name)) and issubclass(cls, nn.Module)):
        raise InputError(f"{name} is not a subclass of torch.nn.Module")
    return cls


def create(name: str, **settings: Any) -> Enhancer:
    """A preset's model before any training, with `settings` on top of the preset's."""
    return construct(preset_class(name), {**_settings_of(name), **settings})


def construct(cls: type[Module], settings: Mapping[str, Any]) -> Module:
    """`cls(**settings)`, which leaves the caller's random generator where it was."""
    takes = inspect.signature(cls).parameters
    if not any(each.kind is each.VAR_KEYWORD for each in takes.values()):
        for key in settings.keys() - takes.keys():
            raise unknown(f"setting of {cls.__name__}", key, takes)
    try:
        with torch.random.fork_rng(devices=[]):
            return cls(**settings)
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        raise InputError(f"cannot make a {cls.__name__}: {error}") from None


@overload
def load(model: PathLike, *, into: None = None, **settings: Any) -> Enhancer: ...
@overload
def load(model: PathLike, *, into: Module | type[Module], **settings: Any) -> Module: ...
def load(model: PathLike, *, into: Any = None, **settings: Any) -> Any:
    """A model in eval mode. One of torchse's is also frozen.

    Args:
        model: a bundled model's name, a model file, or `hf://owner/name[@revision][/file]` for a file on the
            Hugging Face Hub, by default `model.safetensors`. That needs the `hub` extra.
        into: for a file of your own class, since a file never chooses code to import. It is a module, which
            is filled and returned, or its class, which is made with the arguments that the file holds.
        settings: changes to the model's settings, which its class's docstring lists.

    >>> load("wiener", max_attenuation=12).sample_rate
    16000
    """
    name = str(model)
    if name in names() and not has_weights(name):
        if preset_class(name).learns:
            raise InputError(
                f"{name} ships no weights. Make them with: torchse train model={name}"
                f" data.speech=SPEECH data.noise=NOISE output={name}.safetensors"
            )
        if into is not None:
            raise InputError(f"{name} has no weights to load into a module")
        return create(name, **settings).eval()
    return restore(name, into, settings)[0]


def locate(name: str) -> Path:
    """The file of a bundled model, of one on the Hub, or of that name."""
    if has_weights(name):
        return WEIGHTS / f"{name}.safetensors"
    if name.startswith("hf:"):
        from torchse.hub import download

        return download(name)
    if (path := Path(name)).is_file():
        return path
    if name in names():
        raise InputError(f"{name} ships no weights")
    raise (
        InputError(f"{name}: no such model file")
        if path.suffix or path.parts[1:]
        else unknown("model", name, names())
    )


def restore(name: str, into: Any, changes: Mapping[str, Any], grow: bool = False) -> tuple[Any, list[str]]:
    """The model, and the tensors that the file lacks. Those are refused, unless the model is to `grow`."""
    saved = checkpoint.read(locate(name))
    try:
        cls = model_class(saved.model) if into is None else into if inspect.isclass(into) else type(into)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    try:
        model = _made(cls, into, saved, _settings_of(name) if name in names() else saved.settings, changes)
    except InputError as error:
        raise InputError(str(error) if changes else f"{name}: {error}") from None

    wanted, tied = model.state_dict(), model.tied if isinstance(model, Enhancer) else ("sample_rate",)
    moved = [
        key
        for key in tied
        if key in saved.settings and saved.settings[key] != getattr(model, key, saved.settings[key])
    ]
    lacking = [key for key in wanted if key not in saved.tensors]
    misfit = any(key not in wanted or not _fits(wanted[key], tensor) for key, tensor in saved.tensors.items())
    if (moved and saved.tensors) or misfit or (lacking and not grow):
        what = ", ".join(f"{key}={value}" for key, value in changes.items())
        what = what or ("its settings" if into is None else f"this {cls.__name__}")
        raise MisfitError(f"{name}: its weights do not fit {what}")
    # A module of the user's may well hold infinities, as in an attention mask.
    checked = saved.tensors if isinstance(model, Enhancer) else dict(model.named_parameters())
    if not all(_finite(saved.tensors[key]) for key in checked.keys() & saved.tensors.keys()):
        raise InputError(f"{name}: its weights hold NaN or infinite values")
    if isinstance(model, Enhancer) and any(x.dtype == torch.float64 for x in saved.tensors.values()):
        model.double()
    model.load_state_dict(saved.tensors, strict=not grow)
    if isinstance(model, Enhancer):
        model.fitted = True
        model.requires_grad_(False)
    return model.eval(), lacking


def _made(
    cls: Any, into: Any, saved: checkpoint.Checkpoint, settings: Mapping[str, Any], changes: Mapping[str, Any]
) -> nn.Module:
    """A bundled model takes its preset's `settings`, not those that it was trained with."""
    is_instance = isinstance(into, nn.Module)
    if not issubclass(cls, nn.Module):
        raise InputError(f"into must be a torch.nn.Module or such a class, not a {cls.__name__}")
    if not issubclass(cls, Enhancer):
        if is_instance and changes:
            raise InputError(f"a {cls.__name__} that is already made cannot take {', '.join(changes)}")
        if not is_instance and '"_target_"' in json.dumps(dict(settings)):
            raise InputError(
                f"its arguments name classes, so make the {cls.__name__} in Python, and give that as into="
            )
        return into if is_instance else construct(cls, {**settings, **changes})
    fields = cls.fields()
    lacking = {each.name: each.metadata.get("unsaved") for each in fields if each.name not in saved.settings}
    settings = {**{key: value for key, value in lacking.items() if value is not None}, **settings}
    if not is_instance:
        return construct(cls, {**settings, **changes})
    chosen = (
        each.name for each in fields if each.default not in (dataclasses.MISSING, getattr(into, each.name))
    )
    model = construct(
        cls, {**into.settings, **settings, **{key: getattr(into, key) for key in chosen}, **changes}
    )
    if model.settings != into.settings:  # the file's settings count, but for those that the caller chose
        vars(into).update(vars(model.to(into.anchor)))
    return into


def _fits(held: torch.Tensor, saved: torch.Tensor) -> bool:
    return nn.parameter.is_lazy(held) or held.shape == saved.shape


def _finite(tensor: torch.Tensor) -> bool:
    return bool((tensor if tensor.is_complex() else tensor.float()).isfinite().all())


def _settings_of(name: str) -> dict[str, Any]:
    return {key: value for key, value in preset(name).items() if key != "_target_"}
