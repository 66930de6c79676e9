"""`cogsuite.testing` passes sound games and fails leaky ones, as a game's author would run it."""

import re
from pathlib import Path

import pytest

from cogsuite.testing import GameContract
from tests.support import ROOT, run_pytest

AUCTION = ROOT / "examples/auction"
CHECKS = {name for name in dir(GameContract) if name.startswith("test_")}
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    files = AUCTION / "tests", Path(__file__).with_name("auction_variants.py")
    return run_pytest(*files, folder=tmp_path_factory.mktemp("suite"), path=AUCTION)


def those(outcomes, outcome):
    return {name.partition("[")[0] for name, found in outcomes.items() if found == outcome}


def failures(outcomes):
    return [found for found in outcomes.values() if found not in ("passed", "skipped")]


def test_auction_passes_every_check_with_no_hook(outcomes):
    assert set(outcomes["TestAuction"].values()) == {"passed"}
    assert those(outcomes["TestAuction"], "passed") == CHECKS


@pytest.mark.parametrize(
    ("name", "skipped"),
    [("TestNoMasks", 2), ("TestOneTurnWithNoMasksOrPayoffs", 5), ("TestRelay", 3)],
)
def test_a_game_passes_and_skips_only_the_checks_of_what_it_lacks(outcomes, name, skipped):
    assert failures(outcomes[name]) == []
    assert len(CHECKS - those(outcomes[name], "passed")) == skipped


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("TestLeakInTheViewRecord", r"reaches seat \d through the view record, at turn"),
        ("TestLeakInTheView", r"through the View, .*\nassert View\(.*worth: \d+ != \d+"),
        ("TestLeakInAPrompt", r"through the user message, .*\nassert '\[\d+, \d+, \d+\]' == "),
        ("TestLeakInThePublicReplay", "a secret is in the public replay, at turn"),
        ("TestLeakAtTheEnd", "through the View, "),
        ("TestLeakLateOn", "through the View, at turn 6 "),
    ],
)
def test_a_leak_fails_with_its_way_out_and_the_values(outcomes, name, message):
    (failure,) = failures(outcomes[name])
    assert re.search(message, failure, re.DOTALL), failure


@pytest.mark.parametrize("name", ["TestPublicWorths", "TestShowdown"])
def test_what_a_game_declares_public_is_no_leak(outcomes, name):
    assert set(outcomes[name].values()) == {"passed"}


def test_a_class_with_no_game_is_told_to_set_one(outcomes):
    assert all("set `game` in TestNoGame" in each for each in outcomes["TestNoGame"].values())
