import csv
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from torchse.errors import InputError
from torchse.tables import delimited
from torchse.tables.delimited import read_table, write_table
from torchse.tables.manifest import Condition, read_manifest
from torchse.tables.speakers import read_sexes

PLAIN = "file,noise,snr\nin/a b.wav,café,-2.5\nb.wav,rain,10\n"
FILES = ["in/a b.wav", "b.wav"]
SAVED = {
    "plain": PLAIN,
    "a byte-order mark and CRLF": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "CR alone": PLAIN.replace("\n", "\r"),
    "semicolons and decimal commas": "sep=;\n" + PLAIN.replace(",", ";").replace("2.5", "2,5"),
    "tabs": PLAIN.replace(",", "\t"),
    "a title and empty rows": "Test set,,\n,,\n" + PLAIN.replace("\n", "\n,,\n\n"),
    "empty columns": PLAIN.replace("\n", ",,\n"),
    "spaces and capitals": PLAIN.replace("file,noise,snr", "File,Noise,SNR").replace(",", " , "),
    "quotes and more columns": '"snr","x","file","noise"\n"-2.5","1,2","in/a b.wav","café"\n10,,b.wav,rain',
    "backslashes and no extensions": PLAIN.replace("/", "\\").replace(".wav", ""),
    "a typeset minus and split accents": PLAIN.replace("-", "−").replace("é", "e\u0301"),
    "no-break spaces and wide digits": PLAIN.replace(" ", "\xa0").replace("2.5", "２．５"),
    "two files joined": PLAIN + PLAIN,
}
REFUSED = {
    "not UTF-8": PLAIN.encode("cp1252"),
    "CSV UTF-8": PLAIN.encode("utf-16"),
    "needs a header": PLAIN.partition("\n")[2].encode(),
    "has no rows": b"file,noise,snr\n",
    "line 2: has a cell under no column": PLAIN.replace("2.5", "2,5").encode(),
    "line 3: 'snr' must be a plain number, not 'high'": PLAIN.replace("10", "high").encode(),
    "line 3: 'noise' is empty": PLAIN.replace("rain", "").encode(),
    "line 4: 'b.wav' is listed twice": (PLAIN + "b.wav,rain,5\n").encode(),
    "quotation mark": PLAIN.replace("café", '"café').encode(),
    "lists 'c.wav' and no name such as 'in/a b.wav'": b"file,noise,snr\nc.wav,rain,0\n",
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table.csv"


@pytest.mark.parametrize("form", SAVED)
def test_a_manifest_reads_the_same_however_it_was_saved(path, form):
    path.write_bytes(SAVED[form].encode())
    assert read_manifest(path, FILES) == {
        "in/a b.wav": Condition("café", -2.5, "in/a b.wav"),
        "b.wav": Condition("rain", 10, "b.wav"),
    }


@pytest.mark.parametrize("cause", REFUSED)
def test_what_cannot_be_read_is_refused_with_its_cause(path, cause):
    path.write_bytes(REFUSED[cause])
    with pytest.raises(InputError, match=cause):
        read_manifest(path, FILES)


def test_a_table_past_the_limit_is_refused(path, monkeypatch):
    monkeypatch.setattr(delimited, "MOST_CHARACTERS", len(PLAIN) - 1)
    path.write_text(PLAIN, "utf-8")
    with pytest.raises(InputError, match="characters at most"):
        read_table(path, ["file"])


def test_a_list_of_speakers(path):
    path.write_text("Speaker\tSex\tseconds\n019\tfemale\t3\np225\tm\t4\n")
    assert read_sexes(path) == {"019": "F", "p225": "M"}
    path.write_text("speaker,sex\na,1\n")
    with pytest.raises(InputError, match="line 2: 'sex' must be F or M"):
        read_sexes(path)


def test_formulas_are_guarded_numbers_are_not_and_nan_is_empty(path):
    write_table(path, ["a"], [["=1+1", "\t@x", "-3 dB", "+a", -3.5, math.nan, "\ud800"]])
    cells = list(csv.reader(path.read_text().splitlines()))[1]
    assert cells == ["'=1+1", "'\t@x", "'-3 dB", "'+a", "-3.5", "", "\\ud800"]


@given(text=st.text("a=+-@'\",; é").map(str.strip))
def test_text_comes_back_as_it_was_written(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "round trip.csv"
    write_table(path, ["key", "value"], [["k", text]])
    assert read_table(path, ["key", "value"])[0].cells["value"] == text
