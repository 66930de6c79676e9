"""A replay rebuilds its game, and one that was altered is refused with the place."""

import copy
import json
import random
from collections.abc import Iterator
from typing import Any, TypeAlias

import pytest

from cogsuite.base.files import to_json
from cogsuite.core.episode import Json
from cogsuite.core.game import Game
from cogsuite.core.replay import verify
from cogsuite.policies.names import make_policy
from cogsuite.policies.policy import Policy
from cogsuite.testing.checks import Checks
from cogsuite.testing.drivers import each_turn, played

Place: TypeAlias = tuple[str | int, ...]
AWKWARD_LETTERS = 'a \n\r\t"\x00\x1c\x85\xa0\u2028\u3000\ud800\u2705\U0001f620'


def altered(replay: Json, path: Place, value: object) -> Json:
    replay = copy.deepcopy(replay)
    inner: Any = replay
    for key in path[:-1]:
        inner = inner[key]
    inner[path[-1]] = value
    return replay


def _leaves(value: Any, path: Place) -> Iterator[tuple[Place, Any]]:
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from _leaves(value[key], (*path, key))
    else:
        yield path, value


def _awkward_texts() -> Iterator[str]:
    """Short, and repeated so that the cut at each limit falls on every kind of character."""
    rng = random.Random(0)
    mixtures = ["".join(rng.choices(AWKWARD_LETTERS, k=rng.randint(2, 5))) for _ in range(15)]
    for text in ("", *AWKWARD_LETTERS, *mixtures):
        yield from (text, text * 400)


class ReplayChecks(Checks):
    def fill_text(self, move: Any, text: str) -> None:
        """Puts the text into each field of the move that takes any words."""
        if hasattr(move, "notes"):
            move.notes = text

    def test_a_replay_rebuilds_its_game_under_either_ending(self, game: Game) -> None:
        for variant in game.config.variants:
            for episode in map(game.episode.fork, each_turn(game, "random", variant=variant)):
                whole = episode.done
                assert episode.view(0).turn >= 0, "the view record's turn needs a wider type"
                for _ in range(2):  # as it stands, and then cut short
                    replay = json.loads(json.dumps(episode.replay()))
                    assert verify(replay).replay() == replay
                    episode.cut_short()
                assert episode.reason == ("complete" if whole else "deadline")

    def test_any_speech_and_notes_survive_the_file(self, game: Game) -> None:
        baseline = make_policy(game.fallback, game, game.config.of())
        assert isinstance(baseline, Policy)
        for text in _awkward_texts():
            episode = game.episode(1)
            while episode.pending:
                moves: Any = {s: baseline.move(episode.view(s), 0) for s in episode.pending}
                for move in moves.values():
                    self.fill_text(move, text)
                episode.play(moves)
            for notebooks in (True, False):
                file = to_json(episode.replay(notebooks=notebooks)).encode()
                assert verify(json.loads(file)).results() == episode.results(), ascii(text[:5])

    @pytest.mark.parametrize("part", ["names", "results", "scenario"])
    def test_any_change_to_what_follows_from_the_moves_is_refused_with_its_place(
        self, game: Game, part: str
    ) -> None:
        replay = played(game).replay()
        for path, value in _leaves(replay[part], (part,)):
            if path[:2] != ("results", "names"):
                place = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in path)
                other = value + 1 if isinstance(value, int | float) else f"{value}x"
                with pytest.raises(ValueError, match="the replay has") as refusal:
                    verify(altered(replay, path, other))
                assert str(refusal.value).startswith(f"{place[1:]}:")

    @pytest.mark.parametrize("junk", [[[]], {"a": 1}, float("nan"), 10**30], ids=str)
    def test_junk_in_an_event_is_refused_and_never_crashes(self, game: Game, junk: object) -> None:
        replay = played(game, "random").replay()
        indices = range(len(replay["events"]))
        each_kind = {event["kind"]: index for index, event in enumerate(replay["events"])}
        for index in {*indices[:8], *indices[-3:], *each_kind.values()}:
            for key in replay["events"][index]:
                with pytest.raises(ValueError, match=r"^events\["):
                    verify(altered(replay, ("events", index, key), junk))
