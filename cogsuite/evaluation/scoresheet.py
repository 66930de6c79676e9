"""A scored seat's games: one record of them, in memory and as the lines of `games.jsonl`."""

from collections import Counter, defaultdict
from collections.abc import Collection
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from cogsuite.base.files import to_json
from cogsuite.core.episode import Json
from cogsuite.kernels import Array
from cogsuite.play.table import CONDUCT
from cogsuite.runs.folder import RunFolder

# Far past any game's, and small enough that no sum or square overflows.
_Figures = Annotated[list[Annotated[float, Field(ge=-1e15, le=1e15)]], Field(fail_fast=True)]
_Roles = Annotated[list[Annotated[int, Field(ge=0, le=127)]], Field(fail_fast=True)]
_LINE_CHARACTERS, _GAME_CHARACTERS = 100_000, 64  # room for a line, and for each game in it


class Match(NamedTuple):
    """One policy in one role at one table, as places in a plan's lists."""

    policy: int = 0
    table: int = 0
    role: int = 0


class Outcomes(NamedTuple):
    """The scored seat's part in some games of a match. Arrays have one entry a game."""

    roles: Array
    scores: Array
    unaided: Array  # whether it made every move itself, with no fallback
    conduct: Counter[str]  # its counts, and the tokens and `others_fallbacks` of the whole table
    regrets: Array | None = None  # the expected score given up, where the game's solver knows it
    match: Match = Match()
    first: int = 0  # the first game's place among the plan's seeds
    fault: str = ""  # why the first attempt that failed did so
    reply: str = ""  # the start of that attempt's text

    def line(self, *, with_roles: bool) -> str:
        """A game in words has a line of its own, so `conduct` tells whether it was unaided."""
        fields = self._asdict()
        del fields["unaided"]
        if not with_roles:
            del fields["roles"]
        listed = {key: x.tolist() for key, x in fields.items() if isinstance(x, np.ndarray)}
        return f"{to_json({'match': self.match, 'first': self.first} | fields | listed)}\n"


class _Line(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    match: Match
    first: int
    roles: _Roles | None = None  # if the seed deals them
    scores: _Figures
    regrets: _Figures | None
    conduct: dict[str, int]
    fault: str = ""
    reply: str = ""

    def outcomes(self) -> Outcomes:
        games = len(self.scores)
        if any(each is not None and len(each) != games for each in (self.regrets, self.roles)):
            raise ValueError("it needs one regret, and any role, for each score")
        arrays: Json = {
            "roles": np.array(self.roles or [0] * games),
            "scores": np.array(self.scores),
            "unaided": np.full(games, not self.conduct.get("fallbacks")),
            "regrets": None if self.regrets is None else np.array(self.regrets),
        }
        return Outcomes(**dict(self) | arrays)


class Scoresheet:
    """All of a run's outcomes. Arrays are `[policy, table, role, game]`, with NaN if unplayed."""

    def __init__(self, matches: Collection[Match], games: int) -> None:
        self.matches, self.games = matches, games
        shape = *(1 + max(places) for places in zip(*matches, strict=True)), games
        self.scores, self.regrets = np.full(shape, np.nan), np.full(shape, np.nan)
        self.roles, self.unaided = np.zeros(shape, np.int8), np.zeros(shape, np.bool_)
        self.conduct: defaultdict[int, Counter[str]] = defaultdict(Counter)  # by policy
        self.faults: dict[tuple[Match, int], tuple[str, str]] = {}

    def add(self, played: Outcomes) -> None:
        match, last = played.match, played.first + len(played.scores)
        if match not in self.matches or not 0 <= played.first < last <= self.games:
            raise ValueError("its games are not in the plan")
        games = *match, slice(played.first, last)
        if np.isfinite(self.scores[games]).any():
            raise ValueError("its games are there twice")
        self.scores[games], self.roles[games] = played.scores, played.roles
        self.unaided[games] = played.unaided
        if played.regrets is not None:
            self.regrets[games] = played.regrets
        self.conduct[match.policy].update(played.conduct)
        if played.fault:
            self.faults[match, played.first] = played.fault, played.reply

    def gaps(self, match: Match) -> list[list[int]]:
        """Where each stretch of unplayed games starts and stops."""
        edges = np.diff(np.isnan(self.scores[match]), prepend=False, append=False)
        found: list[list[int]] = np.flatnonzero(edges).reshape(-1, 2).tolist()
        return found

    def of_policy(self, policy: int) -> Outcomes:
        """Its finished games, in the plan's order."""
        done = np.isfinite(self.scores[policy])
        conduct = Counter(dict.fromkeys((*CONDUCT, "others_fallbacks"), 0))
        conduct.update(self.conduct[policy])
        regrets = self.regrets[policy][done]
        return Outcomes(
            self.roles[policy][done],
            self.scores[policy][done],
            self.unaided[policy][done],
            conduct,
            regrets if np.isfinite(regrets).all() else None,
        )


class ScoredFolder(RunFolder):
    """A run whose work is a scoresheet."""

    sheet: Scoresheet

    @property
    def total(self) -> int:
        return len(self.sheet.matches) * self.sheet.games

    @property
    def finished(self) -> int:
        return int(np.isfinite(self.sheet.scores).sum())

    def _read_journal(self, *, mend: bool) -> None:
        self.sheet = sheet = Scoresheet(self.sheet.matches, self.sheet.games)
        self.journal.read(
            lambda line: sheet.add(_Line.model_validate_json(line).outcomes()),
            mend=mend,
            longest=_LINE_CHARACTERS + _GAME_CHARACTERS * sheet.games,
        )
