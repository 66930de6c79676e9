"""`cogsuite watch`, and the pages as Python makes them. None of this needs a browser."""

import json
import re
import webbrowser
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import pytest

from bridge.cli.watch import watch
from cogsuite import viewer
from cogsuite.core.replay import verify
from tests.support import played
from tests.viewer.pages import talkative


def embedded(path):
    return json.loads(re.search(r'id="setup">(.*?)</script>', path.read_text("utf-8"))[1])["replay"]


@pytest.fixture
def opened(monkeypatch, tmp_path):
    urls = []
    monkeypatch.setattr(webbrowser, "open", lambda url: urls.append(url) or True)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    return urls


@pytest.fixture
def replay(game, tmp_path):
    path = tmp_path / "replay.json"
    path.write_text(json.dumps(played(game).replay()))
    return path


def test_watch_opens_a_page_that_holds_the_replay(replay, opened):
    watch(replay)
    (url,) = opened
    assert embedded(Path(url2pathname(urlsplit(url).path))) == json.loads(replay.read_text())


def test_watch_upgrades_a_replay_by_the_originals(replay, opened, tmp_path):
    whole = json.loads(replay.read_text())
    replay.write_text(
        json.dumps({key: whole[key] for key in whole.keys() - {"scenario", "origins"}})
    )
    watch(replay, tmp_path / "new" / "page.html", notebooks=True)
    assert embedded(tmp_path / "new" / "page.html") == whole
    assert opened == []


def test_a_page_to_share_holds_the_notebooks_only_if_asked_and_still_verifies(
    game, opened, tmp_path
):
    episode = talkative(game.name, lambda seat, turn, key: f"my {key}")
    whole, page = episode.replay(), tmp_path / "page.html"
    (file := tmp_path / "replay.json").write_text(json.dumps(whole))
    watch(file, page)
    assert "my notes" not in page.read_text("utf-8")
    assert embedded(page) == episode.replay(notebooks=False)
    assert verify(embedded(page)).results() == episode.results()
    watch(file, page, notebooks=True)
    assert embedded(page) == whole
    watch(file)  # which only its owner sees
    assert embedded(Path(url2pathname(urlsplit(opened[0]).path))) == whole

    assert "my notes" not in viewer.replay_page(whole) + viewer.replay_page(
        whole | {"origins": None}
    )
    assert whole == episode.replay()


def test_watch_refuses_a_doctored_replay(replay, tmp_path):
    doctored = json.loads(replay.read_text())
    doctored["results"]["scores"][0] += 1
    replay.write_text(json.dumps(doctored))
    with pytest.raises(ValueError, match=r"results\.scores\[0\]"):
        watch(replay, tmp_path / "page.html")
    assert not (tmp_path / "page.html").exists()


def test_watch_will_not_write_over_the_replay(replay):
    with pytest.raises(ValueError, match="overwrite"):
        watch(replay, replay)


def test_the_bundle_is_one_file_in_a_folder_that_may_be_new(game, tmp_path):
    folder = tmp_path / "a" / "new folder"
    viewer.write_bundle(game, str(folder))
    assert [path.name for path in folder.iterdir()] == ["index.html"]


def test_an_unknown_client_or_game_is_refused(game):
    with pytest.raises(ValueError, match="unknown client"):
        viewer.page(game, "admin")
    with pytest.raises(ValueError, match="unknown game 'chess'"):
        viewer.replay_page({"protocol": "chess.replay.v1"})
