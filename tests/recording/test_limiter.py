import torch

from torchse.recording.limiter import limit


def test_an_overshoot_is_turned_down_smoothly_in_all_channels_and_only_nearby():
    signal = torch.full((2, 2000), 0.5)
    signal[0, 1000] = 1.25
    limit(output := signal.clone(), torch.zeros(2, 2000), 0.9, 16000)
    gain = output / signal
    torch.testing.assert_close(gain[0], gain[1])
    torch.testing.assert_close(gain[0, 1000], torch.tensor(0.9 / 1.25))
    assert gain.diff().abs().max() < 0.002
    assert (gain[:, :800] == 1).all()
    assert (gain[:, 1200:] == 1).all()


def test_input_that_clipped_passes_unchanged():
    signal = (3 * torch.sin(torch.arange(900.0))).clamp(-1, 1)[None]
    limit(output := signal.clone(), signal, 0.9, 16000)
    assert torch.equal(output, signal)
