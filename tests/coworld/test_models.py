"""How a hosted prompt seat asks its model: the route, the effort, the time and the log."""

import json
import logging
import sys

import pytest

import tribunal_env
from bridge.coworld.config import read_config
from bridge.coworld.host import Host
from bridge.coworld.program import _model
from cogsuite.play.asking import TOO_SLOW
from cogsuite.play.table import Table
from cogsuite.policies.names import make_policy
from tests.coworld.harness import Hosted, config_of
from tests.loopback import Response

GAME = tribunal_env.GAME
LOW = {"effort": "low"}


def hosted_model(**config):
    return _model(GAME, read_config(GAME, config_of(GAME, **config)))


def first_decision(model, table=None):
    table = table or Table(GAME.episode(1))
    table.policies = [model, *[make_policy("tally", GAME, GAME.config())] * 4]
    return next(each for each in table.play_turn() if each.seat == 0)


@pytest.fixture
def direct(provider, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", provider.url)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "a-made-up-key")
    return provider


@pytest.fixture
def sidecar(provider, monkeypatch):
    monkeypatch.setenv("COWORLD_LLM_ENDPOINT", provider.url)
    return provider


@pytest.mark.parametrize(
    ("config", "asked"),
    [
        ({}, LOW),
        ({"model": "claude-opus-4-6", "maxOutputTokens": 2000}, LOW),
        ({"model": "claude-opus-5-5"}, LOW),
        ({"model": "claude-haiku-5-5"}, LOW),
        ({"model": "claude-haiku-4-5"}, None),
        ({"model": "claude-sonnet-4-5-20250929"}, None),
        ({"model": "claude-sonnet-4-20250514"}, None),
        ({"model": "claude-opus-4-1"}, None),
    ],
)
def test_claude_is_asked_for_low_effort_if_it_takes_one(direct, config, asked):
    assert first_decision(hosted_model(**config)).move.origin == "model"
    assert direct.calls[0].body.get("output_config") == asked


@pytest.mark.parametrize(("options", "asked"), [("", LOW), ("?max_tokens=8000", None)])
def test_at_home_a_limit_of_ones_own_keeps_the_usual_effort(direct, options, asked):
    first_decision(make_policy(f"claude:claude-sonnet-5{options}", GAME, GAME.config()))
    assert direct.calls[0].body.get("output_config") == asked


def test_the_sidecar_is_sent_no_effort(sidecar, monkeypatch):
    monkeypatch.setenv("COWORLD_LLM_MODEL", "anthropic/claude-sonnet-5")
    first_decision(hosted_model())
    assert sidecar.calls[0].body.keys() == {"model", "max_tokens", "system", "messages"}


def test_a_self_hosted_model_plays_by_chat_completions_without_that_sdk(sidecar, monkeypatch):
    monkeypatch.setenv("COWORLD_LLM_MODEL", "self-hosted/mine")
    monkeypatch.setitem(sys.modules, "openai", None)
    sidecar.respond = lambda call: call.completion() if sidecar.calls[1:] else Response(status=503)
    decision = first_decision(hosted_model(maxOutputTokens=500))
    assert decision.move.origin == "model"
    assert [each.answer.output_tokens for each in decision.attempts] == [None, 7]
    for call in sidecar.calls:
        assert (call.path, call.headers["x-coworld-player-slot"]) == ("/v1/chat/completions", "0")
        messages = decision.first_prompt.messages
        assert call.body == {"model": "self-hosted/mine", "max_tokens": 500, "messages": messages}


def test_an_attempt_that_runs_out_of_time_leaves_the_retry_its_own(sidecar):
    config, model = read_config(GAME, config_of(GAME, llmTimeoutSeconds=5)), hosted_model()
    table = Host(GAME.episode(1), config, model).table
    assert (table.attempt_seconds, table.turn_seconds) == (5, 10)
    first_decision(model)  # the client's first call is slow
    table.attempt_seconds, sidecar.calls = 2, []
    sidecar.respond = lambda call: call.completion() if sidecar.calls[1:] else sidecar.hang(call)
    decision = first_decision(model, table)
    assert [each.answer.failure for each in decision.attempts] == [TOO_SLOW, ""]
    assert decision.move.origin == "model"


@pytest.mark.parametrize("status", [200, 400])
def test_a_providers_own_message_stays_out_of_the_public_log(sidecar, caplog, status):
    body = json.dumps({"error": {"message": "your prompt said: a secret"}}).encode()
    sidecar.respond = lambda call: Response(body, status)
    with caplog.at_level(logging.INFO, "bridge"), Hosted(GAME, hosted_model(), rounds=2) as hosted:
        hosted.join(0, {"type": "prompt"})
        hosted.join_scripted(range(1, 5))
        hosted.finish()
    assert "seat 0 played the fallback: the provider" in caplog.text
    assert "a secret" not in caplog.text
