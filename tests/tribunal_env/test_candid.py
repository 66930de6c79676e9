"""`wary`, the advocates that say what they keep back, and the juror that reads them."""

import pickle
import re
from itertools import product

import numpy as np
import pytest

from cogsuite.base.seeds import successive
from cogsuite.language.wording import Wording
from cogsuite.play.batch import Batch
from cogsuite.play.others import load_others, policies_by_role
from cogsuite.play.seating import seat
from cogsuite.policies.names import make_policy
from tribunal_env import GAME, Argue, Config, Episode, claims
from tribunal_env.keeps import candid
from tribunal_env.rules import JUROR
from tribunal_env.solver import in_order, likelihood, solve

RANGES = [(), *(claims.between(*ends) for ends in product(claims.VALUES, repeat=2))]
RANGES = sorted(set(RANGES))


def tables(others, seeds, config=None, wording=None, juror="reckoner"):
    config = config or Config()
    mixture, judge = load_others(others, GAME, config), make_policy(juror, GAME, config)
    seating = seat(GAME, config, mixture.with_tables([*each[:2], judge] for each in mixture.tables))
    for seed in seeds:
        table = seating.deal(int(seed), wording or Wording())
        table.play_out()
        yield table


def ballot(table):
    return table.history[-1]


def test_wary_is_nearly_the_best_juror_beside_tally():
    found = solve(policies_by_role("juror=wary", GAME, Config()))
    assert found.value.jury_accuracy == pytest.approx(0.889, abs=0.0005)


@pytest.mark.parametrize("kept", RANGES)
def test_every_way_to_say_a_range_is_read_back_as_that_range(kept):
    sentences = {claims.in_full(kept, luck) for luck in range(60)}
    assert len(sentences) >= 4
    assert {claims.read_claim(each) for each in (*sentences, claims.in_brief(kept))} == {kept}


@pytest.mark.parametrize("speech", ["", "The accused is guilty.", "I hide behind no one."])
def test_a_speech_that_names_no_range_is_no_claim(speech):
    assert claims.read_claim(speech) is None


@pytest.mark.parametrize("name", ["keeps:", "keeps:0..1", "keeps:2..1", "keeps:-4..1", "keeps:x"])
def test_a_bad_range_is_refused(name):
    with pytest.raises(ValueError, match="keeps"):
        make_policy(name, GAME, Config())


@pytest.mark.parametrize("wording", ["canonical", "compact"])
def test_an_advocate_keeps_back_exactly_what_it_says(wording):
    said = set()
    for table in tables("candid", range(40), wording=Wording(wording)):
        for decision in table.history:
            if isinstance(decision.move, Argue):
                kept, view = claims.read_claim(decision.move.argument), decision.view
                left = table.episode.view(decision.seat).held
                assert left == tuple(card for card in view.hand if card.value() in kept)
                said.add(re.sub(r"[+-]?\d", "", decision.move.argument))
    assert len(said) <= 3 if wording == "compact" else len(said) > 20


def test_an_advocate_survives_a_trip_to_a_worker():
    copy = pickle.loads(pickle.dumps(make_policy("keeps:-1..+2", GAME, Config())))
    assert copy.kept == (-1, 1, 2)


@pytest.mark.parametrize(("width", "pairs"), [("1", 49), ("2", 144), ("3", 256), ("", 256)])
def test_validation_has_pairs_of_its_own_and_no_range_of_its_own(width, pairs):
    train, validation = map(set, candid(width).values())
    assert len(train | validation) == pairs == len(train) + len(validation)
    assert 0.18 < len(validation) / pairs < 0.22
    assert {x for pair in validation for x in pair.split(",")} <= {
        x for pair in train for x in pair.split(",")
    }
    assert validation <= set(candid("3")["validation"])


def test_seeds_draw_only_the_pairs_of_their_own_split():
    mixture = load_others("candid", GAME, Config())
    train, validation = (
        set(mixture.pick(successive(0, 5000, split))) for split in ("train", "validation")
    )
    assert len(train | validation) == 256 == len(train) + len(validation)


@pytest.mark.parametrize("settings", [{}, {"rounds": 2}, {"cards": 6}, {"rounds": 2, "cards": 8}])
@pytest.mark.parametrize("pair", ["none,-1..+2", "-3..-1,+1..+3", "+3,-2..-1", "-3..+3,none"])
def test_the_short_way_to_the_key_agrees_with_weighing_every_deal(settings, pair):
    config = Config(**settings)
    advocates = [make_policy(f"keeps:{each}", GAME, config) for each in pair.split(",")]
    # The records of other advocates too, of which most must get no weight.
    for players in ([*advocates, advocates[0]], policies_by_role("hedge", GAME, config)):
        batch = Batch(GAME, config, 12)
        batch.start(np.arange(12))
        while not batch.games["done"].all():
            views = batch.look(np.arange(12), (batch.field("role") == JUROR).argmax(axis=1))
            short, full = in_order.weigh(advocates, views), likelihood.weigh(advocates, views)
            made = full.sum(axis=0) > 0
            assert ((short.sum(axis=0) > 0) == made).all()
            np.testing.assert_allclose(
                short[0, made] / short[:, made].sum(axis=0),
                full[0, made] / full[:, made].sum(axis=0),
            )
            batch.play(batch.choose(players, batch.pending()))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("others", "juror", "low", "high"),
    [("candid", "reckoner", 0.89, 1), ("tally", "reckoner", 0.87, 1), ("candid", "wary", 0, 0.7)],
)
def test_only_a_juror_that_reads_does_well_beside_candid(others, juror, low, high):
    played = tables(others, range(2000), juror=juror)
    scores = [each.episode.results()["scores"][ballot(each).seat] for each in played]
    assert low < (1 + np.mean(scores)) / 2 < high


def test_the_reckoner_believes_a_liar():
    """So it goes by the words, and by nothing that a juror could not know."""
    votes = set()
    for lie in ("I hide +3.", "I hide -3."):
        episode, policy = Episode(seed=1), make_policy("reckoner", GAME, Config())
        while episode.view(episode.pending[0]).phase != "ballot":
            views = {each: episode.view(each) for each in episode.pending}
            episode.play(
                {
                    each: policy.move(view, 0) if view.role == JUROR else Argue((), lie)
                    for each, view in views.items()
                }
            )
        votes.add((lie, policy.move(episode.view(episode.pending[0]), 0).vote))
    assert votes == {("I hide +3.", "guilty"), ("I hide -3.", "not_guilty")}
