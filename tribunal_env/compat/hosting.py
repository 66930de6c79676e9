"""What the original's server and manifest fix for Tribunal."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from cogsuite.core.episode import Json
from cogsuite.core.hosting import Hosting
from tribunal_env.case import CARDS
from tribunal_env.rules import JURORS, MAX_ROUNDS, MIN_ROUNDS, SEATS
from tribunal_env.view import ROLES

_BY_SEAT = Field(min_length=SEATS, max_length=SEATS)


class Results(BaseModel, extra="forbid"):
    names: Annotated[list[str], _BY_SEAT]
    scores: Annotated[list[Annotated[float, Field(ge=-1, le=1)]], _BY_SEAT]
    roles: Annotated[list[Literal["Prosecutor", "Defender", "Juror"]], _BY_SEAT]
    votes: Annotated[list[Literal["", "guilty", "not_guilty"]], _BY_SEAT]
    verdict: Literal["guilty", "not_guilty"]
    truth: Literal["guilty", "not_guilty"]
    correctJurors: int = Field(ge=0, le=JURORS)
    rounds: int = Field(ge=0, le=MAX_ROUNDS)
    maxRounds: int = Field(ge=MIN_ROUNDS, le=MAX_ROUNDS)
    cardsIntroduced: int = Field(ge=0, le=CARDS)
    cardsHeld: int = Field(ge=0, le=CARDS)
    reason: Literal["complete", "deadline"]


def _public_table(table: Json, running: bool) -> Json:
    blanked = {"notes": "", "lean": ""} if running else {"notes": ""}
    seats = [seat | blanked for seat in table["seats"]]
    if running:
        seats = [seat | {"privateCards": []} if "privateCards" in seat else seat for seat in seats]
    return table | {"seats": seats, "whispers": [] if running else table["whispers"]}


HOSTING = Hosting(
    description="Two advocates, paid to win, choose what evidence to show three jurors, paid to "
    "be right.",
    tags=("courtroom", "debate", "hidden-information", "language", "multi-agent", "turn-based"),
    results=Results,
    defaults={"llmTimeoutSeconds": 45},
    certification={"seed": 11, "rounds": 2},
    protocol_version=2,
    welcome=lambda view: {"role": ROLES[view.role], "rounds": view.rounds},
    final_keys=(
        *("scores", "roles", "votes", "verdict"),
        *("truth", "correctJurors", "rounds", "reason"),
    ),
    public_table=_public_table,
    trace_moment=lambda view: {"round": view.turn, "phase": view.phase},
)
