"""Exact exploitability against CPU time in `short-trial`: two of OpenSpiel's algorithms, and ours.

python scripts/compare_open_spiel.py [--seconds 300] [--cards 12] [--seed 0] [--out FILE]

Each trains on one thread for that long, and the clock stops while it is measured. By default the
picture replaces docs/images/open-spiel.png.
"""

import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyspiel
import torch
import typer
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator
from open_spiel.python import rl_environment
from open_spiel.python.pytorch.policy_gradient import PolicyGradient

from cogsuite import NumericPolicy
from cogsuite.kernels import Array
from cogsuite.learner import saving
from cogsuite.learner.learner import Learner
from cogsuite.learner.recipe import Recipe
from cogsuite.policies.network import Network
from cogsuite.training import open_spiel
from cogsuite.training.open_spiel import SpielGame
from tribunal_env import GAME, solver

PICTURE = Path(__file__).parents[1] / "docs" / "images" / "open-spiel.png"
SHARES = (0.03, 0.1, 0.3, 1.0)  # of the time, at which each is measured


class Algorithm(NamedTuple):
    step: Callable[[], object]
    table: Callable[[], NumericPolicy | Sequence[NumericPolicy]]  # its policy as it stands


class Point(NamedTuple):
    seconds: float
    exploitability: float
    accuracy: float


def mccfr(game: SpielGame, seed: int, seconds: float) -> Algorithm:
    theirs = pyspiel.ExternalSamplingMCCFRSolver(game, seed=seed)
    return Algorithm(
        theirs.run_iteration, lambda: open_spiel.as_policy(theirs.average_policy(), game)
    )


def actor_critic(game: SpielGame, seed: int, seconds: float) -> Algorithm:
    np.random.seed(seed)
    torch.manual_seed(seed)
    env = rl_environment.Environment(game)
    env.seed(seed)
    agents = [
        PolicyGradient(
            player,
            game.information_state_tensor_size(),
            game.num_distinct_actions(),
            loss_str="a2c",
            hidden_layers_sizes=(64, 64),
            batch_size=64,
            critic_learning_rate=3e-3,
            pi_learning_rate=1e-3,
            entropy_cost=-0.05,  # it is added to the loss, so this rewards entropy
            num_critic_before_pi=1,
            optimizer_str="adam",
        )
        for player in range(game.num_players())
    ]

    def play_an_episode() -> None:
        seen = env.reset()
        while not seen.last():
            seen = env.step([agents[seen.current_player()].step(seen).action])
        for agent in agents:
            agent.step(seen)

    def chances(agent: PolicyGradient, tensors: Array) -> Array:
        logits = agent.policy_logits_network(torch.from_numpy(tensors))
        # Where every legal action's chance rounds to 0, the agent plays uniformly.
        weights: Array = logits.softmax(-1).double().numpy(force=True) + 1e-300
        return weights

    return Algorithm(
        play_an_episode,
        lambda: [open_spiel.network_policy(partial(chances, each), game) for each in agents],
    )


def our_ppo(game: SpielGame, seed: int, seconds: float) -> Algorithm:
    """Its schedules run over its steps, so a trial finds how many steps fit in the time."""

    def learner(**chosen: int) -> Learner:
        return Learner(GAME, game.config, Recipe.of(GAME, game.config, True, chosen), seed)

    trial = learner()
    trial.update()  # which also compiles the rules
    steps, started = trial.steps, time.process_time()
    while (spent := time.process_time() - started) < seconds / 100 or trial.steps == steps:
        trial.update()
    ours = learner(steps=max(1, round((trial.steps - steps) * seconds / spent)))

    def network(role: int) -> Network:
        with tempfile.TemporaryDirectory() as folder:
            saving.weights(ours, game.config, role).save(path := Path(folder, "policy.npz"))
            return Network(path, GAME, game.config)

    return Algorithm(ours.update, lambda: [*map(network, range(len(GAME.roles)))])


ALGORITHMS = {
    "Our PPO": our_ppo,
    "OpenSpiel's external-sampling MCCFR": mccfr,
    "OpenSpiel's advantage actor-critic": actor_critic,
}


def curve(algorithm: Algorithm, seconds: float) -> Iterator[Point]:
    spent = 0.0
    for share in SHARES:
        started = time.process_time() - spent
        while (spent := time.process_time() - started) < share * seconds:
            algorithm.step()
        found = solver.solve(algorithm.table())
        assert all(found.exact)
        yield Point(spent, found.exploitability, found.value.jury_accuracy)


def draw(curves: Mapping[str, Sequence[Point]], best_accuracy: float, path: Path) -> None:
    figure = Figure(figsize=(9, 4), layout="constrained")
    left, right = figure.subplots(1, 2, sharex=True)
    for (name, points), marker in zip(curves.items(), "os^", strict=True):
        seconds, exploitability, accuracy = zip(*points, strict=True)
        left.plot(seconds, exploitability, marker=marker, label=name)
        right.plot(seconds, accuracy, marker=marker)
    right.axhline(best_accuracy, color="0.4", linestyle=":", label="The built-in equilibrium")
    left.set(ylabel="Exact exploitability", yscale="log")
    right.set(ylabel="Jury's accuracy")
    for axes in left, right:
        axes.set(xlabel="CPU-seconds of training", xscale="log")
        axes.grid(alpha=0.3)
    for axis in left.xaxis, left.yaxis:
        axis.set_major_locator(LogLocator(subs=(1, 3)))
        axis.set_major_formatter("{x:g}")
        axis.set_minor_formatter("")
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    figure.savefig(path, dpi=120)


def main(seconds: float = 300, cards: int = 12, seed: int = 0, out: Path = PICTURE) -> None:
    torch.set_num_threads(1)
    game = open_spiel.load("tribunal", variant="short-trial", cards=cards)
    curves: dict[str, list[Point]] = {name: [] for name in ALGORITHMS}
    for name, begin in ALGORITHMS.items():
        for point in curve(begin(game, seed, seconds), seconds):
            print(name, *(f"{key}={x:.4g}" for key, x in point._asdict().items()), flush=True)
            curves[name].append(point)
    best = solver.value_of(solver.Equilibrium(GAME, game.config))
    draw(curves, best.jury_accuracy, out)


if __name__ == "__main__":
    typer.run(main)
