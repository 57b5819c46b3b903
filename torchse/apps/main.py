"""The entry point: pick a subcommand, and turn bad input into one line on standard error.

A subcommand is a module with `configure(parser)` and `run(arguments) -> exit status`. It imports
torch inside `run`, so that help and usage errors answer at once.
"""

import argparse
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from typing import NoReturn

import torchse
from torchse.apps.process import unwinding_on_signals
from torchse.apps.terminal import cause_of, say, saying
from torchse.errors import InputError, unknown

SUBCOMMANDS = {
    "enhance": "clean files and folders of recordings",
    "live": "clean a microphone or a pipe as it plays",
    "train": "fit a model to your speech and noise",
    "mix": "make noisy and clean pairs",
    "evaluate": "score enhanced files and write a report",
    "reproduce": "run an experiment of the two papers",
    "listen": "serve and analyse a listening test",
    "export": "write a model's streaming step as ONNX",
}


class Parser(argparse.ArgumentParser):
    """Reports a usage error in one line, with the nearest option to a mistyped one."""

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see '{self.prog} --help')")

    def parse(self, words: Sequence[str]) -> argparse.Namespace:
        for word in words[: words.index("--")] if "--" in words else words:
            option = word.partition("=")[0]
            if option.startswith("--") and option not in self._option_string_actions:
                raise unknown("option", option, self._option_string_actions)
        return self.parse_intermixed_args(words)


def _overview() -> str:
    rows = "\n".join(f"  {name:<10} {summary}" for name, summary in SUBCOMMANDS.items())
    return f"usage: torchse COMMAND [--help] ...\n\nSpeech enhancement in PyTorch.\n\ncommands:\n{rows}"


def _dispatch(words: Sequence[str]) -> int:
    name = words[0] if words else "--help"
    if name in ("-h", "--help", "--version"):
        print(f"torchse {torchse.__version__}" if name == "--version" else _overview())
        return 0
    if name not in SUBCOMMANDS:
        raise unknown("command", name, [*SUBCOMMANDS, "--help", "--version"])
    subcommand = import_module(f"torchse.apps.{name}")
    parser = Parser(
        prog=f"torchse {name}",
        description=subcommand.__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    subcommand.configure(parser)
    return subcommand.run(parser.parse(words[1:]))


def main(words: Sequence[str] | None = None) -> int:
    """Run the command. The status is 0 if all went well, 1 if some files failed, 2 if nothing could run."""
    try:
        with unwinding_on_signals(), saying("torchse.audio"):
            return _dispatch(sys.argv[1:] if words is None else words)
    except (InputError, OSError) as error:
        say(cause_of(error))
        return 2
    except KeyboardInterrupt:
        with suppress(OSError):  # the terminal may be what went away
            say("interrupted")
        return 130
