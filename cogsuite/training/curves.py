"""Tables and pictures of how a run's figures change as it learns."""

import csv
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cogsuite.base.errors import needs_extra
from cogsuite.base.files import replacing

with needs_extra("train"):
    from matplotlib.figure import Figure

Curve = list[tuple[int, float]]  # steps so far, and the mean score of the latest games
Rows = Sequence[Mapping[str, Any]]  # each has `steps`, and the figures at that time
BAND = "The mean of {} seeds, in a band from the lowest to the highest"
_STYLES = "-", "--", ":", "-."


def write_csv(rows: Rows, path: Path) -> None:
    with replacing(path) as draft, draft.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0] if rows else ("steps", "mean_score"))
        writer.writeheader()
        writer.writerows(rows)


def rows_of(curve: Curve) -> Rows:
    return [{"steps": steps, "mean_score": score} for steps, score in curve]


def plot(curve: Curve, baselines: Mapping[str, float], title: str, path: Path) -> None:
    plot_runs([rows_of(curve)], title, path, baselines)


def plot_runs(
    runs: Sequence[Rows], title: str, path: Path, baselines: Mapping[str, float] | None = None
) -> None:
    """A panel for each kind of figure. Several runs are drawn as their mean, in a band."""
    panels = _panels([key for key in runs[0][0] if key not in ("steps", "exact")])
    columns = min(len(panels), 2)
    lines = -(-len(panels) // columns)
    figure = Figure(figsize=(3 + 4 * columns, 1 + 3 * lines), layout="constrained")
    figure.suptitle(
        title + (f"\n{BAND.format(len(runs))}" if len(runs) > 1 else ""), parse_math=False
    )
    for place, (subject, keys) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(lines, columns, place)
        for index, key in enumerate(keys):
            label = "learner" if key == "mean_score" else key.replace("_", " ")
            draw_band(axes, runs, key, label, index)
        for index, (name, score) in enumerate((baselines or {}).items(), 1):
            axes.axhline(score, color=f"C{index}", linestyle=_STYLES[index % 4], label=name)
        if subject == "exploitability":
            exact = all(row["exact"] for rows in runs for row in rows)
            subject += " (exact)" if exact else " (a lower bound)"
            axes.set_ylim(bottom=0)
        axes.set(ylabel=subject.replace("_", " "), xlabel="millions of steps")
        axes.grid(alpha=0.3)
        if len(keys) > 1 or baselines:
            axes.legend(fontsize="small")
    with replacing(path) as draft:
        figure.savefig(draft, dpi=110)


def draw_band(axes: Any, runs: Sequence[Rows], key: str, label: str, index: int) -> None:
    steps = [[row["steps"] / 1e6 for row in rows] for rows in runs]
    values = [
        np.interp(steps[0], at, [row[key] for row in rows])  # episodes may differ in length
        for at, rows in zip(steps, runs, strict=True)
    ]
    marks = {"marker": "o", "markersize": 3} if len(steps[0]) < 30 else {}
    colour = f"C{index}"
    axes.plot(steps[0], np.mean(values, 0), _STYLES[index % 4], color=colour, label=label, **marks)
    axes.fill_between(steps[0], np.min(values, 0), np.max(values, 0), color=colour, alpha=0.2, lw=0)


def _panels(keys: Sequence[str]) -> dict[str, list[str]]:
    """Gains share a panel with their sum, and a measure with the best that it could be."""
    panels: dict[str, list[str]] = {}
    for key in keys:
        subject = key.removeprefix("best_").partition("_beside_")[0]
        panels.setdefault("exploitability" if key.endswith("_gain") else subject, []).append(key)
    return panels
