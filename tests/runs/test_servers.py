"""A server's fault is never scored as the model's, and a script's play is never a model's."""

import json
import threading
import time

import pytest

from cogsuite.base.errors import FailedCalls
from cogsuite.play import asking
from tests.loopback import Call, Response

EXAM = "exam --section tally --items 6 --json --out run --policy"
VOTE = '{"p_guilty": 0.6, "vote": "guilty"}'


def chat(message=None, stop="stop", **usage):
    choice = {"message": message or {"content": VOTE}, "finish_reason": stop}
    return Response(json.dumps({"choices": [choice], "usage": usage}).encode())


def refusal(message, status=400):
    return Response(json.dumps({"error": {"message": message}}).encode(), status)


def marked(done):
    return json.loads(done.stdout)[0]["sections"]["tally"]


@pytest.mark.parametrize(
    ("response", "named"),
    [
        (chat({"content": None}), "has no text: it holds nothing"),
        (chat({"content": " ", "reasoning_content": VOTE}), "it holds 'reasoning_content'"),
        (chat({"content": None, "tool_calls": [{}]}, "tool_calls"), "it holds 'tool_calls'"),
        (
            chat(stop="preempted"),
            "did not end: it holds 'text', and its stop reason is 'preempted'",
        ),
        (Response(b'{"status": "queued"}'), "no completion: .*queued"),
    ],
)
def test_a_response_that_is_no_answer_is_unscored_and_uncached(
    shell, model, provider, response, named
):
    provider.respond = lambda call: response
    done = shell(f"{EXAM} {model}")
    with pytest.raises(FailedCalls, match=named):
        raise done.exception
    assert marked(done)["items"] == 0
    provider.respond, provider.calls = lambda call: chat(), []
    assert (marked(shell(f"{EXAM} {model}"))["no_verdict"], len(provider.calls)) == (0, 6)


def test_an_empty_reply_that_an_earlier_version_cached_is_asked_again(
    shell, model, provider, tmp_path
):
    line = f"eval --at-stake --episodes 2 --cache kept --json --policy {model}"
    shell(line)
    entry = json.loads((path := next(tmp_path.glob("kept/*"))).read_text())
    path.write_text(json.dumps(entry | {"answer": {"reply": ""}}))
    assert (json.loads(shell(line).stdout)[0]["fallbacks"], len(provider.calls)) == (0, 3)


def test_a_stream_stops_the_run_at_once(shell, model, provider):
    provider.respond = lambda call: Response(b'data: {"choices": []}\n\ndata: [DONE]\n\n')
    assert "is a stream" in str(shell(f"{EXAM} {model} --concurrency 1").exception)
    assert len(provider.calls) == 1


@pytest.mark.slow
def test_a_run_waits_out_three_seconds_of_overload(shell, model, provider, monkeypatch):
    monkeypatch.setattr(asking, "BACK_OFF", [100 * each for each in asking.BACK_OFF])  # as shipped
    overloaded = lambda call: call.at < provider.calls[0].at + 3  # noqa: E731
    provider.respond = lambda call: refusal("overloaded", 529) if overloaded(call) else chat()
    assert marked(shell(f"{EXAM} {model}"))["items"] == 6


def test_a_failed_call_does_not_use_up_the_retry_of_a_bad_reply(shell, model, provider):
    busy = lambda call: refusal("busy", 503)  # noqa: E731
    answers = iter([busy, lambda call: call.completion("Hm."), busy, busy])
    provider.respond = lambda call: next(answers, Call.completion)(call)
    (row,) = json.loads(shell(f"eval --at-stake --episodes 1 --json --policy {model}").stdout)
    assert [row[key] for key in ("failed_calls", "invalid_replies", "fallbacks")] == [3, 1, 0]
    assert [call.is_retry for call in provider.calls] == [False, False, True, True, True]


@pytest.mark.slow
def test_a_server_that_takes_one_request_at_a_time_costs_no_item(shell, model, provider):
    """It also works through the requests that we have given up."""
    one = threading.Lock()

    def respond(call):
        with one:
            time.sleep(0.5)
        return chat()

    provider.respond = respond
    done = shell(f"{EXAM} {model} --items 12 --turn-seconds 1.4")
    assert (done.exception, marked(done)["items"], marked(done)["no_verdict"]) == (None, 12, 0)
    assert len(provider.calls) > 12


def test_a_call_that_times_out_even_alone_is_unscored(shell, model, provider):
    provider.respond = provider.hang
    done = shell(f"{EXAM} {model} --turn-seconds 0.05")
    assert "--turn-seconds" in str(done.exception)
    assert marked(done)["items"] == 0


@pytest.mark.parametrize(
    ("usage", "most_calls"),
    [
        ({"prompt_tokens": 1000, "completion_tokens": 30, "total_tokens": 9030}, 3),
        ({"total_tokens": 9030}, 3),
        ({"prompt_tokens": 0, "completion_tokens": 0}, 25),
        ({"prompt_tokens": 1, "completion_tokens": 1}, 25),
        ({"prompt_tokens": -900, "completion_tokens": "many"}, 25),
    ],
)
def test_the_cap_holds_whatever_the_usage(shell, model, provider, usage, most_calls):
    provider.respond = lambda call: chat(**usage)
    done = shell(f"{EXAM} {model} --items 60 --token-cap 20000")
    assert "cap of 20,000" in str(done.exception)
    assert 0 < len(provider.calls) <= most_calls
    if "total_tokens" in usage:
        (row,) = json.loads(done.stdout)
        assert row.get("input_tokens", 0) + row["output_tokens"] == 9030 * len(provider.calls)


def test_a_call_that_timed_out_counts_its_whole_limit(shell, model, provider):
    provider.respond = provider.hang
    done = shell(f"{EXAM} {model}?max_tokens=5000 --turn-seconds 0.3 --token-cap 10000")
    assert "cap of 10,000" in str(done.exception)
    assert "Made 2 calls" in done.stderr


def thinker(call):
    if call.body.get("max_tokens", 8000) < 5000:
        return chat({"content": "", "reasoning_content": "Well"}, "length")
    return chat()


def test_a_model_that_thinks_finishes_unless_its_limit_is_set_too_low(shell, model, provider):
    provider.respond, line = thinker, f"eval --at-stake --episodes 3 --policy {model}"
    assert json.loads(shell(f"{line} --json").stdout)[0]["completion"] == 1
    shown = " ".join(shell(f"{line}?max_tokens=900").stdout.split())
    assert "limit of tokens cut off 6 of its replies; raise it with ?max_tokens=N" in shown


def test_our_own_limit_gives_way_to_a_short_context(shell, model, provider):
    too_long = refusal("'max_tokens' is too large: this model's maximum context length is 8192")
    provider.respond = lambda call: too_long if "max_tokens" in call.body else chat()
    assert marked(shell(f"{EXAM} {model}?seed=1"))["items"] == 6
    assert "too large" in str(shell(f"{EXAM} {model}?max_tokens=9000").exception)


def test_claude_is_asked_with_less_if_it_has_less_room(shell, provider):
    too_long = refusal("max_tokens: 16384 > 8192, which is the most for this model")
    provider.respond = lambda call: (
        too_long if call.body["max_tokens"] > 8192 else call.completion()
    )
    assert marked(shell(f"{EXAM} claude:m@{provider.url}"))["items"] == 6


def test_a_prompt_that_the_server_cut_is_reported_every_time(shell, model, provider, caplog):
    provider.respond = lambda call: chat(prompt_tokens=258)
    for _ in range(2):
        shown = shell(f"eval --at-stake --episodes 3 --out run --policy {model}").stdout
        assert "read only part of the prompt in 3 calls" in " ".join(shown.split())
    assert "read only part of the prompt" in caplog.text
    provider.respond = lambda call: chat(prompt_tokens=len(call.system + call.user) // 5)
    assert "only part" not in shell(f"eval --at-stake --episodes 3 --policy {model}").stdout


def test_one_policys_refusal_or_the_cap_stops_no_other(shell, model, provider):
    provider.respond = lambda call: refusal("No.") if "seed" in call.body else chat()
    line = f"{EXAM} {model}?seed=1 --policy {model} --policy {model}?n=1 --policy hedge"
    rows = json.loads(shell(f"{line} --token-cap 9000").stdout)
    bad, good, capped, script = (row["sections"]["tally"]["items"] for row in rows)
    assert (bad, good, script) == (0, 6, 6)
    assert capped < 6


def test_a_server_that_turns_away_all_but_one_request_costs_no_item(shell, model, provider):
    one = threading.Lock()

    def respond(call):
        if not one.acquire(blocking=False):
            return refusal("busy", 429)
        time.sleep(0.2)  # longer than all of a call's waits
        one.release()
        return chat()

    provider.respond = respond
    assert marked(shell(f"{EXAM} {model} --items 12"))["items"] == 12


def test_a_response_that_breaks_off_counts_toward_the_cap(shell, model, provider):
    provider.respond = lambda call: Response(chat().content, hang_up=True)
    assert "cap of 2,000" in str(shell(f"{EXAM} {model} --token-cap 2000").exception)
    assert len(provider.calls) == 1


def test_a_server_with_no_system_role_is_met_with_an_option(shell, model, provider):
    has_system = lambda call: call.body["messages"][0]["role"] == "system"  # noqa: E731
    provider.respond = lambda call: (
        refusal("System role not supported") if has_system(call) else chat()
    )
    assert "add ?merge_system=true" in str(shell(f"{EXAM} {model}").exception)
    assert marked(shell(f"{EXAM} {model}?merge_system=true"))["items"] == 6
    assert provider.calls[-1].user.startswith("You are")


@pytest.mark.parametrize("kind", ["openai", "claude"])
@pytest.mark.parametrize("variable", ["HTTP_PROXY", "ALL_PROXY"])
def test_a_proxy_is_passed_by_for_loopback_and_else_named(
    shell, provider, monkeypatch, kind, variable
):
    for name in ("no_proxy", "http_proxy", "all_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    scheme = "socks5" if variable == "ALL_PROXY" else "http"
    monkeypatch.setenv(variable, provider.url.replace("http", scheme))
    is_proxied = lambda call: call.path.startswith("http")  # noqa: E731
    provider.respond = lambda call: Response(status=502) if is_proxied(call) else call.completion()
    line = f"eval --at-stake --episodes 1 --turn-seconds 0.5 --policy {kind}:m@"
    assert shell(line + provider.url).exception is None
    assert variable in str(shell(f"{line}http://model.invalid").exception)
