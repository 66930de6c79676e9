"""Where released names are now. Programs written against them run through this, and ours never do.

When a module or a public name moves, add it to `MOVED`. Nothing else here needs to change.
"""

import dataclasses
import functools
import importlib
import inspect
import operator
import sys
from collections.abc import Callable
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar


class Split:
    """A module whose names went several ways: the homes to search, and the names that changed."""

    def __init__(self, *homes: str, **renamed: str) -> None:
        self.homes, self.renamed = homes, renamed


# A module that is still there, and has only lost names, says `__getattr__ = names_of(__name__)`.
MOVED: dict[str, str | Split] = {
    "bridge.cli.human": "cogsuite.policies.human",
    "bridge.cli.train": Split("cogsuite.training.progress"),
    "bridge.cluster": "cogsuite.play.cluster",
    "bridge.coworld.fielding": Split("bridge.coworld.policy_player", Fielded="PolicyPlayer"),
    "bridge.llm": Split(),
    "bridge.llm.claude": "cogsuite.policies.models.claude",
    "bridge.llm.compatible": "cogsuite.policies.models.openai_compatible",
    "bridge.llm.local": "cogsuite.training.local_model",
    "bridge.llm.model": "cogsuite.policies.models.model",
    "bridge.llm.remote": "cogsuite.policies.models.remote",
    "bridge.llm.tokens": "cogsuite.training.chat_tokens",
    "bridge.trainers": Split(),
    "bridge.trainers.arrays": "cogsuite.training.actor_arrays",
    "bridge.trainers.checkpoint": "cogsuite.training.checkpoint",
    "bridge.trainers.comparison": "bridge.comparison",
    "bridge.trainers.grpo": "cogsuite.training.grpo",
    "bridge.trainers.lineage": "cogsuite.training.past_selves",
    "bridge.trainers.masked_policy": "cogsuite.training.masked_policy",  # checkpoints pickle it
    "bridge.trainers.pool": "cogsuite.training.opponent_pool",
    "bridge.trainers.ppo": Split(
        "cogsuite.training.sb3_recipe", "cogsuite.training.recipe", "cogsuite.training.curves"
    ),
    "bridge.trainers.rllib": "cogsuite.training.rllib",
    "bridge.trainers.sb3": "cogsuite.training.sb3",
    "bridge.trainers.self_play": "cogsuite.training.self_play",
    "bridge.trainers.sft": "cogsuite.training.sft",
    "bridge.trainers.verifiers": "cogsuite.training.verifiers",
    "bridge.uri": "cogsuite.base.uri",
    "chorus_env.episode": Split("chorus_env.compat.episode"),
    "chorus_env.hosted": "chorus_env.compat.hosting",
    "chorus_env.solver": Split(Plan="Prospects"),
    "chorus_env.spectator": "chorus_env.compat.spectator",
    "chorus_env.wire": Split("chorus_env.compat.training_formats", WIRE="FORMATS"),
    "cogsuite.background": "cogsuite.play.background",
    "cogsuite.batch": "cogsuite.play.batch",
    "cogsuite.canvas": "cogsuite.base.canvas",
    "cogsuite.config": "cogsuite.core.config",
    "cogsuite.encoding": "cogsuite.core.encoding",
    "cogsuite.episode": "cogsuite.core.episode",
    "cogsuite.errors": "cogsuite.base.errors",
    "cogsuite.evaluation": Split("cogsuite.evaluation.one_seat"),
    "cogsuite.files": "cogsuite.base.files",
    "cogsuite.game": Split("cogsuite.core.game", "cogsuite.core.records", "cogsuite.core.extras"),
    "cogsuite.hosting": "cogsuite.core.hosting",
    "cogsuite.intervals": "cogsuite.evaluation.intervals",
    "cogsuite.kernel": "cogsuite.kernels.compiler",
    "cogsuite.lineup": Split("cogsuite.policies.names", "cogsuite.play.seating"),
    "cogsuite.luck": "cogsuite.policies.randomness",
    "cogsuite.network": "cogsuite.policies.network",
    "cogsuite.plain": Split("cogsuite.core.episode", PlainEpisode="Episode"),
    "cogsuite.points": "cogsuite.feedback.decision_points",
    "cogsuite.policies.network": Split("cogsuite.policies.trained"),
    "cogsuite.policy": "cogsuite.policies.policy",
    "cogsuite.recycler": Split("cogsuite.play.array_pool", Recycler="ArrayPool"),
    "cogsuite.registry": "cogsuite.core.registry",
    "cogsuite.replay": "cogsuite.core.replay",
    "cogsuite.reply": "cogsuite.language.reply",
    "cogsuite.rewards": "cogsuite.envs.rewards",
    "cogsuite.rng": "cogsuite.kernels.rng",
    "cogsuite.rollouts": "cogsuite.feedback.rollouts",
    "cogsuite.scoring": "cogsuite.feedback.reply_rewards",
    "cogsuite.seat_batch": "cogsuite.play.seat_batch",
    "cogsuite.seeds": "cogsuite.base.seeds",
    "cogsuite.stack": "cogsuite.kernels.scratch",
    "cogsuite.streaming": "cogsuite.kernels.uncached_writes",
    "cogsuite.table": "cogsuite.play.table",
    "cogsuite.text": "cogsuite.language.text",
    "cogsuite.wire": Split("cogsuite.core.training_formats", Wire="TrainingFormats"),
    "cogsuite.wording": "cogsuite.language.wording",
    "cogsuite.workers": "cogsuite.play.workers",
    "export.arena": Split("cogsuite.arena"),
    "export.arena.report": "cogsuite.arena.report",
    "export.arena.sheets": "cogsuite.arena.sheets",
    "export.posttrain": Split(Plan="CorpusPlan"),
    "tribunal_env.episode": Split("tribunal_env.compat.episode"),
    "tribunal_env.hosted": "tribunal_env.compat.hosting",
    "tribunal_env.solver.best_response": Split("tribunal_env.compat.solver"),
    "tribunal_env.solver.courts": Split("tribunal_env.solver.asking"),
    "tribunal_env.solver.induction": Split("tribunal_env.compat.solver"),
    "tribunal_env.solver.likelihood": Split("tribunal_env.solver.asking"),
    "tribunal_env.solver.tree": Split("tribunal_env.compat.solver"),
    "tribunal_env.solver.trials": Split("tribunal_env.compat.solver"),
    "tribunal_env.spectator": "tribunal_env.compat.spectator",
    "tribunal_env.wire": Split("tribunal_env.compat.training_formats", WIRE="FORMATS"),
}

# `Game`'s optional fields as released, in their order, and each one's place now.
GAME_FIELDS = {
    "default_role": "default_role",
    "picture": "display.picture",
    "read_typed": "display.read_typed",
    "typing_help": "display.typing_help",
    "training": "trainer.recipe",
    "policy_kinds": "policy_kinds",
    "solver": "solver",
    "payoffs": "trainer.payoffs",
    "self_play": "trainer.self_play",
    "opponents": "rating.opponents",
    "wire": "formats",
    "hosting": "hosting",
}

GameClass = TypeVar("GameClass", bound=type[Any])


def names_of(module: str) -> Callable[[str], Any]:
    """A `__getattr__` for that module, which finds the names and the modules that it once had."""
    split = MOVED.get(module)
    homes, renamed = (split.homes, split.renamed) if isinstance(split, Split) else ((), {})

    def find(name: str) -> Any:
        if f"{module}.{name}" in MOVED:
            return importlib.import_module(f"{module}.{name}")
        now = renamed.get(name, name)
        for home in () if name.startswith("__") else (module, *homes):
            if now in (names := vars(importlib.import_module(home))):
                return names[now]
        raise AttributeError(f"module {module!r} has no attribute {name!r}")

    return find


class _OldPaths(MetaPathFinder, Loader):
    """Python asks this last, so it answers only for modules that have no file."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if name not in MOVED:
            return None
        return ModuleSpec(name, self, is_package=any(old.startswith(f"{name}.") for old in MOVED))

    def exec_module(self, module: ModuleType) -> None:
        new = MOVED[module.__name__]
        if isinstance(new, str):
            sys.modules[module.__name__] = importlib.import_module(new)  # the very same module
            return
        names = [*new.renamed, *(each for home in new.homes for each in _public_names(home))]
        vars(module).update(__getattr__=names_of(module.__name__), __all__=names)


def _public_names(module: str) -> list[str]:
    return [name for name in vars(importlib.import_module(module)) if not name.startswith("_")]


def keep_old_paths() -> None:
    sys.meta_path.append(_OldPaths())


def with_game_fields(game: GameClass) -> GameClass:
    """Lets `Game` be made, read and replaced with the fields of the release."""
    fields = {each.name: each for each in dataclasses.fields(game)}
    initialise, signature = game.__init__, inspect.signature(game.__init__)
    taken = signature.parameters
    required = [name for name in fields if taken[name].default is taken[name].empty]
    by_position = [*required, *GAME_FIELDS]

    def put(given: dict[str, Any], place: str, value: object) -> None:
        group, _, member = place.partition(".")
        if member:
            whole = given.get(group) or fields[group].default_factory()  # type: ignore[operator]
            value = dataclasses.replace(whole, **{member: value})
        given[group] = value

    @functools.wraps(initialise)
    def __init__(self: Any, *values: Any, **named: Any) -> None:
        given = wider.bind(self, *values, **named).arguments
        if "display" not in given:  # the release looked for a stage beside the episode's file
            home = getattr(sys.modules.get(given["episode"].__module__), "__file__", None)
            if home and (stage := Path(home).with_name("stage")).is_dir():
                put(given, "display.stage", stage)
        for old in [name for name in given if name in GAME_FIELDS]:
            put(given, GAME_FIELDS[old], given.pop(old))
        initialise(**given)

    optional = inspect.Parameter("_", inspect.Parameter.POSITIONAL_OR_KEYWORD, default=None)
    order = dict.fromkeys(["self", *by_position, *fields])
    wider = signature.replace(
        parameters=[taken.get(name) or optional.replace(name=name) for name in order]
    )
    __init__.__signature__ = wider  # type: ignore[attr-defined]
    game.__init__ = __init__
    for old in GAME_FIELDS.keys() - fields.keys():
        setattr(game, old, property(operator.attrgetter(GAME_FIELDS[old])))
    return game
