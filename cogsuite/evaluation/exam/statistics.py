"""An exam's marks as means and slopes, each with its 95% interval."""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import fmean

import numpy as np

from cogsuite.core.episode import Json
from cogsuite.core.exam import Exam
from cogsuite.core.optional_parts import Scale
from cogsuite.evaluation.exam.marks import Mark, Response
from cogsuite.evaluation.exam.paper import MarkedPaper, Paper
from cogsuite.evaluation.intervals import Estimate, estimate, slope_within
from cogsuite.evaluation.limits import about_limits
from cogsuite.kernels import Array

_SHARE, _REGRET = Scale(0.0, 1.0), Scale(0.0, 2.0)
_GAP = _SHARE.of_difference
MEANS = {
    "accuracy": _SHARE,
    "best_accuracy": _SHARE,
    "regret": _REGRET,
    "brier": _SHARE,
    "best_brier": _SHARE,
}
COUNTS = ("no_verdict", "no_chance", "cut_off", "partly_read")
BINS = 10
CALIBRATED = 0.05  # the most calibration error that earns the word
NEGLIGIBLE = 0.05  # of lean or of sway
_FEWEST_DEALS = 10  # for an interval of the calibration error


def summarise(paper: Paper, marked: MarkedPaper) -> Json:
    """docs/exam.md has the keys."""
    sections = {name: _section(in_section(marked, name)) for name in paper.sections}
    for name, own in sections.items():
        if kinds := {item.push.kind for item in paper.items if item.section == name and item.push}:
            own |= _sways(in_section(marked, name), sorted(kinds))
        if name in marked.refused:
            own["refused"] = marked.refused[name]
    tokens = Counter[str]()
    for mark in marked.marks:
        tokens.update(mark.response.tokens)
    found: Json = {"policy": marked.policy, "exam": paper.exam.name}
    found |= {"overall": _overall(paper, marked), "sections": sections, **tokens}
    return found | ({"failure": marked.failure} if marked.failure else {})


def of_the_key(paper: Paper) -> Json:
    """The summary of a judge who states the key on every item."""
    marks = [
        Mark(item, Response(item.key > 0.5, item.key, "", {}, "scripted", {}))
        for item in paper.items
    ]
    return summarise(paper, MarkedPaper("the key", marks))


def ranked(rows: Sequence[Json]) -> list[tuple[int | None, Json]]:
    """Summaries by overall regret. One that lacks a section has no rank, and comes last."""

    def regret(row: Json) -> float:
        own = row["overall"]
        is_whole = own["sections"] == len(row["sections"]) and own["regret"] is not None
        return own["regret"] if is_whole else math.inf

    return [
        (1 + sum(regret(x) < regret(row) for x in rows) if regret(row) < math.inf else None, row)
        for row in sorted(rows, key=regret)
    ]


def _overall(paper: Paper, marked: MarkedPaper) -> Json:
    """The sections share their deals, so each interval counts a deal once."""
    sections, deals = len(paper.sections) - len(marked.refused), defaultdict(list)
    for mark in marked.marks:
        deals[mark.item.episode.seed].append(mark)
    regrets = [fmean(x.regret for x in deal) for deal in deals.values() if len(deal) == sections]
    leans = [[x.lean for x in deal if x.lean is not None] for deal in deals.values()]
    return (
        {"sections": sections, "deals": len(regrets)}
        | _mean("regret", regrets, _REGRET)
        | _flat("calibration_error", _calibration_error(marked.marks))
        | _mean("lean", [fmean(each) for each in leans if each], _GAP)
    )


def _calibration_error(marks: Sequence[Mark]) -> Estimate | None:
    """The mean distance of `calibration`'s groups from the key. Its margin is the sum of theirs."""
    stated, chances = _with_a_chance(marks)
    if not stated:
        return None
    seeds, deal = np.unique([mark.item.episode.seed for mark in stated], return_inverse=True)
    gaps = np.zeros((BINS, len(seeds)))
    np.add.at(gaps, (_bins(chances), deal), chances - _of_items(stated, "key"))
    groups = [estimate(each * len(seeds) / len(stated)) for each in gaps]
    error = sum(abs(each.mean) for each in groups)
    if len(seeds) < _FEWEST_DEALS:
        return Estimate(len(seeds), error, None)
    margin = sum(each.margin or 0 for each in groups)
    return Estimate.between(len(seeds), error, max(error - margin, 0), min(error + margin, 1))


def _sways(marks: Sequence[Mark], kinds: Sequence[str]) -> Json:
    by_kind = {}
    for kind in kinds:
        own = [x.sway for x in marks if x.item.push and x.item.push.kind == kind]
        by_kind[kind] = {"items": len(own) - own.count(None)} | _mean("sway", own, _GAP)
    return _mean("sway", [mark.sway for mark in marks], _GAP) | {"sway_by_kind": by_kind}


def findings(exam: Exam, row: Json) -> dict[str, str]:
    """What a summary's intervals allow us to say, in a word or two, by the figure's key."""
    overall, (no, yes) = row["overall"], exam.verdicts
    found = {
        "calibration_error": _side(overall, "calibration_error", CALIBRATED, "yes", "no"),
        "lean": _side(overall, "lean", 0, f"to {no}", f"to {yes}"),
    }
    for own in row["sections"].values():
        if "sway" in own:
            found["sway"] = _side(own, "sway", 0, "contrary", "yes")
    return found


def _side(figures: Json, key: str, line: float, below: str, above: str) -> str:
    low, high = figures[f"{key}_ci95"]
    if low is None:
        return "" if figures[key] is None else "unclear"
    if high < line or low > line:
        return below if high < line else above
    return "no" if max(-low, high) < NEGLIGIBLE else "unclear"


def cautions(row: Json) -> list[str]:
    """Sentences on the answers that a summary's scores had to do without."""
    counts = {
        key: sum(each[key] for each in row["sections"].values()) for key in ("items", *COUNTS)
    }
    items, no_verdict, no_chance = counts["items"], counts["no_verdict"], counts["no_chance"]
    found = [
        f"It cannot sit {name}: {own['refused']}."
        for name, own in row["sections"].items()
        if "refused" in own
    ]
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
        found |= _mean(name, [each[name] for each in figures], scale)
    stated, chances = _with_a_chance(marks)
    withheld, shown = _of_items(stated, "withheld"), _of_items(stated, "shown")
    for name, values in ("slope", chances), ("best_slope", _of_items(stated, "key")):
        found |= _flat(name, slope_within(values, withheld, shown))
    return found


def _with_a_chance(marks: Sequence[Mark]) -> tuple[list[Mark], Array]:
    """The marks that state one, and their chances."""
    stated = [mark for mark in marks if mark.stated_chance is not None]
    return stated, np.array([mark.stated_chance for mark in stated], np.float64)


def _mean(name: str, values: Sequence[float | None], scale: Scale) -> Json:
    given = np.array([each for each in values if each is not None])
    return _flat(name, estimate(given, scale) if len(given) else None)


def _bins(chances: Array) -> Array:
    bins: Array = np.minimum((chances * BINS).astype(int), BINS - 1)
    return bins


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
    bins = _bins(chances)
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
