"""Which code made a file."""

import subprocess
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import cogsuite


class Source(NamedTuple):
    version: str
    commit: str | None  # None for an installed package
    dirty: bool

    @property
    def revision(self) -> str:
        return self.commit or f"cogsuite-{self.version}"


def find_source(root: Path = Path(cogsuite.__file__).parents[1]) -> Source:
    """The checkout that this code runs from, whatever the working directory is."""
    if not (root / ".git").exists():
        return Source(version("cogsuite"), None, False)

    def git(*arguments: str) -> str:
        done = subprocess.run(["git", "-C", root, *arguments], capture_output=True, text=True)
        if done.returncode:
            raise ValueError(f"git cannot read the checkout {root}: {done.stderr.strip()}")
        return done.stdout.strip()

    return Source(version("cogsuite"), git("rev-parse", "HEAD"), bool(git("status", "--porcelain")))
