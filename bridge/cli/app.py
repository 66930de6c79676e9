"""The `cogsuite` program."""

from bridge.cli.arena import arena
from bridge.cli.bench import bench
from bridge.cli.compare import compare
from bridge.cli.convert import convert
from bridge.cli.evaluate import evaluate
from bridge.cli.exam import exam
from bridge.cli.play import play
from bridge.cli.program import new_app, run
from bridge.cli.serve import serve
from bridge.cli.solve import solve
from bridge.cli.train import train
from bridge.cli.verify import verify
from bridge.cli.watch import watch

app = new_app(
    help="Train, score and watch agents in multi-agent games.",
    epilog="Example: cogsuite play tribunal --web",
    no_args_is_help=True,
)
app.command()(train)
app.command()(convert)
app.command("eval")(evaluate)
app.command()(exam)
app.command()(solve)
app.command()(arena)
app.command()(compare)
app.command()(serve)
app.command()(play)
app.command()(watch)
app.command()(verify)
app.command()(bench)


def main() -> None:
    run(app, "cogsuite")
