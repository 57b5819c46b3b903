"""What every enhancer promises, for every preset."""

import copy
import json
import subprocess
import sys
from collections.abc import Sequence

import pytest
import safetensors
import torch
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.nn.utils.rnn import pad_sequence
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

import torchse
from tests.models import SMALL, difference, model_of
from torchse import audio, presets
from torchse.enhancers import streaming
from torchse.enhancers.swdl import paper as swdl_paper

NAMES = presets.names()
TUNED = [name for name in NAMES if not name.endswith("_paper")]
# Eq. 35 sets every band to the training speech's level, whatever came in.
RESCALING = ["dtcwt_nmf_paper"]


@pytest.fixture(params=[*NAMES, "default@48000", "swdl@48000"])
def name(request):
    return request.param


@pytest.fixture
def model(name):
    name, _, rate = name.partition("@")
    return model_of(name).at_rate(int(rate)) if rate else model_of(name)


@pytest.fixture
def clip(model, noisy):
    """1.3 s, from just before the speech starts, at the model's rate."""
    return audio.resample(noisy[4000:25000], 16000, model.sample_rate)


@pytest.fixture
def small_blocks(monkeypatch):
    """Segments of 2 s and blocks of about one, so that a few seconds make a long recording."""
    monkeypatch.setattr(streaming, "SEGMENT_SECONDS", 1)
    monkeypatch.setattr(streaming, "OVERLAP_SECONDS", 1)
    monkeypatch.setattr(streaming, "CPU_SAMPLES", 1 << 14)


@pytest.fixture(autouse=True)
def short_search(monkeypatch):
    """The search for β takes the same course, in a tenth of the time."""
    monkeypatch.setattr(swdl_paper, "BISECTIONS", 2)
    monkeypatch.setattr(swdl_paper, "RUN_FRAMES", 5)


def level(signal):
    return 10 * torch.log10(signal.double().square().mean()).item()


def test_1_shape_and_timing(model, clip):
    for shape in [(0,), (1,), (2, 3), (2, 1, 257), (0, 100)]:
        assert model(torch.ones(shape)).shape == shape
    clip = clip[: clip.abs().argmax() + 50]  # it ends in a vowel
    enhanced = model(clip)
    correlation = torch.fft.irfft(torch.fft.rfft(enhanced) * torch.fft.rfft(clip).conj())
    assert correlation.argmax() == 0
    assert level(enhanced[-100:]) > level(clip[-100:]) - 20


def test_2_level_does_not_matter(model, clip):
    scales = torch.tensor([1, 1e-5, 3e4])[:, None]
    plain, *scaled = model(clip * scales) / scales
    assert max(difference(each, plain) for each in scaled) < -40


@pytest.mark.parametrize("name", TUNED)
def test_2_clean_speech_passes(model, speech):
    enhanced = model(speech)
    assert difference(enhanced, speech) < -20
    assert abs(level(enhanced) - level(speech)) < 0.5


@pytest.mark.parametrize("name", [name for name in NAMES if name not in RESCALING])
def test_2_noise_never_gets_louder(model):
    time = torch.arange(model.sample_rate) / model.sample_rate
    white = torch.randn(len(time), generator=torch.Generator().manual_seed(0))
    noises = torch.stack([white, white.cumsum(0), torch.sin(2 * torch.pi * 440 * time), white * (time > 0.5)])
    for before, after in zip(noises, model(noises), strict=True):
        assert level(after) < level(before) + 0.01


def test_3_finite_input_gives_finite_output(model, clip):
    clip = clip[-6000:]
    impulse = torch.zeros_like(clip).index_fill(0, torch.tensor(3000), 1)
    gap = clip * (torch.arange(len(clip)) > 4000)
    hard = [clip * 0, clip * 0 + 1, (100 * clip).clamp(-1, 1), impulse, gap, clip * 1e-30, clip * 1e9]
    enhanced = model(torch.stack(hard))
    assert enhanced.isfinite().all()
    assert not enhanced[0].any()
    assert model(torch.ones(1)).isfinite().all()
    for bad in (torch.nan, torch.inf):
        with pytest.raises(torchse.InputError, match="NaN or infinite"):
            torchse.enhance(clip.index_fill(0, torch.tensor(5), bad), 16000, model)


def test_4_padding_changes_nothing(model, clip):
    items = [clip[len(clip) // 3 : -1001] * 0.1, clip, clip[-2500:]]
    lengths = torch.tensor([len(item) for item in items])
    batch = model(pad_sequence(items, batch_first=True, padding_value=0.3), lengths)
    for item, row in zip(items, batch, strict=True):
        assert difference(row[: len(item)], model(item)) < -50
        assert not row[len(item) :].any()


def test_4_runs_agree_and_leave_the_generator_alone(model, clip):
    clip, state = clip[-6000:], torch.get_rng_state()
    before = clip.clone()
    assert torch.equal(model(clip), model(clip))
    assert torch.equal(torch.get_rng_state(), state)
    assert torch.equal(clip, before)


@pytest.mark.parametrize("name", TUNED)
def test_4_each_item_takes_its_own_noise_sample(model, noisy):
    batch, white = (
        noisy[4000:16000].expand(3, -1),
        torch.randn(4000, generator=torch.Generator().manual_seed(0)),
    )
    samples = torch.stack([noisy[:4000], 0 * white, 100 * white])
    for row, sample in zip(model(batch, noise=samples), [samples[0], None, white], strict=True):
        assert difference(row, model(batch[0], noise=sample)) < -50


@pytest.mark.parametrize("name", TUNED)
def test_5_half_precision_changes_only_the_rounding(model, clip):
    clip = clip[-8000:]
    for dtype in (torch.float16, torch.bfloat16):
        rounded = clip.to(dtype)
        wanted = model(rounded.float())
        with torch.autocast("cpu", dtype):
            assert torch.equal(model(rounded.float()), wanted)
        enhanced = copy.deepcopy(model).to(dtype)(rounded)
        assert enhanced.dtype == dtype
        assert difference(enhanced, wanted) < -45


def test_5_double_precision(model, clip):
    clip, double = clip[-8000:], copy.deepcopy(model).double()
    enhanced = double(clip.double())
    assert enhanced.dtype == torch.float64
    assert difference(enhanced, model(clip)) < -40
    assert not [key for part in model.modules() for key, x in vars(part).items() if torch.is_tensor(x)]


@pytest.mark.filterwarnings("ignore:Accessing the data pointer")
def test_5_stays_on_the_device_and_never_waits(model):
    """Fake tensors raise when devices are mixed, and when the host asks for a value."""
    quick = {key: 2 for key in ("iterations",) if key in model.settings}
    model = type(model)(**model.settings | quick).eval().requires_grad_(False)
    model.fitted = True
    with FakeTensorMode(), torch.no_grad():
        for part in model.modules():
            for store in (part._buffers, part._parameters):
                held = {key: x for key, x in store.items() if x is not None}
                store |= {key: torch.empty(x.shape, dtype=x.dtype, device="cuda") for key, x in held.items()}
        noisy, lengths = torch.empty(2, 300, device="cuda"), torch.empty(2, dtype=torch.long, device="cuda")
        assert model(noisy, lengths, noise=torch.empty(4800, device="cuda")).is_cuda


@pytest.mark.cuda
def test_5_cuda_agrees_with_the_cpu(model, clip):
    batch, lengths = torch.stack([clip, clip.flip(0)]), torch.tensor([len(clip), 5000])
    on_gpu = copy.deepcopy(model).cuda()(batch.cuda(), lengths.cuda())
    assert difference(on_gpu.cpu(), model(batch, lengths)) < -40


def test_6_saved_and_loaded(model, clip, tmp_path):
    model.save(path := tmp_path / "model.safetensors")
    loaded = torchse.load(path)
    assert type(loaded) is type(model)
    assert not loaded.training
    assert torch.equal(loaded(clip[-4000:]), model(clip[-4000:]))
    with safetensors.safe_open(path, "pt") as file:
        metadata = file.metadata()
    assert (metadata["class"], metadata["format_version"]) == (type(model).__name__, "1")
    assert json.loads(metadata["settings"]) == model.settings
    assert list(tmp_path.iterdir()) == [path]


def test_7_import_is_light_and_changes_nothing():
    script = """
import logging, random, sys, warnings, numpy, torch
def state():
    return (
        torch.get_num_threads(), torch.get_rng_state().tolist(), random.getstate(), list(warnings.filters),
        numpy.geterr(), list(logging.root.handlers), logging.root.level, (torch.tensor(1e-30) * 1e-10).item(),
    )
before = state()
import torchse
heavy = {"scipy", "hydra", "matplotlib", "torchaudio", "av", "pesq", "pytorch_wavelets", "triton", "rich"}
assert not heavy & set(sys.modules), heavy & set(sys.modules)
assert state() == before
sys.modules["torchaudio"] = None  # as when its build does not match torch's
for name in sys.argv[1:]:
    torchse.enhance(torch.ones(4410), 44100, name)
after = state()
assert after[:3] + after[4:] == before[:3] + before[4:]  # libraries add warning filters of their own
"""
    subprocess.run([sys.executable, "-c", script, *TUNED], check=True)


class Largest(TorchDispatchMode):
    """The size of the largest tensor that is made, other than a signal of the input's `length`."""

    def __init__(self, length):
        super().__init__()
        self.length, self.size = length, 0

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **(kwargs or {}))
        if not function.is_view:
            sizes = (x.numel() for x in tree_leaves(result) if torch.is_tensor(x))
            self.size = max([self.size, *(size for size in sizes if size != self.length)])
        return result


def test_8_memory_follows_the_block(model, noisy, small_blocks):
    model = copy.deepcopy(model)
    model.iterations, sizes = 1, []
    for seconds in (4, 7):
        signal = noisy.repeat(3)[: seconds * model.sample_rate]
        with Largest(len(signal)) as largest:
            model(signal)
        sizes.append(largest.size)
    assert sizes[1] <= 1.25 * sizes[0]


def test_8_blocks_join_to_the_whole(model, noisy, small_blocks):
    signal = noisy.repeat(2)[: model.sample_rate * 7 // 2]
    stream = model.blocks()
    joined = torch.cat([*map(stream.feed, signal.split(11111)), stream.flush()])
    assert difference(joined, model(signal)) < -50


class Lazy(Sequence):
    """A corpus of 2000 clips that counts how many are read."""

    def __init__(self, signal):
        self.signal, self.reads = signal, 0

    def __len__(self):
        return 2000

    def __getitem__(self, index):
        start = range(2000)[index] * 50
        self.reads += 1
        return self.signal[start : start + 16000]


@pytest.mark.parametrize("name", [name for name in NAMES if presets.create(name).learns])
def test_8_fit_holds_a_capped_share_of_the_corpus(name, speech, noisy):
    quick = {"pool_seconds": 8, "max_seconds": 8, "steps": 2, "batch_size": 2, "clip_seconds": 1, "epochs": 1}
    quick |= {"training_iterations": 2, "train_iterations": 2, **SMALL.get(name, {})}
    quick |= {"batch_size": 256} if name == "dnn_irm_paper" else {}
    model = presets.create(name, **{k: v for k, v in quick.items() if k in presets.create(name).settings})
    corpus = Lazy(speech[8000:])
    assert model.fit(corpus, Lazy(noisy - speech)) is model
    assert corpus.reads < 200  # of 2000; a made-up crowd alone takes up to 16
    assert not model.training
    assert model(noisy[:4000]).isfinite().all()


@pytest.mark.parametrize("name", TUNED)
def test_the_constructor_gives_the_tuned_model(model):
    assert type(model)().settings == model.settings
    assert model.sample_rate == 16000
