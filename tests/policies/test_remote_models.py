"""The real SDKs against a provider on loopback."""

import email.utils
import json
import pickle
import subprocess
import threading
import time

import gymnasium
import pytest

import tribunal_env
from cogsuite.play.asking import TOO_LATE
from cogsuite.play.table import Table
from cogsuite.policies.names import make_policy
from cogsuite.policies.policy import Question
from tests.loopback import Response
from tests.support import command, table_of

GAME = tribunal_env.GAME


@pytest.fixture(params=["claude", "openai"])
def name(request, provider, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "test-key")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", provider.url)
    return {"claude": "claude:some-model", "openai": f"openai:some-model@{provider.url}/v1"}[
        request.param
    ]


@pytest.fixture
def sidecar(provider, monkeypatch):
    monkeypatch.setenv("COWORLD_LLM_ENDPOINT", f" {provider.url}/ ")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "never-sent")
    return provider


def lone_table(name, turn_seconds=60):
    """The model in seat 0, and tally in the others."""
    table = table_of(GAME)
    table.policies[0] = make_policy(name, GAME, table.episode.config)
    table.turn_seconds = turn_seconds
    return table


def first_decision(table):
    return next(decision for decision in table.play_turn() if decision.seat == 0)


def test_a_whole_game_sends_each_seat_its_own_prompt_and_counts_tokens(game, name, provider):
    table = table_of(game, name)
    table.play_out()
    assert set(table.episode.origins) == {"model"}
    sent = sorted((call.system, call.user) for call in provider.calls)
    assert sent == sorted(decision.first_prompt[:2] for decision in table.history)
    conduct = table.conduct(0)
    assert conduct["input_tokens"] == 100 * conduct["moves"]
    assert conduct["output_tokens"] == 7 * conduct["moves"]


def test_all_five_seats_are_in_flight_at_once(name, provider):
    """No call is answered until all five have come, so a turn takes the time of one."""
    together = threading.Barrier(5, timeout=30)
    provider.respond = lambda call: (together.wait(), call.completion())[1]
    assert [each.move.origin for each in table_of(GAME, name).play_turn()] == ["model"] * 5


def test_a_bad_reply_is_retried_once_with_the_reason(name, provider):
    provider.respond = lambda call: call.completion(None if call.is_retry else "Guilty, I think.")
    decision = first_decision(lone_table(name))
    first, second = provider.calls
    assert (second.system, second.user[: len(first.user)]) == (first.system, first.user)
    assert "no JSON object" in second.user
    assert "Guilty, I think." not in second.user
    assert (decision.move.origin, len(decision.attempts)) == ("model", 2)


FAULTS = {
    "prose": lambda call: call.completion("I abstain."),
    "truncated": lambda call: call.completion(call.sample[:-9], stop="max_tokens"),
    "a draft in cut-off thinking": lambda call: call.completion(
        f"Perhaps {call.sample}, or", stop="max_tokens" if "system" in call.body else "length"
    ),
    "an error beside the completion": lambda call: Response(b'{"error": {"message": "Busy."}}'),
    "an error in the choice": lambda call: Response(
        b'{"choices": [{"error": {"code": 502}, "message": {"content": ""}}]}'
    ),
    "an error for a stop reason": lambda call: call.completion(stop="error"),
    "declined": lambda call: call.completion(
        stop="refusal" if "system" in call.body else "content_filter"
    ),
    "broken json": lambda call: Response(b'{"content": [{"ty'),
    "html": lambda call: Response(b"<html>", headers={"Content-Type": "text/html"}),
    "null content": lambda call: Response(b'{"content": null, "choices": null}'),
    "no text": lambda call: call.completion(7),
    "hung up": lambda call: Response(call.completion().content, hang_up=True),
    "overloaded": lambda call: Response(b"secret-echo", 529, {"Retry-After-Ms": "1"}),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_in_a_hosted_game_a_fault_costs_two_requests_and_the_baseline_plays(name, provider, fault):
    provider.respond = FAULTS[fault]
    table = lone_table(name)
    table.is_hosted = True
    decision = first_decision(table)
    assert len(provider.calls) == 2
    assert decision.move.origin == "fallback"
    assert decision.move == tribunal_env.baselines.tally(decision.view)
    assert "secret-echo" not in provider.calls[1].user + decision.attempts[0].answer.failure
    conduct = table.conduct(0)
    cut_off = fault in ("truncated", "a draft in cut-off thinking")
    assert conduct["invalid_replies"] == (2 if cut_off or fault == "prose" else 0)
    assert ("max_tokens" in decision.attempts[0].refusal) == cut_off
    assert bool(table.failed_call) == (not conduct["invalid_replies"] and fault != "declined")
    assert conduct["invalid_replies"] + conduct["failed_calls"] == 2


@pytest.mark.parametrize("status", [400, 401, 403, 404])
def test_a_request_at_fault_is_not_repeated(name, provider, status):
    provider.respond = lambda call: Response(status=status)
    assert str(status) in first_decision(lone_table(name)).attempts[0].answer.failure
    assert len(provider.calls) == 1


@pytest.mark.parametrize(
    "body",
    [
        {"error": {"message": "No\x1b room for test-key."}},
        [{"error": {"message": "No\x1b room for test-key."}}],
        {"object": "error", "message": "No\x1b room for test-key."},
        {"detail": "No\x1b room for test-key."},
    ],
)
def test_a_providers_own_message_is_shown_without_the_key(name, provider, monkeypatch, body):
    monkeypatch.setenv("OPENAI_API_KEY", "test-key")
    monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
    provider.respond = lambda call: Response(json.dumps(body).encode(), 400)
    failure = first_decision(lone_table(name)).attempts[0].answer.failure
    assert failure == "the provider answered 400: No  room for (the key)."


def test_content_may_come_as_parts_and_thinking_is_none_of_it(provider):
    def respond(call):
        thought = {"type": "thinking", "thinking": [{"type": "text", "text": '{"vote": "g"}'}]}
        halves = [{"type": "text", "text": each} for each in (call.sample[:9], call.sample[9:])]
        return call.completion([thought, *halves])

    provider.respond = respond
    (attempt,) = first_decision(lone_table(f"openai:m@{provider.url}")).attempts
    assert attempt.answer.reply == provider.calls[0].sample


@pytest.mark.parametrize(
    ("server", "limit"),
    [
        ("", "max_completion_tokens"),
        ("@https://api.openai.com/v1", "max_completion_tokens"),
        ("@https://eu.api.openai.com/v1/", "max_completion_tokens"),
        ("@https://api.openai.com.example/v1", "max_tokens"),
    ],
)
def test_openais_own_servers_get_the_newer_name_of_the_limit(server, limit, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "unsent")
    table = table_of(GAME)
    question = Question(None, table.prompt(table.episode.view(0)), 0, 0, {})
    request = make_policy(f"openai:m{server}", GAME, GAME.config()).request(question)
    assert request.keys() == {"model", "messages", limit}


@pytest.mark.parametrize("headers", [{"Retry-After": "1"}, {"Retry-After-Ms": "1000"}])
def test_the_retry_is_sent_no_sooner_than_the_provider_asks(name, provider, headers):
    throttled = Response(status=429, headers=headers)
    provider.respond = lambda call: throttled if len(provider.calls) == 1 else call.completion()
    assert first_decision(lone_table(name)).move.origin == "model"
    assert provider.calls[1].at >= provider.calls[0].at + 1


@pytest.mark.parametrize(
    "wait",
    ["3600", email.utils.formatdate(time.time() + 9999, usegmt=True)],
    ids=["seconds", "date"],
)
def test_a_wait_longer_than_the_turn_is_obeyed_without_stalling_the_game(name, provider, wait):
    provider.respond = lambda call: Response(status=429, headers={"Retry-After": wait})
    table = lone_table(name)
    table.play_out()
    assert len(provider.calls) == 1
    assert table.conduct(0)["fallbacks"] == table.conduct(0)["moves"]


@pytest.mark.parametrize("slowness", ["hangs", "trickles"])
def test_the_deadline_covers_the_whole_call(name, provider, slowness):
    trickle = lambda call: Response(call.completion().content, trickle=0.2)  # noqa: E731
    provider.respond = provider.hang if slowness == "hangs" else trickle
    table = lone_table(name, turn_seconds=1)
    table.is_hosted = True
    (attempt,) = first_decision(table).attempts
    assert attempt.answer.failure == TOO_LATE
    assert attempt.question.evidence["request"]["model"] == "some-model"


def test_absent_usage_stays_absent(name, provider):
    provider.respond = lambda call: call.completion(usage=False)
    table = lone_table(name)
    table.play_turn()
    assert "input_tokens" not in table.conduct(0)


def test_options_in_the_name_reach_the_request(name, provider):
    first_decision(lone_table(name + "?max_tokens=55&temperature=0.5"))
    assert provider.calls[0].body.items() >= {"max_tokens": 55, "temperature": 0.5}.items()
    with pytest.raises(ValueError, match="top_q"):
        make_policy(name + "?top_q=1", GAME, GAME.config())


@pytest.mark.parametrize(
    ("model", "sent", "version"),
    [
        ("claude-haiku-5-5", {"output_config": {"effort": "low"}}, None),
        ("claude-haiku-4-5", {"output_config": None}, None),
        ("claude-haiku-4-5?temperature=0", {"temperature": 0}, "2023-06-01"),
        (
            "claude-haiku-4-5?thinking.budget_tokens=20000",
            {"thinking": {"type": "enabled", "budget_tokens": 20000}, "max_tokens": 36384},
            None,
        ),
    ],
)
def test_claudes_request_is_one_that_its_api_takes(provider, model, sent, version):
    from anthropic._constants import ANTHROPIC_API_VERSION

    stem, mark, query = model.partition("?")
    first_decision(lone_table(f"claude:{stem}@{provider.url}{mark}{query}"))
    (call,) = provider.calls
    assert {key: call.body.get(key) for key in sent} == sent
    assert call.headers["anthropic-version"] == (version or ANTHROPIC_API_VERSION)
    assert [block["cache_control"] for block in call.body["system"]] == [{"type": "ephemeral"}]


def test_the_sidecar_comes_before_a_key_and_gets_each_seats_header(sidecar):
    table = table_of(GAME, "claude:anthropic/claude-haiku-4.5")
    table.play_turn()
    for call in sidecar.calls:
        assert table.episode.aliases[int(call.headers["x-coworld-player-slot"])] in call.system
        assert call.path == "/v1/messages"
        assert call.headers["anthropic-version"] == "2023-06-01"
        assert call.body.keys() == {"model", "max_tokens", "system", "messages"}
        assert "never-sent" not in str(call.headers)
    assert len(sidecar.calls) == 5


@pytest.mark.parametrize(
    ("refusal", "calls"),
    [
        (Response(status=401), 5),
        (Response(status=429, headers={"X-Softmax-Llm-Error-Category": "spend_limit"}), 1),
    ],
)
def test_one_seats_failure_never_disables_another(sidecar, refusal, calls):
    table = table_of(GAME, "claude:m")
    juror = table.episode.order[-1]
    is_its = lambda call: call.headers["x-coworld-player-slot"] == str(juror)  # noqa: E731
    sidecar.respond = lambda call: refusal if is_its(call) else call.completion()
    table.play_out()
    assert [table.conduct(seat)["fallbacks"] for seat in table.episode.order] == [0, 0, 0, 0, 5]
    assert sum(map(is_its, sidecar.calls)) == calls


def test_the_key_may_come_from_a_uri(provider, monkeypatch, tmp_path):
    (tmp_path / "my key").write_bytes(b"\xef\xbb\xbfkey-from-file\r\n")
    monkeypatch.setenv("ANTHROPIC_API_KEY_URI", (tmp_path / "my key").as_uri())
    monkeypatch.setenv("ANTHROPIC_BASE_URL", provider.url)
    first_decision(lone_table("claude:m"))
    assert provider.calls[0].headers["authorization"] == "Bearer key-from-file"


def test_an_env_with_model_opponents_pickles_in_mid_game_without_the_key(name):
    env = gymnasium.make(GAME.env_id, mode="language", others=name)
    env.reset(seed=1)
    env.step("{}")
    pickled = pickle.dumps(env)
    assert b"test-key" not in pickled
    assert pickle.loads(pickled).step("{}") == env.step("{}")


@pytest.mark.parametrize(
    ("policy", "hint"), [("claude:m", "ANTHROPIC_API_KEY"), ("openai:m", "URL")]
)
def test_no_credentials_is_a_clear_error_in_the_cli(policy, hint):
    arguments = [command("cogsuite"), "play", "tribunal", "--seats", policy]
    done = subprocess.run(arguments, capture_output=True, text=True)
    assert done.returncode == 1
    assert hint in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.slow
def test_eval_keeps_to_its_limit_and_reports_a_carried_model_as_such(provider):
    in_flight, most, lock = 0, 0, threading.Lock()
    three = threading.Barrier(3, timeout=30)

    def respond(call):
        nonlocal in_flight, most
        with lock:
            in_flight += 1
            most = max(most, in_flight)
        three.wait()
        with lock:
            in_flight -= 1
        return call.completion("no idea")

    provider.respond = respond
    model = f"openai:m@{provider.url}"
    arguments = ["eval", "tribunal", "--policy", model, "--policy", "tally", "--episodes", "6"]
    output = subprocess.check_output(
        [command("cogsuite"), *arguments, "--concurrency=3", "--json", "--on-invalid=fallback"]
    )
    carried, tally = json.loads(output)
    assert most == 3
    assert carried["mean"] == tally["mean"]
    counts = [carried[key] for key in ("moves", "invalid_replies", "retries", "fallbacks")]
    assert counts == [30, 60, 30, 30]
    assert (carried["completion"], carried["unaided"], tally["completion"]) == (0, None, 1)


def test_scripted_function_and_model_seats_share_a_table(name):
    episode = GAME.episode(11)
    names = [name, "hedge", "random", name, tribunal_env.baselines.tally]
    table = Table(episode, [make_policy(each, GAME, episode.config) for each in names])
    origins = {decision.seat: decision.move.origin for decision in table.play_turn()}
    assert [origins[seat] for seat in range(5)] == [
        *("model", "scripted", "scripted", "model", "external")
    ]
