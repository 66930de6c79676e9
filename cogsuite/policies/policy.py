"""What can sit in a seat."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, TypeAlias, runtime_checkable

import numpy as np

from cogsuite.core.config import Config
from cogsuite.core.episode import Json, Move, Origin
from cogsuite.core.game import Game
from cogsuite.kernels import Array
from cogsuite.language.wording import Prompt, Wording
from cogsuite.policies.randomness import sample_chances, sample_masked

Reply: TypeAlias = Move | Mapping[str, Any] | str
DECLINED = "the model declined to answer"


class Player:
    """What both kinds of policy have."""

    origin: Origin = "scripted"
    default_episodes: int | None = None  # a slow policy asks to be scored on fewer games
    given_name = ""  # the name that it was loaded by, less any password
    imported_as = ""  # the same, if that was `module:callable`

    def digests(self) -> Sequence[str]:
        """Of any files or weights that it plays from, so that a run notices when they change."""
        return ()


class Policy(Player, ABC):
    """A player that turns a view into a move. It answers at once, in the caller's thread.

    `luck` is a number below 2**63 for any random choice. It follows from the seed, the seat and
    the turn, so a policy plays a game the same way alone, in a batch or in a fork. The seed can
    be worked out from it, so it is a secret of the game: pass it to no model or remote player.
    """

    @abstractmethod
    def move(self, view: Any, luck: int) -> Reply:
        """A `Move`, its JSON object, or the text of a reply."""

    def respond(self, view: Any, luck: int, wording: Wording) -> "Answer":
        """What a table calls. A policy that speaks may suit its words to the table's wording."""
        return Answer(self.move(view, luck))

    def working(self, view: Any, move: Any) -> str:
        """The steps that led to that move of its own, or "" if it has none to show."""
        return str(getattr(move, "notes", ""))


class NumericPolicy(Policy):
    """Chooses for many seats at once from their view records, and so can play in a batch."""

    def __init__(self, game: Game, config: Config) -> None:
        self.game, self.config = game, config
        self.encoding = game.encoding(config)

    @abstractmethod
    def act(self, views: Array, luck: Array) -> Array:
        """One action for each view."""

    def observe(self, views: Array) -> dict[str, Array]:
        """Those views as an env would give them: observations and action masks."""
        observed = self.encoding.empty(len(views))
        self.game.kernels.encode(views, *observed.values())
        return observed

    def move(self, view: Any, luck: int) -> Reply:
        action = self.encoding.checked(self.act(view.numbers, np.array([luck])), (1,))
        return self.game.decode(view, self.game.legalise(view, action[0]))


class MixingPolicy(NumericPolicy):
    """Gives its chances, which a seat samples from its luck and a solver reads exactly."""

    mixes = True  # if not, each head has one choice whose chance is 1

    @abstractmethod
    def chances(self, views: Array) -> Array:
        """Laid out like the action mask. Each head's add up to 1, and heads draw independently."""

    def act(self, views: Array, luck: Array) -> Array:
        chances = np.ascontiguousarray(self.chances(views), np.float64)
        self.encoding.check_chances(chances, len(views))
        actions = np.empty((len(views), len(self.encoding.heads)), np.int8)
        sample_chances(chances, self.encoding.nvec, luck, actions)
        return actions


class Question(NamedTuple):
    """What an `AsyncPolicy` is asked."""

    view: Any
    prompt: Prompt  # on a retry it ends with the reason
    luck: int
    deadline: float  # by `time.monotonic()`
    evidence: Json  # filled in as the call goes, so that one cut short keeps its request


@dataclass(slots=True)
class Answer:
    """A reply, or why there is none."""

    reply: Reply | None = None
    failure: str = ""  # the cause, if there is no reply
    retry_after: float | None = 0.0  # seconds, if the server names some; None if no retry can help
    input_tokens: int | None = None
    output_tokens: int | None = None
    cut_off: bool = False  # whether the reply ran into its limit of tokens
    timed_out: bool = False
    partly_read: bool = False  # whether the server seems to have cut the prompt
    thinking: str = ""  # what the provider gave apart from the reply

    @property
    def is_paid(self) -> bool:
        """Whether the model answered, if only to decline. Otherwise the call has failed."""
        return self.reply is not None or self.failure == DECLINED


class AsyncPolicy(Player, ABC):
    """Answers in its own time, as a model does. A turn asks all of these at once."""

    origin: Origin = "model"
    seconds: float | None = None  # its time for a turn, if not the table's

    @abstractmethod
    async def answer(self, question: Question) -> Answer:
        """Reports a failure in the answer. It is cancelled when the turn's time runs out."""


AnyPolicy: TypeAlias = Policy | AsyncPolicy


def made_of(policy: Player) -> object:
    """The function or the class that decides its moves."""
    return policy.function if isinstance(policy, FunctionPolicy) else type(policy)


def name_of(policy: AnyPolicy) -> str:
    """For results. One that was passed as an object goes by its function's or its class's name."""
    return policy.given_name or getattr(made_of(policy), "__name__", "a function")


@runtime_checkable
class Attentive(Protocol):
    """A policy that plays better for knowing who else is at the table."""

    stated: bool  # whether it knows already, in which case `told` changes nothing

    def told(self, by_role: Sequence[AnyPolicy]) -> NumericPolicy:
        """Itself as it would play at that table. It is not changed."""


class FunctionPolicy(Policy):
    """A user's function from a view to a move, its JSON object or a reply's text."""

    origin = "external"

    def __init__(self, function: Callable[[Any], Reply]) -> None:
        self.function = function

    def move(self, view: Any, luck: int) -> Reply:
        return self.function(view)


class Baseline(NumericPolicy):
    """A scripted policy. Its kernel chooses, and its function adds the words to that choice."""

    def __init__(
        self,
        choose: Callable[[Array, Array], None],
        function: Callable[[Any], Move],
        game: Game,
        config: Config,
        working: Callable[[Any, Any], str] | None = None,
    ) -> None:
        super().__init__(game, config)
        self.choose, self.function, self._working = choose, function, working

    def working(self, view: Any, move: Any) -> str:
        return self._working(view, move) if self._working else ""

    def act(self, views: Array, luck: Array) -> Array:
        actions = np.zeros((len(views), len(self.encoding.heads)), np.int8)
        self.choose(views, actions)
        return actions

    def move(self, view: Any, luck: int) -> Reply:
        return self.function(view)


class RandomPolicy(MixingPolicy):
    def chances(self, views: Array) -> Array:
        return self.encoding.normalised(self.observe(views)["action_mask"])

    def act(self, views: Array, luck: Array) -> Array:
        actions = np.empty((len(views), len(self.encoding.heads)), np.int8)
        sample_masked(self.observe(views)["action_mask"], self.encoding.nvec, luck, actions)
        return actions
