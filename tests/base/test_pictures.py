import numpy as np
import pytest

from chorus_env.picture import picture as piano_roll
from cogsuite import load_game
from cogsuite.base.canvas import HEIGHT, WIDTH, Canvas
from tests.support import table_of
from tribunal_env.picture import picture as courtroom

PICTURES = {"chorus": piano_roll, "tribunal": courtroom}


@pytest.mark.parametrize(("name", "settings"), [("chorus", {"bars": 4}), ("tribunal", {})])
def test_every_turn_gives_a_new_frame_of_the_same_even_size(name, settings):
    table, picture = table_of(load_game(name), "random", **settings), PICTURES[name]
    frames = [picture(table.episode)] + [picture(table.episode) for _ in table.turns()]
    assert {(frame.shape, frame.dtype.name) for frame in frames} == {((HEIGHT, WIDTH, 3), "uint8")}
    assert HEIGHT % 2 == WIDTH % 2 == 0
    assert len({frame.tobytes() for frame in frames}) == len(frames)
    assert np.array_equal(picture(table.episode), frames[-1])


@pytest.mark.parametrize("name", PICTURES)
def test_a_game_cut_short_at_once_is_drawn_whatever_its_names(name):
    game = load_game(name)
    episode = game.episode(3, names=["\0\n\u202e\U0001f3b5" * 9999] + [""] * (game.seats - 1))
    before = PICTURES[name](episode)
    episode.cut_short()
    assert not np.array_equal(PICTURES[name](episode), before)


def test_held_cards_show_only_after_the_verdict():
    table = table_of(load_game("tribunal"))
    table.play_turn()
    episode, twin = table.episode, table.episode.fork()
    twin.deck = [card._replace(strength=4 - card.strength % 2) for card in twin.deck]
    assert np.array_equal(PICTURES["tribunal"](episode), PICTURES["tribunal"](twin))
    episode.cut_short()
    twin.cut_short()
    assert not np.array_equal(PICTURES["tribunal"](episode), PICTURES["tribunal"](twin))


@pytest.mark.parametrize("private_cards", [1, 2])
def test_each_of_the_jurors_cards_shows_only_after_the_verdict(private_cards):
    table = table_of(load_game("tribunal"), private_cards=private_cards)
    table.play_turn()
    episode = table.episode

    def cards_that_show():
        drawn, showing = courtroom(episode), 0
        for card in (card for card in episode.deck if card.side >= 2):
            twin, other = episode.fork(), card._replace(strength=card.strength % 3 + 1)
            twin.deck = [other if each == card else each for each in episode.deck]
            showing += not np.array_equal(courtroom(twin), drawn)
        return showing

    assert cards_that_show() == 0
    episode.cut_short()
    assert cards_that_show() == 3 * private_cards


@pytest.mark.parametrize("text", ["W" * 320, "many short words " * 40])
def test_a_paragraph_stays_inside_its_box(text):
    canvas = Canvas("", "", "")
    blank = canvas.pixels()
    canvas.paragraph((100, 200, 260, 120), text, 12, "white")
    rows, columns = np.nonzero((canvas.pixels() != blank).any(axis=2))
    assert 200 <= rows.min() < rows.max() <= 320
    assert 100 <= columns.min() < columns.max() <= 360
