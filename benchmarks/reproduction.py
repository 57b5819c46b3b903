"""Run the papers' experiments at the size of docs/reproduction.md, and write its tables and docs/results.

python -m benchmarks.reproduction DATA                 all of them
python -m benchmarks.reproduction DATA swdl_figure2    these alone

DATA holds speech/{train,valid,speakers.tsv}, noise/{train,valid} and arctic/bdl. Finished cells are kept in
runs/, so a run that was stopped goes on, and new weights or code renew only what depends on them.
"""

import argparse
import csv
import shutil
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from omegaconf import OmegaConf

from benchmarks.report import fill
from torchse.apps.main import main as torchse

ROOT = Path(__file__).parents[1]
SWDL = (
    "data.speech=DATA/speech/valid data.train=DATA/speech/train data.sexes=DATA/speech/speakers.tsv"
    " data.noise=DATA/noise/train test.seconds=3"
    " noises.vacuum=vacuum/ambie_vacuum noises.airplane=airplane/esc50_airplane_1-36929-A"
)
DTCWT = (
    "tuned_learn_from=nobody data.noise=DATA/noise/valid noises.babble=babble noises.car=vehicle_interior"
    " noises.casino=applause noises.factory=machinery noises.keyboard=office noises.machine_gun=knocks"
    " noises.fan=fan_hum"
)
BDL = f"{DTCWT} data.speech=DATA/arctic/bdl data.talkers=DATA/speech/valid"
EXPERIMENTS = {
    "swdl_figure1": f"{SWDL} test.women=24 test.men=24 test.per_noise=12",
    "swdl_figure2": f"{SWDL} test.women=24 test.men=24 test.per_noise=12",
    "swdl_dictionaries": f"{SWDL} test.women=3 test.men=3 snrs=[0]",
    "dtcwt_figure3": f"{BDL} test.per_noise=6",
    "dtcwt_figure4": f"{BDL} test.per_noise=2",
    "dtcwt_figure5": f"{BDL} test.per_noise=2",
    "dtcwt_figure6": f"{BDL} test.per_noise=2",
    "dtcwt_figure7": BDL,
    "dtcwt_readings": f"{BDL} test.per_noise=5",
    "dtcwt_tables12": f"{BDL} test.per_noise=1 snrs=[0]",
    "dtcwt_tables34": f"{BDL} test.per_noise=2",
    "dtcwt_table5": f"{BDL} test.per_noise=2 settings.dnn_irm_paper.epochs=4",
    "dtcwt_table6": (
        f"{DTCWT} test.per_noise=3 settings.dnn_irm_paper.epochs=4 data.speech=DATA/speech/valid"
        " data.sexes=DATA/speech/speakers.tsv data.talkers=DATA/speech/train noises.tank=airplane"
        " noises.military_vehicle=railway noise_seconds=30 train.per_noise=false train.own_seconds=30"
        " test.women=8 test.men=8 test.seconds=4"
    ),
}
DRAWN = ("swdl_figure1", "swdl_figure2", "dtcwt_figure7")
METRICS = {"pesq_raw": ("PESQ", 2), "segmental_snr": ("Segmental SNR", 1), "cbak": ("CBAK", 2)}
LEGEND = (
    "Means have 95% confidence intervals over sentences, and the paper's values in brackets. Differences are"
    " paired, and bold where the interval excludes zero. [Reproduction](../reproduction.md) has the method."
)

Row = Mapping[str, str]


def _read(path: Path) -> list[Row]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def _metric(name: str) -> tuple[str, int]:
    """Its title, and the decimals that it is printed with."""
    return METRICS.get(name, (name if "_" in name or name == "sparsity" else name.upper(), 3))


def _cell(row: Row, margin: bool = True) -> str:
    if not row["mean"]:
        return ""
    digits = _metric(row["metric"])[1]
    text = f"{float(row['mean']):{'+' * ('against' in row)}.{digits}f}"
    if margin and row["margin"]:
        text += f" ± {float(row['margin']):.{digits}f}"
    if row.get("verdict", "undecided") != "undecided":
        text = f"**{text}**"
    if row.get("published") and "against" not in row:
        text += f" ({float(row['published']):.{digits}f})"
    return text.replace("-", "−")


def _column(row: Row) -> str:
    if "noise" in row:
        return row["noise"].partition("/")[0] or row["noise"]
    return "all" if row["snr"] == "all" else f"{float(row['snr']):g} dB".replace("-", "−")


def _method(row: Row) -> str:
    return " − ".join(f"`{row[key]}`" for key in ("method", "against") if key in row)


def _table(corner: str, cells: Iterable[tuple[str, str, str]]) -> str:
    """From each cell's row, column and text."""
    rows = defaultdict[str, dict[str, str]](dict)
    for row, column, text in cells:
        rows[row][column] = text
    columns = list(next(iter(rows.values())))
    lines = [[corner, *columns], *([row, *(own[column] for column in columns)] for row, own in rows.items())]
    head, *body = (f"| {' | '.join(line)} |" for line in lines)
    return "\n".join([head, "|---" * len(lines[0]) + "|", *body])


def _by_metric(rows: Sequence[Row]) -> Iterator[str]:
    for metric in dict.fromkeys(row["metric"] for row in rows):
        own = (row for row in rows if row["metric"] == metric)
        yield _table(_metric(metric)[0], ((_method(row), _column(row), _cell(row)) for row in own))


def page(name: str, run: Path) -> str:
    """All of a run's tables."""
    title = OmegaConf.load(run / ".hydra" / "config.yaml").title
    command = f"torchse reproduce experiment={name} experiment/size=small {EXPERIMENTS[name]}"
    parts = [
        f"# {title}",
        f"Written by `python -m benchmarks.reproduction DATA {name}`, which runs `{command}`.",
        LEGEND,
    ]
    if name in DRAWN:
        parts.append(f"![{title}](../figures/{name.replace('_', '-')}.png)")
    parts += _by_metric(_read(run / "means.csv") + _read(run / "differences.csv"))
    by_noise = _read(run / "by_noise.csv")
    if len({row["noise"] for row in by_noise}) > 2 and all(row["margin"] for row in by_noise):
        parts += ["## By noise, over all SNRs", *_by_metric(by_noise)]
    return "\n\n".join(parts) + "\n"


def main_table(name: str, run: Path) -> str:
    """What docs/reproduction.md itself shows of a paper's main experiment."""
    if name == "swdl_figure2":
        rows = [row for row in _read(run / "by_noise.csv") if row["against"] == "logmmse_paper"]
        rules = {"swdl_paper": "eq. 9", "weighted": "weighted"}
        cells = (
            (
                f"{_metric(row['metric'])[0]}, {rules[row['method']]}",
                _column(row),
                _cell(row).replace(" ± ", "±"),
            )
            for row in rows
            if row["method"] in rules
        )
        return _table("SWDL − LSTSA", cells)
    rows = [
        row for row in _read(run / "means.csv") if row["published"] and row["snr"] in ("-10.0", "0.0", "10.0")
    ]
    return _table(
        "",
        ((_method(row), f"{_metric(row['metric'])[0]}, {_column(row)}", _cell(row, False)) for row in rows),
    )


def main(words: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", metavar="DATA")
    parser.add_argument("names", nargs="*", metavar="EXPERIMENT", help=", ".join(EXPERIMENTS))
    parser.add_argument("--runs", type=Path, default=ROOT / "runs", help="where cells and reports are kept")
    parser.add_argument("--docs", type=Path, default=ROOT / "docs", help="the folder of reproduction.md")
    arguments = parser.parse_args(words)
    if unknown := set(arguments.names) - set(EXPERIMENTS):
        parser.error(f"no such experiment: {', '.join(sorted(unknown))}")
    for name in arguments.names or EXPERIMENTS:
        run = arguments.runs / "docs" / name
        given = [word.replace("=DATA/", f"={arguments.data}/") for word in EXPERIMENTS[name].split()]
        places = [f"output={arguments.runs}", f"hydra.run.dir={run}"]
        if status := torchse(["reproduce", f"experiment={name}", "experiment/size=small", *given, *places]):
            return status
        (arguments.docs / "results").mkdir(exist_ok=True)
        (arguments.docs / "results" / f"{name}.md").write_text(page(name, run), encoding="utf-8")
        if name in DRAWN:
            shutil.copyfile(run / "figure.png", arguments.docs / "figures" / f"{name.replace('_', '-')}.png")
        if name in ("swdl_figure2", "dtcwt_tables34"):
            fill(arguments.docs / "reproduction.md", {name: main_table(name, run)})
    return 0


if __name__ == "__main__":
    sys.exit(main())
