"""The tables that `cogsuite arena` seats a policy at."""

from cogsuite.core.optional_parts import Opponents

OPPONENTS = (
    Opponents("tally-v1", "tally"),
    Opponents("self-play-v1", "self-play", fits=lambda config: not config.private_cards),
    # To a juror this would be the first table again.
    Opponents("sceptics-v1", "juror=bayes:tally", held_out=True, roles=("prosecutor", "defender")),
    Opponents("hedge-v1", "hedge", held_out=True),
    # Only for a juror, as `best-response` has no answer to it in the standard game.
    Opponents("random-v1", "random", held_out=True, roles=("juror",)),
    Opponents(
        "equilibrium-v1", "equilibrium", held_out=True, fits=lambda config: not config.private_cards
    ),
    Opponents(
        "pooling-v1",
        "juror=pooling:tally",
        held_out=True,
        fits=lambda config: config.private_cards > 0,
    ),
)
