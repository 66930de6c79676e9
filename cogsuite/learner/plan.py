"""All that decides one seed's weights."""

from dataclasses import dataclass

from cogsuite.base.errors import needs_extra
from cogsuite.core.config import Config
from cogsuite.core.game import Game
from cogsuite.learner.learner import Learner
from cogsuite.learner.recipe import Recipe
from cogsuite.play.others import Mixture

with needs_extra("train"):
    import torch


@dataclass(frozen=True)
class TrainingPlan:
    """With no `others`, the learner plays every seat."""

    game: Game
    config: Config
    recipe: Recipe
    seed: int = 0
    role: int | None = None
    others: Mixture | None = None
    device: str = "cpu"
    all_seats: bool = False  # with `others`: whether it plays every seat of `role`

    @property
    def self_play(self) -> bool:
        return self.all_seats or not self.others

    @property
    def role_name(self) -> str:
        return "any" if self.role is None else self.game.roles[self.role]

    @property
    def title(self) -> str:
        if not self.others:
            return f"{self.game.title}, every seat, by self-play"
        role = "any role" if self.role is None else self.role_name
        role = f"every {role}, by self-play" if self.all_seats else role
        return f"{self.game.title}, {role}, beside {' or '.join(self.others.names)}"

    def learner(self) -> Learner:
        use_one_thread()
        seats = self.role, self.others
        return Learner(
            self.game, self.config, self.recipe, self.seed, *seats, self.device, self.self_play
        )


def use_one_thread() -> None:
    """So that the weights do not depend on the number of cores."""
    torch.set_num_threads(1)
