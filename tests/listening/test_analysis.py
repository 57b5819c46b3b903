"""The report, as a browser shows it."""

import numpy as np
import pytest
from scipy import stats

from tests.listening.making import format_1, planned
from torchse.listening.analysis import analyse
from torchse.listening.design import QUALITY, trials
from torchse.listening.store import Answer, Listener, Store


def rated(folder, ratings, **design):
    """Analyse a test whose listeners gave `ratings[listener][treatment]`, one rating to a sentence."""
    store = Store(planned(folder, [QUALITY], **design))
    for number, own in enumerate(ratings):
        left = {name: list(given) for name, given in zip(("noisy", "cleaned"), own, strict=True)}
        heard = [(index, left[store.stimuli[index].treatment]) for index in trials(store.stimuli, number, 0)]
        store.save(Listener(number, f"<b>{number}", [Answer(index, to.pop()) for index, to in heard if to]))
    analyse(store)
    return folder


def sections(page, folder):
    """Each heading's text and rows."""
    page.goto((folder / "report.html").as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
    assert page.evaluate("[...document.images].every(own => own.width >= 350)")
    found = page.evaluate("""[...document.querySelectorAll("section")].map(own => [
        own.querySelector("h2").innerText,
        own.querySelector("p")?.innerText,
        [...own.querySelectorAll("tbody tr")].map(row => [...row.cells].map(cell => cell.innerText)),
    ])""")
    return {title: (text, rows) for title, text, rows in found}


RATINGS = np.array(
    [
        [[2, 3, 2, 1], [4, 3, 4, 3]],
        [[3, 3, 2, 3], [3, 4, 4, 4]],
        [[2, 2, 2, 3], [4, 4, 3, 5]],
        [[3, 2, 3, 3], [3, 3, 4, 3]],
    ]
)


@pytest.fixture(scope="module")
def full(tmp_path_factory):
    return rated(tmp_path_factory.mktemp("full"), RATINGS.tolist(), sentences=8, snrs=(0, 5))


@pytest.fixture(scope="module")
def sparse(tmp_path_factory):
    """Three listeners who disagree but for the difference, and a fourth who left."""
    return rated(tmp_path_factory.mktemp("sparse"), [[[1], [2]], [[4], [5]], [[1], [2]], [[], [5]]])


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    analyse(Store(folder := format_1(tmp_path_factory.mktemp("old") / "test")))
    return folder


def test_the_pooled_result_comes_first_with_n_and_matches_scipy(page, full):
    report, means = sections(page, full), RATINGS.mean(2).T
    assert list(report)[:2] == ["Quality overall", "Quality: do the treatments differ?"]
    text, rows = report["Quality overall"]
    assert "32 answers (n) from 4 listeners" in text
    assert "Every stimulus has 1 answer." in text
    for row, name, own in zip(rows, ("noisy", "cleaned"), means, strict=True):
        low, high = stats.ttest_1samp(own, 0).confidence_interval()
        assert row == [name, f"{own.mean():.2f}", f"{low:.2f} to {high:.2f}", "16"]
    test = stats.ttest_rel(means[1], means[0])
    low, high = test.confidence_interval()
    (row,) = report["Quality: do the treatments differ?"][1]
    assert row[:4] == ["cleaned − noisy", "+1.19", f"{low:+.2f} to {high:+.2f}", "4"]
    assert float(row[4]) == pytest.approx(test.pvalue, rel=0.05)
    assert [row[-1] for row in report["Quality by condition"][1]] == ["8"] * 4


def test_few_answers_give_no_interval_past_the_scale_and_no_false_certainty(page, sparse):
    report = sections(page, sparse)
    text, rows = report["Quality overall"]
    assert rows == [["noisy", "2.00", "1.00 to 5.00", "3"], ["cleaned", "3.50", "1.00 to 5.00", "4"]]
    assert "Each stimulus has 1 to 2 answers. 1 listener did not finish." in text
    assert report["Quality: do the treatments differ?"][1] == [["cleaned − noisy", "+1.00", "–", "3", "–"]]
    assert report["Listeners"][1][-1] == ["<b>3", "3.json", "1 of 2"]


def test_format_1_is_reported_whole(page, old):
    report = sections(page, old)
    assert report["Quality overall"][1] == [["noisy", "2.00", "–", "1"], ["swdl", "3.50", "–", "2"]]
    assert report["Words overall"][1] == [["noisy", "25.0", "–", "2"], ["swdl", "87.5", "–", "2"]]
    assert "no answer yet to 1 of 4 stimuli" in report["Quality overall"][0]
    assert "Intervals and paired tests need 3 listeners" in report["Words overall"][0]
