"""Word errors of a Whisper model from the Hugging Face hub, against a transcript."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import chain, islice, pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor

from torchse import audio
from torchse.errors import InputError, unknown
from torchse.metrics.pairs import Signal
from torchse.metrics.pauses import quiet_cuts
from torchse.metrics.signals import RATE, full_scale, needs_extra
from torchse.metrics.words import words

RECOGNISER = "openai/whisper-small"
WINDOW_SECONDS = 30  # what Whisper hears at once
AT_ONCE = 4  # windows
# Thai, Lao, kana and Chinese characters are written without spaces, so each counts as a word.
UNSPACED = re.compile(r"([\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff])")


def marked_words(text: str) -> list[str]:
    """The words by which `word_error_rate` marks a text."""
    return words(UNSPACED.sub(r" \1 ", text))


def word_error_rate(heard: str, transcript: str) -> float:
    """The words replaced, lost or added in `heard`, as a share of those of `transcript`, from 0 to 1.

    Case and punctuation do not count. The rate stops at 1, which is what hearing nothing gets, so that one
    file on which a recogniser repeats itself cannot decide a mean.

    >>> word_error_rate("the cat sat", "The black cat sat.")
    0.25
    """
    from torchaudio.functional import edit_distance

    if not (spoken := marked_words(transcript)):
        raise InputError(f"the transcript {transcript!r} holds no words")
    return min(edit_distance(marked_words(heard), spoken) / len(spoken), 1.0)


@lru_cache(1)
def whisper(recogniser: str, language: str | None) -> tuple[Any, Any]:
    """The processor and the network of a Whisper model, set to write down `language`."""
    with needs_extra("wer", "recognition"):
        from transformers import AutoConfig, WhisperForConditionalGeneration, WhisperProcessor
    try:
        if (kind := AutoConfig.from_pretrained(recogniser, trust_remote_code=False).model_type) != "whisper":
            raise ValueError(f"it is a {kind} model")
        processor = WhisperProcessor.from_pretrained(recogniser)
        network = WhisperForConditionalGeneration.from_pretrained(recogniser, use_safetensors=True).float()
    except (OSError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"cannot load the Whisper model '{recogniser}': {cause}") from error
    settings = network.generation_config
    known = [token.strip("<|>") for token in getattr(settings, "lang_to_id", ["en"])]
    if language not in (None, *known):
        raise unknown("language code", str(language), known)
    if getattr(settings, "is_multilingual", False):
        settings.language, settings.task = language, "transcribe"
    return processor, network


def _windows(signal: Signal, sample_rate: int) -> list[np.ndarray]:
    signal = full_scale(signal).cpu().float()
    if signal.shape[:-1].numel() != 1 or not signal.isfinite().all():
        raise InputError(
            f"a recogniser takes one signal of finite samples; this has the shape {tuple(signal.shape)}"
        )
    samples = audio.resample(signal.flatten(), sample_rate, RATE).numpy()
    short = len(samples) <= WINDOW_SECONDS * RATE
    cuts = [0, len(samples)] if short else quiet_cuts(samples, RATE, WINDOW_SECONDS / 1.5)
    windows = (samples[start:stop] for start, stop in pairwise(cuts))
    return [window for window in windows if window.any()]  # Whisper makes up words for silence


def transcribe(
    signals: Iterable[Signal], sample_rate: int, *, recogniser: str = RECOGNISER, language: str | None = None
) -> list[str]:
    """What a Whisper model hears in each of several signals `(time,)`. The rest is as for `wer`."""
    owners = [_windows(signal, sample_rate) for signal in signals]
    windows, texts = list(chain(*owners)), []
    for first in range(0, len(windows), AT_ONCE):
        processor, network = whisper(recogniser, language)
        batch = windows[first : first + AT_ONCE]
        features = processor(batch, sampling_rate=RATE, return_tensors="pt", return_attention_mask=True)
        texts += processor.batch_decode(network.generate(**features), skip_special_tokens=True)
    heard = map(str.strip, texts)
    return [" ".join(islice(heard, len(own))) for own in owners]


def wer(
    signal: Signal,
    transcript: str,
    sample_rate: int,
    *,
    recogniser: str = RECOGNISER,
    language: str | None = None,
) -> Tensor:
    """The word error rate of a speech recogniser, from 0 to 1. Lower is better.

    It needs the `recognition` extra, and runs on the CPU. The recogniser is Whisper: Radford et al. (2023),
    "Robust speech recognition via large-scale weak supervision".

    Args:
        signal: One recording `(time,)`, with a full scale of 1. One over 30 s is cut at its pauses.
        transcript: What is said. Case and punctuation do not count, but "20" is not "twenty".
        sample_rate: In Hz.
        recogniser: A Whisper model: its name on the Hugging Face hub, which downloads it, or a folder.
        language: A code such as "en". By default the model guesses, which noise can make it get wrong.

    Returns:
        A tensor `()`: the words replaced, lost or added, as a share of the transcript's, and at most 1.

    >>> wer(torch.zeros(16000), "Silence loses every word.", 16000)
    tensor(1.)
    >>> signal, rate = audio.read("noisy.flac")  # doctest: +SKIP
    >>> wer(signal, "What was said.", rate, recogniser="openai/whisper-tiny")  # doctest: +SKIP
    """
    (heard,) = transcribe([signal], sample_rate, recogniser=recogniser, language=language)
    return torch.tensor(word_error_rate(heard, transcript))
