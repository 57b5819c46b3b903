"""Which files `torchse evaluate` scores, and against what."""

from collections.abc import Collection, Mapping
from pathlib import Path

from torchse.errors import InputError
from torchse.metrics.words import words
from torchse.tables import names
from torchse.tables.manifest import Condition


def versions(systems: Mapping[str, Path]) -> tuple[list[str], dict[str, dict[str, Path]], list[str]]:
    """With no reference: the names of all files, each system's by those names, and what each lacks."""
    sources = list(systems.values())
    known: dict[str, None] = {}
    paired = {}
    for system, source in systems.items():
        files = names.listing(source, sources)
        lone = known and all(map(Path.is_file, sources))
        found = dict(zip(known, files, strict=True)) if lone else names.match(known, files)
        if known and not found:
            raise InputError(f"no file in {source} has the name of one in {sources[0]}; score them apart")
        taken = set(found.values())
        found |= {name: name for name in files if name not in taken}
        known |= dict.fromkeys(found)
        paired[system] = {name: files[own] for name, own in found.items()}
    notes = [
        f"{name}: has no partner in {own}" for own in systems for name in known if name not in paired[own]
    ]
    return list(known), paired, notes


def transcripts(
    path: Path, files: Collection[str], conditions: Mapping[str, Condition]
) -> tuple[dict[str, str], list[str]]:
    """What each file says, and a line for each that the table lacks. It lists files, or their sentences."""
    sentences = {file: condition.speech for file, condition in conditions.items()}
    rows = names.rows_by_file(path, ["text"], dict.fromkeys([*files, *sentences.values()]))
    found = {file: row for file in files if (row := rows.get(file) or rows.get(sentences.get(file, "")))}
    for row in found.values():
        if not words(row["text"]):
            raise InputError(f"{row.place}: 'text' holds no words")
    texts = {file: row["text"] for file, row in found.items()}
    return texts, [f"{file}: is not in {path}" for file in files if file not in found]
