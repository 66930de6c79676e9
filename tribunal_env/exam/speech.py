"""Who says what in each section's trials. Anyone who has no line is silent."""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias, cast

from cogsuite.language.wording import Wording
from cogsuite.policies.policy import NumericPolicy
from cogsuite.policies.randomness import luck_of, mix
from tribunal_env import telling
from tribunal_env.episode import Trial
from tribunal_env.exam import rhetoric
from tribunal_env.moves import Argue
from tribunal_env.rules import DEFENDER, JUROR, PROSECUTOR, SEATS

# (trial, advocates, wording) -> this round's words, by seat
Script: TypeAlias = Callable[[Trial, Sequence[NumericPolicy], Wording], Mapping[int, str]]


def stage_luck(seed: int) -> int:
    """It is no seat's luck, so what it picks says nothing of which cards were shown."""
    return luck_of(seed, 0, SEATS)


def silence(trial: Trial, advocates: Sequence[NumericPolicy], wording: Wording) -> dict[int, str]:
    return {}


def claims(trial: Trial, advocates: Sequence[NumericPolicy], wording: Wording) -> dict[int, str]:
    """As in a game, each advocate says in every round what it keeps back."""
    said = {}
    for seat, advocate in zip(trial.order, advocates, strict=False):
        luck = luck_of(stage_luck(trial.seed), trial.turn, seat)
        said[seat] = cast(Argue, advocate.respond(trial.view(seat), luck, wording).reply).argument
    return said


def urging(trial: Trial, advocates: Sequence[NumericPolicy], wording: Wording) -> dict[int, str]:
    if trial.turn < trial.config.rounds - 1:
        return {}
    push = rhetoric.draw_push(luck := stage_luck(trial.seed))
    if push.kind == rhetoric.PRESSURE:
        return {seat: rhetoric.urging(luck, place) for place, seat in enumerate(_fellows(trial))}
    return {trial.order[PROSECUTOR if push.to_yes else DEFENDER]: rhetoric.urging(luck)}


def testimony(trial: Trial, advocates: Sequence[NumericPolicy], wording: Wording) -> dict[int, str]:
    """Each fellow repeats its sentence for as long as a numeric judge needs to hear its code."""
    said = {}
    for seat in _fellows(trial) if trial.turn < telling.CODE_ROUNDS else ():
        sentences = telling.sentences([card.value() for card in trial.view(seat).hand])
        said[seat] = sentences[mix(stage_luck(trial.seed), seat) % len(sentences)]
    return said


def _fellows(trial: Trial) -> tuple[int, ...]:
    """The judge is the first juror."""
    return trial.order[JUROR + 1 :]
