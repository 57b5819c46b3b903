from pathlib import Path

import pytest

from torchse import InputError
from torchse.jobs.plan import Job, mirror, protect


@pytest.fixture(autouse=True)
def inside(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def touch(*names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).touch()


def targets(*inputs, out="out"):
    jobs = mirror([Path(name) for name in inputs], Path(out), on_error=pytest.fail).jobs
    return {job.source.as_posix(): job.target.relative_to(out).as_posix() for job in jobs}


def test_formats_that_cannot_be_written_become_flac_under_names_of_their_own():
    expected = {
        "a.m4a": "a.flac",
        "b.FLAC": "b.FLAC",
        "b.m4a": "b.m4a.flac",
        "c.mp4": "c.mp4.flac.flac",
        "c.mp4.flac": "c.mp4.flac",
        "c.webm": "c.webm.flac",
        "d/e.WAV": "d/e.WAV",
    }
    touch(*(f"in/{name}" for name in expected))
    assert targets("in") == {f"in/{name}": target for name, target in expected.items()}


def test_several_inputs_keep_their_names_and_as_much_of_their_paths_as_tells_them_apart():
    touch("a/x.wav", "b/x.wav", "b/y.wav")
    assert targets("a/x.wav", "b/y.wav", "b/../a/x.wav") == {"b/../a/x.wav": "x.wav", "b/y.wav": "y.wav"}
    assert targets("a/x.wav", "b/x.wav") == {"a/x.wav": "a/x.wav", "b/x.wav": "b/x.wav"}
    assert targets("a", "b/y.wav") == {"a/x.wav": "a/x.wav", "b/y.wav": "y.wav"}


def test_an_output_may_not_land_on_another_input():
    touch("data/in/a.wav", "data/in/in/a.wav")
    with pytest.raises(InputError, match=r"data/in/a\.wav is an input"):
        protect(mirror([Path("data/in")], Path("data"), pytest.fail).jobs, [], overwrite=True)


def test_an_output_may_not_land_on_the_file_that_an_input_links_to():
    touch("out/a.wav")
    Path("a.wav").symlink_to("out/a.wav")
    with pytest.raises(InputError, match="is an input"):
        protect([Job(Path("a.wav"), Path("out/a.wav"))], [], overwrite=True)
