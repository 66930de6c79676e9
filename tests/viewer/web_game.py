"""`cogsuite play --web` as a process."""

import os
import subprocess
from contextlib import contextmanager

from tests.support import command


@contextmanager
def web_game(game, arguments):
    """The process, and a function that waits for the line that begins with some text."""
    with subprocess.Popen(
        [command("cogsuite"), "play", game, "--web", *arguments],
        env=os.environ | {"BROWSER": "true"},  # a browser that opens nothing
        stdout=subprocess.PIPE,
        text=True,
    ) as process:

        def wait_for(start):
            return next(line for line in process.stdout if line.startswith(start))

        try:
            yield process, wait_for
        finally:
            process.kill()
