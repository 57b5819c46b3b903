"""The words of a text, for marking what a listener or a recogniser heard against a transcript."""

import unicodedata
from collections import Counter

# What keyboards, phones and word processors give for an apostrophe: quotes, accents, primes and modifiers.
APOSTROPHES = frozenset(
    "'`´‘’‛′‵\u02b9\u02bb\u02bc\u02bd\u02c8\u02ca\u02cb\u0384\u1fbd\u1fbf\u1fef\u1ffd\ua78c\uff07\uff40"
)
UNSPACED = ("CJK", "HIRAGANA", "KATAKANA")  # how the names of Chinese and Japanese characters begin


def _spaced(letter: str) -> str:
    if unicodedata.category(letter)[0] in "PSC":
        return " "
    return f" {letter} " if unicodedata.name(letter, "").startswith(UNSPACED) else letter


def words(text: str) -> list[str]:
    """The words of `text`, without case or punctuation. Any kind of apostrophe is dropped within its word.

    Chinese and Japanese have no spaces, so each of their characters counts as a word.

    >>> words("Don’t—stop, Zoë! I´m here.")
    ['dont', 'stop', 'zoë', 'im', 'here']
    """
    # Before NFKC, which turns ´ into a space and an accent. Cf is soft hyphens and other unseen marks.
    kept = (letter for letter in text if letter not in APOSTROPHES and unicodedata.category(letter) != "Cf")
    folded = unicodedata.normalize("NFKC", "".join(kept)).casefold()
    return "".join(map(_spaced, folded)).split()


def recognised(typed: str, transcript: str) -> float:
    """The percentage of the words of `transcript`, which must hold one, that are in `typed`, in any order.

    >>> recognised("the cat, sat", "The dog sat there.")
    50.0
    """
    spoken = Counter(words(transcript))
    return 100 * (spoken & Counter(words(typed))).total() / spoken.total()
