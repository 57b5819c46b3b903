"""The sex of each recording's speaker. A speaker is a folder."""

import re
from collections.abc import Iterable
from pathlib import Path

from torchse.errors import InputError
from torchse.files import PathLike
from torchse.tables.delimited import by_key, read_table
from torchse.tables.names import printable

SEXES = {"f": "F", "female": "F", "woman": "F", "m": "M", "male": "M", "man": "M"}
TIMIT_SPEAKER = re.compile(r"([FM])[A-Z]{3}\d")


def read_sexes(path: PathLike) -> dict[str, str]:
    """Each speaker's sex, "F" or "M", from a table with the columns `speaker` and `sex`."""
    rows = by_key((row["speaker"], row) for row in read_table(path, ["speaker", "sex"]))
    for row in rows.values():
        if row["sex"].lower() not in SEXES:
            raise InputError(f"{row.place}: 'sex' must be F or M, not {row['sex']!r}")
    return {speaker: SEXES[row["sex"].lower()] for speaker, row in rows.items()}


def sexes_of(paths: Iterable[Path], table: PathLike | None = None) -> dict[Path, str]:
    """Each file's "F" or "M", by the nearest folder above it that `table` lists. Others are left out.

    Without a table, a folder that is named like a speaker of TIMIT tells it.

    >>> list(sexes_of([Path("DR1/FCJF0/SA1.WAV"), Path("anna/1.wav")]).values())
    ['F']
    """
    listed = read_sexes(table) if table else {}

    def sex(folder: Path) -> str | None:
        if table:
            return listed.get(printable(folder.name))
        return found[1] if (found := TIMIT_SPEAKER.fullmatch(folder.name.upper())) else None

    return {path: own for path in paths if (own := next(filter(None, map(sex, path.parents)), None))}
