"""Tribunal's settings and variants."""

from collections.abc import Mapping, Set
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from cogsuite.core import config
from tribunal_env.case import CARDS, JURORS, MAX_PRIVATE, MIN_CARDS, hand_sizes
from tribunal_env.rules import MAX_ROUNDS, MIN_ROUNDS


class Config(config.Config):
    """Tribunal's settings. `Config.of(variant, **settings)` makes one."""

    variants: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "standard": {},
        "long-trial": {"rounds": 5},
        "short-trial": {"rounds": 2, "signals": False},
        "witnesses": {"private_cards": 2, "closing_whispers": True, "jury_reward": "shared"},
    }
    added_later: ClassVar[Set[str]] = {"signals", "cards", "private_cards", "jury_reward"}

    rounds: int = Field(
        4, ge=MIN_ROUNDS, le=MAX_ROUNDS, description="Rounds of argument before the ballot"
    )
    closing_whispers: bool = Field(
        False, description="Whether the closing round's whispers are heard before the ballot"
    )
    signals: bool = Field(True, description="Whether numeric policies can send and hear signals")
    cards: int = Field(
        CARDS,
        ge=MIN_CARDS,
        le=CARDS,
        multiple_of=2,
        description="Cards in the deck, an even number; one side gets more than the other",
    )
    private_cards: int = Field(
        0, ge=0, le=MAX_PRIVATE, description="Cards of the deck that each juror alone sees"
    )
    jury_reward: Literal["own", "shared"] = Field(
        "own", description="Whether a juror is paid for its own vote, or the mean of all three"
    )

    @model_validator(mode="after")
    def _leave_each_advocate_a_card(self) -> Self:
        if min(hand_sizes(self.advocates_cards)) < 1:
            raise ValueError(
                f"private_cards={self.private_cards} with cards={self.cards} leaves an advocate "
                "no card; use a larger deck, or fewer private cards"
            )
        return self

    @property
    def advocates_cards(self) -> int:
        """The size of the deck, less the jury's private cards."""
        return self.cards - JURORS * self.private_cards
