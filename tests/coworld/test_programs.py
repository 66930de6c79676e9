"""The real game and player programs."""

import asyncio
import base64
import gzip
import json
import os
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

import chorus_env
import tribunal_env
from bridge.coworld import player as player_program
from bridge.coworld.artifacts import seal_trajectory
from bridge.coworld.runtime import Runtime
from cogsuite import game_names, load_game, seat
from cogsuite.core.replay import read_replay, verify
from cogsuite.policies.names import make_policy
from tests.coworld.harness import (
    IDENTITY,
    PATIENCE,
    REGISTER,
    Client,
    Hosted,
    Program,
    answering,
    config_of,
    until,
)
from tests.loopback import Response
from tests.support import ROOT, code_blocks, command, played

TRIBUNAL, CHORUS = tribunal_env.GAME, chorus_env.GAME
VARIANTS = [(game, name) for game in map(load_game, game_names()) for name in game.config.variants]


def uneven_model(call):
    """By turn: bad and then good, bad twice, notes too long, and no usage."""
    found = re.match(r"TURN (\d+)|ROUND (\d+)", call.user)
    turn = None if not found else int(found[1] or int(found[2]) - 1)
    if turn == 1 or (turn == 0 and not call.is_retry):
        return call.completion("Let me think.")
    if turn == 2:
        return call.completion(json.dumps(json.loads(call.sample) | {"notes": "n" * 900}))
    return call.completion(usage=turn != 3)


def host_with_sidecar(game, variant, folder, provider, **variables):
    config = config_of(game, **game.config.variants[variant])
    with Program(game, folder, config, COWORLD_LLM_ENDPOINT=provider.url, **variables) as program:
        program.ready()
        for slot in range(game.seats - 1):
            program.join(slot, {"type": "prompt", "prompt": f"strategy-of-{slot}"})
        program.join_scripted([game.seats - 1])
        return program.finish()


@pytest.mark.parametrize(("game", "variant"), VARIANTS, ids=[name for _, name in VARIANTS])
@pytest.mark.slow
def test_capture_records_every_call_and_changes_nothing(game, variant, tmp_path, provider):
    reader = pytest.importorskip("coworld.decision_trajectory")
    provider.respond, private = uneven_model, tmp_path / "private" / "trajectory.jsonl"
    off = host_with_sidecar(game, variant, tmp_path / "off", provider)
    sent, provider.calls = sorted(call.content for call in provider.calls), []
    capture = {"COGAME_SAVE_TRAJECTORY_URI": private.as_uri(), **IDENTITY}
    on = host_with_sidecar(game, variant, tmp_path / "on", provider, **capture)

    for name in ("results.json", "replay"):
        assert (on.folder / name).read_bytes() == (off.folder / name).read_bytes()
    assert sorted(call.content for call in provider.calls) == sent
    assert verify(on.read("replay")).reason == "complete"
    assert "nnnn" not in json.dumps(on.read("replay"))
    assert not re.search("strategy-of|secret-token|987654321012|nnnn|Let me", on.log)
    assert (private.stat().st_mode & 0o777, private.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    assert len(list(reader.complete_episodes(reader.read_trajectory_jsonl(private)))) == 1

    *decisions, episode = map(json.loads, private.read_text().splitlines())
    assert (episode["status"], episode["outcome"]) == ("completed", on.read("results.json"))
    assert sum(decision["terminal"] for decision in decisions) == game.seats
    calls = {call.response.headers["X-Softmax-Llm-Call-Id"]: call for call in provider.calls}
    for decision in decisions:
        turn, attempts = int(decision["decision_id"].split("-")[0]), decision["attempts"]
        if decision["seat"] == str(game.seats - 1):
            assert [(each["origin"], each["accepted"]) for each in attempts] == [("unknown", True)]
            continue
        ballot = turn == episode["outcome"].get("rounds")
        status = "accepted" if ballot else {1: "fallback", 2: "rejected"}.get(turn, "accepted")
        assert (decision["action_status"], len(attempts)) == (status, 2 if turn < 2 else 1)
        selected = [each for each in attempts if each["accepted"]]
        assert [each["parsed_action"] for each in selected] == (
            [decision["executed_action"]] if status == "accepted" else []
        )
        assert decision["selected_attempt_id"] == (selected[0]["attempt_id"] if selected else None)
        assert ("parsed_action" in attempts[-1]) == (status != "fallback")
        for attempt in attempts:
            call = calls.pop(attempt["platform_call_id"])
            assert (attempt["request"], attempt["prompt"][1]["content"]) == (call.body, call.user)
            assert base64.b64decode(attempt["response_body_b64"]) == call.response.content
            assert call.headers["x-coworld-player-slot"] == decision["seat"]
            assert re.findall(r"strategy-of-(\d)", call.user) == [decision["seat"]]
            assert ("input_tokens" in attempt) == (turn != 3)
            assert attempt["behavior_logprobs"] is None
    assert not calls
    assert len({each["attempts"][0].get("latency_ms") for each in decisions[: game.seats]}) == 2


def test_uploads_are_retried_and_come_in_order(tmp_path, provider):
    def flaky(call):
        if call.method == "GET":
            return Response(b"\xef\xbb\xbf" + json.dumps(config_of(CHORUS)).encode())
        first = [each.path for each in provider.calls].count(call.path) == 1
        return Response(status=503 if first else 200)

    provider.respond = flaky
    names = {"SAVE_TRAJECTORY": "trajectory", "SAVE_REPLAY": "replay", "RESULTS": "results"}
    uris = {f"COGAME_{key}_URI": f"{provider.url}/{name}?signed" for key, name in names.items()}
    uris |= {"COGAME_RESULTS_METHOD": "post", **IDENTITY}
    with Program(CHORUS, tmp_path, arguments=[f"--config-uri:{provider.url}/c"], **uris) as program:
        program.ready().join_scripted(range(4))
        program.finish()
    assert [
        (call.method, call.path, call.headers["content-type"]) for call in provider.calls[2::2]
    ] == [
        ("PUT", "/trajectory?signed", "application/x-ndjson"),
        ("PUT", "/replay?signed", "application/octet-stream"),
        ("POST", "/results?signed", "application/json"),
    ]
    assert provider.calls[-1].body["reason"] == "complete"


def test_a_lost_trajectory_and_no_players_still_give_results_by_the_deadline(tmp_path, provider):
    provider.respond = lambda call: Response(status=403)
    variables = {"COGAME_SAVE_TRAJECTORY_URI": f"{provider.url}/t?signed", **IDENTITY}
    with Program(TRIBUNAL, tmp_path, COWORLD_TIMEOUT_SECONDS="0.5", **variables) as program:
        assert program.finish().read("results.json")["reason"] == "deadline"
    assert "trajectory was not saved" in program.log
    assert "play the fallback" in program.log
    assert "signed" not in program.log


@pytest.mark.parametrize("given", [["COWORLD_EPISODE_ID", "COWORLD_GAME_VERSION"], []])
def test_a_trajectory_is_captured_with_whatever_identity_the_platform_gives(tmp_path, given):
    reader, path = pytest.importorskip("coworld.decision_trajectory"), tmp_path / "trajectory"
    variables = {name: IDENTITY[name] for name in given}
    variables |= {"COGAME_SAVE_TRAJECTORY_URI": str(path), "COWORLD_GAME_IMAGE_DIGEST": "latest"}
    with Program(TRIBUNAL, tmp_path, **variables) as program:
        program.ready().join_scripted(range(5))
        assert program.finish().read("results.json")["reason"] == "complete"
    assert len(list(reader.complete_episodes(reader.read_trajectory_jsonl(path)))) == 1
    assert not re.search("source_revision|image_digest", path.read_text())


def test_captures_that_cannot_be_written_do_not_stop_the_server(tmp_path):
    variables = {"COGAME_SAVE_TRAJECTORY_URI": str(tmp_path / "results.json"), **IDENTITY}
    variables["TRIBUNAL_HOST_TRACE_PATH"] = str(tmp_path)
    with Program(TRIBUNAL, tmp_path, COWORLD_TIMEOUT_SECONDS="0.5", **variables) as program:
        assert program.finish().read("results.json")["reason"] == "deadline"
    assert program.log.count("without that capture") == 2


def test_a_trajectory_that_hangs_or_cannot_be_made_is_only_logged(provider, caplog):
    provider.respond, table = provider.hang, seat(TRIBUNAL).deal(1)
    table.play_out()
    seal_trajectory(Runtime(trajectory_uri=provider.url, identity={}), table, 0.01)
    seal_trajectory(Runtime(trajectory_uri=provider.url, identity={"game": object()}), table)
    assert "not saved in time" in caplog.text
    assert caplog.text.count("the trajectory was not saved") == 2


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"COGAME_RESULTS_URI": "s3://bucket/results"}, "'s3'"),
        ({"COGAME_PORT": "eighty"}, "COGAME_PORT"),
    ],
)
def test_a_bad_variable_stops_the_server_before_play(tmp_path, variables, cause):
    with Program(TRIBUNAL, tmp_path, **variables) as program:
        assert program.process.wait(PATIENCE) == 1
    assert cause in program.log
    assert "Traceback" not in program.log


@pytest.mark.parametrize("turns", [None, 1])
@pytest.mark.slow
def test_replay_mode_serves_a_compressed_replay_with_its_states(game, tmp_path, turns):
    episode = played(game, "random", turns=turns)
    episode.cut_short()
    (tmp_path / "stored").write_bytes(gzip.compress(json.dumps(episode.replay()).encode()))
    with Program(game, tmp_path, COGAME_LOAD_REPLAY_URI=str(tmp_path / "stored")) as program:
        (frame,) = until(program.ready().open(program.url("/replay")).frames)
        assert until(program.open(program.url("/global")).frames)[0]["done"]
    assert frame.items() >= episode.replay().items()
    assert len(frame["states"]) == len(episode.events) + 1
    assert frame["states"][0] == game.episode(episode.seed).table_state()
    assert frame["states"][2 + game.seats] == played(game, "random", turns=1).table_state()
    assert frame["states"][-1] == episode.table_state()


def test_with_no_variables_it_prints_links_to_a_local_game(game):
    with subprocess.Popen([command(game.name)], stdout=subprocess.PIPE, text=True) as process:
        try:
            link = next(line for line in process.stdout if line.startswith("Join seat 0")).split()[
                -1
            ]
            assert link.startswith("http://127.0.0.1:")
            url = link.replace("http", "ws").replace("/client", "")
            player = Client(url, REGISTER, answering(game))
            player.wait_closed()
            assert player.frames("final")[0]["reason"] == "complete"
            assert f"{game.title}" in process.stdout.read()
            assert process.wait(PATIENCE) == 0
        finally:
            process.kill()


def test_a_player_program_joins_a_local_game_by_a_link_that_gives_its_role(game, tmp_path):
    arguments = [command(game.name), "--save-replay-uri", str(tmp_path / "game.json")]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as process:
        try:
            line = next(line for line in process.stdout if line.startswith("Join seat 1"))
            variables = {"COWORLD_PLAYER_WS_URL": line.split()[-1], "PLAYER_POLICY": "random"}
            player = [command(f"{game.name}-player")]
            subprocess.run(player, env=os.environ | variables, timeout=PATIENCE, check=True)
            assert process.wait(PATIENCE) == 0
        finally:
            process.kill()
    episode = read_replay(tmp_path / "game.json")
    assert line.startswith(f"Join seat 1 ({game.roles[episode.roles[1]]}): ")
    assert episode.names == (game.fallback, "external", *[game.fallback] * (game.seats - 2))


def test_a_fielded_policy_plays_the_moves_that_it_would_at_home_without_torch(game, tmp_path):
    name = "self-play"  # a trained policy in plain arrays
    (tmp_path / "torch.py").write_text("raise ImportError('the image has no torch')")
    with Hosted(game) as hosted:
        player = hosted.player(0, PLAYER_POLICY=name, PYTHONPATH=str(tmp_path))
        hosted.join_scripted(range(1, game.seats))
        episode = hosted.finish()
        assert player.wait(PATIENCE) == 0
    policy = make_policy(name, game, episode.config)
    own = [decision for decision in hosted.host.table.history if decision.seat == 0]
    assert [each.move for each in own] == [policy.move(each.view, 0) for each in own]
    assert set(hosted.origins(0)) == {"external"}


def test_the_manuals_image_fields_a_trained_policy(tmp_path):
    """With no engine to build it, its steps are followed in a folder that stands for its root."""
    (block,) = code_blocks("dockerfile")["hosting.md"]
    steps = dict(line.split(" ", 1) for line in block.splitlines())
    assert steps["FROM"] in (ROOT / "scripts/coworld/tribunal/compose.yaml").read_text()
    assert json.loads(steps["CMD"]) == ["/bin/tribunal-player"]
    copy = tmp_path / steps["COPY"].split()[1].lstrip("/")
    copy.write_bytes((ROOT / "tribunal_env/bots/self-play.npz").read_bytes())
    name, path = steps["ENV"].split("=")
    with Hosted(TRIBUNAL) as hosted:
        hosted.player(0, **{name: f"{tmp_path}{path}"})
        hosted.join_scripted(range(1, TRIBUNAL.seats))
        hosted.finish()
    assert set(hosted.origins(0)) == {"external"}


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({}, "set COWORLD_PLAYER_WS_URL"),
        (
            {"COWORLD_PLAYER_WS_URL": "ws://127.0.0.1:1", "PLAYER_POLICY": "tallly"},
            "unknown policy",
        ),
    ],
)
def test_the_player_says_what_it_lacks(variables, cause):
    program, variables = [command("chorus-player")], os.environ | variables
    done = subprocess.run(program, capture_output=True, text=True, env=variables)
    assert done.returncode == 1
    assert cause in done.stderr


def peak_megabytes(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1024


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.slow
def test_the_game_and_a_prompt_player_stay_within_their_memory(game, tmp_path, provider):
    subprocess.run([sys.executable, "-m", "bridge.coworld.warm", game.name], check=True)
    variables = {"COWORLD_LLM_ENDPOINT": provider.url, "COGAME_LINGER_SECONDS": "60", **IDENTITY}
    variables["COGAME_SAVE_TRAJECTORY_URI"] = str(tmp_path / "trajectory")
    with Program(game, tmp_path, **variables) as program:
        spectator = program.ready().open(program.url("/global"))
        player = program.player(0)
        until(lambda: until(program.open(program.url("/global")).frames)[0]["connected"][0])
        player_peak = peak_megabytes(player)
        assert "numpy" not in Path(f"/proc/{player.pid}/maps").read_text()
        for slot in range(1, game.seats):
            program.join(slot, {"type": "prompt"})
        until((tmp_path / "results.json").exists)
        assert spectator.socket.ping().wait(PATIENCE)
        game_peak = peak_megabytes(program.process)
        assert player.wait(PATIENCE) == 0
    print(f"{game.name}: game {game_peak:.0f} MB, prompt player {player_peak:.0f} MB")
    assert (game_peak < 400, player_peak < 64) == (True, True)
    strategy = Path(sys.modules[f"{game.name}_env"].__file__).with_name("strategy.txt")
    assert any(strategy.read_text().splitlines()[0] in call.user for call in provider.calls)


def test_a_player_outwaits_a_game_that_is_still_compiling(monkeypatch):
    waited = []

    async def connect(*_, **__):
        if sum(waited) < 120:
            raise ConnectionRefusedError
        return "socket"

    async def sleep(seconds):
        waited.append(seconds)

    monkeypatch.setattr(player_program, "connect", connect)
    monkeypatch.setattr(player_program, "asyncio", SimpleNamespace(sleep=sleep))
    assert asyncio.run(player_program._connect("ws://127.0.0.1:1")) == "socket"
