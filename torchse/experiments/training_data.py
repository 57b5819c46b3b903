"""The `data` section of `torchse train`: what is learned from, and what is held out to validate on."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from torchse.data import mixing, noises
from torchse.data.corpus import Corpus
from torchse.data.pairs import Examples, Pairs
from torchse.data.sampling import Pool
from torchse.errors import InputError
from torchse.tables.speakers import sexes_of

HOLD_OUT_EVERY = 10
VALIDATION_SNRS = (0, 5, 10)
VALIDATION_RMS = 0.05


class Data(NamedTuple):
    """`speech` and `valid` are each clean speech to mix, or pairs."""

    speech: Corpus | Pairs
    noise: Corpus | None
    rooms: Corpus | None
    valid: Corpus | Pairs
    valid_noise: Corpus | None

    @classmethod
    def of(cls, sample_rate: int, speakers: Any = None, sex: Any = None, **paths: Any) -> "Data":
        """Every file's header is read, so that a bad one is named before any training."""
        paths = {key: value for key, value in paths.items() if value not in (None, "", [], "???")}
        speech, valid = (_speech_or_pairs(paths, prefix, sample_rate) for prefix in ("", "valid_"))
        if speech is None:
            raise InputError("data.speech= must be given, or data.clean= and data.noisy=, or data.manifest=")
        for key, partner in [("noise", speech), ("rooms", speech), ("valid_noise", valid or speech)]:
            if key in paths and isinstance(partner, Pairs):
                raise InputError(f"data.{key} would be ignored: pairs are used as they are")
        if (speakers is None) != (sex is None):
            raise InputError("data.speakers and data.sex must be given together")
        if sex is not None:
            chosen = str(speakers), str(sex).upper()
            speech, valid = _of_sex(speech, *chosen), valid and _of_sex(valid, *chosen)
        noise, rooms, valid_noise = (
            _corpus(paths.get(key), sample_rate) for key in ("noise", "rooms", "valid_noise")
        )
        if valid is None:
            speech, valid = _split(speech)
        if noise and valid_noise is None and not isinstance(valid, Pairs):
            noise, valid_noise = _split(noise)
        return cls(speech, noise, rooms, valid, valid_noise)

    @property
    def held_out(self) -> bool:
        return self.valid is not self.speech and not (self.noise and self.valid_noise is self.noise)

    def paths(self) -> list[list[Path]]:
        return [
            [*part.noisy.paths, *part.clean.paths] if isinstance(part, Pairs) else part.paths
            for part in self
            if part
        ]

    def mixtures(self, count: int, seconds: float) -> tuple[Tensor, Tensor]:
        """Fixed noisy and clean signals `(count, time)` to validate on. Made-up noise is speech-shaped."""
        rate = self.valid.sample_rate
        length = round(seconds * rate)
        if isinstance(self.valid, Pairs):
            cuts = Examples(self.valid, length)
            noisy, clean = zip(*(cuts[number] for number in range(count)), strict=True)
            return torch.stack(noisy), torch.stack(clean)
        random, generator = np.random.default_rng(0), torch.Generator().manual_seed(0)

        def draw(corpus: Corpus, what: str) -> list[Tensor]:
            pool = Pool.of(corpus, what=what)
            return [mixing.unit_rms(torch.from_numpy(pool.cut(length, random))) for _ in range(count)]

        speech = [VALIDATION_RMS * cut for cut in draw(self.valid, "speech")]
        if self.valid_noise:
            noise = draw(self.valid_noise, "noise")
        else:
            noise = [noises.speech_shaped(speech, 4 * length, rate, generator)] * count
        mixed = [
            mixing.mix(
                speech[index], noise[index], VALIDATION_SNRS[index % len(VALIDATION_SNRS)], rate, generator
            )[0]
            for index in range(count)
        ]
        return torch.stack(mixed), torch.stack(speech)


def _corpus(sources: Any, sample_rate: int) -> Corpus | None:
    if sources is None:
        return None
    return Corpus(
        [str(x) for x in sources] if isinstance(sources, list) else str(sources), sample_rate
    ).check()


def _speech_or_pairs(paths: Mapping[str, Any], prefix: str, sample_rate: int) -> Corpus | Pairs | None:
    keys = [prefix + key for key in ("speech", "manifest", "clean", "noisy")]
    speech, manifest, clean, noisy = map(paths.get, keys)
    if (clean is None) != (noisy is None):
        raise InputError(
            f"data.{prefix}clean and data.{prefix}noisy must be given together, as the two folders of pairs;"
            f" speech to mix with noise is data.{prefix}speech"
        )
    if len(given := [key for key in keys[:3] if key in paths]) > 1:
        raise InputError(f"data.{given[0]} and data.{given[1]} cannot be given together")
    for key in keys[1:]:
        if isinstance(paths.get(key), list):
            raise InputError(f"data.{key} takes one path: a manifest can list the pairs of several folders")
    if manifest is not None:
        return Pairs.from_manifest(str(manifest), sample_rate)
    return (
        _corpus(speech, sample_rate)
        if clean is None
        else Pairs.from_folders(str(noisy), str(clean), sample_rate)
    )


def _of_sex(speech: Any, table: str, sex: str) -> Any:
    paths = (speech.clean if isinstance(speech, Pairs) else speech).paths
    sexes = sexes_of(paths, Path(table))
    kept = [index for index, path in enumerate(paths) if sexes.get(path) == sex]
    if not kept:
        raise InputError(f"no speech is in a folder that is named after a speaker of the sex '{sex}'")
    return speech.select(kept)


def _split(whole: Any) -> tuple[Any, Any]:
    """A few files are too precious to hold out, so they serve for both."""
    if isinstance(whole, Pairs):
        return whole.split(HOLD_OUT_EVERY)
    if len(whole) < HOLD_OUT_EVERY:
        return whole, whole
    kept = (index for index in range(len(whole)) if (index + 1) % HOLD_OUT_EVERY)
    return whole.select(kept), whole[HOLD_OUT_EVERY - 1 :: HOLD_OUT_EVERY]
