"""Which recordings of a corpus are learned from, and which are tested on."""

import random
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from torchse.data.corpus import Corpus
from torchse.data.seeking import length_of
from torchse.errors import InputError
from torchse.experiments.config import Experiment
from torchse.tables.speakers import sexes_of

# Islam et al. draw each set from its own stretch of the 720 IEEE sentences.
STRETCHES = {"training": (0, 400), "tuning": (400, 550), "test": (550, 720)}
FINE_RATE = 48000  # at which durations are counted


class Sentence(NamedTuple):
    """Recordings of one speaker, which are joined for a test."""

    name: str
    paths: Sequence[Path]
    sex: str = ""


class Speech(NamedTuple):
    """The test sentences, and the training speech by sex and by the name of its speaker's test sentence."""

    test: list[Sentence]
    by_sex: dict[str, list[Path]]
    own: dict[str, list[Path]]

    def training(self, whose: str, sentence: Sentence) -> list[Path]:
        """What a method that learns from `all`, the `sex` or the `speaker` is given for `sentence`."""
        if whose == "speaker" and not self.own:
            raise InputError("learns_from=speaker needs split=speakers or split=sentences")
        if whose == "all":
            paths = [path for paths in self.by_sex.values() for path in paths]
        else:
            paths = self.own[sentence.name] if whose == "speaker" else self.by_sex[sentence.sex]
        if not paths:
            raise InputError(f"data.train holds no speech to learn {sentence.name} from, by {whose}")
        return paths


def choose(experiment: Experiment) -> Speech:
    """Split the corpora as `experiment.split` says. No recording is on both sides."""
    if not experiment.data.speech:
        raise InputError("name a folder of speech with data.speech=FOLDER")
    root = Path(experiment.data.speech)
    split = {"sentences": _one_speaker, "corpora": _two_corpora, "speakers": _many_speakers}[experiment.split]
    speech = split(experiment, root, Corpus(root, experiment.sample_rate).paths)
    if not speech.test:
        raise InputError("test.women and test.men are both 0")
    learned = {path.resolve() for paths in speech.by_sex.values() for path in paths}
    for path in (path for sentence in speech.test for path in sentence.paths):
        if path.resolve() in learned:
            raise InputError(f"{path} is in both data.train and data.speech: keep them apart")
    return speech


def _shuffled(items: Iterable[Path], seed: int) -> list[Path]:
    order = sorted(items)
    random.Random(seed).shuffle(order)
    return order


def _first(items: list[Path], count: int, setting: str, where: str) -> list[Path]:
    if len(items) < count:
        raise InputError(f"{setting}={count}, but {where} only {len(items)}")
    return items[:count]


def _lasting(paths: Iterable[Path], seconds: float) -> list[Path]:
    """The first of `paths`, until they last `seconds` or run out."""
    taken = []
    for path in paths:
        if seconds <= 0:
            break
        seconds -= length_of(path, FINE_RATE) / FINE_RATE
        taken.append(path)
    return taken


def _sexes(experiment: Experiment, paths: Sequence[Path]) -> dict[Path, str]:
    """The sex of each file's speaker, which must be known, under the file and under its folder."""
    sexes = sexes_of(paths, table := experiment.data.sexes)
    for speaker in (path.parent for path in paths if path not in sexes):
        if table:
            raise InputError(f"{table}: does not list the speaker {speaker.name!r}")
        raise InputError(f"{speaker}: give a table of each folder's speaker and sex with data.sexes=FILE")
    return sexes | {path.parent: sex for path, sex in sexes.items()}


def _name(path: Path, root: Path) -> str:
    return path.name if path == root else path.relative_to(root).as_posix()


def _one_speaker(experiment: Experiment, root: Path, paths: list[Path]) -> Speech:
    def drawn(part: str, count: int, setting: str) -> list[Path]:
        start, stop = (len(paths) * edge // STRETCHES["test"][1] for edge in STRETCHES[part])
        return _first(
            _shuffled(paths[start:stop], experiment.seed), count, setting, f"the {part} part of {root} has"
        )

    training = drawn("training", experiment.train.sentences, "train.sentences")
    tested = drawn(experiment.test.part, experiment.test.sentences, "test.sentences")
    test = [Sentence(_name(path, root), [path]) for path in tested]
    return Speech(test, {"": training}, {sentence.name: training for sentence in test})


def _of_each_sex(
    experiment: Experiment, items: list[Path], sexes: Mapping[Path, str], kind: str
) -> list[Path]:
    """`test.women` and `test.men` of the `items`, spread evenly among each other."""
    places: dict[Path, float] = {}
    for letter, name, count in (("F", "women", experiment.test.women), ("M", "men", experiment.test.men)):
        own = [item for item in _shuffled(items, experiment.seed) if sexes[item] == letter]
        chosen = _first(own, count, f"test.{name}", f"such {kind} in {experiment.data.speech} are")
        places |= {item: index / count for index, item in enumerate(chosen)}
    return sorted(places, key=places.__getitem__)


def _other_speakers(experiment: Experiment) -> dict[str, list[Path]]:
    if not experiment.data.train:
        raise InputError("name a folder of training speech with data.train=FOLDER")
    paths = _shuffled(Corpus(experiment.data.train, experiment.sample_rate).paths, experiment.seed)
    sexes = _sexes(experiment, paths)
    return {
        letter: _lasting((path for path in paths if sexes[path] == letter), experiment.train.seconds)
        for letter in "FM"
    }


def _two_corpora(experiment: Experiment, root: Path, paths: list[Path]) -> Speech:
    sexes = _sexes(experiment, paths)
    chosen = _of_each_sex(experiment, paths, sexes, "sentences")
    test = [Sentence(_name(path, root), [path], sexes[path]) for path in chosen]
    return Speech(test, _other_speakers(experiment), {})


def _many_speakers(experiment: Experiment, root: Path, paths: list[Path]) -> Speech:
    sexes = _sexes(experiment, paths)
    test, own = [], {}
    for speaker in _of_each_sex(experiment, list({path.parent for path in paths}), sexes, "speakers"):
        said = _shuffled((path for path in paths if path.parent == speaker), experiment.seed)
        heard, name = _lasting(said, experiment.test.seconds), _name(speaker, root)
        if len(heard) == len(said):
            raise InputError(
                f"{speaker}: test.seconds={experiment.test.seconds:g} leaves nothing to learn from"
            )
        test.append(Sentence(name, heard, sexes[speaker]))
        own[name] = _lasting(said[len(heard) :], experiment.train.own_seconds)
    if experiment.data.train:
        return Speech(test, _other_speakers(experiment), own)
    pooled = {
        letter: [path for one in test if one.sex == letter for path in own[one.name]] for letter in "FM"
    }
    return Speech(test, pooled, own)
