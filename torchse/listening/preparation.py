"""From folders of recordings to the stimuli of a listening test."""

import math
import random
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import islice
from pathlib import Path

import torch
from torch import Tensor
from torch.nn.functional import pad

from torchse import audio
from torchse.data.clips import read_clip
from torchse.data.level import active_level
from torchse.data.noises import speech_shaped
from torchse.errors import InputError
from torchse.listening.design import TASKS, WORDS, Stimulus
from torchse.listening.store import SAMPLE, sound_path
from torchse.metrics.words import words
from torchse.tables.manifest import Condition
from torchse.tables.names import rows_by_file

LEVEL_DB = -26  # ITU-T P.830's level for speech
CEILING = 0.99
SAMPLE_SECONDS = 3


def read_transcripts(path: Path, sentences: Sequence[str]) -> dict[str, str]:
    """The text of each sentence that a table of `file` and `text` lists."""
    rows = rows_by_file(path, ["text"], sentences)
    for row in rows.values():
        if not words(row["text"]):
            raise InputError(f"{row.place}: 'text' holds no words")
    return {sentence: row["text"] for sentence, row in rows.items()}


def choose(
    files: Sequence[str],
    treatments: Sequence[str],
    conditions: Mapping[str, Condition],
    *,
    tasks: Sequence[str],
    transcripts: Path | None,
    usable: Callable[[str], bool],
    most: int,
    seed: int,
) -> list[Stimulus]:
    """Deal up to `most` sentences to each task, none to both, and list every version of them.

    A sentence is left out unless all its files are `usable`, which is asked only of those that are drawn.
    """
    versions = defaultdict(list)
    for file in sorted(files, key=lambda file: (conditions.get(file, ())[:2], file)):
        versions[conditions[file].speech if file in conditions else file].append(file)
    sentences = random.Random(seed).sample(sorted(versions), len(versions))
    texts = read_transcripts(transcripts, sentences) if transcripts else {}
    share = min(most, len(sentences) // len(tasks))

    def cells(sentence: str) -> list[tuple]:
        return [conditions.get(file, ("", None))[:2] for file in versions[sentence]]

    stimuli = []
    for task in (task for task in TASKS if task in tasks):
        fitting = (sentence for sentence in sentences if task != WORDS or sentence in texts)
        dealt = list(islice((own for own in fitting if all(map(usable, versions[own]))), share))
        if not dealt:
            raise InputError(f"none of the {len(versions)} sentences is left for the {task} test")
        sentences = [sentence for sentence in sentences if sentence not in dealt]
        # Sentences of like conditions stand together, so that the Latin square balances within them too.
        for sentence in sorted(dealt, key=cells):
            text = texts[sentence] if task == WORDS else ""
            for file, (noise, snr) in zip(versions[sentence], cells(sentence), strict=True):
                stimuli += [Stimulus(task, sentence, file, noise, snr, name, text) for name in treatments]
    return stimuli


class Sounds:
    """The recordings of a test, as they are played.

    Each has the same active level, or with `by_clean` the gain that gives its clean speech that level.
    `warn` hears of each file that cannot be used.
    """

    def __init__(
        self,
        references: Mapping[str, Path],
        treatments: Mapping[str, Mapping[str, Path]],
        *,
        by_clean: bool,
        warn: Callable[[str], None],
    ) -> None:
        self.references, self.treatments, self.by_clean, self.warn = references, treatments, by_clean, warn
        self._peaks: dict[str, float | None] = {}

    def _levelled(self, file: str, treatment: str) -> tuple[Tensor, int]:
        """At the test's level, and in the clean file's rate and length, which give nothing away."""
        clean, treated = self.references[file], self.treatments[treatment][file]
        reference, rate = read_clip(clean)
        sound, _ = read_clip(treated, rate)
        sound = pad(sound, (0, len(reference) - len(sound)))
        level = float(active_level(reference if self.by_clean else sound, rate))
        if math.isinf(level) or not reference.any():
            raise InputError(f"{treated if reference.any() else clean}: is silent")
        return sound * 10 ** ((LEVEL_DB - level) / 20), rate

    def _peak(self, file: str) -> float | None:
        if file not in self._peaks:
            try:
                sounds = (self._levelled(file, treatment)[0] for treatment in self.treatments)
                self._peaks[file] = max(float(sound.abs().max()) for sound in sounds)
            except (InputError, OSError) as error:
                self.warn(f"{error} (its sentence is left out)")
                self._peaks[file] = None
        return self._peaks[file]

    def usable(self, file: str) -> bool:
        """Whether every treatment of the file can be read and brought to the level."""
        return self._peak(file) is not None

    def write(self, folder: Path, stimuli: Sequence[Stimulus], update: Callable[[float], None]) -> None:
        """Write each stimulus, and tell `update` the count. If one would clip, all are turned down."""
        gain = CEILING / max(CEILING, *(self._peak(stimulus.file) or 0 for stimulus in stimuli))
        for index, stimulus in enumerate(stimuli):
            sound, rate = self._levelled(stimulus.file, stimulus.treatment)
            audio.write(sound_path(folder, index), gain * sound, rate)
            update(index + 1)
        voice, rate = read_clip(self.references[stimuli[0].file])
        sample = speech_shaped(voice, SAMPLE_SECONDS * rate, rate, torch.Generator().manual_seed(0))
        audio.write(sound_path(folder, SAMPLE), gain * 10 ** (LEVEL_DB / 20) * sample, rate)
