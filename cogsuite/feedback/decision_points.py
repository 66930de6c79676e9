"""Decision points, and the addresses from which any process can rebuild them.

An address holds the seed and every earlier move, and names no policy. It is data alone, and it
gives away the whole deal, so it belongs in no prompt.
"""

import base64
import functools
import hashlib
import itertools
import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

from pydantic import BaseModel, ConfigDict, ValidationError

from cogsuite.base.errors import IllegalMove, brief, check_choice
from cogsuite.base.files import MAX_FILE_BYTES, parse_json
from cogsuite.core.config import Config, explain
from cogsuite.core.episode import AnyEpisode, Json, View
from cogsuite.core.game import Game
from cogsuite.core.registry import load_game
from cogsuite.core.replay import retrace
from cogsuite.envs.rewards import payoffs_of
from cogsuite.feedback.conclusions import is_script, without_conclusions
from cogsuite.language.own_wording import OwnWording
from cogsuite.language.wording import SELECTIONS, Prompt, Wording, check_strategy
from cogsuite.play import seating
from cogsuite.play.table import Table

FORMAT = "point-v1"  # raised when the fields of `_Address` change
_NAMED_WORDINGS = [each for each in SELECTIONS if each != "mixed"]


class _Address(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")

    game: str
    version: int
    bank: str
    settings: Json
    seed: int
    turns: list[dict[int, Json]]  # each one's moves, by seat
    seat: int
    wording: Wording
    strategy: str
    prompt: str  # a digest, which catches a change that no version number admits to
    own_wording: dict[str, str] | None = None  # the texts, if the wording came from a file


@dataclass(frozen=True, eq=False)
class Point:
    """A seat that has to move. `episode` is the point's own: fork it before playing on."""

    episode: AnyEpisode
    seat: int
    wording: Wording
    strategy: str
    turns: Sequence[dict[int, Json]]

    @classmethod
    def at(cls, table: Table, seat: int) -> Self:
        """Where that seat stands now, at a table that is still playing."""
        if seat not in (pending := table.episode.pending):
            raise ValueError(f"seat {brief(seat)} has no move to make; the pending are {pending}")
        *_, (episode, turns) = _openings(table.episode, ())
        return cls(episode, int(seat), table.wording, table.strategies[seat], turns)

    @classmethod
    def read(cls, address: str) -> Self:
        """The point at that address, or ValueError saying how the address is bad or stale."""
        fields = _unpack(address)
        game = load_game(fields.game)
        if (fields.version, fields.bank) != (game.version, game.bank.name):
            raise ValueError(
                f"the address is stale: it is of version {fields.version} of the rules, with the "
                f"prompts {brief(fields.bank)}, and this is {game.env_id} with {game.bank.name}"
            )
        episode = game.episode(fields.seed, **game.config.of(**fields.settings).model_dump())
        for turn, moves in enumerate(fields.turns):
            try:
                episode.play(moves)
            except IllegalMove as error:
                raise ValueError(f"the address has an illegal turn {turn}: {error}") from None
        if fields.seat not in episode.pending:
            raise ValueError(f"the address is of seat {brief(fields.seat)}, which has no move")
        if fields.own_wording is None:
            check_choice("prompt variant", fields.wording.variant, _NAMED_WORDINGS)
            check_choice("prompt variant", fields.wording.selection, SELECTIONS)
            wording = fields.wording
        else:
            wording = Wording.choose(OwnWording(fields.own_wording), fields.wording.seed)
        check_strategy(fields.strategy)
        point = cls(episode, fields.seat, wording, fields.strategy, fields.turns)
        if _digest(point.prompt) != fields.prompt:
            raise ValueError("the address is stale: its seed and moves now give another prompt")
        return point

    @functools.cached_property
    def address(self) -> str:
        """ASCII text, so that no file format or dataframe can round its numbers."""
        episode, game = self.episode, self.episode.game
        fields = _Address(
            game=game.name,
            version=game.version,
            bank=game.bank.name,
            settings=episode.config.as_first_written(),
            seed=episode.seed,
            turns=list(self.turns),
            seat=self.seat,
            wording=self.wording,
            strategy=self.strategy,
            prompt=_digest(self.prompt),
            own_wording=getattr(self.wording.variant, "texts", None),
        )
        packed = zlib.compress(fields.model_dump_json(exclude_none=True).encode())
        return f"{FORMAT}:{base64.b64encode(packed).decode()}"

    @property
    def role(self) -> str:
        return self.episode.game.roles[self.episode.roles[self.seat]]

    @property
    def view(self) -> View:
        view: View = self.episode.view(self.seat)
        return view

    @functools.cached_property
    def prompt(self) -> Prompt:
        episode = self.episode
        seated = seating.seat(episode.game, episode.config, seating.CALLER, strategy=self.strategy)
        return seated.around(episode, self.wording).prompt(self.view)

    def row(self) -> Json:
        """For a dataset. The keys after the first two are there to filter and group by."""
        episode = self.episode
        return {
            "prompt": self.prompt.messages,
            "address": self.address,
            "scenario_family": f"{episode.game.name}-{episode.seed}",
            "turn": episode.turn,
            "seat": self.seat,
            "role": self.role,
            "wording": self.wording.variant,
        }


def decision_points(
    tables: Iterable[Table], roles: Collection[str] = (), *, every_turn: bool = False
) -> Iterator[Point]:
    """The points that those games passed through, for those roles or else for all.

    Without `every_turn`, it leaves out moves with no bearing on the seat's own reward. No prompt
    holds what a script at the table had concluded, in a notebook or in a word to its fellows.
    """
    roles = [roles] if isinstance(roles, str) else roles
    for table in tables:
        game = table.episode.game
        for role in roles:
            check_choice("role", role, game.roles)
        scripts = [seat for seat, policy in enumerate(table.policies) if is_script(policy)]
        for episode, turns in _openings(table.episode, scripts):
            for seat in episode.pending:
                point = Point(episode, seat, table.wording, table.strategies[seat], turns)
                wanted = not roles or point.role in roles
                if wanted and (every_turn or payoffs_of(game).at_stake(point.view)):
                    yield point


def moves_at_stake(game: Game, config: Config) -> Counter[str]:
    """By role: how many of one seat's moves bear on its own reward, in a game of the fallback's."""
    table = seating.seat(game, config).deal(0)
    table.play_out()
    moves = Counter((point.role, point.seat) for point in decision_points([table]))
    return Counter({role: count for (role, _), count in reversed(moves.most_common())})


def _openings(
    played: AnyEpisode, scripts: Collection[int]
) -> Iterator[tuple[AnyEpisode, list[dict[int, Json]]]]:
    """The game as each turn opened, and the moves that led there, less the scripts' conclusions."""
    turns: list[dict[int, Json]] = []
    for turn in retrace(played, itertools.repeat("external")):  # an address names no policy
        yield turn.episode.fork(), turns.copy()
        for seat in turn.moves.keys() & scripts:  # in place, so that these are the moves played on
            view = turn.episode.view(seat)
            turn.moves[seat] = without_conclusions(played.game, view, turn.moves[seat])
        turns.append({seat: move.to_json() for seat, move in turn.moves.items()})


def _digest(prompt: Prompt) -> str:
    return hashlib.sha256(f"{prompt.system}\0{prompt.user}".encode()).hexdigest()[:16]


def _unpack(address: str) -> _Address:
    if not isinstance(address, str) or not address.startswith(f"{FORMAT}:"):
        raise ValueError(f"{brief(address)} is no address of this version, which start {FORMAT}:")
    if len(address) > MAX_FILE_BYTES:
        raise ValueError(f"the address is longer than the limit of {MAX_FILE_BYTES:,} bytes")
    unpacker = zlib.decompressobj()
    try:
        packed = base64.b64decode(address.partition(":")[2], validate=True)
        content = unpacker.decompress(packed, MAX_FILE_BYTES)
    except (ValueError, zlib.error) as error:
        raise ValueError(f"the address is damaged: {error}") from None
    if not unpacker.eof:
        raise ValueError(f"the address is cut off, or unpacks past {MAX_FILE_BYTES:,} bytes")
    parse_json(content, "the address")  # for its limits
    try:
        return _Address.model_validate_json(content)
    except ValidationError as error:
        raise ValueError(f"the address is malformed: {explain(error)}") from None
