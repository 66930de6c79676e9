"""Which events of a log are moves, and how a move's fields sit beside the log's own keys."""

from collections.abc import Sequence
from typing import Any

OWN_KEYS = ("kind", "turn", "seat", "scripted")  # what the log says about every move
_PREFIX = "move."


def logged_key(field: str) -> str:
    """A field that is named like one of the log's keys is logged as, say, `move.seat`."""
    return _PREFIX + field if field in OWN_KEYS else field


def with_plain_keys(event: dict[str, Any]) -> dict[str, Any]:
    """The event with each of its move's fields under the field's own name."""
    fields = {key: event[_PREFIX + key] for key in OWN_KEYS if _PREFIX + key in event}
    return {key: value for key, value in event.items() if not key.startswith(_PREFIX)} | fields


def without_prefixes(event: dict[str, Any]) -> dict[str, Any]:
    """As files of version 0.1 hold it, where a field overwrote any key but `scripted`."""
    return with_plain_keys({key: event[key] for key in event if key != logged_key("scripted")})


def move_places(events: Sequence[dict[str, Any]], origins: Sequence[str]) -> list[int]:
    """Where the moves are. Each has an origin, and its event has a `seat`.

    If other events have a `seat` too, the moves are those that also have `scripted`.
    """
    seated = [place for place, event in enumerate(events) if "seat" in event]
    if len(seated) == len(origins):
        return seated
    return [place for place in seated if "scripted" in events[place]]
