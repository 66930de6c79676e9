"""`cogsuite exam`, and the items that Tribunal sets."""

import hashlib
import json
import re
from collections import defaultdict

import numpy as np
import pandas
import pytest
from typer.testing import CliRunner

from bridge.cli.app import app
from cogsuite.base.errors import FailedCalls
from cogsuite.base.seeds import split_of
from cogsuite.core.replay import verify
from cogsuite.evaluation import Evaluation
from cogsuite.evaluation.exam import Paper, summarise
from cogsuite.evaluation.exam.chances import read_chance
from cogsuite.evaluation.exam.paper import draw_seeds
from cogsuite.evaluation.intervals import slope_within
from cogsuite.play.others import policies_by_role
from cogsuite.policies.names import make_policy
from tests.arena.test_arena import MARKUP, Page
from tests.loopback import Call, Response
from tribunal_env import GAME

SECTIONS = ["tally", "one-sided", "exploiting", "equilibrium", "everything"]  # with no speech
SPOKEN = ["candid", "rhetoric", "witnesses"]
# When an item, a key or a prompt changes, raise the version in the exam's name and add a line.
DIGESTS = {"cogsuite/tribunal-exam-v1": ["b9b32c5710acb973", "67bde7c21fa23f1a"]}


def exam(*arguments):
    return CliRunner().invoke(app, ["exam", "tribunal", *map(str, arguments)])


def sat(paper, policy):
    return summarise(paper, paper.sit(paper.judge(policy)))["sections"]


def prompt_of(paper, item):
    return paper.table(item).prompt(item.episode.view(item.seat))


@pytest.fixture(scope="module")
def paper():
    return Paper(GAME, 60, sections=SECTIONS)


def test_a_change_of_items_needs_a_new_version_of_the_exam(paper):
    def digest(paper):
        texts = [[*prompt_of(paper, x)[:2], round(x.key, 5), x.truth] for x in paper.items]
        return hashlib.sha256(json.dumps(texts).encode()).hexdigest()[:16]

    assert list(paper.exam.sections) == SECTIONS + SPOKEN
    assert [digest(paper), digest(Paper(GAME, 60, sections=SPOKEN))] == DIGESTS[paper.exam.name]


def test_a_draw_is_of_validation_games_and_a_longer_one_extends_it():
    seeds = draw_seeds(0, 2000)
    assert len(set(seeds)) == 2000
    assert {split_of(seed) for seed in seeds} == {"validation"}
    assert draw_seeds(0, 50) == seeds[:50]
    assert len(set(draw_seeds(1, 50)) & set(seeds[:50])) < 5


@pytest.mark.slow
@pytest.mark.parametrize("section", SECTIONS + SPOKEN)
def test_the_key_is_the_share_of_such_trials_that_are_guilty(section):
    items = GAME.exam.deal(section, draw_seeds(0, 1000))
    keys, truths = np.array([(item.key, item.truth) for item in items]).T
    for chosen in (keys < 0.2, abs(keys - 0.5) <= 0.3, keys > 0.8):
        spread = (keys * (1 - keys))[chosen].sum() ** 0.5
        assert abs((truths - keys)[chosen].sum()) <= 3.5 * spread


def test_the_advocates_do_what_the_briefing_says(paper):
    speakers = defaultdict(int)
    for item in paper.items:
        deck, shown = item.episode.deck, set(item.episode.record)
        helpful = {card for card in deck if card.points == ("guilt", "innocence")[card.side]}
        if item.section == "one-sided":
            side = item.briefing.startswith("The defence")
            speakers[side] += 1
            assert shown == {card for card in helpful if card.side == side}
        elif item.section == "equilibrium":
            assert item.episode.view(item.seat).shown == (4, 4)
        else:
            weakest = {card for card in deck if card.strength == 1}
            expected = {"tally": helpful, "exploiting": helpful | weakest, "everything": set(deck)}
            assert shown == expected[item.section]
    assert min(speakers[False], speakers[True]) > 15


@pytest.mark.slow
def test_bayes_is_the_key_and_tally_is_given_no_chance(paper):
    bayes, tally = sat(paper, "bayes"), sat(paper, "tally")
    assert list(bayes) == SECTIONS
    for own in bayes.values():
        assert (own["items"], own["regret"], own["no_chance"]) == (60, 0, 0)
        for key in ("accuracy", "brier", "slope"):
            assert own[key] == pytest.approx(own[f"best_{key}"])
    assert [tally["tally"][key] for key in ("no_chance", "brier", "slope")] == [60, None, None]
    assert bayes["everything"]["slope"] is None
    assert bayes["tally"]["slope_ci95"][0] > 0.1
    assert (tally["everything"]["accuracy"], tally["everything"]["regret"]) == (1, 0)
    assert tally["everything"]["accuracy_ci95"][0] < 0.95


def test_the_section_named_tally_has_the_regret_of_eval():
    paper, config = Paper(GAME, 60, sections=["tally"]), GAME.config()
    evaluation = Evaluation(GAME, config, 2, policies_by_role("tally", GAME, config))
    played = evaluation.run(make_policy("hedge", GAME, config), np.array(draw_seeds(0, 60)))
    own = sat(paper, "hedge")["tally"]
    assert own["regret"] == pytest.approx(played.regrets.mean()) != 0
    assert own["accuracy"] == (played.scores > 0).mean()


def test_a_judge_with_no_verdict_scores_as_a_coin_and_not_as_the_fallback(paper):
    control = sat(paper, lambda view: "I abstain.")["everything"]
    assert [control[key] for key in ("no_verdict", "accuracy", "regret", "brier")] == [
        60,
        0.5,
        1,
        None,
    ]


@pytest.mark.parametrize(
    ("given", "chance"),
    [
        ("0.8", 0.8),
        ('"0.8"', 0.8),
        ('"80%"', 0.8),
        ("0", 0),
        ("80", 0.8),
        ("true", None),
        ('"nan"', None),
        ("null", None),
        ("[1]", None),
    ],
)
def test_a_chance_is_read_only_if_it_is_plain(given, chance):
    paper = Paper(GAME, 1, sections=["tally"])
    reply = f'<think>{{"p_guilty": 0.1}}</think> So: {{"p_guilty": {given}, "vote": "guilty"}}'
    (mark,) = paper.sit(paper.judge(lambda view: reply)).marks
    assert (mark.verdict, mark.stated_chance) == (True, chance)
    assert verify(paper.replay("judge", mark)).done


@pytest.mark.parametrize(
    "given",
    [
        *(0.6, "0.6", " .6 ", "0,6", "0,600", "6e-1", 60, 60.0, "60", "60%", "60 %", "60\uff05"),
        *("60 percent", "60 Per Cent", "about 60%", "~0.6", "approx. 0.6", "a 60% chance."),
        *("3/5", "3 / 5", "\u2157", "6 in 10", "60 out of 100", "60/100", "600 in 1,000"),
    ],
)
def test_every_way_to_write_a_chance_gives_the_same_number(given):
    assert read_chance(given) == 0.6


@pytest.mark.parametrize(
    ("given", "chance"),
    [
        *((1, 1), ("1", 1), (100, 1), ("1%", 0.01), ("0.6%", 0.006), (5, 0.05), (57.9, 0.579)),
        *(("50/50", 0.5), ("40 in 60", 2 / 3), ("0/100", 0), (1e-7, 1e-7)),
    ],
)
def test_a_bare_one_is_certain_and_a_larger_number_is_a_percentage(given, chance):
    assert read_chance(given) == chance


@pytest.mark.parametrize(
    "given",
    [
        *(1.5, 101, -0.2, "120%", "1e999", "nan", "inf", True, None, [0.6], {"p": 0.6}, ""),
        *("high", "60-70%", "<5%", "at least 60%", "not 60%", "60% innocent", "0.6 or 0.7"),
        *("3:2", "40/60", "5/3", "1/0", "1,000", "0.6.1", "9" * 5000 + "/1"),
    ],
    ids=lambda given: str(given)[:20],
)
def test_what_is_ambiguous_or_out_of_range_is_no_chance(given):
    assert read_chance(given) is None


def test_the_figures_of_chances_are_taken_on_the_items_that_state_one():
    paper = Paper(GAME, 60, sections=["tally"])
    keys = {item.episode.view(item.seat).packed: item.key for item in paper.items}

    def sure_or_silent(view):
        key = keys[view.packed]
        chance = key if abs(key - 0.5) > 0.4 else "hard to say"
        return json.dumps({"p_guilty": chance, "vote": "guilty"})

    own = sat(paper, sure_or_silent)["tally"]
    stated = [item for item in paper.items if abs(item.key - 0.5) > 0.4]
    assert 0 < own["no_chance"] == 60 - len(stated) < 60
    brier = np.mean([(item.key - item.truth) ** 2 for item in stated])
    assert own["brier"] == own["best_brier"] == pytest.approx(brier)
    assert own["slope"] == own["best_slope"] is not None


def test_a_judge_of_garbage_is_not_plotted_or_praised(model, provider, tmp_path):
    provider.respond = lambda call: call.completion("lorem ipsum")
    done = exam("--policy", model, "--items", 3, "--section", "tally", "--out", tmp_path)
    assert "It stated no readable chance" in " ".join(done.stdout.split())
    own = json.loads((tmp_path / "results.json").read_text())["policies"][0]["sections"]["tally"]
    assert [own[key] for key in ("brier", "best_brier", "slope", "best_slope")] == [None] * 4
    html = (tmp_path / "report.html").read_text()
    assert "<circle" not in html.partition('id="calibration"')[2].partition("bayes")[0]
    assert "3 with no chance" in html
    assert "It gave no usable verdict." in html
    assert "against the key" not in html


def test_replies_that_were_cut_off_are_counted_beside_the_score(model, provider, tmp_path):
    provider.respond = lambda call: call.completion(
        stop="length" if "12 of the 12" in call.user else None
    )
    line = "--policy", model, "--items", 2, "--section", "tally", "--section", "everything"
    assert "?max_tokens=N" in exam(*line, "--out", tmp_path).stdout
    resumed = exam(*line, "--out", tmp_path, "--json")
    (row,) = json.loads(resumed.stdout)
    assert [each["cut_off"] for each in row["sections"].values()] == [0, 2]
    assert "?max_tokens=N" in resumed.stderr
    assert "2 cut off (?max_tokens=N)" in (tmp_path / "report.html").read_text()


def test_the_prompt_gives_no_advice_and_the_briefing_can_be_withheld():
    paper, unbriefed = Paper(GAME, 1), Paper(GAME, 1, briefed=False)
    for item, same in zip(paper.items, unbriefed.items, strict=True):
        system, user, *_ = prompt_of(paper, item)
        assert not re.search("advice|consider", system + user, re.IGNORECASE)
        briefing = f"HOW THE ADVOCATES CHOOSE\n{item.briefing}\n\n"
        assert prompt_of(unbriefed, same).user == user.replace(briefing, "") != user
        held = set(item.episode.deck) - set(item.episode.view(item.seat).known)
        assert not any(re.search(rf"\b{card.id}\b", user) for card in held)


def test_a_model_is_called_once_an_item_and_its_run_is_published(model, provider, tmp_path):
    def respond(call):
        if "12 of the 12" in call.user:
            return call.completion("No idea \ud83d.")
        return call.completion(json.dumps({"reason": MARKUP, "p_guilty": 0.9, "vote": "guilty"}))

    provider.respond = respond
    line = "--policy", model, "--policy", "hedge", "--items", 4, "--out", tmp_path / "run"
    assert json.loads(exam(*line, "--json", "--dry-run").stdout)["calls"] == 32
    assert not [*tmp_path.iterdir()]
    assert "cap of 700 tokens" in str(exam(*line, "--token-cap", 700).exception)
    assert "scored on only 7 items" in (tmp_path / "run/report.html").read_text()
    rows = json.loads(exam(*line, "--json").stdout)
    assert [row["policy"] for row in rows] == [model, "hedge"]
    assert "the key" in exam(*line).stdout
    assert len(provider.calls) == 32

    calls = pandas.read_json(tmp_path / "run/calls.jsonl", lines=True)
    own = calls[calls.policy == model]
    assert sorted(own.prompt) == sorted(call.user for call in provider.calls)
    assert (own.input_tokens.sum(), set(own.stop_reason)) == (rows[0]["input_tokens"], {"stop"})
    for section, regret in own.groupby("section").regret.mean().items():
        assert regret == pytest.approx(rows[0]["sections"][section]["regret"])
    assert rows[0]["sections"]["everything"]["no_verdict"] == 4

    page = Page((tmp_path / "run/report.html").read_text())
    assert not page.tags & {"img", "script", "link"}
    assert all(text in page.text for text in ("alert(1)", "bayes", "no usable verdict", "minus"))
    replays = {link for link in page.links if not link.startswith("#")}
    assert replays == {f"replays/{path.name}" for path in tmp_path.glob("run/replays/*")} != set()


def test_an_item_whose_calls_fail_is_left_out_and_said_to_be(model, provider):
    busy = Response(status=503, headers={"Retry-After-Ms": "1"})
    provider.respond = lambda call: busy if "12 of the 12" in call.user else Call.completion(call)
    done = exam("--policy", model, "--items", 2, "--json", *(f"--section={x}" for x in SECTIONS))
    assert isinstance(done.exception, FailedCalls)
    (row,) = json.loads(done.stdout)
    assert [each["items"] for each in row["sections"].values()] == [2, 2, 2, 2, 0]
    assert "503" in row["failure"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("chorus --policy pedal", "Chorus has no exam"),
        ("tribunal --policy tally --items 0", "items must be an integer from 1 to 10,000"),
        ("tribunal --policy tally --section talley", "unknown section"),
        ("tribunal --policy tally --prompt-variant mixed", "one wording"),
        ("tribunal --policy human --items 1", "a person cannot"),
        ("tribunal --policy tally --items 1 --out HERE", "holds other files"),
    ],
)
def test_what_cannot_work_is_refused(tmp_path, line, message):
    (tmp_path / "report.html").write_text("mine")
    done = CliRunner().invoke(app, ["exam", *line.replace("HERE", str(tmp_path)).split()])
    assert message in str(done.exception)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize("size", [30, 200])
def test_a_slopes_interval_covers_the_truth_under_uneven_noise(size):
    rng, covered = np.random.default_rng(0), []
    for _ in range(400):
        groups, cause = rng.integers(8, size=size), rng.integers(-3, 4, size)
        values = groups**2 + 0.3 * cause + rng.normal(size=size) * (0.2 + abs(cause))
        found = slope_within(values, cause + groups, groups)
        covered.append(found.low <= 0.3 <= found.high)
    assert 0.92 <= np.mean(covered) <= 0.99


def test_a_smaller_deck_has_keys_of_its_own_and_a_run_of_its_own(tmp_path):
    paper = Paper(GAME, 200, sections=["candid", "everything"], settings={"cards": 8})
    assert {len(item.episode.deck) for item in paper.items} == {8}
    assert all(item.key == item.truth for item in paper.items if item.section == "everything")
    found = sat(paper, "reckoner")["candid"]
    assert found["accuracy"] == pytest.approx(found["best_accuracy"], abs=0.03)
    assert "settings" not in Paper(GAME, settings={"cards": 12}).describe()

    line = "--policy=wary", "--items=2", "--section=tally", f"--out={tmp_path}"
    assert exam(*line).exit_code == exam(*line, "--set=cards=8").exit_code == 0
    assert "with cards=8" in (tmp_path / "report.html").read_text()
    assert "cards=8" not in (tmp_path / "earlier-1/report.html").read_text()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"rounds": 2}, "unknown setting of the exam 'rounds'"),
        ({"cards": 7}, "cards"),
        ({"cards": 10}, "equilibrium describes play with twelve cards"),
    ],
)
def test_a_setting_that_would_make_a_briefing_false_is_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        len(Paper(GAME, 1, settings=settings).items)
