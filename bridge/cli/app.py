"""The `cogsuite` program."""

import sys

import typer

from bridge.cli.bench import bench
from bridge.cli.evaluate import evaluate
from bridge.cli.failure import plain_errors
from bridge.cli.play import play
from bridge.cli.solve import solve
from bridge.cli.train import train
from bridge.cli.verify import verify
from bridge.cli.watch import watch

app = typer.Typer(
    help="Train, score and watch agents in multi-agent games.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(train)
app.command("eval")(evaluate)
app.command()(solve)
app.command()(play)
app.command()(watch)
app.command()(verify)
app.command()(bench)


def main() -> None:
    sys.path.append("")  # `module:callable` may name a file in the working directory
    with plain_errors("cogsuite"):
        app()
