"""Names for things by their content, so that a stale result never passes for a new one."""

import hashlib
import json
from pathlib import Path
from typing import Any

import torch


def _content(value: Any) -> str:
    if isinstance(value, Path):
        with value.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    flat = torch.as_tensor(value).detach().cpu().flatten().contiguous()
    return hashlib.sha256(flat.view(torch.uint8).numpy().data).hexdigest()


def digest(*parts: Any) -> str:
    """32 hex digits for plain values, tensors, arrays and files (as `Path`), nested in any way.

    >>> digest({"a": 1, "b": torch.ones(2)}) == digest({"b": torch.ones(2), "a": 1}) != digest({"a": 1})
    True
    """
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=_content).encode()).hexdigest()[:32]
