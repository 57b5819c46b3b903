"""Tables that compare systems, from `samples[measure][system] = scores`."""

import math
from collections.abc import Mapping

from numpy.typing import ArrayLike

from torchse.report.page import Section, Table
from torchse.report.statistics import Summary, anova, lilliefors, p_value, paired, tukey

Samples = Mapping[str, Mapping[str, ArrayLike]]
MOST_SYSTEMS = 8  # that are each tested against every other


def number(value: float, form: str = ".3f") -> str:
    return "–" if math.isnan(value) else format(value, form)


def interval(summary: Summary, form: str = ".3f") -> str:
    """A mean, and its 95% confidence interval if it has one."""
    margin = f" ± {summary.margin:{form.removeprefix('+')}}" if summary.scored > 1 else ""
    return number(summary.mean, form) + margin


def _systems(samples: Samples) -> list[str]:
    return list(dict.fromkeys(system for groups in samples.values() for system in groups))


def paired_tests(samples: Samples, items: str = "files", form: str = ".3f") -> list[Section]:
    """A section of paired t-tests, if there are systems to compare. Each scores the same `items` in order."""
    rows, many = [], max(map(len, samples.values()), default=0) > MOST_SYSTEMS
    for name, groups in samples.items():
        first, *others = groups
        for test in paired(groups, [(first, other) for other in others] if many else None):
            numbers = interval(test.difference, f"+{form}"), str(test.difference.scored), p_value(test.p)
            rows.append([name, test.second, test.first, *numbers])
    text = (
        f"Each system against {'the first' if many else 'each other'}, on the same {items}: the mean"
        " difference with its 95% confidence interval, and Student's paired t-test. Each p has Holm's"
        " correction for the number of pairs in its measure."
    )
    table = Table(["", "system", "against", "difference", items, "p"], rows, labels=3)
    return [Section("Paired tests", text, table)] if rows else []


def significance(samples: Samples) -> list[Section]:
    """The papers' statistics: ANOVA, Tukey's test, and the normality test that they rest on."""
    systems = _systems(samples)
    normality = [
        [name, *(p_value(lilliefors(groups.get(system, []))) for system in systems)]
        for name, groups in samples.items()
    ]
    pairs = [
        [name, pair.second, pair.first, number(pair.difference, "+.3f"), p_value(pair.p)]
        for name, groups in samples.items()
        for pair in tukey(groups)
    ]
    variance = [[name, number(f, ".2f"), p_value(p)] for name in samples for f, p in [anova(samples[name])]]
    lilliefors_section = Section(
        "Lilliefors test",
        "The p-value of the scores' being normally distributed, which ANOVA and Tukey's HSD assume."
        " 0.001 stands for that or less.",
        Table(["", *systems], normality),
    )
    if not pairs:
        return [lilliefors_section]
    return [
        Section(
            "ANOVA",
            "One-way: do the systems' means differ? It treats their scores as independent samples, which is"
            " cautious where they share files.",
            Table(["", "F", "p"], variance),
        ),
        Section(
            "Tukey's HSD",
            "Each pair of systems, with p corrected for the number of pairs.",
            Table(["", "system", "against", "difference", "p"], pairs, labels=3),
        ),
        lilliefors_section,
    ]
