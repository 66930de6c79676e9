"""`reckoner`: a juror that takes each advocate at its word, and keeps a running sum."""

from statistics import fmean

from cogsuite.core.config import Config
from cogsuite.core.game import Game
from cogsuite.policies.policy import Policy
from tribunal_env import baselines, claims, working
from tribunal_env.case import MAX_STRENGTH
from tribunal_env.moves import Move, Vote, Whisper
from tribunal_env.rules import JUROR, SIDES
from tribunal_env.view import View

_HARMFUL = claims.between(-MAX_STRENGTH, -1), claims.between(1, MAX_STRENGTH)  # by side


class Reckoner(Policy):
    """It reads words, so it cannot play in a batch. As an advocate it is `tally`."""

    def __init__(self, game: Game, config: Config) -> None:
        pass

    def move(self, view: View, luck: int) -> Move:
        if view.role != JUROR:
            return baselines.tally(view)
        total = _reckon(view)[1]
        call = "guilty" if total > 0 else "not_guilty"
        if view.phase == "argument":
            return Whisper(lean=call, origin="scripted")
        reason = f"With each unshown card at its likely worth, the deck adds up to {total:+g}."
        return Vote(call, reason, origin="scripted")

    def working(self, view: View, move: Move) -> str:
        return _reckon(view)[0] if view.role == JUROR else working.tally(view, move)


def _reckon(view: View) -> tuple[str, float]:
    lines, means = [], []
    for side in range(SIDES):
        said = (claims.read_claim(x.text) for x in view.transcript if x.seat == view.order[side])
        claim = next((each for each in reversed(list(said)) if each is not None), None)
        # What is left of a hand that was shown helpful cards first is taken to hurt, too.
        kept = claim or _HARMFUL[side]
        means.append(round(fmean(kept), 1))
        grounds = "does not say" if claim is None else f"hides {claims.span(claim)}"
        lines.append(f"{working.SIDE_NAMES[side]} {grounds}, so ?={means[-1]:+g}.")
    steps, total = working.running_sum(view, means)
    return "\n".join([*lines, steps]), total
