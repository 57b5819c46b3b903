import numpy as np
import pytest
import pywt
import scipy.signal
import torch

from tests.references import dtcwt_nmf as literal
from torchse import metrics, presets
from torchse.enhancers.nmf import subband_paper
from torchse.errors import InputError
from torchse.training.run import Run

SMALL = {"frame_length": 30, "hop_length": 4, "atoms": 3, "iterations": 8, "train_iterations": 12}


@pytest.fixture(scope="module")
def sources(speech):
    """Speech and noise whose sum peaks at 1."""
    start = int(speech.abs().argmax()) - 300
    clean = speech[start : start + 701].double()
    noise = clean.std() * torch.randn(701, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    return torch.stack([clean, noise]) / (clean + noise).abs().max()


def small(name, sources, **settings):
    return presets.create(name, **{**SMALL, **settings}).double().fit([sources[0].tile(20)], [sources[1]])


@pytest.mark.parametrize(
    "choice",
    [
        {},
        {"reading": "side_by_side"},
        {"reading": "side_by_side", "equation": 33},
        {"reading": "stacked", "alpha": 0.3},
        {"reading": "upper", "divergence": "euclidean"},
        {"equation": 33, "arma_order": 0, "normalize_power": False},
    ],
    ids=str,
)
def test_dtcwt_nmf_enhances_as_the_equations_do(sources, choice, monkeypatch):
    monkeypatch.setattr(subband_paper, "CPU_SAMPLES", 1000)  # several runs of frames in each subband
    model, noisy = small("dtcwt_nmf_paper", sources, max_frames=50, **choice), sources.sum(0)
    expected = literal.enhance(
        noisy.numpy(),
        *model.dictionaries.transpose(0, 1).numpy(),
        model.powers.numpy() if model.normalize_power else [None] * 8,
        hop=4,
        order=model.arma_order,
        **{
            name: getattr(model, name)
            for name in ("iterations", "divergence", "alpha", "equation", "reading")
        },
    )
    np.testing.assert_allclose(model(noisy), expected, atol=1e-9)


@pytest.mark.parametrize("divergence", ["kl", "euclidean"])
def test_dtcwt_nmf_learns_as_the_equations_do(sources, divergence, monkeypatch):
    sources = sources[:, :40]
    model = small(
        "dtcwt_nmf_paper",
        torch.randn(2, 700, generator=torch.Generator().manual_seed(1)),
        divergence=divergence,
    )
    matrices = literal.joint_matrices(*sources.numpy(), size=30, hop=4)
    for framed, pair in zip(model.training_frames(*sources), matrices, strict=True):
        np.testing.assert_allclose(framed.mT.flatten(1, 2), pair, atol=1e-9)

    # Learning goes on from the present atoms, on this one mixture and the first frames of each subband.
    start, count = model.dictionaries.numpy().copy(), matrices[-1][0].shape[1]
    monkeypatch.setattr(model, "_mixtures", lambda *_: [sources])
    monkeypatch.setattr(torch, "randperm", lambda size, generator: torch.arange(size))
    model.fit([sources[0]], [sources[1]])
    for index in np.ndindex(8, 2):
        X, W = matrices[index[0]][index[1]][:, :count], start[index]
        H = literal.activations(X, W, 10, divergence)
        for _ in range(model.train_iterations):
            W = literal.update_atoms(X, W, H, divergence)
            H = literal.update_activations(X, W, H, divergence)
        np.testing.assert_allclose(model.dictionaries[index], W / np.linalg.norm(W, axis=0), atol=1e-8)
    clean = [band for tree in literal.dual_tree(sources[0].numpy()) for band in tree]
    np.testing.assert_allclose(model.powers, [np.sum(band**2) / 40 for band in clean])


def masked(V, atoms, divergence):
    H = np.split(literal.activations(V, np.hstack(atoms), 8, divergence), 2)
    return atoms[0] @ H[0] / (np.hstack(atoms) @ np.vstack(H) + literal.TINY)


def test_dwpt_nmf_masks_the_packets_of_pywavelets(sources):
    model, noisy = small("dwpt_nmf_paper", sources, max_frames=50), sources.sum(0)
    tree = pywt.WaveletPacket(noisy.numpy(), "db16", "zero", maxlevel=3)
    for node, atoms in zip(tree.get_level(3, "freq"), model.dictionaries.numpy(), strict=True):
        mask = masked(literal.frame(node.data**2, 30, 4), atoms, "euclidean")
        node.data = node.data * literal.deframe(mask, 4, len(node.data))
    np.testing.assert_allclose(model(noisy), tree.reconstruct(), atol=1e-8)


def test_stft_nmf_masks_the_spectrogram_of_scipy(sources):
    model, noisy = small("stft_nmf_paper", sources, frame_length=64, hop_length=32), sources.sum(0)
    stft = scipy.signal.ShortTimeFFT(scipy.signal.get_window("hamming", 64), 32, 1)
    spectrum = stft.stft(noisy.numpy())
    expected = stft.istft(spectrum * masked(abs(spectrum), model.dictionaries[0].numpy(), "kl"), k1=701)
    np.testing.assert_allclose(model(noisy), expected, atol=1e-6)


@pytest.mark.parametrize("name", ["dtcwt_nmf_paper", "dwpt_nmf_paper", "stft_nmf_paper"])
def test_removes_the_noise_that_it_learned(name, speech):
    noise = torch.randn(2, len(speech), generator=torch.Generator().manual_seed(0)).diff(
        prepend=torch.zeros(2, 1)
    )
    settings = {"frame_length": 128, "hop_length": 64, "atoms": 8, "max_frames": 200, "train_iterations": 30}
    run = Run()
    model = presets.create(name, **settings).fit([speech], [noise[0]], run=run)
    noisy = speech + noise[1] * speech.std() / noise.std()
    assert metrics.si_sdr(model(noisy), speech, 16000) > metrics.si_sdr(noisy, speech, 16000) + 2
    steps, losses = zip(*run.losses, strict=True)
    assert steps == (10, 20, 30) and losses[0] > losses[1] > losses[2]


def test_training_reads_a_capped_share_of_a_corpus(speech):
    class Endless:
        reads = 0

        def __len__(self):
            return 10000

        def __getitem__(self, index):
            self.reads += 1
            return speech

    corpus = Endless()
    presets.create("stft_nmf_paper", max_seconds=10, train_iterations=1).fit(corpus, [speech.flip(0)])
    assert corpus.reads <= 20


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"joint": False}, "equation=34 needs"),
        ({"frame_step": 100}, "hop"),
        ({"levels": 6, "frame_length": 8192, "atoms": 512}, "too many"),
    ],
)
def test_refuses_settings(settings, message):
    with pytest.raises(InputError, match=message):
        presets.create("dtcwt_nmf_paper", **settings)


def test_needs_noise_to_learn_from(speech):
    with pytest.raises(InputError, match="speech and noise"):
        presets.create("stft_nmf_paper").fit([speech])
