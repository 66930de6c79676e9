"""What users already hold or rely on. A failure here means that a change would break one of them.

A stored file opens whole in every later release, so none in `frozen/` is ever made again. A program
that follows the last release's manual keeps working, so `programs.tar.xz` is that release's.
"""

import tarfile
from pathlib import Path

FROZEN = Path(__file__).with_name("frozen")
RELEASE = FROZEN / "0.1.0-69370be"
GAMES = ("tribunal", "chorus")


def archived(name):
    """The bytes of each file in one of the release's archives, by its path."""
    with tarfile.open(RELEASE / f"{name}.tar.xz") as archive:
        return {member.name: archive.extractfile(member).read() for member in archive}


def unpack(name, folder):
    for place, content in archived(name).items():
        (folder / place).parent.mkdir(parents=True, exist_ok=True)
        (folder / place).write_bytes(content)
    return folder
