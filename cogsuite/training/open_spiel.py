"""A game's tree as a game of OpenSpiel's, and their policies as ours.

Importing this registers each installed game that has a tree, under its own name and with its
settings as parameters: `pyspiel.load_game("tribunal(cards=6,rounds=2)")`.
"""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from cogsuite.base.errors import needs_extra
from cogsuite.core.config import Config
from cogsuite.core.game import Game
from cogsuite.core.game_tree import NOBODY, GameTree, Path
from cogsuite.core.registry import game_names, load_game
from cogsuite.kernels import Array
from cogsuite.policies.policy import NumericPolicy

with needs_extra("open-spiel"):
    import pyspiel

_ASKED_TWICE = 8  # views in each lot, to see that a policy does not read what is hidden


def load(game: str, variant: str = "standard", **settings: Any) -> "SpielGame":
    """The game as a `pyspiel.Game`."""
    ours = load_game(game)
    return SpielGame(ours, ours.config.of(variant, **settings))


def as_policy(policy: Any, game: "SpielGame | None" = None) -> NumericPolicy:
    """Anything with OpenSpiel's `action_probabilities(state)`, as a policy for every role.

    `game` is needed if the policy has no `game` of its own, as those written in C++ have not.
    Its chances are rescaled to add up to 1, and must depend on the information state alone.
    """
    if not hasattr(policy, "action_probabilities"):
        raise ValueError(f"a {type(policy).__name__} is no OpenSpiel policy")
    game = getattr(policy, "game", None) if game is None else game
    return _seated(_weights_by_state, policy, game)


def network_policy(network: Callable[[Array], Any], game: "SpielGame") -> NumericPolicy:
    """As `as_policy`, but far faster, from a function of many information-state tensors at once.

    It returns `[row, action]`: weights, to which the legal actions' chances are in proportion.
    """
    return _seated(_weights_by_tensor, network, game)


class SpielGame(pyspiel.Game):  # type: ignore[misc]
    def __init__(self, game: Game, config: Config) -> None:
        if game.tree is None:
            raise ValueError(f"{game.title} offers no tree, so OpenSpiel cannot play it")
        self.ours, self.config, self.tree = game, config, game.tree(game, config)
        self.encoding, tree = game.encoding(config), self.tree
        info = pyspiel.GameInfo(
            num_distinct_actions=tree.actions,
            max_chance_outcomes=tree.outcomes,
            num_players=len(tree.players),
            min_utility=tree.limits[0],
            max_utility=tree.limits[1],
            max_game_length=tree.moves,
        )
        super().__init__(_type_of(game), info, config.model_dump())

    def new_initial_state(self) -> "SpielState":
        return SpielState(self)

    def max_chance_nodes_in_history(self) -> int:
        return self.tree.draws

    def make_py_observer(self, kind: Any = None, params: Any = None) -> "Observer":
        own = pyspiel.PrivateInfoType.SINGLE_PLAYER
        if params or (kind and not (kind.public_info and kind.private_info == own)):
            raise ValueError("the only observation is a player's own information state")
        return Observer(self)

    def tensors(self, views: Array) -> Array:
        """The observations that our own envs give."""
        observed = self.encoding.empty(len(views))
        self.ours.kernels.encode(views, *observed.values())
        return observed["observation"]

    def __reduce__(self) -> tuple[Any, ...]:
        return SpielGame, (self.ours, self.config)


class SpielState(pyspiel.State):  # type: ignore[misc]
    def __init__(self, game: SpielGame) -> None:
        super().__init__(game)
        self.tree: GameTree = game.tree
        self.path: Path = ()

    def current_player(self) -> int:
        return self.tree.player(self.path)

    def is_terminal(self) -> bool:
        return self.tree.player(self.path) == NOBODY

    def chance_outcomes(self) -> list[tuple[int, float]]:
        return [*self.tree.odds(self.path).items()]

    def returns(self) -> list[float]:
        if self.is_terminal():
            return [*map(float, self.tree.payoffs(self.path))]
        return [0.0] * len(self.tree.players)

    def _legal_actions(self, player: int) -> list[int]:
        return [*self.tree.legal(self.path)]

    def _apply_action(self, action: int) -> None:
        if action not in self.tree.legal(self.path):
            raise ValueError(f"the action {action} is not legal after {str(self) or 'the start'}")
        self.path += (action,)

    def _action_to_string(self, player: int, action: int) -> str:
        return self.tree.name(player, action)

    def __str__(self) -> str:
        tree, path = self.tree, self.path
        return "; ".join(tree.name(tree.player(path[:at]), each) for at, each in enumerate(path))


class Observer:
    """An observation is the whole information state, which has perfect recall."""

    def __init__(self, game: SpielGame) -> None:
        # A reference to the game would keep it alive for ever, as its C++ half holds this.
        self._encode, self._seen = game.ours.kernels.encode, game.encoding.empty(1)
        (self.tensor,) = self._seen["observation"]
        self.dict = {"observation": self.tensor}

    def set_from(self, state: SpielState, player: int) -> None:
        self._encode(state.tree.view(state.path, player), *self._seen.values())

    def string_from(self, state: SpielState, player: int) -> str:
        return state.tree.knows(state.path, player)


def _type_of(game: Game) -> Any:
    kind, usual = pyspiel.GameType, game.config.of()
    assert game.tree
    players = len(game.tree(game, usual).players)
    return kind(
        short_name=game.name,
        long_name=game.title,
        dynamics=kind.Dynamics.SEQUENTIAL,
        chance_mode=kind.ChanceMode.EXPLICIT_STOCHASTIC,
        information=kind.Information.IMPERFECT_INFORMATION,
        utility=kind.Utility.GENERAL_SUM,
        reward_model=kind.RewardModel.TERMINAL,
        max_num_players=players,
        min_num_players=players,
        provides_information_state_string=True,
        provides_information_state_tensor=True,
        provides_observation_string=True,
        provides_observation_tensor=True,
        parameter_specification=usual.model_dump(),
    )


def _seated(weigh: Callable[..., Array], theirs: Any, game: Any) -> NumericPolicy:
    if not isinstance(game, SpielGame):
        raise ValueError("pass the policy's game too, as `open_spiel.load` returned it")
    policy: NumericPolicy = game.tree.policy(functools.partial(_chances, weigh, theirs, game))
    policy.given_name = getattr(theirs, "__name__", type(theirs).__name__)
    return policy


def _chances(weigh: Callable[..., Array], theirs: Any, game: SpielGame, views: Array) -> Array:
    legal = game.tree.legal_in(views)
    weights = np.where(legal, weigh(theirs, game, views, legal), 0)
    totals = weights.sum(axis=1, keepdims=True)
    if not ((weights >= 0).all() and (totals > 0).all() and np.isfinite(totals).all()):
        raise ValueError(
            "a policy must give the legal actions finite chances of 0 or more, and not all 0"
        )
    chances: Array = weights / totals
    return chances


def _weights_by_tensor(
    network: Callable[[Array], Any], game: SpielGame, views: Array, legal: Array
) -> Array:
    weights = np.asarray(network(game.tensors(views)), np.float64)
    if weights.shape != legal.shape:
        raise ValueError(f"the network's weights have the shape {weights.shape}, not {legal.shape}")
    return weights


def _weights_by_state(policy: Any, game: SpielGame, views: Array, legal: Array) -> Array:
    weights = _ask(policy, game, game.tree.paths_to(views), legal)
    rows = np.unique(np.linspace(0, len(views) - 1, _ASKED_TWICE).astype(int))
    again = _ask(policy, game, game.tree.paths_to(views.take(rows), otherwise=True), legal[rows])
    if not np.allclose(weights[rows], again, atol=1e-4, equal_nan=True):
        raise ValueError(
            "this policy gave two answers in one information state; it must read nothing that "
            "its player cannot see, and give its chances instead of drawing from them"
        )
    return weights


def _ask(policy: Any, game: SpielGame, paths: Sequence[Path | None], legal: Array) -> Array:
    """A solver also asks about views that no game comes to, and that a table may thus lack."""
    weights = legal.astype(np.float64)
    for row, path in enumerate(paths):
        if path is not None:
            state = SpielState(game)
            for action in path:
                state.apply_action(action)
            chances, allowed = [0.0] * legal.shape[1], game.tree.legal(path)
            for action, chance in policy.action_probabilities(state).items():
                if action in allowed:
                    chances[action] = chance
                elif chance:
                    raise ValueError(f"the policy's action {action} is not legal after {state}")
            weights[row] = chances
    return weights


def _register(game: Game) -> None:
    def make(settings: Mapping[str, Any]) -> SpielGame:
        return SpielGame(game, game.config.of(**settings))

    # OpenSpiel lets go of it after Python has shut down, and to be freed then would be a crash.
    vars(make)["itself"] = make
    pyspiel.register_game(_type_of(game), make)


for _game in map(load_game, game_names()):
    if _game.tree:
        _register(_game)
