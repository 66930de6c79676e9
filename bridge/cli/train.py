"""`cogsuite train`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import numpy as np
from typer import Option

from bridge.cli import options
from bridge.cli.evaluate import score, show_regret, show_scores
from cogsuite.base.errors import brief
from cogsuite.base.seeds import successive
from cogsuite.core.episode import Json
from cogsuite.evaluation import Evaluation
from cogsuite.evaluation.one_seat import usual_games
from cogsuite.play.others import Mixture
from cogsuite.policies.names import make_policy

if TYPE_CHECKING:
    from cogsuite.learner.train import Trained


def train(
    name: options.GameName,
    out: Annotated[Path, Option(help="The folder for the policy and its learning curve")],
    role: options.Role = None,
    others: options.Others = None,
    self_play: Annotated[
        bool, Option("--self-play", help="Train every seat at once, or every seat of --role")
    ] = False,
    steps: Annotated[int | None, Option(min=1, help="Moves to learn from")] = None,
    seed: Annotated[
        int | None, Option(min=0, max=2**32 - 1, help="Fixes the weights; 0 by default")
    ] = None,
    variant: Annotated[
        str | None, Option(help="One of the game's variants; standard by default")
    ] = None,
    rounds: options.Rounds = None,
    bars: options.Bars = None,
    settings: options.Settings = None,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Delete an earlier run in the folder, and keep no copy")
    ] = False,
    resume: Annotated[
        bool, Option("--resume", help="Go on with the folder's run, from its checkpoint")
    ] = False,
    recipe: Annotated[
        Path | None, Option(help="A TOML file of hyperparameters, or a run's own, to repeat it")
    ] = None,
    hyperparameters: Annotated[
        list[str] | None,
        Option("--hyper", metavar="KEY=VALUE", help="A hyperparameter, such as critic=central"),
    ] = None,
    seeds: Annotated[
        str | None, Option(help="Several runs: how many, from --seed up, or a list such as 1,5,9")
    ] = None,
    workers: options.WorkerCount = None,
    device: Annotated[str | None, Option(help="Where torch learns; cpu by default")] = None,
) -> None:
    """Train one seat with PPO, then score it beside the baselines on validation games.

    Example: cogsuite train chorus --role alto --out runs/alto

    Or every seat: cogsuite train tribunal --self-play --seeds 3 --out runs/court
    """
    game, config = options.configure(
        name, variant or "standard", settings, rounds=rounds, bars=bars
    )
    chosen = options.pairs("--hyper", hyperparameters) | ({"steps": steps} if steps else {})
    several = None if seeds is None else _read_seeds(seeds, seed)
    from cogsuite.learner.request import TrainingRequest  # torch takes seconds to import
    from cogsuite.learner.train import draw, trained

    request = TrainingRequest(
        game,
        config.model_dump(exclude_unset=True),
        chosen,
        self_play=self_play,
        role=role,
        others=others,
        seed=seed if several is None else None,
        seeds=several,
        device=device,
        variant=variant,
        recipe_file=recipe,
    )
    console = options.console(stderr=True)
    with trained(request, out, workers, resume, overwrite, console) as runs:
        draw(runs, out, _score(runs) if runs[0].plan.others else {})
    pictures = "selves.png" if runs[0].plan.self_play else "curve.png"
    for each in runs:
        print(f"Saved {each.folder / 'policy.zip'} and policy.npz, with its curve in {pictures}.")
    if runs[0].folder != out:
        print(f"Saved all the seeds' curves in {out / 'seeds.png'}.")


def _read_seeds(text: str, first: int | None) -> range | list[int]:
    try:
        numbers = [int(each) for each in text.split(",")]
    except ValueError:
        raise ValueError(f"--seeds takes a count or a list like 1,5,9, not {brief(text)}") from None
    if len(numbers) == 1:
        return range(first or 0, (first or 0) + min(numbers[0], 2**32))
    if first is not None:
        raise ValueError("--seeds lists every seed, so leave out --seed")
    return numbers


def _score(runs: "list[Trained]") -> dict[str, float]:
    """Shows each run beside the baselines and the solver, and returns the scores of those."""
    plan = runs[0].plan
    assert plan.others
    game = plan.game
    evaluation = Evaluation(game, plan.config, plan.role, plan.others, all_seats=plan.all_seats)
    names = *(each.policy for each in runs), *game.baselines
    policies = {each: make_policy(each, game, plan.config) for each in names}
    seeds = successive(0, usual_games([*policies.values(), *plan.others.policies]), "validation")
    rows = score(evaluation, policies, seeds) + _strongest(evaluation)
    show_scores(f"{game.title}, {len(seeds):,} validation games", rows)
    show_regret(rows[: len(runs)])
    return {row["policy"]: row["mean"] for row in rows[len(runs) :]}


def _strongest(evaluation: Evaluation) -> list[Json]:
    """The row of the game's strongest policy, if it has one that can play at this table."""
    game = evaluation.game
    if game.solver is None:
        return []
    name = game.solver.strongest(evaluation.role, evaluation.config)
    policy = make_policy(name, game, evaluation.config)
    seeds = successive(
        0, usual_games([policy, *Mixture.of(evaluation.others).policies]), "validation"
    )
    try:
        lineup = evaluation.lineup(policy)
        met = np.unique(lineup.seating.others.pick(seeds))
        is_exact = all(game.solver.is_ceiling(lineup.subjects[x], evaluation.role) for x in met)
        label = f"{name} (ceiling)" if is_exact else name
        return score(evaluation, {label: policy}, seeds)
    except ValueError as error:
        options.console(stderr=True).print(f"{name} is left out: {error}")
        return []
