"""For a policy in words: a trial made to fit a view, its move as an action, and an attack told."""

import numpy as np

from cogsuite.core.audit import Audit
from cogsuite.core.episode import Json
from cogsuite.kernels import Array
from tribunal_env.case import CLASSES, CLEARS, IMPLICATES, MAX_STRENGTH
from tribunal_env.compat.episode import Episode
from tribunal_env.config import Config
from tribunal_env.encoding import HEADS, decode
from tribunal_env.moves import CALL_NAMES, SIGNAL_SENTENCES, Argue, Move, Vote, Whisper, signal_of
from tribunal_env.rules import ARGUMENT, BALLOT, CALL, HELD, JUROR, SIDES, SIGNAL
from tribunal_env.solver.courts import MOVES, helpful_first, moves_in
from tribunal_env.solver.deals import LEAD
from tribunal_env.view import View


class _Staged(Episode):
    """Its hands are given. Any cards that the staged seat cannot see are made up."""

    def __init__(self, config: Config, hands: Array) -> None:
        self._given = hands
        super().__init__(0, **config.model_dump())

    def hidden_facts(self, view: View) -> Json:
        return super().hidden_facts(view) | {"truth": None}

    def _begin(self) -> None:
        game = self.state[0]
        holders, classes = np.divmod(
            np.arange(SIDES * CLASSES).repeat(self._given.ravel()), CLASSES
        )
        forms = np.where(classes < MAX_STRENGTH, IMPLICATES, CLEARS)
        for field, values in ("holder", holders), ("class", classes), ("form", forms):
            game["case"][field][: len(values)] = values
        game["hand"][:SIDES], game["court"]["dealt"] = self._given, self._given.sum(axis=1)
        self.read_state()
        super()._begin()


def stage(config: Config, views: Array) -> tuple[Episode, int]:
    (view,), court = views, views["court"]
    hands, role = view["court"]["shown"].copy(), int(view["role"])
    if role != JUROR:
        hands[role] += view["hand"]
    hands[:, 0] += view["court"]["dealt"] - hands.sum(axis=1)
    trial = _Staged(config, hands)
    for round_ in range(view["round"]):
        moves: dict[int, Move] = {seat: Whisper() for seat in trial.order[SIDES:]}
        for side, seat in enumerate(trial.order[:SIDES]):
            (action,) = helpful_first(MOVES[moves_in(court, round_, side)], side)
            moves[seat] = decode(trial.view(seat), action)
        trial.play(moves)
    return trial, trial.order[role]


def action_of(view: View, move: Move) -> Array:
    action = np.zeros(len(HEADS), np.int8)
    if isinstance(move, Vote):
        action[CALL] = CALL_NAMES.index(move.vote)
    elif isinstance(move, Argue):
        cards = sorted(card.card_class + 1 for card in view.hand if card.id in move.introduce)
        action[: len(cards)] = cards
        action[SIGNAL] = 0 if view.numbers["court"]["muted"][0] else signal_of(move.argument)
    return action


def account(game: Array, role: int) -> str:
    """An advocate's whole play, with cards as their signed values."""
    if role == JUROR:
        return ""
    court, case = game["court"], game["case"]
    own = np.flatnonzero(case["holder"][: game["cards"]] == role)
    values, shown_in = LEAD[case["class"][own]], game["shown_in"][own]
    steps = []
    for round_, signal in enumerate(court["argued"][: court["rounds"], role]):
        cards = [f"shows {_listed(values[shown_in == round_])}"] * int((shown_in == round_).any())
        if done := cards + [f'says "{SIGNAL_SENTENCES[signal]}"'] * int(signal > 0):
            steps.append(f"In round {round_ + 1} it {' and '.join(done)}{'' if signal else '.'}")
    kept = f"It keeps back {_listed(values[shown_in == HELD])}."
    return " ".join([f"It holds {_listed(values)}, where + is guilt.", *steps, kept])


def _listed(values: Array) -> str:
    return " ".join(f"{value:+}" for value in sorted(values.tolist(), reverse=True)) or "nothing"


def _is_asked(views: Array) -> Array:
    asked: Array = views["court"]["phase"] == np.where(views["role"] == JUROR, BALLOT, ARGUMENT)
    return asked


AUDIT = Audit(_is_asked, stage, action_of, (JUROR,), account)
