"""Tables of text, read as people and spreadsheets save them, and written so that text stays text."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from torchse.errors import InputError
from torchse.files import PathLike, replacing

DELIMITERS = ",;\t|"
MOST_CHARACTERS = 10**8  # about a million rows
FORMULA = re.compile(r"'*\s*[=+\-@]")  # what a spreadsheet would run, behind any apostrophes that guard it


@dataclass(frozen=True)
class Row:
    """A line of a table: its cells under lower-case column names, and where it is, for messages."""

    cells: Mapping[str, str]
    place: str

    def __getitem__(self, column: str) -> str:
        if not self.cells.get(column):
            raise InputError(f"{self.place}: '{column}' is empty")
        return self.cells[column]

    def number(self, column: str) -> float:
        """A cell as a number, with a decimal point or comma."""
        try:
            value = float(unicodedata.normalize("NFKC", self[column]).replace(",", ".").replace("−", "-"))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise InputError(f"{self.place}: '{column}' must be a plain number, not {self[column]!r}")
        return value


def _guard(text: str) -> str:
    return f"'{text}" if FORMULA.match(text) else text


def _cell(text: str) -> str:
    text = unicodedata.normalize("NFC", text).strip()
    return text.removeprefix("'") if FORMULA.match(text) else text


def _header(path: Path, lines: Sequence[str], layouts: Sequence[Sequence[str]]) -> tuple[int, str, list[str]]:
    """The first line that names every column of a layout: its index, its delimiter and its names."""
    for index, line in enumerate(lines):
        for delimiter in DELIMITERS:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            names = [_cell(name).lower() for name in cells]
            if any(all(names.count(column) == 1 for column in columns) for columns in layouts):
                return index, delimiter, names
    raise InputError(
        f"{path}: needs a header that names each of {', '.join(layouts[0])} once,"
        " with commas, semicolons or tabs between them"
    )


def _rows(path: Path, lines: Sequence[str], layouts: Sequence[Sequence[str]]) -> Iterable[Row]:
    start, delimiter, names = _header(path, lines, layouts)
    reader = csv.reader(lines[start + 1 :], delimiter=delimiter, skipinitialspace=True)
    for record in reader:
        cells, place = [_cell(cell) for cell in record], f"{path}, line {start + 1 + reader.line_num}"
        if any(cell for cell, name in zip(cells, names + [""] * len(cells), strict=False) if not name):
            raise InputError(f"{place}: has a cell under no column; quote cells that hold {delimiter!r}")
        if any(delimiter in cell.partition("\n")[2] for cell in cells):
            raise InputError(f"{place}: a quotation mark above this line is not closed")
        if any(cells) and [cell.lower() for cell in cells] != names:
            yield Row(dict(zip(names, cells, strict=False)), place)


def read_table(path: PathLike, columns: Sequence[str], *otherwise: Sequence[str]) -> list[Row]:
    """The rows of a UTF-8 table that has these `columns`, in any order and case, among any others.

    Titles above the header, empty rows and spaces around cells are dropped. `otherwise` holds other sets of
    columns that will do.
    """
    path = Path(path)
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MOST_CHARACTERS + 1)
        if len(text) > MOST_CHARACTERS:
            raise InputError(f"{path}: a table may hold {MOST_CHARACTERS:,} characters at most")
        rows = list(_rows(path, io.StringIO(text).readlines(), [columns, *otherwise]))
    except UnicodeDecodeError:
        raise InputError(f"{path}: is not UTF-8 text; save it as 'CSV UTF-8'") from None
    except csv.Error as error:
        raise InputError(f"{path}: is not a table ({error})") from None
    if not rows:
        raise InputError(f"{path}: has no rows under its header")
    return rows


def by_key(pairs: Iterable[tuple[str, Row]]) -> dict[str, Row]:
    """Rows by their keys. Two different rows with one key are an error."""
    rows: dict[str, Row] = {}
    for key, row in pairs:
        if rows.setdefault(key, row).cells != row.cells:
            raise InputError(f"{row.place}: {key!r} is listed twice, with different values")
    return rows


def write_table(path: PathLike, columns: Sequence[str], rows: Iterable[Sequence[str | float]]) -> None:
    """Write a CSV file, whole or not at all.

    NaN is an empty cell. Text that a spreadsheet would take for a formula gets an apostrophe in front,
    which `read_table` takes off.
    """
    with (
        replacing(path) as partial,
        partial.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        csv.writer(file).writerows(
            [_guard(cell) if isinstance(cell, str) else "" if math.isnan(cell) else cell for cell in row]
            for row in (columns, *rows)
        )
