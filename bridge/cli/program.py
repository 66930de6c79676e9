"""How our Typer programs start."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import typer

from bridge.exits import plain_errors
from cogsuite.base.errors import describe


def new_app(**options: Any) -> typer.Typer:
    return typer.Typer(
        add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None, **options
    )


def run(app: typer.Typer, program: str) -> None:
    command: Any = typer.main.get_command(app)
    command.invoke = _naming_early_ends()(command.invoke)
    with plain_errors(program):
        command(prog_name=program)


@contextmanager
def _naming_early_ends() -> Iterator[None]:
    """Typer takes any EOFError for Ctrl-D at a prompt, and would print only "Aborted!"."""
    try:
        yield
    except EOFError as error:
        raise ValueError(f"a file or stream ended too soon. {describe(error)}".strip()) from error


def run_alone(command: Callable[..., None], program: str | None = None) -> None:
    """A program with one command, named after its function unless `program` says otherwise."""
    app = new_app()
    app.command()(command)
    run(app, program or command.__name__)
