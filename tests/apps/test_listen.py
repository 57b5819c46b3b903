"""`torchse listen`, from the folders to the figure."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
import soundfile

from tests.apps.browser import browsing
from tests.apps.folders import contents, litter, put
from tests.audio.making import hiss
from tests.listening.making import ask, serving
from torchse import audio
from torchse.apps.main import main
from torchse.data.level import active_level
from torchse.listening.design import trials
from torchse.listening.store import Store, sound_path

NAMES = ["=1+1<b>.wav", "b, [é].WAV", "c.wav", "d.wav"]
TEXT = "The birch canoe slid."
TONE = 0.1 * np.sin(np.arange(4800) / 3)
PREPARE = ["listen", "prepare", "clean", "untreated", "enhanced", "-o", "test"]
TEST = Path("test")


@pytest.fixture(autouse=True)
def folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in NAMES:
        put(f"clean/{name}", TONE)
        put(f"untreated/{name}", TONE + hiss(4800))
        put(f"enhanced/{name}", 0.1 * TONE.repeat(2)[:-400], 32000, "FLOAT")
    Path("texts.csv").write_text(
        "file;text\r\n" + "".join(f"{name};{TEXT}\r\n" for name in NAMES), "utf-8-sig"
    )


def levels():
    """The active levels of each treatment's stimuli."""
    found = {"untreated": [], "enhanced": []}
    for index, stimulus in enumerate(Store(TEST).stimuli):
        found[stimulus.treatment].append(float(active_level(*audio.read(sound_path(TEST, index)))))
    return found


def test_a_browser_takes_a_whole_test(capsys):
    assert main([*PREPARE, "--transcripts", "texts.csv"]) == 0
    assert "about 1 min. A multiple of 2 listeners" in capsys.readouterr().out
    listener, seen = "=1+1<b>", []
    with serving(TEST) as server, browsing() as page:
        page.on("response", lambda reply: seen.append(f"{reply.url} {reply.headers}"))
        page.goto(server.url)
        page.get_by_label("Your name").fill(listener)
        page.get_by_role("button", name="Start").click()
        for trial, response in enumerate(["the BIRCH, canoe slid", "=canoe", "2 Poor", "5 Excellent"]):
            page.get_by_text(f"{listener}: {trial + 1} of 4").wait_for()
            assert len(Store(TEST).listeners()[0].answers) == trial
            answer = page.get_by_role("button", name="Next" if trial < 2 else response)
            assert answer.is_disabled()
            page.get_by_role("button", name="Play", exact=True).click()
            if trial < 2:
                page.get_by_role("textbox").fill(response)
            answer.click()
            seen.append(page.content())
        page.get_by_text("Thank you").wait_for()
        assert not any(secret in text for text in seen for secret in ("untreated", "enhanced", "birch"))

    assert main(["listen", "analyse", "test"]) == 0
    rows = list(csv.DictReader((TEST / "answers.csv").read_text("utf-8").splitlines()))
    assert [float(row["score"]) for row in rows] == [100, 25, 2, 5]
    assert {row["file"] for row in rows} == {"'" + NAMES[0], *NAMES[1:]}
    assert (rows[1]["listener"], rows[1]["response"]) == ("'" + listener, "'=canoe")


def test_treatments_differ_in_nothing_but_their_samples():
    main(PREPARE)
    replies = []
    with serving(TEST) as server:
        ask(server, "/enrol", listener="a")
        for trial, index in enumerate(trials(server.store.stimuli, 0, 0)):
            status, headers, sound = ask(server, "/sound", listener="a", trial=trial)
            assert sound == sound_path(TEST, index).read_bytes()
            replies.append((status, headers, sound[:44]))
            state = json.loads(ask(server, "/answer", listener="a", trial=trial, response=3)[2])
            assert state.keys() == {"listener", "trial", "trials", "task"}
    assert replies == [replies[0]] * 4


def test_levels_are_matched():
    main(PREPARE)
    assert levels() == {name: pytest.approx([-26] * 4, abs=0.05) for name in ("untreated", "enhanced")}


def test_the_papers_levels_follow_the_clean_speech():
    main([*PREPARE, "--level", "clean"])
    assert levels()["enhanced"] == pytest.approx([-46] * 4, abs=0.3)


def test_a_peak_turns_all_stimuli_down_together():
    put("enhanced/c.wav", np.r_[0.001 * TONE[1:], 0.006], subtype="FLOAT")
    main(PREPARE)
    peaks = [np.abs(soundfile.read(path)[0]).max() for path in TEST.glob("stimuli/*.wav")]
    assert max(peaks) == pytest.approx(0.99, abs=1e-3)
    assert np.ptp(list(levels().values())) < 0.05


def test_a_file_that_cannot_be_played_costs_only_its_sentence(capsys):
    put("enhanced/c.wav", 0 * TONE)
    for folder in ("clean", "untreated", "enhanced"):
        litter(folder)
    assert main(PREPARE) == 0
    assert {stimulus.sentence for stimulus in Store(TEST).stimuli} == set(NAMES) - {"c.wav"}
    said = capsys.readouterr().err
    assert all(name in said for name in ("c.wav: is silent", "empty.wav", "cut.flac"))


def test_mistakes_are_named_and_a_test_is_never_replaced(capsys):
    main(PREPARE)
    before = contents(TEST)
    with serving(TEST) as server:
        for words, cause in (
            (PREPARE, "already holds a test"),
            ([*PREPARE[:-1], "clean"], "is not empty"),
            ([*PREPARE[:-1], "new", "--tests", "words"], "needs --transcripts"),
            (["listen", "analyze", "test"], "nearest is 'analyse'"),
            (["listen", "analyse", "test"], "nobody has answered"),
            (["listen", "serve", "test", "--seed", "0"], "--seed is an option of prepare"),
            (["listen", "serve", "clean"], "holds no listening test"),
            (["listen", "serve", "test", "--port", str(server.server_port)], "choose another with --port"),
        ):
            assert main(words) == 2
            assert cause in capsys.readouterr().err
    assert contents(TEST) == before
