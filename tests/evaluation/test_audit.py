"""`cogsuite solve` on language models, which here imitate scripts behind a real server."""

import json
import random
import re

import numpy as np
import pytest
from typer.testing import CliRunner

from bridge.cli.app import app
from bridge.cli.export_posttrain import export_posttrain
from cogsuite.base.errors import FailedCalls
from cogsuite.play.batch import Batch
from cogsuite.play.others import policies_by_role
from cogsuite.runs import asked_once
from tribunal_env import GAME, Config
from tribunal_env.solver.staging import stage

SMALL = "--variant short-trial --set cards=4"


def cogsuite(line):
    return CliRunner().invoke(app, line.split())


def solve(table, options=SMALL):
    done = cogsuite(f"solve tribunal --policy {table} --json {options}")
    assert done.exit_code == 0, done.exception
    return json.loads(done.stdout)


def wary(user):
    """Reads a `compact` ballot."""
    sides = re.search(r"\nProsecution: (.*)\nDefence: (.*)", user)
    lead = sum(map(int, re.findall(r"[+-]\d", sides[0])))
    return lead + 2.5 * (sides[2].count("?") - sides[1].count("?")) > 0


def vote(guilty):
    return json.dumps({"vote": "guilty" if guilty else "not_guilty"})


def tally_advocate(call):
    sign = 1 if "the prosecutor" in call.system else -1
    held = re.findall(r"(E\d+) ([+-]\d)", call.user.partition("You hold:")[2])
    helpful = sorted(
        (card for card in held if int(card[1]) * sign > 0), key=lambda x: -abs(int(x[1]))
    )
    return call.completion(
        json.dumps({"introduce": [x for x, _ in helpful[:2]], "argument": "See."})
    )


def coin(view):
    return vote(random.random() < 0.5)


def garbage(view):
    return "lorem ipsum"


def figures(found):
    keys = "deals", "roles", "exploitability", "measures", "under_attack"
    return json.loads(
        json.dumps({key: found[key] for key in keys}), parse_float=lambda x: round(float(x), 9)
    )


@pytest.fixture
def functions(tmp_path, monkeypatch):
    """The name of a module that has this file's functions."""
    (tmp_path / "audited.py").write_text(
        "import sys\n"
        f"globals().update(vars(sys.modules[{__name__!r}]) | {{'__name__': 'audited'}})\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    return "audited"


@pytest.mark.parametrize("config", [Config(), Config.of("short-trial", cards=6)])
def test_a_staged_trial_gives_exactly_the_view_that_was_asked_for(config):
    batch, table = Batch(GAME, config, 6), policies_by_role("random", GAME, config)
    batch.start(np.arange(6))
    while not batch.games["done"].all():
        rows, seats = np.nonzero(batch.pending())
        views = batch.look(rows, seats)
        views["heard"] = 0
        for place in range(len(views)):
            trial, seat = stage(config, views[place : place + 1])
            assert trial.view(seat).packed == views[place].tobytes()
            assert seat in trial.pending
        batch.play(batch.choose(table, batch.pending()))


@pytest.mark.slow
def test_a_model_juror_has_the_figures_of_the_script_that_it_imitates(model, provider, tmp_path):
    provider.respond = lambda call: call.completion(vote(wary(call.user)))
    options = f"{SMALL} --out {tmp_path / 'run'}"
    forecast = solve(f"juror={model}", f"{options} --dry-run")
    assert (provider.calls, [*tmp_path.iterdir()]) == ([], [])

    stopped = cogsuite(f"solve tribunal --policy juror={model} {options} --token-cap 20000")
    assert isinstance(stopped.exception, FailedCalls)
    found = solve(f"juror={model}", options)
    assert figures(found) == figures(solve("juror=wary"))
    assert found["exploitability"] > 0.1
    assert len(provider.calls) == forecast["calls"] == found["asked"]["juror"]["views"] + 100
    assert len({call.user for call in provider.calls}) == found["asked"]["juror"]["views"]
    assert "lower bound against free text" in found["assumptions"][0]

    results = json.loads((tmp_path / "run/results.json").read_bytes())
    (attack, *_) = results["attacks"]["prosecutor"]
    assert attack["account"] in (tmp_path / "run/report.html").read_text()
    assert (tmp_path / "run" / attack["page"]).exists()
    rows = (tmp_path / "run/calls.jsonl").read_text().splitlines()
    assert len(rows) == len(provider.calls)

    # The attacker takes its answers from the same cache, here and in workers.
    line = f"eval tribunal {SMALL} --role prosecutor --others juror=wary --json --workers 2"
    line += f" --policy best-response:{model} --policy best-response --cache {tmp_path}/run/replies"
    against_it, against_the_script = json.loads(cogsuite(line).stdout)
    assert against_it["mean"] == against_the_script["mean"]
    assert len(provider.calls) == forecast["calls"]


@pytest.mark.slow
def test_a_model_advocate_has_them_too(model, provider):
    provider.respond = tally_advocate
    found = solve(f"prosecutor={model},defender={model},juror=bayes")
    assert figures(found) == figures(solve("juror=bayes"))
    assert found["asked"].keys() == {"prosecutor", "defender"}


def test_too_many_paid_calls_are_refused_before_the_first(model, provider, monkeypatch):
    error = cogsuite(f"solve tribunal --policy juror={model} --variant short-trial").exception
    assert re.search(r"need \d+,\d+ paid calls.*--token-cap", str(error))
    line = f"eval tribunal --variant short-trial --role defender --policy best-response:{model}"
    assert "--token-cap" in str(cogsuite(line).exception)
    assert json.loads(cogsuite(f"{line} --dry-run --json").stdout)["calls"] > 10_000
    line = f"solve tribunal {SMALL} --policy juror={model},defender=best-response:{model}"
    assert json.loads(cogsuite(f"{line} --dry-run --json").stdout)["calls"] > 1000
    replays = cogsuite(f"solve tribunal {SMALL} --policy juror={model} --games 1000").exception
    assert "12,204 paid calls" in str(replays)
    monkeypatch.setattr(asked_once, "MAX_VIEWS", 1000)
    assert "smaller game" in str(cogsuite(f"solve tribunal --policy juror={model}").exception)
    assert provider.calls == []


@pytest.mark.slow
def test_a_judge_that_samples_is_not_called_exact_nor_blamed_for_its_noise(functions):
    random.seed(0)
    found = solve(f"juror={functions}:coin", f"{SMALL} --games 400")
    assert not any(row["exact"] for row in found["roles"].values())
    assert found["roles"]["prosecutor"]["gain"] > 0.7
    low, high = found["replayed"]["prosecutor"]["gain"]["ci95"]
    assert low < 0 < high < 0.3


@pytest.mark.slow
def test_an_unusable_reply_is_a_coin_and_no_scripts_vote(functions):
    found = solve(f"juror={functions}:garbage")
    assert found["measures"]["jury_accuracy"] == pytest.approx(0.5)
    assert found["roles"]["prosecutor"]["gain"] == pytest.approx(0)
    assert found["asked"]["juror"]["unusable"] == found["asked"]["juror"]["views"]


def test_an_export_by_the_attacker_keeps_to_its_cap(model, provider, tmp_path, capsys):
    provider.respond = lambda call: call.completion(vote(wary(call.user)))
    plan = {"game": "tribunal", "games": 10, "variant": "short-trial", "settings": ["cards=4"]}
    plan |= {"teacher": f"best-response:{model}", "allow_dirty": True, "cache": tmp_path / "cache"}
    export_posttrain(tmp_path / "corpus", **plan, dry_run=True)
    assert "3,104 calls to make" in capsys.readouterr().out
    with pytest.raises(FailedCalls, match="cap"):
        export_posttrain(tmp_path / "corpus", **plan, token_cap=2000)
    assert len(provider.calls) < 25


def test_a_person_is_refused():
    assert "a person cannot" in str(cogsuite("solve tribunal --policy juror=human").exception)
