"""The optional parts of the contract, grouped by who reads them. Each has a working default."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from cogsuite.base.canvas import page_of_text
from cogsuite.core.solution import Solution, Value
from cogsuite.kernels import Array
from cogsuite.language.reply import find_object

if TYPE_CHECKING:
    from pathlib import Path

    from cogsuite.core.episode import AnyEpisode, Json


class Payoffs(NamedTuple):
    """What a game tells a trainer that rewards replies."""

    lowest: Callable[[Any], float]  # config -> no seat's rewards in one game add up to less
    total: Callable[[Array], Array] = lambda games: games["score"]  # the sum of each seat's rewards
    at_stake: Callable[[Any], bool] = lambda view: True  # whether this move bears on that sum


@dataclass(frozen=True)
class Training:
    """For trainers."""

    recipe: Mapping[str, Any] = field(default_factory=dict)  # what suits it in `cogsuite train`
    self_play: Mapping[str, Any] = field(default_factory=dict)  # laid over `recipe`
    payoffs: Payoffs | None = None
    self_play_at: Callable[[Any], Mapping[str, Any]] = lambda config: {}  # laid over `self_play`
    role_feature: str | None = None  # the role, one-hot, which picks among networks by role
    # encoding -> `[head, :]`: where in the observation each head looks, if they share weights
    head_inputs: Callable[[Any], Array] | None = None
    # view -> the text fields of its move in which a script may say what it has concluded
    conclusions: Callable[[Any], tuple[str, ...]] = lambda view: ("notes",)


class Scale(NamedTuple):
    """The limits of a figure, such as one game's score."""

    low: float
    high: float
    reached: bool = True  # whether games often end at a limit, as in a game that is won or lost

    @property
    def of_difference(self) -> Scale:
        """The limits of one such figure less another."""
        return self._replace(low=self.low - self.high, high=self.high - self.low)

    @property
    def of_regret(self) -> Scale:
        """The limits of what a decision can give up."""
        return self._replace(low=0.0, high=self.high - self.low)


class Opponents(NamedTuple):
    """A table to meet in the arena. Its name ends in a version, raised when its play changes."""

    name: str
    policies: str  # as `--others` takes them
    held_out: bool = False  # whether `cogsuite train` never meets it unless told to
    roles: tuple[str, ...] = ()  # the roles to play there; by default all
    fits: Callable[[Any], bool] = lambda config: True  # whether it is a default table there


@dataclass(frozen=True)
class Rating:
    """For `cogsuite eval` and the arena."""

    scale: Scale | None = None  # of a seat's score in one game; without it, intervals are Student's
    opponents: tuple[Opponents, ...] = ()  # by default, a table of each baseline and of `random`


# (finished games, one seat in each) -> the expected score that the seat gave up, if that is known
Regret: TypeAlias = Callable[[Array, Array], Array | None]
# The same -> the seat's mean reward over all the deals that look alike to it, if that is known
Expectation: TypeAlias = Regret
# (games in which a seat has just moved, that seat) -> its mean reward if it plays best from then on
Worth: TypeAlias = Regret


class Gap(NamedTuple):
    """The best mean scores of a role whose seats each know a part. Regret is against `pooled`."""

    alone: float  # if they tell each other nothing
    pooled: float  # if they tell each other everything


class Solver(NamedTuple):
    """What a game knows of the best play. A role of None is whichever the seed deals."""

    strongest: Callable[[int | None, Any], str]  # (role, config) -> the best built-in policy's name
    solve: Callable[[Sequence[Any]], Solution[Value]] | None = None  # from the policies by role
    # (a role, the policies by role) -> a function that gives what its seats gave up in some games
    regret: Callable[[int | None, Sequence[Any]], Regret | None] | None = None
    # The same -> a function that gives a seat's mean reward over the deals that look alike to it
    expectation: Callable[[int, Sequence[Any]], Expectation | None] | None = None
    # The same -> the role's best scores if its seats tell each other nothing, and everything
    gap: Callable[[int | None, Sequence[Any]], Gap | None] | None = None
    efg: Callable[[Any], Iterable[str]] | None = None  # config -> its tree, in Gambit's format
    # (that policy once told its table, a role) -> whether no policy can expect to score more
    is_ceiling: Callable[[Any, int | None], bool] = lambda policy, role: False
    # As `expectation`, for a role that has several moves at stake.
    worth: Callable[[int, Sequence[Any]], Worth | None] | None = None
    # role -> whether its `regret` takes longer to set up than a numeric match takes to play
    is_regret_slow: Callable[[int | None], bool] = lambda role: False


def _picture_of_text(episode: AnyEpisode) -> Array:
    return page_of_text(episode.game.title, episode.game.render(episode))


@dataclass(frozen=True)
class Display:
    """For people who watch or play. The defaults show the game as text."""

    stage: Path | None = None  # the folder of its web page's stage.js and style sheets
    picture: Callable[[Any], Array] = _picture_of_text  # episode -> an RGB image
    # (a person's line, view) -> the fields of a reply
    read_typed: Callable[[str, Any], Json] = lambda line, view: find_object(line, ())
    typing_help: Callable[[Any], str] = lambda view: "Type your move as a JSON object."
