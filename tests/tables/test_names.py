from pathlib import Path

import pytest

from torchse.errors import InputError
from torchse.tables.names import labels, match, printable


def test_names_pair_across_formats_but_never_by_a_guess():
    names = ["a.wav", "a.m4a", "b.WAV", "c.wav", "d.m4a", "d.flac"]
    others = ["a.flac", "a.wav", "b.wav", "c.mp3", "c.ogg", "d.flac", "d.m4a.flac"]
    assert match(names, others) == {
        "a.wav": "a.wav",
        "a.m4a": "a.flac",
        "b.WAV": "b.wav",
        "d.m4a": "d.m4a.flac",
        "d.flac": "d.flac",
    }


def test_systems_get_the_shortest_labels_that_differ():
    assert list(labels([Path("x/one/out"), Path("x/two/out"), Path("x/noisy/")])) == [
        "one/out",
        "two/out",
        "noisy",
    ]
    with pytest.raises(InputError, match="twice"):
        labels([Path("a"), Path("b/../a")])


def test_printable_names():
    assert printable("e\u0301 \x1b[0m\n\udcff.wav") == "é %1B[0m%0A%FF.wav"
