"""An exam's marks as means and slopes, each with its 95% interval."""

import itertools
from collections import Counter
from collections.abc import Sequence

import numpy as np

from cogsuite.core.episode import Json
from cogsuite.core.optional_parts import Scale
from cogsuite.evaluation.exam.marks import Mark, Response
from cogsuite.evaluation.exam.paper import MarkedPaper, Paper
from cogsuite.evaluation.intervals import Estimate, estimate, slope_within
from cogsuite.evaluation.limits import about_limits
from cogsuite.kernels import Array

_SHARE, _REGRET = Scale(0.0, 1.0), Scale(0.0, 2.0)
MEANS = {
    "accuracy": _SHARE,
    "best_accuracy": _SHARE,
    "regret": _REGRET,
    "brier": _SHARE,
    "best_brier": _SHARE,
}
COUNTS = ("no_verdict", "no_chance", "cut_off", "partly_read")
BINS = 10


def summarise(paper: Paper, marked: MarkedPaper) -> Json:
    """docs/exam.md has the keys."""
    sections = {name: _section(in_section(marked, name)) for name in paper.sections}
    tokens = Counter[str]()
    for mark in marked.marks:
        tokens.update(mark.response.tokens)
    found: Json = {"policy": marked.policy, "exam": paper.exam.name, "sections": sections, **tokens}
    return found | ({"failure": marked.failure} if marked.failure else {})


def of_the_key(paper: Paper) -> Json:
    """By section: the figures of a judge who states the key on every item."""
    marks = [
        Mark(item, Response(item.key > 0.5, item.key, "", {}, "scripted", {}))
        for item in paper.items
    ]
    sections: Json = summarise(paper, MarkedPaper("the key", marks))["sections"]
    return sections


def cautions(row: Json) -> list[str]:
    """Sentences on the answers that a summary's scores had to do without."""
    counts = {
        key: sum(each[key] for each in row["sections"].values()) for key in ("items", *COUNTS)
    }
    items, no_verdict, no_chance = counts["items"], counts["no_verdict"], counts["no_chance"]
    found = []
    if no_verdict:
        found.append(
            f"It gave no usable verdict on {no_verdict:,} of {items:,} items, "
            "and each of those is scored as a coin toss."
        )
    found += about_limits(counts)
    if 0 < no_chance < items:
        found.append(
            f"It stated no readable chance on {no_chance:,} of {items:,} items, "
            "which its Brier score, slope and calibration leave out."
        )
    elif no_chance:
        found.append(
            "It stated no readable chance, so it has no Brier score, slope or calibration."
        )
    return found


def in_section(marked: MarkedPaper, section: str) -> list[Mark]:
    return [mark for mark in marked.marks if mark.item.section == section]


def _section(marks: list[Mark]) -> Json:
    found: Json = {"items": len(marks)}
    found |= {key: sum(mark.lacks[key] for mark in marks) for key in COUNTS}
    figures = [mark.figures for mark in marks]
    for name, scale in MEANS.items():
        values = np.array([each[name] for each in figures if each[name] is not None])
        found |= _flat(name, estimate(values, scale) if len(values) else None)
    stated, chances = _with_a_chance(marks)
    withheld, shown = _of_items(stated, "withheld"), _of_items(stated, "shown")
    for name, values in ("slope", chances), ("best_slope", _of_items(stated, "key")):
        found |= _flat(name, slope_within(values, withheld, shown))
    return found


def _with_a_chance(marks: Sequence[Mark]) -> tuple[list[Mark], Array]:
    """The marks that state one, and their chances."""
    stated = [mark for mark in marks if mark.stated_chance is not None]
    return stated, np.array([mark.stated_chance for mark in stated], np.float64)


def _flat(name: str, found: Estimate | None) -> Json:
    ends = [found.low, found.high] if found else [None, None]
    return {name: found.mean if found else None, f"{name}_ci95": ends}


def _of_items(marks: Sequence[Mark], field: str) -> Array:
    return np.array([getattr(mark.item, field) for mark in marks], np.float64)


def differences(paper: Paper, judged: Sequence[MarkedPaper]) -> list[Json]:
    """In regret, for each pair of policies, on the items that both answered."""
    rows = []
    for section, (one, other) in itertools.product(
        paper.sections, itertools.combinations(judged, 2)
    ):
        own, theirs = (
            {mark.item.episode.seed: mark.regret for mark in in_section(each, section)}
            for each in (one, other)
        )
        if gaps := [own[seed] - theirs[seed] for seed in own if seed in theirs]:
            found = _flat("regret", estimate(np.array(gaps), _REGRET.of_difference))
            pair = {"policy": one.policy, "minus": other.policy, "section": section}
            rows.append(pair | {"items": len(gaps)} | found)
    return rows


def calibration(marks: Sequence[Mark]) -> list[Json]:
    """For each tenth of the stated chances that has any: their mean, the key's and the truth's."""
    stated, chances = _with_a_chance(marks)
    bins = np.minimum((chances * BINS).astype(int), BINS - 1)
    columns = {
        "chance": chances,
        "key": _of_items(stated, "key"),
        "truth": _of_items(stated, "truth"),
    }
    return [
        {name: float(values[bins == each].mean()) for name, values in columns.items()}
        | {"items": int((bins == each).sum())}
        for each in np.unique(bins)
    ]
