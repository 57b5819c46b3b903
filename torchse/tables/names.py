"""Matching files across folders by name."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from urllib.parse import quote

from torchse import audio
from torchse.audio.formats import SUFFIXES
from torchse.errors import InputError
from torchse.tables.delimited import Row, by_key, read_table


def printable(text: str) -> str:
    """`text` with accents in one form, and with control characters and undecodable bytes as `%1B`."""
    escaped = re.sub(r"[\x00-\x1f\x7f-\x9f\udc80-\udcff]", lambda found: quote(os.fsencode(found[0])), text)
    return unicodedata.normalize("NFC", escaped)


def stem(name: str) -> str:
    """A name without its audio extension, if it has one.

    >>> stem("anna/take.1.WAV"), stem("take.1")
    ('anna/take.1', 'take.1')
    """
    return name.rpartition(".")[0] if name.lower().endswith(SUFFIXES) else name


def listing(source: Path, apart: Iterable[Path] = ()) -> dict[str, Path]:
    """The audio of a file or folder, by relative name, leaving out those of `apart` that lie inside it."""
    if source.is_file():
        return {printable(source.name): source}
    if not source.exists():
        raise InputError(f"{source}: no such file or folder")
    root = source.resolve()
    inside = [source / path.resolve().relative_to(root) for path in apart if root in path.resolve().parents]
    paths = [path for path in audio.find(source) if not any(map(path.is_relative_to, inside))]
    if not paths:
        raise InputError(f"{source}: holds no audio files")
    files: dict[str, Path] = {}
    for path in paths:
        if files.setdefault(printable(path.relative_to(source).as_posix()), path) != path:
            raise InputError(f"{path}: another file has this name with its accents encoded otherwise")
    return files


def match(names: Iterable[str], others: Iterable[str]) -> dict[str, str]:
    """Give each name its partner among `others`: the same name, or else the same but for the extension.

    >>> match(["a.wav", "b.m4a", "c.wav"], ["a.wav", "b.flac", "d.wav"])
    {'a.wav': 'a.wav', 'b.m4a': 'b.flac'}
    """
    names, free = list(names), set(others)
    found: dict[str, str] = {}
    for own_key, other_key in ((str, str), (str, stem), (stem, stem)):
        waiting = [name for name in names if name not in found]
        claims, offers = Counter(map(own_key, waiting)), Counter(map(other_key, free))
        offered = {other_key(other): other for other in free}
        for name in waiting:
            if claims[own_key(name)] == offers[own_key(name)] == 1:
                found[name] = offered[own_key(name)]
                free.remove(found[name])
    return {name: found[name] for name in names if name in found}


def rows_by_file(path: Path, columns: Sequence[str], names: Iterable[str]) -> dict[str, Row]:
    """The row of each name that a table's `file` column lists, with or without its extension."""

    def key(name: str) -> str:
        return name.replace("\\", "/").replace("\N{NO-BREAK SPACE}", " ").removeprefix("./")

    rows = by_key((key(row["file"]), row) for row in read_table(path, ["file", *columns]))
    keys = {key(name): name for name in names}
    found = match(keys, rows)
    if not found:
        raise InputError(f"{path}: lists {next(iter(rows))!r} and no name such as {next(iter(keys))!r}")
    return {keys[own]: rows[listed] for own, listed in found.items()}


def labels(sources: Sequence[Path]) -> dict[str, Path]:
    """Each source under the shortest end of its path that tells it from the others."""
    parts = {source.resolve().parts: source for source in sources}
    if len(parts) < len(sources):
        raise InputError(f"a folder is given twice among {', '.join(map(str, sources))}")

    def label(own: tuple[str, ...]) -> str:
        depths = range(1, max(map(len, parts)) + 1)
        depth = next(n for n in depths if sum(other[-n:] == own[-n:] for other in parts) == 1)
        return printable(Path(*own[-depth:]).as_posix())

    return {label(own): source for own, source in parts.items()}


def partners(
    clean: Path, systems: Mapping[str, Path]
) -> tuple[dict[str, Path], dict[str, dict[str, Path]], list[str]]:
    """The clean files by name; each system's files under those names; and a line for each file left over."""
    sources = [clean, *systems.values()]
    references = listing(clean, sources)
    paired, notes = {}, []
    for system, source in systems.items():
        files = listing(source, sources)
        lone = clean.is_file() and source.is_file()
        found = dict(zip(references, files, strict=True)) if lone else match(references, files)
        if not found:
            raise InputError(f"no file in {source} has the name of one in {clean}")
        paired[system] = {name: files[other] for name, other in found.items()}
        notes += [f"{name}: has no partner in {system}" for name in references if name not in found]
        notes += [f"{system}/{name}: has no clean partner" for name in sorted(files.keys() - found.values())]
    return references, paired, notes
