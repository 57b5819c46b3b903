import subprocess
import sys

import numpy as np
import pytest
import pywt
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.references.dtcwt_nmf import dual_tree
from torchse.errors import InputError
from torchse.transforms import DTCWPT, DTCWT, DWPT, wavelets

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=25)
TRANSFORMS = {
    "dtcwt": lambda levels: DTCWT(levels),
    "dtcwpt": lambda levels: DTCWPT(levels, qshift="qshift_d"),
    "dwpt": lambda levels: DWPT(levels),
}
each_transform = pytest.mark.parametrize("make", TRANSFORMS.values(), ids=TRANSFORMS)


def signal(*shape):
    return torch.randn(shape, dtype=torch.float64, generator=torch.Generator().manual_seed(sum(shape)))


def negative_share(tree_a, tree_b):
    power = torch.fft.fft(torch.complex(tree_a, tree_b)).abs().square()
    return power[..., power.shape[-1] // 2 :].sum(-1) / power.sum(-1)


@each_transform
@seeded
@given(levels=st.integers(1, 6), batch=st.lists(st.integers(1, 3), max_size=2), length=st.integers(1, 3000))
def test_reconstructs(make, levels, batch, length):
    transform, x = make(levels), signal(*batch, length)
    torch.testing.assert_close(transform.inverse(transform(x), length), x, rtol=0, atol=1e-10)


def test_every_short_length_reconstructs_after_a_cast_to_float32():
    dtcwt = DTCWT(3).float().double()
    for length in range(1, 100):
        x = signal(length)
        torch.testing.assert_close(dtcwt.inverse(dtcwt(x), length), x, rtol=0, atol=1e-10)


@each_transform
@seeded
@given(length=st.integers(1, 500), padding=st.integers(1, 300))
def test_padding_changes_no_coefficient(make, length, padding):
    transform, x = make(3), signal(length)
    for alone, padded in zip(transform(x), transform(torch.nn.functional.pad(x, (0, padding))), strict=True):
        torch.testing.assert_close(padded[: len(alone)], alone)
        assert not padded[len(alone) :].any()


@each_transform
@pytest.mark.parametrize("shape", [(0, 9), (2, 0)])
def test_takes_empty_input(make, shape):
    transform = make(2)
    assert transform.inverse(transform(torch.zeros(shape)), shape[-1]).shape == shape


def test_dtcwt_is_two_trees_of_pywavelets(monkeypatch):
    monkeypatch.setattr(wavelets, "CACHED_SAMPLES", 700)  # so that the rows go in unequal groups
    x = signal(5, 301)
    for band, tree_a, tree_b in zip(DTCWT(4)(x), *dual_tree(x.numpy(), 4), strict=True):
        np.testing.assert_allclose(band, tree_a + 1j * tree_b, atol=1e-12)


@pytest.mark.parametrize("wavelet", ["haar", "db9", "db16", "coif7"])
def test_dwpt_is_that_of_pywavelets(wavelet, monkeypatch):
    monkeypatch.setattr(wavelets, "PACKET_SAMPLES", 1100)
    x, dwpt = signal(3, 501), DWPT(4, wavelet=wavelet)
    nodes = pywt.WaveletPacket(x[2].numpy(), wavelet, "zero", maxlevel=4).get_level(4, "freq")
    np.testing.assert_allclose(dwpt(x)[2], [node.data for node in nodes], atol=1e-12)
    torch.testing.assert_close(dwpt.inverse(dwpt(x), 501), x, rtol=0, atol=1e-10)


@each_transform
def test_gradients(make):
    transform, x = make(2), signal(2, 7).requires_grad_()
    assert torch.autograd.gradcheck(lambda x: tuple(transform(x)), x, fast_mode=True)

    def squared(x):
        bands = transform(x)
        return transform.inverse([b * b for b in bands] if isinstance(bands, list) else bands * bands, 7)

    assert torch.autograd.gradcheck(squared, x, fast_mode=True)


def test_a_level_3_wavelet_is_analytic():
    dtcwt = DTCWT(3)
    bands = dtcwt(torch.zeros(1024))
    bands[2][60] = 1
    trees = (dtcwt.inverse([band * unit for band in bands], 1024) for unit in (1, 1j))
    assert negative_share(*trees) < 0.01


def test_every_inner_packet_is_analytic_and_in_its_place():
    packets = DTCWPT(4)
    bands = packets(torch.zeros(16, 2048))
    bands[range(16), range(16), 70] = 1
    tree_a, tree_b = packets.inverse(bands, 2048), packets.inverse(bands * 1j, 2048)
    assert negative_share(tree_a, tree_b)[1:-1].max() < 0.01
    assert (torch.fft.rfft(tree_a).abs()[:, :1024].argmax(1) // 64).tolist() == list(range(16))


def test_band_energy_depends_little_on_the_shift():
    band = DTCWT(3)(torch.eye(256)[120:128])[2]
    dual, single = (
        (energy.max() - energy.min()) / energy.mean()
        for energy in (band.abs().square().sum(1), band.real.square().sum(1))
    )
    assert 3 * dual < single


@pytest.mark.parametrize("packets", [DTCWPT(6), DWPT(6, wavelet="sym20")], ids=["dual", "real"])
def test_lead_and_size_say_where_a_signal_lies(packets):
    impulse = torch.zeros(1000)
    impulse[5 * 64 + 32] = 1
    energy = packets(impulse).abs().square().sum(0)
    assert energy.argmax() == packets.lead + 5
    assert len(energy) == packets.size(torch.tensor(1000))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: DTCWT(0), "levels"),
        (lambda: DTCWT(qshift="qshift_e"), "nearest is 'qshift_"),
        (lambda: DWPT(wavelet="db160"), "nearest is 'db1"),
        (lambda: DWPT(wavelet="bior2.2"), "orthonormal"),
        (lambda: DTCWT()(torch.arange(9)), "floating-point"),
        (lambda: DTCWT().inverse(DTCWT(2)(torch.ones(9)), 9), "4 bands"),
        (lambda: DTCWT().inverse([torch.ones(9)] * 4, 9), "complex"),
        (lambda: DWPT().inverse(torch.ones(4, 9), 9), "8 bands"),
    ],
)
def test_refuses(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_the_library_loads_late_and_leaves_no_stand_in():
    code = (
        "import sys, torchse.transforms as t; assert not {'pywt', 'pytorch_wavelets'} & set(sys.modules);"
        "t.DTCWT(); assert 'pytorch_wavelets' in sys.modules and 'pkg_resources' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
