"""What the tests of `torchse enhance` share."""

from pathlib import Path

import pytest
import soundfile

from tests.audio.making import hiss, voice
from torchse.apps.main import main
from torchse.jobs import watching

NOISY = voice(16000) + hiss(16000)
ON_THE_CPU = ["--model", "wiener", "--device", "cpu"]


@pytest.fixture
def inside(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(watching, "QUIET_SECONDS", 0)
    watching._being_written.cache_clear()


def enhance(*words):
    return main(["enhance", *ON_THE_CPU, *words])


def put(name, samples=NOISY, rate=16000, subtype=None, format=None):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    with Path(name).open("wb") as file:
        soundfile.write(file, samples.T, rate, subtype, format=format or Path(name).suffix[1:])


def get(name):
    return soundfile.read(name)[0].T


def files(folder="."):
    """The content of each file below `folder`, but for the journal."""
    paths = (path for path in Path(folder).rglob("*") if path.is_file() and path.name != ".torchse-journal")
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def put_several(count=5):
    for index in range(count):
        put(f"in/{index}.wav", NOISY[: 16000 - 2500 * (index * 3 % 5)])
