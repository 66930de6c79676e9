"""What a run shows of itself while it trains: curves in CSV, in pictures and in TensorBoard."""

import csv
from dataclasses import dataclass, field
from pathlib import Path

from cogsuite.base.errors import needs_extra
from cogsuite.base.files import read_text
from cogsuite.learner import past_selves
from cogsuite.learner.folder import LOGS
from cogsuite.training import curves

with needs_extra("train"):
    from torch.utils.tensorboard import SummaryWriter


@dataclass
class History:
    """What one seed has learned so far."""

    steps: int = 0
    curve: curves.Curve = field(default_factory=list)
    selves: list[dict[str, float]] = field(default_factory=list)  # `steps`, and the measures
    finished: bool = False


class Log:
    """A resumed run writes its whole history again, so no point is lost or doubled."""

    def __init__(self, folder: Path, title: str) -> None:
        self.folder, self.title, self.history = folder, title, History()
        for earlier in folder.glob(LOGS):
            earlier.unlink()
        self._board = SummaryWriter(folder / "tensorboard")

    def write(self, history: History) -> list[dict[str, float]]:
        """Returns the selves that are new."""
        before, self.history = self.history, history
        for steps, score in history.curve[len(before.curve) :]:
            self._board.add_scalar("rollout/mean_score", score, steps)
        curves.write_csv(curves.rows_of(history.curve), self.folder / "curve.csv")
        new = history.selves[len(before.selves) :]
        for row in new:
            for key in row.keys() - {"steps", "exact"}:
                self._board.add_scalar(f"selves/{key}", row[key], row["steps"])
        if new:
            past_selves.write(history.selves, self.title, self.folder)
        self._board.flush()
        return new

    def close(self) -> None:
        self._board.close()


def finished_history(folder: Path) -> History:
    """Of a run whose checkpoint is gone, from its tables."""
    curve = [(int(row["steps"]), row["mean_score"]) for row in _rows(folder / "curve.csv")]
    return History(curve[-1][0] if curve else 0, curve, _rows(folder / "selves.csv"), True)


def _rows(path: Path) -> list[dict[str, float]]:
    lines = read_text(path).splitlines() if path.exists() else []
    return [{key: float(value) for key, value in row.items()} for row in csv.DictReader(lines)]
