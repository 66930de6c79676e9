"""A game in extensive form, for software that walks a tree. One player moves at a time."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, Self, TypeAlias

from cogsuite.kernels import Array

Path: TypeAlias = tuple[int, ...]  # a node, as the actions that lead to it, chance's included
CHANCE, NOBODY = -1, -4  # whose turn it is before a draw, and at the end; OpenSpiel's numbers


class GameTree(ABC):
    """It holds no position and never changes. Its methods take only paths that are legal."""

    players: tuple[str, ...]
    actions: int  # the players' actions are numbered below this,
    outcomes: int  # and chance's below this
    draws: int  # the most that chance makes in one game
    moves: int  # the most that the players make
    limits: tuple[float, float]  # of a payoff

    @abstractmethod
    def player(self, path: Path) -> int:
        """Whose turn it is."""

    @abstractmethod
    def odds(self, path: Path) -> Mapping[int, float]:
        """Before a draw: the chance of each outcome, in rising order of those."""

    @abstractmethod
    def legal(self, path: Path) -> Collection[int]:
        """A player's or chance's actions, in rising order."""

    @abstractmethod
    def name(self, player: int, action: int) -> str: ...

    @abstractmethod
    def payoffs(self, path: Path) -> Sequence[float]:
        """At the end, by player."""

    @abstractmethod
    def knows(self, path: Path, player: int) -> str:
        """All that the player has seen and done, which names its information set."""

    @abstractmethod
    def view(self, path: Path, player: int) -> Array:
        """The same as an array of one view record, which the game's `encode` takes."""

    @abstractmethod
    def legal_in(self, views: Array) -> Array:
        """`[view, action]`, for views in which a player has to move."""

    @abstractmethod
    def paths_to(self, views: Array, otherwise: bool = False) -> list[Path | None]:
        """For each of those views, a node that looks like it, or None if no game comes to one.

        With `otherwise`, what the player cannot see is different wherever it can be.
        """

    @abstractmethod
    def policy(self, chances: Callable[[Array], Array]) -> Any:
        """A `NumericPolicy`, from a function that gives `[view, action]` for such views."""

    def __deepcopy__(self, memo: object) -> Self:
        return self
