"""What a game's solver finds out about a table, which is one policy for each role."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Generic, TypeVar


class Unsolvable(ValueError):
    """The solver does not cover the game with these settings."""


@dataclass(frozen=True)
class Value:
    """Means over all deals. A game's subclass adds a float field for each measure of its own."""

    scores: tuple[float, ...]  # by role

    @property
    def measures(self) -> dict[str, float]:
        """The game's own fields, by name."""
        return {name: mean for name, mean in asdict(self).items() if name != "scores"}


ValueT_co = TypeVar("ValueT_co", bound=Value, covariant=True)


@dataclass(frozen=True)
class Solution(Generic[ValueT_co]):
    """A table's value, and how far it is from an equilibrium."""

    roles: tuple[str, ...]  # the game's
    value: ValueT_co  # the table's scores by role, and the game's measures
    gains: tuple[float, ...]  # by role: what one seat would add to its score by a best response
    exact: tuple[bool, ...]  # by role; if not, the gain is a lower bound
    deals: int  # how many different ones the game has
    assumptions: tuple[str, ...] = ()  # sentences, which also say why a gain is only a bound
    sampled_games: int | None = None  # if `value` is a mean over these, and not over all deals
    # By role, where one was found: makes its best response, and that table's value.
    responses: Mapping[int, Callable[[], tuple[Any, ValueT_co]]] = field(
        default_factory=dict, compare=False, repr=False
    )

    @property
    def exploitability(self) -> float:
        """The sum of the roles' gains, which is 0 at an equilibrium."""
        return sum(self.gains)

    def to_json(self) -> dict[str, Any]:
        """As `cogsuite solve --json` prints it."""
        rows = zip(self.roles, self.value.scores, self.gains, self.exact, strict=True)
        return {
            "deals": self.deals,
            **({"sampled_games": self.sampled_games} if self.sampled_games else {}),
            "roles": {
                role: {"value": score, "best": score + gain, "gain": gain, "exact": exact}
                for role, score, gain, exact in rows
            },
            "exploitability": self.exploitability,
            "measures": self.value.measures,
            "assumptions": list(self.assumptions),
        }
