"""From what the caller asks for, a recipe file and the run to resume, to the plan that is meant."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from cogsuite.base.errors import brief, check_integer, needs_extra
from cogsuite.core.game import Game
from cogsuite.language.text import summary
from cogsuite.learner.folder import Started
from cogsuite.learner.plan import TrainingPlan
from cogsuite.learner.recipe import Recipe
from cogsuite.learner.record import Record
from cogsuite.play.others import Others
from cogsuite.play.seating import role_index, told_others
from cogsuite.policies.names import named_by_a_file
from cogsuite.runs.plan import difference

with needs_extra("train"):
    import torch

MAX_SEED, MAX_SEEDS = 2**32 - 1, 100


@dataclass(frozen=True)
class TrainingRequest:
    """What is left out comes from the recipe file, or else the run to resume, or its default."""

    game: Game
    settings: Mapping[str, Any] = field(default_factory=dict)
    hyperparameters: Mapping[str, Any] = field(default_factory=dict)
    self_play: bool = False
    role: str | None = None
    others: Others = None
    seed: int | None = None
    seeds: Sequence[int] | None = None
    device: str | None = None
    variant: str | None = None
    recipe_file: Path | None = None
    others_from: Path | None = None  # the file that named `others`, if the caller did not

    def plan(self, resumed: Started | None = None) -> TrainingPlan:
        """Of any one seed. Raises ValueError if that is not the plan of the run to resume."""
        recipe = Record.read(self.recipe_file) if self.recipe_file else None
        request = self
        if recipe and self.recipe_file:
            request = self._over_recipe(recipe, self.recipe_file)
        plan = request._resuming(resumed) if resumed else request._loaded()
        repeats_others = (
            recipe and self.others is None and plan.others and recipe.others == plan.others.name
        )
        if recipe and repeats_others and (fault := recipe.changed_opponent(Record.of(plan))):
            raise ValueError(
                f"cannot repeat {self.recipe_file}: {fault}; "
                "give --others to train beside that policy as it is"
            )
        return plan

    def several_seeds(self, resumed: Started | None) -> list[int] | None:
        """None for one seed that has the folder to itself. A resumed run may gain more."""
        seeds = None
        if self.seeds is not None:
            if self.seed is not None:
                raise ValueError("give one seed or a list of seeds, not both")
            if not 1 <= len(self.seeds) <= MAX_SEEDS or len(set(self.seeds)) < len(self.seeds):
                raise ValueError(f"give 1 to {MAX_SEEDS} seeds, each of them once")
            seeds = [check_integer("seed", each, 0, MAX_SEED) for each in self.seeds]
        if resumed is None:
            return seeds
        if seeds is None and (self.seed is None or not resumed.seeds):
            return resumed.seeds
        if seeds and resumed.seeds and set(seeds) >= set(resumed.seeds):
            return seeds
        was, wanted = resumed.seeds or resumed.record.seed, seeds or self.seed
        raise _cannot_resume(resumed, f"the seed was {brief(was)} and is now {brief(wanted)}")

    def _over_recipe(self, recipe: Record, path: Path) -> "TrainingRequest":
        if recipe.game not in (None, self.game.name):  # its table means nothing in this game
            recipe = recipe.model_copy(update={"role": None, "others": None, "settings": {}})
        if self.variant:  # it takes the place of the recipe's own
            varied = {key for each in self.game.config.variants.values() for key in each}
            kept = {key: value for key, value in recipe.settings.items() if key not in varied}
            recipe = recipe.model_copy(update={"settings": kept})
        return self._over(recipe, path)

    def _over(self, record: Record, path: Path) -> "TrainingRequest":
        variant = self.game.config.of(self.variant or "standard").model_dump(exclude_unset=True)
        # Asking for self-play, or for a seat, replaces a record of the other kind.
        has_seat = self.role or self.others
        keeps_seat = record.self_play or not self.self_play
        return replace(
            self,
            settings={**record.settings, **variant, **self.settings},
            hyperparameters={**record.hyperparameters, **self.hyperparameters},
            self_play=self.self_play or (record.self_play and bool(record.role or not has_seat)),
            role=self.role or (record.role if keeps_seat else None),
            others=self.others or (record.others if keeps_seat else None),
            others_from=self.others_from if self.others else path,
            seed=record.seed if self.seed is None else self.seed,
            device=self.device or record.device,
        )

    def _resuming(self, resumed: Started) -> TrainingPlan:
        record = resumed.record
        if fault := difference("game", record.game, self.game.name):
            raise _cannot_resume(resumed, fault)
        plan = self._over(record, resumed.record_path)._loaded()
        record = record.model_copy(update={"settings": plan.config.completed(record.settings)})
        fault = record.difference(Record.of(plan))
        if not fault and not resumed.seeds:
            fault = difference("the seed", record.seed, plan.seed)
        if fault:
            raise _cannot_resume(resumed, fault)
        return plan

    def _loaded(self) -> TrainingPlan:
        game, config = self.game, self.game.config.of(self.variant or "standard", **self.settings)
        recipe = Recipe.of(game, config, self.self_play, self.hyperparameters)
        seed = check_integer("seed", 0 if self.seed is None else self.seed, 0, MAX_SEED)
        plan = TrainingPlan(game, config, recipe, seed, device=_usable(self.device or "cpu"))
        if self.self_play and not (self.role or self.others):
            return plan
        role = role_index(self.role, game)
        if self.self_play and (role is None or not self.role):
            raise ValueError("--self-play beside --others trains one role, so name it with --role")
        with named_by_a_file(self.others_from) if self.others_from else nullcontext():
            # Told now, the others stay in the final table what they were in training.
            others = told_others(self.others, game, config)
        if not others.is_numeric:
            raise ValueError("the batch plays in numbers, so it needs scripted or trained policies")
        return replace(plan, role=role, others=others, all_seats=self.self_play)


def _cannot_resume(resumed: Started, fault: str) -> ValueError:
    return ValueError(
        f"cannot resume the run of {resumed.record_path}: {fault}; "
        "resume it as it was, or leave out --resume"
    )


def _usable(device: str) -> str:
    try:
        torch.ones(1, device=device).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise ValueError(f"cannot train on the device {brief(device)}: {summary(error)}") from None
    return device
