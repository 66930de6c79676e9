"""`cogsuite serve`."""

from typing import Annotated

from typer import Option

from bridge.cli import options
from cogsuite.base.seeds import Split


def serve(
    name: options.GameName,
    role: options.Role = None,
    others: options.Others = None,
    variant: options.Variant = "standard",
    settings: options.Settings = None,
    prompt_variant: options.PromptVariant = "canonical",
    strategy: options.Strategy = None,
    split: Annotated[Split | None, Option(help="Deal only this split's games")] = None,
    host: Annotated[str, Option(help="The server has no login, so keep it private")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535)] = 8000,
    max_clients: Annotated[int, Option(min=1, help="Games at once")] = 64,
) -> None:
    """Serve one seat of a game, in words, as an OpenEnv environment.

    Example: cogsuite serve tribunal --role juror --others tally
    """
    from cogsuite.training.openenv import openenv_app

    game, config = options.configure(name, variant, settings)
    app = openenv_app(
        game.name,
        role,
        others,
        max_clients=max_clients,
        split=split,
        prompt_variant=prompt_variant,
        prompt_seed=0,
        strategy=options.read_strategy(strategy),
        **config.model_dump(),
    )
    import uvicorn  # which comes with OpenEnv

    uvicorn.run(app, host=host, port=port)
