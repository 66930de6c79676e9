"""Change what a seat may not know, and nothing that it receives changes."""

import copy
import functools
import json
from collections.abc import Iterator
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pytest

from cogsuite.core.config import Config
from cogsuite.core.episode import AnyEpisode
from cogsuite.core.game import Game
from cogsuite.core.records import state_record
from cogsuite.kernels import Array
from cogsuite.language.wording import WORDINGS
from cogsuite.policies.names import make_policy
from cogsuite.policies.policy import Policy
from cogsuite.testing.checks import Checks
from cogsuite.testing.drivers import any_move, played, switches, variants

DEALS = 20  # that are looked through, for what the seed decides and for a long game
MOMENTS = 24  # about the fewest turns of random play in a variant; a short game is dealt more often


class Case(NamedTuple):
    """One game, which is checked at every turn for one seat. None stands for the public."""

    config: Config
    seed: int
    seat: int | None
    scripted: bool  # whether the fallback moves, since it may reach turns that chance does not


@functools.cache
def _deals(game: Game, config: Config) -> dict[str, Array]:
    """Each of the game's own fields that the seed decides, as several seeds deal it."""
    settings = config.model_dump()
    deals = np.concatenate([game.episode(seed, **settings).state for seed in range(DEALS)])
    own = set(deals.dtype.names or ()) - set(state_record(game.seats, []).names or ())
    return {name: deals[name] for name in sorted(own) if (deals[name] != deals[name][0]).any()}


@functools.cache
def _baselines(game: Game, config: Config) -> list[Policy]:
    """The fallback comes first."""
    policies = [make_policy(name, game, config) for name in (*game.baselines, "random")]
    return [each for each in policies if isinstance(each, Policy)]


@functools.cache
def _longest_first(game: Game, config: Config) -> list[AnyEpisode]:
    """Some games that the fallback has played."""
    seeds = np.random.default_rng(1).integers(2**50, size=DEALS).tolist()
    games = [played(game, seed=seed, **config.model_dump()) for seed in seeds]
    return sorted(games, key=lambda episode: -episode.turn)


def _cases(game: Game, public: bool) -> Iterator[Case]:
    """Each role in a long scripted game. Under a variant, also each seat in a random one."""
    rng, named = np.random.default_rng(0), variants(game)
    for config in (*named, *switches(game)):
        scripted = _longest_first(game, config)
        if config in named:
            games = max(MOMENTS // scripted[0].turn, 1 if public else game.seats)
            for index, seed in enumerate(rng.integers(2**50, size=games).tolist()):
                yield Case(config, seed, None if public else index % game.seats, scripted=False)
        if public:
            yield Case(config, scripted[0].seed, None, scripted=True)
            continue
        for role in range(len(game.roles)):
            if dealt := next((each for each in scripted if role in each.roles), None):
                yield Case(config, dealt.seed, dealt.roles.index(role), scripted=True)


def _where(episode: AnyEpisode) -> str:
    settings = episode.config.model_dump(exclude_defaults=True) or "the default settings"
    return f"at turn {episode.turn} of seed {episode.seed}, with {settings}"


def _received(episode: AnyEpisode, seat: int) -> dict[str, object]:
    """By the way that it reaches the seat, from the source outwards."""
    game, view = episode.game, episode.view(seat)
    encoding, bank = game.encoding(episode.config), game.bank
    together, alone = encoding.empty(1, game.seats), encoding.empty(1)
    game.kernels.observe(episode.state, *together.values())
    game.kernels.encode(view.numbers, *alone.values())
    asked = _baselines(game, episode.config) if seat in episode.pending else []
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
        for name, deals in _deals(game, episode.config).items():
            if name in self.dealt_in_public:
                continue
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
        for case in _cases(game, public=False):
            assert case.seat is not None
            for episode, twin in self._twins(game, case):
                found, expected = _received(twin, case.seat), _received(episode, case.seat)
                for way in expected:
                    assert found[way] == expected[way], (
                        f"a secret reaches seat {case.seat} through the {way}, {_where(episode)}"
                    )

    def test_the_public_replay_of_a_running_game_is_the_same_whatever_the_secrets(
        self, game: Game
    ) -> None:
        for case in _cases(game, public=True):
            for episode, twin in self._twins(game, case):
                found, expected = (json.dumps(e.public_replay(), indent=1) for e in (twin, episode))
                assert found == expected, f"a secret is in the public replay, {_where(episode)}"

    def _twins(self, game: Game, case: Case) -> Iterator[tuple[AnyEpisode, AnyEpisode]]:
        """At each turn, two games that differ in all that the seat may not know."""
        config, seed, seat, scripted = case
        rng, fallback = np.random.default_rng(seed), _baselines(game, config)[0]
        episode, twin = (game.episode(seed, **config.model_dump()) for _ in range(2))
        role = None if seat is None else episode.roles[seat]
        while not episode.done:
            yield episode, self._with_other_secrets(twin, seat, rng)
            moves: dict[int, Any] = {
                each: fallback.move(episode.view(each), int(rng.integers(2**63)))
                if scripted
                else any_move(episode, each, rng)
                for each in episode.pending
            }
            altered = copy.deepcopy(moves)
            for other in altered.keys() - {seat}:
                if hasattr(altered[other], "notes"):
                    altered[other].notes = "a secret"
                self.change_private_talk(altered[other], role)
            episode.play(moves)
            if episode.done and (seat is None or self.reveals_at_end):
                return
            twin.play(altered)
        yield episode, self._with_other_secrets(twin, seat, rng)

    def _with_other_secrets(
        self, episode: AnyEpisode, seat: int | None, rng: np.random.Generator
    ) -> AnyEpisode:
        twin = copy.deepcopy(episode)  # a fork would share the events, which `redeal` may edit
        twin.seed = twin.state["seed"] = episode.seed + 1
        twin.state["rng"] += 1
        if seat is not None:
            twin.names = ("somebody",) * episode.game.seats
        before = twin.state.tobytes(), twin.replay()
        self.redeal(twin, seat, rng)
        if type(self).redeal is not SecrecyChecks.redeal:
            changed = twin.state.tobytes() != before[0] or twin.replay() != before[1]
            assert changed, "`redeal` changed nothing, so it tests nothing"
        twin.read_state()
        return twin
