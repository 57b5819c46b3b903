"""The manifest of a set of mixtures: which speech, noise and SNR each file holds."""

from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from torchse.errors import InputError
from torchse.tables.delimited import read_table
from torchse.tables.names import rows_by_file

NAME = "manifest.csv"


class Entry(NamedTuple):
    """A row of the manifest. `gain` is what both files were scaled by, so that the mixture does not clip."""

    file: str
    speech: str
    noise: str
    noise_file: str
    snr: float
    gain: float
    seed: int


class Condition(NamedTuple):
    noise: str
    snr: float
    speech: str  # the sentence, which several mixtures may share


def read_manifest(path: Path, names: Iterable[str]) -> dict[str, Condition]:
    """The conditions of those `names` that the manifest lists, with or without their extensions."""
    return {
        name: Condition(row["noise"], row.number("snr"), row.cells.get("speech") or name)
        for name, row in rows_by_file(path, ["noise", "snr"], names).items()
    }


def earlier_entries(path: Path) -> list[Entry]:
    """The rows of a manifest that `torchse mix` wrote, if there is one."""
    rows = read_table(path, Entry._fields) if path.exists() else []
    return [
        Entry(
            row["file"],
            row["speech"],
            row["noise"],
            row.cells.get("noise_file", ""),
            row.number("snr"),
            row.number("gain"),
            int(row.number("seed")),
        )
        for row in rows
    ]


def sentences(clean: Sequence[Path]) -> list[object]:
    """What tells each clean file's sentence: the speech file that `torchse mix` made it from, or itself."""
    folder = next((parent for parent in clean[0].parents if parent.name == "clean"), None)
    try:
        entries = earlier_entries(folder.parent / NAME) if folder else []
    except InputError:  # another program's manifest
        entries = []
    speech = {folder / entry.file: entry.speech for entry in entries if folder}
    return [speech.get(path, path) for path in clean]


def conditions(
    path: Path | None, clean: Path, names: Collection[str]
) -> tuple[dict[str, Condition], list[str]]:
    """The conditions of the clean files, and a line for each that has none.

    Without `path`, they come from the manifest beside the folder `clean`. That may be absent, or another
    program's, so a fault in it is one more line and no error.
    """
    beside = clean.resolve().parent / NAME
    if path is None and not (clean.is_dir() and beside.is_file()):
        return {}, []
    try:
        found = read_manifest(path or beside, names)
    except InputError as error:
        if path:
            raise
        return {}, [f"{error} (going on without it)"]
    return found, [f"{name}: is not in {path or beside}" for name in names if name not in found]
