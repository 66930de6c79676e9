"""`cogsuite exam`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Option

from bridge.cli import options
from bridge.cli.running import Running, stop_if_unfinished
from bridge.cli.tables import new_table, with_margin
from cogsuite.core.episode import Json
from cogsuite.core.exam import Exam
from cogsuite.core.registry import load_game
from cogsuite.language.own_wording import read_selection
from cogsuite.language.wording import RULES_ONLY
from cogsuite.play.table import TURN_SECONDS
from cogsuite.runs.runner import CONCURRENCY
from cogsuite.runs.source import find_source

_MISSING = {"no_verdict": "no verdict", "cut_off": "cut off", "no_chance": "no chance"}


def exam(
    name: options.GameName,
    policy: Annotated[list[str], Option(help="A judge; repeat it to compare several")],
    items: Annotated[int, Option(help="In each section, up to 10,000")] = 200,
    seed: Annotated[int, Option(help="Picks the items")] = 0,
    section: Annotated[
        list[str] | None, Option(help="A section to sit, or all (the default)")
    ] = None,
    out: Annotated[
        Path | None, Option(help="A folder for the report and the replies; a rerun resumes it")
    ] = None,
    briefing: Annotated[bool, Option(help="Tell a model how the evidence was chosen")] = True,
    prompt_variant: options.PromptVariant = RULES_ONLY,
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="A setting to change, such as cards=10"),
    ] = None,
    turn_seconds: options.TurnSeconds = TURN_SECONDS,
    concurrency: options.Concurrency = CONCURRENCY,
    new_source: options.NewSource = False,
    as_json: options.AsJson = False,
    cache: options.Cache = None,
    token_cap: options.TokenCap = None,
    dry_run: options.DryRun = False,
) -> None:
    """Mark judges' verdicts and chances against the exact answer, at one call an item.

    Example: cogsuite exam tribunal --policy hedge --out runs/exam
    """
    from cogsuite.evaluation.exam import ExamFolder, Paper, publish, summarise
    from cogsuite.evaluation.exam.paper import exam_of
    from cogsuite.evaluation.exam.statistics import cautions, of_the_key

    game, say = load_game(name), options.console(stderr=True).print
    if out and not section and (section := [*ExamFolder.sections_begun(out, exam_of(game))]):
        say(
            f"This exam began on {len(section)} sections, and keeps to them. "
            "With --section all it gains the rest, and pays only for those."
        )
    paper = Paper(
        game,
        items,
        seed,
        sections=section or (),
        briefed=briefing,
        prompt_variant=read_selection(prompt_variant),
        turn_seconds=turn_seconds,
        settings=options.pairs("--set", settings),
    )
    judges = [paper.judge(each) for each in dict.fromkeys(policy)]
    folder = None
    if out:
        folder = ExamFolder(out, paper, judges, find_source()._asdict(), new_source=new_source)
    running = Running(1, None, concurrency, cache, token_cap, dry_run, as_json)
    with running.runner(folder, (), sum(len(paper.places(x)) for x in judges)) as runner:
        if folder:
            judged = folder.sit(runner)
        else:
            judged = [paper.sit(judge, runner, number) for number, judge in enumerate(judges)]
        if dry_run:
            return
        shown = paper.exam.anchors if out or not as_json else ()
        anchors = [paper.sit(paper.judge(each)) for each in shown if each not in policy]
        if folder:
            publish(folder, judged, anchors)
            if folder.finished == folder.total and (earlier := folder.take_place()):
                say(f"Moved the earlier exam to {earlier}.")
            say(f"Saved {folder.path / 'report.html'}, with results.json and calls.jsonl.")
    rows = [summarise(paper, each) for each in (*judged, *anchors)]
    if as_json:
        by_name = dict(zip(dict.fromkeys(policy), rows, strict=False))
        print(json.dumps([by_name[each] for each in policy], indent=2))
    else:
        _show(rows, of_the_key(paper)["sections"])
        _show_sway(rows, len(judged))
        _show_ranking(rows, paper.exam)
    for row in rows[: len(judged)]:
        if sentences := cautions(row):
            options.console(stderr=as_json).print(f"{row['policy']}: {' '.join(sentences)}")
    ends = [(each.policy, len(each.marks), each.failure) for each in judged]
    stop_if_unfinished(ends, len(paper.items), "items", bool(out or cache))


def _show(rows: list[Json], the_key: Json) -> None:
    console = options.console()
    for name, whole in the_key.items():
        table = new_table(
            f"{name}, {whole['items']:,} items", "accuracy", "regret", "Brier", "slope"
        )
        table.collapse_padding = True
        for row in rows:
            own = row["sections"][name]
            counts = (f"  {own[key]:,} {words}" for key, words in _MISSING.items() if own[key])
            cells = (_figure(own, key) for key in ("accuracy", "regret", "brier", "slope"))
            refusal = ["  cannot sit it"] * ("refused" in own)
            table.add_row("\n".join([row["policy"], *counts, *refusal]), *cells)
            if 0 < (stated := own["items"] - own["no_chance"]) < whole["items"]:
                best = (_figure(own, key) for key in ("best_brier", "best_slope"))
                table.add_row(f"the key, on its {stated:,}", "", "", *best, style="dim")
        accuracy, *rest = (_figure(whole, key) for key in ("accuracy", "brier", "slope"))
        table.add_row("the key", accuracy, "0", *rest, style="dim")
        console.print(table)
    console.print("Slope: the rise in a chance for each further piece of evidence withheld.")
    console.print("The Brier score and the slope use only the chances that a judge stated.")


def _show_sway(rows: list[Json], judges: int) -> None:
    """Only the first so many rows are also shown by kind."""
    for name in (name for name, own in rows[0]["sections"].items() if "sway" in own):
        table = new_table(f"{name}: sway toward the speaker", "kind of speech", "sway")
        for place, row in enumerate(rows):
            own = row["sections"][name]
            table.add_row(row["policy"], "all", _figure(own, "sway"))
            for kind, figures in own["sway_by_kind"].items() if place < judges else ():
                table.add_row("", kind, _figure(figures, "sway"), style="dim")
        options.console().print(table)


def _show_ranking(rows: list[Json], exam: Exam) -> None:
    from cogsuite.evaluation.exam.statistics import ranked

    table = new_table("All sections, the best first", "regret", "calibration error", "lean")
    for _, row in ranked(rows):
        own, total = row["overall"], len(row["sections"])
        part = f"\n  on {own['sections']} of {total} sections" * (own["sections"] < total)
        cells = (_figure(own, key) for key in ("regret", "calibration_error", "lean"))
        table.add_row(row["policy"] + part, *cells)
    options.console().print(table)
    options.console().print(f"A lean above 0 is toward {exam.verdicts[True]}.")


def _figure(section: Json, key: str) -> str:
    mean, (low, high) = section[key], section[f"{key}_ci95"]
    return "-" if mean is None else with_margin(mean, low, high)
