"""No figure is exact for a policy whose answers change with the call or with the batch."""

import numpy as np
import pytest

from cogsuite import seat
from cogsuite.evaluation import Evaluation
from cogsuite.policies.names import make_policy
from cogsuite.policies.policy import MixingPolicy, NumericPolicy
from tribunal_env import GAME, Config
from tribunal_env.rules import DEFENDER, JUROR, PROSECUTOR
from tribunal_env.solver import Bayes, solve

CONFIG = Config.of("short-trial", cards=6)
TALLY = make_policy("tally", GAME, CONFIG)


def steady(values, rng):
    return values


def dropout(values, rng):
    return values * (rng.random(values.shape) > 0.1)


def batch_norm(values, rng):
    return values - values.mean(axis=0)


def same_noise_each_call(values, rng):
    return dropout(values, np.random.default_rng(0))


def rounding(values, rng):
    """Worse than float32's, and different for each size of batch."""
    return values + np.random.default_rng(len(values)).normal(0, 1e-6, values.shape)


class Soft(MixingPolicy):
    def __init__(self, layer):
        super().__init__(GAME, CONFIG)
        self.layer, self.rng = layer, np.random.default_rng(0)
        self.weight = self.rng.normal(size=(self.encoding.size, self.encoding.mask_size))

    def chances(self, views):
        seen = self.observe(views)
        logits = self.layer(seen["observation"], self.rng) @ self.weight
        return self.encoding.normalised(np.exp(logits) * seen["action_mask"])


class Greedy(NumericPolicy):
    def __init__(self, layer):
        super().__init__(GAME, CONFIG)
        self.soft = Soft(layer)

    def act(self, views, luck):
        heads = np.split(self.soft.chances(views), self.encoding.starts[1:], axis=1)
        return np.stack([head.argmax(axis=1) for head in heads], axis=1)


def table(policy, role):
    return [policy if each == role else TALLY for each in (PROSECUTOR, DEFENDER, JUROR)]


kinds = pytest.mark.parametrize("kind", [Soft, Greedy])
faults = pytest.mark.parametrize(
    ("layer", "cause"),
    [(dropout, "two answers"), (batch_norm, "another batch"), (same_noise_each_call, "batch")],
)


@kinds
@faults
@pytest.mark.parametrize("role", [PROSECUTOR, JUROR])
def test_solve_refuses_it(kind, layer, cause, role):
    with pytest.raises(ValueError, match=f"{kind.__name__} .*{cause}"):
        solve(table(kind(layer), role))


@kinds
@faults
def test_the_solvers_refuse_it_and_a_juror_beside_it_has_no_regret(kind, layer, cause):
    policy, seeds = kind(layer), np.arange(50)
    beside = Evaluation(GAME, CONFIG, JUROR, table(policy, PROSECUTOR))
    assert beside.run(TALLY, seeds).regrets is None
    with pytest.raises(ValueError, match=cause):
        beside.run(make_policy("bayes", GAME, CONFIG), seeds)
    with pytest.raises(ValueError, match=cause):
        seat(GAME, CONFIG, {"juror": Bayes(GAME, CONFIG, [policy] * 2)}).deal(0).play_out()
    for role in PROSECUTOR, JUROR:
        facing = Evaluation(GAME, CONFIG, DEFENDER, table(policy, role))
        with pytest.raises(ValueError, match=cause):
            facing.run(make_policy("best-response", GAME, CONFIG), seeds)


@kinds
def test_rounding_is_no_fault(kind):
    rounded, exact = solve(kind(rounding)), solve(kind(steady))
    assert all(rounded.exact)
    assert rounded.exploitability == pytest.approx(exact.exploitability, abs=1e-4)
