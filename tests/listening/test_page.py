"""The listener's page in a real browser, at a desk's width and at a phone's."""

import threading

import pytest

from tests.listening.making import format_1, planned, responses, serving, voiced
from torchse.listening.design import QUALITY, WORDS
from torchse.listening.marking import marked
from torchse.listening.store import Store


@pytest.fixture
def words(tmp_path):
    return voiced(planned(tmp_path / "words", [WORDS]))


@pytest.fixture
def ratings(tmp_path):
    return voiced(planned(tmp_path / "ratings", [QUALITY], sentences=5))


def shows(page, text):
    """Wait for the text. It must be in sight, on a page that fits the screen's width."""
    page.wait_for_function("text => document.body.innerText.includes(text)", arg=text, polling=20)
    place = page.get_by_text(text).filter(visible=True).bounding_box()
    assert 0 <= place["y"] <= page.viewport_size["height"] - place["height"]
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


def click(page, name):
    page.get_by_role("button", name=name).click()


def start(page, server, name="Ann"):
    page.goto(server.url)
    page.get_by_label("Your name").fill(name)
    page.keyboard.press("Enter")


def play(page):
    page.wait_for_function("() => !document.getElementById('play').disabled", polling=20)
    page.keyboard.press("Space")


def hear(page, typed=""):
    play(page)
    page.keyboard.type(typed)
    page.wait_for_function("() => !document.getElementById('next').disabled", polling=20)


def test_the_start_says_what_the_test_is_and_how_long_it_takes(page, tmp_path):
    with serving(voiced(planned(tmp_path, sentences=6))) as server:
        page.goto(server.url)
        for text in (
            "compares ways of cleaning",
            "2 minutes",
            "You hear 6 sentences",
            "quality of 6 sentences",
        ):
            shows(page, text)
        click(page, "Play the sample")
        page.wait_for_function("() => document.getElementById('sound').ended")


def test_the_keys_1_to_5_rate_what_has_been_heard(page, ratings):
    with serving(ratings) as server:
        start(page, server)
        for trial, key in enumerate("51423", 1):
            shows(page, f"Ann: {trial} of 5")
            page.keyboard.press("3")
            shows(page, "Listen to the end first")
            hear(page)
            for pressed in ("6", "Alt+2", key, key):
                page.keyboard.press(pressed)
        shows(page, "Thank you")
    assert responses(ratings) == {"Ann": [5, 1, 4, 2, 3]}


def test_word_trials_take_early_keys_and_no_stray_enter(page, words):
    with serving(words) as server:
        start(page, server)
        shows(page, "1 of 2")
        page.evaluate("document.getElementById('sound').loop = true")  # it lasts as long as the typing
        play(page)
        page.keyboard.type("I´m in\n")
        shows(page, "Listen to the end first")
        page.evaluate("document.getElementById('sound').loop = false")
        shows(page, "Played")
        page.keyboard.type(" the canoe\n\n")
        shows(page, "2 of 2")
        page.get_by_role("button", name="Play", exact=True, disabled=False).wait_for()
        page.keyboard.press("Enter")
        assert page.evaluate(
            "(({paused, played}) => paused && !played.length)(document.getElementById('sound'))"
        )
        hear(page)
        for nothing in ("\n", " ?\n"):
            page.keyboard.type(nothing)
            shows(page, "Type what you heard")
        assert responses(words) == {"Ann": ["I´m in the canoe"]}
        click(page, "I caught no words")
        shows(page, "Thank you")
    assert [answer.score for answer in marked(Store(words))] == [100, 0]


def test_a_reload_keeps_the_typed_words_and_gives_no_second_hearing(page, words):
    with serving(words) as server:
        start(page, server)
        hear(page, "in the")
        page.reload()
        shows(page, "Played")
        assert page.get_by_role("button", name="Played").is_disabled()
        assert page.get_by_role("textbox").input_value() == "in the"


def test_an_answer_waits_for_a_stopped_server_even_in_a_closed_tab(page, words):
    with serving(words) as server:
        start(page, server)
        hear(page, "first")
    page.keyboard.press("Enter")
    shows(page, "has stopped. Tell whoever runs the test. Your answer is kept")
    assert page.get_by_role("textbox").input_value() == "first"
    with serving(words, server.server_port):
        hear(page, "second")
        assert page.get_by_text("has stopped").is_hidden()
    page.keyboard.press("Enter")
    shows(page, "has stopped")
    later = page.context.new_page()
    page.close()
    with serving(words, server.server_port):
        start(later, server)
        click(later, "Yes")
        shows(later, "Thank you")
    assert responses(words) == {"Ann": ["first", "second"]}


def test_an_answer_to_a_hung_server_is_saved_once(page, words, capsys):
    awake = threading.Event()
    with serving(words) as server:
        start(page, server)
        hear(page, "canoe")
        perform = server.perform
        server.perform = lambda *action, **request: awake.wait() and perform(*action, **request)
        page.keyboard.press("Enter")
        shows(page, "is not answering. If this lasts, tell whoever runs the test. Your answer is kept")
        awake.set()  # the first try is saved now, and the page has stopped waiting for its reply
        shows(page, "2 of 2")
    assert responses(words) == {"Ann": ["canoe"]}
    assert not capsys.readouterr().err


def test_a_missing_or_broken_sound_is_told_and_takes_no_answer(page, ratings):
    paths = list(ratings.glob("stimuli/[0-9]*"))
    for path in paths:
        path.unlink()
    with serving(ratings) as server:
        start(page, server)
        shows(page, "cannot read or save")
        for path in paths:
            path.write_text("not a sound")
        play(page)
        shows(page, "cannot be played")
        assert page.get_by_role("button", name="3 Fair").is_disabled()


def test_a_name_in_use_is_asked_about(page, ratings):
    with serving(ratings) as server:
        start(page, server)
        hear(page)
        click(page, "4 Good")
        shows(page, "2 of 5")
        click(page, "Stop for now")
        page.get_by_label("Your name").fill("ANN")
        page.keyboard.type("\n\n")
        shows(page, "Is that you?")
        page.keyboard.press("Enter")
        shows(page, "“Ann” has begun this test, and has answered 1 of 5")
        click(page, "someone else")
        page.keyboard.type("Ann B\n")
        shows(page, "Ann B: 1 of 5")
    assert responses(ratings) == {"Ann": [4], "Ann B": []}


def test_one_who_leaves_under_a_slip_frees_their_row(page, ratings):
    left = threading.Semaphore(0)
    with serving(ratings) as server:
        leave = server.proctor.leave
        server.proctor.leave = lambda listener: left.release() or leave(listener)
        for name in ("Anm", "Ann"):
            start(page, server, name)
            shows(page, "1 of 5")
            click(page, "Stop for now")
            shows(page, "compares ways")
            assert left.acquire(timeout=60)
    assert [own.number % 2 for own in Store(ratings).listeners()] == [0, 0]


def test_a_second_tab_is_told_that_its_answer_was_refused(page, ratings):
    second = page.context.new_page()
    with serving(ratings) as server:
        start(page, server)
        hear(page)
        start(second, server)
        click(second, "Yes")
        hear(second)
        click(page, "4 Good")
        shows(page, "2 of 5")
        click(second, "1 Bad")
        shows(second, "already answered in another tab")
        shows(second, "“1”, was not saved")
        click(second, "Go on here")
        shows(second, "Ann: 2 of 5")
    assert responses(ratings) == {"Ann": [4]}


def test_a_listener_whose_file_was_moved_away_is_told(page, ratings):
    with serving(ratings) as server:
        start(page, server)
        hear(page)
        (ratings / "answers/0.json").unlink()
        page.keyboard.press("2")
        shows(page, "no longer holds your name")
        click(page, "Back to the start")
        shows(page, "compares ways")
    assert responses(ratings) == {}


def test_a_page_of_another_test_is_refused_until_its_own_is_back(page, words, tmp_path):
    twin = voiced(planned(tmp_path / "twin", [WORDS]))
    with serving(words) as server:
        start(page, server)
        hear(page, "canoe")
    with serving(twin, server.server_port) as other:
        other.proctor.enrol("Ann")
        page.keyboard.press("Enter")
        shows(page, "belongs to another test")
    with serving(words, server.server_port):
        shows(page, "2 of 2")
    with serving(twin, server.server_port):
        page.reload()
        click(page, "Open the other test")
        shows(page, "Put on headphones")
    assert (responses(words), responses(twin)) == ({"Ann": ["canoe"]}, {"Ann": []})


def test_format_1_goes_on_being_served(page, tmp_path):
    folder = voiced(format_1(tmp_path / "test"))
    before = Store(folder).listeners()
    with serving(folder) as server:
        start(page, server, "l2")
        click(page, "Yes")
        shows(page, "L2: 4 of 4")
        hear(page)
        click(page, "5 Excellent")
        click(page, "Next listener")
        page.get_by_label("Your name").fill("new")
        click(page, "Start")
        shows(page, "new: 1 of 4")
    assert Store(folder).listeners() == [before[0], (1, "L2", [*before[1].answers, (6, 5)]), (2, "new", [])]
