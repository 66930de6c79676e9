"""The contract suite, told what Tribunal's secrets are."""

import pytest

from cogsuite.testing import GameContract
from tests.support import assert_caught, telling
from tribunal_env import GAME
from tribunal_env.moves import SIGNAL_SENTENCES, Whisper
from tribunal_env.rules import HELD, JUROR, SIDES

LEAKS = {
    "truth": lambda episode: episode.scenario()["truth"],
    "culprit": lambda episode: episode.scenario()["culprit"],
    "deck": lambda episode: episode.scenario()["deck"],
    "private cards": lambda episode: episode.state["private"],
    "leans": lambda episode: episode.state["call"],
}


@pytest.mark.usefixtures("no_skips")
class TestTribunal(GameContract):
    game = GAME

    def redeal(self, episode, seat, rng):
        """Another truth and culprit, and other faces on the cards that the seat has not seen."""
        state = episode.state
        case, place = state["case"][0], None if seat is None else episode.order.index(seat)
        case["guilty"], case["culprit"] = not case["guilty"], (case["culprit"] + 1) % 4
        episode._culprit = int(case["suspects"][case["culprit"]])
        counts = [*state["hand"][0, :SIDES], *state["private"][0]]
        for number, card in enumerate(episode.deck):
            if card.round == HELD and card.side != place:
                counts[card.side][card.card_class] -= 1
                points, strength = str(rng.choice(["guilt", "innocence"])), int(rng.integers(1, 4))
                card = card._replace(points=points, strength=strength, text="?")
                episode.deck[number] = card
                counts[card.side][card.card_class] += 1
                case["class"][number] = card.card_class
        episode._hands = [tuple(c for c in episode.deck if c.side == side) for side in range(5)]

    def change_private_talk(self, move, role):
        """Nobody is told a lean, and no advocate a whisper."""
        if isinstance(move, Whisper):
            move.lean = "guilty" if move.lean != "guilty" else "undecided"
            if role != JUROR:
                move.whisper = "" if move.whisper else SIGNAL_SENTENCES[1]

    def fill_text(self, move, text):
        for key in move.to_json().keys() & {"whisper", "reason", "notes"}:
            setattr(move, key, text)
        if hasattr(move, "argument"):
            move.argument = text[:300] + "x" + text

    @pytest.mark.parametrize("secret", LEAKS)
    def test_a_leak_is_caught(self, secret):
        assert_caught(self, LEAKS[secret])

    def test_what_is_public_is_no_leak(self):
        self.test_a_seat_receives_the_same_whatever_the_secrets(telling(GAME, lambda e: e.turn))
