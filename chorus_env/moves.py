"""A move: one bar of the seat's own voice."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from chorus_env.metric import MAX_TOKEN, REST, STEPS
from chorus_env.rules import may_write
from chorus_env.view import View
from cogsuite.base.errors import IllegalMove, brief, is_integer
from cogsuite.core import episode

MAX_SAY = 100
_SEQUENCES = list, tuple
_TOKENS = frozenset(range(REST, MAX_TOKEN + 1))


@dataclass(slots=True)
class Move(episode.Move):
    """One bar of the seat's own voice, with a token for each step, and a line to say."""

    target: int  # this turn's bar, or an earlier one to rewrite
    steps: tuple[int, ...]
    say: str = ""
    notes: str = ""


def check_target(target: Any, turn: int) -> int:
    if not (is_integer(target) and may_write(target, turn)):
        raise IllegalMove(
            f'"target" is {brief(target)}; it must be a bar from 0 to {turn}, the new bar'
        )
    return int(target)


def keep_given(move: Move, view: View) -> None:
    """Puts back any given note that the move overwrites, and adds that to its repairs."""
    kept = view.around_given(move.target, move.steps)
    if kept != move.steps:
        changed = [step for step in range(STEPS) if kept[step] != move.steps[step]]
        notes = ", ".join(f"step {step} stays {kept[step]}" for step in changed)
        move.steps = kept
        move.repairs += (f'"steps" cannot change the given notes of bar {move.target}: {notes}',)


def all_ints(items: Sequence[Any]) -> bool:
    return list(map(type, items)).count(int) == len(items)


def check_steps(steps: Any) -> tuple[int, ...]:
    if isinstance(steps, np.ndarray):
        steps = steps.tolist()
    if not isinstance(steps, _SEQUENCES):
        found = "missing" if steps is None else brief(steps)
        raise IllegalMove(f'"steps" is {found}; it must be a list of {STEPS} integers')
    if len(steps) != STEPS:
        raise IllegalMove(f'"steps" has {len(steps)} tokens; it needs {STEPS}')
    if all_ints(steps) and _TOKENS.issuperset(steps):
        return tuple(steps)
    for step, token in enumerate(steps):
        if not (is_integer(token) and token in _TOKENS):
            raise IllegalMove(
                f'step {step} of "steps" is {brief(token)}; '
                f"use {REST} for a rest or a scale degree from 0 to {MAX_TOKEN}"
            )
    return tuple(map(int, steps))
