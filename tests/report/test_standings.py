import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from torchse.metrics import METRICS, NO_REFERENCE
from torchse.metrics.scores import WORST
from torchse.report.scoring import Pair, Scored
from torchse.report.standings import Standings


def samples(table, sentences="abcd", lost=()):
    results = [
        Scored(Pair(str(file), system, Path()), {"pesq": score}, [], lost=lost)
        for system, scores in table.items()
        for file, score in enumerate(scores)
    ]
    return Standings(results, {str(file): own for file, own in enumerate(sentences)}).samples("pesq")


FOUR = st.lists(st.floats(1, 4.6), min_size=4, max_size=4)


@given(FOUR, FOUR, st.lists(st.booleans(), min_size=4, max_size=4))
def test_losing_files_never_helps_against_a_rival(own, rival, dropped):
    table = samples({"honest": own, "cheat": np.where(dropped, math.nan, own), "rival": rival})
    assert table["cheat"].values.mean() <= table["honest"].values.mean() + 1e-9
    assert table["rival"].values == pytest.approx(rival)
    assert table["cheat"][1:] == (sum(dropped), sum(dropped))


def test_a_file_that_no_system_has_is_left_out_unless_it_was_lost():
    assert str(samples({"a": [3, 3, 3, math.nan]})["a"]) == "3.000 ± 0.000 (1 missing)"
    assert str(samples({"a": [3, 3, 3, math.nan]}, lost=["pesq"])["a"]).startswith("2.500")
    assert str(samples({"a": [math.nan] * 4})["a"]) == "– (4 missing)"


def test_mixtures_of_one_sentence_count_once_in_an_interval_and_each_in_the_mean():
    assert samples({"a": [1, 2, 3, 4]}, "aabb")["a"].values == pytest.approx([1.5, 3.5])
    assert samples({"a": [1, 2, 3, 4]}, "aaab")["a"].values.mean() == pytest.approx(2.5)


def test_every_metric_has_a_worst_score():
    assert set(WORST) == {*METRICS, *NO_REFERENCE, "wer"}
