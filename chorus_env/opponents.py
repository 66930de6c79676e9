"""The tables that `cogsuite arena` seats a policy at."""

from cogsuite.core.optional_parts import Opponents

OPPONENTS = (
    Opponents("arpeggio-v1", "arpeggio"),
    Opponents("self-play-v1", "self-play"),
    Opponents("pedal-v1", "pedal", held_out=True),
    Opponents("mixed-v1", "bass=pedal,tenor=random,soprano=pedal", held_out=True),
)
