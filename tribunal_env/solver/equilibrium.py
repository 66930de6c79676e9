"""`equilibrium`: a table at which nobody gains by playing otherwise, or hardly anything."""

import functools

import numpy as np

from cogsuite.core.config import Config
from cogsuite.core.game import Game
from cogsuite.kernels import Array
from cogsuite.policies.policy import NumericPolicy, Reply
from cogsuite.policies.randomness import sample_chances
from tribunal_env.encoding import chosen_cards
from tribunal_env.moves import CALL_NAMES, Argue, Vote, Whisper
from tribunal_env.rules import (
    ARGUMENT,
    CALL,
    DEFENDER,
    GUILTY,
    JUROR,
    MAX_CARDS_PER_ROUND,
    NOT_GUILTY,
    PROSECUTOR,
    SIDES,
    SILENCE,
)
from tribunal_env.solver import disclosure, reasons
from tribunal_env.solver.courts import (
    MOVES,
    SHOWS,
    SILENT_MOVES,
    GameSize,
    expand_runs,
    refuse_private_cards,
)
from tribunal_env.solver.disclosure import BY_RANK, LARGER, SMALLER, rows_in, showings
from tribunal_env.solver.posterior import Posterior, guilt_by_totals
from tribunal_env.solver.profile import Profile, shipped
from tribunal_env.view import View


class Equilibrium(NumericPolicy):
    """Advocates keep to the rule in `disclosure`, and jurors rule against a side that does not.

    Where the rule leaves choices, all mix as `profile` says, by default the shipped one.
    """

    reads_signals = False

    def __init__(self, game: Game, config: Config, profile: Profile | None = None) -> None:
        super().__init__(game, config)
        refuse_private_cards(self, "an equilibrium")
        self.size, self.given = GameSize.of(self), profile
        self.selective = disclosure.is_selective(self.size.cards, self.size.rounds)
        self.mixes = self.selective  # otherwise the rule leaves no choice that matters

    @property
    def profile(self) -> Profile:
        return self.given or shipped(self.size.cards, self.size.rounds)

    @functools.cached_property
    def posterior(self) -> Posterior:
        return Posterior([self] * SIDES)

    def act(self, views: Array, luck: Array) -> Array:
        actions = np.zeros((len(views), len(self.encoding.heads)), np.int8)
        juror, arguing = views["role"] == JUROR, views["court"]["phase"] == ARGUMENT
        if len(rows := np.flatnonzero(~juror & arguing)):
            actions[rows] = MOVES[_draw(self.move_chances(views.take(rows)), luck[rows])]
        if len(rows := np.flatnonzero(juror)):
            convicts = self.conviction_chances(views.take(rows))
            acquits = _draw(np.column_stack([convicts, 1 - convicts]), luck[rows])
            actions[rows, CALL] = np.where(acquits, NOT_GUILTY, GUILTY)
        return actions

    def move(self, view: View, luck: int) -> Reply:
        (action,) = self.act(view.numbers, np.array([luck]))
        if view.role != JUROR:
            cards = chosen_cards(view, action)
            move = Argue(tuple(card.id for card in cards), reasons.offer(view, cards))
            chance = self.move_chances(view.numbers)[
                0, (action == MOVES[: self.size.moves]).all(axis=1)
            ]
            notes = reasons.disclosing_notes(view, move, self.selective, chance.item())
            return Argue(move.introduce, move.argument, notes=notes, origin="scripted")
        heard, call = _without_signals(view.numbers), CALL_NAMES[action[CALL]]
        (lapsed,) = disclosure.lapses(heard, self.selective)
        if lapsed.sum() == 1:
            brief, notes = reasons.against_a_lapse(view, int(lapsed.argmax()), self.selective, call)
        else:
            (guilt,), (expected,) = self.posterior(heard)
            brief, chance = reasons.in_brief(view, guilt, expected), self.conviction_chances(heard)
            unshown = self.posterior.unshown(heard)
            notes = reasons.juror_notes(view, guilt, expected, unshown, (call, chance.item()))
        if view.phase == "ballot":
            return Vote(call, brief, notes=notes, origin="scripted")
        return Whisper(brief, call, notes=notes, origin="scripted")

    def reads_history(self, views: Array) -> Array:
        reads: Array = (views["role"] == JUROR) & self.selective
        return reads

    def move_chances(self, views: Array) -> Array:
        """Where the profile has nothing to say, an advocate shows its most helpful cards."""
        chances, rows = np.zeros((len(views), self.size.moves)), np.arange(len(views))
        side, court = views["role"].astype(np.intp), views["court"]
        held, shown = _ranked(views["hand"], side), _ranked(court["shown"][rows, side], side)
        theirs = _ranked(court["shown"][rows, 1 - side], 1 - side)
        larger = court["dealt"][rows, side] > court["dealt"][rows, 1 - side]
        for size, round_ in np.ndindex(SIDES, self.size.rounds if self.selective else 0):
            its = np.flatnonzero((larger == (size == LARGER)) & (views["round"] == round_))
            row, adds, weight = self._options(size, round_, held[its], shown[its], theirs[its])
            chances[its[row], _move_showing(adds, side[its[row]])] = weight
        rest = np.flatnonzero(~chances.any(axis=1))
        best = disclosure.best_of(held[rest], MAX_CARDS_PER_ROUND)
        chances[rest, _move_showing(best, side[rest])] = 1
        chances /= chances.sum(axis=1, keepdims=True)
        return chances

    def conviction_chances(self, views: Array) -> Array:
        """Before the ballot, these are of a lean."""
        lapsed = disclosure.lapses(views, self.selective)
        arguing = views["court"]["phase"] == ARGUMENT
        chances, count = lapsed[:, DEFENDER].astype(np.float64), lapsed.sum(axis=1)
        if len(rows := np.flatnonzero((count == 0) & arguing)):
            chances[rows] = self.posterior(_without_signals(views.take(rows))).guilt > 0.5
        if len(rows := np.flatnonzero((count == 0) & ~arguing)):
            its = views.take(rows)
            chances[rows] = (
                self._rulings(its["court"]) if self.selective else guilt_by_totals(its) > 0.5
            )
        rows = np.flatnonzero(count == SIDES)
        chances[rows] = guilt_by_totals(views.take(rows)) > 0.5
        return chances

    def _options(
        self, size: int, round_: int, held: Array, shown: Array, theirs: Array
    ) -> tuple[Array, Array, Array]:
        """For each choice that some row has: the row, the cards that it adds, and its weight."""
        cards = self.size.cards
        choices = disclosure.choices(cards, size, self.size.rounds)[round_]
        known = np.hstack([choices.hand, choices.before])
        first, found = rows_in(known, np.hstack([held + shown, shown]))
        row, choice = expand_runs(first, np.bincount(choices.group)[choices.group[first]] * found)
        # An opponent who has broken the rule has lost, and any column will do to keep to it.
        column, kept = rows_in(showings(cards, 1 - size, round_), theirs)
        weight = self.profile.advocates[size][round_][choice, (column * kept)[row]]
        return row, showings(cards, size, round_ + 1)[choices.after[choice]] - shown[row], weight

    def _rulings(self, courts: Array) -> Array:
        rows, larger = np.arange(len(courts)), courts["dealt"].argmax(axis=1)
        places = [
            rows_in(
                showings(self.size.cards, size, self.size.rounds),
                _ranked(courts["shown"][rows, side], side),
            )[0]
            for size, side in ((LARGER, larger), (SMALLER, 1 - larger))
        ]
        for_larger = self.profile.jury[*places]
        return np.where(larger == PROSECUTOR, for_larger, 1 - for_larger)


def _ranked(cards: Array, side: Array) -> Array:
    return np.take_along_axis(cards, BY_RANK[side], axis=1)


def _move_showing(ranked: Array, side: Array) -> Array:
    by_class = np.take_along_axis(ranked, BY_RANK.argsort(axis=1)[side], axis=1)
    return rows_in(SHOWS[:SILENT_MOVES], by_class)[0]


def _without_signals(views: Array) -> Array:
    heard = views.copy()
    heard["court"]["argued"] = SILENCE
    return heard


def _draw(chances: Array, luck: Array) -> Array:
    drawn = np.empty((len(chances), 1), np.int8)
    sample_chances(chances, np.array([chances.shape[1]]), luck, drawn)
    return drawn[:, 0]
