"""What all our command lines share: how they start, and how they end when they cannot go on."""

import signal
import sys
from collections.abc import Callable
from typing import Any

import typer


def new_app(**options: Any) -> typer.Typer:
    return typer.Typer(
        add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None, **options
    )


def run(app: typer.Typer, program: str) -> None:
    """Bad input ends with one line on stderr, and SIGTERM unwinds as Ctrl-C does."""
    sys.path.append("")  # `module:callable` may name a file in the working directory
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        app(prog_name=program)
    except (ValueError, OSError, ModuleNotFoundError) as error:
        sys.exit(f"{program}: {error}")


def run_alone(command: Callable[..., None], program: str | None = None) -> None:
    """A program with one command, named after its function unless `program` says otherwise."""
    app = new_app()
    app.command()(command)
    run(app, program or command.__name__)
