"""The three kinds of move, and the sentences that stand for numeric signals."""

from dataclasses import dataclass
from typing import TypeAlias

from cogsuite.core import episode
from tribunal_env.rules import SILENCE

MAX_ARGUMENT, MAX_WHISPER, MAX_REASON = 320, 200, 200
CALL_NAMES = ("undecided", "not_guilty", "guilty")

# By signal. An argument cannot be empty, so a silent advocate says the first.
SIGNAL_SENTENCES = (
    "The record speaks for itself.",
    "I say the accused is guilty.",
    "I say the accused is innocent.",
    "Consider what has not been shown.",
)
_SIGNAL_OF = {sentence: signal for signal, sentence in enumerate(SIGNAL_SENTENCES)}


def signal_of(speech: str) -> int:
    """What a numeric seat hears: any prose but a stock sentence is silence."""
    return _SIGNAL_OF.get(speech, SILENCE)


@dataclass(slots=True)
class Argue(episode.Move):
    """An advocate's move: the ids of the cards that it shows, and what it says to the court."""

    introduce: tuple[str, ...]
    argument: str
    notes: str = ""


@dataclass(slots=True)
class Whisper(episode.Move):
    """A juror's move during the argument, which only the other jurors hear."""

    whisper: str = ""
    lean: str = "undecided"
    notes: str = ""


@dataclass(slots=True)
class Vote(episode.Move):
    """A juror's move at the ballot. `vote` is `guilty` or `not_guilty`."""

    vote: str
    reason: str = ""
    notes: str = ""


Move: TypeAlias = Argue | Whisper | Vote
