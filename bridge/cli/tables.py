"""Tables of policies in the terminal."""

from rich import box
from rich.table import Column, Table

from cogsuite.core.episode import Json


def new_table(title: str, *headings: str) -> Table:
    columns = (Column(heading, justify="right") for heading in headings)
    return Table(Column("policy", overflow="fold"), *columns, title=title, box=box.SIMPLE_HEAD)


def interval_cells(found: Json, places: int = 3) -> tuple[str, str, str]:
    """An estimate's games, mean and interval."""
    low, high = found["ci95"]
    interval = "-" if low is None else f"{low:.{places}f} to {high:.{places}f}"
    return f"{found['episodes']:,}", f"{found['mean']:.{places}f}", interval


def with_margin(value: float, low: float | None, high: float | None, places: int = 3) -> str:
    """An interval may be lopsided, so the margin is that of its longer side."""
    figure = f"{value:z.{places}f}"
    if low is None or high is None:
        return figure
    return f"{figure} ±{max(high - value, value - low):.{places}f}"
