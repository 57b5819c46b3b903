"""The error that bad input raises."""

import difflib
from collections.abc import Iterable, Sequence

MAX_CHANNELS = 64
NEAR = 0.65  # difflib's likeness, which is 0.75 for two swapped letters in four
MOST_LISTED = 40


class InputError(ValueError):
    """Something that the user gave is wrong. The message names it and the cause, in one line."""


def unknown(kind: str, name: str, valid: Iterable[str]) -> InputError:
    """The error for a wrong name: with the nearest valid one if it looks mistyped, or else with the choices.

    >>> unknown("model", "weiner", ["default", "wiener"])
    InputError("unknown model 'weiner'; the nearest is 'wiener'")
    >>> unknown("model", "best", ["default", "wiener"])
    InputError("unknown model 'best'; the choices are default, wiener")
    """
    choices = list(dict.fromkeys(valid))
    bare = {choice.lstrip("-.").casefold(): choice for choice in choices}  # dashes make all options alike
    if nearest := difflib.get_close_matches(name.lstrip("-.").casefold(), bare, n=1, cutoff=NEAR):
        return InputError(f"unknown {kind} '{name}'; the nearest is '{bare[nearest[0]]}'")
    listed = ", ".join(choices[:MOST_LISTED])
    if len(choices) > MOST_LISTED:
        listed += f" and {len(choices) - MOST_LISTED} more"
    return InputError(f"unknown {kind} '{name}'" + (f"; the choices are {listed}" if choices else ""))


def require_time_last(shape: Sequence[int], name: str) -> None:
    """Refuse soundfile's layout, which would be taken for a great many signals of a few samples."""
    if len(shape) > 1 and 0 < shape[-1] <= MAX_CHANNELS < shape[-2]:
        raise InputError(
            f"{name} has the shape {tuple(shape)}, which looks like soundfile's (time, channels):"
            " time must be the last axis, so transpose it"
        )
