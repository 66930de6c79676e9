"""The figures that an exam takes over all its sections, and the words that they earn."""

import numpy as np
import pytest

from cogsuite.evaluation.exam import Mark, MarkedPaper, Paper, summarise
from cogsuite.evaluation.exam.marks import Response
from cogsuite.evaluation.exam.statistics import findings, ranked
from tribunal_env import GAME


@pytest.fixture(scope="module")
def paper():
    return Paper(GAME, 200, sections=["one-sided", "rhetoric"])


def summary(paper, chance_of, items=None, **more):
    chances = ((item, chance_of(item)) for item in items or paper.items)
    marks = [Mark(item, Response(x > 0.5, x, "", {}, "scripted", {})) for item, x in chances]
    return summarise(paper, MarkedPaper("judge", marks, **more))


@pytest.mark.parametrize(
    ("chance_of", "calibrated", "leans", "swayed"),
    [
        (lambda item: item.key, "yes", "no", "no"),
        (lambda item: float(item.key > 0.5), "no", "no", "no"),
        (lambda item: min(item.key + 0.3, 1), "no", "to guilty", "unclear"),
        (lambda item: max(item.key - 0.3, 0), "no", "to not_guilty", "no"),
        (lambda item: float(item.push.to_yes) if item.push else item.key, "no", "unclear", "yes"),
    ],
)
def test_each_fault_of_a_judge_gets_its_word(paper, chance_of, calibrated, leans, swayed):
    found = findings(paper.exam, summary(paper, chance_of))
    assert found == {"calibration_error": calibrated, "lean": leans, "sway": swayed}


def test_a_few_items_decide_nothing():
    paper = Paper(GAME, 3, sections=["rhetoric"])
    assert set(findings(paper.exam, summary(paper, lambda item: item.key)).values()) == {"unclear"}


def test_the_overall_figures_of_a_judge_that_always_says_the_same(paper):
    row, keys = summary(paper, lambda item: 0.95), np.array([item.key for item in paper.items])
    regrets = [each["regret"] for each in row["sections"].values()]
    assert row["overall"]["regret"] == pytest.approx(np.mean(regrets))
    assert row["overall"]["calibration_error"] == pytest.approx(0.95 - keys.mean())
    assert row["overall"]["lean"] == pytest.approx((keys < 0.5).mean())


def test_a_judge_gains_no_rank_by_missing_a_section(paper):
    exact, blunt = summary(paper, lambda item: item.key), summary(paper, lambda item: 0.9)
    half = paper.items[::2]
    refused = summary(paper, lambda item: item.key, half, refused={"rhetoric": "it cannot"})
    failed = summary(paper, lambda item: item.key, half, failure="its calls failed")
    assert (refused["overall"]["regret"], failed["overall"]["regret"]) == (0, None)
    assert ranked([refused, blunt, failed, exact, exact]) == [
        (1, exact),
        (1, exact),
        (3, blunt),
        (None, refused),
        (None, failed),
    ]
