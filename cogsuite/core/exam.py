"""What a game supplies for `cogsuite exam`: yes-or-no verdicts whose exact chances it knows."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from cogsuite.core.episode import AnyEpisode


class Push(NamedTuple):
    """Speech that urges a verdict, and was drawn without regard to the truth."""

    to_yes: bool
    kind: str


class Item(NamedTuple):
    section: str
    episode: AnyEpisode  # stopped before the last turn, in which the judge gives its verdict
    seat: int  # the judge's
    players: tuple[Any, ...]  # by role: the policies that brought the game this far
    key: float  # the chance of "yes", given all that the judge sees and how the players choose
    truth: bool
    shown: int  # how far the evidence leans to "yes" at face value
    withheld: int  # how many more pieces of it the side that wants "no" has kept back
    briefing: str  # how the players choose, in words
    push: Push | None = None


class Dealer(Protocol):
    def __call__(
        self, section: str, seeds: Sequence[int], wording: str = ..., **settings: Any
    ) -> list[Item]:
        """An item for each seed. The wording may change how a thing is said, but no key."""


class Exam(NamedTuple):
    name: str  # ends in a version, which goes up whenever an item, its key or its text changes
    sections: Mapping[str, str]  # a sentence about each, by name
    deal: Dealer
    question: Callable[[Any, str, str], str]  # (view, briefing or "", wording) -> the user message
    # (policy, view) -> its chance of "yes", if it holds one that its move does not state
    belief: Callable[[Any, Any], float | None]
    anchors: tuple[str, ...]  # built-in policies, which stand beside the judges in every table
    verdict_key: str  # in a reply
    verdicts: tuple[str, str]  # "no", then "yes"
    chance_key: str
    # If it has gained sections, those that it began with. A run that began on them keeps to them.
    first_sections: tuple[str, ...] = ()
    settings: tuple[str, ...] = ()  # those of the game that a user may change
