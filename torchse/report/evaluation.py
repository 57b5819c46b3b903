"""What `torchse evaluate` writes: a table of scores, a table of means, and a report."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib import import_module
from pathlib import Path

from torchse.files import replacing
from torchse.report import plots, typeset
from torchse.report.comparison import paired_tests
from torchse.report.examples import examples
from torchse.report.page import Section, Table, picture, write_page
from torchse.report.scoring import SLACK_SECONDS, Scored
from torchse.report.standings import Standings
from torchse.tables.delimited import write_table
from torchse.tables.manifest import Condition

MOST_PLOTTED = 12  # conditions, and systems: more do not fit a panel
MOST_TABLED = 100
SNR_BIN_DB = 5


def load_libraries() -> None:
    """Import what the report needs, so that this can be done while the scores are on their way."""
    for name in ("jinja2", "matplotlib.backends.backend_agg", "matplotlib.figure", "scipy.special"):
        import_module(name)


def _unequal_lengths(results: Sequence[Scored]) -> Iterator[str]:
    """With no reference, no score shows that a system has cut a file short."""
    read = [one for one in results if one.readable and not one.pair.reference]
    longest = {one.pair.file: one for one in sorted(read, key=lambda one: one.seconds)}
    for one in read:
        if (other := longest[one.pair.file]).seconds - one.seconds > SLACK_SECONDS:
            yield (
                f"{one.pair.system}/{one.pair.file}: lasts {one.seconds:.1f} s,"
                f" and {other.seconds:.1f} s in {other.pair.system}"
            )


class Evaluation:
    """The `results` for a set of `files`, their `conditions` if a manifest gives any, and `notes` on them."""

    def __init__(
        self,
        results: Sequence[Scored],
        files: Iterable[str],
        conditions: Mapping[str, Condition],
        notes: Iterable[str],
    ) -> None:
        self.results, self.conditions = results, conditions
        own_notes = (note for result in results for note in result.notes)
        self.notes = list(dict.fromkeys([*notes, *own_notes, *_unequal_lengths(results)]))
        self.sentences = {file: conditions[file].speech if file in conditions else file for file in files}
        self.standings = Standings(results, self.sentences)
        self.metrics, self.systems = self.standings.metrics, self.standings.systems
        self.samples = {name: self.standings.samples(name) for name in self.metrics}
        self.unit = "files" if len(set(self.sentences.values())) == len(self.sentences) else "sentences"

    def means(self) -> Table:
        """A row for each system, and a column for each metric."""
        rows = [[system, *(str(own[system]) for own in self.samples.values())] for system in self.systems]
        return Table(["system", *self.metrics], rows)

    def caption(self) -> str:
        """How to read the means."""
        count = len(self.sentences)
        text = f"Means over {count} file{'s' * (count != 1)}, with 95% confidence intervals"
        text += f" over their {len(set(self.sentences.values()))} sentences." if self.unit != "files" else "."
        text += " Higher is better" + (", but for wer." if "wer" in self.metrics else ".")
        if any(sample.missing for own in self.samples.values() for sample in own.values()):
            text += (
                " A missing score counts as the metric's worst if another system has it, or if the file is"
                " silent or unreadable where the clean one is not. Otherwise it is left out."
            )
        return text

    def write_scores(self, path: Path) -> None:
        """A row for each file that a system has."""
        extra = ("noise", "snr") if self.conditions else ()
        recognised = "wer" in self.metrics
        rows = (
            [one.pair.file, one.pair.system]
            + [getattr(self.conditions.get(one.pair.file), column, "") for column in extra]
            + [round(one.scores[name], 6) for name in self.metrics]
            + [one.heard] * recognised
            for one in self.results
        )
        write_table(path, ["file", "system", *extra, *self.metrics, *["heard"] * recognised], rows)

    def write_means(self, latex: Path, markdown: Path) -> None:
        for path, form in ((latex, typeset.latex), (markdown, typeset.markdown)):
            with replacing(path) as partial:
                partial.write_text(form(self.means(), self.caption()), "utf-8", "backslashreplace")

    def _by(self, title: str, label: str, groups: Mapping[str, plots.Condition]) -> Section:
        """Plots and a table of the means under each condition, which `groups` gives for each file."""
        members = defaultdict(list)
        for file, group in sorted(groups.items(), key=lambda item: item[1]):
            members[group].append(file)
        if len(members) > MOST_TABLED:
            return Section(title, f"{len(members)} kinds are too many to list; scores.csv gives each file's.")
        samples = {
            name: {group: self.standings.samples(name, files) for group, files in members.items()}
            for name in self.metrics
        }
        rows = [
            [
                group if isinstance(group, str) else f"{group:g}",
                system,
                str(len(files)),
                *(str(samples[name][group][system]) for name in self.metrics),
            ]
            for group, files in members.items()
            for system in self.systems
        ]
        table = Table([label, "system", "files", *self.metrics], rows, labels=3)
        if max(len(members), len(self.systems)) > MOST_PLOTTED:
            return Section(title, "Means with 95% confidence intervals, which are too many to plot.", table)
        pictures = {}
        for name, own in samples.items():
            series = {
                system + whole.remark: {group: own[group][system].values for group in members}
                for system, whole in self.standings.samples(name, groups).items()
            }
            pictures[f"{name} by {label}"] = picture(plots.error_grid({name: series}, label))
        return Section(title, "Means with 95% confidence intervals.", table, pictures=pictures)

    def _by_condition(self) -> Iterator[Section]:
        snrs, label = {file: condition.snr for file, condition in self.conditions.items()}, "SNR (dB)"
        if len(set(snrs.values())) > MOST_PLOTTED:
            snrs = {file: SNR_BIN_DB * round(snr / SNR_BIN_DB) for file, snr in snrs.items()}
            label = f"SNR (dB, to the nearest {SNR_BIN_DB})"
        if self.conditions:
            yield self._by("By SNR", label, snrs)
            yield self._by("By noise", "noise", {file: own.noise for file, own in self.conditions.items()})

    def write_report(self, path: Path) -> None:
        labelled = {
            name: {system + sample.remark: sample.values for system, sample in own.items()}
            for name, own in self.samples.items()
        }
        sections = [Section("Means", self.caption(), self.means()), *paired_tests(labelled, self.unit)]
        sections += [*self._by_condition(), *examples(self.results, self.systems, self.metrics)]
        if self.notes:
            sections.append(Section(f"Files to look at ({len(self.notes)})", items=self.notes))
        write_page(path, "Speech enhancement scores", sections)
