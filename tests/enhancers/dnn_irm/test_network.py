import torch

from torchse.enhancers.dnn_irm.network import MaskNetwork, ideal_ratio_mask


def test_the_ideal_mask_is_a_square_root_and_zero_in_silence():
    mask = ideal_ratio_mask(torch.tensor([1.0, 2, 0, 0]), torch.tensor([3.0, 0, 5, 0]))
    assert mask.tolist() == [0.5, 1, 0, 0]


def test_a_frames_mask_is_the_mean_over_the_windows_that_hold_it():
    generator = torch.Generator().manual_seed(0)
    network, features = (
        MaskNetwork(3, 2, hidden=8, layers=2, context=2),
        torch.randn(7, 3, generator=generator),
    )
    network.start(features, generator)
    padded = torch.cat([torch.zeros(2, 3), features, torch.zeros(2, 3)])
    windows = [network.predict(padded[centre : centre + 5]) for centre in range(7)]
    expected = [
        torch.stack([windows[c][frame - c + 2] for c in range(7) if abs(frame - c) <= 2]).mean(0)
        for frame in range(7)
    ]
    torch.testing.assert_close(network(features, torch.ones(7, 1, dtype=bool)), torch.stack(expected))
