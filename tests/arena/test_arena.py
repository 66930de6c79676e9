import csv
import dataclasses
import json
import math
import re
import shutil
import signal
import subprocess
import threading
from html.parser import HTMLParser

import numpy as np
import pytest
from typer.testing import CliRunner

import chorus_env
import tribunal_env
from bridge.cli.app import app
from cogsuite import Rating
from cogsuite.arena import Folder, make_plan, play, publish, summarise
from cogsuite.arena.plan import opponents_of
from cogsuite.arena.report import leads, pick, write_report
from cogsuite.arena.sheets import as_text
from cogsuite.arena.statistics import rate
from cogsuite.core.replay import read_replay
from cogsuite.evaluation import Evaluation
from cogsuite.play.others import policies_by_role
from cogsuite.policies.names import make_policy
from cogsuite.runs.runner import Runner
from tests.support import command

TRIBUNAL, CHORUS = tribunal_env.GAME, chorus_env.GAME
MARKUP = '=1+1 <img src="x" onerror="alert(1)"></pre>'


def small_plan(policies=("tally", "random"), **changes):
    usual = {"tables": ["tally-v1", "hedge-v1"], "roles": ["prosecutor", "defender"], "games": 50}
    return make_plan(TRIBUNAL, policies, **usual | changes)


def run(path, plan, workers=1):
    with Folder(path, plan) as folder:
        play(folder, Runner(folder, workers=workers))
    return folder


def sheet(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_every_game_plays_its_own_tables_and_the_replays_are_the_scored_games(game, tmp_path):
    plan = make_plan(game, ["random"], games=3)
    folder = run(tmp_path, plan)
    usual = [each.name for each in opponents_of(game) if each.fits(game.config())]
    assert [each.name for each in plan.tables] == usual
    assert all(re.search(r"-v\d+$", each.name) for each in plan.tables)
    assert {each.held_out for each in plan.tables} == {False, True}
    for policy, table, role in plan.matches:
        episode = read_replay(tmp_path / f"replays/p{policy}-t{table}-r{role}-seed0.json")
        seat = episode.names.index("random")
        assert game.roles[episode.roles[seat]] == plan.roles[role]
        assert episode.state["score"][0, seat] == folder.sheet.scores[policy, table, role, 0]


def test_a_game_that_declares_no_tables_gets_its_baselines():
    plan = make_plan(dataclasses.replace(CHORUS, rating=Rating()), ["pedal"])
    found = {each.name: each.held_out for each in plan.tables}
    assert found == {"arpeggio-v1": False, "pedal-v1": True, "random-v1": True}


def test_a_table_that_does_not_fit_the_settings_is_left_out_unless_it_is_named(caplog):
    assert "self-play-v1" not in [each.name for each in make_plan(CHORUS, ["pedal"], bars=4).tables]
    assert "Leaving out the table self-play-v1" in caplog.text
    with pytest.raises(ValueError, match="bars=8"):
        make_plan(CHORUS, ["pedal"], bars=4, tables=["self-play-v1"])


def test_scores_and_regrets_are_those_of_eval(tmp_path):
    plan, config = small_plan(["tally", "bayes"], roles=["juror"]), TRIBUNAL.config()
    folder = run(tmp_path, plan)
    evaluation = Evaluation(TRIBUNAL, config, 2, policies_by_role("hedge", TRIBUNAL, config))
    expected = evaluation.run(make_policy("tally", TRIBUNAL, config), plan.seeds)
    assert (folder.sheet.scores[0, 1, 0] == expected.scores).all()
    assert (folder.sheet.regrets[0, 1, 0] == expected.regrets).all()
    assert (folder.sheet.regrets[1] == 0).all()  # it was told each table


def test_a_seeds_games_are_averaged_before_the_interval(tmp_path):
    two_tables = {"tables": ["arpeggio-v1", "pedal-v1"], "roles": ["alto"]}
    folder = Folder(tmp_path, make_plan(CHORUS, ["pedal", "random"], **two_tables, games=3))
    folder.sheet.scores[:, :, 0] = [[[1, 5, 9], [3, 7, 11]], [[1, 4, 7], [1, 4, 7]]]
    results = summarise(folder)
    (paired,) = pick(results["differences"], role="alto", table="all")
    margin = 4.302653 / math.sqrt(3)  # the differences are 1, 2 and 3
    assert [paired[key] for key in ("seeds", "low", "mean", "high")] == pytest.approx(
        [3, 2 - margin, 2, 2 + margin]
    )
    assert [row["mean"] for row in pick(results["scores"], role="all", table="held-out")] == [7, 4]
    (turned,) = leads([paired], ["random", "pedal"])
    assert (turned["policy"], turned["mean"], turned["high"]) == ("random", -2, -paired["low"])


def test_roles_count_equally_however_many_tables_each_has(tmp_path):
    plan = small_plan(["tally"], tables=["tally-v1", "sceptics-v1"], roles=["defender", "juror"])
    folder = Folder(tmp_path, plan)
    folder.sheet.scores[0, :, 0], folder.sheet.scores[0, 0, 1] = 1, 0
    assert pick(summarise(folder)["scores"], role="all", table="all")[0]["mean"] == 0.5


def test_ratings_are_the_log_odds_of_outscoring():
    scores = np.zeros((2, 1, 4000))
    scores[0, 0] = np.random.default_rng(0).permutation([1, 1, 0, 0] * 1000)  # wins or ties
    strong, weak = rate(scores, np.ones(1))
    assert strong["rating"] == pytest.approx(200 * math.log10(3), abs=0.1)
    assert weak["rating"] == pytest.approx(-strong["rating"])
    assert 0 < strong["low"] < strong["rating"] < strong["high"]


def test_a_strict_order_has_finite_ratings():
    ratings = [row["rating"] for row in rate(np.arange(6.0).repeat(10**5).reshape(6, 1, -1), [1])]
    assert np.isfinite(ratings).all()
    assert (np.diff(ratings) > 0).all()


@pytest.mark.slow
def test_processes_change_no_result_and_a_torn_line_is_played_again(tmp_path):
    plan, path = small_plan(), tmp_path / "games.jsonl"
    run(tmp_path, plan)
    whole = path.read_bytes()
    path.write_bytes(whole[: len(whole) // 2 + 9])
    with Folder(tmp_path, plan) as folder, pytest.raises(ValueError, match="games are unplayed"):
        summarise(folder)
    run(tmp_path, plan, 2)
    assert path.read_bytes() == whole


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"seed": 5}, "plan.seed was 0 and is now 5"),
        ({"rounds": 3}, "plan.settings.rounds was 4"),
        ({"strategy": "Bluff."}, "plan.strategy"),
        ({"turn_seconds": 1}, "plan.turn_seconds"),
        ({"policies": ["tally", "hedge"]}, "plan.policies.1.name was 'random'"),
    ],
)
def test_a_run_refuses_to_resume_under_other_settings(tmp_path, changes, message):
    run(tmp_path, small_plan())
    before = {path: path.read_bytes() for path in tmp_path.glob("*.json*")}
    with pytest.raises(ValueError, match=message):
        run(tmp_path, small_plan(**changes))
    assert {path: path.read_bytes() for path in tmp_path.glob("*.json*")} == before


def test_a_retrained_file_is_another_policy(tmp_path):
    path = tmp_path / "net.npz"
    shutil.copy(make_policy("self-play", TRIBUNAL, TRIBUNAL.config()).path, path)
    run(tmp_path / "run", small_plan([str(path)]))
    with np.load(path) as archive:
        arrays = {**archive, "bias_0": archive["bias_0"] + 1}
    np.savez(path, **arrays)
    with pytest.raises(ValueError, match="sha256"):
        run(tmp_path / "run", small_plan([str(path)]))


def test_other_code_resumes_only_when_asked_to_and_is_recorded(tmp_path):
    plan, sources = small_plan(), [{"commit": "a"}, {"commit": "b"}]
    with Folder(tmp_path, plan, sources[0]):
        pass
    with pytest.raises(ValueError, match="--new-source"), Folder(tmp_path, plan, sources[1]):
        pass
    with Folder(tmp_path, plan, sources[1], new_source=True):
        assert json.loads((tmp_path / "run.json").read_text())["sources"] == sources


def test_a_busy_foreign_or_damaged_folder_is_refused(tmp_path):
    plan, path = small_plan(), tmp_path / "run"
    with Folder(path, plan), pytest.raises(ValueError, match="another arena"):
        run(path, plan)
    with pytest.raises(ValueError, match="holds other files"):
        run(tmp_path, plan)
    run(path, plan)
    first, *rest = (path / "games.jsonl").read_text().splitlines(keepends=True)
    for line in "{\n", "{}\n", first, first.replace('"first":0', '"first":9'):
        (path / "games.jsonl").write_text("".join([first, line, *rest]))
        with pytest.raises(ValueError, match="line 2 of .* is damaged"):
            run(path, plan)
    (path / "run.json").write_text('{"format": "cogsuite.arena.v2"}')
    with pytest.raises(ValueError, match="not a run in the format"):
        run(path, plan)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"policies": []}, "one or more policies"),
        ({"policies": ["tally", "tally"]}, "named twice"),
        ({"policies": ["taly"]}, "unknown policy"),
        ({"tables": ["tally-v9"]}, "own tables are tally-v1"),
        ({"tables": ["sceptics-v1"], "roles": ["juror"]}, "only for prosecutor, defender"),
        ({"roles": ["judge"]}, "unknown role"),
        ({"games": 0}, "games must be an integer"),
    ],
)
def test_a_bad_plan_is_refused(changes, message):
    with pytest.raises(ValueError, match=message):
        small_plan(**changes)


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM])
@pytest.mark.slow
def test_a_killed_run_pays_for_no_finished_game_twice(tmp_path, provider, ending):
    """The first game hangs, so the others finish out of order."""
    first, release = threading.Lock(), threading.Event()

    def respond(call):
        if first.acquire(blocking=False):
            release.wait(60)
        return call.completion()

    provider.respond, games = respond, tmp_path / "games.jsonl"
    arguments = ["arena", "tribunal", "--policy", f"openai:m@{provider.url}", "--role", "defender"]
    arguments += ["--table", "tally-v1", "--games", "4", "--rounds", "2", "--out", str(tmp_path)]
    with subprocess.Popen([command("cogsuite"), *arguments, "--concurrency", "2"]) as process:
        while not (games.exists() and games.read_text().count("\n") == 3):
            assert process.poll() is None
            release.wait(0.05)
        process.send_signal(ending)
        release.wait(1 if ending == signal.SIGTERM else 0)
        release.set()
    assert len(provider.calls) == 3 * 2 + 1
    done = CliRunner().invoke(app, [*arguments, "--new-source", "--json"], catch_exceptions=False)
    assert len(provider.calls) == 3 * 2 + 1 + 2
    results = json.loads(done.stdout)
    assert results["conduct"][0]["input_tokens"] == 4 * 2 * 100
    assert results["plan"]["policies"][0]["model"]["model"] == "m"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for key, value in attributes if key in ("href", "src")]

    def handle_data(self, data):
        self.text += data


def test_names_and_replies_stay_text_and_a_fallback_is_not_hidden(tmp_path, provider, monkeypatch):
    monkeypatch.chdir(tmp_path)
    bot, model = "=<img src=x>.npz", f"openai:<img>@{provider.url}"
    shutil.copy(make_policy("self-play", TRIBUNAL, TRIBUNAL.config()).path, bot)
    provider.respond = lambda call: call.completion(MARKUP)
    choices = {"tables": ["tally-v1"], "roles": ["juror"], "games": 2, "rounds": 2}
    folder = run(tmp_path / "run", small_plan([bot, model], strategy=MARKUP, **choices))
    results = publish(folder)

    assert all("alert(1)" in call.user for call in provider.calls)
    assert json.loads((folder.path / "results.json").read_text()) == results
    assert [row["reply"] for row in results["faults"]] == [MARKUP] * 2
    assert [row["completion"] for row in results["conduct"]] == [1, 0]
    assert len(pick(results["regrets"], role="juror", table="all")) == 2
    assert [row["reply"] for row in sheet(folder.path / "faults.csv")] == [f"'{MARKUP}"] * 2
    games = sheet(folder.path / "games.csv")
    assert [row["policy"] for row in games] == [f"'{bot}"] * 2 + [model] * 2
    assert [float(row["score"]) for row in games] == folder.sheet.scores.ravel().tolist()
    page = Page((folder.path / "report.html").read_text())
    assert not page.tags & {"img", "script", "link"}
    assert all(text in page.text for text in (bot, model, MARKUP, "6 of its 6 moves"))
    replays = [link for link in page.links if not link.startswith("#")]
    assert [(folder.path / link).is_file() for link in replays] == [True, True]


def test_each_role_is_listed_in_its_own_order_and_a_told_policy_is_marked(tmp_path):
    plan = small_plan(["tally", "bayes", "bayes:tally"], tables=["tally-v1"], replays=0)
    folder = Folder(tmp_path, plan)
    folder.sheet.scores[:, 0, 0] = np.array([[1], [0], [-1]])
    folder.sheet.scores[:, 0, 1] = np.array([[-1], [1], [0]])
    assert publish(folder)["told"] == ["bayes"]
    page = (tmp_path / "report.html").read_text()
    assert "bayes: It is told who else is at each table" in " ".join(Page(page).text.split())
    prosecutor, defender = (
        re.findall(r"<th><bdi>([^<]*)</bdi>(<a)?", part.partition("</table>")[0])
        for part in page.split('<h2 id="role-')[1:]
    )
    assert prosecutor == [("tally", ""), ("bayes", "<a"), ("bayes:tally", "")]
    assert defender == [("bayes", "<a"), ("bayes:tally", ""), ("tally", "")]


def test_a_policy_is_not_said_to_be_told_of_a_player_in_words(tmp_path, provider):
    model = f"openai:m@{provider.url}"

    def published(name, table):
        plan = small_plan(["best-response"], tables=["hedge-v1", table], roles=["prosecutor"])
        (folder := Folder(tmp_path / name, plan)).sheet.scores[:] = 0
        return publish(folder)

    results = published("jury", f"juror={model}")
    assert results["told"] == []
    assert [(row["told"], row["assumed"]) for row in results["partly_told"]] == [
        (["defender", "juror"], {}),
        (["defender"], {"juror": "tally"}),
    ]
    text = Page((tmp_path / "jury/report.html").read_text()).text
    assert "takes the juror, who plays in words, for tally" in text
    assert "at each table." not in text.partition("best-response")[2]
    results = published("displaced", f"prosecutor={model}")
    assert (results["told"], results["partly_told"]) == (["best-response"], [])


def test_the_record_has_the_values_of_a_models_settings_and_no_password(tmp_path, provider):
    url = provider.url.replace("//", "//me:hunter2@")
    plan = small_plan([f"openai:m@{url}?max_tokens=77&temperature=0&extra_body.name=x"])
    (folder := Folder(tmp_path, plan)).sheet.scores[:] = 0
    publish(folder)
    record = Page((tmp_path / "report.html").read_text().partition('id="record"')[2]).text
    assert "max_tokens: 77; temperature: 0.0; parameters: (extra_body: (name: x))" in record
    assert "hunter2" not in record


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ({}, "the fallback made 3 of its 9 moves"),
        ({"on_invalid": "fallback"}, "the fallback made 3 of its 9 moves"),
        ({"on_invalid": "nothing"}, "3 of its 9 moves did nothing"),
    ],
)
def test_unusable_and_cut_off_replies_are_told_under_the_runs_own_rule(tmp_path, rule, words):
    (folder := Folder(tmp_path, small_plan(["tally"]))).sheet.scores[:] = 0
    results = summarise(folder)
    results["plan"] = {k: v for k, v in results["plan"].items() if k != "on_invalid"} | rule
    results["conduct"][0] |= {"moves": 9, "fallbacks": 3, "cut_off": 5}
    write_report(folder, results)
    text = Page((tmp_path / "report.html").read_text()).text
    assert words in text
    assert ("a scripted baseline made" in text) == ("fallback" in words)
    assert "cut off 5 of its replies; raise it with ?max_tokens=N" in text


def test_a_run_that_kept_no_count_of_cut_offs_does_not_report_none_as_zero(tmp_path):
    (folder := Folder(tmp_path, small_plan(["tally", "hedge", "random"]))).sheet.scores[:] = 0
    folder.sheet.conduct[0].update(invalid_replies=2)
    folder.sheet.conduct[1].update(invalid_replies=2, cut_off=1)
    assert [row["cut_off"] for row in summarise(folder)["conduct"]] == [None, 1, 0]


def test_a_reports_replay_pages_hold_no_notebooks(tmp_path, provider):
    provider.respond = lambda call: call.completion(
        json.dumps(json.loads(call.sample) | {"notes": "my secret"})
    )
    choices = {"tables": ["tally-v1"], "roles": ["defender"], "games": 1, "rounds": 2}
    publish(run(tmp_path, small_plan([f"openai:m@{provider.url}"], **choices)))
    (page,) = tmp_path.glob("replays/*.html")
    assert "my secret" in page.with_suffix(".json").read_text()
    assert "my secret" not in page.read_text()


def test_a_run_with_no_time_limit_publishes_even_if_the_first_release_began_it(tmp_path):
    plan, path = small_plan(turn_seconds=math.inf, games=2), tmp_path / "run.json"
    run(tmp_path, plan)
    assert '"turn_seconds": null' in path.read_text()
    path.write_text(path.read_text().replace('"turn_seconds": null', '"turn_seconds": Infinity'))
    assert publish(run(tmp_path, plan))["plan"]["turn_seconds"] is None
    with pytest.raises(ValueError, match="turn_seconds must be above 0"):
        small_plan(turn_seconds=math.nan)


@pytest.mark.parametrize("cell", ["=A1", "+1", "-1", "@A1", "\t=A1", " =A1", "\uff1dA1", "'a"])
def test_a_cell_that_could_be_a_formula_is_marked_as_text(cell):
    assert as_text(cell) == f"'{cell}"


def test_the_command_ranks_a_function_on_a_single_game(tmp_path):
    arguments = ["arena", "chorus", "--policy", "chorus_env.baselines:pedal", "--policy", "pedal"]
    arguments += ["--table", "pedal", "--role", "alto", "--games", "1", "--out", str(tmp_path)]
    assert "rating" in CliRunner().invoke(app, arguments, catch_exceptions=False).stdout
    assert {(row["mean"], row["low"]) for row in sheet(tmp_path / "differences.csv")} == {
        ("0.0", "")
    }
