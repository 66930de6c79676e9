"""One seed's training, in short spells that each start from the checkpoint and leave the next."""

import dataclasses
import platform
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

from cogsuite.base.errors import needs_extra
from cogsuite.base.files import replacing
from cogsuite.core.config import Config
from cogsuite.core.game import Game
from cogsuite.language.text import summary
from cogsuite.learner import past_selves, saving
from cogsuite.learner.curves import Curve
from cogsuite.learner.learner import Learner
from cogsuite.learner.recipe import Recipe
from cogsuite.learner.run_folder import CHECKPOINT
from cogsuite.policies.policy import NumericPolicy

with needs_extra("train"):
    import torch

SPELL_SECONDS = 2.0  # the most work that a kill can lose, unless one update takes longer
LIBRARIES = ("cogsuite", "numba", "numpy", "stable-baselines3", "torch")


@dataclass
class History:
    """What a run has done so far."""

    steps: int = 0
    curve: Curve = field(default_factory=list)
    selves: list[dict[str, float]] = field(default_factory=list)  # `steps`, and the measures
    finished: bool = False


@dataclass(frozen=True)
class Run:
    """All that decides the weights. With no `others`, the learner plays every seat."""

    game: Game
    config: Config
    recipe: Recipe
    seed: int = 0
    role: int | None = None
    others: Sequence[NumericPolicy] = ()
    others_name: str = ""
    device: str = "cpu"

    @property
    def role_name(self) -> str:
        return "any" if self.role is None else self.game.roles[self.role]

    @property
    def title(self) -> str:
        if not self.others:
            return f"{self.game.title}, every seat, by self-play"
        role = "any role" if self.role is None else self.role_name
        return f"{self.game.title}, {role}, beside {self.others_name}"

    def record(self) -> dict[str, Any]:
        """For `recipe.toml`."""
        seats = {"role": self.role_name, "others": self.others_name} if self.others else {}
        run = {"game": self.game.name, "self_play": not self.others, **seats, "seed": self.seed}
        settings = self.config.model_dump(exclude_none=True)
        versions = {name: version(name) for name in LIBRARIES}
        return dataclasses.asdict(self.recipe) | {
            "run": {**run, "device": self.device, "settings": settings},
            "versions": {
                "game": self.game.version,
                "python": platform.python_version(),
                **versions,
            },
        }

    def learner(self) -> Learner:
        torch.set_num_threads(1)  # so that the weights do not depend on the number of cores
        seats = self.role, self.others
        return Learner(self.game, self.config, self.recipe, self.seed, *seats, self.device)

    def advance(self, folder: Path) -> History:
        """Trains for one spell. The last one saves the policy."""
        learner, history = self.learner(), History()
        if (folder / CHECKPOINT).exists():
            history = _restore(learner, folder / CHECKPOINT)
        until = time.monotonic() + SPELL_SECONDS
        self._remember_self(learner, history, folder)
        while learner.steps < self.recipe.steps:
            score = learner.update()
            history.curve.append((learner.steps, score))
            self._remember_self(learner, history, folder)
            if time.monotonic() > until:
                break
        history.steps = learner.steps
        with replacing(folder / CHECKPOINT) as draft:
            torch.save({"learner": learner.state_dict(), "history": vars(history)}, draft)
        if learner.steps >= self.recipe.steps:
            saving.save_policy(learner, self.config, folder)
            history.finished = True
        return history

    def _remember_self(self, learner: Learner, history: History, folder: Path) -> None:
        if self.others:
            return
        if not history.selves or self._stage(learner.steps) > self._stage(
            history.selves[-1]["steps"]
        ):
            path = folder / "selves" / f"{len(history.selves)}.npz"
            saving.weights(learner, self.config).save(path)
            found = past_selves.measure(path, self.game, self.config)
            history.selves.append({"steps": learner.steps, **found})

    def _stage(self, steps: float) -> float:
        return min(steps * self.recipe.selves // self.recipe.steps, self.recipe.selves)


def _restore(learner: Learner, path: Path) -> History:
    try:
        saved: Mapping[str, Any] = torch.load(path, learner.device, weights_only=True)
        learner.load_state_dict(saved["learner"])
        return History(**saved["history"])
    except Exception as error:  # torch raises many kinds for a damaged file
        raise ValueError(f"{path} is not a usable checkpoint: {summary(error)}") from None
