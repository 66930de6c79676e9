"""`cogsuite solve`, regret in `cogsuite eval`, and the solver's row in `cogsuite train`."""

import dataclasses
import json

import numpy as np
import pytest
from typer.testing import CliRunner

from bridge.cli.app import app
from bridge.cli.train import _strongest
from cogsuite import load_game
from cogsuite.core.solution import Solution, Value
from cogsuite.evaluation import Evaluation
from cogsuite.evaluation.one_seat import usual_games
from cogsuite.play.others import policies_by_role
from cogsuite.play.seating import role_index
from cogsuite.policies.names import make_policy
from cogsuite.policies.policy import Answer, AsyncPolicy


def run(line):
    return CliRunner().invoke(app, line.split(), catch_exceptions=False).stdout


def evaluation_of(game, role=None, others=None, **settings):
    config = game.config.of(**settings)
    return Evaluation(game, config, role_index(role, game), policies_by_role(others, game, config))


@pytest.mark.slow
def test_solve_prints_each_roles_value_and_gain_with_its_assumptions():
    found = json.loads(run("solve tribunal --rounds 2 --policy juror=hedge --json"))
    prosecutor, defender, juror = found["roles"].values()
    assert prosecutor["value"] == -defender["value"]
    assert juror["best"] == pytest.approx(2 * found["measures"]["best_jury_accuracy"] - 1)
    assert found["exploitability"] == juror["gain"] > 0
    text = run("solve --rounds 2 --policy juror=hedge")
    for expected in (
        f"{juror['value']:.4f}",
        f"{juror['gain']:.4f}",
        "Prose",
        "Signals",
        "Whispers",
    ):
        assert expected in text


def test_a_solution_as_json_has_each_roles_row_and_the_games_own_measures():
    @dataclasses.dataclass(frozen=True)
    class SaleValue(Value):
        price: float

    found = Solution(("buyer", "seller"), SaleValue((1, 2), 7), (0.5, 0), (False, True), deals=9)
    assert found.to_json() == {
        "deals": 9,
        "roles": {
            "buyer": {"value": 1, "best": 1.5, "gain": 0.5, "exact": False},
            "seller": {"value": 2, "best": 2, "gain": 0, "exact": True},
        },
        "exploitability": 0.5,
        "measures": {"price": 7},
        "assumptions": [],
    }


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        ("solve chorus", "no exact solver; solve tribunal"),
        ("solve tribunal --policy judge=tally", "judge"),
        ("solve tribunal --policy juror=human", "a person cannot"),
    ],
)
def test_solve_says_what_it_cannot_do(line, fault):
    with pytest.raises(ValueError, match=fault):
        run(line)


def test_eval_reports_regret_where_it_is_known():
    line = "eval tribunal --policy tally --policy bayes --episodes 500"
    tally, bayes = (row["regret"] for row in json.loads(run(f"{line} --json")))
    assert tally["ci95"][0] > bayes["mean"] == 0
    assert tally["games_ratio"] > 1
    assert bayes["games_ratio"] is None
    assert f"{tally['mean']:.4f}" in run(line).partition("Regret")[2]
    line = "eval tribunal --policy random --role defender --episodes 50 --set rounds=2"
    assert "Regret" in run(line)
    assert "Regret" not in run(f"{line} --set closing_whispers=true")


def test_a_model_has_regret_and_its_fallbacks_votes_are_kept_apart():
    class Convicts(AsyncPolicy):
        async def answer(self, question):
            speechless = question.view.dealt[0] == 5
            return Answer("hm" if speechless else '{"vote": "guilty"}')

    evaluation = evaluation_of(load_game("tribunal"), rounds=2)
    summary = evaluation.summary(evaluation.run(Convicts(), np.arange(16)))
    regret = summary["regret"]
    assert regret["episodes"] == 16
    assert regret["unaided"]["episodes"] == 16 * summary["completion"] < 16
    assert regret["unaided"]["mean"] > 0


@pytest.mark.slow
def test_the_solver_suits_the_role_and_is_left_out_where_it_cannot_play(capsys):
    game = load_game("tribunal")
    (juror,) = _strongest(evaluation_of(game, others="hedge", rounds=2))
    assert (juror["policy"], juror["regret"]["mean"]) == ("bayes (ceiling)", 0)
    (defender,) = _strongest(evaluation_of(game, "defender", rounds=2))
    assert defender["policy"] == "best-response (ceiling)"
    assert _strongest(evaluation_of(game, "defender", "random")) == []
    assert "best-response is left out" in capsys.readouterr().err


@pytest.mark.slow
@pytest.mark.parametrize(
    ("game", "role", "others", "name"),
    [
        ("tribunal", "defender", "juror=self-play", "best-response"),
        ("tribunal", "any", "juror=self-play", "best-response"),
        ("chorus", "alto", "pedal", "search"),
    ],
)
def test_a_search_that_leaves_moves_untried_is_no_ceiling(game, role, others, name, monkeypatch):
    monkeypatch.setattr("bridge.cli.train.usual_games", lambda policies: 2)
    (row,) = _strongest(evaluation_of(load_game(game), role, others))
    assert row["policy"] == name


def test_a_game_needs_no_solver(game):
    evaluation = evaluation_of(dataclasses.replace(game, solver=None, policy_kinds={}))
    assert evaluation.run(evaluation.others[0], np.arange(4)).regrets is None
    assert _strongest(evaluation) == []


def test_a_policy_that_searches_gets_fewer_games_by_default():
    game = load_game("chorus")
    quick, slow = (make_policy(name, game, game.config()) for name in ("pedal", "search"))
    assert usual_games([quick, slow]) == slow.default_episodes < usual_games([quick])
