"""`cogsuite convert`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from bridge.cli import options
from cogsuite.core.registry import game_names
from cogsuite.policies.names import make_policy, policy_file


def convert(
    checkpoint: Annotated[
        Path, Argument(help="A Stable-Baselines3 .zip, with any ?options of a policy")
    ],
    out: Annotated[Path, Argument(help="The .npz to write")],
    name: Annotated[
        str | None, Option("--game", help="By default, the game whose spaces it was trained on")
    ] = None,
    variant: options.Variant = "standard",
    rounds: options.Rounds = None,
    bars: options.Bars = None,
    settings: options.Settings = None,
) -> None:
    """Write a checkpoint as plain arrays, which play without torch and can hold no code.

    Example: cogsuite convert runs/alto/policy.zip alto.npz
    """
    if out.suffix != ".npz":
        raise ValueError(f"{out} must end in .npz, which is how a seat knows what it holds")
    if not ((file := policy_file(str(checkpoint))) and file.is_file()):
        raise ValueError(f"there is no checkpoint {str(checkpoint)!r}")
    from cogsuite.training.actor_arrays import weights_of  # torch takes seconds to import
    from cogsuite.training.checkpoint import Checkpoint

    fitting, faults = [], []
    for each in [name] if name else game_names():
        try:
            game, config = options.configure(each, variant, settings, rounds=rounds, bars=bars)
            fitting.append(make_policy(checkpoint, game, config))
        except ValueError as error:
            faults.append(str(error))
    if not fitting:
        raise ValueError(". ".join(dict.fromkeys(faults)))
    found, *others = fitting
    if not isinstance(found, Checkpoint):
        raise ValueError(f"{file} is no Stable-Baselines3 checkpoint, so it needs no converting")
    if others:
        raise ValueError(f"{checkpoint} fits several games; name one with --game")
    if found.rescaling:
        raise ValueError(
            f"{checkpoint} was trained under VecNormalize, which plain arrays cannot hold; "
            "seat this checkpoint as it is"
        )
    weights_of(found.network, found.game, found.config, found.temperature).save(out)
    print(f"Saved {out}, for {found.game.title} with {found.config}.")
