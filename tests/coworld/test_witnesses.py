"""A hosted Tribunal whose jurors have private cards."""

import json
import re

import pytest

from tests.coworld.harness import ANY_MOVE, REGISTER, Hosted, Program, answering, config_of, until
from tribunal_env import GAME

WITNESSES = GAME.config.variants["witnesses"]


def marked(frame):
    view = frame["observation"]
    return ANY_MOVE | {"whisper": f"psst-{view['slot']}-{view['round']}", "lean": "guilty"}


def while_running(client):
    return "".join(text for text in client.texts if not json.loads(text).get("done"))


@pytest.mark.parametrize("private_cards", [1, 2])
def test_a_private_card_reaches_only_its_juror_and_a_whisper_only_the_jury(private_cards):
    with Hosted(GAME, **WITNESSES | {"private_cards": private_cards, "rounds": 2}) as hosted:
        spectator = hosted.open(hosted.url("/global"), {"type": "page"})
        greeting = REGISTER | {"history": True, "wholeViews": True}
        players = [hosted.join(s, greeting, answering(GAME, marked)) for s in range(GAME.seats)]
        episode = hosted.finish()
        for player in players:
            player.wait_closed()
        until(lambda: spectator.frames("state")[-1]["done"])

    jury = episode.order[2:]
    whispers = {f"psst-{seat}-{turn}" for seat in jury for turn in range(2)}

    def cards_in(text):
        """No advocate shows a card, so none is public."""
        named = set(re.findall(r"\bE\d+\b", text))
        return named | {card.id for card in episode.deck if json.dumps(card.text) in text}

    public = while_running(spectator)
    assert {frame["played"] for frame in spectator.frames("state")} == {0, 1, 2}
    assert (cards_in(public), "psst" in public, "privateCards" in public) == (set(), False, True)
    for seat, player in enumerate(players):
        received = "".join(player.texts)
        assert cards_in(received) == {card.id for card in episode.view(seat).hand}
        assert set(re.findall(r"psst-\d-\d", received)) == (whispers if seat in jury else set())

    last = spectator.frames("state")[-1]
    assert {whisper["text"] for whisper in last["whispers"]} == whispers
    for seat in jury:
        told = [card["id"] for card in last["seats"][seat]["privateCards"]]
        assert told == [card.id for card in episode.view(seat).hand]
        assert len(told) == private_cards


@pytest.mark.slow
def test_the_program_plays_the_variant_in_its_config_and_pays_the_jury_alike(tmp_path):
    with Program(GAME, tmp_path, config_of(GAME, seed=11, **WITNESSES)) as program:
        program.ready()
        for seat in range(GAME.seats):
            vote = "not_guilty" if seat == GAME.episode(11).order[-1] else "guilty"
            program.join(seat, REGISTER, answering(GAME, lambda _, v=vote: ANY_MOVE | {"vote": v}))
        program.finish()
    results = GAME.hosting.results.model_validate(program.read("results.json"))
    assert program.read("replay")["config"].items() >= WITNESSES.items()
    assert (results.reason, results.cardsIntroduced, results.cardsHeld) == ("complete", 0, 6)
    paid = [s for s, role in zip(results.scores, results.roles, strict=True) if role == "Juror"]
    assert paid == pytest.approx([1 / 3 if results.truth == "guilty" else -1 / 3] * 3)
