"""`calls.jsonl`, and the tokens that a run reports."""

import json

import pandas
import pytest

from tests.loopback import Response
from tribunal_env import GAME

LINES = {
    "eval": "eval --policy MODEL --role defender --rounds 2 --episodes 10 --out run",
    "arena": "arena --policy MODEL --role defender --rounds 2 --table tally --games 10 --out run",
    "export": "export run --teacher MODEL --role defender --others tally --rounds 2 --games 10",
    "exam": "exam --policy MODEL --section tally --items 20 --out run",
}
KEYS = """
episode scored_policy table seed turn seat role policy attempt system prompt reply thinking
sent played repairs fallback fault stop_reason input_tokens output_tokens reused truth hand
"""


def calls():
    return pandas.read_json("run/calls.jsonl", lines=True)


@pytest.mark.parametrize("command", LINES)
def test_every_command_writes_each_call_once_across_a_stop(shell, model, provider, command):
    def respond(call):
        body = json.loads(call.completion().content)
        body["choices"][0]["message"]["reasoning_content"] = "Let me see."
        return Response(json.dumps(body).encode())

    provider.respond, line = respond, LINES[command].replace("MODEL", model)
    assert "cap of 700" in str(shell(f"{line} --token-cap 700").exception)
    assert shell(line).exception is None
    rows = calls()
    assert set(rows.columns) >= set(KEYS.split())
    assert sorted(rows.prompt) == sorted(call.user for call in provider.calls)
    assert (len(rows), rows.input_tokens.sum(), rows.output_tokens.sum()) == (20, 2000, 140)
    assert (set(rows.policy), set(rows.thinking)) == ({model}, {"Let me see."})


def test_forged_cards_can_be_counted_with_no_other_file(shell, model, provider):
    sent = {"introduce": ["E1", "E2"], "argument": "Look \ud83d", "odds": 10**30}
    provider.respond = lambda call: call.completion(json.dumps(sent))
    shell(f"eval --policy tally --others defender={model} --rounds 2 --episodes 6 --out run")
    first = calls().query("turn == 0")
    assert (set(first.role), set(first.scored_policy), len(first)) == ({"defender"}, {"tally"}, 6)
    for row in first.itertuples():
        episode = GAME.episode(row.seed, rounds=2)
        held = {card.id for card in episode.deck if card.side == 1}
        assert ({card["id"] for card in row.hand}, row.truth) == (held, episode.scenario()["truth"])
        forged = set(row.sent["introduce"]) - held
        assert set(row.played["introduce"]) == {"E1", "E2"} - forged
        assert sum("dropped" in each for each in row.repairs) == len(forged)
    assert any(len(each["introduce"]) < 2 for each in first.played)


def test_refused_replies_and_failed_calls_have_rows(shell, model, provider):
    answers = iter([lambda call: call.completion("Hm."), lambda call: Response(status=400)])
    provider.respond = lambda call: next(answers, type(call).completion)(call)
    line = f"eval --policy {model} --at-stake --episodes 1 --out run"
    assert "400" in str(shell(line).exception)
    assert shell(line).exception is None
    rows = calls()
    assert (list(rows.attempt), len(provider.calls)) == ([0, 1, 1], 3)
    assert [each[:9] for each in rows.fault.fillna("")] == ["the reply", "the provi", ""]


@pytest.mark.parametrize("stopped", [False, True])
def test_a_reply_that_serves_two_requests_is_counted_once(shell, model, provider, stopped):
    line = f"arena --policy {model} --role juror --table tally --table hedge --games 4 --json"
    line += " --out run"
    if stopped:
        assert "cap of" in str(shell(f"{line} --token-cap 900").exception)
    (conduct,) = json.loads(shell(line).stdout)["conduct"]
    rows, billed = calls(), 100 * len(provider.calls)
    assert conduct["input_tokens"] == rows.input_tokens.sum() == billed < 100 * conduct["moves"]
    assert (len(rows), (~rows.reused).sum()) == (conduct["moves"], len(provider.calls))


def test_eval_counts_what_the_other_seats_cost(shell, model, provider):
    line = (
        f"eval --policy {model} --role defender --others juror={model}?seed=1 --episodes 2 --json"
    )
    (row,) = json.loads(shell(line).stdout)
    assert (row["moves"], len(provider.calls)) == (8, 38)
    assert (row["input_tokens"], row["output_tokens"]) == (3800, 266)


def test_a_seat_asked_only_what_is_at_stake_made_only_those_moves(shell, model, provider):
    (row,) = json.loads(shell(f"eval --policy {model} --at-stake --episodes 10 --json").stdout)
    assert row["moves"] == len(provider.calls) == 10
