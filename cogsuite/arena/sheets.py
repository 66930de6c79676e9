"""An arena run as CSV files, in which no name or reply can be taken for a formula."""

import csv
import itertools
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from cogsuite.arena.folder import Folder
from cogsuite.base.files import replacing
from cogsuite.core.episode import Json

SHEETS = ("ratings", "scores", "differences", "regrets", "conduct", "faults")
GAME_COLUMNS = ("policy", "role", "table", "seed", "score", "regret", "unaided")


def as_text(cell: object) -> object:
    """Spreadsheets take a leading apostrophe to mean text. Dropping one gives the cell back."""
    if not isinstance(cell, str):
        return cell
    first = unicodedata.normalize("NFKC", cell[:1])
    risky = (
        first.startswith(("=", "+", "-", "@", "'")) or first.isspace() or not first.isprintable()
    )
    return f"'{cell}" if risky else cell


def write_sheets(folder: Folder, results: Json) -> None:
    for name in SHEETS:
        if rows := results[name]:
            cells = ([*map(as_text, row.values())] for row in rows)
            _write(folder.path / f"{name}.csv", list(rows[0]), cells)
    _write(folder.path / "games.csv", GAME_COLUMNS, _games(folder))


def _games(folder: Folder) -> Iterator[Sequence[object]]:
    plan, seeds = folder.plan, folder.plan.seeds.tolist()
    for match in sorted(plan.matches):
        policy, table = plan.policies[match.policy].name, plan.tables[match.table].name
        names = (
            itertools.repeat(as_text(each)) for each in (policy, plan.roles[match.role], table)
        )
        regrets = folder.sheet.regrets[match].astype(object)
        regrets[np.isnan(folder.sheet.regrets[match])] = None
        scores, unaided = (
            folder.sheet.scores[match].tolist(),
            folder.sheet.unaided[match].astype(int).tolist(),
        )
        yield from zip(*names, seeds, scores, regrets, unaided, strict=False)


def _write(path: Path, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with (
        replacing(path) as draft,
        draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        # Text is always quoted, so that a reader which splits at semicolons finds no new cell.
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(columns)
        writer.writerows(rows)
