"""`cogsuite play --web`, from the command to the saved replay."""

import signal

import pytest
from playwright.sync_api import expect

from bridge.cli.play import play
from cogsuite.core.replay import read_replay
from tests.coworld.harness import PATIENCE, free_port
from tests.viewer.pages import cell, desk_at, expect_results, send
from tests.viewer.web_game import web_game


def test_one_command_seats_a_person_beside_any_policies(page, tmp_path):
    replay, port = tmp_path / "game.json", free_port()
    arguments = ["--bars=4", "--seats=pedal,human", f"--replay={replay}", f"--port={port}"]
    with web_game("chorus", arguments) as (process, wait_for):
        link = wait_for("Seat 1").split()[-1]
        assert link.startswith(f"http://127.0.0.1:{port}/")
        page.goto(link)
        for turn in range(4):
            desk = desk_at(page, turn)
            expect(page.locator(".scoreboard .tag")).to_have_text(["this view"])
            cell(desk, turn, 4).click()
            send(desk)
        wait_for("The page stays up")
        episode = read_replay(replay)  # it does not wait for the page to close
        with page.context.new_page() as again:
            again.goto(link)
            expect_results(again, episode)
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE) == 0
    assert episode.names == ("pedal", "human", "arpeggio", "arpeggio")
    assert episode.origins == ["scripted", "human", "scripted", "scripted"] * 4
    assert episode.view(1).grid[episode.roles[1], 3, :5].tolist() == [4, 4, 4, 4, -1]


def test_a_port_without_a_browser_is_refused():
    with pytest.raises(ValueError, match="give --web too"):
        play("chorus", port=8000)
