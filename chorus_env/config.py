"""Chorus's settings and variants."""

from collections.abc import Mapping, Set
from typing import Any, ClassVar, Literal

from pydantic import Field

from chorus_env.given import MAX_GIVEN
from chorus_env.metric import MAX_BARS
from chorus_env.rules import MIN_BARS
from cogsuite.core import config


class Config(config.Config):
    """Chorus's settings. `Config.of(variant, **settings)` makes one."""

    variants: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "standard": {},
        "long-form": {"bars": 10},
        "no-talk": {"talk": False},
        "cantus": {"given": 4},
    }
    added_later: ClassVar[Set[str]] = {"given"}

    bars: int = Field(8, ge=MIN_BARS, le=MAX_BARS, description="Bars in the piece, one a turn")
    talk: bool = Field(True, description="Whether a seat may say one line a turn")
    credit: Literal["leave-one-out", "shapley"] = Field(
        "leave-one-out", description="What a voice adds to the other three, or its Shapley value"
    )
    harmony: bool = Field(
        False, description="Whether notes outside their bar's chord cost consonance"
    )
    dense: bool = Field(
        False, description="Pay the change in reward each turn; the sum is the same"
    )
    reward: Literal["credit", "piece"] = Field(
        "credit", description="Pay each seat its credit, or every seat the piece's score"
    )
    given: int = Field(
        0, ge=0, le=MAX_GIVEN, description="Fixed notes that the seed deals to each bar of a voice"
    )
