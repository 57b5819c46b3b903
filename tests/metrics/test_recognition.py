"""Word errors, against worked examples and against the pipeline of `transformers`."""

import pytest
import torch

from torchse import audio, metrics
from torchse.errors import InputError
from torchse.metrics import recognition
from torchse.metrics.recognition import transcribe, word_error_rate

TINY = "openai/whisper-tiny"


@pytest.mark.parametrize(
    ("heard", "transcript", "rate"),
    [
        ("I´m here", "i'm HERE!", 0),
        ("a x c d e", "a b c d", 0.5),
        ("b a", "a b", 1),
        ("la " * 50, "a b", 1),
        ("", "a b", 1),
        ("今天下雪", "今天下雨。", 0.25),
    ],
)
def test_word_error_rate(heard, transcript, rate):
    assert word_error_rate(heard, transcript) == rate


def test_whisper_hears_what_its_own_pipeline_does_at_any_rate(speech):
    from transformers import pipeline

    processor, network = recognition.whisper(TINY, "en")
    parts = {"tokenizer": processor.tokenizer, "feature_extractor": processor.feature_extractor}
    own = pipeline("automatic-speech-recognition", network, **parts)
    expected = own(speech.numpy(), generate_kwargs={"num_beams": 1})["text"]
    high = audio.resample(speech, 16000, 48000)
    assert metrics.wer(high, expected, 48000, recogniser=TINY, language="en") < 0.1
    assert metrics.wer(speech[:72000], expected, 16000, recogniser=TINY, language="en") > 0.3


def test_a_long_signal_is_heard_whole_in_windows_that_end_in_its_pauses(monkeypatch):
    windows = []

    class Whisper:
        def __call__(self, batch, **_):
            windows.extend(batch)
            return {"count": len(batch)}

        def generate(self, count):
            return count

        def batch_decode(self, count, **_):
            return [" word"] * count

    monkeypatch.setattr(recognition, "whisper", lambda *_: (Whisper(), Whisper()))
    signal = (torch.arange(130 * 16000) % 110000 > 4000).float()
    assert transcribe([0 * signal, signal], 16000) == ["", " ".join(["word"] * len(windows))]
    assert sum(map(len, windows)) == len(signal)
    assert all(len(window) <= 30 * 16000 and window[0] == 0 for window in windows)


def test_mistakes_are_named(tmp_path):
    with pytest.raises(InputError, match="cannot load the Whisper model"):
        recognition.whisper(str(tmp_path), None)
    with pytest.raises(InputError, match="holds no words"):
        word_error_rate("a", " ... ")
    with pytest.raises(InputError, match="one signal"):
        metrics.wer(torch.ones(2, 16000), "a", 16000)
