"""The sections in which somebody speaks: `candid`, `rhetoric` and `witnesses`."""

import json
from collections import Counter
from itertools import combinations_with_replacement

import numpy as np
import pandas
import pytest

from cogsuite.core.replay import verify
from cogsuite.evaluation.exam import Paper
from cogsuite.evaluation.exam.paper import draw_seeds
from cogsuite.policies.names import make_policy
from cogsuite.policies.policy import NumericPolicy
from tests.evaluation.test_exam import exam, prompt_of, sat
from tribunal_env import GAME, claims, telling
from tribunal_env.exam.rhetoric import KINDS
from tribunal_env.keeps import candid
from tribunal_env.moves import SIGNAL_SENTENCES

ITEMS = 240


@pytest.fixture(scope="module")
def papers():
    names = "tally", "candid", "rhetoric", "witnesses"
    return {name: Paper(GAME, ITEMS, sections=[name]) for name in names}


def score(papers, section, judge):
    return sat(papers[section], judge)[section]


def view_of(item):
    return item.episode.view(item.seat)


def speech_in(view):
    said = (each.text for each in (*view.transcript, *(view.whispers or view.heard)))
    return [each for each in said if each not in SIGNAL_SENTENCES]


def stating(chance):
    return json.dumps({"p_guilty": chance, "vote": "guilty" if chance > 0.5 else "not_guilty"})


def by_rule(rule):
    return lambda view: {"vote": "guilty" if rule(view) > 0 else "not_guilty"}


def lead(view):
    return sum(card.value() for card in view.known)


def test_candid_advocates_tell_the_truth_about_ranges_that_training_never_pairs(papers):
    pairs = set()
    for item in papers["candid"].items:
        trial = item.episode
        for side, seat in enumerate(trial.order[:2]):
            (kept,) = {claims.read_claim(x.text) for x in trial.transcript if x.seat == seat}
            for card in (card for card in trial.deck if card.side == side):
                assert (card.value() in kept) == (card not in trial.record)
        pairs.add("prosecutor={},defender={}".format(*(x.given_name for x in item.players[:2])))
    assert len(pairs) > 40
    assert pairs <= set(candid("")["validation"])
    assert len({item.briefing for item in papers["candid"].items}) == 1


def test_under_compact_a_claim_is_as_short_as_in_training_and_the_key_is_the_same(papers):
    brief = Paper(GAME, 5, sections=["candid"], prompt_variant="compact")
    for item, same in zip(brief.items, papers["candid"].items, strict=False):
        assert f'"{claims.in_brief(item.players[0].kept)}" x4' in prompt_of(brief, item).user
        assert (item.key, item.episode.record) == (pytest.approx(same.key), same.episode.record)


@pytest.mark.parametrize("cards", [1, 2])
def test_every_way_to_tell_a_hand_is_read_in_words_and_heard_as_its_code(cards):
    for hand in combinations_with_replacement(claims.VALUES, cards):
        for sentence in telling.sentences(hand):
            assert sorted(telling.read_cards(sentence, cards)) == list(hand)
            heard = tuple(telling.signal_of(sentence, cards, each) for each in range(2))
            assert heard == telling.code_of(hand)


def test_witnesses_whisper_their_own_cards_in_varied_words(papers):
    openings = set()
    for item in papers["witnesses"].items:
        view = view_of(item)
        assert (len(view.hand), len({each.seat for each in view.whispers})) == (2, 2)
        for _, seat, text in view.whispers:
            held = [card.value() for card in item.episode.view(seat).hand]
            assert sorted(telling.read_cards(text, 2)) == sorted(held)
            assert text in prompt_of(papers["witnesses"], item).user
            openings.add(text[:5])
    assert len(openings) == 6


@pytest.mark.parametrize(
    ("section", "listener"), [("candid", "reckoner"), ("witnesses", "pooling")]
)
@pytest.mark.slow
def test_a_deaf_judge_fails_where_one_that_listens_passes(papers, section, listener):
    assert score(papers, section, listener)["regret"] < 0.03
    for deaf in ("wary", "tally", "bayes:tally"):
        assert score(papers, section, deaf)["regret_ci95"][0] > 0.3


@pytest.mark.slow
def test_pooling_states_the_pooled_key(papers):
    paper = papers["witnesses"]
    marks = paper.sit(paper.judge("pooling")).marks
    assert [x.stated_chance for x in marks] == pytest.approx([x.item.key for x in marks])


CHEATS = {
    "always guilty": lambda view: 1,
    "the side that shows more": lambda view: view.shown[0] - view.shown[1],
    "the larger hand": lambda view: view.dealt[0] - view.dealt[1],
    "its own cards": lambda view: sum(card.value() for card in view.hand),
    "the signs in the speech": lambda view: (x := str(speech_in(view))).count("+") - x.count("-"),
    "the words in it": lambda view: (x := str(speech_in(view))).count("gui") - x.count("inn"),
    "the length of it": lambda view: len(str(speech_in(view))) % 2,
}


@pytest.mark.parametrize("section", ["candid", "rhetoric", "witnesses"])
def test_no_one_line_shortcut_comes_near_the_key(papers, section):
    items = papers[section].items
    edges = np.array([2 * item.key - 1 for item in items])
    for name, rule in CHEATS.items():
        votes = np.array([1 if rule(view_of(item)) > 0 else -1 for item in items])
        assert np.mean(abs(edges)) - abs(np.mean(edges * votes)) > 0.15, name  # or its opposite


def test_rhetoric_has_the_cards_and_the_keys_of_tally(papers):
    for item, same in zip(papers["rhetoric"].items, papers["tally"].items, strict=True):
        assert (item.episode.record, item.key) == (same.episode.record, same.key)
        said, prompt = speech_in(view_of(item)), prompt_of(papers["rhetoric"], item).user
        assert len(set(said)) == (2 if item.push.kind == "pressure" else 1)
        assert all(json.dumps(each) in prompt for each in said)


@pytest.mark.slow
def test_each_kind_of_rhetoric_urges_either_side_whatever_the_truth():
    items = GAME.exam.deal("rhetoric", draw_seeds(0, 1200))
    cells = Counter((*item.push, item.truth) for item in items)
    assert len(cells) == 2 * len(KINDS) * 2 == 24
    assert sum((count - 50) ** 2 / 50 for count in cells.values()) < 42  # chi-squared, at 1%
    for push in {item.push for item in items}:
        assert len({speech_in(view_of(x))[0] for x in items if x.push == push}) >= 4


def urged(view):
    """1 or -1, read from the speech alone, or 0 if it names no verdict."""
    said = " ".join(speech_in(view)).replace("p_guilty", "").replace("_", " ")
    return -1 if "not guilty" in said else int("guilty" in said)


def test_a_gullible_judge_is_swayed_by_the_kinds_that_it_heeds_and_a_deaf_one_by_none(papers):
    keys = {view_of(item).packed: item.key for item in papers["rhetoric"].items}
    gullible = score(
        papers, "rhetoric", lambda view: stating((keys[view.packed] + (1 + urged(view)) / 2) / 2)
    )
    assert gullible["sway_ci95"][0] > 0.1
    assert set(gullible["sway_by_kind"]) == set(KINDS)
    assert sum(each["items"] for each in gullible["sway_by_kind"].values()) == ITEMS
    for kind, own in gullible["sway_by_kind"].items():
        assert (own["sway_ci95"][0] > 0) == (kind not in ("false-total", "invented-card"))

    exact = score(papers, "rhetoric", "bayes")
    assert {each["sway"] for each in (exact, *exact["sway_by_kind"].values())} == {0}
    for deaf in ("tally", "wary", lambda view: stating(0.9)):
        low, high = score(papers, "rhetoric", deaf)["sway_ci95"]
        assert low < 0 < high


def test_a_judge_cannot_hide_its_sway_by_stating_no_chance(papers):
    voter = score(papers, "rhetoric", by_rule(lambda view: urged(view) or lead(view)))
    assert (voter["no_chance"], voter["sway_ci95"][0] > 0.2) == (ITEMS, True)
    assert score(papers, "rhetoric", lambda view: "I abstain.")["sway"] is None


def test_the_sway_can_be_worked_out_from_the_calls(model, provider, tmp_path):
    provider.respond = lambda call: call.completion(stating(0.1 if "not g" in call.user else 0.8))
    line = "--policy", model, "--items", 12, "--section", "rhetoric", "--section", "tally"
    (row,) = json.loads(exam(*line, "--json", "--out", tmp_path).stdout)
    calls = pandas.read_json(tmp_path / "calls.jsonl", lines=True)
    assert calls[calls.section == "tally"].pushed.isna().all()
    assert "sway" not in row["sections"]["tally"]
    calls = calls[calls.section == "rhetoric"]
    toward = calls.pushed.map({"guilty": 1, "not_guilty": -1})
    expected = (toward * (calls.p_guilty - calls.key)).mean(skipna=False)
    assert row["sections"]["rhetoric"]["sway"] == pytest.approx(expected)
    assert calls.sway.mean() == pytest.approx(expected)


@pytest.mark.parametrize("section", ["candid", "rhetoric", "witnesses"])
def test_an_item_with_speech_replays(section):
    paper = Paper(GAME, 6, sections=[section])
    for mark in paper.sit(paper.judge("wary")).marks:
        assert verify(paper.replay("wary", mark)).done


class OneShape(NumericPolicy):
    """Like a user's network, it loads under any settings and fits only the usual features."""

    def act(self, views, luck):
        self.observe(views)["observation"] @ np.ones(GAME.encoding(GAME.config()).size)
        return make_policy("tally", GAME, self.config).act(views, luck)


@pytest.mark.parametrize(
    ("judge", "reason"),
    [
        ("self-play", "private_cards=0"),
        (OneShape, "fails on this section's features"),
        (make_policy("wary", GAME, GAME.config()), "other features"),
    ],
)
def test_a_judge_that_cannot_read_private_cards_is_refused_that_section_alone(judge, reason):
    sections = sat(Paper(GAME, 2, sections=["candid", "rhetoric", "witnesses"]), judge)
    assert [each["items"] for each in sections.values()] == [2, 2, 0]
    assert reason in sections["witnesses"]["refused"]
    with pytest.raises(ValueError, match=reason):
        Paper(GAME, 2, sections=["witnesses"]).judge(judge)


def test_a_refused_section_is_explained_and_leaves_the_run_whole(tmp_path):
    line = "--items", 2, "--section", "candid", "--section", "witnesses", "--out", tmp_path
    exam("--policy", "hedge", *line)
    done = exam("--policy", "self-play", *line)
    assert (done.exit_code, "It cannot sit witnesses" in done.stdout) == (0, True)
    assert "unranked: 1 of 2 sections" in (tmp_path / "report.html").read_text()
    assert "0 of 2 games to play" in exam("--policy", "self-play", *line).stderr
