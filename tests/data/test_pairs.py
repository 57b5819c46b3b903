import random

import numpy as np
import pytest
import soundfile
import torch
from torch.utils.data import ChainDataset, DataLoader, TensorDataset

from torchse.data.mixtures import Mixer
from torchse.data.pairs import Examples, Pairs, speech_and_noise
from torchse.errors import InputError
from torchse.tables import manifest
from torchse.tables.delimited import write_table

RATE = 8000


def write(folder, noisy, clean, number=0, length=400):
    """A pair whose clean file is a ramp, and whose noise is `number` / 64 throughout."""
    ramp = np.arange(1, length + 1) / 2**15
    for name, signal in ((noisy, ramp + number / 64), (clean, ramp)):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(folder / name, signal, RATE)


def numbers(pairs):
    return [round(64 * float((noisy - clean).mean())) for noisy, clean in pairs]


@pytest.mark.parametrize(
    ("noisy", "clean"),
    [
        ("noisy_trainset_wav/p226_{}.wav", "clean_trainset_wav/p226_{}.wav"),
        ("noisy/book_0{0}_reader_snr{0}_tl-21_fileid_{0}.wav", "clean/clean_fileid_{}.wav"),
        ("mix_single/19-198-{0}_27-123-{0}.wav", "s1/19-198-{0}_27-123-{0}.wav"),
        ("noisy/anna/{}.wav", "clean/anna/{}.flac"),
    ],
)
def test_public_layouts_are_paired(tmp_path, noisy, clean):
    for number in (1, 10, 2):
        write(tmp_path, noisy.format(number), clean.format(number), number, 100 * number)
    pairs = Pairs.from_folders(tmp_path / noisy.split("/")[0], tmp_path / clean.split("/")[0], RATE)
    assert sorted(numbers(pairs)) == [1, 2, 10]


@pytest.mark.parametrize(
    "text",
    [
        "noisy,clean\nn/a.wav,c/b.wav\n",
        "\ufeffClean;Noisy;note\r\nc\\b.wav; n\\a.wav;x\r\n",
        "mixture_ID,mixture_path,source_1_path,noise_path,length\nx,{0}/n/a.wav,{0}/c/b.wav,y,400\n",
    ],
)
def test_a_manifest_lists_pairs(tmp_path, text):
    write(tmp_path, "n/a.wav", "c/b.wav", 3)
    (tmp_path / "m.csv").write_text(text.format(tmp_path))
    assert numbers(Pairs.from_manifest(tmp_path / "m.csv", RATE)) == [3]


def test_mixtures_of_one_sentence_stay_on_one_side_of_a_split(tmp_path):
    for number in range(4):
        write(tmp_path, "spare.wav", f"speech/{number}.wav")
    out = tmp_path / "out"
    mixer = Mixer(tmp_path / "speech", ["white"], [0, 5, 10], out, seed=0, sample_rate=None, warn=print)
    entries = [entry for name in mixer.speech for entry in mixer.write(name, mixer.read(name))]
    write_table(out / manifest.NAME, manifest.Entry._fields, entries)
    for pairs in (
        Pairs.from_folders(out / "noisy", out / "clean", RATE),
        Pairs.from_manifest(out / manifest.NAME, RATE),
    ):
        sides = [sorted(path.name[0] for path in side.noisy.paths) for side in pairs.split(2)]
        assert sides == [list("000222"), list("111333")]


def test_faulty_files_are_named(tmp_path):
    def refused(message):
        with pytest.raises(InputError, match=message):
            Pairs.from_folders(tmp_path / "n", tmp_path / "c", RATE)

    write(tmp_path, "n/a.wav", "c/a.wav")
    write(tmp_path, "n/b.wav", "c/c.wav")
    refused(r"n/b\.wav: has no clean partner; .*c/c\.wav: has no noisy partner")
    write(tmp_path, "n/c.wav", "c/b.wav", length=300)
    refused(r"n/b\.wav has 400 samples at 8000 Hz, .*c/b\.wav 300")
    (tmp_path / "c/a.wav").write_bytes(b"")
    refused(r"c/a\.wav: .*empty")
    (tmp_path / "m.csv").write_text("noisy,clean\nn/a.wav,c/gone.wav\n")
    with pytest.raises(InputError, match=r"line 2: .*gone\.wav: no such file"):
        Pairs.from_manifest(tmp_path / "m.csv", RATE)


def test_an_epoch_visits_each_pair_by_its_length_in_any_worker(tmp_path):
    for number, length in ((1, 30), (2, 100), (3, 400)):
        write(tmp_path, f"n/{number}.wav", f"c/{number}.wav", number, length)
    pairs = Pairs.from_folders(tmp_path / "n", tmp_path / "c", RATE)
    examples = Examples(pairs, 100)
    cuts = [examples[number] for number in range(12)]
    assert sorted(numbers(cuts[:6])) == sorted(numbers(cuts[6:])) == [1, 2, 3, 3, 3, 3]
    assert all((noisy - clean).std() == 0 and clean.shape == (100,) for noisy, clean in cuts)
    loader = DataLoader(examples, batch_size=None, sampler=range(11, -1, -1), num_workers=1)
    torch.testing.assert_close([tuple(cut) for cut in loader], cuts[::-1])
    speech, noise = speech_and_noise(pairs)
    assert len(speech[2]) == 400 and noise[2].unique().tolist() == [3 / 64] == noise.read(2, 7, 1).tolist()


def test_a_data_set_that_draws_at_random_depends_on_the_number_alone():
    class Drawn:
        def __len__(self):
            return 3

        def __getitem__(self, index):
            clean = torch.randn(1, 50) + np.random.rand() + random.random()
            return {"noisy": 2 * clean[0].numpy(), "clean": clean}

    before = torch.get_rng_state(), np.random.get_state()[1].tolist(), random.getstate()
    examples = Examples(Drawn(), 20)
    assert torch.equal(examples[7][0], 2 * examples[7][1]) and not torch.equal(examples[7][0], examples[8][0])
    speech, noise = speech_and_noise(Drawn())
    torch.testing.assert_close(list(speech), list(noise))
    assert torch.equal(before[0], torch.get_rng_state())
    assert before[1:] == (np.random.get_state()[1].tolist(), random.getstate())


@pytest.mark.parametrize(
    ("dataset", "message"),
    [
        (TensorDataset(torch.ones(2, 9)), r"must be \(noisy, clean\)"),
        (TensorDataset(torch.ones(2, 9), torch.ones(2, 8)), r"shapes \(9,\) and \(8,\)"),
        ([(torch.ones(9), torch.full((9,), torch.nan))], "NaN"),
        ([], "no pair"),
        (ChainDataset([]), "needs a length"),
    ],
)
def test_a_data_set_of_another_kind_is_refused(dataset, message):
    with pytest.raises(InputError, match=message):
        Examples(dataset, 4)
