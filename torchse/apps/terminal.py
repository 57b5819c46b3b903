"""What subcommands tell the user, and ask before they replace anything."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from torchse.errors import InputError


def shown(text: object) -> str:
    """`text` with the control characters and undecodable bytes of a file's name spelled out."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in str(text))


def cause_of(error: Exception) -> str:
    """An error as the file and what is wrong with it, without Python's `[Errno 13]`."""
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"{error.filename}: {error.strerror}"
    return str(error)


def say(text: str) -> None:
    """One line on standard error."""
    print(f"torchse: {shown(text)}", file=sys.stderr)


class _Sayer(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (text := record.getMessage()) not in self.said:  # a file may be read again and again
            self.said.add(text)
            say(text)


@contextmanager
def saying(name: str) -> Iterator[None]:
    """Say each warning of the logger `name`, once."""
    logger, handler = logging.getLogger(name), _Sayer()
    logger.addHandler(handler)
    logger.propagate = False
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.propagate = True


def tell(text: str) -> None:
    """One line on standard output. Letters that its encoding lacks are spelled out too."""
    encoding = sys.stdout.encoding or "utf-8"
    print(shown(text).encode(encoding, "backslashreplace").decode(encoding), flush=True)


def require_new(target: Path, overwrite: bool) -> None:
    if not overwrite and os.path.lexists(target):
        raise InputError(f"{target} exists: pass --overwrite to replace it")
