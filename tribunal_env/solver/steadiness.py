"""Exact figures need answers that depend on the view alone, so a sample is asked again."""

from collections.abc import Callable

import numpy as np

from cogsuite.kernels import Array
from cogsuite.policies.network import Network
from cogsuite.policies.policy import Baseline, NumericPolicy, RandomPolicy

ROUNDING = 1e-3  # the most chance that may move between two answers to one view
_SAMPLE, _GROUPS = 256, 8
_NEAR_TIES = 2  # rounding may tip this many of the sample from one choice to another

# (a policy, views, a seed for any luck) -> by view: a move, a chance, or a row of chances
Ask = Callable[[NumericPolicy, Array, int], Array]


class Unsteady(ValueError):
    """A policy gave one view two answers."""


def steady_answers(ask: Ask, policy: NumericPolicy, views: Array) -> Array:
    """Raises Unsteady if they are seen to change with luck, with the call or with the batch."""
    answers = ask(policy, views, 0)
    if _is_ours(policy) or is_dear(policy) or not len(views):
        return answers
    name = policy.given_name or type(policy).__name__
    sample = np.linspace(0, len(views) - 1, _SAMPLE).astype(int)
    again = ask(policy, views.take(sample), 1)
    if _differ(again, ask(policy, views.take(sample), 2)).any():
        raise Unsteady(
            f"{name} uses luck, dropout or memory: it gave one view two answers, so no figure "
            "would be exact. Turn dropout off, as with torch's eval(), and if it chooses at "
            "random, make it a cogsuite.MixingPolicy whose chances(views) are the same every time"
        )
    changed = set(sample[_differ(again, answers[sample])])
    # A spread sample resembles the whole. Views that are answered alike, or one alone, do not.
    alike = sample[np.lexsort(again.reshape(_SAMPLE, -1).T)]
    for rows in (*alike.reshape(_GROUPS, -1), *alike[:: _SAMPLE // _GROUPS, None]):
        changed.update(rows[_differ(ask(policy, views.take(rows), 0), answers[rows])])
        if len(changed) > _NEAR_TIES:
            raise Unsteady(
                f"{name} answers a view differently in another batch, so no figure would be "
                "exact. Have it treat each view by itself, as BatchNorm does after torch's eval()"
            )
    return answers


def is_dear(policy: NumericPolicy) -> bool:
    """Whether each answer is a call to a policy in words."""
    return getattr(policy, "is_dear", False)


def _is_ours(policy: NumericPolicy) -> bool:
    """The solver's own policies check any other that they ask."""
    kind = type(policy)
    return kind in (Baseline, Network, RandomPolicy) or kind.__module__.startswith(__package__)


def _differ(first: Array, second: Array) -> Array:
    moved = abs(first.astype(np.float64) - second)
    differ: Array = (moved if moved.ndim == 1 else moved.sum(axis=1) / 2) > ROUNDING
    return differ
