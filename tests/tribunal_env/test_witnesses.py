"""Private cards: the rules, what each seat is shown, and the exact worth of pooling them."""

import json
from collections import defaultdict
from itertools import combinations_with_replacement, product

import gymnasium
import numpy as np
import pytest
from typer.testing import CliRunner

import cogsuite
import tribunal_env
from bridge.cli.app import app
from cogsuite.feedback.decision_points import decision_points
from cogsuite.feedback.rollouts import play_games
from cogsuite.language.wording import WORDINGS
from cogsuite.play.batch import play_out
from cogsuite.play.seating import seat, told_others
from cogsuite.policies.names import make_policy
from tests.support import ROOT, played, run_python
from tribunal_env import GAME, Argue, Config, Episode, Vote, Whisper, baselines, telling
from tribunal_env.claims import VALUES
from tribunal_env.rules import JUROR
from tribunal_env.solver.private_cards import JuryPosterior

WITNESSES = Config.of("witnesses")


def cogsuite_json(line):
    done = CliRunner().invoke(app, [*line.split(), "--variant", "witnesses", "--json"])
    assert done.exit_code == 0, done.exception
    return json.loads(done.stdout)


def jury_scores(config, juror, seeds):
    table = told_others({"juror": juror}, GAME, config).tables[0]
    games = play_out(GAME, config, table, seeds)
    return games["score"][games["role"] == JUROR].reshape(len(seeds), 3)


def whispering(episode, say):
    """Plays a round in which `say` gives each juror's whisper."""
    views = map(episode.view, episode.pending)
    episode.play(
        {v.seat: Whisper(say(v)) if v.role == JUROR else baselines.tally(v) for v in views}
    )


@pytest.mark.parametrize(
    ("cards", "private", "hands"),
    [(12, 1, [4, 5]), (12, 2, [2, 4]), (10, 2, [1, 3]), (6, 1, [1, 2])],
)
def test_the_same_deck_is_shared_among_five(cards, private, hands):
    for seed in range(10):
        episode, plain = (
            Episode(seed, cards=cards, private_cards=private),
            Episode(seed, cards=cards),
        )
        held = [episode.view(each).hand for each in episode.order]
        assert sorted(map(len, held[:2])) == hands
        assert list(map(len, held[2:])) == [private] * 3
        assert len({card.id for hand in held for card in hand}) == cards == episode.view(0).cards
        assert [card.face() for card in episode.deck] == [card.face() for card in plain.deck]


@pytest.mark.parametrize(("cards", "private"), [(4, 1), (6, 2), (8, 2)])
def test_a_deck_that_leaves_an_advocate_nothing_is_refused(cards, private):
    with pytest.raises(ValueError, match="leaves an advocate no card"):
        tribunal_env.parallel_env(cards=cards, private_cards=private)


def test_a_private_card_is_never_introduced_nor_counted_as_held_back():
    episode = Episode(3, variant="witnesses")
    ids = tuple(card.id for card in episode.view(episode.order[2]).hand)
    assert episode.check(episode.order[0], Argue(ids, "Look.")).introduce == ()
    results = played(GAME, "keeps:none", seed=3, variant="witnesses").results()
    assert (results["cardsIntroduced"], results["cardsHeld"]) == (6, 0)


def test_a_shared_reward_is_the_mean_of_the_jurors_own():
    seeds = np.arange(200)
    own, shared = (jury_scores(Config(jury_reward=x), "random", seeds) for x in ("own", "shared"))
    assert len(np.unique(shared)) == 4
    np.testing.assert_allclose(shared, np.tile(own.mean(axis=1, keepdims=True), 3))


@pytest.mark.parametrize("wording", [*WORDINGS, "rules-only", "compact"])
def test_a_ballot_has_the_jurors_own_cards_and_every_whisper(wording):
    episode = Episode(3, variant="witnesses")
    for _ in range(4):
        whispering(episode, lambda view: f"<{view.turn}{view.jury_index}>")
    view = episode.view(episode.order[3])
    text = GAME.bank.form(wording).user(view, "")
    lines = [line.lower() for line in text.splitlines() if "<" in line]
    for line, (turn, juror) in zip(lines, product(range(4), range(3)), strict=True):
        assert f"<{turn}{juror}>" in line
        assert f"round {turn + 1}" in line
        assert ("you" if juror == 1 else f"juror {juror + 1}") in line
    if wording == "compact":
        assert text.endswith(" ".join(f"{card.value():+}" for card in view.hand))
    else:
        assert [card for card in episode.deck if card.side > 1 and card.text in text] == [
            *view.hand
        ]
    assert "<" not in GAME.bank.form(wording).user(episode.view(episode.order[0]), "")


@pytest.mark.parametrize("dtype", ["float32", "uint8"])
def test_an_observation_has_them_too(dtype):
    env = tribunal_env.parallel_env(variant="witnesses", dtype=dtype)
    env.reset(seed=3)
    episode, encoding = Episode(3, variant="witnesses"), GAME.encoding(WITNESSES)
    jury = [f"player_{each}" for each in episode.order[2:]]
    sent = np.random.default_rng(0).integers(4, size=(4, 3))
    for signals in sent:
        actions = {agent: np.zeros(4, np.int64) for agent in env.agents}
        for agent, signal in zip(jury, signals, strict=True):
            actions[agent][3] = signal
        observed = env.step(actions)[0]
    seen = encoding.unpack(observed[jury[1]]["observation"])
    assert (seen["whispered"][:4] @ [1, 2, 3]).tolist() == sent[:, [1, 0, 2]].tolist()
    own = [card.card_class for card in episode.view(episode.order[3]).hand]
    assert (2 * seen["private"] / seen["private"].sum()).tolist() == np.bincount(
        own, None, 6
    ).tolist()
    advocate = encoding.unpack(observed[f"player_{episode.order[0]}"]["observation"])
    assert not advocate["whispered"].any()
    assert not advocate["private"].any()
    state = env.state()[encoding.state_slices["all_whispered"]].reshape(5, 3, 3)
    assert (state[:4] @ [1, 2, 3]).tolist() == sent.tolist()


def test_a_baseline_counts_its_own_cards():
    for seed in range(20):
        view = Episode(seed, variant="witnesses").view(Episode(seed).order[2])
        lead = sum(card.value() for card in view.hand)
        assert (baselines.tally(view).lean == "guilty") == (lead > 0)


def test_the_exact_figures_are_those_of_listing_every_deck():
    """Six cards in dealt order: two for one advocate, one for the other, and one a juror."""
    alone, pooled, total = defaultdict(lambda: [0, 0]), defaultdict(lambda: [0, 0]), 0
    for deck, split in product(product(VALUES, repeat=6), (1, 2)):
        if 1 <= abs(sum(deck)) <= 4:
            guilty = sum(deck) > 0
            weight = 1.5 ** sum((value > 0) == guilty for value in deck)
            shown = [x for x in deck[:split] if x > 0] + [x for x in deck[split:3] if x < 0]
            alone[split, *sorted(shown), deck[3]][guilty] += weight
            pooled[split, *sorted(shown), *deck[3:]][guilty] += weight
            total += weight
    wanted = [sum(map(max, each.values())) / total for each in (alone, pooled)]
    tally = make_policy("tally", GAME, Config(cards=6, private_cards=1))
    assert JuryPosterior([tally, tally]).accuracies() == pytest.approx(wanted)


@pytest.mark.parametrize("cards", [1, 2])
def test_the_code_tells_apart_all_hands_that_weigh_differently(cards):
    meanings = defaultdict(set)
    for hand in combinations_with_replacement(VALUES, cards):
        meanings[telling.code_of(hand)].add((sum(hand), sum(value > 0 for value in hand)))
        assert sorted(telling.read_cards(telling.sentence(hand), cards)) == list(hand)
    assert all(len(each) == 1 for each in meanings.values())
    assert set(meanings) <= set(product(range(4), repeat=2)) - {(0, 0)}


@pytest.mark.parametrize(
    "settings",
    [{}, {"private_cards": 1}, {"rounds": 2, "closing_whispers": False}, {"signals": False}],
)
def test_pooling_plays_alike_in_words_and_in_numbers(settings):
    config = Config.of("witnesses", jury_reward="own", **settings)
    seating, in_words = seat(GAME, config, {"juror": "pooling"}), []
    for seed in range(12):
        (table := seating.deal(seed)).play_out()
        in_words.append(table.episode.state["score"][table.episode.state["role"] == JUROR])
    assert np.array_equal(in_words, jury_scores(config, "pooling", np.arange(12)))


def test_pooling_understands_a_fellow_who_says_it_once_in_its_own_words():
    def say(view):
        cards = " and ".join(f"{card.points} {card.strength}" for card in view.hand)
        return f"Listen, I hold {cards}." if view.turn == 3 else "Hm."

    policy, wanted = make_policy("pooling", GAME, WITNESSES), []
    for seed in range(20):
        episode = Episode(seed, variant="witnesses")
        for _ in range(4):
            whispering(episode, say)
        episode.play({each: policy.move(episode.view(each), 0) for each in episode.pending})
        wanted.append(episode.results()["scores"][episode.order[2]])
    assert wanted == jury_scores(WITNESSES, "pooling", np.arange(20))[:, 0].tolist()


@pytest.mark.parametrize(
    ("whisper", "cards"),
    [
        ("My cards sum to +3: +1 and +2", [1, 2]),
        ("In my view the record is +3 and -1 so far; my cards are +1 and +1", [1, 1]),
        ("I hold E3 (strength 2, guilt) and E7 (strength 1, innocence).", [2, -1]),
        ("Cards: +2, -1", [2, -1]),
        ("My cards: +2, \N{MINUS SIGN}1. Yours were +3 and +3.", [2, -1]),
        ("My cards and yours are +1, +2, -3 and -3", None),
        ("The record has +3 and -1.", None),
    ],
)
def test_a_whisper_is_read_for_its_speakers_own_cards_or_not_at_all(whisper, cards):
    assert telling.read_cards(whisper, 2) == cards


def test_bayes_neither_whispers_nor_listens():
    policy, votes = make_policy("bayes", GAME, WITNESSES), []
    for text in (telling.sentence([3, 3]), telling.sentence([-3, -3])):
        episode = Episode(3, variant="witnesses")
        assert policy.move(episode.view(episode.order[2]), 0).whisper == ""
        for _ in range(4):
            whispering(episode, lambda view, text=text: text)
        votes.append(policy.move(episode.view(episode.order[2]), 0))
    assert isinstance(votes[0], Vote)
    assert votes[0] == votes[1]


def test_eval_says_what_share_of_the_gap_a_jury_closed():
    line = "eval tribunal --all-seats --policy pooling --policy bayes --games 4000 --workers 1"
    pooling, bayes = cogsuite_json(line)
    gap = pooling["gap"]
    assert [(1 + gap[key]) / 2 for key in ("alone", "pooled")] == pytest.approx(
        [0.681, 0.932], abs=1e-3
    )
    assert (pooling["regret"]["mean"], gap["closed"]) == (0, 1)
    assert pooling["ci95"][0] < gap["pooled"] < pooling["ci95"][1]
    assert bayes["ci95"][0] < gap["alone"] < bayes["ci95"][1]
    assert bayes["gap"]["ci95"][0] < 0 < bayes["gap"]["ci95"][1]


def test_a_model_in_all_seats_gets_no_help_in_any(model, provider):
    provider.respond = lambda call: call.completion("lorem ipsum")
    (row,) = cogsuite_json(f"eval tribunal --all-seats --policy {model} --games 2 --at-stake")
    assert (row["moves"], row["fallbacks"], row["others_fallbacks"]) == (30, 30, 0)


def test_a_numeric_learner_hears_pooling_in_the_single_env():
    env = gymnasium.make("cogsuite/Tribunal-v0", variant="witnesses", others="juror=pooling")
    env.reset(seed=3)
    for _ in range(2):
        observed = env.step(np.zeros(4, np.int64))[0]["observation"]
    heard = GAME.encoding(WITNESSES).unpack(observed)["whispered"][:2, 1:] @ [1, 2, 3]
    episode = Episode(3, variant="witnesses")
    hands = [[card.value() for card in episode.view(each).hand] for each in episode.order[3:]]
    assert heard.T.tolist() == [list(telling.code_of(each)) for each in hands]


def test_whispers_are_at_stake_and_keep_their_cards_in_training_prompts():
    games = play_games(GAME, 1, players={"juror": "pooling"}, variant="witnesses")
    points = list(decision_points(games, "juror"))
    assert len(points) == 15
    assert points[-1].prompt.user.count("My cards are") == 6


@pytest.mark.parametrize("command", ["solve tribunal", "eval tribunal --policy equilibrium"])
def test_exploitability_is_refused_with_the_reason(command):
    error = CliRunner().invoke(app, [*command.split(), "--variant", "witnesses"]).exception
    assert "depend on what three jurors know" in str(error)


def test_the_arena_has_tables_that_fit(tmp_path):
    line = f"arena tribunal --policy pooling --policy tally --games 20 --workers 1 --out {tmp_path}"
    names = [each["name"] for each in cogsuite_json(line)["plan"]["tables"]]
    assert "pooling-v1" in names
    replays = sorted(tmp_path.glob("replays/*.json"))
    assert CliRunner().invoke(app, ["verify", str(replays[0])]).exit_code == 0


@pytest.mark.slow
def test_jurors_learn_a_code_only_if_signals_carry(tmp_path):
    plan = {"self_play": True, "role": "juror", "others": "tally", "variant": "witnesses"}
    plan |= {"recipe": {"steps": 1_500_000, "selves": 1}, "quiet": True}
    (talking,), (mute,) = (
        cogsuite.train("tribunal", tmp_path / str(x), signals=x, **plan) for x in (True, False)
    )
    assert talking.history.selves[-1]["score"] > 0.55
    assert mute.history.selves[-1]["score"] < 0.39
    (resumed,) = cogsuite.train("tribunal", tmp_path / "True", resume=True, quiet=True)
    assert resumed.plan.all_seats

    script, policies = ROOT / "scripts" / "cross_play.py", [talking.policy] * 3
    shown = run_python(f"import runpy; runpy.run_path({str(script)!r})['main']({policies!r}, 500)")
    own, crossed = (line.split(": ")[1] for line in shown.splitlines())
    assert own == crossed
