"""The answers of a listening test as a table, a figure and a report."""

import math
from collections import Counter
from collections.abc import Sequence

from torchse.errors import InputError
from torchse.listening import figure
from torchse.listening.design import Stimulus, round_size, trials
from torchse.listening.marking import FEWEST_LISTENERS, SCALES, Marked, grouped, margin, marked, mean_score
from torchse.listening.store import Store
from torchse.report import plots
from torchse.report.comparison import number, significance
from torchse.report.page import Section, Table, picture, write_page
from torchse.report.statistics import p_value, paired
from torchse.tables.delimited import write_table

MEAN_COLUMNS = ("mean", "95% interval", "n")
ALIKE = 1e-6  # a margin under this is rounding: listeners who all agree give no spread to judge by


def _count(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def _interval(mean: float, half: float, least: float, most: float, form: str) -> str:
    """`mean ± half` as a range, cut off at the ends of the scale."""
    return f"{max(least, mean - half):{form}} to {min(most, mean + half):{form}}" if half > ALIKE else "–"


def _mean_cells(answers: Sequence[Marked], task: str) -> list[str]:
    _, _, ticks, form = SCALES[task]
    mean = mean_score(answers)
    return [
        number(mean, form),
        _interval(mean, margin(answers), ticks[0], ticks[-1], form),
        str(len(answers)),
    ]


def _finished(stimuli: Sequence[Stimulus], answers: Sequence[Marked]) -> list[str]:
    """The listeners who have answered every sentence."""
    sentences = len({stimulus.sentence for stimulus in stimuli})
    return [name for name, count in Counter(own.listener for own in answers).items() if count >= sentences]


def _overall(task: str, stimuli: Sequence[Stimulus], answers: Sequence[Marked]) -> Section:
    """Each treatment's mean over all conditions, and whether every stimulus had its share in that."""
    title, label, ticks, _ = SCALES[task]
    groups = grouped(answers, lambda answer: answer.stimulus.treatment)
    treatments = dict.fromkeys(stimulus.treatment for stimulus in stimuli)
    listeners = len({answer.listener for answer in answers})
    heard = Counter(answer.stimulus for answer in answers)
    counts = [heard[stimulus] for stimulus in stimuli]
    text = f"{label} from {ticks[0]} to {ticks[-1]}: {_count(len(answers), 'answer')}"
    text += f" (n) from {_count(listeners, 'listener')}, over all conditions."
    if 0 in counts:
        text += f" The design is not balanced: no answer yet to {counts.count(0)} of {len(counts)} stimuli."
    elif min(counts) < max(counts):
        text += f" Each stimulus has {min(counts)} to {max(counts)} answers."
    else:
        text += f" Every stimulus has {_count(counts[0], 'answer')}."
    if unfinished := listeners - len(_finished(stimuli, answers)):
        text += f" {_count(unfinished, 'listener')} did not finish."
    if listeners < FEWEST_LISTENERS:
        text += f" Intervals and paired tests need {FEWEST_LISTENERS} listeners."
    rows = [[name, *_mean_cells(groups[name], task)] for name in treatments]
    return Section(f"{title} overall", text, Table(["treatment", *MEAN_COLUMNS], rows))


def _paired(task: str, stimuli: Sequence[Stimulus], answers: Sequence[Marked]) -> list[Section]:
    """Tests between treatments, on each listener's own means. Half a test would make a poor mean."""
    title, _, ticks, form = SCALES[task]
    finished, span = _finished(stimuli, answers), ticks[-1] - ticks[0]
    groups = grouped(answers, lambda answer: (answer.stimulus.treatment, answer.listener))
    treatments = dict.fromkeys(stimulus.treatment for stimulus in stimuli)
    means = {
        treatment: [mean_score(groups[treatment, name]) for name in finished] for treatment in treatments
    }
    rows = [
        [
            f"{second} − {first}",
            number(difference.mean, f"+{form}"),
            _interval(difference.mean, difference.margin, -span, span, f"+{form}"),
            str(difference.scored),
            p_value(p if difference.margin > ALIKE else math.nan),
        ]
        for first, second, difference, p in paired(means)
        if difference.scored >= FEWEST_LISTENERS
    ]
    text = (
        "Student's paired t-test on each listener's own means, with Holm's correction. Here n counts the"
        " listeners who finished this test. A difference that is the same for all of them cannot be tested."
    )
    table = Table(["difference", *MEAN_COLUMNS, "p"], rows)
    return [Section(f"{title}: do the treatments differ?", text, table)] if rows else []


def _by_condition(task: str, stimuli: Sequence[Stimulus], answers: Sequence[Marked]) -> list[Section]:
    def cell(stimulus: Stimulus) -> tuple[str, str]:
        return figure.condition(stimulus.noise, stimulus.snr), stimulus.treatment

    groups = grouped(answers, lambda answer: cell(answer.stimulus))
    cells = dict.fromkeys(map(cell, sorted(stimuli, key=lambda own: (own.noise, own.snr or 0))))
    if len({condition for condition, _ in cells}) == 1:
        return []
    rows = [[": ".join(own), *_mean_cells(groups[own], task)] for own in cells]
    return [Section(f"{SCALES[task].title} by condition", table=Table(["", *MEAN_COLUMNS], rows))]


def _listeners(store: Store) -> Section:
    total = len(trials(store.stimuli, 0, store.seed))
    rows = [[own.name, f"{own.number}.json", f"{len(own.answers)} of {total}"] for own in store.listeners()]
    text = (
        f"A multiple of {round_size(store.stimuli)} who finish answers every stimulus equally often. Every"
        " answer counts in the means: to leave someone out, move their file from the answers folder."
    )
    return Section("Listeners", text, Table(["listener", "file", "answers"], rows, labels=2))


def analyse(store: Store) -> int:
    """Write `answers.csv`, `figure.pdf` and `report.html` in the test's folder, and count the answers."""
    answers = marked(store)
    if not answers:
        raise InputError(f"{store.folder}: nobody has answered yet")
    write_table(
        store.folder / "answers.csv",
        ["listener", "trial", *Stimulus._fields, "response", "score"],
        (
            [listener, trial, *("" if cell is None else cell for cell in stimulus), response, round(score, 2)]
            for listener, trial, stimulus, response, score in answers
        ),
    )
    panels = figure.by_condition(store.stimuli, answers)
    plots.save(figure.draw(panels), store.folder / "figure.pdf")
    by_task = grouped(answers, lambda answer: answer.stimulus.task)
    tasks = [
        (task, [stimulus for stimulus in store.stimuli if stimulus.task == task], by_task[task])
        for task in SCALES
        if by_task[task]
    ]
    pictures = {
        figure.title(noise, task): picture(figure.draw({(noise, task): cells}))
        for (noise, task), cells in panels.items()
        if by_task[task]
    }
    samples = {
        figure.title(*key, snr): groups
        for key, cells in panels.items()
        for snr, groups in figure.by_snr(cells).items()
        if any(groups.values())
    }
    sections = [
        *(_overall(*task) for task in tasks),
        *(section for task in tasks for section in _paired(*task)),
        Section("Each noise and SNR", figure.CAPTION, pictures=pictures),
        *(section for task in tasks for section in _by_condition(*task)),
        *significance(samples),
        _listeners(store),
    ]
    write_page(store.folder / "report.html", "Listening test", sections)
    return len(answers)
