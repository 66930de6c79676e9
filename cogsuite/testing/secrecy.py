"""Change what a seat may not know, and nothing that it receives changes."""

import copy
import functools
import json
from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
import pytest

from cogsuite.core.episode import AnyEpisode
from cogsuite.core.game import Game
from cogsuite.core.records import state_record
from cogsuite.kernels import Array
from cogsuite.language.wording import WORDINGS
from cogsuite.policies.names import make_policy
from cogsuite.policies.policy import Policy
from cogsuite.testing.checks import Checks
from cogsuite.testing.drivers import any_move

CASES, MOST_TURNS = 60, 4


@functools.cache
def _deals(game: Game) -> dict[str, Array]:
    """Each of the game's own fields that the seed decides, as 20 seeds deal it."""
    deals = np.concatenate([game.episode(seed).state for seed in range(20)])
    own = set(deals.dtype.names or ()) - set(state_record(game.seats, []).names or ())
    return {name: deals[name] for name in sorted(own) if (deals[name] != deals[name][0]).any()}


def _cases() -> Iterator[tuple[int, int]]:
    """A seed, and the turns to play."""
    seeds = np.random.default_rng(0).integers(2**50, size=CASES).tolist()
    return ((seed, index * (MOST_TURNS + 1) // CASES) for index, seed in enumerate(seeds))


def _received(episode: AnyEpisode, seat: int) -> dict[str, object]:
    """By the way that it reaches the seat, from the source outwards."""
    game, view = episode.game, episode.view(seat)
    encoding, bank = game.encoding(episode.config), game.bank
    together, alone = encoding.empty(1, game.seats), encoding.empty(1)
    game.kernels.observe(episode.state, *together.values())
    game.kernels.encode(view.numbers, *alone.values())
    policies = [make_policy(name, game, episode.config) for name in (*game.baselines, "random")]
    asked = [each for each in policies if isinstance(each, Policy) and seat in episode.pending]
    return {
        "view record": view.packed,
        "observation": [array.tolist() for array in alone.values()],
        "observation in a batch": [array[0, seat].tolist() for array in together.values()],
        "View": view,
        "View's JSON": json.dumps(view.to_json()),
        "user message": bank.user(view, ""),
        **{f"{name} user message": form.user(view, "") for name, form in bank.further.items()},
        "system message": [bank.system(view, each) for each in (*WORDINGS, *bank.further)],
        "situation": bank.situation(view) if seat in episode.pending else "",
        "baselines' moves": [policy.move(view, 5) for policy in asked],
    }


class SecrecyChecks(Checks):
    """The seed, the generator, the notebooks and the policy names are secrets of every game."""

    dealt_in_public: ClassVar[tuple[str, ...]] = ()
    reveals_at_end: ClassVar[bool] = False

    def redeal(self, episode: Any, seat: int | None, rng: np.random.Generator) -> None:
        """Changes, in place, all that the seat may not know. None stands for the public.

        By default that is the other seats' entries in each field of the state that the seed deals.
        An episode that keeps copies of secrets outside its state must change those as well.
        """
        game = episode.game
        for name, deals in self._dealt_in_secret(game).items():
            if deals.shape[1:2] != (game.seats,):
                pytest.fail(
                    f"{game.title} deals the field {name!r}, but not seat by seat, so who may know "
                    "it is unclear. If every seat may, list it in `dealt_in_public`. "
                    "Otherwise override `redeal` to change it.",
                    pytrace=False,
                )
            for other in set(range(game.seats)) - {seat}:
                held = episode.state[name][0, other]
                if different := [entry for entry in deals[:, other] if np.any(entry != held)]:
                    episode.state[name][0, other] = different[rng.integers(len(different))]

    def change_private_talk(self, move: Any, role: int | None) -> None:
        """Changes, in place, the parts of another seat's move that this role never hears.

        The role is an index into `Game.roles`, or None for the public.
        """

    def test_a_seat_receives_the_same_whatever_the_secrets(self, game: Game) -> None:
        for index, (seed, turns) in enumerate(_cases()):
            seat = index % game.seats
            episode, twin = self._twins(game, seed, turns, seat)
            found, expected = _received(twin, seat), _received(episode, seat)
            for way in expected:
                assert found[way] == expected[way], (
                    f"a secret reaches seat {seat} through the {way}, "
                    f"at turn {episode.turn} of seed {seed}"
                )

    def test_the_public_replay_of_a_running_game_is_the_same_whatever_the_secrets(
        self, game: Game
    ) -> None:
        for seed, turns in _cases():
            episode, twin = self._twins(game, seed, turns, None)
            found, expected = (json.dumps(e.public_replay(), indent=1) for e in (twin, episode))
            assert found == expected, (
                f"a secret is in the public replay, at turn {episode.turn} of seed {seed}"
            )

    def _dealt_in_secret(self, game: Game) -> dict[str, Array]:
        return {name: v for name, v in _deals(game).items() if name not in self.dealt_in_public}

    def _twins(
        self, game: Game, seed: int, turns: int, seat: int | None
    ) -> tuple[AnyEpisode, AnyEpisode]:
        """Two games that differ in all that the seat may not know."""
        rng = np.random.default_rng(seed)
        episode, twin = game.episode(seed), game.episode(seed)
        role = None if seat is None else episode.roles[seat]
        while episode.turn < turns and not episode.done:
            moves = {each: any_move(episode, each, rng) for each in episode.pending}
            altered: dict[int, Any] = copy.deepcopy(moves)
            for other in altered.keys() - {seat}:
                if hasattr(altered[other], "notes"):
                    altered[other].notes = "a secret"
                self.change_private_talk(altered[other], role)
            (ahead := episode.fork()).play(moves)
            if ahead.done and (seat is None or self.reveals_at_end):
                break
            episode = ahead
            twin.play(altered)
        twin.seed = twin.state["seed"] = seed + 1
        twin.state["rng"] += 1
        if seat is not None:
            twin.names = ("somebody",) * game.seats
        before = twin.state.tobytes(), twin.replay()
        self.redeal(twin, seat, rng)
        if type(self).redeal is not SecrecyChecks.redeal:
            changed = (twin.state.tobytes(), twin.replay()) != before
            assert changed, "`redeal` changed nothing, so it tests nothing"
        twin.read_state()
        return episode, twin
