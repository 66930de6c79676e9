"""Before money is spent: the dry run, the cap, the cache and a request's parameters."""

import json
import re
import threading

import pytest
from typer.testing import CliRunner

from bridge.cli.app import app
from bridge.cli.export_posttrain import export_posttrain
from bridge.cli.program import new_app
from cogsuite.base.errors import FailedCalls
from cogsuite.play.seating import seat
from cogsuite.policies.names import make_policy
from cogsuite.runs.meter import SAMPLED_GAMES, Meter
from cogsuite.runs.model_games import play_at_once
from tests.loopback import Call, Response
from tribunal_env import GAME

CALL_TOKENS, CALLS = 107, 20
LINES = {  # each makes CALLS calls
    "eval": "eval tribunal --json --policy MODEL --episodes 10 --cache OUT",
    "arena": "arena tribunal --json --policy MODEL --games 10 --table tally --out OUT",
    "export": "OUT 10 --game tribunal --teacher MODEL --others tally --allow-dirty",
}
exporter = new_app()
exporter.command()(export_posttrain)


@pytest.fixture(params=LINES)
def run(request, provider, tmp_path):
    def run(*options, query="", out="out"):
        line = LINES[request.param].replace("MODEL", f"openai:m@{provider.url}{query}")
        line = f"{line} --role defender --set rounds=2".replace("OUT", str(tmp_path / out))
        program = exporter if request.param == "export" else app
        return CliRunner().invoke(program, [*line.split(), *options])

    return run


def forecast(done):
    if done.stdout.startswith("{"):
        return json.loads(done.stdout)["calls"]
    return int(re.match(r"(\d+) calls to make", done.stdout)[1])


@pytest.mark.slow
def test_a_capped_run_resumes_and_the_dry_run_counts_what_is_left(run, provider, tmp_path):
    assert forecast(run("--dry-run")) == CALLS
    assert (provider.calls, [*tmp_path.iterdir()]) == ([], [])

    error = run("--token-cap", str(7 * CALL_TOKENS)).exception
    assert isinstance(error, FailedCalls)
    assert "the cap of 749 tokens was reached" in str(error)
    assert len(provider.calls) == 7  # so some game stopped halfway
    assert forecast(run("--dry-run")) == CALLS - 7

    resumed = run("--token-cap", str(13 * CALL_TOKENS))
    assert (resumed.exception, len(provider.calls)) == (None, CALLS)
    assert len({call.content for call in provider.calls}) == CALLS
    assert resumed.stdout == run(out="unbroken").stdout


def test_a_refused_parameter_stops_the_run_at_the_first_call(run, provider):
    provider.respond = lambda call: Response(b'{"error": {"message": "No such effort."}}', 400)
    error = run(query="?reasoning_effort=vast").exception
    assert "refused (the provider answered 400: No such effort.)" in str(error)
    assert [call.body["reasoning_effort"] for call in provider.calls] == ["vast"]


def play(name, meter, seeds=(1,), role="defender", **terms):
    seating = seat(GAME, GAME.config(rounds=2), {role: name}, **terms)
    return [table for _, table in play_at_once(seeds, seating.deal, 4, meter)]


def test_the_cache_tells_requests_games_and_attempts_apart(provider, tmp_path):
    model = f"openai:m@{provider.url}"

    def new_calls(*arguments, **options):
        before = len(provider.calls)
        play(arguments[0], Meter(tmp_path), *arguments[1:], **options)
        return len(provider.calls) - before

    provider.respond = lambda call: call.completion(stop="content_filter")  # retried unchanged
    assert [new_calls(model), new_calls(model), new_calls(model, [2])] == [4, 0, 4]
    assert [new_calls(f"{model}/other"), new_calls(f"{model}?seed=1")] == [4, 4]
    assert new_calls(model, [3, 3, 3]) == 4  # though they ask at once


def test_a_reply_that_followed_a_failed_call_is_found_again_with_its_evidence(provider, tmp_path):
    def respond(call):
        if len(provider.calls) % 2:
            return Response(status=503, headers={"Retry-After-Ms": "1"})
        return Response(call.completion().content, headers={"Set-Cookie": "a-cookie"})

    provider.respond, model = respond, f"openai:m@{provider.url}"
    (first,), (again,) = play(model, Meter(tmp_path)), play(model, Meter(tmp_path))
    assert len(provider.calls) == 4
    assert again.episode.replay() == first.episode.replay()
    seen, kept = (
        next(each for each in table.history if each.seat == table.episode.order[1]).attempts[-1]
        for table in (first, again)
    )
    assert kept.answer == seen.answer
    for key in ("request", "body", "status", "stop_reason"):
        assert kept.question.evidence[key] == seen.question.evidence[key]
    assert not any("a-cookie" in path.read_text() for path in tmp_path.iterdir())


def test_a_damaged_reply_is_asked_for_again(provider, tmp_path, caplog):
    model = f"openai:m@{provider.url}"
    play(model, Meter(tmp_path))
    next(tmp_path.iterdir()).write_text('{"answer": ')
    play(model, Meter(tmp_path))
    assert len(provider.calls) == 3
    assert "is damaged" in caplog.text


def test_a_cache_that_cannot_be_written_costs_nothing(provider, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises((ValueError, OSError), match="Not a directory"):
        play(f"openai:m@{provider.url}", Meter(tmp_path / "file"))
    assert not provider.calls


def test_the_cap_holds_when_a_provider_reports_no_usage(provider):
    provider.respond, meter = lambda call: call.completion(usage=False), Meter(token_cap=10)
    with pytest.raises(FailedCalls, match="cap of 10 tokens"):
        play(f"openai:m@{provider.url}", meter, range(9), "juror")
    assert len(provider.calls) == 1
    assert meter.spent > 500


def test_calls_run_together_once_the_options_have_been_accepted(provider):
    together = threading.Barrier(2, timeout=30)

    def respond(call):
        if len(provider.calls) in (2, 3):
            together.wait()
        return call.completion()

    provider.respond = respond
    (table,) = play(f"openai:m@{provider.url}?seed=1", Meter(token_cap=10**6), role="juror")
    assert table.episode.origins.count("model") == 9


def test_a_long_dry_run_scales_up_a_sample_and_a_cap_needs_a_cache(provider):
    line = f"eval tribunal --policy tally --others juror=openai:m@{provider.url}?max_tokens=50"
    line += f" --role defender --rounds 2 --json --episodes {30 * SAMPLED_GAMES}"
    found = json.loads(CliRunner().invoke(app, [*line.split(), "--dry-run"]).stdout)
    assert found["calls"] == 9 * 30 * SAMPLED_GAMES == found["max_output_tokens"] / 50
    assert 600 < found["input_tokens"] / found["calls"] < 1200
    error = CliRunner().invoke(app, [*line.split(), "--token-cap", "9"]).exception
    assert "add --cache DIR" in str(error)
    assert not provider.calls


@pytest.mark.parametrize(
    ("name", "sent", "absent"),
    [
        (
            "openai:m@URL?seed=7&stop=END&extra_body.chat_template_kwargs.enable_thinking=false",
            {"seed": 7, "stop": "END", "chat_template_kwargs": {"enable_thinking": False}},
            "extra_body",
        ),
        ("openai:m@URL?max_completion_tokens=9", {"max_completion_tokens": 9}, "max_tokens"),
        (
            "claude:claude-opus-9@URL?thinking.type=enabled&thinking.budget_tokens=2000",
            {"thinking": {"type": "enabled", "budget_tokens": 2000}},
            "output_config",
        ),
        (
            "claude:claude-opus-9@URL?output_config.effort=high",
            {"output_config": {"effort": "high"}},
            "thinking",
        ),
    ],
)
@pytest.mark.slow
def test_any_parameter_reaches_the_request(provider, monkeypatch, name, sent, absent):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "test-key")
    provider.respond = Call.completion
    play(name.replace("URL", provider.url), None)
    assert provider.calls[0].body.items() >= sent.items()
    assert absent not in provider.calls[0].body


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("sede=1", "sede.*extra_body.NAME=VALUE"),
        ("stream=true", "stream is cogsuite's to set"),
        ("extra_body.messages=[]", "messages is cogsuite's to set"),
        ("extra_body=1", "write extra_body.NAME=VALUE"),
        ("seed=1&seed.x=2", "clashes"),
        ("parameters=1", "bad model policy"),
    ],
)
def test_a_bad_parameter_is_refused_before_any_call(provider, query, message):
    with pytest.raises(ValueError, match=message):
        make_policy(f"openai:m@{provider.url}?{query}", GAME, GAME.config())


def test_a_juror_asked_only_what_is_at_stake_costs_one_call_and_scores_the_same(provider):
    provider.respond = lambda call: call.completion('{"vote": "guilty"}')
    line = f"eval tribunal --json --policy openai:m@{provider.url} --episodes 6".split()
    assert forecast(CliRunner().invoke(app, [*line, "--at-stake", "--dry-run"])) == 6
    (spared,) = json.loads(CliRunner().invoke(app, [*line, "--at-stake"]).stdout)
    assert [call.user.split("\n")[0] for call in provider.calls] == ["THE BALLOT"] * 6
    (whole,) = json.loads(CliRunner().invoke(app, line).stdout)
    for key in ("mean", "regret", "completion", "fallbacks"):
        assert spared[key] == whole[key]
