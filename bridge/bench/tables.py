"""The benchmark's report as tables, which fit 80 columns. A narrower terminal folds a cell."""

from collections.abc import Iterator, Mapping

from rich import box
from rich.table import Column, Table

from cogsuite.core.episode import Json

# By a row's name in the JSON, where {} is the game.
_CAPTIONS = {
    "{} batch": "batch_env in floats",
    "{} batch in bytes": "batch_env in bytes",
    "{} numeric parallel": "parallel_env in numbers",
    "{} language parallel": "parallel_env in words",
    "{} train_bridge": "train_bridge",
    "{} learning": "cogsuite train",
    "pgx kuhn_poker": "pgx Kuhn poker",
    "pgx connect_four": "pgx Connect Four",
    "PettingZoo rps": "PettingZoo RPS",
    "writing {}'s observations": "only filling arrays",
    "json.dumps of {}'s replies": "only json.dumps",
    "SB3's PPO on {}": "SB3 PPO",
}
_SPEED = {
    "ours": "Ours",
    "rate": "Rate",
    "peer": "Compared with",
    "peer_rate": "Its rate",
    "ratio": "Ratio",
}
_FIRST_GAME = {"game": "Game", "job": "Job", "cold": "Cold", "warm": "Warm", "ratio": "Ratio"}


def of(report: Mapping[str, list[Json]], threads: int) -> Iterator[Table]:
    for game in dict.fromkeys(row["game"] for row in report["speed"]):
        captions = {name.format(game): caption for name, caption in _CAPTIONS.items()}
        rows = [
            {key: captions.get(value, value) for key, value in row.items()}
            for row in report["speed"]
            if row["game"] == game
        ]
        yield _table(f"{game.title()}: decisions per CPU-second, on one core", _SPEED, rows)
    if report["scaling"]:
        headings = {
            "game": "Game",
            "dtype": "dtype",
            "games": "Games",
            "rate": "Decisions per\nCPU-second",
            "bytes_a_game": "Bytes\na game",
            "thread_gain": f"{threads} threads to 1,\nby the clock",
            "compile_seconds": "Seconds to\ncompile",
        }
        yield _table("batch_env by size", headings, report["scaling"])
        title = "CPU-seconds for one game, by the cache of kernels"
        yield _table(title, _FIRST_GAME, report["first_game"])


def _table(title: str, headings: Mapping[str, str], rows: list[Json]) -> Table:
    kinds = {key: type(value) for row in rows for key, value in row.items()}
    keys = [key for key in headings if key in kinds]
    columns = (
        Column(headings[key], justify="left" if kinds[key] is str else "right", overflow="fold")
        for key in keys
    )
    table = Table(*columns, title=title, box=box.SIMPLE_HEAD, padding=(0, 0, 0, 1), pad_edge=False)
    for row in rows:
        table.add_row(*(_cell(row.get(key, "")) for key in keys))
    return table


def _cell(value: str | float) -> str:
    if isinstance(value, str):
        return value
    return f"{value:,.0f}" if value >= 100 else f"{value:.2f}"
