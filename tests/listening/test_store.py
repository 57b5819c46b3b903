"""`version1/` is a test's folder in format 1, without its sounds. Every later torchse must read it."""

import csv
import shutil
from pathlib import Path

import pytest

from tests.listening.making import format_1
from torchse.errors import InputError
from torchse.listening.analysis import analyse
from torchse.listening.design import trials
from torchse.listening.store import Store


@pytest.fixture
def folder(tmp_path):
    return format_1(tmp_path / "test")


def test_format_1_is_analysed(folder):
    shutil.copy(folder / "answers/0.json", folder / "answers/0 copy.json")
    assert analyse(Store(folder)) == 7
    rows = list(csv.DictReader((folder / "answers.csv").read_text("utf-8").splitlines()))
    assert {(row["listener"], row["sentence"], row["treatment"]): float(row["score"]) for row in rows} == {
        ("Zoë", "a.wav", "noisy"): 50,
        ("Zoë", "b.wav", "swdl"): 100,
        ("Zoë", "c.wav", "noisy"): 2,
        ("Zoë", "d.wav", "swdl"): 4,
        ("L2", "a.wav", "swdl"): 75,
        ("L2", "b.wav", "noisy"): 0,
        ("L2", "c.wav", "swdl"): 3,
    }
    assert (folder / "figure.pdf").read_bytes().startswith(b"%PDF")


def test_listeners_of_format_1_go_on_in_the_order_that_they_began(folder):
    store = Store(folder)
    orders = [trials(store.stimuli, listener.number, store.seed) for listener in store.listeners()]
    heard = [[answer.stimulus for answer in listener.answers] for listener in store.listeners()]
    assert heard == [orders[0], orders[1][:3]]


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        ("test.json", '"format": 1', '"format": 2', "has format 2"),
        ("test.json", '"stimuli"', '"other"', "damaged"),
        ("answers/0.json", "]", "", "damaged"),
        ("answers/0.json", '"stimulus": 0', '"stimulus": 99', "no stimulus 99"),
        ("answers/0.json", '"response": 4', '"response": "good"', "'good' does not answer"),
    ],
)
def test_a_newer_or_damaged_file_is_refused_by_name(folder, file, old, new, cause):
    (folder / file).write_text((folder / file).read_text().replace(old, new))
    with pytest.raises(InputError, match=f"{Path(file).name}: .*{cause}"):
        Store(folder).listeners()
