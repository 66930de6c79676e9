"""The static viewer: where it takes a replay from, and what it says about a bad one."""

import gzip
import json
import zlib

import pytest
from playwright.sync_api import expect

import chorus_env
import tribunal_env
from tests.support import played
from tests.viewer.pages import DROP, expect_loaded, expect_results, seek

GAME = tribunal_env.GAME


@pytest.mark.parametrize(
    ("link", "pack"),
    [
        ("?replay=replay.json", bytes),
        ("?replay=missing.json#replay=%2Freplay.json", gzip.compress),
        ("#replay=replay.json", zlib.compress),
    ],
)
def test_the_bundle_fetches_the_replay_and_nothing_else(site, page, link, pack):
    episode, requests = played(GAME), []
    page.on("request", lambda request: requests.append(request.url.partition("?")[0]))
    site.open(GAME, pack(json.dumps(episode.replay()).encode()), link)
    expect_loaded(page)
    seek(page, -1)
    expect_results(page, episode)
    fetched = [url for url in requests if not url.startswith("blob:")]
    assert fetched == [f"{site.url}/index.html", f"{site.url}/replay.json"]


def test_a_chosen_or_dropped_file_replaces_what_is_showing(site, page, game):
    first, second = played(game, seed=1), played(game, seed=2)
    site.open(game, first.replay(), link="")
    page.get_by_label("Choose a replay").set_input_files(site.folder / "replay.json")
    expect_loaded(page)
    seek(page, -1)
    expect_results(page, first)
    page.evaluate(DROP, json.dumps(second.replay()))
    expect(page.locator(".end-card")).to_have_count(0)
    seek(page, -1)
    expect_results(page, second)
    page.locator("header").get_by_label("Choose a replay").set_input_files(
        site.folder / "replay.json"
    )
    expect(page.locator(".end-card")).to_have_count(0)
    seek(page, -1)
    expect_results(page, first)


def test_a_broken_or_foreign_replay_gets_a_message_and_a_good_one_clears_it(site, page, game):
    replay = played(game).replay()
    text = json.dumps(replay).encode()
    other = played(chorus_env.GAME if game is GAME else GAME).replay()
    site.open(game, replay)
    for number, (content, message) in enumerate(
        [
            (text[:-20], "not JSON"),
            (None, "no replay protocol"),
            (gzip.compress(text)[:-20], "not JSON"),
            (other, f"format {other['protocol']}"),
            (gzip.compress(b" " * 9_000_000 + text), "too large"),
            (replay | {"scenario": None}, "cogsuite watch"),
            (replay | {"names": [{}] * game.seats}, "list of seats"),
            (replay | {"events": [{"kind": "bar", "seat": 9}]}, "event log"),
            (replay | {"results": {"scores": []}}, "result"),
            (replay | {"scenario": {"roles": 3}}, "record of the game"),
        ]
    ):
        raw = content if isinstance(content, bytes) else json.dumps(content).encode()
        (site.folder / f"{number}.json").write_bytes(raw)
        page.evaluate(f"location.hash = 'replay={number}.json'")
        expect(page.get_by_role("alert")).to_contain_text(message)
        assert message in page.locator("html").get_attribute("data-replay-error")
        assert page.locator("html").get_attribute("data-replay-loaded") is None
    page.evaluate("location.hash = 'replay=replay.json'")
    expect_loaded(page)
    expect(page.locator(".stage")).to_be_visible()
    expect(page.get_by_role("alert")).to_have_count(0)


@pytest.mark.parametrize(
    ("file", "said"),
    [
        ("replay.json", ["replay_fetch_end", "replay_parsed", "ready"]),
        ("missing.json", ["The replay could not be fetched: its server answered 404."]),
    ],
)
def test_a_framed_viewer_reports_to_its_host(site, page, file, said):
    site.open(GAME, played(GAME).replay(), link="")
    host = f"""<script>
      onmessage = ({{ data }}) => data.src === "coworld-replay" && document.body.append(
        Object.assign(new Option(), {{ text: data.phase ?? data.message ?? data.type }}));
    </script><iframe src="index.html#replay={file}"></iframe>"""
    page.route("**/host.html", lambda route: route.fulfill(body=host, content_type="text/html"))
    page.goto(f"{site.url}/host.html")
    expect(page.locator("option")).to_have_text(
        ["loading", "bundle_ready", "replay_fetch_start", *said]
    )
    page.errors[:] = [error for error in page.errors if "404" not in error]
