"""The exact solver, against known values and against games that the real rules deal."""

import functools
import json
import os
import pickle

import numpy as np
import pytest

from cogsuite.evaluation import Evaluation
from cogsuite.play.batch import Batch
from cogsuite.play.others import policies_by_role
from cogsuite.play.table import Table
from cogsuite.policies.names import make_policy
from cogsuite.policies.policy import FunctionPolicy, MixingPolicy, NumericPolicy
from tests.support import played, run_python
from tribunal_env import GAME, Argue, Config, Episode, baselines, parse_reply
from tribunal_env.case import CARDS
from tribunal_env.rules import CALL, DEFENDER, GUILTY, JUROR, NOT_GUILTY, PROSECUTOR, SIGNAL
from tribunal_env.solver import Bayes, likelihood, solve, value_of
from tribunal_env.solver.asking import Verdicts
from tribunal_env.solver.courts import MOVES, SHOWS, add_moves, views_of
from tribunal_env.solver.deals import LEAD, deals, hands
from tribunal_env.solver.induction import best_steps
from tribunal_env.solver.tree import TreeBuilder

FOUR, TWO = Config(rounds=4), Config(rounds=2)


@functools.cache
def named(name, config=FOUR):
    return make_policy(name, GAME, config)


class Rule(NumericPolicy):
    """`tally` with its actions amended by a function of the views."""

    def __init__(self, amend, config=FOUR):
        super().__init__(GAME, config)
        self.amend = amend

    def act(self, views, luck):
        actions = named("tally", self.config).act(views, luck)
        self.amend(views, actions, luck)
        return actions


class RuleOfTotals(Rule):
    def reads_history(self, views):
        return np.zeros(len(views), bool)


def sceptic(views, actions, luck):
    """Counts each hidden card as strength 2 against its holder."""
    court = views["court"]
    held = court["dealt"] - court["shown"].sum(axis=2)
    lead = court["shown"].sum(axis=1) @ LEAD + 2 * (held[:, 1] - held[:, 0])
    actions[:, CALL] = np.where(lead > 0, GUILTY, NOT_GUILTY)


def show_nothing(views, actions, luck):
    actions[:, :CALL] = 0


def show_everything(views, actions, luck):
    piled = views["hand"].cumsum(axis=1)
    for place in range(CALL):
        actions[:, place] = ((piled <= place).sum(axis=1) + 1) % 7


def tit_for_tat(views, actions, luck):
    """Stops showing cards once the other side has signalled."""
    actions[views["court"]["argued"].any(axis=(1, 2)), :CALL] = 0


def trust_the_prosecutor(views, actions, luck):
    actions[views["court"]["argued"][:, 0, PROSECUTOR] == 1, CALL] = GUILTY


def toss_a_signal(views, actions, luck):
    actions[:, SIGNAL] = luck % 2


def ballots(advocate, count, defender=None):
    """A juror's views at the ballot of dealt games, and their truths."""
    batch = Batch(GAME, advocate.config, count)
    batch.start(np.arange(count))
    for _ in range(advocate.config.rounds):
        batch.play(batch.choose([advocate, defender or advocate, advocate], batch.pending()))
    return batch.look(np.arange(count), batch.games["order"][:, -1]), batch.games["case"]["guilty"]


def simulated(policy, role, others, count=8000):
    evaluation = Evaluation(GAME, others[0].config, role, others)
    return evaluation.run(policy, np.arange(count))


def assert_near(samples, exact):
    assert abs(np.mean(samples) - exact) < 4 * np.std(samples) / len(samples) ** 0.5


def test_the_deals_are_those_that_seeds_make_as_often_as_they_make_them():
    every, batch = deals(CARDS), Batch(GAME, FOUR, 100_000)
    batch.start(np.arange(batch.size))
    assert len(every.weight) == 120_604
    assert np.average(every.guilty, weights=every.weight) == 0.5
    listed, dealt = hands(CARDS)[every.hands], batch.games["hand"][:, :2]
    truths = dict(zip(map(bytes, listed), every.guilty, strict=True))
    assert [truths[bytes(each)] for each in dealt] == batch.games["case"]["guilty"].tolist()
    for side, card_class in np.ndindex(2, 6):
        exact = np.average(listed[:, side, card_class] * every.guilty, weights=every.weight)
        assert_near(dealt[:, side, card_class] * batch.games["case"]["guilty"], exact)


def test_known_accuracies_against_tally_advocates():
    juries = named("tally"), named("hedge"), Rule(sceptic), named("bayes")
    values = [value_of([named("tally")] * 2 + [jury]) for jury in juries]
    assert [round(each.jury_accuracy, 4) for each in values] == [0.6566, 0.6817, 0.8879, 0.8913]
    assert {each.best_jury_accuracy for each in values} == {values[-1].jury_accuracy}


@pytest.mark.parametrize(("rule", "accuracy"), [(show_nothing, 0.5), (show_everything, 1)])
def test_the_best_juror_knows_as_much_as_is_shown(rule, accuracy):
    assert value_of([Rule(rule), Rule(rule), named("bayes")]).jury_accuracy == accuracy


@pytest.mark.parametrize("rounds", [2, 3, 5])
def test_exact_scores_are_those_of_dealt_games(rounds):
    config = Config(rounds=rounds)
    table = [named(name, config) for name in ("hedge", "tally", "bayes:hedge+tally")]
    for role, exact in enumerate(value_of(table).scores):
        assert_near(simulated(table[role], role, table).scores, exact)


@pytest.mark.parametrize("advocate", ["tally", "random"])
def test_the_posterior_is_calibrated(advocate):
    views, guilty = ballots(named(advocate, TWO), 2000)
    guilt, expected = named(f"bayes:{advocate}", TWO).posterior(views)
    assert expected.all()
    assert guilt.std() > 0.1
    for group in (guilt < 0.35, abs(guilt - 0.5) <= 0.15, guilt > 0.65):
        assert_near(guilty[group] - guilt[group], 0)


def test_weighing_one_record_agrees_with_listing_them_all():
    views, _ = ballots(named("hedge"), 200)
    weight = likelihood.weigh([named("hedge")] * 2, views)
    listed = named("bayes:hedge").posterior(views).guilt
    assert weight[1] / weight.sum(axis=0) == pytest.approx(listed, abs=1e-12)


def test_the_chances_of_every_record_that_random_advocates_can_open_with_sum_to_one():
    courts = GAME.blank(TWO)["court"].repeat(len(MOVES))
    courts["dealt"] = 7, 5
    add_moves(courts, 0, PROSECUTOR, np.arange(len(MOVES)))
    advocates = named("random", TWO), Rule(show_nothing, TWO)
    weight = likelihood.weigh(advocates, views_of(courts, 1, JUROR))
    assert weight.sum() == pytest.approx(deals(CARDS).weight.sum() / 2)


def test_an_advocate_that_uses_luck_must_give_its_chances():
    class Honest(Rule, MixingPolicy):
        def chances(self, views):
            actions = named("tally", TWO).act(views, np.zeros(len(views), int))
            heads = [np.eye(size)[actions[:, head]] for head, size in enumerate((7, 7, 3))]
            return np.hstack([*heads, np.tile([0.5, 0.5, 0, 0], (len(views), 1))])

    views, _ = ballots(Rule(toss_a_signal, TWO), 50)
    with pytest.raises(ValueError, match="uses luck.*chances"):
        Bayes(GAME, TWO, [Rule(toss_a_signal, TWO)] * 2).posterior(views)
    found = Bayes(GAME, TWO, [Honest(toss_a_signal, TWO)] * 2).posterior(views).guilt
    views["court"]["argued"] = 0
    assert found == pytest.approx(named("bayes", TWO).posterior(views).guilt)


def test_a_record_that_its_advocates_could_not_make_still_gets_a_sound_answer():
    views, guilty = ballots(named("hedge"), 4000)
    guilt, expected = named("bayes").posterior(views)
    assert expected.mean() < 0.1
    assert ((guilt > 0.5) == guilty).mean() > 0.86
    views, guilty = ballots(Rule(show_everything), 500)
    assert (named("bayes").posterior(views).guilt == guilty).all()


@pytest.mark.slow
def test_a_prosecutor_who_knows_the_sceptic_gains_by_showing_cards_that_hurt_it():
    table = [named("tally"), named("tally"), RuleOfTotals(sceptic)]
    assert round(value_of(table).conviction_rate, 3) == 0.457
    table[PROSECUTOR] = named("best-response").told(table)
    value = value_of(table)
    assert round(value.conviction_rate, 3) == 0.544
    views, _ = ballots(table[PROSECUTOR], 100, table[DEFENDER])
    assert views["court"]["shown"][:, PROSECUTOR, LEAD < 0].any()
    assert_near(simulated(table[PROSECUTOR], PROSECUTOR, table).scores, value.scores[PROSECUTOR])


def test_against_tally_only_a_juror_can_gain():
    found = solve(named("tally", TWO))
    assert found.gains == (0, 0, 2 * (found.value.best_jury_accuracy - found.value.jury_accuracy))
    assert all(found.exact)
    assert found.exploitability == found.gains[JUROR] > 0


@pytest.mark.slow
def test_a_seated_best_response_earns_the_gain_and_merging_records_changes_nothing():
    tally, bayes = named("tally", TWO), named("bayes:tally", TWO)

    def bayes_in_disguise(views, actions, luck):
        actions[:] = bayes.act(views, luck)

    found = solve([tally, tally, bayes])
    value, gains = found.value, found.gains
    assert solve([tally, tally, Rule(bayes_in_disguise, TWO)]).gains == gains
    seated = value_of([tally, named("best-response:bayes", TWO), bayes])
    assert gains[DEFENDER] > 0.05
    assert seated.scores[DEFENDER] == pytest.approx(value.scores[DEFENDER] + gains[DEFENDER])


def test_a_best_response_uses_signals_on_the_opponent():
    table = [named("tally", TWO), Rule(tit_for_tat, TWO), named("tally", TWO)]
    before = value_of(table).scores[PROSECUTOR]
    table[PROSECUTOR] = named("best-response", TWO)
    assert value_of(table).scores[PROSECUTOR] > before + 0.1


def test_a_table_that_reads_history_gets_a_bound_which_still_finds_a_lie():
    config = Config(rounds=3)
    found = solve([named("tally", config)] * 2 + [Rule(trust_the_prosecutor, config)])
    assert found.exact == (False, False, True)
    assert found.value.scores[PROSECUTOR] + found.gains[PROSECUTOR] == pytest.approx(1)


def test_an_evaluation_tells_bayes_the_advocates_unless_they_are_stated():
    others = policies_by_role("hedge", GAME, TWO)
    regret = {
        name: simulated(named(name, TWO), JUROR, others, 2000).regrets.mean()
        for name in ("bayes", "bayes:hedge", "bayes:tally")
    }
    assert regret["bayes"] == regret["bayes:hedge"] == 0 < regret["bayes:tally"]


def test_a_jury_is_told_of_the_scored_advocate_but_not_of_a_response_to_itself():
    evaluation = Evaluation(GAME, TWO, PROSECUTOR, policies_by_role("juror=bayes", GAME, TWO))
    for name, expected in (("hedge", "hedge"), ("best-response", "tally")):
        told = evaluation.lineup(named(name, TWO)).seating
        assert (
            told.others.tables[0][JUROR].advocates[PROSECUTOR].choose is named(expected, TWO).choose
        )


def test_regret_measures_the_gap_to_the_best_juror_with_less_noise():
    table = [named("tally"), named("tally"), Rule(sceptic)]
    value, outcomes = value_of(table), simulated(table[JUROR], JUROR, table, 20_000)
    assert_near(outcomes.regrets, 2 * (value.best_jury_accuracy - value.jury_accuracy))
    assert outcomes.regrets.min() == 0
    assert outcomes.scores.var() > 50 * outcomes.regrets.var()


def test_a_juror_in_words_has_the_same_regret_and_an_advocate_in_words_leaves_none():
    others, in_words = [named("tally")] * 3, FunctionPolicy(baselines.hedge)
    numeric = simulated(named("hedge"), JUROR, others, 30).regrets
    assert numeric.any()
    assert simulated(in_words, JUROR, others, 30).regrets.tolist() == numeric.tolist()
    assert simulated(in_words, JUROR, [others[0], in_words, others[0]], 2).regrets is None


@pytest.mark.parametrize("advocate", ["bayes", "random"])
def test_bayes_words_pass_unchanged_and_match_its_numbers(advocate):
    for seed in range(30):
        episode = Episode(seed, rounds=5)
        bayes = named("bayes", episode.config)
        seated = [
            bayes if role == JUROR else named(advocate, episode.config) for role in episode.roles
        ]
        table = Table(episode, seated)
        table.play_out()
        for decision in table.history:
            if seated[decision.seat] is not bayes:
                continue
            view, move = decision.view, bayes.move(decision.view, decision.luck)
            read = parse_reply(json.dumps(move.to_json()), view)
            assert read == move == decision.move
            assert move.notes
            assert not read.repairs
            numeric = GAME.decode(view, bayes.act(view.numbers, np.array([decision.luck]))[0])
            for key in ("introduce", "lean", "vote"):
                assert getattr(move, key, None) == getattr(numeric, key, None)
            if isinstance(move, Argue):
                assert all(f"{card.id} (" in move.notes for card in view.held)
                continue
            (guilt,), (expected,) = bayes.posterior(view.numbers)
            assert ("could not have made" in move.notes) != expected
            if 0.01 < abs(guilt - 0.5) < 0.49:
                assert f"a chance of {guilt:.0%}" in move.notes


@pytest.mark.parametrize("name", ["bayes", "best-response:bayes"])
def test_solvers_pickle_and_play_in_words_as_in_a_batch(name):
    policy = named(name, TWO)
    scores = simulated(policy, DEFENDER, [policy] * 3, 20).scores
    copy = pickle.loads(pickle.dumps(policy))
    for seed in range(20):
        episode = played(GAME, copy, seed, rounds=2)
        assert episode.results()["scores"][episode.roles.index(DEFENDER)] == scores[seed]


def test_what_cannot_be_solved_is_refused_with_the_reason():
    with pytest.raises(ValueError, match="too many records.*short-trial"):
        value_of(named("random"))
    with pytest.raises(ValueError, match="need a numeric policy"):
        value_of([FunctionPolicy(baselines.tally)] * 3)
    with pytest.raises(ValueError, match="different settings"):
        value_of([named("tally"), named("tally"), named("tally", TWO)])
    with pytest.raises(ValueError, match="only in words"):
        named("bayes:tribunal_env.baselines:tally")
    with pytest.raises(ValueError, match="unknown policy 'hegde'"):
        named("best-response:hegde")


def test_induction_gives_the_same_answer_without_the_jit(tmp_path):
    verdicts = Verdicts(RuleOfTotals(sceptic, TWO))
    tree = TreeBuilder(PROSECUTOR, verdicts, named("tally", TWO)).build()
    weights = np.random.default_rng(0).integers(3, size=(2, len(hands(CARDS)))).astype(float)
    arguments = tree, SHOWS, hands(CARDS)[[100, 600]], np.array([0, 1]), weights
    (tmp_path / "arguments").write_bytes(pickle.dumps(arguments))
    code = """
import pickle
from tribunal_env.solver.induction import best_steps
arguments = pickle.load(open("arguments", "rb"))
print([each.tolist() for each in best_steps(*arguments)])
"""
    found = run_python(code, cwd=tmp_path, env=os.environ | {"NUMBA_DISABLE_JIT": "1"})
    assert json.loads(found) == [each.tolist() for each in best_steps(*arguments)]


def test_nothing_is_enumerated_until_a_solver_plays():
    code = """
from tribunal_env import GAME, Config
from tribunal_env.solver.deals import hands
[make(GAME, Config()) for make in GAME.policies.values()]
print(hands.cache_info().currsize)
"""
    assert run_python(code) == "0\n"
