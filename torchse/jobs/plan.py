"""Which output each input gets, and which outputs would destroy something."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from torchse import audio
from torchse.audio import formats
from torchse.errors import InputError


class Job(NamedTuple):
    source: Path
    target: Path
    name: str | None = None
    """What messages call the source, if not by its path."""


def mirror(inputs: Sequence[Path], folder: Path, on_error: Callable[[OSError], None]) -> list[Job]:
    """A job for each file in `inputs`, with a target of its own in `folder`."""
    inputs = list({_absolute(path): path for path in inputs}.values())
    places: dict[Path, Path] = {}
    for path, place in zip(inputs, _places(inputs), strict=True):
        if not path.is_dir():
            places[place] = path
            continue
        for file in audio.find(path, skip=folder, on_error=on_error):
            places[place / file.relative_to(path)] = file
    if not places:
        raise InputError(f"{', '.join(map(str, inputs))}: no audio files found")
    return [Job(places[place], folder / name) for place, name in _writable(places).items()]


def _places(inputs: Sequence[Path]) -> list[Path]:
    """Where each input goes: under its own name, or where names repeat, under its path from their parent."""
    if len(inputs) == 1 and inputs[0].is_dir():
        return [Path()]
    paths = [_absolute(path) for path in inputs]
    if len({path.name.casefold() for path in paths}) == len(paths):
        return [Path(path.name) for path in paths]
    parent = os.path.commonpath(paths)
    return [path.relative_to(parent) for path in paths]


def _absolute(path: Path) -> Path:
    """Without `..`, and with links kept, since their names are the ones that the user sees."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def _writable(places: Iterable[Path]) -> dict[Path, Path]:
    """Each name with an extension that can be written: `a.m4a` becomes `a.flac`, or else `a.m4a.flac`."""
    names = {place: place for place in places}
    others = [place for place in names if place.suffix.lower() not in formats.WRITTEN]
    for place in others:
        names[place] = place.with_suffix(".flac")
    claims = Counter(str(name).casefold() for name in names.values())
    for place in others:
        if claims[str(names[place]).casefold()] > 1:
            name = Path(f"{place}.flac")
            while claims[str(name).casefold()]:
                name = Path(f"{name}.flac")
            names[place] = name
            claims[str(name).casefold()] += 1
    return names


def protect(jobs: Sequence[Job], others: Iterable[Path], overwrite: bool) -> None:
    """Refuse a target that is an input, unless it is its own source and is to be overwritten.

    `others` are the files that are read besides the sources.
    """
    existing = {_entry(job.target): job for job in jobs if os.path.lexists(job.target)}
    if not existing:
        return
    for path in [*(job.source for job in jobs), *others]:
        job = existing.get(os.path.realpath(path)) or existing.get(_entry(path))
        if job is None:
            continue
        if path is not job.source or _entry(job.source) != _entry(job.target):
            raise InputError(f"{path} is an input, and the output for {job.source} would replace it")
        if not overwrite:
            raise InputError(f"{path} is also the output: pass --overwrite to replace it")


def _entry(path: Path) -> str:
    """The directory entry that a rename to `path` replaces."""
    return f"{os.path.realpath(path.parent).rstrip(os.sep)}{os.sep}{path.name}"
