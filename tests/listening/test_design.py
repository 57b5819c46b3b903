from collections import Counter
from itertools import product

import pytest

from torchse.errors import InputError
from torchse.listening.design import QUALITY, TASKS, WORDS, trials
from torchse.listening.preparation import choose, read_transcripts
from torchse.tables.manifest import Condition

CONDITIONS = {
    f"{sentence} {noise} {snr}.wav": Condition(noise, snr, f"{sentence}.wav")
    for sentence, noise, snr in product(range(150), ("shaped", "vacuum"), (-5, 0, 5))
}


@pytest.fixture(scope="module")
def stimuli(tmp_path_factory):
    """The paper's design: two noises, three SNRs and three treatments."""
    transcripts = tmp_path_factory.mktemp("design") / "texts.csv"
    transcripts.write_text("file,text\n" + "".join(f"{number},say {number}\n" for number in range(150)))
    options = {"transcripts": transcripts, "usable": lambda file: file != "7 vacuum 0.wav", "most": 72}
    return choose(list(CONDITIONS), ["a", "b", "c"], CONDITIONS, tasks=TASKS, seed=0, **options)


@pytest.mark.parametrize("listener", [0, 1, 11])
def test_a_listener_hears_each_version_four_times_and_no_sentence_twice(stimuli, listener):
    heard = [stimuli[index] for index in trials(stimuli, listener, 0)]
    assert [own.task for own in heard] == [WORDS] * 72 + [QUALITY] * 72
    assert len({own.sentence for own in heard} - {"7.wav"}) == 144
    assert set(Counter((own.task, own.noise, own.snr, own.treatment) for own in heard).values()) == {4}


def test_a_full_round_of_listeners_hears_each_stimulus_once(stimuli):
    heard = [index for listener in range(18) for index in trials(stimuli, listener, 0)]
    assert sorted(heard) == list(range(len(stimuli)))


def test_listeners_with_the_same_stimuli_hear_them_in_other_orders(stimuli):
    first, second = trials(stimuli, 0, 0), trials(stimuli, 18, 0)
    assert sorted(first) == sorted(second)
    assert sum(map(int.__eq__, first, second)) < 10


def test_transcripts_may_hold_quotes_and_commas_but_must_hold_words(tmp_path):
    (path := tmp_path / "texts.tsv").write_text('file\ttext\na\tYes, "he" said; no.\nb\t...\n')
    assert read_transcripts(path, ["a.wav"]) == {"a.wav": 'Yes, "he" said; no.'}
    with pytest.raises(InputError, match="line 3: 'text' holds no words"):
        read_transcripts(path, ["a.wav", "b.wav"])
