"""`best-response`: the best play that the solver finds against a table that it knows."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from cogsuite.core.config import Config
from cogsuite.core.game import Game
from cogsuite.core.solution import Unsolvable
from cogsuite.kernels import Array
from cogsuite.policies.names import make_numeric, make_policy
from cogsuite.policies.policy import AnyPolicy, Attentive, NumericPolicy
from tribunal_env.rules import ARGUMENT, JUROR, SIDES
from tribunal_env.solver.asking import Verdicts
from tribunal_env.solver.bayes import Bayes, numeric_or, real_advocate, split_pair
from tribunal_env.solver.courts import (
    MOVES,
    SHOWS,
    GameSize,
    NextRecords,
    TooLarge,
    find,
    fingerprint_of,
    helpful_first,
    refuse_private_cards,
    views_of,
)
from tribunal_env.solver.deals import (
    alike_together,
    facing_weights,
    hand_orders,
    hands,
    size_places,
)
from tribunal_env.solver.induction import best_steps
from tribunal_env.solver.posterior import Posterior
from tribunal_env.solver.steadiness import is_dear
from tribunal_env.solver.tree import TreeBuilder

if TYPE_CHECKING:
    from cogsuite.runs.runner import Runner


class BestPlay(NamedTuple):
    """An advocate's best moves with every hand, and what they score."""

    by_hand: Array  # its score, summed over each hand's deals with their weights
    steps: Array  # as `best_steps` gives them
    rounds: Array  # by step
    exact: bool  # if not, it is the best of the plays that `tree.TreeBuilder` describes


def refuse_a_jury_that_talks(jury: NumericPolicy) -> None:
    refuse_private_cards(jury, "an advocate's best response, and so exploitability,")
    if jury.game.blank(jury.config)["closing_whispers"][0]:
        raise Unsolvable(
            "exact values assume that no whisper reaches the ballot, so leave closing_whispers "
            "off, or score the table with `cogsuite eval`"
        )


def best_play(side: int, verdicts: Verdicts, opponent: NumericPolicy) -> BestPlay:
    """The advocate knows its hand, the court and both policies, but not their luck."""
    jury = verdicts.jury
    refuse_a_jury_that_talks(jury)
    builder = TreeBuilder(side, verdicts, real_advocate(opponent, 1 - side))
    posterior = jury.posterior if isinstance(jury, Bayes) else None
    if not builder.exact and isinstance(posterior, Posterior) and posterior.records is None:
        raise TooLarge  # each of its verdicts would ask the advocates hundreds of questions
    tree, cards = builder.build(), builder.size.cards
    held, orders = hands(cards), hand_orders(cards)
    order = alike_together(held)
    weights = facing_weights(cards)[order]
    totals, steps = best_steps(tree, SHOWS, held[order], size_places(cards)[order], weights)
    steps[:, 0] = order[steps[:, 0]]
    return BestPlay(totals[order.argsort()] * orders, steps, tree.round[steps[:, 1]], builder.exact)


class Playbook(NamedTuple):
    """A `BestPlay` as a move for each view, so that a seat can follow it."""

    views: Array  # sorted fingerprints
    moves: Array
    records: Array  # the sorted fingerprints of those views' public parts

    @classmethod
    def of(cls, play: BestPlay, side: int, size: GameSize) -> Self:
        hand, _, move, before, reply = play.steps.T
        courts = size.openings(side).take(size_places(size.cards)[hand])
        for played in range(1, size.rounds):
            rows = np.flatnonzero(play.rounds == played)
            both = [move[before[rows]], reply[rows]][:: -1 if side else 1]
            courts[rows] = NextRecords(courts, played, before[rows], both).courts()
        unshown = hands(size.cards)[hand] - courts["shown"][:, side]
        views = views_of(courts, play.rounds, side, unshown)
        known, first = np.unique(fingerprint_of(views, views["hand"]), return_index=True)
        return cls(known, move[first].astype(np.int8), np.unique(fingerprint_of(views)))

    def look_up(self, views: Array) -> tuple[Array, Array]:
        """Each view's move, and whether it really has one."""
        places, known = find(self.views, fingerprint_of(views, views["hand"]))
        return self.moves[places], known


class BestResponse(NumericPolicy):
    """`best-response`, the best advocate against given players.

    It responds to `by_role`, or until it is told to a table of `tally`.

    As a juror it is `bayes`. As an advocate it plays `tally` once the opponent has done
    something that its stated policy could not have done.
    """

    def __init__(
        self, game: Game, config: Config, by_role: Sequence[NumericPolicy] | None = None
    ) -> None:
        super().__init__(game, config)
        self.stated, self.fallback = by_role is not None, make_numeric(game.fallback, game, config)
        if by_role is None:
            by_role = [self.fallback] * len(game.roles)
        if len(by_role) != len(game.roles):
            raise ValueError(f"best-response takes one policy for each of {', '.join(game.roles)}")
        self.juror = Bayes(game, config, by_role[:SIDES])
        self.by_role, self.books = by_role, dict[int, Playbook]()

    @classmethod
    def named(cls, argument: str, game: Game, config: Config) -> Self:
        """From the JURY or JURY+OPPONENT of `best-response:...`."""
        names = split_pair(argument) or [argument, game.fallback]
        jury, opponent = (make_policy(name, game, config) for name in names)
        advocates = [_in_numbers(opponent, side, game, config) for side in range(SIDES)]
        table = [*advocates, _in_numbers(jury, JUROR, game, config)]
        if isinstance(jury, Attentive):
            table[JUROR] = jury.told(table)
        return cls(game, config, table)

    @property
    def needs_calls(self) -> bool:
        return not self.books and any(map(is_dear, self.by_role))

    def prepare(self, runner: "Runner | None" = None) -> None:
        """Works out both books now, if they need a model's answers, so that those are paid once."""
        if not self.needs_calls:
            return
        from cogsuite.runs.asked_once import AskedOnce, pay_for  # slow to import
        from cogsuite.runs.runner import Runner

        asked = [each for each in self.by_role if isinstance(each, AskedOnce)]
        self.books = pay_for(
            lambda: {side: self._book(side) for side in range(SIDES)}, asked, runner or Runner()
        )

    def __getstate__(self) -> dict[str, object]:
        self.prepare()
        return vars(self)

    def told(self, by_role: Sequence[AnyPolicy]) -> NumericPolicy:
        """Itself as it would play at that table, unless it was given one already."""
        if self.stated:
            return self
        advocates = [numeric_or(each, self.fallback) for each in by_role[:SIDES]]
        jury = by_role[JUROR]
        if isinstance(jury, Attentive) and not jury.stated:
            jury = Bayes(self.game, self.config, advocates)
        return BestResponse(self.game, self.config, [*advocates, numeric_or(jury, self.fallback)])

    def act(self, views: Array, luck: Array) -> Array:
        actions = self.fallback.act(views, luck)
        jurors = np.flatnonzero(views["role"] == JUROR)
        actions[jurors] = self.juror.act(views.take(jurors), luck[jurors])
        for side, rows, its_views in self._by_side(views):
            moves, known = self.books[side].look_up(its_views)
            actions[rows[known]] = helpful_first(MOVES[moves[known]], side)
        return actions

    def reads_history(self, views: Array) -> Array:
        reads = np.zeros(len(views), np.bool_)
        jurors = np.flatnonzero(views["role"] == JUROR)
        reads[jurors] = self.juror.reads_history(views.take(jurors))
        for side, rows, its_views in self._by_side(views):
            reads[rows] = find(self.books[side].records, fingerprint_of(its_views))[1]
        return reads

    def _by_side(self, views: Array) -> Iterator[tuple[int, Array, Array]]:
        """A side's book is worked out when it is first needed."""
        for side in range(SIDES):
            rows = np.flatnonzero((views["court"]["phase"] == ARGUMENT) & (views["role"] == side))
            if not len(rows):
                continue
            self.prepare()
            if side not in self.books:
                self.books[side] = self._book(side)
            yield side, rows, views.take(rows)

    def _book(self, side: int) -> Playbook:
        play = best_play(side, Verdicts(self.by_role[JUROR]), self.by_role[1 - side])
        return Playbook.of(play, side, GameSize.of(self))


def _in_numbers(policy: AnyPolicy, role: int, game: Game, config: Config) -> NumericPolicy:
    if isinstance(policy, NumericPolicy):
        return policy
    from cogsuite.runs.asked_once import AskedOnce  # slow to import

    return AskedOnce(policy, role, game, config)


def is_ceiling(policy: Bayes | BestResponse, role: int | None) -> bool:
    """A vote is always the best one. An advocate's play is, if its search tried every move."""
    if isinstance(policy, Bayes) or role == JUROR:
        return role == JUROR and not GameSize.of(policy).private_cards
    table, sides = policy.by_role, range(SIDES) if role is None else [role]
    return all(
        TreeBuilder(side, Verdicts(table[JUROR]), real_advocate(table[1 - side], 1 - side)).exact
        for side in sides
    )
