"""The learner's hyperparameters, and how a game and the caller each override them."""

import dataclasses
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, ValidationError
from pydantic.dataclasses import dataclass

from cogsuite.base.errors import check_choice
from cogsuite.core.config import Config, explain
from cogsuite.core.game import Game

MAX_MOVES_AT_ONCE = 2**22  # an update holds them all in memory
Count = Annotated[int, Field(ge=1)]
Share = Annotated[float, Field(ge=0, le=1)]
Size = Annotated[float, Field(ge=0, allow_inf_nan=False)]


@dataclass(frozen=True, config=ConfigDict(extra="forbid"))
class Recipe:
    """Where Stable-Baselines3's PPO has the same thing, it has the same name."""

    steps: Count = 1_000_000  # the learner's moves in all
    num_envs: Count = 256  # episodes played at once
    n_steps: Count = 16  # an update plays whole episodes, until they add up to this many turns
    batch_size: Count = 1024  # moves in a minibatch
    n_epochs: Count = 3
    learning_rate: Size = 1e-3
    gae_lambda: Share = 0.95
    ent_coef: Size = 0.0  # the reward for a nat of entropy, in units of score
    width: Annotated[int, Field(ge=1, le=1024)] = 64  # of both hidden layers
    relu: bool = False  # instead of tanh
    settings: Mapping[str, Any] = dataclasses.field(default_factory=dict)  # for training alone
    gamma: Share = 1.0  # episodes are short, and only the final score counts
    clip_range: Size = 0.2
    final_learning_rate_share: Share = 0.1  # the rate falls in a line to this share of itself
    final_ent_coef_share: Share = 1.0  # and so does `ent_coef`
    critic: Literal["own", "central"] = "own"  # reads the seat's observation, or `state()`
    networks: Literal["shared", "by-role"] = "shared"
    across_heads: bool = False  # whether the heads share one small network, as in a convolution
    selves: Annotated[int, Field(ge=1, le=1000)] = 8  # that self-play saves and measures as it goes
    temperature: Size = 0.0  # at which the saved policy plays
    # A run's record may lack those below, so their defaults must learn as if they did not exist.
    ent_coef_halvings: Size = 0.0  # `ent_coef` also halves this many times, at an even pace
    optimiser: Literal["adam", "soap"] = "adam"  # the actor's. SOAP needs fewer moves
    at_stake: bool = False  # whether it idles on the turns that cannot bear on its score
    longest_critic_feature: Annotated[int, Field(ge=0)] = 0  # it skips longer ones; 0 for no limit
    own_units: bool = False  # whether each perceptron standardises the inputs that it meets
    pool_heads: bool = False  # with `across_heads`: whether each also reads their inputs' mean
    fixed_heads: tuple[str, ...] = ()  # those that keep the likeliest choice of their prior
    # Episodes that share a deal. Above 1, advantages and `ent_coef` are in units of their spread.
    group_size: Count = 1

    def __post_init__(self) -> None:
        if self.num_envs * self.n_steps > MAX_MOVES_AT_ONCE:
            raise ValueError(f"num_envs times n_steps is past the limit of {MAX_MOVES_AT_ONCE:,}")

    @classmethod
    def of(cls, game: Game, config: Config, self_play: bool, chosen: Mapping[str, Any]) -> "Recipe":
        """What suits that game, with `chosen` laid over it."""
        for name in chosen:
            check_choice("hyperparameter", name, _NAMES)
        trainer = game.trainer
        suited = {**trainer.recipe}
        if self_play:
            suited |= {"temperature": 1.0, **trainer.self_play, **trainer.self_play_at(config)}
        try:
            return cls(**{**suited, **chosen})
        except ValidationError as error:
            raise ValueError(explain(error)) from None


_NAMES = tuple(each.name for each in dataclasses.fields(Recipe))
ADDED_LATER = _NAMES[_NAMES.index("ent_coef_halvings") :]
