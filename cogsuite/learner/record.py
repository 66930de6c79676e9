"""`recipe.toml`: the hyperparameters, the rest of the plan under `[run]`, and `[versions]`."""

import dataclasses
import platform
import tomllib
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from cogsuite.base.errors import needs_extra
from cogsuite.base.files import read_text, write_text
from cogsuite.core.config import explain
from cogsuite.core.episode import Json
from cogsuite.learner.plan import TrainingPlan
from cogsuite.learner.recipe import ADDED_LATER, Recipe
from cogsuite.play.others import distinct
from cogsuite.policies.contents import contents_of
from cogsuite.runs.plan import CONTENTS, difference

with needs_extra("train"):
    import tomli_w

LIBRARIES = ("cogsuite", "numba", "numpy", "stable-baselines3", "torch")


class Record(BaseModel):
    """A file that a user wrote may leave out any part."""

    model_config = ConfigDict(strict=True, frozen=True, extra="forbid")

    game: str | None = None
    self_play: bool = False
    role: str | None = None
    others: str | list[str] | None = None
    seed: int | None = None
    seeds: list[int] | None = None  # all of the run's, if each has a folder
    number: int = 0  # higher than that of any run that was started in the folder before
    device: str | None = None
    settings: dict[str, Any] = {}
    opponents: dict[str, Json] | None = None  # by role, the contents of `others`
    hyperparameters: dict[str, Any]
    versions: dict[str, Any]

    @classmethod
    def of(cls, plan: TrainingPlan, seeds: Sequence[int] | None = None, number: int = 0) -> Self:
        seats: Json = {}
        if plan.others:
            opponents = {
                role: {CONTENTS: contents_of(*distinct(policies))}
                for role, *policies in zip(plan.game.roles, *plan.others.tables, strict=True)
            }
            seats = {"role": plan.role_name, "others": plan.others.name, "opponents": opponents}
        return cls(
            game=plan.game.name,
            self_play=plan.self_play,
            **seats,
            seed=plan.seed,
            seeds=list(seeds) if seeds else None,
            number=number,
            device=plan.device,
            settings=plan.config.model_dump(exclude_none=True),
            hyperparameters=dataclasses.asdict(plan.recipe),
            versions={"game": plan.game.version, "python": platform.python_version()}
            | {name: version(name) for name in LIBRARIES},
        )

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            tables = tomllib.loads(read_text(path))
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise ValueError(f"{path} is not TOML: {error}") from None
        run, versions = tables.pop("run", {}), tables.pop("versions", {})
        if not isinstance(run, dict):
            raise ValueError(f"{path} does not describe a run: `run` must be a table")
        if versions:  # a run wrote it, and what it lacks must not come from the game's recipe
            tables = {name: getattr(Recipe(), name) for name in ADDED_LATER} | tables
        try:
            return cls.model_validate(run | {"hyperparameters": tables, "versions": versions})
        except ValidationError as error:
            raise ValueError(f"{path} does not describe a run: {explain(error)}") from None

    def write(self, path: Path) -> None:
        run = self.model_dump(exclude_none=True)
        hyperparameters, versions = run.pop("hyperparameters"), run.pop("versions")
        write_text(path, tomli_w.dumps(hyperparameters | {"run": run, "versions": versions}))

    def difference(self, other: "Record") -> str:
        """The first in their plans, or "". Another seed, device or library is no difference."""
        keys = "game", "self_play", "role", "others", "settings", "hyperparameters"
        found = (difference(key, getattr(self, key), getattr(other, key)) for key in keys)
        return next(filter(None, found), "") or self.changed_opponent(other)

    def changed_opponent(self, other: "Record") -> str:
        if self.opponents is None or other.opponents is None:  # 0.1.0 recorded only their names
            return ""
        return difference("opponents", self.opponents, other.opponents)
