"""Which output each input gets, and which outputs would destroy something."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from torchse.audio import folders, formats
from torchse.audio.reading import count_tracks
from torchse.errors import InputError

SAME = "same"
ONE_TRACK = tuple(suffix for suffix, format in formats.WRITTEN.items() if format != "OGG")


class Job(NamedTuple):
    source: Path
    target: Path
    name: str | None = None
    """What messages call the source, if not by its path."""
    track: int | None = None
    """The one sound track to clean, from 0. Without it, all that the target holds."""
    in_place: bool = False


class Plan(NamedTuple):
    jobs: list[Job]
    others: list[Job]
    """The files that are not audio, and where a copy would go."""


def mirror(
    inputs: Sequence[Path],
    folder: Path,
    on_error: Callable[[OSError], None],
    format: str | None = None,
    track: int | None = None,
    is_output: Callable[[Path], bool] = lambda _: False,
) -> Plan:
    """A job for each file in `inputs`, with a target of its own in `folder`.

    `format` is an extension or `SAME`. Files that were found, but for which `is_output` holds, are no inputs.
    """
    inputs = list({_absolute(path): path for path in inputs}.values())
    places: dict[Path, Path] = {}
    others = []
    for path, place in zip(inputs, _places(inputs), strict=True):
        if not path.is_dir():
            places[place] = path
            continue
        for file in folders.files_in(path, skip=folder, on_error=on_error):
            if not folders.is_audio(file):
                others.append(Job(file, folder / place / file.relative_to(path)))
            elif not is_output(file):
                places[place / file.relative_to(path)] = file
    if not places:
        raise InputError(f"{', '.join(map(str, inputs))}: no audio files found")
    names = _names(places, format)
    jobs = [Job(places[place], folder / name, track=track) for place, name in names.items()]
    return Plan(jobs if track is not None else _with_further_tracks(jobs), others)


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


def _names(places: Iterable[Path], format: str | None) -> dict[Path, Path]:
    """Each name with the extension that it is to have: `a.m4a` becomes `a.flac`, or else `a.m4a.flac`."""
    names = {place: place for place in places}
    if format == SAME:
        return names
    suffix, staying = format or ".flac", (format,) if format else formats.WRITTEN
    changed = [place for place in names if place.suffix.lower() not in staying]
    for place in changed:
        names[place] = place.with_suffix(suffix)
    claims = Counter(str(name).casefold() for name in names.values())
    for place in changed:
        if claims[str(names[place]).casefold()] > 1:
            names[place] = _unclaimed(Path(f"{place}{suffix}"), claims)
    return names


def _unclaimed(name: Path, claims: Counter[str]) -> Path:
    while claims[str(name).casefold()]:
        name = Path(f"{name}{name.suffix}")
    claims[str(name).casefold()] += 1
    return name


def _with_further_tracks(jobs: list[Job]) -> list[Job]:
    """Where a target holds one sound track, the second gets `a.track2.flac`, and so on."""
    doubtful = [
        job
        for job in jobs
        if job.source.suffix.lower() not in ONE_TRACK and not formats.holds_several_tracks(job.target)
    ]
    with ThreadPoolExecutor() as threads:
        counts = dict(zip(doubtful, threads.map(lambda job: count_tracks(job.source), doubtful), strict=True))
    claims, spread = Counter(str(job.target).casefold() for job in jobs), []
    for job in jobs:
        count = counts.get(job, 1)
        spread.append(job._replace(track=0) if count > 1 else job)
        for track in range(1, count):
            name = job.target.with_suffix(f".track{track + 1}{job.target.suffix}")
            spread.append(job._replace(target=_unclaimed(name, claims), track=track))
    return spread


def protect(jobs: Sequence[Job], others: Iterable[Path], overwrite: bool) -> list[Job]:
    """Refuse a target that is an input, unless it is its own source and is to be overwritten.

    `others` are the files that are read besides the sources. The jobs come back marked if they are in place,
    where a file that has several names is cleaned only once.
    """
    existing = {_entry(job.target): job for job in jobs if os.path.lexists(job.target)}
    if not existing:
        return list(jobs)
    own = {job for entry, job in existing.items() if entry == _entry(job.source)}
    if own and not overwrite:
        raise InputError(
            f"{min(job.source for job in own)} is also the output: pass --overwrite to replace it"
        )
    reals = {job: os.path.realpath(job.source) for job in jobs if job in own}
    for job, real in reals.items():
        if (other := existing.get(real, job)) not in own:
            raise InputError(f"{job.source} is an input, and the output for {other.source} would replace it")
    once = {real: job for job, real in reals.items()}
    existing |= once
    for path in [*(job.source for job in jobs if job not in own), *others]:
        if writer := existing.get(os.path.realpath(path)) or existing.get(_entry(path)):
            raise InputError(f"{path} is an input, and the output for {writer.source} would replace it")
    return [job._replace(in_place=job in own) for job in jobs if job not in own or once[reals[job]] == job]


def _entry(path: Path) -> str:
    """The directory entry that a rename to `path` replaces."""
    return f"{os.path.realpath(path.parent).rstrip(os.sep)}{os.sep}{path.name}"
