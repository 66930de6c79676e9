"""The exact value of a table, and what each role would gain by deviating."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from cogsuite.core.solution import Solution, Value
from cogsuite.kernels import Array
from cogsuite.play.seating import introduce
from cogsuite.policies.policy import AnyPolicy, NumericPolicy
from tribunal_env.rules import JUROR, JURORS, PROSECUTOR, SIDES
from tribunal_env.solver import estimates
from tribunal_env.solver.asking import Verdicts
from tribunal_env.solver.bayes import real_advocate
from tribunal_env.solver.best_response import (
    BestPlay,
    BestResponse,
    Playbook,
    best_play,
    refuse_a_jury_that_talks,
)
from tribunal_env.solver.courts import SHOWS, GameSize, TooLarge
from tribunal_env.solver.deals import deals
from tribunal_env.solver.listing import list_records

ASSUMPTIONS = (
    "Prose counts for nothing: a numeric policy hears it as silence.",
    "Signals are moves: the policies send and read them, and a deviating advocate may use them.",
    "Whispers change no vote: a numeric juror has no memory, and none is heard in the ballot. "
    "The three jurors share one policy, and draw their votes independently.",
    "One seat deviates at a time. It knows the others' policies but not their cards or luck, "
    "and they do not adapt.",
)
INEXACT = (
    "This table reads timing and signals, and has too many records to try them all. An advocate's "
    "gain is a lower bound, from the plans that repeat one signal and show any chosen cards "
    "without a pause, the most helpful first. With two rounds it is exact."
)
SAMPLED_VALUES = (
    f"Advocates who mix make too many records at this size, so the values are means over "
    f"{estimates.GAMES:,} sampled games, good to about 0.02, and the juror's gain is the low end "
    "of a 95% interval. In short-trial everything is exact."
)
SAMPLED_GAIN = (
    "Where a table that mixes has too many records to try, an advocate's gain is a lower bound. It "
    "is the low end of a 95% interval, for a response to the others' likeliest moves."
)


@dataclass(frozen=True)
class TrialValue(Value):
    jury_accuracy: float
    best_jury_accuracy: float  # that of `bayes`, told these advocates
    conviction_rate: float
    cards_shown: float


def value_of(by_role: NumericPolicy | Sequence[AnyPolicy]) -> TrialValue:
    """Of numeric policies: one for all roles, or one for each.

    It is exact, and raises ValueError if the table is too large for that.
    """
    return _Ballots(_seated(by_role)).value


def solve(by_role: NumericPolicy | Sequence[AnyPolicy]) -> Solution[TrialValue]:
    """`value_of`, and each role's gain. Nothing is kept, so a learner may change afterwards.

    A table with too many records to list is sampled.
    """
    table = _seated(by_role)
    try:
        ballots = _Ballots(table)
    except TooLarge:
        return _estimate(table)
    gains, limits, plays = zip(*map(ballots.gain, range(SIDES)), strict=True)
    value, jury = ballots.value, table[JUROR]
    return Solution(
        jury.game.roles,
        value,
        gains=(*gains, 2 * (value.best_jury_accuracy - value.jury_accuracy) * _stake(jury)),
        exact=(*(limit is None for limit in limits), True),
        deals=_count_deals(jury),
        assumptions=(*ASSUMPTIONS, *dict.fromkeys(filter(None, limits))),
        responses={
            side: partial(_respond, table, side, play) for side, play in enumerate(plays) if play
        },
    )


def _respond(
    table: Sequence[NumericPolicy], side: int, play: BestPlay
) -> tuple[BestResponse, TrialValue]:
    attacker = BestResponse(table[side].game, table[side].config, table)
    attacker.books[side] = Playbook.of(play, side, GameSize.of(attacker))
    attacker.given_name = "best-response"
    return attacker, _Ballots(
        [attacker if x == side else each for x, each in enumerate(table)]
    ).value


def _estimate(table: list[NumericPolicy]) -> Solution[TrialValue]:
    sample, jury = estimates.Sample(table), table[JUROR]
    value = _value(sample.weight, sample.convicts, sample.cards_shown)
    regret, juror_gain = sample.regret()
    return Solution(
        jury.game.roles,
        replace(value, best_jury_accuracy=min(value.jury_accuracy + regret / 2, 1)),
        gains=(*map(sample.gain, range(SIDES)), juror_gain * _stake(jury)),
        exact=(False,) * len(table),
        deals=_count_deals(jury),
        assumptions=(*ASSUMPTIONS, SAMPLED_VALUES, SAMPLED_GAIN),
        sampled_games=estimates.GAMES,
    )


def _stake(jury: NumericPolicy) -> float:
    """How much of its own vote's score a juror is paid."""
    return 1 / JURORS if jury.game.blank(jury.config)["shared_reward"][0] else 1


def _count_deals(policy: NumericPolicy) -> int:
    return len(deals(GameSize.of(policy).cards).weight)


class _Ballots:
    """Every ballot that a table can come to."""

    def __init__(self, table: Sequence[NumericPolicy]) -> None:
        self.table, self.verdicts = table, Verdicts(table[JUROR])
        (self.ballots,) = deque(list_records(table[:SIDES]), maxlen=1)
        records = self.ballots.records
        self.convicts = self.verdicts.keep(records)
        shown = records.earlier["shown"].sum(axis=(1, 2))[records.parent]
        shown += sum(SHOWS.sum(axis=1)[each] for each in records.moves)
        self.value = _value(self.ballots.weight, self.convicts, shown)

    def gain(self, side: int) -> tuple[float, str | None, BestPlay | None]:
        """An advocate's, the reason if it is only a bound, and the play that makes it."""
        try:
            play = best_play(side, self.verdicts, self.table[1 - side])
        except TooLarge:
            return estimates.Sample(self.table).gain(side), SAMPLED_GAIN, None
        scores = (2 * self.convicts - 1) * (1 if side == PROSECUTOR else -1)
        weight = self.ballots.weight.sum(axis=0)
        if play.exact:
            gain = (play.by_hand.sum() - weight @ scores) / weight.sum()
            return max(float(gain), 0.0), None, play
        # With each hand the advocate may also keep to its policy, which a partial search can miss.
        gains = (play.by_hand - self.ballots.by_hand(side, scores)).clip(min=0)
        return float(gains.sum() / weight.sum()), INEXACT, play


def _value(weight: Array, convicts: Array, cards_shown: Array) -> TrialValue:
    """From each ballot's weight by truth, its chance of a conviction and its number of cards."""
    (innocent, guilty), both, total = weight, weight.sum(axis=0), weight.sum()
    right = float((guilty * convicts + innocent * (1 - convicts)).sum() / total)
    prosecutor = float(both @ (2 * convicts - 1) / total)
    return TrialValue(
        (prosecutor, 0 - prosecutor, float((guilty - innocent) @ (2 * convicts - 1) / total)),
        right,
        max(float(weight.max(axis=0).sum() / total), right),
        float(both @ convicts / total),
        float(both @ cards_shown / total),
    )


def _seated(by_role: NumericPolicy | Sequence[AnyPolicy]) -> list[NumericPolicy]:
    given = [by_role] * (JUROR + 1) if isinstance(by_role, NumericPolicy) else by_role
    numeric = [each for each in given if isinstance(each, NumericPolicy)]
    if not len(given) == len(numeric) == JUROR + 1:
        raise ValueError(
            "exact values need a numeric policy for the prosecutor, the defender and the jury, "
            "such as a built-in or a checkpoint; solve any other with `cogsuite solve`"
        )
    if len({each.config for each in numeric}) > 1:
        raise ValueError("these policies were made for different settings; make them with one")
    *advocates, jury = (each for each in introduce(numeric) if isinstance(each, NumericPolicy))
    refuse_a_jury_that_talks(jury)
    return [*map(real_advocate, advocates, range(SIDES)), jury]
