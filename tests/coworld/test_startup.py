"""What the server makes of its config, flags and variables, before anybody plays."""

import json
import logging
import subprocess
from dataclasses import replace
from types import SimpleNamespace

import pytest

import tribunal_env
from bridge.coworld import program
from bridge.coworld.artifacts import check_outputs
from bridge.coworld.config import config_model, read_config
from bridge.coworld.manifest import read_variant
from bridge.coworld.runtime import Runtime, read_runtime
from cogsuite.base import uri
from tests.coworld.harness import PATIENCE, Program, config_of, free_port
from tests.support import command

TRIBUNAL = tribunal_env.GAME
OUTPUTS = {
    "results_uri": "COGAME_RESULTS_URI",
    "save_replay_uri": "COGAME_SAVE_REPLAY_URI",
    "trajectory_uri": "COGAME_SAVE_TRAJECTORY_URI",
}


def test_every_integer_key_takes_a_whole_float_and_no_other(game):
    usual = read_config(game, config_of(game, promptSeed=3)).model_dump()
    keys = config_model(game).model_json_schema()["properties"]
    integers = [key for key, schema in keys.items() if "integer" in json.dumps(schema.get("type"))]
    assert {"turnDelayMs", "num_agents"} < {*integers}
    for key in (*integers, "seed", "promptSeed"):
        read = getattr(read_config(game, usual | {key: float(usual[key])}), key)
        assert (read, type(read)) == (usual[key], int)
        for bad in (usual[key] + 0.5, float("inf"), float("nan"), 2.0**53, True):
            with pytest.raises(ValueError, match=key):
                read_config(game, usual | {key: bad})
    with pytest.raises(ValueError, match="replayNotebooks"):
        read_config(game, usual | {"replayNotebooks": 1.0})


def test_a_manifests_whole_floats_are_integers(tmp_path):
    variant = {"id": "own", "game_config": {"rounds": 3.0, "promptSeed": 4.0}}
    path = tmp_path / "manifest.json"
    path.write_text(json.dumps({"game": {"name": "tribunal"}, "variants": [variant]}))
    assert json.dumps(read_variant(path, "own")[1]) == '{"rounds": 3, "promptSeed": 4}'


@pytest.mark.parametrize(
    ("variable", "key", "seconds"), [(None, None, 15), (None, 0, 0), (None, 1, 1), (2, 1, 2)]
)
def test_the_grace_is_the_variables_or_else_the_configs(game, variable, key, seconds):
    config = read_config(game, config_of(game, shutdownGraceSeconds=key))
    host = SimpleNamespace(config=config, room=SimpleNamespace(watched=False))
    assert program._linger(Runtime(linger=variable), host) == seconds


@pytest.mark.parametrize("output", ["results_uri", "save_replay_uri"])
@pytest.mark.parametrize(
    "bad",
    [
        "{folder}",
        "{folder}/file/below",
        "file://{folder}/file/below",
        "s3://bucket/key",
        "http:///no-host?signed",
        "http://127.0.0.1:eighty/x?signed",
        "http://127.0.0.1:{port}/a space?signed",
        "http://127.0.0.1:{port}/é?signed",
        "http://127.0.0.1:{port}/nobody-listens?signed",
    ],
)
def test_an_output_that_cannot_be_written_is_refused_by_name(tmp_path, monkeypatch, output, bad):
    monkeypatch.setattr(uri, "PAUSES", ())
    (tmp_path / "file").touch()
    with pytest.raises(ValueError, match=OUTPUTS[output]) as refusal:
        check_outputs(Runtime(**{output: bad.format(folder=tmp_path, port=free_port())}))
    assert "signed" not in str(refusal.value)


@pytest.mark.parametrize("bad", ["{}", "{}/file", "{}/file/below", "{}/results", "s3://bucket/key"])
def test_a_trajectory_that_cannot_be_written_is_left_out_by_name(tmp_path, caplog, bad):
    (tmp_path / "file").touch()
    kept = Runtime(results_uri=str(tmp_path / "results"))
    assert check_outputs(replace(kept, trajectory_uri=bad.format(tmp_path), identity={})) == kept
    assert OUTPUTS["trajectory_uri"] in caplog.text


def test_checking_outputs_writes_none_of_them(tmp_path, provider):
    (tmp_path / "replay").write_text("earlier")
    given = f"{provider.url}/r?signed", str(tmp_path / "replay"), str(tmp_path / "trajectory")
    check_outputs(Runtime(**dict(zip(OUTPUTS, given, strict=True))))
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"replay": "earlier"}
    assert not provider.calls


def test_two_outputs_may_share_a_device_but_not_a_file(tmp_path):
    check_outputs(Runtime(results_uri="/dev/null", save_replay_uri="/dev/null"))
    both = tmp_path / "out.json"
    with pytest.raises(ValueError, match="both name"):
        check_outputs(Runtime(results_uri=str(both), save_replay_uri=both.as_uri()))


def test_the_program_stops_for_a_bad_output_before_it_listens(tmp_path):
    with Program(TRIBUNAL, tmp_path, arguments=[f"--results-uri:{tmp_path}"]) as served:
        assert served.process.wait(PATIENCE) == 1
    (line,) = served.log.splitlines()
    assert "--results-uri" in line


@pytest.mark.parametrize(
    ("given", "path"),
    [("file://out/r.json", "out/r.json"), ("file://r", "r"), ("file://localhost/r", "/r")],
)
def test_a_file_uri_may_be_relative(given, path):
    assert str(uri.local_path(given)) == path


def test_the_originals_flags_are_taken(caplog):
    flags = ["--results:r", "--save-replay:s", "--load-replay:l", "--log:x", "--mismatch-quit"]
    runtime = read_runtime("tribunal", flags)
    assert (runtime.results_uri, runtime.save_replay_uri, runtime.load_replay_uri) == (*"rsl",)
    assert [line.split()[0] for line in caplog.messages] == ["--log-uri", "--mismatch-quit"]


@pytest.mark.parametrize(
    "name",
    [
        *("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", "AWS_BEARER_TOKEN_BEDROCK", "BEDROCK_MODEL"),
        *("COGAME_LOG_URI", "COGAME_RESULTS_METHOD", "COWORLD_TIMEOUT_SECONDS"),
    ],
)
def test_a_variable_with_no_effect_is_named_but_not_quoted(name, monkeypatch, caplog):
    monkeypatch.setenv(name, "a-secret")
    with caplog.at_level(logging.WARNING):
        read_runtime("chorus", [])
    assert f"{name} has no effect" in caplog.text
    assert "a-secret" not in caplog.text


def test_the_player_says_that_it_has_no_third_party_chooser():
    variables = {"COWORLD_PLAYER_WS_URL": "nowhere", "PLAYER_JEV": "1"}
    done = subprocess.run([command("tribunal-player")], capture_output=True, env=variables)
    assert b"PLAYER_JEV has no effect" in done.stderr
