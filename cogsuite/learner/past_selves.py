"""How good each of self-play's selves was: exactly if the game has a solver, or else by play."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from cogsuite.base.seeds import successive
from cogsuite.core.config import Config
from cogsuite.core.game import Game
from cogsuite.core.solution import Solution, Unsolvable, Value
from cogsuite.evaluation import Evaluation
from cogsuite.evaluation.one_seat import usual_games
from cogsuite.learner.plan import TrainingPlan
from cogsuite.play.batch import play_out
from cogsuite.play.others import policies_by_role
from cogsuite.policies.network import Network, Perceptron, Weights
from cogsuite.training import curves

GAMES = 300


def measure(path: Path, plan: TrainingPlan, part: Callable[[int], Weights]) -> dict[str, float]:
    """Of a table with that network in every seat that the plan trains.

    `part` gives as much of it as one role uses, which can halve the solver's time.
    """
    game, config = plan.game, plan.config
    network = Network(path, game, config)
    if plan.others:
        evaluation = Evaluation(game, config, plan.role, plan.others, all_seats=True)
        played = evaluation.run(network, successive(0, usual_games([network]), "validation"))
        regret = {} if played.regrets is None else {"regret": float(played.regrets.mean())}
        return {"score": float(played.scores.mean()), **regret}
    with suppress(Unsolvable):
        if game.solver and game.solver.solve:
            by_role = [Perceptron(part(role), game, config) for role in range(len(game.roles))]
            return _solved(game.solver.solve(by_role))
    return _by_play(network, game, config)


def _solved(found: Solution[Value]) -> dict[str, float]:
    return {
        "exploitability": found.exploitability,
        "exact": int(all(found.exact)),
        **{f"{role}_gain": gain for role, gain in zip(found.roles, found.gains, strict=True)},
        **found.value.measures,
    }


def _by_play(network: Network, game: Game, config: Config) -> dict[str, float]:
    seeds = successive(0, GAMES, "validation")
    games = play_out(game, config, [network] * len(game.roles), seeds)
    beside = Evaluation(game, config, None, policies_by_role(None, game, config))
    return {
        **{
            name: float(rows.mean())
            for name, rows in game.summarise(games).items()
            if rows.ndim == 1
        },
        "score_beside_itself": float(games["score"].mean()),
        f"score_beside_{game.fallback}": float(beside.run(network, seeds).scores.mean()),
    }


def write(rows: Sequence[Mapping[str, float]], title: str, out: Path) -> None:
    """`selves.csv` and `selves.png`, from each self's `steps` and measures."""
    curves.write_csv(rows, out / "selves.csv")
    curves.plot_runs([rows], title, out / "selves.png")
