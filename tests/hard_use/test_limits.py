"""At a limit an input is read, and past it the refusal names the limit and costs little memory."""

import gzip
import json
import tracemalloc
import zipfile
import zlib

import numpy as np
import pytest

from bridge.coworld.config import read_config
from bridge.coworld.manifest import read_variant
from bridge.train_bridge.dialects import Heads
from bridge.train_bridge.session import Session
from cogsuite import IllegalMove, load_game
from cogsuite.arena import Folder
from cogsuite.base.files import MAX_DEPTH, MAX_FILE_BYTES, MAX_VALUES, parse_json, to_json
from cogsuite.core.replay import load_replay
from cogsuite.feedback.decision_points import Point
from cogsuite.language.reply import find_object
from cogsuite.policies import network
from tests.coworld.harness import config_of
from tests.hard_use import samples
from tests.support import played

GAME = load_game("tribunal")  # no limit here is a game's own
CONFIG = GAME.config()


def refused_cheaply(message, call, *arguments):
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=message):
            call(*arguments)
        assert tracemalloc.get_traced_memory()[1] < 4 * MAX_FILE_BYTES
    finally:
        tracemalloc.stop()


def nested(depth):
    return '{"a":' + "[" * (depth - 1) + "]" * (depth - 1) + "}"


def test_json_may_nest_to_the_limit():
    assert "a" in parse_json(nested(MAX_DEPTH), "it")
    assert "a" in find_object(f"So: {nested(MAX_DEPTH)}", "a")
    for depth in (MAX_DEPTH + 1, 50_000):
        with pytest.raises(ValueError, match="nested deeper than the limit of 200 levels"):
            parse_json(nested(depth), "it")
        with pytest.raises(IllegalMove, match="nested too deeply"):
            find_object(f"So: {nested(depth)}", "a")


def test_json_may_hold_values_to_the_limit():
    assert len(parse_json(json.dumps([0] * (MAX_VALUES - 1)), "it")) == MAX_VALUES - 1
    with pytest.raises(ValueError, match="more than the limit of 100,000 values"):
        parse_json(json.dumps([0] * MAX_VALUES), "it")


def test_a_file_of_nothing_but_faults_is_refused_before_they_are_listed(tmp_path):
    faults, message = [1] * (2 * MAX_VALUES), "limit of 100,000 values"
    content = json.dumps({"events": faults, "variants": faults}).encode()
    (path := tmp_path / "manifest.json").write_bytes(content)
    refused_cheaply(message, load_replay, content, "it")
    refused_cheaply(message, read_variant, path, "standard")
    refused_cheaply(message, Point.read, samples.address_of(zlib.compress(content)))
    (reply,) = samples.bridge_replies(Session(GAME, CONFIG, Heads(GAME, CONFIG)), content)
    assert message in reply["reason"]


def test_a_replay_may_unpack_to_the_limit_and_must_be_whole():
    replay = played(GAME).replay()
    content = to_json(replay).encode().ljust(MAX_FILE_BYTES)
    packed = gzip.compress(content, 1)
    assert load_replay(packed, "it").replay() == replay
    with pytest.raises(ValueError, match="cut off"):
        load_replay(packed[:-4], "it")
    with pytest.raises(ValueError, match="unpacks to more than the limit"):
        load_replay(gzip.compress(content + b" ", 1), "it")


def test_what_unpacks_to_a_gigabyte_is_not_unpacked():
    for bits in (15, 31):
        refused_cheaply("unpacks to more than the limit", load_replay, samples.bomb(bits), "it")
    refused_cheaply("unpacks past", Point.read, samples.address_of(samples.bomb(15)))
    refused_cheaply("longer than the limit", Point.read, samples.address_of(bytes(MAX_FILE_BYTES)))


def test_a_network_is_measured_before_it_is_unpacked(tmp_path):
    members, path = samples.network_members(GAME), tmp_path / "bot.npz"
    claims_much = bytearray(samples.zipped(members))
    size = claims_much.rfind(b"PK\1\2") + 24
    claims_much[size : size + 4] = (network.MAX_BYTES + 1).to_bytes(4, "little")
    layers = {f"weight_{depth}.npy": b"" for depth in range(2 * network.MAX_LAYERS + 2)}
    wordy = {"header.npy": samples.npy(" " * (MAX_FILE_BYTES // 4 + 1))}
    for content, message in [
        (claims_much, "unpacks to more than the limit"),
        (samples.zipped(members, zipfile.ZIP_BZIP2), "a way that NumPy never writes"),
        (samples.zipped(layers), "limit of 100 layers"),
        (samples.zipped(wordy), "header is larger than the limit"),
    ]:
        path.write_bytes(content)
        refused_cheaply(message, network.Network, path, GAME, CONFIG)
    with path.open("wb") as file:
        file.truncate(network.MAX_BYTES + 1)
    refused_cheaply("it is larger than the limit", network.Network, path, GAME, CONFIG)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("header.npy", samples.npy("{}")[:-4] + b"\xff" * 4),  # no character has this number
        ("bias_0.npy", samples.npy(np.zeros(2)).replace(b"}", b"\0")),
    ],
    ids=["character", "layout"],
)
def test_an_array_that_numpy_stumbles_on_is_refused(tmp_path, name, content):
    members = samples.network_members(GAME) | {name: content}
    (path := tmp_path / "bot.npz").write_bytes(samples.zipped(members))
    with pytest.raises(ValueError, match=r"bot\.npz is not"):
        network.Network(path, GAME, CONFIG)


def test_a_line_of_an_arena_run_is_held_to_what_its_plan_could_give(tmp_path):
    plan, path = samples.arena_run(GAME, tmp_path).plan, tmp_path / "games.jsonl"
    played = json.loads(path.read_text().splitlines()[0])
    for line, message in [
        ("[" * 50_000, "recursion limit"),
        (" " * 50_000_000, "past the limit"),
        (json.dumps(played | {"scores": [1e308] * 3}), "scores.0: .* less than"),
        (json.dumps(played | {"regrets": [0.0]}), "one regret, and any role, for each score"),
    ]:
        path.write_text(f"{line}\n")
        refused_cheaply(f"line 1 .* damaged .*{message}", Folder(tmp_path, plan).__enter__)


def test_a_refusal_quotes_a_strange_key_briefly_and_a_token_never():
    for change, message in [
        ({"k" * 5000: 1}, "'kkkkkkkkkkkk...kkkkkkkkkkkkk': Extra inputs are not permitted"),
        ({"\x1b[2J": 1}, r"'\x1b[2J': Extra inputs are not permitted"),
        ({"tokens": ["\ud800"] * GAME.seats}, "tokens: give one non-empty string for each seat"),
    ]:
        with pytest.raises(ValueError, match="bad config") as refusal:
            read_config(GAME, config_of(GAME) | change)
        assert str(refusal.value) == f"bad config: {message}"
