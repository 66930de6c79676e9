"""`python -m bridge.coworld.bundle GAME FOLDER`: the static replay viewer, made afresh."""

import shutil
import sys
from pathlib import Path

from cogsuite.core.registry import load_game
from cogsuite.viewer import write_bundle

if __name__ == "__main__":
    game, folder = load_game(sys.argv[1]), Path(sys.argv[2])
    if folder.exists():
        shutil.rmtree(folder)
    write_bundle(game, folder)
