"""Tensors and settings to a safetensors file and back. Nothing in a file chooses code to run."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import safetensors
import safetensors.torch
from torch import Tensor

from torchse.errors import InputError
from torchse.files import PathLike, replacing

FORMAT_VERSION = 1
MAX_BYTES = 1 << 30


class Checkpoint(NamedTuple):
    model: str
    settings: dict[str, Any]
    tensors: dict[str, Tensor]


def write(path: PathLike, saved: Checkpoint) -> None:
    try:
        settings = json.dumps(saved.settings)
    except TypeError as error:
        raise InputError(f"{path}: settings must be numbers, text, or lists of them ({error})") from None
    for name in (name for name, value in saved.tensors.items() if not isinstance(value, Tensor)):
        raise InputError(f"{path}: a model file holds only tensors, which {name} is not")
    metadata = {
        "format": "torchse",
        "format_version": str(FORMAT_VERSION),
        "class": saved.model,
        "settings": settings,
    }
    tensors = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in saved.tensors.items()}
    with replacing(path) as partial:
        partial.write_bytes(safetensors.torch.save(tensors, metadata))


def read(path: PathLike) -> Checkpoint:
    if Path(path).stat().st_size > MAX_BYTES:
        raise InputError(f"{path}: a model file may hold {MAX_BYTES >> 30} GiB at most")
    try:
        with safetensors.safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
            _check_format(path, metadata)
            # Copied, because the library maps the file, which may be replaced while the model lives.
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
        return Checkpoint(metadata["class"], dict(json.loads(metadata["settings"])), tensors)
    except InputError:
        raise
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError, RecursionError) as error:
        raise InputError(f"{path}: not a model file, or a damaged or cut-off one ({error})") from None


def _check_format(path: PathLike, metadata: dict[str, str]) -> None:
    if metadata.get("format") != "torchse":
        raise InputError(f"{path}: a safetensors file, but not a torchse model")
    if (version := int(metadata["format_version"])) > FORMAT_VERSION:
        raise InputError(f"{path}: saved by a newer torchse, in format {version}: upgrade to open it")
