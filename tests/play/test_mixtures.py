"""A list of tables is a mixture, from which the seed picks, wherever opponents are taken."""

import json

import gymnasium
import numpy as np
import pytest
from typer.testing import CliRunner

from bridge.cli.app import app
from cogsuite.base.seeds import successive
from cogsuite.evaluation import Evaluation
from cogsuite.feedback.decision_points import decision_points
from cogsuite.feedback.reply_rewards import Scorer
from cogsuite.feedback.rollouts import play_games
from cogsuite.play.batch import play_out
from cogsuite.play.others import load_others
from cogsuite.policies.names import make_policy
from cogsuite.policies.policy import FunctionPolicy
from cogsuite.runs.runner import Runner
from tribunal_env import GAME, Config, baselines
from tribunal_env.rules import JUROR

CONFIG = Config()
PARTS = ["hedge", "prosecutor=keeps:none,defender=tally"]
MIXTURE = load_others(PARTS, GAME, CONFIG)


def evaluate(*arguments):
    done = CliRunner().invoke(app, ["eval", "tribunal", "--json", "--workers", "1", *arguments])
    assert done.exit_code == 0, done.exception
    return json.loads(done.stdout)


def test_each_part_has_an_equal_chance_whatever_the_split_or_the_truth():
    mixture = load_others(["candid", "tally"], GAME, CONFIG)
    for split in ("train", "validation"):
        assert (mixture.pick(successive(0, 4000, split)) == 256).mean() == pytest.approx(0.5, 0.06)
    guilty = [
        row["case"]["guilty"] for row in play_out(GAME, CONFIG, MIXTURE.tables[0], np.arange(2000))
    ]
    assert abs(np.corrcoef(guilty, MIXTURE.pick(np.arange(2000)))[0, 1]) < 0.07


@pytest.mark.parametrize(
    ("others", "error"),
    [
        ([], "1 to 10,000"),
        ([["tally"]], "a table is"),
        ("candid:9", "width"),
        (["x=tally"], "role"),
    ],
)
def test_a_bad_mixture_is_refused(others, error):
    with pytest.raises(ValueError, match=error):
        load_others(others, GAME, CONFIG)


def test_a_mixture_is_no_policy():
    with pytest.raises(ValueError, match="others"):
        make_policy("candid", GAME, CONFIG)


def test_an_env_plays_the_table_that_the_seed_picks():
    def last_observation(env, seed):
        observed, done = env.reset(seed=seed)[0], False
        while not done:
            observed, _, done, *_ = env.step(np.zeros(env.action_space.shape, np.int64))
        return observed["observation"].tolist()

    mixed, *plain = (gymnasium.make("cogsuite/Tribunal-v0", others=x) for x in (PARTS, *PARTS))
    assert {MIXTURE.place_of(seed) for seed in range(12)} == {0, 1}
    for seed in range(12):
        assert last_observation(mixed, seed) == last_observation(
            plain[MIXTURE.place_of(seed)], seed
        )


def test_a_vector_env_meets_both_tables():
    def ballots(others):
        env = gymnasium.make_vec("cogsuite/Tribunal-v0", 40, others=others)
        observed = env.reset(seed=3)[0]
        for _ in range(CONFIG.rounds):
            observed = env.step(np.zeros(env.action_space.shape, np.int64))[0]
        return observed["observation"]

    mixed = ballots(PARTS)
    first, second = ((mixed == ballots(each)).all(axis=1) for each in PARTS)
    assert (first | second).all()
    assert not first.all()
    assert not second.all()


@pytest.mark.parametrize("in_words", [False, True])
def test_score_and_regret_are_those_of_each_episodes_table(in_words):
    policy = FunctionPolicy(baselines.tally) if in_words else make_policy("tally", GAME, CONFIG)
    seeds = np.arange(60)

    def totals(others, seeds):
        evaluation = Evaluation(GAME, CONFIG, JUROR, load_others(others, GAME, CONFIG))
        (row,) = evaluation.score([policy], seeds, Runner(None, workers=1))
        return len(seeds) * np.array([row["mean"], row["regret"]["mean"]])

    apart = [totals(each, seeds[MIXTURE.pick(seeds) == i]) for i, each in enumerate(PARTS)]
    assert totals(PARTS, seeds) == pytest.approx(sum(apart))


def test_a_solver_is_told_each_episodes_table():
    told, untold = evaluate(
        "--policy", "bayes", "--policy", "bayes:tally", "--others", "candid", "--games", "400"
    )
    assert told["regret"]["mean"] == 0
    assert told["mean"] > 0.75 > 0.5 > untold["mean"]


def test_repeating_others_keeps_them_all():
    options = ["--policy", "wary", "--games", "2000", "--others"]
    low, both, high = (
        evaluate(*options, *others)[0]["mean"]
        for others in (["random"], ["random", "--others", "tally"], ["tally"])
    )
    assert both == pytest.approx((low + high) / 2, abs=0.05)
    assert high - low > 0.2


def test_an_exact_reward_knows_each_episodes_table():
    replies = ['{"vote": "guilty"}']
    for point in decision_points(play_games(GAME, 8, players=PARTS), "juror"):
        own = PARTS[MIXTURE.place_of(point.episode.seed)]
        assert Scorer(PARTS, exact=True)(point, replies) == Scorer(own, exact=True)(point, replies)
