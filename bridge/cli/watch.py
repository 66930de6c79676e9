"""`cogsuite watch`: a replay in the browser."""

import tempfile
import webbrowser
from pathlib import Path
from typing import Annotated

import typer

from cogsuite.base.files import write_text
from cogsuite.core.replay import read_replay
from cogsuite.kernels import one_game
from cogsuite.viewer import replay_page


@one_game()
def watch(
    file: Annotated[Path, typer.Argument(help="A replay file")],
    html: Annotated[
        Path | None,
        typer.Option(metavar="OUT", help="Write one self-contained page here, and open nothing"),
    ] = None,
    notebooks: Annotated[
        bool, typer.Option("--notebooks", help="Keep the players' private notebooks in --html")
    ] = False,
) -> None:
    """Open a replay in the browser, or write it as one page to send to someone.

    Example: cogsuite watch game.json --html game.html
    """
    page = replay_page(read_replay(file).replay(), notebooks=notebooks or html is None)
    if html is not None and html.exists() and html.samefile(file):
        raise ValueError(f"--html would overwrite the replay {file}; name another file")
    # The browser reads the page after this command has ended, so the folder stays.
    path = html or Path(tempfile.mkdtemp(prefix="cogsuite-"), "replay.html")
    write_text(path, page)
    opened = html is None and webbrowser.open(path.as_uri())
    typer.echo(f"Opened {path}" if opened else f"Wrote {path}; open it in a browser")
