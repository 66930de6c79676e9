"""A run on disk: `run.json` holds its plan, and `games.jsonl` grows as games finish."""

import json
import math
import os
import threading
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, NamedTuple, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from cogsuite.arena.plan import Match, Plan
from cogsuite.base.errors import brief
from cogsuite.base.files import locked, read_json, to_json, write_text
from cogsuite.core.config import explain, plain_key
from cogsuite.core.episode import Json
from cogsuite.kernels import Array
from cogsuite.language.text import without_login
from cogsuite.runs.workers import as_bytes

FORMAT = "cogsuite.arena.v1"
# Far past any game's, and small enough that no sum or square overflows.
_Figures = Annotated[list[Annotated[float, Field(ge=-1e15, le=1e15)]], Field(fail_fast=True)]
_LINE_CHARACTERS, _GAME_CHARACTERS = 100_000, 64  # room for a line, and for each game in it


class Played(BaseModel):
    """A line of `games.jsonl`: a match's games on successive seeds of the plan."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    match: Match
    first: int  # a place among the plan's seeds
    scores: _Figures
    regrets: _Figures | None
    conduct: dict[str, int]  # of all these games; one in words has a line of its own
    fault: str = ""  # why the first attempt that failed did so
    reply: str = ""  # the start of that attempt's text


class Figures(NamedTuple):
    """What a line adds to the run's counts, in arrays, which cost nothing to unpickle."""

    match: Match
    first: int
    scores: Array
    regrets: Array | None
    conduct: dict[str, int]
    fault: str
    reply: str

    @classmethod
    def of(cls, played: Played) -> Self:
        regrets = None if played.regrets is None else np.array(played.regrets)
        fields: Json = {**dict(played), "scores": np.array(played.scores), "regrets": regrets}
        return cls(**fields)


class Lines(NamedTuple):
    """Some lines of `games.jsonl`, which a worker can make ready to be written."""

    text: Array
    figures: list[Figures]

    @classmethod
    def of(cls, played: Sequence[Played]) -> Self:
        text = as_bytes("".join(f"{to_json(dict(each))}\n" for each in played))
        return cls(text, list(map(Figures.of, played)))


def replay_name(match: Match, seed: int) -> str:
    """Made of numbers alone, so that no name can lead out of the folder."""
    return f"replays/p{match.policy}-t{match.table}-r{match.role}-seed{seed}.json"


class Folder:
    """Enter it to start or resume a run. Arrays are `[policy, table, role, game]`."""

    def __init__(
        self, path: Path, plan: Plan, source: Json | None = None, *, new_source: bool = False
    ) -> None:
        self.path, self.sources = path, [source] if source else []
        self._new_source = new_source
        self._held, self._writing = ExitStack(), threading.Lock()
        self._make_room(plan)

    def _make_room(self, plan: Plan) -> None:
        self.plan = plan
        shape = len(plan.policies), len(plan.tables), len(plan.roles), plan.games
        self.scores, self.regrets = np.full(shape, np.nan), np.full(shape, np.nan)
        self.unaided = np.zeros(shape, np.bool_)
        self.conduct: defaultdict[int, Counter[str]] = defaultdict(Counter)  # by policy
        self.faults: dict[tuple[Match, int], tuple[str, str]] = {}
        self._matches = set(plan.matches)

    def __enter__(self) -> Self:
        self.path.mkdir(parents=True, exist_ok=True)
        names = {each.name for each in self.path.iterdir() if not each.name.startswith(".")}
        if names and "run.json" not in names:
            raise ValueError(f"{self.path} holds other files and no run; choose an empty folder")
        with ExitStack() as stack:
            busy = f"another arena is playing in {self.path}; let it finish"
            stack.enter_context(locked(self.path, busy))
            self._agree_on_plan()
            write_text(self.path / "run.json", json.dumps(self.header, indent=2))
            (self.path / "games.jsonl").touch()
            self._read_games(mend=True)
            self._held = stack.pop_all()
        return self

    def read(self) -> Self:
        """Counts the games that are there, and changes nothing."""
        self._agree_on_plan()
        if (self.path / "games.jsonl").exists():
            self._read_games(mend=False)
        return self

    def __exit__(self, *_: object) -> None:
        self._held.close()

    @property
    def total(self) -> int:
        return len(self._matches) * self.plan.games

    @property
    def finished(self) -> int:
        return int(np.isfinite(self.scores).sum())

    @property
    def header(self) -> Json:
        return {"format": FORMAT, "sources": self.sources, "plan": self.plan.model_dump()}

    def append(self, played: Played) -> None:
        self.extend(Lines.of([played]))

    def extend(self, lines: Lines) -> None:
        """On disk when it returns. Any thread may call it."""
        with self._writing, (self.path / "games.jsonl").open("ab") as file:
            file.write(lines.text.data)
            file.flush()
            os.fsync(file.fileno())
            for figures in lines.figures:
                self._count(figures)

    def _count(self, played: Figures) -> None:
        match, last = played.match, played.first + len(played.scores)
        if match not in self._matches or not 0 <= played.first < last <= self.plan.games:
            raise ValueError("its games are not in the plan")
        if played.regrets is not None and len(played.regrets) != len(played.scores):
            raise ValueError("it needs one regret for each score")
        games = *match, slice(played.first, last)
        if np.isfinite(self.scores[games]).any():
            raise ValueError("its games are there twice")
        self.scores[games] = played.scores
        if played.regrets is not None:
            self.regrets[games] = played.regrets
        self.unaided[games] = not played.conduct.get("fallbacks")
        self.conduct[match.policy].update(played.conduct)
        if played.fault:
            self.faults[match, played.first] = played.fault, played.reply

    def _agree_on_plan(self) -> None:
        path = self.path / "run.json"
        if path.exists():
            old = read_json(path)
            kinds = {"format": str, "plan": dict, "sources": list}
            whole = isinstance(old, dict) and all(type(old.get(k)) is t for k, t in kinds.items())
            whole = whole and all(isinstance(each, dict) for each in old["sources"])
            if not whole or old["format"] != FORMAT:
                raise ValueError(f"{path} is not a run in the format {FORMAT}; use a new folder")
            stored = old["plan"]
            stored["settings"] = self.plan.configure()[1].completed(stored.get("settings"))
            self._make_room(self.plan.keeping_tables(_table_names(stored)))
            if change := _difference("plan", stored, self.plan.model_dump()):
                raise ValueError(
                    f"{self.path} was started under other settings ({change}); "
                    "repeat its command to resume it, or use a new folder"
                )
            fresh = [each for each in self.sources if each not in old["sources"]]
            if fresh and old["sources"] and not self._new_source:
                change = _difference("source", old["sources"][-1], fresh[0])
                raise ValueError(
                    f"{self.path} was played by other code ({change}); use a new folder, "
                    "or pass --new-source to go on and record both"
                )
            self.sources = old["sources"] + fresh

    def _read_games(self, *, mend: bool) -> None:
        path = self.path / "games.jsonl"
        longest, line = _LINE_CHARACTERS + _GAME_CHARACTERS * self.plan.games, "\n"
        with path.open(
            "r+" if mend else "r", encoding="utf-8-sig", errors="surrogateescape"
        ) as file:
            for number, line in enumerate(iter(lambda: file.readline(longest + 1), ""), 1):
                try:
                    if len(line) > longest:
                        raise ValueError(f"it is longer than the limit of {longest:,} characters")
                    if not (line.endswith("\n") or _is_whole(line)):
                        # The run was killed while writing it.
                        torn = line.encode(errors="surrogateescape")
                        if mend:
                            file.truncate(path.stat().st_size - len(torn))
                        return
                    if line.strip():
                        self._count(Figures.of(Played.model_validate_json(line)))
                except ValueError as error:
                    fault = explain(error) if isinstance(error, ValidationError) else error
                    raise ValueError(
                        f"line {number} of {path} is damaged ({fault}); "
                        "delete that line, and any games that are then missing are played again"
                    ) from None
            if mend and not line.endswith("\n"):  # as some editors save it
                file.buffer.write(b"\n")


def _table_names(plan: Json) -> list[object]:
    tables = plan["tables"] if isinstance(plan.get("tables"), list) else []
    return [each.get("name") for each in tables if isinstance(each, dict)]


def _is_whole(line: str) -> bool:
    try:
        Played.model_validate_json(line)
    except ValidationError as error:
        return error.errors()[0]["type"] not in ("json_invalid", "string_unicode")
    return True


def _difference(where: str, old: object, new: object) -> str:
    """The first place where two JSON values differ, or "" if they do not."""
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        old, new = dict(enumerate(old)), dict(enumerate(new))
    if isinstance(old, dict) and isinstance(new, dict):
        inner = (
            _difference(f"{where}.{plain_key(key)}", old.get(key), new.get(key))
            for key in old | new
        )
        return next(filter(None, inner), "")
    if isinstance(old, str) and isinstance(new, str):
        old, new = without_login(old), without_login(new)  # the first release stored passwords
    if old == math.inf:  # and it wrote no limit in a way that is not JSON
        old = None
    return "" if old == new else f"{where} was {brief(old)} and is now {brief(new)}"
