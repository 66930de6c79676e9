"""What the browser tests do to a page, and the games that they show in it."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

from playwright.sync_api import Page, expect

from cogsuite import load_game
from cogsuite.play.table import Table
from cogsuite.policies.names import make_policy
from cogsuite.viewer import write_bundle
from tests.coworld.harness import until

FIREFOX = os.environ.get("TEST_FIREFOX")  # a program to use in place of Chromium
DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 360, "height": 640}
LAPTOP = {"width": 1366, "height": 650}
PLATFORM_POLICY = (
    "default-src 'none'; script-src 'self' 'unsafe-inline' 'wasm-unsafe-eval'; "
    "style-src 'self' 'unsafe-inline'; font-src 'self' data:; img-src 'self' data: blob: https:; "
    "media-src 'self' blob:; worker-src 'self' blob:; frame-src 'self'; "
    "connect-src 'self' https: http:"
)
# No timer fires by itself, so a page stays on its beat.
STOPPED_CLOCK = """window.due = new Set();
window.setTimeout = (action) => { due.add(action); return action; };
window.clearTimeout = (action) => due.delete(action);"""
UNCOVERED = """(element) => {
  const { x, y, width, height } = element.getBoundingClientRect();
  return element.contains(document.elementFromPoint(x + width / 2, y + height / 2));
}"""
DROP = """(text) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([text], "replay.json"));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""
FIRE_TIMERS = "() => { for (const action of [...due]) if (due.delete(action)) action(); }"
_SKIP_TO = """(turn) => {
  document.querySelector(".rest:not([hidden]) button")?.click();
  return document.querySelector(`form[data-turn="${turn}"]`)?.checkVisibility();
}"""


@dataclass
class Site:
    page: Page
    folder: Path
    url: str

    def open(self, game, content, link="#replay=replay.json"):
        """Opens the game's bundle, with `content` as replay.json."""
        write_bundle(game, self.folder)
        raw = content if isinstance(content, bytes) else json.dumps(content).encode()
        (self.folder / "replay.json").write_bytes(raw)
        self.page.goto(f"{self.url}/index.html{link}")

    def show(self, episode):
        """Opens the episode's replay, paused at its start."""
        self.open(episode.game, episode.replay())
        expect_loaded(self.page)
        self.page.keyboard.press("Home")


def expect_loaded(page):
    expect(page.locator("html")).to_have_attribute("data-replay-loaded", "true")


def seek(page, beat):
    """A negative beat counts from the end."""
    slider = page.get_by_label("Position")
    slider.fill(str(beat % (int(slider.get_attribute("max")) + 1)))


def desk_at(page, turn):
    """The form for that turn, skipping whatever the stage has still to show."""
    until(lambda: page.evaluate(_SKIP_TO, turn), pause=0.1)
    return page.locator(f'form[data-turn="{turn}"]')


def send(desk):
    desk.get_by_role("button", name="Send").click()


def cell(desk, step, degree):
    return desk.locator(f'[data-cell="{step} {degree}"]')


def moves_of(episode, seat, *keys):
    own = [event for event in episode.events if event.get("seat") == seat]
    return [tuple(event.get(key) for key in keys) for event in own]


def text_at_every_beat(page, selector):
    return page.evaluate(
        """(selector) => {
          const slider = document.querySelector("input[type=range]");
          return Array.from({ length: Number(slider.max) + 1 }, (_, beat) => {
            slider.value = beat;
            slider.dispatchEvent(new Event("input"));
            return [...document.querySelectorAll(selector)].map((each) => each.outerHTML).join("");
          });
        }""",
        selector,
    )


def expect_results(page, episode):
    """The end card and the scoreboard both give each seat its alias, policy name and score."""
    expect(page.locator(".end-card")).to_be_visible()
    scores = episode.results()["scores"]
    for panel in (".end-card", ".scoreboard"):
        rows = page.locator(f"{panel} .seat").evaluate_all(
            """(rows) => rows.sort((a, b) => a.dataset.seat - b.dataset.seat).map((row) =>
              [".alias", ".policy", ".score"].map((part) => row.querySelector(part).textContent))"""
        )
        aliases, names, shown = zip(*rows, strict=True)
        assert (aliases, names) == (episode.aliases, episode.names)
        for text, score in zip(shown, scores, strict=True):
            assert abs(float(text.replace("\N{MINUS SIGN}", "-")) - score) <= 0.005


def talkative(name, words, seed=3, names=None, **settings):
    """A game of random moves, in which every text is `words(seat, turn, key)`."""
    game = load_game(name)
    episode = game.episode(seed, names=names, **settings)
    policy = make_policy("random", game, episode.config)
    while episode.pending:
        moves = {}
        for seat, decision in zip(episode.pending, _ask(episode, policy), strict=True):
            move = decision.move.to_json()
            spoken = move.keys() & {"argument", "whisper", "reason", "say", "notes"}
            moves[seat] = move | {key: words(seat, episode.turn, key) for key in spoken}
        episode.play(moves)
    return episode


def _ask(episode, policy):
    return Table(episode.fork(), [policy] * episode.game.seats).play_turn()
