"""Putting decoded sound at the times that its container gives it."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from statistics import median
from typing import TypeVar

from torchse.errors import InputError

T = TypeVar("T")

# In seconds. Matroska rounds timestamps to a millisecond, and a recorder's clock wanders against its samples:
# to follow either would cut clicks into the sound.
LEAST_JUMP, LEAST_DRIFT = 0.0015, 0.015
LONGEST_OVERLAP = 1  # past this, timestamps have started anew, as where two files were joined
LONGEST_GAP = 3600
LASTING = 8  # frames for which a change must hold


def jumps(frames: Iterable[tuple[T, float]], origin: float, picture: bool) -> Iterator[tuple[T, float]]:
    """Each frame, with the seconds of silence that belong before it, or if negative, of sound to leave out.

    A frame comes with its offset: its timestamp, less the duration of all frames before it. The sound is to
    start at the timestamp `origin`. It is only ever shortened to keep in step with a `picture`.

    >>> [jump for _, jump in jumps(zip("abcd", [0.5, 0.5, 0.75, 0.75]), 0, True)]
    [0.5, 0.0, 0.25, 0.0]
    """
    frames = iter(frames)
    coming = deque(islice(frames, LASTING))
    settled, previous = origin, None
    while coming:
        frame, offset = coming[0]
        jump = 0.0
        if previous is None:
            jump = offset - settled
        else:
            sudden = abs(offset - previous) > LEAST_JUMP and len(coming) == LASTING
            least = LEAST_JUMP if picture and sudden else LEAST_DRIFT
            if abs(offset - settled) > least:
                changes = [later - settled for _, later in coming]
                if min(changes) > least or max(changes) < -least:
                    jump = median(change for change in changes if abs(change - changes[0]) < 2 * LEAST_DRIFT)
        if jump > LONGEST_GAP:
            raise InputError(f"damaged: its timestamps jump by {jump / 3600:.3g} hours")
        settled, previous = settled + jump, offset
        yield frame, jump if jump > 0 or (picture and jump > -LONGEST_OVERLAP) else 0.0
        coming.popleft()
        coming.extend(islice(frames, 1))
