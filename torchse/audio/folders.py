"""The audio files in a folder."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from torchse.audio.formats import SUFFIXES
from torchse.errors import InputError
from torchse.files import PathLike


def find(
    folder: PathLike, *, skip: PathLike | None = None, on_error: Callable[[OSError], None] | None = None
) -> list[Path]:
    """The files in `folder` and below that have an audio or video extension, in either case, sorted.

    Hidden names and the subfolder `skip` are left out. Links are followed, unless they lead back up.
    A folder that cannot be listed raises its error, or hands it to `on_error`.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     for name in ("a.WAV", "._a.wav", "a.txt"):
    ...         Path(folder, name).touch()
    ...     [path.name for path in find(folder)]
    ['a.WAV']
    """
    return list(filter(is_audio, files_in(folder, skip=skip, on_error=on_error)))


def is_audio(path: Path) -> bool:
    return path.name.lower().endswith(SUFFIXES)


def files_in(
    folder: PathLike, *, skip: PathLike | None = None, on_error: Callable[[OSError], None] | None = None
) -> list[Path]:
    """`find`, for files of any kind."""
    if not Path(folder).is_dir():
        raise InputError(f"{folder}: no such folder")
    skipped = skip and Path(os.path.realpath(skip))

    def walk(parent: Path, above: tuple[Path, ...]) -> Iterator[Path]:
        try:
            entries = [entry for entry in os.scandir(parent) if not entry.name.startswith(".")]
        except OSError as error:
            if on_error is None:
                raise
            on_error(error)
            return
        for entry in entries:
            path = parent / entry.name
            if path.is_dir() if entry.is_symlink() else entry.is_dir():
                real = path.resolve()
                if real != skipped and not any(seen.is_relative_to(real) for seen in above):
                    yield from walk(path, (*above, real))
            else:
                yield path

    return sorted(walk(Path(folder), (Path(folder).resolve(),)))
