"""`search`: its strength, its variety, its rewrites and its words."""

import json
import os
import pickle
import re

import numpy as np
import pytest

from chorus_env import GAME, Config, Episode, Move, baselines, parse_reply, score_piece
from chorus_env.annealing import PIECE, anneal
from chorus_env.solver import Search
from cogsuite.evaluation import Evaluation
from cogsuite.play.batch import Batch
from cogsuite.play.others import policies_by_role
from cogsuite.play.table import Table
from cogsuite.policies.names import make_policy
from tests.support import played, run_python


def quartet(policy, seeds):
    """The finished `grid[bar, voice, step]` of each seed."""
    batch = Batch(GAME, policy.config, len(seeds))
    batch.start(np.array(seeds))
    for _ in range(policy.config.bars):
        batch.play(batch.choose([policy] * GAME.seats, batch.pending()))
    return batch.games["song"]["grid"]


def test_beside_three_arpeggio_it_earns_what_annealing_a_whole_part_does():
    config = Config()
    search, others = make_policy("search", GAME, config), policies_by_role(None, GAME, config)
    by_voice = [
        Evaluation(GAME, config, voice, others).run(search, np.arange(6)).scores.mean()
        for voice in range(4)
    ]
    assert np.mean(by_voice) >= 16.5


@pytest.mark.parametrize(
    ("name", "settings"), [("search-piece", {}), ("search", {"reward": "piece"})]
)
def test_four_playing_for_the_piece_reach_95(name, settings):
    assert played(GAME, name, len(name), **settings).results()["piece"] >= 95


def test_four_playing_for_credit_do_not_trip_over_each_other():
    results = played(GAME, "search").results()
    assert results["piece"] > 90
    assert min(results["scores"]) > 0


@pytest.mark.parametrize("for_piece", [False, True])
def test_seeds_that_deal_the_same_song_give_different_pieces(for_piece):
    batch = Batch(GAME, Config(bars=4), 4000)
    batch.start(np.arange(batch.size))
    twins = np.flatnonzero(batch.games["song"] == batch.games["song"][0])
    grids = quartet(Search(GAME, batch.config, for_piece=for_piece, tries=300), twins)
    assert len(set(map(bytes, grids))) == len(twins) > 3


@pytest.mark.parametrize("aim", [PIECE, 2])
def test_annealing_returns_the_metrics_own_figure_and_touches_only_its_bar(aim):
    song = played(GAME).state["song"][0]
    before, grid, mode = song["grid"], song["grid"].copy(), int(song["mode"])
    worth = anneal(grid, song, 8, 5, np.array([2]), aim, 500, 7)
    old, new = (score_piece(each[:8].swapaxes(0, 1), mode) for each in (before, grid))
    assert worth == (new.piece if aim == PIECE else new.credits[aim])
    assert new.piece > old.piece
    assert np.argwhere((grid != before).any(axis=2)).tolist() == [[5, 2]]


def test_it_rewrites_a_bad_bar_and_the_credit_it_notes_is_what_it_gets():
    episode = Episode(5)
    search = make_policy("search", GAME, episode.config)
    moves = []
    while episode.turn < 4:
        spoiled = Move(0, (0, 13) * 8)
        moves.append(search.move(episode.view(0), 1) if episode.turn else spoiled)
        others = {seat: baselines.arpeggio(episode.view(seat)) for seat in (1, 2, 3)}
        episode.play({0: moves[-1], **others})
        if episode.turn > 1:
            best = max(map(float, re.findall(r"-?\d+\.\d\d", moves[-1].notes)))
            assert episode.view(0).credit == pytest.approx(best, abs=0.005)
    rewrites = [move for move in moves[1:] if move.target == 0]
    assert rewrites
    assert rewrites[0].notes.endswith("So I rewrite bar 0.")
    assert rewrites[0].say.startswith("Rewriting bar 0")


def test_it_tells_the_scripted_voices_from_the_others():
    episode = Episode(5)
    names = "pedal", "random", "arpeggio", "arpeggio"
    table = Table(episode, [make_policy(name, GAME, episode.config) for name in names])
    table.play_turn()
    plan = Search(GAME, episode.config, tries=10).prospects(episode.view(3).numbers, 0)
    assert plan.scripted == sorted([episode.roles[0], episode.roles[2]])


@pytest.mark.parametrize("for_piece", [False, True])
@pytest.mark.parametrize("settings", [{"bars": 16}, {"talk": False}])
def test_its_words_pass_unchanged_and_match_its_numbers(for_piece, settings):
    episode = Episode(9, **settings)
    search = Search(GAME, episode.config, for_piece=for_piece, tries=100)
    table = Table(episode, [pickle.loads(pickle.dumps(search))] * GAME.seats)
    table.play_out()
    for decision in table.history:
        move = search.move(decision.view, decision.luck)
        read = parse_reply(json.dumps(move.to_json()), decision.view)
        assert read == move == decision.move
        assert not read.repairs
        assert "\n" not in move.notes
        assert bool(move.say) == episode.config.talk
    assert (quartet(search, [9]) == episode.state["song"]["grid"]).all()


@pytest.mark.slow
def test_it_chooses_the_same_without_the_jit():
    code = """
from chorus_env import GAME, Config
from chorus_env.solver import Search
episode, search = GAME.episode(3), Search(GAME, Config(), tries=60)
for turn in range(2):
    episode.play({seat: search.move(episode.view(seat), seat) for seat in episode.pending})
print(episode.events)
"""
    assert run_python(code, env=os.environ | {"NUMBA_DISABLE_JIT": "1"}) == run_python(code)


def test_a_finished_view_is_safe_and_a_bad_budget_is_refused():
    view = played(GAME).view(0)
    assert not Search(GAME, Config()).act(view.numbers, np.array([0])).any()
    with pytest.raises(ValueError, match="tries"):
        Search(GAME, Config(), tries=0)
