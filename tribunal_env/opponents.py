"""The tables that `cogsuite arena` seats a policy at. All are deterministic, and so solvable."""

from cogsuite.game import Opponents

OPPONENTS = (
    Opponents("tally-v1", "tally"),
    Opponents("self-play-v1", "self-play"),
    # To a juror this would be the first table again.
    Opponents("sceptics-v1", "juror=bayes:tally", held_out=True, roles=("prosecutor", "defender")),
    Opponents("hedge-v1", "hedge", held_out=True),
    Opponents("mixed-v1", "prosecutor=hedge,juror=bayes:hedge+tally", held_out=True),
)
