"""Files as people and their editors save them give the same result as clean ones."""

import json

import numpy as np
import pytest

from bridge.cli.options import read_strategy
from bridge.coworld.config import read_config
from bridge.coworld.manifest import read_variant
from bridge.train_bridge.dialects import Heads, Words
from bridge.train_bridge.session import Session
from cogsuite import load_game
from cogsuite.arena import Folder
from cogsuite.base.files import parse_json
from cogsuite.base.uri import read_uri, write_uri
from cogsuite.core.replay import read_replay
from cogsuite.language.wording import MAX_STRATEGY
from tests.coworld.harness import config_of
from tests.hard_use import samples
from tests.support import played

GAME = load_game("chorus")  # the readers are shared
NAMES = ["Zoë", "裁判官", "قاضي", "🎻 Скрипка"]
WAYS = {
    "clean": str.encode,
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "notepad": lambda text: text.rstrip().replace("\n", "\r\n").encode("utf-8-sig"),
    "blank-lines": lambda text: f"\n{text}\n\n".encode(),
}


@pytest.fixture
def path(tmp_path):
    (folder := tmp_path / "My Documents" / "игры #1 100%").mkdir(parents=True)
    return folder / "第一 (copy).txt"


def pretty(value):
    return json.dumps(value, indent=2, ensure_ascii=False) + "\n"


@pytest.mark.parametrize("way", WAYS)
class TestSavedThisWay:
    def test_a_config_by_path_or_uri(self, path, way):
        config = config_of(GAME, bars=6, players=[{"name": name} for name in NAMES])
        path.write_bytes(WAYS[way](pretty(config)))
        for uri in (str(path), path.as_uri()):
            found = read_config(GAME, parse_json(read_uri(uri), "the config"))
            assert found.model_dump(exclude_unset=True) == config

    def test_a_manifest(self, path, way):
        manifest = samples.manifest_of(GAME, bars=6)
        path.write_bytes(WAYS[way](pretty(manifest)))
        assert read_variant(path, "другой 二") == (GAME, manifest["variants"][1]["game_config"])

    def test_an_operators_prompt_of_the_greatest_length(self, path, way):
        advice = "\n".join(NAMES * 50).ljust(MAX_STRATEGY, "é")
        path.write_bytes(WAYS[way](f"{advice}\n"))
        assert read_strategy(path) == advice

    def test_a_replay(self, path, way):
        replay = played(GAME, names=NAMES).replay()
        path.write_bytes(WAYS[way](pretty(replay)))
        assert read_replay(path).replay() == replay

    def test_an_arena_run_loses_no_game_and_can_be_added_to(self, path, way):
        run = samples.arena_run(GAME, path)
        header, games = path / "run.json", path / "games.jsonl"
        *kept, last = games.read_text().splitlines(keepends=True)
        header.write_bytes(WAYS[way](header.read_text()))
        games.write_bytes(WAYS[way]("".join(kept)))
        with Folder(path, run.plan) as folder:
            assert folder.finished == run.total - run.plan.games
        with games.open("ab") as file:
            file.write(last.encode() + '{"fault": "裁'.encode()[:-1])  # and killed in mid-line
        with Folder(path, run.plan) as folder:
            np.testing.assert_array_equal(folder.sheet.scores, run.sheet.scores)
        assert games.read_bytes().endswith(last.encode())


@pytest.mark.parametrize("way", ["bom", "crlf", "notepad"])
def test_bridge_input(way):
    def replies(content):
        config = GAME.config()
        return samples.bridge_replies(
            Session(GAME, config, Words(GAME, Heads(GAME, config))), content
        )

    response = json.dumps({"steps": [0] * 16, "say": NAMES[1]}, ensure_ascii=False)
    requests = [{"kind": "reset", "seed": NAMES[2]}]
    requests.append({"kind": "step", "decision_id": 0, "response": response})
    text = "".join(f"{json.dumps(each, ensure_ascii=False)}\n" for each in requests)
    found = replies(WAYS[way](text))
    assert found == replies("".join(f"{json.dumps(each)}\n" for each in requests).encode())
    assert found[1]["action"]["say"] == NAMES[1]


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_a_prompt_in_another_encoding_is_refused_and_never_guessed_at(path, encoding):
    path.write_bytes("Soyez brève.".encode(encoding))
    with pytest.raises(ValueError, match="is not UTF-8 .* save it as UTF-8"):
        read_strategy(path)


def test_results_go_to_the_very_path_that_a_uri_names(path):
    write_uri(path.as_uri(), b"{}", "application/json")
    assert {each: each.read_bytes() for each in path.parent.iterdir()} == {path: b"{}"}
