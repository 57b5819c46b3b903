"""The sex of each recording's speaker. A speaker is a folder."""

import re
from collections.abc import Iterable
from pathlib import Path

from torchse.files import PathLike
from torchse.tables.delimited import read_sexes
from torchse.tables.names import printable

TIMIT_SPEAKER = re.compile(r"([FM])[A-Z]{3}\d")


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
