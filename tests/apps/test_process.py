import signal

import pytest
import torch

from torchse import InputError
from torchse.apps import mix, process
from torchse.apps.main import main
from torchse.files import replacing


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize(("handler", "status", "left"), [(signal.SIG_DFL, 130, 0), (signal.SIG_IGN, 0, 1)])
def test_a_signal_unwinds_any_subcommand_unless_it_is_ignored(
    tmp_path, monkeypatch, number, handler, status, left
):
    def run(_):
        with replacing(tmp_path / "a.wav"):
            signal.raise_signal(number)
        return 0

    monkeypatch.setattr(mix, "configure", lambda _: None)
    monkeypatch.setattr(mix, "run", run)
    previous = signal.signal(number, handler)
    try:
        assert main(["mix"]) == status
        assert signal.getsignal(number) == handler
    finally:
        signal.signal(number, previous)
    assert len(list(tmp_path.iterdir())) == left


def test_a_rank_counts_only_under_torchrun(monkeypatch):
    monkeypatch.setenv("RANK", "1")
    monkeypatch.setenv("WORLD_SIZE", "4")
    assert process.worker() == (0, 1)
    monkeypatch.setenv("TORCHELASTIC_RUN_ID", "none")
    assert process.worker() == (1, 4)


def test_a_card_that_torch_has_no_code_for_is_passed_over_or_refused(monkeypatch, capsys):
    def fail(*_, device):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device\nMore")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch, "ones", fail)
    assert process.device(None) == torch.device("cpu")
    (line,) = capsys.readouterr().err.splitlines()
    assert "no kernel image" in line
    with pytest.raises(InputError, match="cannot run on cuda:0"):
        process.device("cuda")


def test_mps_is_allowed_where_there_is_one_and_called_untested(monkeypatch, capsys):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    assert process.device("mps") == torch.device("mps")
    assert "untested" in capsys.readouterr().err
    assert process.device(None).type != "mps"
