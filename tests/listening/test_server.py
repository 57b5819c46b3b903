import json

import pytest

from tests.listening.making import ask, planned, responses, serving, voiced
from torchse.listening.design import QUALITY


@pytest.fixture
def folder(tmp_path):
    return voiced(planned(tmp_path / "test", [QUALITY]))


def test_the_server_gives_out_nothing_but_the_current_stimulus(folder):
    with serving(folder) as server:
        assert server.server_address[0] == "127.0.0.1"
        ask(server, "/enrol", listener="a")
        for address in ("/test.json", "/answers/0.json", "/stimuli/0.wav", "/../test.json", "/store.py"):
            assert ask(server, address, "GET")[0] == 404
            assert ask(server, address)[0] == 400
        for listener, trial in (("a", 1), ("a", -1), ("b", 0), ("a", "../test")):
            assert ask(server, "/sound", listener=listener, trial=trial)[0] == 409
        assert ask(server, "/sample")[0] == 200
        assert ask(server, "/sample", test="another")[0] == 409
        assert ask(server, "/sample", headers={"Host": "other.invalid"})[0] == 404
        assert ask(server, "/enrol", headers={"Content-Type": "text/plain"}, listener="b")[0] == 404


def test_answers_outlive_the_server_and_are_neither_doubled_nor_out_of_range(folder):
    with serving(folder) as server:
        ask(server, "/enrol", listener="Ann")
        for response, again, status in ((4, False, 200), (4, True, 200), (4, False, 409), (1, True, 409)):
            assert (
                ask(server, "/answer", listener="Ann", trial=0, response=response, again=again)[0] == status
            )
        for response in (6, True, "3", None):
            assert ask(server, "/answer", listener="Ann", trial=1, response=response)[0] == 400
        assert ask(server, "/answer", listener="Bo", trial=0, response=3)[0] == 409
        assert [ask(server, "/enrol", listener=name)[0] for name in (" ", "\u200b", "\0", 1)] == [409] * 3 + [
            400
        ]
    with serving(folder) as server:
        assert json.loads(ask(server, "/resume", listener="ann")[2])["trial"] == 1
    assert responses(folder) == {"Ann": [4]}


def test_a_file_that_goes_bad_is_named_once(folder, capsys):
    told = []
    with serving(folder, warn=told.append) as server:
        ask(server, "/enrol", listener="Ann")
        (folder / "answers/0.json").write_text("{")
        assert [ask(server, "/sound", listener="Ann", trial=0)[0] for _ in range(2)] == [500, 500]
    assert len(told) == 1
    assert "0.json: is damaged" in told[0]
    assert not capsys.readouterr().err
