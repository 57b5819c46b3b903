"""What is wrong with a file: errors that name it, and damage that it is read in spite of."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from torchse.errors import InputError


@contextmanager
def about(name: object) -> Iterator[None]:
    """Put `name` before the message of bad input, and on an error of the operating system."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(name)) from None


@dataclass
class Faults:
    """What a decoder met on its way through a file."""

    losses: set[str] = field(default_factory=set)
    """Why the samples are less than the file holds, or once held."""
    later_tags: bool = False
    """Whether a file that is joined on has tags of its own, which no output takes over."""
    gaps: list[tuple[float, float]] = field(default_factory=list)
    """The seconds that the file has no sound for."""

    def __str__(self) -> str:
        clauses = sorted(self.losses)
        if self.gaps:
            (start, stop), more = self.gaps[0], len(self.gaps) - 1
            others = f" and in {more} more" if more else ""
            clauses.append(f"silence stands in a gap from {start:.2f} to {stop:.2f} s{others}")
        return "; ".join(clauses)
