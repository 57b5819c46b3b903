"""Which settings made each file of an output folder, so that stale results never pass for new ones."""

import hashlib
import json
import os
from contextlib import suppress
from pathlib import Path

import torch

from torchse.errors import InputError
from torchse.recording.cleaner import Cleaner

NAME = ".torchse-journal"


def fingerprint(cleaner: Cleaner, *options: object) -> str:
    """The model's class, and a digest of its settings and weights, the noise sample and `options`."""
    model = cleaner.model
    limit = model.max_attenuation if cleaner.max_attenuation is None else cleaner.max_attenuation
    digest = hashlib.sha256(json.dumps([model.settings | {"max_attenuation": limit}, options]).encode())
    for tensor in [*model.state_dict().values(), *([] if cleaner.noise is None else [cleaner.noise])]:
        digest.update(tensor.cpu().flatten().contiguous().view(torch.uint8).numpy().data)
    return f"{type(model).__name__} {digest.hexdigest()[:16]}"


class Journal:
    """A line for each finished file. Lines are only appended, so workers share it and a kill loses none."""

    def __init__(self, folder: Path, fingerprint: str) -> None:
        self.folder, self.path, self.fingerprint = folder, folder / NAME, fingerprint

    def add(self, target: Path) -> None:
        line = json.dumps([target.relative_to(self.folder).as_posix(), self.fingerprint])
        with self.path.open("a", encoding="ascii") as file:
            file.write(f"\n{line}")  # the break comes first, to end a line that a full disk cut short

    def require_current(self) -> None:
        """Refuse a folder that still holds a file made in another way."""
        if not self.path.exists():
            return
        made: dict[str, str] = {}
        for line in self.path.read_bytes().splitlines():
            with suppress(ValueError, TypeError):
                name, made_with = json.loads(line)
                made[str(name)] = made_with
        for name, made_with in made.items():
            if made_with != self.fingerprint and os.path.lexists(self.folder / name):
                raise InputError(
                    f"{self.folder} holds files made with another model or other settings, such as {name}:"
                    " choose a new folder, or pass --overwrite"
                )
