"""What the original's server and manifest fix for Chorus."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from chorus_env.metric import MAX_BARS, STEPS
from chorus_env.rules import MIN_BARS, SEATS
from chorus_env.view import MODE_NAMES, ROOT_NAMES, VOICE_NAMES, View
from cogsuite.core.episode import Json
from cogsuite.core.hosting import Hosting

_BY_SEAT = Field(min_length=SEATS, max_length=SEATS)
_Part = Annotated[float, Field(ge=0, le=1)]


class Results(BaseModel, extra="forbid"):
    names: Annotated[list[str], _BY_SEAT]
    scores: Annotated[list[Annotated[float, Field(ge=-100, le=100)]], _BY_SEAT]
    voices: Annotated[list[Literal["Bass", "Tenor", "Alto", "Soprano"]], _BY_SEAT]
    onsets: Annotated[list[Annotated[int, Field(ge=0, le=MAX_BARS * STEPS)]], _BY_SEAT]
    piece: float = Field(ge=0, le=100)
    consonance: _Part
    leading: _Part
    rhythm: _Part
    novelty: _Part
    key: str
    bpm: int
    bars: int = Field(ge=0, le=MAX_BARS)
    maxBars: int = Field(ge=MIN_BARS, le=MAX_BARS)
    reason: Literal["complete", "deadline"]


def _welcome(view: View) -> Json:
    return {
        "voice": VOICE_NAMES[view.voice],
        "base": view.base,
        "bars": view.bars,
        "steps": STEPS,
        "key": ROOT_NAMES[view.root],
        "mode": MODE_NAMES[view.mode],
        "bpm": view.bpm,
    }


def _public_table(table: Json, running: bool) -> Json:
    blanked = {"notes": "", "score": None} if running else {"notes": ""}
    table = table | {"seats": [seat | blanked for seat in table["seats"]]}
    if running:
        table["credits"] = None
        table["history"] = [entry | {"credits": None} for entry in table["history"]]
    return table


HOSTING = Hosting(
    description="Four voices write one piece, each paid what the piece would lose without it.",
    tags=("cooperation", "credit-assignment", "language", "multi-agent", "music", "turn-based"),
    results=Results,
    # The sidecar allows a seat 30 requests a minute.
    defaults={"minTurnSpacingMs": 20_000, "turnResponseTimeoutSeconds": 70},
    unhosted=("dense", "reward"),
    certification={"seed": 5, "bars": 6},
    welcome=_welcome,
    ask=("turn", "view"),
    answer="decision",
    second_chances=False,
    silence_registers=True,
    baseline_aliases={"drone": "pedal"},
    final_keys=("scores", "voices", "piece", "bars", "reason"),
    public_table=_public_table,
)
