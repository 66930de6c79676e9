"""The game contract: all that shared code knows about a game."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from cogsuite.core.hosting import Hosting
from cogsuite.core.optional_parts import Display, Rating, Solver, Training
from cogsuite.core.registry import load_game
from cogsuite.core.training_formats import TrainingFormats

if TYPE_CHECKING:
    from cogsuite.base.seeds import Split
    from cogsuite.core.audit import Audit
    from cogsuite.core.config import Config
    from cogsuite.core.encoding import Encoding
    from cogsuite.core.episode import AnyEpisode, Move, View
    from cogsuite.core.exam import Exam
    from cogsuite.core.game_tree import GameTree
    from cogsuite.core.records import Kernels
    from cogsuite.kernels import Array
    from cogsuite.language.wording import Bank


@dataclass(frozen=True, eq=False, repr=False)
class Game:
    """All that shared code knows of a game. `load_game` finds one by its name."""

    name: str
    version: int  # raised when the same seed and moves give other observations or rewards
    seats: int
    roles: tuple[str, ...]
    config: type[Config]
    episode: type[AnyEpisode]
    kernels: Kernels
    blank: Callable[[Any], Array]  # config -> one state record, holding only the settings
    encoding: Callable[[Any], Encoding]  # config -> its layout
    decode: Callable[[Any, Array], Move]  # (view, legal action) -> move
    bank: Bank
    parse_reply: Callable[[str, Any], Move]  # (a model's text, view) -> legal move
    policies: Mapping[str, Callable[[Game, Any], Any]]  # by name: (game, config) -> a `Policy`
    baselines: tuple[str, ...]  # the scripted ones among them, the fallback first
    render: Callable[[Any], str]  # episode -> the game so far, as text
    default_role: str | None = None  # if None, whichever the seed deals to seat 0
    # Built-in policies named `KIND:ARGUMENT`, each made from (argument, game, config).
    policy_kinds: Mapping[str, Callable[[str, Game, Any], Any]] = field(default_factory=dict)
    # Mixtures named `NAME[:ARGUMENT]`: argument -> the tables that each split's seeds pick from
    mixtures: Mapping[str, Callable[[str], Mapping[Split, Sequence[str]]]] = field(
        default_factory=dict
    )
    # (view, luck) -> the move that does nothing, for an unusable reply. By default a random one.
    idle_move: Callable[[Any, int], Move] | None = None
    trainer: Training = field(default_factory=Training)
    rating: Rating = field(default_factory=Rating)
    solver: Solver | None = None
    audit: Audit | None = None  # lets the solver take policies that play in words
    tree: Callable[[Game, Any], GameTree] | None = None  # (game, config) -> its extensive form
    display: Display = field(default_factory=Display)
    hosting: Hosting = field(default_factory=Hosting)
    formats: TrainingFormats = field(default_factory=TrainingFormats)
    exam: Exam | None = None
    # Finished games -> more figures for the envs' final `info`: new arrays, with a row a game.
    summarise: Callable[[Array], Mapping[str, Array]] = lambda games: {}

    @property
    def fallback(self) -> str:
        """The policy that stands in for a seat with no usable move."""
        return self.baselines[0]

    @property
    def title(self) -> str:
        return self.name.title()

    @property
    def env_id(self) -> str:
        return f"cogsuite/{self.title}-v{self.version}"

    def legalise(self, view: View, action: Array) -> Array:
        """A copy of a checked action, with any masked choice replaced by its legal stand-in."""
        legal = action[None].copy()
        self.kernels.legalise(view.numbers, legal, np.zeros(1, np.bool_))
        return legal.reshape(-1)

    def __repr__(self) -> str:
        return f"<Game {self.name}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return load_game, (self.name,)
