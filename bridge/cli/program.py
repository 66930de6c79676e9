"""How our Typer programs start."""

from collections.abc import Callable
from typing import Any

import typer

from bridge.exits import plain_errors


def new_app(**options: Any) -> typer.Typer:
    return typer.Typer(
        add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None, **options
    )


def run(app: typer.Typer, program: str) -> None:
    with plain_errors(program):
        app(prog_name=program)


def run_alone(command: Callable[..., None], program: str | None = None) -> None:
    """A program with one command, named after its function unless `program` says otherwise."""
    app = new_app()
    app.command()(command)
    run(app, program or command.__name__)
