"""An advocate's regret and a move's worth, against the solver's gains and against brute force."""

import functools
import json
from collections import defaultdict

import numpy as np
import pytest

from cogsuite import Scorer, decision_points, play_games
from cogsuite.evaluation import Evaluation
from cogsuite.evaluation.matches import play_matches
from cogsuite.evaluation.scoresheet import Match, Scoresheet
from cogsuite.play.batch import play_out
from cogsuite.play.others import load_others
from cogsuite.policies.names import make_policy
from cogsuite.policies.policy import FunctionPolicy
from cogsuite.runs.runner import Runner
from tests.tribunal_env.test_mixing import Erratic
from tests.tribunal_env.test_solver import (
    Rule,
    RuleOfTotals,
    assert_near,
    named,
    sceptic,
    show_nothing,
    simulated,
    tit_for_tat,
    trust_the_prosecutor,
)
from tribunal_env import GAME, Config
from tribunal_env.rules import CALL, DEFENDER, JUROR, PROSECUTOR, SIGNAL
from tribunal_env.solver import SOLVER, arguments, solve
from tribunal_env.solver.asking import conviction_chances, move_chances
from tribunal_env.solver.courts import SHOWS, SILENT_MOVES, GameSize, add_moves, views_of
from tribunal_env.solver.deals import deals, hands

TINY = Config.of("short-trial", cards=4)
SIGNALLED = Config(rounds=2, cards=4)
SMALL = Config(rounds=3, cards=6)
SIDES = pytest.mark.parametrize("side", [PROSECUTOR, DEFENDER])


def seated(side, advocate, opponent, jury):
    return [*[advocate, opponent][:: -1 if side else 1], jury]


def against(config, *names):
    return [named(name, config) for name in names]


# Each gives an opponent and a jury.
TABLES = {
    "merged": lambda: against(SMALL, "tally", "hedge"),
    "merged off the path": lambda: against(Config(rounds=2, cards=6), "hedge", "bayes:hedge"),
    "a jury that mixes": lambda: against(SMALL, "tally", "random"),
    "signals": lambda: [Rule(tit_for_tat, SIGNALLED), Rule(trust_the_prosecutor, SIGNALLED)],
    "all mix": lambda: [Erratic(1, TINY), Erratic(2, TINY)],
}
AT_EACH_TABLE = pytest.mark.parametrize("name", TABLES)


def stray(views, actions, luck):
    """Waits for a round, and sends signals that tell of its hand."""
    actions[views["round"] == 0, :CALL] = 0
    actions[:, SIGNAL] = (views["hand"][:, 0] + views["round"]) % 4


def every_game(table):
    """Each way that each deal can go, as far as the ballot, and its chance."""
    size, config = GameSize.of(table[JUROR]), table[JUROR].config
    every = deals(size.cards)
    games, chance = GAME.blank(config).repeat(len(every.weight)), every.weight / every.weight.sum()
    games["hand"][:, :JUROR] = hands(size.cards)[every.hands]
    games["court"]["dealt"] = games["hand"][:, :JUROR].sum(axis=2)
    for round_ in range(size.rounds):
        first, second = (
            move_chances(
                table[side], views_of(games["court"], round_, side, games["hand"][:, side])
            )
            for side in (PROSECUTOR, DEFENDER)
        )
        game, own = np.nonzero(first)
        pair, theirs = np.nonzero((second > 0)[game])
        game, own = game[pair], own[pair]
        games, chance = games[game], chance[game] * first[game, own] * second[game, theirs]
        for side, moves in enumerate((own, theirs)):
            add_moves(games["court"], round_, side, moves)
            games["hand"][:, side] -= SHOWS[moves]
        games["turn"] += 1
    return games, chance


@SIDES
@AT_EACH_TABLE
def test_summed_over_every_game_regret_is_the_solvers_gain(side, name):
    opponent, jury = TABLES[name]()
    config = jury.config
    for advocate in [
        Rule(stray, config),
        named("random" if config.cards == 4 else "hedge", config),
    ]:
        table = seated(side, advocate, opponent, jury)
        (games, chance), solution = every_game(table), solve(table)
        assert solution.exact[side]
        regrets = SOLVER.regret(side, table)(games, games["order"][:, side])
        assert chance @ regrets == pytest.approx(solution.gains[side], abs=1e-9)


@SIDES
@AT_EACH_TABLE
def test_eval_gives_the_gain_of_an_advocate_that_strays_and_none_for_the_best(side, name):
    opponent, jury = TABLES[name]()
    table = seated(side, Rule(stray, jury.config), opponent, jury)
    regrets, gain = simulated(table[side], side, table, 3000).regrets, solve(table).gains[side]
    assert regrets.min() >= 0
    assert regrets.mean() == pytest.approx(gain, abs=4 * regrets.std() / 3000**0.5 + 1e-9)
    best = simulated(named("best-response", jury.config), side, table, 500)
    assert best.regrets.tolist() == [0] * 500


@pytest.mark.slow
def test_in_the_standard_game_a_jury_is_told_the_advocate_as_solve_tells_it():
    table = [named("tally"), named("tally"), named("bayes")]
    outcomes = simulated(named("hedge"), DEFENDER, table)
    assert_near(outcomes.regrets, solve([table[0], named("hedge"), table[2]]).gains[DEFENDER])
    assert outcomes.regrets.var() < outcomes.scores.var()


def brute_force(side, opponent, jury):
    """(a record, its round, the unshown cards, the opponent's by weight) -> each move's worth."""
    size = GameSize.of(jury)

    def worths(court, round_, hand, others):
        replies = defaultdict(dict)
        for held, weight in others.items():
            (chances,) = move_chances(opponent, views_of(court, round_, 1 - side, held))
            for reply in np.flatnonzero(chances):
                replies[reply][tuple(held - SHOWS[reply])] = weight * chances[reply]
        found = defaultdict(float)
        for move in np.flatnonzero((SHOWS[: size.moves] <= hand).all(axis=1)):
            for reply, left in replies.items():
                after = court.copy()
                add_moves(after, round_, side, np.array([move]))
                add_moves(after, round_, 1 - side, np.array([reply]))
                if round_ + 1 < size.rounds:
                    score = max(worths(after, round_ + 1, hand - SHOWS[move], left).values())
                else:
                    (convicts,) = conviction_chances(jury, views_of(after, size.rounds, JUROR))
                    score = (2 * convicts - 1) * (-1 if side else 1)
                found[move] += score * sum(left.values()) / sum(others.values())
        return found

    return worths


def showing(point, move):
    cards, ids = SHOWS[move].copy(), []
    classes = point.episode.state["case"]["class"][0]
    for card in point.view.hand:
        if cards[its := classes[int(card.id[1:]) - 1]]:
            cards[its] -= 1
            ids.append(card.id)
    return json.dumps({"introduce": ids, "argument": "Hear me out."})


@SIDES
def test_a_reply_earns_its_worth_with_best_play_afterwards(side):
    opponent, jury = against(TINY, "random", "bayes:tally")
    players = dict(zip(GAME.roles, seated(side, "tally", opponent, jury), strict=True))
    scorer, every, spreads = Scorer(players, exact=True), deals(TINY.cards), []
    tables = play_games(GAME, 10, players, **TINY.model_dump())
    for point in list(decision_points(tables, [GAME.roles[side]]))[::2]:
        state, dealt = point.episode.state, hands(TINY.cards)[every.hands]
        hand = state["hand"][0, side]
        alike = (dealt[:, side] == hand).all(axis=1)
        others = dict(zip(map(tuple, dealt[alike, 1 - side]), every.weight[alike], strict=True))
        worths = brute_force(side, opponent, jury)(state["court"], 0, hand, others)
        *legal, garbage = scorer(point, [*(showing(point, move) for move in worths), "hmm"])
        assert [each.reward for each in legal] == pytest.approx(list(worths.values()))
        assert garbage.refusal
        assert garbage.reward < -1
        spreads.append(np.ptp(list(worths.values())))
    assert max(spreads) > 0.1


def test_rewards_differ_by_what_each_move_gave_up_in_every_round():
    config = Config(rounds=3, cards=6, signals=False)
    players, lost = {"prosecutor": "random", "juror": "bayes:tally"}, []
    appraiser = arguments.appraiser(PROSECUTOR, against(config, "random", "tally", "bayes:tally"))
    scorer = Scorer(players, exact=True)
    for table in play_games(GAME, 20, players, **config.model_dump()):
        moves = (each.move for each in table.history if each.seat == table.episode.order[0])
        gave_up = []
        for point, move in zip(decision_points([table], ["prosecutor"]), moves, strict=True):
            hand = point.episode.state["hand"][0, PROSECUTOR]
            legal = np.flatnonzero((SHOWS[:SILENT_MOVES] <= hand).all(axis=1))
            own, *rest = scorer(point, [table.as_reply(move), *(showing(point, x) for x in legal)])
            gave_up.append(max(rest).reward - own.reward)
        lost.append(appraiser.losses(table.episode.state)[0])
        assert gave_up == pytest.approx(lost[-1])
    assert np.min(lost) == 0 < np.max(lost, axis=0)[[0, -1]].min()


def in_words(policy):
    return FunctionPolicy(lambda view: policy.move(view, 0))


def test_an_advocate_in_words_has_the_same_regret():
    table, hedge = against(SMALL, "tally", "tally", "bayes:tally"), named("hedge", SMALL)
    regrets = simulated(hedge, DEFENDER, table, 40).regrets
    assert regrets.any()
    assert simulated(in_words(hedge), DEFENDER, table, 40).regrets.tolist() == regrets.tolist()


def test_each_game_of_a_mixture_has_its_own_tables_regret():
    names, seeds = ["juror=bayes:tally", "hedge"], np.arange(300)

    def regrets(others):
        evaluation = Evaluation(GAME, SMALL, PROSECUTOR, load_others(others, GAME, SMALL))
        return evaluation.run(named("random", SMALL), seeds).regrets

    picked, alone = load_others(names, GAME, SMALL).pick(seeds), list(map(regrets, names))
    assert alone[0].tolist() != alone[1].tolist()
    assert regrets(names).tolist() == np.choose(picked, alone).tolist()


def test_in_any_role_each_game_has_that_of_the_role_dealt():
    table, hedge = against(SMALL, "tally", "tally", "bayes:tally"), named("hedge", SMALL)
    dealt = simulated(hedge, None, table, 200)
    by_role = [simulated(hedge, role, table, 200).regrets for role in range(JUROR + 1)]
    assert dealt.regrets.tolist() == np.choose(dealt.roles, by_role).tolist()


@pytest.mark.parametrize(
    ("config", "others"),
    [
        (Config(rounds=2, closing_whispers=True), "tally"),
        (Config.of("witnesses"), "tally"),
        (Config(), "defender=random"),
        (Config(), "juror=self-play"),
    ],
)
def test_it_is_unknown_where_the_best_response_is_not_exact(config, others):
    evaluation = Evaluation(GAME, config, PROSECUTOR, load_others(others, GAME, config))
    assert evaluation.run(make_policy("tally", GAME, config), np.arange(4)).regrets is None


@pytest.mark.parametrize("role", [DEFENDER, JUROR])
def test_it_is_unknown_beside_a_player_in_words(role):
    table = against(SMALL, "tally", "tally", "tally")
    table[role] = in_words(table[role])
    assert simulated(table[PROSECUTOR], PROSECUTOR, table, 2).regrets is None


def test_it_is_unknown_if_the_opponent_could_not_have_played_so():
    table = against(SMALL, "tally", "tally", "tally")
    games = play_out(GAME, SMALL, against(SMALL, "tally", "random", "tally"), np.arange(20))
    assert SOLVER.regret(PROSECUTOR, table)(games, games["order"][:, PROSECUTOR]) is None
    assert SOLVER.regret(DEFENDER, table)(games, games["order"][:, DEFENDER]).any()


def test_a_large_tree_is_built_only_for_an_advocate_in_words(monkeypatch):
    monkeypatch.setattr(arguments, "QUICK_EDGES", 1000)
    table = against(SMALL, "tally", "tally", "tally")
    assert simulated(table[0], PROSECUTOR, table, 2).regrets is None
    assert simulated(in_words(table[0]), PROSECUTOR, table, 2).regrets.tolist() == [0, 0]


def test_the_arena_solves_a_table_only_for_an_advocate_in_words():
    table = against(SMALL, "tally", "tally", "tally")
    evaluation = Evaluation(GAME, SMALL, DEFENDER, table)
    advocates = table[DEFENDER], in_words(table[DEFENDER])
    lineups = {Match(i): evaluation.lineup(each, "tally-v1") for i, each in enumerate(advocates)}
    sheet = Scoresheet(lineups, 2)
    play_matches(lineups, np.arange(2), sheet, Runner())
    assert sheet.of_policy(0).regrets is None
    assert sheet.of_policy(1).regrets.tolist() == [0, 0]


def test_a_slow_jury_is_not_asked_about_every_record():
    table = [*against(SMALL, "tally", "tally"), RuleOfTotals(sceptic, SMALL)]
    table[JUROR].default_episodes = 20
    assert simulated(table[0], PROSECUTOR, table, 2).regrets is None


def test_a_table_is_solved_once_unless_one_of_its_players_may_change():
    table = against(SMALL, "tally", "tally", "tally")
    assert arguments.appraiser(PROSECUTOR, table) is arguments.appraiser(PROSECUTOR, table)
    table[JUROR] = learner = RuleOfTotals(show_nothing, SMALL)  # which votes as `tally` does
    regrets = functools.partial(simulated, table[0], PROSECUTOR, table, 200)
    assert not regrets().regrets.any()
    learner.amend = sceptic
    assert regrets().regrets.any()
