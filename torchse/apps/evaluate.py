"""Score folders of recordings, against the clean ones or with no reference. Files are paired by name.

The first folder is the clean one. Name the noisy folder too, to have it as a baseline:

  torchse evaluate test/clean test/noisy enhanced -o results
  torchse evaluate --no-reference recordings cleaned -o results

Writes OUT/report.html, OUT/scores.csv, and the table of means as OUT/means.md and OUT/means.tex.

Metrics: pesq, pesq_nb, pesq_raw, stoi, estoi, si_sdr, segmental_snr, i3, csig, cbak, covl, hasqi, haspi.
With or without a reference: dnsmos_sig, dnsmos_bak, dnsmos_ovrl, distill_mos, and wer with --transcripts.
"""

import argparse
import os
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from torchse.apps.allocator import keep_freed_memory
from torchse.apps.process import permanent
from torchse.apps.progress import progress
from torchse.apps.terminal import require_new, say, tell
from torchse.errors import InputError

if TYPE_CHECKING:
    from torchse.report.scoring import Judges

NOTES_PRINTED = 20
OUTPUTS = ("report.html", "scores.csv", "means.md", "means.tex")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folders",
        type=Path,
        nargs="+",
        metavar="FOLDER",
        help="the clean references, then a folder for each system; or single files",
    )
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="OUT", help="the folder to write")
    parser.add_argument("--no-reference", action="store_true", help="every FOLDER is a system")
    parser.add_argument(
        "--metrics",
        nargs="+",
        metavar="NAME",
        help="default: pesq (pesq_nb under 16 kHz), stoi, estoi, si_sdr; or the four with no reference",
    )
    parser.add_argument(
        "--manifest",
        type=Path,
        metavar="FILE",
        help="a table of file, noise and snr (default: manifest.csv beside the first folder)",
    )
    parser.add_argument("--transcripts", type=Path, metavar="FILE", help="a table of file and text; adds wer")
    parser.add_argument(
        "--recogniser", metavar="NAME", help="wer's Whisper model or folder (default: openai/whisper-small)"
    )
    parser.add_argument("--language", metavar="CODE", help="for wer, such as en (default: guessed each time)")
    parser.add_argument("--jobs", type=int, metavar="N", help="processes (default: one for each core)")
    parser.add_argument("--overwrite", action="store_true", help="replace earlier scores and their report")


def _check(arguments: argparse.Namespace) -> None:
    if len(arguments.folders) < 2 and not arguments.no_reference:
        raise InputError("name the clean folder and then those to score, or pass --no-reference")
    if arguments.jobs is not None and arguments.jobs < 1:
        raise InputError(f"--jobs must be 1 or more, not {arguments.jobs}")
    if not arguments.transcripts:
        if "wer" in (arguments.metrics or ()):
            raise InputError("wer needs --transcripts, a table of file and text")
        if arguments.recogniser or arguments.language:
            raise InputError("--recogniser and --language are for wer, which needs --transcripts")
    for name in OUTPUTS:
        require_new(arguments.output / name, arguments.overwrite)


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


def _judges(arguments: argparse.Namespace, references: Iterable[Path]) -> "Judges":
    """The metrics, with their networks loaded: faults show before the work, and workers share them."""
    from torchse.metrics import recognition, scores
    from torchse.report.scoring import Judges

    default = scores.NO_REFERENCE if arguments.no_reference else _default_metrics(references)
    names = scores.checked([*(arguments.metrics or default), *["wer"] * bool(arguments.transcripts)], ["wer"])
    scores.prepare(names, with_reference=not arguments.no_reference)
    judges = Judges(names, arguments.recogniser or recognition.RECOGNISER, arguments.language)
    if arguments.transcripts:
        os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", str(int(not sys.stderr.isatty())))
        recognition.whisper(judges.recogniser, judges.language)
    return judges


def _print_table(rows: Sequence[Sequence[str]]) -> None:
    """Print it upright or turned, whichever is narrower."""

    def lines(rows: Sequence[Sequence[str]]) -> list[str]:
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]

    for line in min(lines(list(zip(*rows, strict=True))), lines(rows), key=lambda own: max(map(len, own))):
        tell(line)


def run(arguments: argparse.Namespace) -> int:
    _check(arguments)
    keep_freed_memory()
    with permanent():
        from torchse.report import gathering
        from torchse.report.evaluation import Evaluation, load_libraries
        from torchse.report.scoring import Pair, cores, scoring
        from torchse.tables import manifest, names

    first, *others = arguments.folders
    references: dict[str, Path] = {}
    if arguments.no_reference:
        files, systems, notes = gathering.versions(names.labels(arguments.folders))
    else:
        references, systems, notes = names.partners(first, names.labels(others))
        files = list(references)
    conditions, unlisted = manifest.conditions(arguments.manifest, first, files)
    table = arguments.transcripts
    texts, untold = gathering.transcripts(table, files, conditions) if table else ({}, [])
    pairs = [
        Pair(file, system, path, references.get(file), texts.get(file, ""))
        for system in systems
        for file, path in systems[system].items()
    ]
    with permanent():
        judges = _judges(arguments, references.values())
    arguments.output.mkdir(parents=True, exist_ok=True)  # fails before the work, not after it

    results = []
    with (
        scoring(pairs, judges, arguments.jobs or cores()) as scored,
        progress("Scoring", len(pairs)) as update,
    ):
        with permanent():
            load_libraries()
        for result in scored:
            results.append(result)
            update(len(results))
    evaluation = Evaluation(results, files, conditions, [*notes, *unlisted, *untold])
    report, scores, markdown, latex = (arguments.output / name for name in OUTPUTS)
    evaluation.write_scores(scores)
    evaluation.write_means(latex, markdown)
    evaluation.write_report(report)

    for note in evaluation.notes[:NOTES_PRINTED]:
        say(note)
    if len(evaluation.notes) > NOTES_PRINTED:
        say(f"and {len(evaluation.notes) - NOTES_PRINTED} more, which the report lists")
    means = evaluation.means()
    _print_table([["", *means.header[1:]], *means.rows])
    tell(evaluation.caption())
    tell(f"Wrote {report}, and beside it {', '.join(OUTPUTS[1:])}")
    return 0 if all(result.readable for result in results) else 1
