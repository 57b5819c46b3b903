"""Which clean file belongs to which noisy one, in the layouts and manifests of public data sets."""

import re
from collections import defaultdict
from pathlib import Path, PurePosixPath

from torchse.errors import InputError
from torchse.tables.delimited import Row, read_table
from torchse.tables.names import listing, match

FILE_ID = re.compile(r"fileid_(\d+)(?:\.\w+)?$")  # the DNS challenge's: all before it differs
COLUMNS = (("noisy", "clean"), ("mixture_path", "source_1_path"), ("file", "speech", "noise_file"))


def from_folders(noisy: Path, clean: Path) -> tuple[list[tuple[Path, Path]], list[str]]:
    """The pairs `(noisy, clean)`, and a line for each file that has no partner.

    Partners have one name, but for the extension, or else both end in one `fileid_N`.
    """
    if noisy.resolve() == clean.resolve():
        raise InputError(f"{noisy} is given as both the noisy and the clean audio")
    mixtures, targets = listing(noisy, [clean]), listing(clean, [noisy])
    if noisy.is_file() and clean.is_file():
        return [(noisy, clean)], []
    found = match(mixtures, targets)
    by_id = defaultdict(list)
    for name in targets:
        by_id[_file_id(name)].append(name)
    for name in mixtures.keys() - found.keys():
        if (key := _file_id(name)) and len(by_id[key]) == 1:
            found[name] = by_id[key][0]
    if not found:
        raise InputError(
            f"no file in {noisy} has the name of one in {clean}:"
            f" they hold {next(iter(mixtures))} and {next(iter(targets))}"
        )
    used = set(found.values())
    faults = [f"{path}: has no clean partner" for name, path in mixtures.items() if name not in found]
    faults += [f"{path}: has no noisy partner" for name, path in targets.items() if name not in used]
    return [(path, targets[found[name]]) for name, path in mixtures.items() if name in found], faults


def _file_id(name: str) -> tuple[PurePosixPath, int] | None:
    found = FILE_ID.search(name)
    return (PurePosixPath(name).parent, int(found[1])) if found else None


def from_manifest(path: Path) -> tuple[list[tuple[Path, Path]], list[str]]:
    """The pairs `(noisy, clean)` that a table lists, and a line for each file that is not there.

    Its columns are `noisy` and `clean`, or those of LibriMix or `torchse mix`. Paths start at its folder.
    """
    pairs, faults = [], []
    for row in read_table(path, *COLUMNS):
        pair = [_located(path.parent, name) for name in _names(row)]
        faults += [f"{row.place}: {file}: no such file" for file in pair if not file.is_file()]
        pairs.append((pair[0], pair[1]))
    return pairs, faults


def _names(row: Row) -> tuple[str, str]:
    if "source_2_path" in row.cells:
        raise InputError(f"{row.place}: lists two talkers; use LibriMix's mix_single table, which has one")
    for noisy, clean in COLUMNS[:2]:
        if noisy in row.cells or clean in row.cells:
            return row[noisy], row[clean]
    return f"noisy/{row['file']}", f"clean/{row['file']}"


def _located(folder: Path, name: str) -> Path:
    """A table that was saved on Windows has backslashes."""
    path = folder / name
    return path if path.exists() else folder / name.replace("\\", "/")
