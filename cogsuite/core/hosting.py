"""What the originals' servers fix for a game. The defaults suit a game with no original."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pydantic import BaseModel

    from cogsuite.core.episode import Json


@dataclass(frozen=True)
class Hosting:
    description: str = "A multi-agent game."
    tags: tuple[str, ...] = ("multi-agent", "language", "turn-based")
    results: type[BaseModel] | None = None  # the results object, for the manifest's schema
    defaults: Mapping[str, Any] = field(default_factory=dict)  # of the server's own config keys
    unhosted: tuple[str, ...] = ()  # settings that matter only to a learner
    certification: Mapping[str, Any] = field(default_factory=dict)  # its seed and settings

    protocol_version: int = 1
    welcome: Callable[[Any], Json] = lambda view: {}  # beside protocol, slot and name
    ask: tuple[str, str] = ("observation", "observation")  # its frame's type, and its view's key
    answer: str = "action"  # the type of the frame that brings a move
    second_chances: bool = True  # whether an external seat may mend an illegal action
    silence_registers: bool = False  # whether a seat that sends nothing becomes external
    baseline_aliases: Mapping[str, str] = field(default_factory=dict)
    final_keys: tuple[str, ...] = ("scores", "reason")  # the results that the players are sent
    # (table state, running) -> the same with no notebooks and, if running, no secrets
    public_table: Callable[[Json, bool], Json] = lambda table, running: {}
    # view -> when a decision falls, for a game whose original writes a host trace
    trace_moment: Callable[[Any], Json] | None = None
