"""The original Tribunal's host trace."""

import json

import pytest

import tribunal_env
from bridge.coworld.artifacts import begin_trace, check_outputs
from bridge.coworld.runtime import read_runtime
from cogsuite.play import seating
from tests.coworld.harness import REGISTER, Hosted, Program, answering, config_of
from tests.loopback import Response

TRIBUNAL = tribunal_env.GAME


@pytest.mark.slow
def test_the_trace_has_every_move_with_its_origin_and_its_calls(tmp_path, provider):
    def respond(call):
        if call.headers["x-coworld-player-slot"] == "1":
            return Response(b'{"error": "throttled"}', 429, {"Retry-After-Ms": "1"})
        if not call.is_retry:
            return call.completion("Let me think.")
        notes = "kept" if call.user.startswith("ROUND 1") else ""
        return call.completion(json.dumps(json.loads(call.sample) | {"notes": notes}))

    provider.respond, path = respond, tmp_path / "private" / "host.jsonl"
    variables = {"TRIBUNAL_HOST_TRACE_PATH": str(path), "TRIBUNAL_SOURCE_REVISION": "abc"}
    variables["COWORLD_LLM_ENDPOINT"] = provider.url
    config = config_of(TRIBUNAL, rounds=2, promptVariant="mixed", promptSeed=4)
    with Program(TRIBUNAL, tmp_path, config, **variables) as program:
        program.ready()
        for slot, scripted in enumerate(("", "", "tally", "hedge")):
            program.join(slot, {"type": "prompt", "scripted": scripted})
        program.join(4, REGISTER, answering(TRIBUNAL))
        program.finish()
    assert (path.stat().st_mode & 0o777, path.parent.stat().st_mode & 0o777) == (0o600, 0o700)

    first, *rows, last = map(json.loads, path.read_text().splitlines())
    wording = {"bank": TRIBUNAL.bank.name, "variant": "reordered", "selection": "mixed", "seed": 4}
    source = {"source_revision": "abc"}
    assert first == {"event_type": "episode_started", "prompt_configuration": wording, **source}
    results = program.read("results.json")
    assert last == {"event_type": "episode_finished", "results": results, **source}
    events = [event for event in program.read("replay")["events"] if "seat" in event]
    assert [{k: v for k, v in row["event"].items() if k != "notes"} for row in rows] == events
    moments = {(row["decision_id"], row["round"], row["phase"]) for row in rows}
    assert moments == {(1, 0, "argument"), (2, 1, "argument"), (3, 2, "ballot")}

    origins = ("llm", "scripted-tally-fallback", "scripted-tally", "scripted-hedge", "external")
    calls = {call.response.headers["X-Softmax-Llm-Call-Id"]: call for call in provider.calls}
    for row in rows:
        seat, attempts = row["seat"], row["attempts"]
        assert (row["origin"], row["event"]["seat"]) == (origins[seat], seat)
        accepted = {0: [False, True], 1: [False, False]}.get(seat, [])
        assert [each["accepted"] for each in attempts] == accepted
        assert [not each["failure"] for each in attempts] == accepted
        name = f"{row['round']}-{row['phase']}-0-1"
        assert row["selected_attempt_id"] == (None if seat else name)
        if seat == 0:
            assert attempts[1]["parsed_action"] == row["executed_action"]
            assert row["executed_action"]["notes"] == "kept"
        for attempt in attempts:
            call = calls.pop(attempt["response_headers"]["x-softmax-llm-call-id"])
            assert attempt["request"] == {"url": provider.url + call.path, "body": call.body}
            assert attempt["raw_response"].encode() == call.response.content
            assert attempt["http_status"] == call.response.status
    assert not calls


def test_a_trace_never_replaces_another(tmp_path, monkeypatch, caplog):
    (path := tmp_path / "host.jsonl").write_text("earlier")
    monkeypatch.setenv("TRIBUNAL_HOST_TRACE_PATH", str(path))
    runtime = read_runtime("tribunal", [])
    assert check_outputs(runtime).trace_path == ""
    assert f"TRIBUNAL_HOST_TRACE_PATH: {path} exists already" in caplog.text
    begin_trace(
        runtime, seating.seat(TRIBUNAL).deal(1)
    ).finish()  # as if it had appeared after the check
    assert path.read_text() == "earlier"


def test_a_trace_that_is_lost_costs_the_game_nothing(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("TRIBUNAL_HOST_TRACE_PATH", str(path := tmp_path / "host.jsonl"))
    with Hosted(TRIBUNAL) as hosted:
        hosted.host.trace = begin_trace(read_runtime("tribunal", []), hosted.host.table)
        path.unlink()
        hosted.join_scripted(range(5))
        assert hosted.finish().reason == "complete"
    assert caplog.text.count("the host trace stops here") == 1
    assert not path.exists()
