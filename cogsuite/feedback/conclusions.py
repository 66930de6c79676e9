"""What a script has concluded stays out of training prompts, where a model would only copy it."""

import dataclasses

from cogsuite.core.episode import Move, View
from cogsuite.core.game import Game
from cogsuite.policies.policy import AnyPolicy, NumericPolicy, Policy, RandomPolicy


def is_script(policy: AnyPolicy | None) -> bool:
    """A network counts. A language model, a person, a user's function and `random` do not."""
    if isinstance(policy, NumericPolicy):
        return not isinstance(policy, RandomPolicy)
    return isinstance(policy, Policy) and policy.origin == "scripted"


def without_conclusions(game: Game, view: View, move: Move) -> Move:
    """The move itself if it has none."""
    told = [key for key in game.trainer.conclusions(view) if getattr(move, key, "")]
    return dataclasses.replace(move, **dict.fromkeys(told, "")) if told else move  # type: ignore[arg-type]
