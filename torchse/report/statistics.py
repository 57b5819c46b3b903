"""Summaries and tests of scores. NaN is a missing score; a result that the data cannot give is NaN."""

import math
from collections.abc import Iterable, Mapping
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

CONFIDENCE = 0.95


class Summary(NamedTuple):
    """`mean ± margin` is Student's 95% confidence interval; `deviation` is the sample standard deviation."""

    mean: float
    margin: float
    deviation: float
    scored: int
    missing: int


class Anova(NamedTuple):
    f: float
    p: float


class Comparison(NamedTuple):
    """`difference` is the mean of `second` less the mean of `first`."""

    first: str
    second: str
    difference: float
    p: float


class Paired(NamedTuple):
    """`difference` summarises the scores of `second` less those of `first`, item by item."""

    first: str
    second: str
    difference: Summary
    p: float


def _present(values: ArrayLike) -> np.ndarray:
    array = np.asarray(values, dtype=float).ravel()
    return array[~np.isnan(array)]


def _comparable(groups: Mapping[str, ArrayLike]) -> dict[str, np.ndarray]:
    """The groups with two scores or more, if there are two of them and any spread to judge by."""
    kept = {name: _present(values) for name, values in groups.items() if len(_present(values)) > 1}
    return kept if len(kept) > 1 and any(map(np.ptp, kept.values())) else {}


def summarise(values: ArrayLike) -> Summary:
    """The mean with its confidence interval.

    >>> summarise([1, 3, math.nan]).mean
    2.0
    """
    from scipy.special import stdtrit

    scores = _present(values)
    count = len(scores)
    mean = float(scores.mean()) if count else math.nan
    deviation = float(scores.std(ddof=1)) if count > 1 else math.nan
    margin = float(stdtrit(count - 1, (1 + CONFIDENCE) / 2)) * deviation / math.sqrt(count or 1)
    return Summary(mean, margin, deviation, count, np.asarray(values).size - count)


def paired(groups: Mapping[str, ArrayLike], pairs: Iterable[tuple[str, str]] | None = None) -> list[Paired]:
    """Student's paired t-test of each of `pairs` (default: all), with Holm's correction for their number.

    Every group scores the same items in the same order. An item that either of a pair lacks is left out.

    >>> (test,) = paired({"noisy": [1.0, 2.0, 3.0], "cleaned": [1.4, 2.5, 3.6]})
    >>> round(test.difference.mean, 2), round(test.p, 3)
    (0.5, 0.013)
    """
    from scipy.special import stdtr
    from statsmodels.stats.multitest import multipletests

    pairs = list(combinations(groups, 2) if pairs is None else pairs)
    differences = [summarise(np.subtract(groups[second], groups[first])) for first, second in pairs]
    mean, _, deviation, count, _ = np.array(differences, float).reshape(-1, 5).T
    with np.errstate(divide="ignore", invalid="ignore"):  # differences that are all alike
        t = np.where(mean == 0, 0, mean / deviation * np.sqrt(count))
    p = 2 * stdtr(count - 1, -abs(t))
    if (known := ~np.isnan(p)).any():
        p[known] = multipletests(p[known], method="holm")[1]
    return [Paired(*pair, one, float(own)) for pair, one, own in zip(pairs, differences, p, strict=True)]


def anova(groups: Mapping[str, ArrayLike]) -> Anova:
    """One-way analysis of variance: do the groups' means differ?"""
    from scipy.stats import f_oneway

    kept = _comparable(groups)
    return Anova(*map(float, f_oneway(*kept.values()))) if kept else Anova(math.nan, math.nan)


def tukey(groups: Mapping[str, ArrayLike]) -> list[Comparison]:
    """Tukey's honestly significant difference, for each pair of the groups that can be compared."""
    from scipy.stats import tukey_hsd

    kept = _comparable(groups)
    if not kept:
        return []
    result = tukey_hsd(*kept.values())
    return [
        Comparison(first, second, float(result.statistic[j, i]), float(result.pvalue[j, i]))
        for (i, first), (j, second) in combinations(enumerate(kept), 2)
    ]


def lilliefors(values: ArrayLike) -> float:
    """The p-value of Lilliefors' test that the scores are normal. Its table ends at 0.001 and 0.99.

    Four scores are the fewest. Scores that are all equal, as at a floor or a ceiling, get 0.
    """
    from statsmodels.stats.diagnostic import lilliefors as test

    scores = _present(values)
    if len(scores) < 4:
        return math.nan
    return float(test(scores)[1]) if np.ptp(scores) else 0.0


def p_value(p: float) -> str:
    """A p-value as a paper prints it.

    >>> p_value(0.0312), p_value(1e-9)
    ('0.031', '< 0.00001')
    """
    if math.isnan(p):
        return "–"
    return "< 0.00001" if p < 1e-5 else np.format_float_positional(p, 2, fractional=False, trim="-")
