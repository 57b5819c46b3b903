"""Clean files and folders of recordings.

  torchse enhance talk.wav -o clean.wav
  torchse enhance recordings -o cleaned --max-attenuation 12
  ffmpeg -i talk.mov -f wav - | torchse enhance - -o - > clean.wav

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
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from torchse.apps.allocator import keep_freed_memory
from torchse.apps.process import device, permanent, worker
from torchse.apps.progress import Update, progress
from torchse.apps.terminal import require_new, say
from torchse.errors import InputError

if TYPE_CHECKING:
    from torchse.jobs.journal import Journal
    from torchse.jobs.plan import Job
    from torchse.jobs.runner import Runner

PIPE = "-"
LATEST_SECONDS = 1e9


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("words", nargs="+", metavar="INPUT", help="a file, a folder, or - for standard input")
    add("-o", "--output", required=True, metavar="OUT", help="a file, a folder, or - for standard output")
    add("--model", default="default", metavar="NAME|FILE", help="a bundled model, or one that you trained")
    add("--max-attenuation", type=_decibels, metavar="DB", help="take away no more than this")
    noise = parser.add_mutually_exclusive_group().add_argument
    noise("--noise", type=Path, metavar="FILE", help="a recording of the noise alone")
    noise(
        "--noise-at", type=_span, metavar="START:END", help="the seconds of each input that hold only noise"
    )
    add("--residual", action="store_true", help="write what was removed, not what is left")
    add("--device", metavar="D", help="cpu, cuda or cuda:N (default: cuda if there is one)")
    add("--overwrite", action="store_true", help="replace outputs that exist")


def run(arguments: argparse.Namespace) -> int:
    keep_freed_memory()
    with permanent():
        settings = [word for word in arguments.words if _is_setting(word)]
        inputs = [word for word in arguments.words if word not in settings]
        _check(inputs, arguments.output)
        import_module("torchse.jobs.runner")
    if _names_a_file(arguments.output, inputs):
        return _one_file(inputs[0], settings, arguments)
    return _folder([Path(word) for word in inputs], settings, arguments)


@dataclass
class Tally:
    """Counts files, and names the bad ones as they come."""

    update: Update = lambda done, total=None: None
    journal: "Journal | None" = None
    cleaned: int = 0
    failures: int = 0

    def advanced(self, share: float) -> None:
        self.update(share)

    def finished(self, job: "Job") -> None:
        self.cleaned += 1
        if self.journal:
            self.journal.add(job.target)

    def failed(self, error: Exception) -> None:
        self.failures += 1
        cause = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) else str(error)
        say(cause)


def _one_file(word: str, settings: Sequence[str], arguments: argparse.Namespace) -> int:
    from torchse.audio.faults import about
    from torchse.audio.formats import format_of
    from torchse.jobs.plan import Job, protect

    if worker()[0]:
        return 0
    tally, job = Tally(), Job(Path(word), Path(arguments.output))
    if arguments.output != PIPE:
        with about(job.target):
            format_of(job.target)
        protect([job], _also_read(arguments), arguments.overwrite)
        require_new(job.target, arguments.overwrite)
    runner = _runner(settings, arguments, tally)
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
            runner.run([job])
        if arguments.output == PIPE and tally.cleaned:
            with job.target.open("rb") as result:
                shutil.copyfileobj(result, sys.stdout.buffer)
            sys.stdout.buffer.flush()
    return 0 if tally.cleaned else 2


def _folder(inputs: Sequence[Path], settings: Sequence[str], arguments: argparse.Namespace) -> int:
    from torchse.jobs.journal import Journal, fingerprint
    from torchse.jobs.plan import mirror, protect

    folder, tally = Path(arguments.output), Tally()
    jobs = mirror(inputs, folder, tally.failed)
    protect(jobs, _also_read(arguments), arguments.overwrite)
    if len(inputs) == 1 and not inputs[0].is_dir():
        require_new(jobs[0].target, arguments.overwrite)
    runner = _runner(settings, arguments, tally)
    tally.journal = Journal(folder, fingerprint(runner.cleaner, runner.residual, runner.noise_at))
    if not arguments.overwrite:
        tally.journal.require_current()
    folder.mkdir(parents=True, exist_ok=True)

    # Workers take their shares before they look at what exists, which the others are changing.
    rank, workers = worker()
    jobs = jobs[rank::workers]
    missing = [job for job in jobs if arguments.overwrite or not os.path.lexists(job.target)]
    with ExitStack() as stack:
        if rank == 0:
            tally.update = stack.enter_context(progress("Cleaning", 1))
        runner.run(missing)

    counts = [f"{tally.cleaned} cleaned"]
    if skipped := len(jobs) - len(missing):
        counts.append(f"{skipped} skipped (already there)")
    if tally.failures:
        counts.append(f"{tally.failures} failed")
    say(f"{folder}{f' (worker {rank})' if workers > 1 else ''}: {', '.join(counts)}")
    return 1 if tally.failures else 0


def _runner(words: Sequence[str], arguments: argparse.Namespace, tally: Tally) -> "Runner":
    from torchse import presets
    from torchse.jobs.noise import with_noise_from
    from torchse.jobs.runner import Runner
    from torchse.recording.cleaner import Cleaner

    settings = dict(map(_setting, words))
    model = presets.load(str(settings.pop("model", arguments.model)), **settings)
    cleaner = Cleaner(model.to(device(arguments.device)), arguments.max_attenuation)
    runner = Runner(cleaner, tally, arguments.residual, noise_at=arguments.noise_at)
    if arguments.noise:
        runner.cleaner, runner.noise_rate = with_noise_from(cleaner, arguments.noise)
    return runner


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


def _span(text: str) -> tuple[float, float]:
    with suppress(ValueError):
        start, stop = map(float, text.split(":"))
        if 0 <= start < stop < LATEST_SECONDS:
            return start, stop
    raise argparse.ArgumentTypeError(f"must be START:END in seconds, such as 0:1.5, not '{text}'")
