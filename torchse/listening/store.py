"""A listening test's folder: `test.json`, `stimuli/`, and a file in `answers/` for each listener."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from torchse.errors import InputError
from torchse.files import replacing
from torchse.listening.design import QUALITY, RATINGS, Stimulus

FORMAT = 1
PLAN = "test.json"
SAMPLE = "sample"  # the sound to set the volume by


class Answer(NamedTuple):
    stimulus: int
    response: int | str  # a rating, or the words typed


class Listener(NamedTuple):
    number: int  # sets their row of the Latin square and their order, and names their file
    name: str
    answers: list[Answer]


def sound_path(folder: Path, stimulus: int | str) -> Path:
    return folder / "stimuli" / f"{stimulus}.wav"


def _write(path: Path, **content: object) -> None:
    with replacing(path) as partial, partial.open("w", encoding="utf-8") as file:
        json.dump({"format": FORMAT, **content}, file, indent=1)
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def _reading(path: Path) -> Iterator[dict[str, Any]]:
    try:
        content = json.loads(path.read_bytes())
        if content["format"] != FORMAT:
            raise InputError(
                f"{path}: has format {content['format']}, and this torchse reads format {FORMAT}"
            )
        yield content
    except InputError:
        raise
    except (ValueError, LookupError, TypeError) as error:
        raise InputError(f"{path}: is damaged, or of another test ({error})") from None


def write_plan(folder: Path, stimuli: Sequence[Stimulus], seed: int) -> None:
    _write(folder / PLAN, seed=seed, stimuli=[stimulus._asdict() for stimulus in stimuli])


class Store:
    """The test that is prepared in `folder`. Answers are read from disk each time, and never cached."""

    def __init__(self, folder: Path) -> None:
        if not (folder / PLAN).is_file():
            raise InputError(f"{folder}: holds no listening test; make one with 'torchse listen prepare'")
        self.folder = folder
        with _reading(folder / PLAN) as content:
            self.seed: int = content["seed"]
            self.stimuli = [Stimulus(**fields) for fields in content["stimuli"]]

    def answer(self, stimulus: int, response: Any) -> Answer:
        """The answer, if this test has the stimulus and its task takes the response. Else a `ValueError`."""
        if stimulus not in range(len(self.stimuli)):
            raise ValueError(f"there is no stimulus {stimulus}")
        rated = self.stimuli[stimulus].task == QUALITY
        if not (type(response) is int and response in RATINGS if rated else isinstance(response, str)):
            raise ValueError(f"{response!r} does not answer stimulus {stimulus}")
        return Answer(stimulus, response)

    def listeners(self) -> list[Listener]:
        """Everyone who has begun, by number."""
        paths = (self.folder / "answers").glob("[0-9]*.json")
        return sorted(
            self._read(path) for path in paths if path.stem.isdecimal()
        )  # not a file manager's copy

    def listener(self, number: int) -> Listener | None:
        """The one with this number, if their file is there."""
        path = self._path(number)
        return self._read(path) if path.is_file() else None

    def _path(self, number: int) -> Path:
        return self.folder / "answers" / f"{number}.json"

    def _read(self, path: Path) -> Listener:
        with _reading(path) as content:
            answers = [self.answer(**fields) for fields in content["answers"]]
            return Listener(int(path.stem), content["name"], answers)

    def save(self, listener: Listener) -> None:
        """Replace the listener's file, whole or not at all. It is on disk when this returns."""
        answers = [answer._asdict() for answer in listener.answers]
        _write(self._path(listener.number), name=listener.name, answers=answers)
