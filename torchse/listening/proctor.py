"""The rules of a sitting: who is listening, what they hear next, and which answers count."""

import hashlib
import math
import os
import time
import unicodedata
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

import soundfile

from torchse.listening.design import QUALITY, WORDS, next_number, round_size, trials
from torchse.listening.store import PLAN, Listener, Store, sound_path

LONGEST_NAME = 100
ABSENT_SECONDS = 600  # of silence, after which a listener's row is dealt again
ANSWER_SECONDS = {WORDS: 10, QUALITY: 3}  # an allowance, for the estimate of a test's length

State = dict[str, Any]


class RefusalError(Exception):
    """A request that is well formed, but not to be granted. The page has words for each `cause`."""

    def __init__(self, cause: str, **details: Any) -> None:
        self.reply = {"refused": cause, **details}


def minutes(store: Store) -> int:
    """About how long a listener takes: the sounds, and time to answer each. A broken sound counts as none."""
    seconds = 0.0
    for index in trials(store.stimuli, 0, store.seed):
        seconds += ANSWER_SECONDS[store.stimuli[index].task]
        with suppress(OSError, soundfile.SoundFileError), sound_path(store.folder, index).open("rb") as file:
            seconds += soundfile.info(file).duration
    return math.ceil(seconds / 60)


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()


class Proctor:
    """Runs the test in `store`, one request at a time.

    A listener asks for "my next trial" and never for a stimulus, so nothing that they are told names a
    treatment. `about` introduces the test, and `about["test"]` tells it from any other, even from a copy.
    """

    def __init__(self, store: Store) -> None:
        store.listeners()  # a damaged file is reported now, not to a listener
        self.store = store
        plan = (store.folder / PLAN).resolve()
        self.about: State = {
            "test": hashlib.sha256(os.fsencode(f"{plan} {plan.stat().st_mtime_ns}")).hexdigest(),
            "trials": Counter(store.stimuli[index].task for index in self._order(0)),
            "minutes": minutes(store),
        }
        self._numbers: dict[str, int] = {}  # by name, so that a trial reads one listener's file only
        self._began: dict[int, float] = {}
        self._seen: dict[int, float] = {}  # when each listener who is at the test was last heard from

    def _order(self, number: int) -> list[int]:
        return trials(self.store.stimuli, number, self.store.seed)

    def _find(self, name: str) -> Listener | None:
        if name in self._numbers and (last := self.store.listener(self._numbers[name])) and last.name == name:
            return last
        alike = [own for own in self.store.listeners() if _folded(own.name) == _folded(name)]
        return max(alike, key=lambda own: own.name == name, default=None)

    def _known(self, name: str) -> Listener:
        if listener := self._find(name):
            return listener
        raise RefusalError("unknown listener")

    def _state(self, listener: Listener) -> State:
        order, trial = self._order(listener.number), len(listener.answers)
        task = self.store.stimuli[order[trial]].task if trial < len(order) else None
        return {"listener": listener.name, "trial": trial, "trials": len(order), "task": task}

    def _attend(self, listener: Listener) -> State:
        """Note that the listener is here, and say where they are in the test."""
        state, now = self._state(listener), time.monotonic()
        self._numbers[listener.name] = listener.number
        began = self._began.setdefault(listener.number, now)
        self._seen[listener.number] = now
        if not state["task"]:  # whoever was silent through the whole of this one's test has left
            del self._seen[listener.number]
            self._seen = {number: seen for number, seen in self._seen.items() if seen >= began}
        return state

    def enrol(self, listener: str) -> State:
        """Begin under the name `listener`. One that is in use is refused, with how far its owner has got."""
        name = " ".join(listener.split())
        visible = "".join(letter for letter in name if unicodedata.category(letter) != "Cf")
        if not visible.strip() or not visible.isprintable() or len(name) > LONGEST_NAME:
            raise RefusalError("no name")
        if owner := self._find(name):
            raise RefusalError("name in use", **self._state(owner))
        total, lately = self.about["trials"].total(), time.monotonic() - ABSENT_SECONDS
        progress = {own.number: len(own.answers) / total for own in self.store.listeners()}
        present = [own for own in sorted(self._seen, key=self._seen.__getitem__) if self._seen[own] > lately]
        new = Listener(next_number(round_size(self.store.stimuli), progress, present), name, [])
        self.store.save(new)
        return self._attend(new)

    def resume(self, listener: str) -> State:
        """Go on where the one named `listener` stopped."""
        return self._attend(self._known(listener))

    def answer(self, listener: str, trial: int, response: int | str, again: bool = False) -> State:
        """Record the `response` to the listener's current `trial`, counted from 0, and refuse any other.

        `again` marks an answer that was sent before and got no reply, and so may be on disk already.
        """
        own = self._known(listener)
        order, answers = self._order(own.number), own.answers
        if trial == len(answers) < len(order):
            answers.append(self.store.answer(order[trial], response))
            self.store.save(own)
        elif not (again and trial in range(len(answers)) and answers[trial].response == response):
            raise RefusalError("other trial")
        return self._attend(own)

    def leave(self, listener: str) -> State:
        """Free the listener's row for the next to enrol. They can still come back."""
        self._seen.pop(self._known(listener).number, None)
        return {}

    def sound(self, listener: str, trial: int) -> Path:
        """The listener's stimulus, if `trial` is the one that they are at."""
        own = self._known(listener)
        order = self._order(own.number)
        if not trial == len(own.answers) < len(order):
            raise RefusalError("other trial")
        return sound_path(self.store.folder, order[trial])
