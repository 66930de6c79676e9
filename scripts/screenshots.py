"""Remakes the pictures in docs/images, with the Chromium on PATH: python scripts/screenshots.py

The moves of both games are written out here, so that the pictures show talk and rewrites.
"""

import io
import shutil
from pathlib import Path
from typing import Any

from PIL import Image
from playwright.sync_api import Browser, Playwright, sync_playwright

import chorus_env
import tribunal_env
from cogsuite.core.episode import AnyEpisode
from cogsuite.viewer import replay_page

IMAGES = Path(__file__).parents[1] / "docs" / "images"
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]

# By round: each advocate's cards and argument, then each juror's lean and whisper.
TRIAL = [
    [
        ("E3 E4", "Who answers a polite knock with 'Who saw me?' Someone who was seen."),
        ("E1", "Nadira was at the cloakroom, hunting for a ticket. Hardly a master thief."),
        ("guilty", "Four to two so far. That answer to the police is hard to forget."),
        ("undecided", "Early days. Let us see who runs out of cards first."),
        ("guilty", ""),
    ],
    [
        (
            "E6 E9",
            "A picked padlock, and picking locks is the accused's party trick. Then a plea "
            "for a moment alone with those pockets. What more could a jury want?",
        ),
        (
            "E2 E11",
            "Ask why Sunniva Crake needed new buttons. Then ask my learned friend about the "
            "three cards still face down. If they helped, you would see them.",
        ),
        ("guilty", "Ten against six. I can only weigh what is on the table."),
        ("not_guilty", "Count the face-down cards. The prosecution is sitting on three."),
        ("undecided", "Agreed, but the defence is hiding two as well. Wait a round."),
    ],
    [
        ("", "I need nothing more. The record is ten to six, and it speaks for itself."),
        ("E12", "He has gone quiet with three cards in his hand. Draw your own conclusion."),
        ("guilty", "Still ten to seven."),
        ("not_guilty", "He stopped at four of seven. The rest must point the other way."),
        ("not_guilty", "That settles it for me."),
    ],
]
BALLOT = [
    ("guilty", "The record has ten for guilt and seven for innocence."),
    ("not_guilty", "Three hidden prosecution cards outweigh a lead of three."),
    ("not_guilty", "What was held back told me more than what was shown."),
]

# By voice, two bars to alternate, as scale degrees above the chord's root.
MOTIFS = [
    ("0...4...0.2.4...", "0.....2.4...2.0."),
    ("..2.4...2...4.5.", "4...2.4...5.4.2."),
    ("4.2...4.6.4...2.", "2.4.6...4.2...4."),
    ("7.6.4.2.4...6.7.", "4.5.7...8.7.5.4."),
]
# By turn and voice.
REWRITES = {(4, 1): 1, (6, 2): 3}
TALK = {
    (0, 0): "I'll keep the downbeats. Somebody take the gaps.",
    (4, 1): "Bar 1 clashed with the Alto, so I'm mending it.",
    (5, 3): "Thirds above the Alto from here on.",
    (6, 0): "Walking down into the last bar. Land on the root with me.",
    (6, 1): "Resting on beat two, so that three of us sound at most.",
    (6, 2): "Bar 3 was too like bar 1. Rewriting it for novelty.",
    (6, 3): "One more climb, then I come home by step.",
}


def trial() -> tribunal_env.Episode:
    names = ["head-count", "plain-speaker", "silver-tongue", "sceptic", "fence-sitter"]
    episode = tribunal_env.Episode(24, rounds=len(TRIAL), names=names)
    for turn in [*TRIAL, BALLOT]:
        # A move ignores the keys that belong to other kinds of move.
        moves = [
            {"introduce": choice.split(), "lean": choice, "vote": choice}
            | dict.fromkeys(("argument", "whisper", "reason"), words)
            for choice, words in turn
        ]
        episode.play(dict(zip(episode.pending, moves, strict=True)))
    return episode


def piece() -> chorus_env.Episode:
    episode = chorus_env.Episode(5, names=["mender", "second-thoughts", "anchor", "skylark"])

    def move(turn: int, voice: int) -> dict[str, Any]:
        bar = REWRITES.get((turn, voice), turn)
        root = episode.chords[bar]
        steps = [-1 if mark == "." else root + int(mark) for mark in MOTIFS[voice][turn % 2]]
        return {"target": bar, "steps": steps, "say": TALK.get((turn, voice), "")}

    while episode.pending:
        episode.play({seat: move(episode.turn, voice) for seat, voice in enumerate(episode.roles)})
    return episode


def launch(playwright: Playwright) -> Browser:
    return playwright.chromium.launch(
        executable_path=shutil.which("chromium"),
        args=QUIET,
        ignore_default_args=["--disable-back-forward-cache"],  # people's browsers have it
    )


def photograph(browser: Browser, episode: AnyEpisode, beat: int, *, listen: bool = False) -> None:
    page = browser.new_page(viewport={"width": 1440, "height": 860}, reduced_motion="reduce")
    page.clock.install(time=0)
    page.clock.pause_at(60)
    page.set_content(replay_page(episode.replay()))
    page.get_by_label("Position").fill(str(beat))
    if listen:
        page.get_by_role("button", name="Listen").click()
        page.clock.fast_forward(15_830)
    page.evaluate("document.activeElement.blur()")
    image = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
    palette = image.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=3)
    image.quantize(palette=palette).save(IMAGES / f"{episode.game.name}.png", optimize=True)


if __name__ == "__main__":
    with sync_playwright() as playwright:
        browser = launch(playwright)
        photograph(browser, trial(), beat=12)
        photograph(browser, piece(), beat=40, listen=True)
