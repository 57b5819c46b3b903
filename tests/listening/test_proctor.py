from collections import Counter

import pytest

from tests.listening.making import format_1, planned, responses, voiced
from torchse.listening import proctor as proctoring
from torchse.listening.design import QUALITY, trials
from torchse.listening.proctor import Proctor, RefusalError, minutes
from torchse.listening.store import Store


@pytest.fixture
def proctor(tmp_path, monkeypatch):
    """Eight sentences in eight versions: 64 stimuli."""
    monkeypatch.setattr("os.fsync", lambda file: None)
    return Proctor(Store(planned(tmp_path, [QUALITY], sentences=8, snrs=(-5, 0, 5, 10))))


def answer(proctor, name, trials=range(8)):
    for trial in trials:
        proctor.answer(name, trial, 3)


def sit(proctor, *names, count=8):
    for name in names:
        proctor.enrol(name)
        answer(proctor, name, range(count))


def coverage(proctor):
    """How many stimuli have each number of answers from those who finished."""
    finished = [own for own in proctor.store.listeners() if len(own.answers) == 8]
    return Counter(Counter(given.stimulus for own in finished for given in own.answers).values())


@pytest.mark.parametrize("answered", [0, 1, 7])
@pytest.mark.parametrize("places", [[0], [3], [7], [0, 1, 2], [0, 7], [2, 5, 6, 7]])
def test_those_who_slip_away_unseen_leave_no_hole(proctor, places, answered):
    for place, name in enumerate("abcdefgh"):
        if place in places:
            sit(proctor, f"{name}{name}", count=answered)
        sit(proctor, name)
    assert coverage(proctor) == {1: 64}


@pytest.mark.parametrize("how", ["closes the page", "falls silent", "restart"])
def test_the_last_row_is_dealt_until_someone_finishes_it(proctor, how, monkeypatch):
    sit(proctor, *"abcdefg")
    for slip in "xyz":
        sit(proctor, slip, count=1)
        if how == "closes the page":
            proctor.leave(slip)
        elif how == "falls silent":
            monkeypatch.setattr(proctoring, "ABSENT_SECONDS", -1)
        else:
            proctor = Proctor(proctor.store)
    sit(proctor, "h")
    assert coverage(proctor) == {1: 64}


def test_listeners_at_the_same_time_get_different_rows(proctor):
    sit(proctor, "slip", count=2)
    for group in ("abcdefgh", "ijk", "lmnopqrstuvwx"):
        sit(proctor, *group, count=0)
        for trial in range(8):
            for name in group:
                answer(proctor, name, [trial])
    assert coverage(proctor) == {3: 64}


def test_one_who_left_comes_back_to_the_same_order(proctor):
    sit(proctor, "Ann", count=3)
    proctor.leave("Ann")
    sit(proctor, *"abcdefgh")
    assert proctor.resume("Ann")["trial"] == 3
    answer(proctor, "Ann", range(3, 8))
    heard = [given.stimulus for given in proctor.store.listeners()[0].answers]
    assert heard == trials(proctor.store.stimuli, 0, 0)


@pytest.mark.parametrize("name", ["Zoë B", " zoë\xa0 b ", "ZOE\u0308 B"])
def test_a_name_in_use_is_known_however_it_is_typed(proctor, name):
    sit(proctor, "Zoë B", count=2)
    with pytest.raises(RefusalError) as refusal:
        proctor.enrol(name)
    assert refusal.value.reply.items() >= {"refused": "name in use", "listener": "Zoë B", "trial": 2}.items()
    assert responses(proctor.store.folder) == {"Zoë B": [3, 3]}


def test_the_length_is_the_sounds_and_the_time_to_answer(tmp_path):
    folder = voiced(planned(tmp_path, sentences=6, treatments=["a"]), seconds=10)
    assert minutes(Store(folder)) == 4  # 12 × 10 s, 6 × 10 s and 6 × 3 s


def test_a_copy_is_another_test_but_a_restart_is_not(tmp_path):
    one, copy = format_1(tmp_path / "one"), format_1(tmp_path / "copy")
    first, restarted, other = (Proctor(Store(folder)).about["test"] for folder in (one, one, copy))
    assert first == restarted != other
