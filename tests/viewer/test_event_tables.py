"""The manual's tables of a replay's events."""

import re

from tests.support import ROOT, played
from tests.testing import relay
from tests.viewer.pages import talkative

MANUAL = (ROOT / "docs/viewer.md").read_text("utf-8")


def section(heading):
    return MANUAL.partition(f"### {heading}\n")[2].partition("\n#")[0]


def quoted(text):
    return set(re.findall(r"`(\w+)`", text))


def test_a_games_table_has_every_kind_of_event_with_just_its_keys(game):
    rows = re.findall(r"^\| `(\w+)` \|(.*?)\|(.*?)\|", section(f"{game.title}'s events"), re.M)
    listed = {kind: (quoted(always), quoted(always + more)) for kind, always, more in rows}

    episodes = [played(game), played(game, "random"), talkative(game.name, lambda *_: "So.")]
    episodes.append(talkative(game.name, lambda seat, turn, key: "So." * (key == "argument")))
    episodes.append(played(game, turns=1))
    episodes[-1].cut_short()
    found = {}
    for event in (event for episode in episodes for event in episode.replay()["events"]):
        keys = event.keys() - {"kind"}
        always, ever = found.get(event["kind"], (keys, keys))
        found[event["kind"]] = always & keys, ever | keys
    assert listed == found


def test_a_card_has_the_keys_that_the_manual_gives():
    card = talkative("tribunal", lambda *_: "So.").replay()["scenario"]["deck"][0]
    assert quoted(section("Tribunal's events").partition("each with its")[2]) == card.keys()


def test_the_usual_log_has_what_the_manual_says():
    events = played(relay.GAME).events
    move = next(event for event in events if event["kind"] == "move")
    words = {events[0]["kind"], events[-1]["kind"], "move", *move}
    assert quoted(section("A new game's events")) <= words
