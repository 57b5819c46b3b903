"""What `torchse enhance` says of each file, in its closing lines and in its report."""

import math
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from torchse.apps.progress import Update
from torchse.apps.terminal import cause_of, require_new, say
from torchse.jobs.journal import Result
from torchse.jobs.plan import Job
from torchse.recording.levels import Levels

COLUMNS = ("file", "output", "level_before_db", "level_after_db", "estimated_snr_db", "outcome", "note")
COUNTED = {"cleaned": "cleaned", "skipped": "skipped (already there)", "copied": "copied", "failed": "failed"}
LEFT_OUT = "left out"
MOST_NAMED = 10
EMPTIED = "lost most of its sound"


class Row(NamedTuple):
    job: Job
    outcome: str
    result: Result


@dataclass
class Tally:
    """Keeps each file's outcome, and says what is wrong as it comes. `opening` is said as work begins."""

    opening: str = ""
    update: Update | None = None
    rows: list[Row] = field(default_factory=list)

    def count(self, outcome: str) -> int:
        return sum(row.outcome == outcome for row in self.rows)

    def advanced(self, share: float) -> None:
        if self.opening:
            say(self.opening)
            self.opening = ""
        if self.update:
            self.update(share)

    def finished(self, job: Job, result: Result) -> None:
        self.add(job, "cleaned", result)
        if result.notes:
            say(f"{job.name or job.source}: {'; '.join(result.notes)}")

    def failed(self, job: Job, error: Exception) -> None:
        self.add(job, "failed", Result([], [cause_of(error)]))
        say(cause_of(error))

    def add(self, job: Job, outcome: str, result: Result | None = None) -> None:
        self.rows.append(Row(job, outcome, result or Result([], [])))

    def close(self, title: str) -> None:
        """Name the files that someone should listen to, and count all."""
        drops = [
            (each.before - each.after, row.job)
            for row in self.rows
            for each in row.result.levels
            if each.lost_most
        ]
        drops.sort(key=lambda pair: (-pair[0], pair[1].source))
        for drop, job in drops[:MOST_NAMED]:
            say(f"{job.source} {EMPTIED} ({drop:.0f} dB): listen to {job.target}")
        if len(drops) > MOST_NAMED:
            say(f"{len(drops) - MOST_NAMED} more lost most of theirs: --report lists all")
        counts = [
            f"{self.count(key)} {words}"
            for key, words in COUNTED.items()
            if self.count(key) or key == "cleaned"
        ]
        if noted := sum(bool(row.result.notes) for row in self.rows if row.outcome != "failed"):
            counts.append(f"{noted} with a warning")
        if kinds := Counter(
            row.job.source.suffix or "no extension" for row in self.rows if row.outcome == LEFT_OUT
        ):
            named = ", ".join(kind for kind, _ in kinds.most_common(MOST_NAMED))
            counts.append(f"{kinds.total()} {LEFT_OUT} (not audio: {named})")
        say(f"{title}: {', '.join(counts)}")

    def write_report(self, path: Path) -> None:
        """A row for each file, or for each of its tracks."""
        from torchse.tables.delimited import write_table

        rows = sorted(self.rows, key=lambda row: (row.job.source, row.job.track or 0))
        write_table(
            path, COLUMNS, [_cells(row, each) for row in rows for each in row.result.levels or [Levels()]]
        )


def require_replaceable(report: Path, overwrite: bool) -> None:
    """An earlier report gives way, so that the same command can go on with a stopped job."""
    if report.is_file():
        with report.open("rb") as file:
            overwrite |= ",".join(COLUMNS).encode() in file.readline(200)
    require_new(report, overwrite)


def _cells(row: Row, levels: Levels) -> list[str | float]:
    job, notes = row.job, [*row.result.notes, *[EMPTIED] * levels.lost_most]
    output = "" if row.outcome in ("failed", LEFT_OUT) else str(job.target)
    figures = [
        round(x, 1) if math.isfinite(x) else math.nan for x in (levels.before, levels.after, levels.snr)
    ]
    return [str(job.name or job.source), output, *figures, row.outcome, "; ".join(notes)]
