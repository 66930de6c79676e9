"""The originals' table state: a trial as spectators get it, whispers and notebooks included."""

from cogsuite.core.episode import Json
from tribunal_env.rules import JUROR, JURORS, SEATS, SIDES
from tribunal_env.view import ROLES, View, counts, strengths


def table_state(view: View, events: list[Json], results: Json, scenario: Json) -> Json:
    """`view` may be any seat's, since only its public part is read."""
    public, done, jury = view.to_json(), view.phase == "done", view.order[SIDES:]
    (guilt, innocence), (guilt_cards, innocence_cards) = strengths(view.record), counts(view.record)
    return {
        "case": public["case"],
        "seats": [
            _seat(view, seat, events, results) | _private(view, seat, scenario)
            for seat in range(SEATS)
        ],
        "roleSeat": {"prosecutor": view.order[0], "defender": view.order[1], "jurors": list(jury)},
        "record": public["record"],
        "transcript": public["transcript"],
        "whispers": [
            {
                "round": event["round"],
                "juror": jury.index(event["seat"]),
                "seat": event["seat"],
                "name": view.aliases[event["seat"]],
                "text": event.get("text", ""),
                "lean": event["lean"],
            }
            for event in events
            if event["kind"] == "whisper"
        ],
        "tally": {
            "guilt": guilt,
            "innocence": innocence,
            "guiltCards": guilt_cards,
            "innocenceCards": innocence_cards,
        },
        "round": view.turn,
        "rounds": view.rounds,
        "roundsPlayed": view.turn,
        "phase": view.phase,
        "votes": [results["votes"][seat] for seat in jury] if done else [None] * JURORS,
        "sealed": not done,
        "verdict": results["verdict"],
        "truth": results["truth"],
        "culprit": scenario["culprit"] if done else "",
        "correctJurors": results["correctJurors"] if done else -1,
        "gameDone": done,
        "reason": view.reason,
    }


def _private(view: View, seat: int, scenario: Json) -> Json:
    """The key that a juror's seat gains in a trial with private cards."""
    if not view.private_cards or (place := view.order.index(seat)) < SIDES:
        return {}
    return {"privateCards": [card for card in scenario["deck"] if card["holder"] == place]}


def _seat(view: View, seat: int, events: list[Json], results: Json) -> Json:
    place = view.order.index(seat)
    role = min(place, JUROR)
    dealt, shown = (0, 0) if role == JUROR else (view.dealt[role], view.shown[role])
    moves = {(each["kind"], each["round"]): each for each in events if each.get("seat") == seat}
    latest = next(reversed(moves.values()), {})
    return {
        "name": view.aliases[seat],
        "role": ROLES[role],
        "roleId": role,
        "juryIndex": max(place - SIDES, -1),
        "score": results["scores"][seat],
        "handCount": dealt,
        "held": dealt - shown,
        "introduced": shown,
        # These two hold the open round's speech, and a turn is only ever seen whole.
        "argument": "",
        "whisper": "",
        "lean": moves.get(("whisper", min(view.turn, view.rounds - 1)), {}).get("lean", ""),
        "vote": results["votes"][seat] or None,
        "voteReason": moves.get(("vote", view.rounds), {}).get("text", ""),
        "notes": latest.get("notes", ""),
        "pending": view.phase == "argument" or (view.phase == "ballot" and role == JUROR),
        "scripted": latest.get("scripted", False),
    }
