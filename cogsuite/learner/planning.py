"""From what the caller asks for, and what a folder has saved, to the run that is meant."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from cogsuite.base.errors import brief, check_integer, needs_extra
from cogsuite.core.game import Game
from cogsuite.language.text import summary
from cogsuite.learner.recipe import Recipe, read_recipe, read_toml
from cogsuite.learner.run import Run
from cogsuite.play.seating import Others, role_index, seat
from cogsuite.policies.policy import NumericPolicy

with needs_extra("train"):
    import torch

MAX_SEED = 2**32 - 1


@dataclass(frozen=True)
class Request:
    """What is left out takes its default, or its saved value when a run is resumed."""

    game: Game
    settings: Mapping[str, Any] = field(default_factory=dict)
    hyperparameters: Mapping[str, Any] = field(default_factory=dict)
    self_play: bool = False
    role: str | None = None
    others: Others = None
    seed: int | None = None
    device: str | None = None

    def run(self) -> Run:
        game, config = self.game, self.game.config.of(**self.settings)
        recipe = Recipe.of(game, config, self.self_play, self.hyperparameters)
        seed = check_integer("seed", 0 if self.seed is None else self.seed, 0, MAX_SEED)
        run = Run(game, config, recipe, seed, device=_usable(self.device or "cpu"))
        if self.self_play:
            if self.role or self.others:
                raise ValueError("--self-play trains every seat, so leave out --role and --others")
            return run
        # Told now, the others stay in the final table what they were in training.
        seated = seat(game, config, self.others, told=True).by_role
        numeric = [each for each in seated if isinstance(each, NumericPolicy)]
        if len(numeric) < len(seated):
            raise ValueError("the batch plays in numbers, so it needs scripted or trained policies")
        name = _name(self.others or game.fallback)
        return replace(run, role=role_index(self.role, game), others=numeric, others_name=name)

    def resumed(self, record: Path) -> Run:
        """The run that saved that `recipe.toml`. Raises ValueError if another was asked for."""
        saved = read_toml(record)
        try:
            was = saved["run"]
            if was["game"] != self.game.name:
                raise _differs(record, f"game={brief(was['game'])}")
            earlier = Request(
                self.game,
                dict(was["settings"]),
                read_recipe(record),
                **{key: was.get(key) for key in ("self_play", "role", "others", "seed", "device")},
            )
        except (KeyError, TypeError) as error:
            raise ValueError(f"{record} does not describe a run: {summary(error)}") from None
        if self.self_play and not earlier.self_play:
            raise _differs(record, "self_play=False")
        given = {key: getattr(self, key) for key in ("role", "others", "seed", "device")}
        run = replace(
            earlier,
            settings={**earlier.settings, **self.settings},
            hyperparameters={**earlier.hyperparameters, **self.hyperparameters},
            **{key: value for key, value in given.items() if value is not None},
        ).run()
        now = dict(_terms(run.record()))
        if changed := [f"{k}={brief(v)}" for k, v in _terms(saved) if now.get(k, v) != v]:
            raise _differs(record, ", ".join(changed))
        return run


def _terms(record: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """What a resumed run must keep. It may move to another device, or to newer libraries."""
    run = record["run"]
    for part in record, run, run["settings"]:
        yield from (
            (key, value)
            for key, value in part.items()
            if key not in ("run", "versions", "device") and (key != "settings" or part is record)
        )


def _differs(record: Path, terms: str) -> ValueError:
    return ValueError(
        f"the run in {record.parent} has {terms}; resume it as it was, or leave out --resume"
    )


def _usable(device: str) -> str:
    try:
        torch.ones(1, device=device).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise ValueError(f"cannot train on the device {brief(device)}: {summary(error)}") from None
    return device


def _name(others: Others) -> str:
    if isinstance(others, Mapping):
        return ",".join(f"{role}={_name(policy)}" for role, policy in others.items())
    return str(others) if isinstance(others, str | Path) else type(others).__name__
