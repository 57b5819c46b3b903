"""Score folders of enhanced files against the clean ones, which are paired by name.

Writes OUT/scores.csv and OUT/report.html. Name the noisy folder too, to have it as a baseline:

  torchse evaluate test/clean test/noisy enhanced -o results

Metrics: pesq, pesq_nb, pesq_raw, stoi, estoi, si_sdr, segmental_snr, i3, csig, cbak, covl, hasqi, haspi.
"""

import argparse
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from torchse.apps.allocator import keep_freed_memory
from torchse.apps.process import permanent
from torchse.apps.progress import progress
from torchse.apps.terminal import require_new, say, tell
from torchse.errors import InputError

NOTES_PRINTED = 20


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "clean", type=Path, metavar="CLEAN", help="the folder of clean references, or one file"
    )
    parser.add_argument("enhanced", type=Path, nargs="+", metavar="ENHANCED", help="a folder for each system")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="OUT", help="the folder to write")
    parser.add_argument(
        "--metrics",
        nargs="+",
        metavar="NAME",
        help="default: pesq (pesq_nb under 16 kHz), stoi, estoi, si_sdr",
    )
    parser.add_argument(
        "--manifest",
        type=Path,
        metavar="FILE",
        help="a table of file, noise and snr (default: manifest.csv beside CLEAN)",
    )
    parser.add_argument("--jobs", type=int, metavar="N", help="processes (default: one for each core)")
    parser.add_argument("--overwrite", action="store_true", help="replace earlier scores and their report")


def _default_metrics(references: Iterable[Path]) -> list[str]:
    from torchse.audio.reading import reading
    from torchse.metrics.p862 import WIDE_BAND

    narrow = False
    for path in references:
        # Scoring names the files that cannot be read.
        with suppress(InputError, OSError), reading(path) as source:
            narrow = source.header.sample_rate < WIDE_BAND
            break
    return ["pesq_nb" if narrow else "pesq", "stoi", "estoi", "si_sdr"]


def _print_table(rows: list[list[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        tell("  ".join(map(str.ljust, row, widths)).rstrip())


def run(arguments: argparse.Namespace) -> int:
    table, report = arguments.output / "scores.csv", arguments.output / "report.html"
    for path in (table, report):
        require_new(path, arguments.overwrite)
    if arguments.jobs is not None and arguments.jobs < 1:
        raise InputError(f"--jobs must be 1 or more, not {arguments.jobs}")
    keep_freed_memory()
    with permanent():
        import pystoi  # noqa: F401  # for forked workers to inherit

        from torchse.metrics.scores import checked
        from torchse.report.comparison import means
        from torchse.report.evaluation import Evaluation, load_libraries
        from torchse.report.scoring import Pair, cores, scoring
        from torchse.tables import manifest, names

    references, systems, notes = names.partners(arguments.clean, names.labels(arguments.enhanced))
    metrics = checked(arguments.metrics or _default_metrics(references.values()))
    conditions, unlisted = manifest.conditions(arguments.manifest, arguments.clean, references)
    pairs = [
        Pair(file, system, references[file], path)
        for system in systems
        for file, path in systems[system].items()
    ]
    arguments.output.mkdir(parents=True, exist_ok=True)  # fails before the work, not after it

    results = []
    with (
        scoring(pairs, metrics, arguments.jobs or cores()) as scored,
        progress("Scoring", len(pairs)) as update,
    ):
        with permanent():
            load_libraries()
        for result in scored:
            results.append(result)
            update(len(results))
    notes = list(dict.fromkeys([*notes, *unlisted, *(note for result in results for note in result.notes)]))
    evaluation = Evaluation(results, metrics, conditions, notes)
    evaluation.write_scores(table)
    evaluation.write_report(report)

    for note in notes[:NOTES_PRINTED]:
        say(note)
    if len(notes) > NOTES_PRINTED:
        say(f"and {len(notes) - NOTES_PRINTED} more, which the report lists")
    summary = means(evaluation.samples())
    _print_table([list(row) for row in (summary.header, *summary.rows)])
    tell(f"Wrote {table} and {report}")
    return 0 if all(result.readable for result in results) else 1
