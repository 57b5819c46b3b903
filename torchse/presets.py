"""Names and files to models.

A preset is a file in `conf/model`. It gives the `class`, the settings that differ from that class's
defaults, and optionally the bundled `weights`, or the overrides that `train_with` makes them from.
It may name another preset that it `extends`.
"""

from collections.abc import Mapping
from importlib import import_module
from importlib.resources import files
from pathlib import Path
from typing import Any

import torch

from torchse import checkpoint
from torchse.enhancers.base import Enhancer
from torchse.errors import InputError, unknown
from torchse.files import PathLike

# The only classes that a preset or a model file can name, with their modules in `enhancers`.
CLASSES = {
    "BandLSTM": "band_lstm.model",
    "DNNIRM": "dnn_irm.model",
    "DTCWTNMF": "nmf.dtcwt",
    "DWPTNMF": "nmf.dwpt",
    "LogMMSE": "statistical.logmmse",
    "PaperDTCWTNMF": "nmf.subband_paper",
    "PaperDWPTNMF": "nmf.subband_paper",
    "PaperSTFTNMF": "nmf.stft_paper",
    "PaperSWDL": "swdl.paper",
    "STFTNMF": "nmf.stft",
    "SWDL": "swdl.tuned",
    "Wiener": "statistical.wiener",
}
PRESET_KEYS = ("class", "weights", "train_with")
WEIGHTS = Path(__file__).with_name("weights")


class MisfitError(InputError):
    """The weights were learned under other settings."""


def names() -> list[str]:
    """The names of all presets."""
    found = (path.name for path in files("torchse.conf").joinpath("model").iterdir())
    return sorted(name.removesuffix(".yaml") for name in found if name.endswith(".yaml"))


def preset(name: str) -> dict[str, Any]:
    from omegaconf import OmegaConf

    if name not in names():
        raise unknown("model", name, names())
    text = files("torchse.conf").joinpath("model", f"{name}.yaml").read_text(encoding="utf-8")
    config = {str(key): value for key, value in OmegaConf.create(text).items()}
    return {**preset(config.pop("extends")), **config} if "extends" in config else config


def model_class(name: str) -> type[Enhancer]:
    if name not in CLASSES:
        raise unknown("model class", name, CLASSES)
    return getattr(import_module(f"torchse.enhancers.{CLASSES[name]}"), name)


def create(name: str, **settings: Any) -> Enhancer:
    """A preset's model before any training, with `settings` on top of the preset's."""
    config = preset(name)
    return _construct(config["class"], {**_settings_of(config), **settings})


def load(model: PathLike, **settings: Any) -> Enhancer:
    """A bundled model by name, or a saved one from its file, in eval mode, with `settings` changed.

    >>> load("wiener", max_attenuation=12).sample_rate
    16000
    """
    if model not in names():
        if Path(model).is_file():
            return _restore(model, settings)
        if Path(model).suffix or len(Path(model).parts) > 1:
            raise InputError(f"{model}: no such model file")
    config = preset(str(model))
    if "weights" in config:
        return _restore(WEIGHTS / f"{config['weights']}.safetensors", settings, _settings_of(config))
    if model_class(config["class"]).learns:
        raise InputError(
            f"{model} ships no weights. Make them with: torchse train model={model}"
            f" {config.get('train_with', 'data.speech=SPEECH')} output={model}.safetensors"
        )
    return create(str(model), **settings).eval()


def _settings_of(config: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in config.items() if key not in PRESET_KEYS}


def _construct(name: str, settings: Mapping[str, Any]) -> Enhancer:
    cls = model_class(name)
    valid = [field.name for field in cls.fields()]
    for key in settings:
        if key not in valid:
            raise unknown(f"setting of {name}", key, valid)
    with torch.random.fork_rng(devices=[]):  # random starting weights must not move the caller's generator
        return cls(**settings)


def _restore(path: PathLike, changes: Mapping[str, Any], preset: Mapping[str, Any] | None = None) -> Enhancer:
    """A bundled model takes its `preset`'s settings, not those that it was trained with."""
    saved = checkpoint.read(path)
    try:
        fields = model_class(saved.model).fields()
        lacking = {
            each.name: each.metadata.get("unsaved") for each in fields if each.name not in saved.settings
        }
        implied = {name: value for name, value in lacking.items() if value is not None}
        model = _construct(
            saved.model, {**implied, **(saved.settings if preset is None else preset), **changes}
        )
    except InputError as error:
        raise InputError(str(error) if changes else f"{path}: {error}") from None
    wanted = {name: tensor.shape for name, tensor in model.state_dict().items()}
    moved = [
        name for name in model.tied if saved.tensors and model.settings[name] != saved.settings.get(name)
    ]
    if moved or wanted != {name: tensor.shape for name, tensor in saved.tensors.items()}:
        settings = ", ".join(f"{name}={value}" for name, value in changes.items()) or "its settings"
        raise MisfitError(f"{path if preset is None else Path(path).stem}: its weights do not fit {settings}")
    if not all(tensor.float().isfinite().all() for tensor in saved.tensors.values()):
        raise InputError(f"{path}: its weights hold NaN or infinite values")
    if any(tensor.dtype == torch.float64 for tensor in saved.tensors.values()):
        model.double()
    model.load_state_dict(saved.tensors)
    model.fitted = True
    return model.eval().requires_grad_(False)
