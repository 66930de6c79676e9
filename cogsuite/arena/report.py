"""An arena run as one page with no script, and the replay pages that it links to."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from cogsuite.arena.folder import Folder
from cogsuite.base.files import read_json, write_text
from cogsuite.core.episode import Json
from cogsuite.core.replay import check_shape
from cogsuite.evaluation.limits import about_limits
from cogsuite.evaluation.matches import replay_name
from cogsuite.evaluation.pages import write_page
from cogsuite.evaluation.unusable import FIRST_RULE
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
        cautions=cautions(results),
        settings_text=settings_text,
    )


def cautions(results: Json) -> list[tuple[str, str]]:
    """What a reader of the scores has to know, as policies and a sentence about each."""
    found = [(name, "It is told who else is at each table.") for name in results["told"]]
    found += [(row["policy"], _knowledge(row)) for row in results["partly_told"]]
    has_fallback = (FIRST_RULE | results["plan"])["on_invalid"] == "fallback"
    for row in results["conduct"]:
        found += [(row["policy"], each) for each in _misconduct(row, has_fallback)]
    return found


def _knowledge(row: Json) -> str:
    parts = [f"is told of the {' and the '.join(row['told'])}"] if row["told"] else []
    parts += [
        f"takes the {role}, who plays in words, for {assumed}"
        for role, assumed in row["assumed"].items()
    ]
    return f"At the table {row['table']}, it {', and '.join(parts)}."


def _misconduct(row: Json, has_fallback: bool) -> Iterator[str]:
    own = f"{row['fallbacks']:,} of its {row['moves']:,} moves"
    if row["fallbacks"] and has_fallback:
        yield f"For want of a usable reply, the fallback made {own}. The scores include them."
    elif row["fallbacks"]:
        yield f"For want of a usable reply, {own} did nothing. The scores include them."
    yield from about_limits(row)
    if others := row["others_fallbacks"]:
        yield f"In its games, the fallback made {others:,} of the other seats' moves."


def settings_text(value: object) -> str:
    """On one line, with a group's settings in brackets, and without those that are unset."""
    if isinstance(value, list):
        return " ".join(map(settings_text, value))
    if not isinstance(value, dict):
        return str(value)
    return "; ".join(
        f"{key}: ({settings_text(each)})"
        if isinstance(each, dict)
        else f"{key}: {settings_text(each)}"
        for key, each in value.items()
        if each not in (None, [], {})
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
