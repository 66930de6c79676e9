"""The contract suite, told what Chorus's secrets are."""

import dataclasses

import pytest

from chorus_env import GAME
from cogsuite.testing import GameContract
from tests.support import assert_caught

LEAKS = {
    "credits": lambda episode: episode.score.credits,
    "seed": lambda episode: episode.seed,
    "notebooks": lambda episode: episode.notes,
    "policies": lambda episode: episode.names,
}
# When the seed is let out.
MOMENTS = {
    "from turn 5": lambda episode: episode.turn >= 5,
    "in one late turn of one variant": lambda episode: episode.turn == 9,
    "without talk": lambda episode: not episode.config.talk,
    "under a flag of no variant": lambda episode: episode.config.harmony,
    "under a choice of no variant": lambda episode: episode.config.credit == "shapley",
}


@pytest.mark.usefixtures("no_skips")
class TestChorus(GameContract):
    game = GAME

    def redeal(self, episode, seat, rng):
        """The other voices' credits."""
        own = None if seat is None else episode.roles[seat]
        credits = [c if v == own else rng.random() for v, c in enumerate(episode.score.credits)]
        episode.score = episode.score._replace(credits=tuple(credits))
        episode.events[-1] = episode.events[-1] | {"credits": credits}

    def fill_text(self, move, text):
        move.say = move.notes = text

    @pytest.mark.parametrize("secret", LEAKS)
    def test_a_leak_is_caught(self, secret):
        assert_caught(self, LEAKS[secret])

    @pytest.mark.parametrize("moment", MOMENTS)
    def test_a_leak_is_caught_at_any_turn_and_under_any_variant(self, moment):
        assert_caught(self, lambda episode: MOMENTS[moment](episode) and episode.seed)

    def test_so_is_one_in_the_public_replay(self):
        class Telling(GAME.episode):
            def public_replay(self):
                return super().public_replay() | {"seed": self.turn == 9 and self.seed}

        game = dataclasses.replace(GAME, episode=Telling)
        with pytest.raises(AssertionError, match=r"public replay, at turn 9 .* \{'bars': 10\}"):
            self.test_the_public_replay_of_a_running_game_is_the_same_whatever_the_secrets(game)


def test_without_its_own_redeal_the_suite_asks_for_one():
    with pytest.raises(pytest.fail.Exception, match="Chorus deals the field .* override `redeal`"):
        GameContract().test_a_seat_receives_the_same_whatever_the_secrets(GAME)


def test_a_redeal_that_changes_nothing_passes_no_game():
    class Idle(GameContract):
        def redeal(self, episode, seat, rng):
            pass

    with pytest.raises(AssertionError, match="`redeal` changed nothing"):
        Idle().test_a_seat_receives_the_same_whatever_the_secrets(GAME)
