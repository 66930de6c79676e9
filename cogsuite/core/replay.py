"""Reading a replay, and checking it by playing it again from its seed."""

import math
import zlib
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from cogsuite.base.errors import IllegalMove, brief
from cogsuite.base.files import MAX_FILE_BYTES, parse_json, read_bytes
from cogsuite.base.seeds import check_seed
from cogsuite.core.config import explain
from cogsuite.core.episode import AnyEpisode, Json, Move, Origin
from cogsuite.core.event_log import move_places, without_prefixes
from cogsuite.core.registry import load_game
from cogsuite.language.text import trim

TOLERANCE = 1e-4  # the originals' own, for scores in a replay


class Replay(BaseModel):
    model_config = ConfigDict(strict=True)

    protocol: str = Field(pattern=r"^[\w-]+\.replay\.v1$")
    names: list[str]
    policyNames: list[str]
    config: Json
    events: list[Json] = Field(min_length=1)
    results: Json
    scenario: Json | None = None  # the originals write neither of these
    origins: list[Origin] | None = None


class LoggedTurn(NamedTuple):
    episode: AnyEpisode  # as the turn opens; it is played on, so fork it to keep it
    moves: dict[int, Move]  # empty if the game was cut short here, or has got no further
    last_event: int = -1  # where the log has the last of those moves


def read_replay(path: Path) -> AnyEpisode:
    """The verified episode of a replay file."""
    return load_replay(read_bytes(path), path)


def load_replay(content: bytes, name: object) -> AnyEpisode:
    """The Coworld platform may store a replay compressed, under the same name."""
    if content.startswith((b"\x1f\x8b", b"\x78")):
        unpacker = zlib.decompressobj(zlib.MAX_WBITS + 32)  # gzip or zlib
        try:
            content = unpacker.decompress(content, MAX_FILE_BYTES + 1)
        except zlib.error as error:
            raise ValueError(f"{name} is not JSON, and does not unpack: {error}") from None
        if len(content) > MAX_FILE_BYTES:
            raise ValueError(f"{name} unpacks to more than the limit of {MAX_FILE_BYTES:,} bytes")
        if not unpacker.eof:
            raise ValueError(f"{name} is not JSON, and does not unpack: it is cut off")
    return verify(parse_json(content, name))


def check_shape(replay: Any) -> Replay:
    try:
        return Replay.model_validate(replay)
    except ValidationError as error:
        raise ValueError(f"not a replay: {explain(error)}") from None


def verify(replay: Any) -> AnyEpisode:
    """The episode that the replay records, or ValueError naming the first disagreement.

    A replay by the originals passes too, and the episode's `replay()` is then its upgrade.
    """
    file = check_shape(replay)
    game = load_game(file.protocol.partition(".")[0])
    settings = {key: file.config[key] for key in game.config.model_fields if key in file.config}
    seed = check_seed(file.config.get("seed", 0))
    episode = game.episode(seed, names=file.policyNames, **settings)
    moves = move_places(file.events, file.origins or ())
    cut_short = file.events[-1].get("text") == "deadline" and len(file.events) - 1 not in moves
    for _ in _play_log(episode, file.events, moves, file.origins or (), cut_short):
        pass

    rebuilt = episode.replay()
    if all(without_prefixes(event).keys() == event.keys() for event in file.events):
        rebuilt["events"] = [*map(without_prefixes, rebuilt["events"])]
    if file.scenario is None:
        for theirs, ours in zip(file.events, rebuilt["events"], strict=False):
            if episode.own_prose(ours) and "text" in theirs:
                ours["text"] = theirs["text"]
    for key in rebuilt["config"].keys() & file.config.keys():
        _compare(f"config.{key}", file.config[key], rebuilt["config"][key])
    for key in ("names", "events", "results", "scenario", "origins"):
        if getattr(file, key) is not None:
            _compare(key, getattr(file, key), rebuilt[key])
    return episode


def retrace(played: AnyEpisode, origins: Iterable[Origin] | None = None) -> Iterator[LoggedTurn]:
    """Each turn that a game has opened, played again from its seed."""
    episode = played.game.episode(played.seed, **played.config.model_dump())
    origins = played.origins if origins is None else origins
    cut_short = played.reason == "deadline"
    return _play_log(episode, played.events, played.move_places(), origins, cut_short)


def _play_log(
    episode: AnyEpisode,
    events: list[Json],
    places: list[int],
    origins: Iterable[Origin],
    cut_short: bool,
) -> Iterator[LoggedTurn]:
    logged = iter([(index, events[index]) for index in places])
    origins = iter(origins)
    while episode.pending:
        if cut_short and _deadline_fell(episode, len(events)):
            yield LoggedTurn(episode, {})
            episode.cut_short()
            return
        moves = {}
        for seat, (index, event) in zip(episode.pending, logged, strict=False):
            try:
                moves[seat] = episode.check(seat, episode.logged_move(seat, event))
            except IllegalMove as error:
                raise ValueError(
                    f"events[{index}] is no legal move of seat {seat}: {error}"
                ) from None
            moves[seat].origin = next(origins, "scripted" if event.get("scripted") else "external")
        if len(moves) < len(episode.pending):
            yield LoggedTurn(episode, {})
            return
        yield LoggedTurn(episode, moves, index)
        episode.play(moves)


def _deadline_fell(episode: AnyEpisode, logged_events: int) -> bool:
    """A deadline may log moves of its own, so only the log's length tells when it fell."""
    ended = episode.fork()
    ended.cut_short()
    return len(ended.events) >= logged_events


def _compare(where: str, found: Any, expected: Any) -> None:
    if isinstance(found, dict) and isinstance(expected, dict):
        for key in {**expected, **found}:
            _compare(f"{where}.{brief(key)[1:-1]}", found.get(key), expected.get(key))
    elif isinstance(found, list) and isinstance(expected, list):
        for index, pair in enumerate(zip_longest(found, expected)):
            _compare(f"{where}[{index}]", *pair)
    elif not _same(found, expected):
        file, rules = ("nothing" if each is None else brief(each) for each in (found, expected))
        raise ValueError(f"{where}: the replay has {file}, but the seed and moves give {rules}")


def _same(found: Any, expected: Any) -> bool:
    if isinstance(expected, float) and type(found) in (int, float):
        return abs(found) < 1e9 and math.isclose(found, expected, abs_tol=TOLERANCE)
    if isinstance(expected, str) and isinstance(found, str):
        return trim(found) == trim(expected)  # a line cut at its limit may end in a space
    return type(found) is type(expected) and bool(found == expected)
