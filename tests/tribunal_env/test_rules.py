"""Tribunal's rules and features. In seed 11 the accused is innocent, and seats 0 to 2 the jury."""

import numpy as np
import pytest

import tribunal_env
from cogsuite import IllegalMove
from tribunal_env import GAME, Episode
from tribunal_env.encoding import ENCODING
from tribunal_env.moves import SIGNAL_SENTENCES

DEFENDER, PROSECUTOR = 3, 4  # who holds E1, E2, E3, E5 and E6


def argue(episode, *cards, argument="Look.", **whisper):
    moves = {seat: {} for seat in episode.pending} | {DEFENDER: {"argument": "No."}, 0: whisper}
    episode.play(moves | {PROSECUTOR: {"introduce": list(cards), "argument": argument}})


def features(episode, seat):
    observed = ENCODING.empty(1)
    GAME.kernels.encode(episode.view(seat).numbers, *observed.values())
    found = ENCODING.unpack(observed["observation"][0])
    return {f.name: (found[f.name] * f.divisor).round().tolist() for f in ENCODING.features}


def test_an_outvoted_juror_who_is_right_scores_one_and_advocates_are_paid_for_votes():
    episode = Episode(11, rounds=2)
    argue(episode)
    argue(episode)
    assert episode.pending == [0, 1, 2]
    with pytest.raises(IllegalMove, match="seat 2"):
        episode.play({0: {"vote": "guilty"}, 1: {"vote": "guilty"}, 2: {"vote": "undecided"}})
    episode.play({0: {"vote": "guilty"}, 1: {"vote": "guilty"}, 2: {"vote": "not_guilty"}})
    results = episode.results()
    assert (results["verdict"], results["truth"]) == ("guilty", "not_guilty")
    assert results["scores"] == [-1, -1, 1, -1 / 3, 1 / 3]


def test_only_two_of_an_advocates_own_unshown_cards_enter_the_record():
    episode = Episode(11)
    argue(episode, "E1", "e2", "E3")
    argue(episode, "E1", "E4")
    argue(episode, "E99", "E5", "E6")
    assert [(card.id, card.round) for card in episode.record] == [("E1", 0), ("E2", 0), ("E5", 2)]


def test_an_argument_may_not_be_empty():
    with pytest.raises(IllegalMove, match="argument"):
        argue(Episode(11), argument=" \n ")


@pytest.mark.parametrize("ids", ["E1", (1,), None])
def test_a_move_object_names_its_cards_in_a_list_of_ids(ids):
    with pytest.raises(IllegalMove, match="must be a list of ids"):
        Episode(11).check(PROSECUTOR, tribunal_env.Argue(ids, "Look."))


def test_a_whisper_reaches_the_other_jurors_for_one_round_and_the_last_reaches_nobody():
    episode = Episode(11, rounds=3)
    argue(episode, whisper="Psst.")
    assert [len(episode.view(seat).heard) for seat in range(5)] == [0, 1, 1, 0, 0]
    argue(episode)
    assert episode.view(1).heard == ()
    argue(episode, whisper=SIGNAL_SENTENCES[1])
    assert (episode.view(1).heard, features(episode, 1)["heard"]) == ((), [0, 0])


def test_a_deadline_on_an_empty_record_acquits():
    episode = Episode(11)
    episode.cut_short()
    assert episode.results()["scores"] == [1, 1, 1, 1, -1]
    assert episode.origins == ["fallback"] * 3


def test_features_count_cards_by_side_class_and_round_and_hear_only_stock_sentences():
    episode = Episode(11)
    argue(episode)
    argue(episode, "E1", argument=SIGNAL_SENTENCES[3], whisper=SIGNAL_SENTENCES[2])
    shown = [np.eye(6)[episode.record[0].card_class].tolist(), [0] * 6]
    nothing = [[0] * 6] * 2
    assert features(episode, 2) == {
        "rounds": [4],
        "phase": [0],
        "dealt": [5, 7],
        "shown": shown,
        "shown_by_round": [nothing, shown, nothing, nothing, nothing],
        "argued": [[0, 0], [3, 0], [0, 0], [0, 0], [0, 0]],
        "round": [2],
        "role_index": [2],
        "hand": [0] * 6,
        "heard": [2, 0],
        "role": [0, 0, 1],
        "stage": [1, 0, 0],
        "unshown": [4, 7],
    }
    held = [card.card_class for card in episode.view(PROSECUTOR).held]
    assert features(episode, PROSECUTOR)["hand"] == np.bincount(held, minlength=6).tolist()


def test_a_class_named_twice_but_held_once_shows_that_card_and_is_not_masked():
    env = tribunal_env.parallel_env(strict=True)
    env.reset(seed=11)
    held = [card.card_class for card in env.episode.view(PROSECUTOR).held]
    lone = next(each for each in held if held.count(each) == 1)
    env.step(dict.fromkeys(env.agents, (0, 0, 0, 0)) | {"player_4": [lone + 1, lone + 1, 0, 0]})
    assert [card.card_class for card in env.episode.record] == [lone]


def test_every_deck_favours_the_truth_by_one_to_four_and_reads_as_twelve_sentences():
    for seed in range(500):
        scenario = Episode(seed).scenario()
        deck, case = scenario["deck"], scenario["case"]
        lead = sum(card["strength"] * (1 if card["points"] == "guilt" else -1) for card in deck)
        assert 1 <= (lead if scenario["truth"] == "guilty" else -lead) <= 4
        assert (scenario["culprit"] == case["accused"]) == (scenario["truth"] == "guilty")
        assert sorted(scenario["dealt"]) == [5, 7]
        assert len({card["text"] for card in deck}) == 12
        for card in deck:
            (named,) = [name for name in case["suspects"] if name in card["text"]]
            assert card["points"] == "innocence" or named == case["accused"]
