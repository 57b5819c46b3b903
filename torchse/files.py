"""Files that appear whole or not at all."""

import os
import shutil
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

PathLike = str | os.PathLike[str]


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a hidden, empty file beside `path` to write to, and rename it to `path` if the block succeeds.

    A file that is replaced hands on its owner and its permissions. Errors name `path`, not the hidden file.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     with replacing(f"{folder}/notes.txt") as partial:
    ...         _ = partial.write_text("whole")
    ...     os.listdir(folder)
    ['notes.txt']
    """
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".torchse-{uuid.uuid4().hex}.part")
    replaces = path.is_file()
    try:
        partial.touch(0o600 if replaces else 0o666)
        yield partial
        if replaces:
            _inherit(path, partial)
        partial.replace(path)
    except BaseException as error:
        with suppress(OSError):  # on a read-only disk, even removing nothing fails
            partial.unlink()
        if isinstance(error, OSError) and str(error.filename) == str(partial):
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise


def _inherit(old: Path, new: Path) -> None:
    """Give `new` the owner, mode and access lists of `old`, as far as the user and the file system may."""
    before, written = old.stat(), new.stat()
    if hasattr(os, "chown"):
        with suppress(OSError):
            os.chown(new, -1, before.st_gid)
            os.chown(new, before.st_uid, -1)
    with suppress(OSError):
        shutil.copystat(old, new)
        os.utime(new, ns=(written.st_atime_ns, written.st_mtime_ns))
        if new.stat().st_gid != before.st_gid:  # or another group would get the old one's rights
            new.chmod(stat.S_IMODE(before.st_mode) & ~stat.S_IRWXG)
