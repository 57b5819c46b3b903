"""The files of an evaluation that are worth hearing."""

import math
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import torch
from torch import Tensor

from torchse.audio.mono import mono_blocks
from torchse.audio.reading import reading
from torchse.report.comparison import number
from torchse.report.page import Section, Table, sounds
from torchse.report.scoring import Scored

EXCERPT_SECONDS = 15
MOST_SIDE_BY_SIDE = 4  # systems; of more, a file is shown for the first and for those that it is chosen for
MOST_WORST_FILES = 8  # that get sound, which keeps the page to a size that can be sent


def _ranked(results: Sequence[Scored], system: str, metric: str) -> list[Scored]:
    """The system's scored files, from its best to its worst."""
    own = [one for one in results if one.pair.system == system and not math.isnan(one.scores[metric])]
    return sorted(own, key=lambda one: one.scores[metric], reverse=metric != "wer")


def _excerpt(path: Path, sample_rate: int | None) -> tuple[Tensor, int]:
    with reading(path) as source:
        rate, excerpt = sample_rate or source.header.sample_rate, torch.zeros(0)
        for block in mono_blocks(source, rate):
            if len(excerpt := torch.cat([excerpt, block])) >= EXCERPT_SECONDS * rate:
                break
    return excerpt[: EXCERPT_SECONDS * rate], rate


def _example(
    results: Sequence[Scored], rank: str, file: str, systems: Collection[str], metric: str
) -> Section:
    versions = [one for one in results if one.pair.file == file and one.readable]
    if len(versions) > MOST_SIDE_BY_SIDE:
        versions = [one for one in versions if one is versions[0] or one.pair.system in systems]
    paths = {"clean": reference} if (reference := versions[0].pair.reference) else {}
    for one in versions:
        paths[f"{one.pair.system} ({metric} {number(one.scores[metric], '.2f')})"] = one.pair.estimate
    signals, rate = {}, None
    for title, path in paths.items():
        signals[title], rate = _excerpt(path, rate)
    assert rate
    excerpt = f" The first {EXCERPT_SECONDS} s." if versions[0].seconds > EXCERPT_SECONDS else ""
    text = f"By the {metric} of {', '.join(systems)}.{excerpt}"
    return Section(f"{rank} file: {file}", text, sounds=sounds(signals, rate))


def examples(results: Sequence[Scored], systems: Sequence[str], metrics: Sequence[str]) -> Iterator[Section]:
    """Each system's worst files, and the last one's median and best, by the first metric with a score."""
    ranked = {(system, name): _ranked(results, system, name) for system in systems for name in metrics}
    worst = {key: files[-1] for key, files in ranked.items() if files}
    if not worst:
        return
    rows = [[*key, one.pair.file, number(one.scores[key[1]])] for key, one in worst.items()]
    text = "Each system's worst score, among the files for which it has one."
    yield Section("Worst files", text, Table(["system", "metric", "file", "score"], rows, labels=3))

    metric = next(name for name in metrics if any((system, name) in worst for system in systems))
    scored = [system for system in systems if (system, metric) in worst]
    chosen: dict[str, list[str]] = {}
    for system in scored:
        chosen.setdefault(worst[system, metric].pair.file, []).append(system)
    for file in list(chosen)[-MOST_WORST_FILES:]:
        yield _example(results, "Worst", file, chosen[file], metric)
    *better, _ = last = ranked[scored[-1], metric]
    for place, rank in {len(last) // 2: "Median", 0: "Best"}.items():
        if place < len(better):
            yield _example(results, rank, last[place].pair.file, scored[-1:], metric)
