"""What a seat earns in training. Nothing that a fallback plays is ever to its credit."""

from cogsuite.core.episode import AnyEpisode
from cogsuite.core.game import Game
from cogsuite.core.optional_parts import Payoffs

FAULT_COST = 1.0


def payoffs_of(game: Game) -> Payoffs:
    if game.trainer.payoffs is None:
        raise ValueError(f"{game.title} declares no `payoffs`, so replies cannot be rewarded")
    return game.trainer.payoffs


def earned(episode: AnyEpisode, seat: int) -> float:
    """The sum of the seat's rewards in a finished game, as an env would have paid them."""
    if not episode.done:
        raise ValueError("the game is still running, so it has no rewards; play it out first")
    return float(payoffs_of(episode.game).total(episode.state)[0, seat])


def penalty(episode: AnyEpisode, faults: int = 1) -> float:
    """Less than any legal play earns under those settings, and less again for each fault."""
    return payoffs_of(episode.game).lowest(episode.config) - FAULT_COST * faults


class Account:
    """Pays a seat turn by turn, so that after any fault its rewards add up to `penalty`."""

    def __init__(self) -> None:
        self.faults, self.paid = 0, 0.0

    def pay(self, episode: AnyEpisode, reward: float, fault: bool) -> float:
        """What takes the place of the game's `reward` for the turn just played."""
        self.faults += fault
        if self.faults and (reward or episode.done):
            reward = penalty(episode, self.faults) - self.paid
        elif fault:
            reward = -FAULT_COST
        self.paid += reward
        return reward
