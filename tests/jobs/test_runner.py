import threading
from types import SimpleNamespace

import pytest
import soundfile
import torch

from tests.audio.making import hiss
from torchse.enhancers.adapter import as_enhancer
from torchse.jobs import runner
from torchse.jobs.plan import Job
from torchse.jobs.task import Orders, Task
from torchse.recording import batches, pieces
from torchse.recording.cleaner import Cleaner

PIECE = 24000  # frames, at their shortest


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Clean two files of 30 s, a piece to a batch. The second declares only its first tenth of a second."""
    monkeypatch.setattr(pieces, "MOST_FRAMES", 1)
    monkeypatch.setattr(batches, "batch_samples", lambda model: PIECE)
    monkeypatch.setattr(runner, "MOST_SAMPLES", 4 * PIECE)
    for name, frames in (("a", 480000), ("b", 1600)):
        soundfile.write(tmp_path / f"{name}.flac", hiss(frames), 16000)
    with (tmp_path / "b.flac").open("ab") as file:
        file.write((tmp_path / "a.flac").read_bytes())
    jobs = [Job(tmp_path / f"{name}.flac", tmp_path / f"{name}.wav") for name in "ab"]
    observer = SimpleNamespace(
        advanced=float, finished=lambda *_: None, failed=lambda _, error: pytest.fail(error)
    )
    return lambda: runner.run(jobs, Orders(Cleaner(as_enhancer(torch.nn.Identity()))), observer)


def test_the_samples_in_flight_are_bounded_whatever_a_header_says(run, monkeypatch, tmp_path):
    held, counts, read, write = set(), [], Task.read, Task.write

    def counted_read(task):
        held.add(piece := read(task))
        counts.append(len(held))
        return piece

    monkeypatch.setattr(Task, "read", counted_read)
    monkeypatch.setattr(
        Task, "write", lambda task, piece, first: held.remove(piece) or write(task, piece, first)
    )
    run()
    assert max(counts) <= 5 < 50 < len(counts)
    assert soundfile.info(tmp_path / "b.wav").frames == 481600


def test_reading_and_writing_go_on_while_the_model_runs(run, monkeypatch):
    in_model, written, sizes = threading.Event(), threading.Event(), []
    write = Task.write

    def late_write(task, piece, first):
        assert in_model.wait(60)
        written.set()
        return write(task, piece, first)

    def model(_, noisy):
        sizes.append(noisy.numel())
        if len(sizes) == 2:  # so the second piece was read before the first was written
            in_model.set()
            assert written.wait(60)
        return noisy

    monkeypatch.setattr(Task, "write", late_write)
    monkeypatch.setattr(torch.nn.Identity, "forward", model)
    threads = torch.get_num_threads()
    run()
    assert torch.get_num_threads() == threads
