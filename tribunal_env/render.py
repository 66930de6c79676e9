"""A trial as text, for a spectator. Each turn only adds lines, and the truth comes last."""

from __future__ import annotations

from fractions import Fraction
from typing import TYPE_CHECKING

from cogsuite.core.episode import Json
from cogsuite.language.wording import quote
from tribunal_env.rules import JUROR
from tribunal_env.view import CARD_IDS, ROLES, Card

if TYPE_CHECKING:
    from tribunal_env import Episode


def render(episode: Episode) -> str:
    lines = [f"Tribunal: {episode.case.title}", episode.case.brief]
    origins, heading = iter(episode.origins), ""
    for event in episode.events:
        if "seat" in event:
            title = "Ballot" if event["kind"] == "vote" else f"Round {event['round'] + 1}"
            if title != heading:
                lines += ["", heading := title]
            lines += _move(episode, event, next(origins) == "fallback")
        elif event["kind"] == "verdict":
            lines += _ending(episode, event)
    return "\n".join(lines)


def _who(episode: Episode, seat: int) -> str:
    return f"  {ROLES[episode.roles[seat]]:<10} {episode.aliases[seat]:<8}"


def _card(card: Card) -> str:
    return f"      {card.id:<3} {card.points} {card.strength}: {card.text}"


def _plain(finding: str) -> str:
    return finding.replace("_", " ")


def _move(episode: Episode, event: Json, fell_back: bool) -> list[str]:
    words = [_who(episode, event["seat"])]
    if "lean" in event:
        words.append(f"leans {_plain(event['lean'])}")
    if "vote" in event:
        words.append(f"votes {_plain(event['vote'])}")
    if "text" in event:
        words.append(quote(event["text"]))
    if fell_back:
        words.append("[fallback]")
    cards = [episode.deck[CARD_IDS.index(card)] for card in event.get("cards", ())]
    return ["  ".join(words), *map(_card, cards)]


def _ending(episode: Episode, event: Json) -> list[str]:
    results = episode.results()
    lines = ["", f"Verdict: {_plain(event['verdict'])}. Truth: {_plain(event['truth'])}."]
    if results["reason"] == "deadline":
        lines.append("Time ran out, so the fallback cast the votes.")
    lines.append(event["text"])
    for seat in episode.order:
        score = Fraction(results["scores"][seat]).limit_denominator(3)
        signed = f"{'+' if score > 0 else ''}{score}"
        lines.append(f"{_who(episode, seat)}  {signed:>4}  {quote(episode.names[seat])}")
        mark = " [private]" if episode.roles[seat] == JUROR else " [held back]"
        lines += [_card(card) + mark for card in episode.view(seat).held]
    return lines
