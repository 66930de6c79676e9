"""The tree against games that the kernels deal and play."""

from collections import Counter

import numpy as np
import pytest
from scipy.stats import chisquare

from cogsuite import Batch
from cogsuite.core.game_tree import CHANCE, NOBODY
from tribunal_env import GAME, Config
from tribunal_env.rules import CALL, DEFENDER, GUILTY, JUROR, NOT_GUILTY, PROSECUTOR, SIDES
from tribunal_env.solver.courts import MOVES, SHOWS

SMALL = Config.of("short-trial", cards=4)
CONFIGS = [SMALL, Config.of("short-trial"), Config.of(), Config(rounds=5, cards=8)]


def dealt(config, games):
    tree, batch = GAME.tree(GAME, config), Batch(GAME, config, games)
    batch.start(np.arange(games))
    rows = {hand: row for row, hand in enumerate(tree.hands)}
    held = batch.games["hand"][:, :SIDES].tolist()
    return tree, batch, [tuple(rows[tuple(each)] for each in both) for both in held]


def views_in(batch, role):
    return batch.look(np.arange(batch.size), batch.games["order"][:, role])


def tree_views(tree, paths, player):
    return np.concatenate([tree.view(path, player) for path in paths])


def moves_that_play_as_named(batch, side):
    """`[game, move]`: whether the kernels show just that move's cards, and carry its signal."""
    before, rows, found = batch.games.copy(), np.arange(batch.size), []
    for move, shows in zip(MOVES, SHOWS, strict=True):
        actions = np.zeros((batch.size, GAME.seats, len(move)), np.int8)
        actions[rows, before["order"][:, side]] = move
        batch.play(actions)
        court, at = batch.games["court"], (rows, before["turn"], side)
        found.append(
            (court["shown_by_round"][at] == shows).all(axis=1) & (court["argued"][at] == move[-1])
        )
        batch.games[:] = before
    return np.transpose(found)


@pytest.mark.parametrize("config", CONFIGS, ids=str)
def test_moves_views_and_payoffs_are_the_kernels(config):
    (tree, batch, paths), rng = dealt(config, 40), np.random.default_rng(0)
    rows, order = np.arange(batch.size), batch.games["order"].copy()
    for _ in range(config.rounds):
        actions = np.zeros((batch.size, GAME.seats, MOVES.shape[1]), np.int8)
        for side in range(SIDES):
            assert {tree.player(path) for path in paths} == {side}
            assert (tree_views(tree, paths, side) == views_in(batch, side)).all()
            legal = [np.flatnonzero(x).tolist() for x in moves_that_play_as_named(batch, side)]
            assert [[*tree.legal(path)] for path in paths] == legal
            assert [[*np.flatnonzero(x)] for x in tree.legal_in(views_in(batch, side))] == legal
            moves = [rng.choice(each) for each in legal]
            actions[rows, order[:, side]] = MOVES[moves]
            paths = [(*path, move) for path, move in zip(paths, moves, strict=True)]
        batch.play(actions)

    assert (tree_views(tree, paths, JUROR) == views_in(batch, JUROR)).all()
    votes = [rng.choice(tree.legal(path)) for path in paths]
    calls = [GUILTY if tree.name(JUROR, each) == "guilty" else NOT_GUILTY for each in votes]
    actions[:] = 0
    actions[..., CALL] = np.array(calls)[:, None]
    batch.play(actions)
    paths = [(*path, vote) for path, vote in zip(paths, votes, strict=True)]
    assert {tree.player(path) for path in paths} == {NOBODY}
    scores = np.take_along_axis(batch.games["score"], order[:, : JUROR + 1], axis=1)
    assert [[*tree.payoffs(path)] for path in paths] == scores.tolist()
    for role in range(JUROR + 1):
        assert (tree_views(tree, paths, role) == views_in(batch, role)).all()


def test_chance_deals_as_the_kernels_do():
    tree, _, paths = dealt(SMALL, 100_000)
    chances = {
        (first, second): odds * then
        for first, odds in tree.odds(()).items()
        for second, then in tree.odds((first,)).items()
    }
    counts = Counter(paths)
    assert counts.keys() == chances.keys()
    expected = [len(paths) * each for each in chances.values()]
    assert chisquare([counts[each] for each in chances], expected).pvalue > 0.01


def random_decisions(tree, games):
    rng = np.random.default_rng(0)
    for _ in range(games):
        path = ()
        while (player := tree.player(path)) != NOBODY:
            if player != CHANCE:
                yield path, player
            path += (int(rng.choice([*tree.legal(path)])),)


def test_an_information_sets_name_tells_just_what_the_view_does():
    tree = GAME.tree(GAME, SMALL)
    nodes = [*random_decisions(tree, 2000)]
    pairs = {((node[1], tree.knows(*node)), tree.view(*node).tobytes()) for node in nodes}
    names, views = zip(*pairs, strict=True)
    assert len(set(names)) == len(set(views)) == len(pairs) < len(nodes)


def test_only_the_prosecutor_knows_its_move_before_the_defender_has_answered():
    tree = GAME.tree(GAME, Config.of())
    path, _ = next(random_decisions(tree, 1))
    after = [(*path, move) for move in tree.legal(path)]
    for player, kinds in {PROSECUTOR: len(after), DEFENDER: 1, JUROR: 1}.items():
        assert len({tree.knows(each, player) for each in after}) == kinds
        assert len({tree.view(each, player).tobytes() for each in after}) == kinds


@pytest.mark.parametrize("otherwise", [False, True])
@pytest.mark.parametrize("config", CONFIGS, ids=str)
def test_a_view_leads_back_to_a_legal_node_of_its_information_set(config, otherwise):
    tree = GAME.tree(GAME, config)
    nodes = [*random_decisions(tree, 60)]
    found = tree.paths_to(np.concatenate([tree.view(*each) for each in nodes]), otherwise)
    for (path, player), other in zip(nodes, found, strict=True):
        assert all(action in tree.legal(other[:at]) for at, action in enumerate(other))
        assert (tree.player(other), tree.knows(other, player)) == (player, tree.knows(path, player))


def test_a_hand_that_is_never_dealt_leads_to_no_node():
    tree = GAME.tree(GAME, SMALL)
    views = tree_views(tree, [(hand, 0) for hand in range(tree.outcomes)], PROSECUTOR)
    found = {hand for hand, path in enumerate(tree.paths_to(views)) if path}
    assert found == tree.odds(()).keys()
    assert len(found) < tree.outcomes
