"""A game has gained settings and tables since these files were written."""

import shutil

import pytest

import cogsuite
from tests.promises import FROZEN

ARENA = (
    "cogsuite arena tribunal --policy tally --policy random --role juror --games 4 --rounds 2 "
    "--out arena --new-source"
)


def test_an_address_keeps_a_later_setting_that_is_not_the_default():
    game = cogsuite.load_game("tribunal")
    table = cogsuite.seat(game, game.config.of("short-trial", cards=6), "tally").deal(1)
    table.play_out()
    point, *_ = cogsuite.decision_points([table])
    assert cogsuite.Point.read(point.address).episode.config == table.episode.config


@pytest.fixture
def games(user):
    return shutil.copytree(FROZEN / "tribunal/arena", user.folder / "arena") / "games.jsonl"


@pytest.mark.slow
def test_a_run_resumes_with_its_own_tables(user, games):
    before = user.read("arena/results.json")
    (user.folder / "arena/results.json").unlink()
    games.write_text(games.read_text().splitlines(True)[0])
    assert "4 of 8 games to play" in user.attempt(ARENA).stderr
    results = user.read("arena/results.json")
    assert [table["name"] for table in results["plan"]["tables"]] == ["tally-v1"]
    assert [row["mean"] for row in results["scores"]] == [row["mean"] for row in before["scores"]]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "named"),
    [("--set cards=10 --table tally-v1", "cards"), ("--table tally-v1 --table hedge-v1", "tables")],
)
def test_a_run_still_refuses_other_settings_and_other_named_tables(user, games, change, named):
    before = games.read_bytes()
    done = user.attempt(f"{ARENA} {change}")
    assert (done.returncode, games.read_bytes()) == (1, before)
    assert named in done.stderr
