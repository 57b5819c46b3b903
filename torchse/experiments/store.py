"""Finished scores and trained models, each under a digest of everything that it depends on."""

import math
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

from torchse.errors import InputError

WAIT_SECONDS = 60  # for another run that is writing


class Store:
    """A folder that any number of experiments share. A cell is one method's scores on one mixture."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)
        with self._database() as database:
            database.execute(
                "CREATE TABLE IF NOT EXISTS scores (cell, metric, score, PRIMARY KEY (cell, metric))"
            )

    def read(self, cells: list[str]) -> list[dict[str, float]]:
        """Each cell's finished scores. One that could not be computed is finished, and NaN."""
        with self._database() as database:
            query = "SELECT metric, score FROM scores WHERE cell = ?"
            return [
                {
                    metric: math.nan if score is None else score
                    for metric, score in database.execute(query, [cell])
                }
                for cell in cells
            ]

    def write(self, cell: str, scores: Mapping[str, float]) -> None:
        with self._database() as database:
            rows = [(cell, *score) for score in scores.items()]
            database.executemany("INSERT OR REPLACE INTO scores VALUES (?, ?, ?)", rows)

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        path = self.folder / "scores.sqlite"
        try:
            with closing(sqlite3.connect(path, WAIT_SECONDS)) as database, database:
                yield database
        except sqlite3.Error as error:
            raise InputError(f"{path}: {error}; name another folder with cells=") from None
