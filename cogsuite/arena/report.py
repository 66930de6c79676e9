"""An arena run as one page with no script, and the replay pages that it links to."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from cogsuite.arena.folder import Folder
from cogsuite.base.files import read_json, write_text
from cogsuite.core.episode import Json
from cogsuite.core.replay import check_shape
from cogsuite.evaluation.matches import replay_name
from cogsuite.evaluation.pages import write_page
from cogsuite.viewer import replay_page

MAX_FAULTS = 50


def write_report(folder: Folder, results: Json) -> None:
    write_page(
        folder.path / "report.html",
        "arena/report.html",
        **results,
        order_by=order_by,
        replays=_write_replay_pages(folder),
        pick=pick,
        plotted=plotted,
        leads=leads,
        max_faults=MAX_FAULTS,
    )


def pick(rows: Sequence[Json], **wanted: str) -> list[Json]:
    return [row for row in rows if wanted.items() <= row.items()]


def order_by(rows: Sequence[Json], key: str) -> list[str]:
    """The policies, from the highest figure to the lowest."""
    return [row["policy"] for row in sorted(rows, key=lambda row: -row[key])]


def leads(differences: Sequence[Json], order: Sequence[str]) -> list[Json]:
    """Each pair with the policy that is earlier in `order` first."""
    turned = []
    for row in differences:
        if order.index(row["policy"]) > order.index(row["minus"]):
            ends = {"mean": row["mean"], "low": row["high"], "high": row["low"]}
            row = row | {key: None if end is None else 0 - end for key, end in ends.items()}
            row |= {"policy": row["minus"], "minus": row["policy"]}
        turned.append(row)
    return sorted(turned, key=lambda row: (order.index(row["policy"]), order.index(row["minus"])))


def plotted(rows: Sequence[Json], key: str) -> list[Json]:
    """Adds `x`: where 0, the low end, the value and the high end lie, as shares of one axis."""
    points = [
        [0, *(row[key] if row[end] is None else row[end] for end in ("low", key, "high"))]
        for row in rows
    ]
    low, high = min(map(min, points)), max(map(max, points))
    return [
        row | {"x": [f"{3 + 94 * (x - low) / (high - low or 1):.2f}%" for x in own]}
        for row, own in zip(rows, points, strict=True)
    ]


def _write_replay_pages(folder: Folder) -> dict[tuple[str, str, str], list[tuple[int, str]]]:
    """By policy, table and role: each page's seed and address."""
    plan, links = folder.plan, defaultdict(list)
    seeds = plan.seeds[: plan.replays].tolist()
    for match in plan.matches:
        policy, table = plan.policies[match.policy].name, plan.tables[match.table].name
        for seed in seeds:
            replay = Path(replay_name(match, seed))
            if (folder.path / replay).exists():
                page = replay.with_suffix(".html")
                write_text(folder.path / page, _page_of(folder.path / replay))
                links[policy, table, plan.roles[match.role]].append((seed, page.as_posix()))
    return links


def _page_of(path: Path) -> str:
    """It is not played again, since other code may have played it."""
    try:
        check_shape(replay := read_json(path))
        return replay_page(replay)
    except ValueError as error:
        raise ValueError(f"{path} is damaged ({error}); delete it to go on without it") from None
