"""What every game shares. Importing this package alone loads neither NumPy nor Numba."""

from cogsuite.errors import IllegalMove
from cogsuite.registry import game_names, load_game

__all__ = ["IllegalMove", "game_names", "load_game"]
