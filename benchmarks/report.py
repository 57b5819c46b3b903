"""Saved results to the tables and the plot of docs/performance.md."""

import json
import os
import platform
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path

import torch

from benchmarks.measure import Row
from torchse.files import replacing

Results = Mapping[str, Sequence[Row]]  # by part


def machine(device: torch.device) -> str:
    listing = Path("/proc/cpuinfo")
    names = re.findall(r"model name\s*: (.*)", listing.read_text()) if listing.exists() else []
    parts = [torch.cuda.get_device_name(device)] if device.type == "cuda" else []
    parts += [names[0] if names else platform.processor(), f"{torch.get_num_threads()} threads"]
    return ", ".join([*parts, f"Python {platform.python_version()}", f"torch {torch.__version__}"])


def save(folder: Path, part: str, device: torch.device, about: str, rows: Iterable[Row]) -> None:
    """Keep a part's rows, and write the folder's README.md anew, with the table of every part in it."""
    lines = ",\n".join(json.dumps(_rounded(asdict(row)), ensure_ascii=False) for row in rows)
    head = json.dumps({"machine": machine(device), "about": about}, ensure_ascii=False)[:-1]
    _write(folder / f"{part}.json", f'{head}, "rows": [\n{lines}\n]}}\n')
    results, machines = load(folder)
    sections = [
        f"## {name.capitalize()}\n\n{content['about']}\n\n{table(results[name])}\n"
        for name, content in _saved(folder).items()
    ]
    title = f"# Timings\n\nWritten by `python -m benchmarks`. Measured on: {'; '.join(machines)}.\n"
    _write(folder / "README.md", "\n".join([title, *sections]))


def _saved(folder: Path) -> dict[str, dict]:
    return {path.stem: json.loads(path.read_bytes()) for path in sorted(folder.glob("*.json"))}


def load(folder: Path) -> tuple[Results, list[str]]:
    """The rows of each part that was saved, and the machines that made them."""
    saved = _saved(folder)
    results = {part: [Row(**row) for row in content["rows"]] for part, content in saved.items()}
    return results, sorted({content["machine"] for content in saved.values()})


def table(rows: Sequence[Row], brief: bool = False) -> str:
    """In Markdown. Rows that are compared with nothing share a line, with a column for each input.

    A `brief` one has no memory, and of such rows only the multiple of real time.
    """
    lines: dict[object, dict[str, str]] = {}
    plain = not any(row.peers or row.figures for row in rows)
    grid = plain and len({row.feature for row in rows}) < len(rows)
    for index, row in enumerate(rows):
        row = replace(row, megabytes=None) if brief else row
        cells = lines.setdefault(row.feature if grid else index, {"Feature": row.feature})
        column = ", ".join(filter(None, [row.workload, row.interface]))
        cells |= {column: _summary(row, brief)} if grid else _cells(row)
    return markdown(list(lines.values()))


def markdown(lines: Sequence[Mapping[str, str]]) -> str:
    """A table of cells by heading, without its empty columns."""
    names = dict.fromkeys(name for cells in lines for name in cells)
    headings = [name for name in names if any(cells.get(name) for cells in lines)]
    headings.sort(key=lambda name: name == "Speed-up")
    body = [[cells.get(name, "") for name in headings] for cells in lines]
    return "\n".join(f"| {' | '.join(line)} |" for line in [headings, ["---"] * len(headings), *body])


def fill(page: Path, blocks: Mapping[str, str]) -> None:
    """Replace what stands between `<!-- NAME -->` and the next `<!-- end -->`."""

    def block(found: re.Match[str]) -> str:
        return f"<!-- {found[1]} -->\n{blocks[found[1]]}\n<!-- end -->" if found[1] in blocks else found[0]

    text = page.read_text(encoding="utf-8")
    _write(page, re.sub(r"<!-- (?!end )(\w+) -->.*?<!-- end -->", block, text, flags=re.DOTALL))


def publish(folder: Path, page: Path) -> None:
    """Put the plot on the page, and the table of each saved part that it has a place for."""
    results, machines = load(folder)
    blocks = {part: table(rows, brief=True) for part, rows in results.items()}
    measured = f"Measured on: {'; '.join(machines)}."
    from benchmarks.plot import draw

    picture = page.parent / "figures" / "performance.png"
    if draw(results, picture):
        link = os.path.relpath(picture, page.parent)
        measured = f"![Each model's speed, and the speed-ups on the fastest peers]({link})\n\n{measured}"
    fill(page, {"summary": measured, **blocks})


def _cells(row: Row) -> dict[str, str]:
    cells = {
        "Interface": row.interface,
        "Input": row.workload,
        "Time": _time(row.seconds, row.spread),
        "Real time": _times(row.audio_seconds / row.seconds) if row.audio_seconds else "",
        "Peak MB": "" if row.megabytes is None else f"{row.megabytes:.0f}",
        **{name: _time(seconds, row.peer_spreads.get(name)) for name, seconds in row.peers.items()},
        "Speed-up": _times(row.speed_up) if row.speed_up else "",
    }
    return cells | {name[0].upper() + name[1:]: text for name, text in row.figures.items()}


def _summary(row: Row, brief: bool) -> str:
    cells = _cells(row)
    if brief and row.audio_seconds:
        return cells["Real time"] + ("" if row.spread is None else f" ±{row.spread:.0%}")
    memory = cells["Peak MB"] and f"{cells['Peak MB']} MB"
    return ", ".join(filter(None, [cells["Time"], cells["Real time"], memory]))


def _time(seconds: float, spread: float | None) -> str:
    text = f"{1000 * seconds:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"
    return text if spread is None else f"{text} ±{spread:.0%}"


def _times(ratio: float) -> str:
    return f"{ratio:.3g}×" if ratio < 99.5 else f"{float(f'{ratio:.3g}'):,.0f}×"


def _rounded(value: object) -> object:
    if isinstance(value, dict):
        return {key: _rounded(each) for key, each in value.items()}
    return float(f"{value:.4g}") if isinstance(value, float) else value


def _write(path: Path, text: str) -> None:
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8")
