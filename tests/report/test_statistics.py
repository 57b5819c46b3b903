"""Against textbook tables and closed forms."""

import math

import numpy as np
import pytest
from scipy import stats

from torchse.report.comparison import interval, paired_tests, significance
from torchse.report.statistics import anova, lilliefors, paired, summarise, tukey

# Means of 5, 9 and 10; the squares between the groups sum to 84, and within them to 68.
GROUPS = {"a": [6, 8, 4, 5, 3, 4], "b": [8, 12, 9, 11, 6, 8, math.nan], "c": [13, 9, 11, 8, 7, 12]}


def test_the_interval_is_students_and_missing_scores_are_counted():
    summary = summarise([1, 2, math.nan, 3, 4, 5])
    assert summary == pytest.approx((3, 2.776 * math.sqrt(2.5 / 5), math.sqrt(2.5), 5, 1), abs=1e-3)


def test_anova():
    f = (84 / 2) / (68 / 15)
    assert anova(GROUPS) == pytest.approx((f, (1 + 2 * f / 15) ** -7.5))  # the tail of F(2, 15)


def test_tukey_at_the_tabled_critical_range():
    critical = 3.674 * math.sqrt(68 / 15 / 6)  # q(0.05; 3, 15) standard errors
    first, *_ = tukey(GROUPS | {"b": np.add(GROUPS["b"], critical - 4)})
    assert (first.first, first.second) == ("a", "b")
    assert (first.difference, first.p) == pytest.approx((critical, 0.05), abs=2e-4)


def test_lilliefors_agrees_with_a_simulation():
    scores = np.random.default_rng(1).gamma(6, size=40)
    simulated = stats.goodness_of_fit(stats.norm, scores, statistic="ks", n_mc_samples=3000, random_state=0)
    assert lilliefors(scores) == pytest.approx(simulated.pvalue, abs=0.03)
    assert lilliefors([5] * 20) == 0


@pytest.mark.filterwarnings("error")
def test_too_few_or_equal_scores_give_dashes_and_no_warning():
    samples = {"m": {"one": [1.0], "none": [math.nan], "flat": [2.0, 2.0], "also flat": [3.0, 3.0]}}
    means = [interval(summarise(scores)) for scores in samples["m"].values()]
    assert means == ["1.000", "–", "2.000 ± 0.000", "3.000 ± 0.000"]
    (only,) = significance(samples)
    assert only.table.rows == [["m", "–", "–", "–", "–"]]


def test_paired_tests_are_students_with_holms_correction():
    random = np.random.default_rng(0)
    files = np.linspace(1, 3.5, 8)
    groups = {
        name: files + gain + random.normal(0, 0.1, 8) for name, gain in (("a", 0), ("b", 0.4), ("c", 0.3))
    }
    tests = paired(groups)
    plain = [stats.ttest_rel(groups[test.second], groups[test.first]) for test in tests]
    assert [test.difference.mean + test.difference.margin for test in tests] == pytest.approx(
        [result.confidence_interval().high for result in plain]
    )
    holm = np.maximum.accumulate(np.sort([result.pvalue for result in plain]) * [3, 2, 1])
    assert sorted(test.p for test in tests) == pytest.approx(holm)
    assert tests[0].p < 0.001 < 0.05 < tukey(groups)[0].p


@pytest.mark.filterwarnings("error")
def test_equal_scores_do_not_differ_and_one_pair_tests_nothing():
    groups = {"a": [1, 2, 3], "same": [1, 2, 3], "one": [4, math.nan, math.nan], "none": [math.nan] * 3}
    (section,) = paired_tests({"m": groups})
    assert [row[3:] for row in section.table.rows[:3]] == [
        ["+0.000 ± 0.000", "3", "1"],
        ["+3.000", "1", "–"],
        ["–", "0", "–"],
    ]
    assert paired_tests({"m": {"a": [1, 2]}}) == []
