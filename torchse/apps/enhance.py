"""Clean recordings, videos and whole folders.

  torchse enhance talk.wav -o clean.wav
  torchse enhance phone.mp4 -o clean.mp4
  torchse enhance recordings -o cleaned --report report.csv
  ffmpeg -i talk.mov -f wav - | torchse enhance - -o - > clean.wav

If the result sounds too processed, make the cleaning gentler: --max-attenuation 12 turns
the noise down by 12 dB at most, and 6 is gentler still.

Trailing key=value words are Hydra overrides of the model's settings.
"""

import argparse
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from importlib import import_module
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any

from torchse.apps.allocator import keep_freed_memory
from torchse.apps.process import described, device, permanent, worker
from torchse.apps.progress import progress
from torchse.apps.terminal import require_new
from torchse.errors import InputError

if TYPE_CHECKING:
    from torchse.apps.tally import Tally
    from torchse.jobs.journal import Journal
    from torchse.jobs.plan import Job
    from torchse.jobs.task import Orders

PIPE = "-"
LATEST_SECONDS = 1e9


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("words", nargs="+", metavar="INPUT", help="a file, a folder, or - for standard input")
    add("-o", "--output", required=True, metavar="OUT", help="a file, a folder, or - for standard output")
    add("--overwrite", action="store_true", help="replace outputs that exist")
    add("--track", type=_track, metavar="N", help="clean only this sound track; the first is 1")
    add("--report", type=Path, metavar="FILE.csv", help="list each file's levels, SNR and outcome")

    cleaning = parser.add_argument_group("the cleaning")
    add = cleaning.add_argument
    add("--max-attenuation", type=_decibels, metavar="DB", help="take away no more than this")
    add(
        "--keep",
        type=_span,
        action="append",
        metavar="START:END",
        help="seconds to leave untouched; repeatable",
    )
    noise = cleaning.add_mutually_exclusive_group().add_argument
    noise("--noise", type=Path, metavar="FILE", help="a recording of the noise alone")
    noise(
        "--noise-at", type=_span, metavar="START:END", help="the seconds of each input that hold only noise"
    )
    add(
        "--channels",
        choices=("linked", "apart"),
        help="one gain for all, or one each (default: by their voices)",
    )
    add("--residual", action="store_true", help="write what was removed, not what is left")
    add("--model", metavar="NAME|FILE", help="one of the models below, or one that you trained")
    add("--model-class", metavar="package.Class", help="the class of a model file of your own")
    add("--device", metavar="D", help="cpu, cuda, cuda:N or the untested mps (default: cuda if there is one)")

    add = parser.add_argument_group("folders").add_argument
    add("--format", metavar="EXT|same", help="the outputs' format; same keeps every name and container")
    add("--copy-others", action="store_true", help="copy what is not audio too; implies --format same")
    parser.epilog = _models()


def _models() -> str:
    """Each preset, with the comment that opens its file."""
    lines = []
    for file in files("torchse.conf").joinpath("model").iterdir():
        if file.name.endswith(".yaml"):
            comment = re.match(r"# *(.*)", file.read_text(encoding="utf-8"))
            lines.append(f"  {file.name.removesuffix('.yaml'):<17}{comment[1] if comment else ''}".rstrip())
    return "\n".join(["models:", *sorted(lines, key=lambda line: ("_paper" in line, line))]).replace(
        "%", "%%"
    )


def run(arguments: argparse.Namespace) -> int:
    keep_freed_memory()
    with permanent():
        arguments.settings = [word for word in arguments.words if _is_setting(word)]
        inputs = [word for word in arguments.words if word not in arguments.settings]
        _check(inputs, arguments.output)
        import_module("torchse.jobs.runner")
    from torchse.apps.tally import Tally, require_replaceable

    tally, (rank, workers) = Tally(), worker()
    if report := arguments.report:
        if report.suffix.lower() != ".csv":
            raise InputError(f"{report}: the report's name must end in .csv")
        report = report.with_suffix(f".worker{rank}.csv") if rank else report
        require_replaceable(report, arguments.overwrite)
        report.parent.mkdir(parents=True, exist_ok=True)
    if not _names_a_file(arguments.output, inputs):
        _folder([Path(word) for word in inputs], arguments, tally)
        tally.close(f"{Path(arguments.output)}{f' (worker {rank})' if workers > 1 else ''}")
        status = 1 if tally.count("failed") else 0
    elif rank:
        return 0
    else:
        _one_file(inputs[0], arguments, tally)
        status = 2 if tally.count("failed") else 0
    if report:
        tally.write_report(report)
    return status


def _one_file(word: str, arguments: argparse.Namespace, tally: "Tally") -> None:
    from torchse.audio.faults import about
    from torchse.audio.formats import format_of
    from torchse.jobs import runner
    from torchse.jobs.journal import Journal
    from torchse.jobs.plan import SAME, Job, protect

    job = Job(Path(word), Path(arguments.output), track=arguments.track)
    format = job.source.suffix.lower() if _format(arguments) == SAME else _format(arguments)
    if arguments.copy_others or format not in (None, job.target.suffix.lower() or ".wav"):
        option = "--copy-others" if arguments.copy_others else "--format"
        raise InputError(f"{option} is for a folder of outputs, but {arguments.output} names one file")
    if arguments.output != PIPE:
        with about(job.target):
            format_of(job.target)
        (job,) = protect([job], _also_read(arguments), arguments.overwrite)
        require_new(job.target, arguments.overwrite)
    orders = _orders(arguments, tally)
    if arguments.output != PIPE and (journal := Journal(job.target.parent)).path.is_file():
        journal.settings = _fingerprint(orders, arguments)
        orders = replace(orders, journal=journal)
    with ExitStack() as stack:
        # Pipes go through files: some formats are read from their end, and a WAV starts with its length.
        if PIPE in (word, arguments.output):
            spool = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="torchse-")))
        if word == PIPE:
            job = job._replace(source=spool / "input", name="standard input")
            with job.source.open("wb") as file:
                shutil.copyfileobj(sys.stdin.buffer, file)
        if arguments.output == PIPE:
            job = job._replace(target=spool / "output.wav")
        with progress("Cleaning", 1) as tally.update:
            runner.run([job], orders, tally)
        if arguments.output == PIPE and tally.count("cleaned"):
            with job.target.open("rb") as result:
                shutil.copyfileobj(result, sys.stdout.buffer)
            sys.stdout.buffer.flush()


def _folder(inputs: Sequence[Path], arguments: argparse.Namespace, tally: "Tally") -> None:
    from torchse.apps.tally import LEFT_OUT
    from torchse.jobs import runner
    from torchse.jobs.copying import copy
    from torchse.jobs.journal import Journal
    from torchse.jobs.plan import Job, mirror, protect

    def unlisted(error: OSError) -> None:
        tally.failed(Job(Path(error.filename), folder), error)

    folder, format = Path(arguments.output), _format(arguments)
    journal = Journal(folder)
    jobs, others = mirror(inputs, folder, unlisted, format, arguments.track, journal.is_output)
    if arguments.report:
        others = _without_report(others, arguments.report, arguments.copy_others)
    copies = [job for job in others if arguments.copy_others and not _is_itself(job)]
    jobs = protect(jobs + copies, _also_read(arguments), arguments.overwrite)[: -len(copies) or None]
    if len(inputs) == 1 and not inputs[0].is_dir():
        require_new(jobs[0].target, arguments.overwrite)
    orders = replace(_orders(arguments, tally), journal=journal)

    # Workers take their shares before they look at what exists, which the others are changing.
    rank, workers = worker()
    with journal.claimed(_fingerprint(orders, arguments), arguments.overwrite), ExitStack() as stack:
        missing = [
            job for job in jobs[rank::workers] if _is_missing(job, journal, arguments.overwrite, tally)
        ]
        if rank == 0:
            tally.update = stack.enter_context(progress("Cleaning", 1))
        runner.run(missing, orders, tally)
    for job in copies[rank::workers]:
        try:
            copy(job, arguments.overwrite)
            tally.add(job, "copied")
        except (InputError, OSError) as error:
            tally.failed(job, error)
    for job in () if arguments.copy_others else others[rank::workers]:
        tally.add(job, LEFT_OUT)


def _is_missing(job: "Job", journal: "Journal", overwrite: bool, tally: "Tally") -> bool:
    """Whether a job is still to do. If not, it counts as skipped, or as failed if its target is stale."""
    if not os.path.lexists(job.target) or (overwrite and not job.in_place):
        return True
    try:
        if (result := journal.earlier(job)) is None:
            return True
        tally.add(job, "skipped", result)
    except (InputError, OSError) as error:
        tally.failed(job, error)
    return False


def _is_itself(job: "Job") -> bool:
    return job.source.exists() and job.target.exists() and job.source.samefile(job.target)


def _without_report(others: Sequence["Job"], report: Path, copied: bool) -> list["Job"]:
    """An earlier report is no input. Any other file of its name is one, even with `--overwrite`."""
    from torchse.apps.tally import require_replaceable

    kept = []
    for job in others:
        if job.source.name == report.name and job.source.resolve() == report.resolve():
            try:
                require_replaceable(report, overwrite=False)
            except InputError:
                raise InputError(f"{job.source} is an input, and the report would replace it") from None
        elif copied and job.target.name == report.name and job.target.resolve() == report.resolve():
            raise InputError(f"{job.source} is to be copied to {report}: give the report another name")
        else:
            kept.append(job)
    return kept


def _format(arguments: argparse.Namespace) -> str | None:
    from torchse.audio.formats import format_of
    from torchse.jobs.plan import SAME

    if arguments.format is None:
        return SAME if arguments.copy_others else None
    if (name := arguments.format.lower().lstrip(".")) == SAME:
        return SAME
    format_of(Path(f"name.{name}"))
    return f".{name}"


def _orders(arguments: argparse.Namespace, tally: "Tally") -> "Orders":
    from torchse import presets
    from torchse.enhancers.adapter import as_enhancer
    from torchse.jobs.noise import with_noise_from
    from torchse.jobs.task import Orders
    from torchse.recording.cleaner import Cleaner

    settings = dict(map(_setting, arguments.settings))
    name = settings.pop("model", arguments.model)
    cls = presets.import_class(arguments.model_class) if arguments.model_class else None
    if cls and name is None:
        module = presets.construct(cls, settings).eval()
        if next(module.parameters(), None) is not None:
            raise InputError(f"{arguments.model_class} has weights: name their file with --model")
    else:
        module = presets.load("default" if name is None else name, into=cls, **settings)
    where = device(arguments.device)
    tally.opening = "" if arguments.device == "cpu" else f"using {described(where)}"
    cleaner = Cleaner(
        as_enhancer(module).to(where),
        arguments.max_attenuation,
        arguments.channels or "auto",
        tuple(arguments.keep or ()),
        arguments.residual,
    )
    if arguments.noise:
        cleaner = with_noise_from(cleaner, arguments.noise)
    return Orders(cleaner, arguments.noise_at, arguments.overwrite)


def _fingerprint(orders: "Orders", arguments: argparse.Namespace) -> str:
    from torchse.jobs.journal import fingerprint

    own_settings = sorted(arguments.settings) if arguments.model_class else None  # a module lists none itself
    return fingerprint(orders.cleaner, orders.noise_at, arguments.track, own_settings)


def _check(inputs: Sequence[str], output: str) -> None:
    """Refuse what is wrong on its face, before a model is loaded."""
    if not inputs:
        raise InputError("no input was given: name a file or a folder")
    for word in inputs:
        if word != PIPE and not (word and Path(word).exists()):
            raise InputError(f"{word}: no such file or folder")
    if not output:
        raise InputError("the output's name is empty")
    if PIPE in inputs and not _names_a_file(output, inputs):
        raise InputError("standard input must be the only input, and its output a file or -")
    if PIPE in inputs and sys.stdin.isatty():
        raise InputError("standard input is a terminal: pipe audio into it")
    if output == PIPE and sys.stdout.isatty():
        raise InputError("standard output is a terminal: redirect it, or name a file")


def _names_a_file(output: str, inputs: Sequence[str]) -> bool:
    """Whether the output is one file. A folder is one that exists, ends in a slash or has no extension."""
    path = Path(output)
    if output != PIPE and (path.is_dir() or output.endswith(("/", os.sep))):
        return False
    if len(inputs) == 1 and not Path(inputs[0]).is_dir():
        return output == PIPE or bool(path.suffix) or path.exists()
    from torchse.audio.formats import SUFFIXES

    if output == PIPE or path.exists() or path.suffix.lower() in SUFFIXES:
        raise InputError(f"{output}: the output must be a folder, for a folder or for several inputs")
    return False


def _also_read(arguments: argparse.Namespace) -> list[Path]:
    return [arguments.noise] if arguments.noise else []


def _is_setting(word: str) -> bool:
    """Whether a word is `key=value`, and neither a file nor a mistyped name of one."""
    if not re.match(r"\+*[A-Za-z_][\w.]*=", word) or os.path.lexists(word):
        return False
    from torchse.audio.formats import SUFFIXES

    return not word.lower().endswith(SUFFIXES)


def _setting(word: str) -> tuple[str, Any]:
    """An override in Hydra's grammar, which is loaded only now. The model's file may have any name."""
    key, _, text = word.lstrip("+").removeprefix("model.").partition("=")
    if key == "model":
        return key, text
    from hydra.core.override_parser.overrides_parser import OverridesParser
    from hydra.errors import HydraException

    try:
        override = OverridesParser.create().parse_override(word)
    except HydraException:
        raise InputError(f"{word}: neither a file or folder, nor a valid key=value") from None
    if override.is_sweep_override():
        raise InputError(f"{word}: give one value, since only train and reproduce sweep")
    return key, override.value()


def _decibels(text: str) -> float:
    with suppress(ValueError):
        if float(text) >= 0:
            return float(text)
    raise argparse.ArgumentTypeError(f"must be 0 dB or more, not '{text}'")


def _track(text: str) -> int:
    if text.isdecimal() and int(text) > 0:
        return int(text) - 1
    raise argparse.ArgumentTypeError(f"must be 1 for the first sound track, 2 for the second, not '{text}'")


def _span(text: str) -> tuple[float, float]:
    with suppress(ValueError):
        start, stop = map(float, text.split(":"))
        if 0 <= start < stop < LATEST_SECONDS:
            return start, stop
    raise argparse.ArgumentTypeError(f"must be START:END in seconds, such as 0:1.5, not '{text}'")
