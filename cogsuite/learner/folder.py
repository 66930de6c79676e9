"""The folder of `cogsuite train` holds one run: one seed, or several in `seed-N`, of one plan.

A seed's *home* is where its files belong. Until an earlier run has made way, it works elsewhere.
"""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from cogsuite.learner.record import Record
from cogsuite.runs import succession

LOGS = "tensorboard/events.out.tfevents.*"
RECORD, CHECKPOINT = "recipe.toml", "checkpoint.pt"  # the second is there only until the end
RESULTS = ("policy.zip", "policy.npz", "curve.csv", "curve.png", "selves.csv", "selves.png")
SUMMARIES = ("seeds.csv", "seeds.png")


class Started(NamedTuple):
    """A run that is on disk, whether or not it has finished."""

    record: Record
    record_path: Path
    seeds: list[int] | None  # None for one seed that has the folder to itself
    places: dict[Path, Path]  # by home, where each seed that has begun is


def seed_folders(folder: Path) -> dict[int, Path]:
    names = (re.fullmatch(r"seed-(0|[1-9][0-9]*)", path.name) for path in folder.glob("seed-*/"))
    return {int(name[1]): folder / name[0] for name in names if name}


def is_finished(place: Path) -> bool:
    return (place / "policy.npz").exists() and not (place / CHECKPOINT).exists()


def last_started(out: Path) -> Started | None:
    seed_in = dict(_recorded(out))
    records = {place: Record.read(place / RECORD) for place in seed_in}
    if not records:
        return None
    # 0.1.0 did not number its runs, so only their files' times tell them apart.
    order = sorted(records, key=lambda at: (records[at].number, (at / RECORD).stat().st_mtime_ns))
    last, record = order[-1], records[order[-1]]
    if seed_in[last] is None:
        return Started(record, last / RECORD, None, {out: last})
    if seed_in[last] != record.seed:
        raise ValueError(f"{last} holds seed {record.seed}; resume it with --out {last}")
    alike = {
        seed: place
        for place in order
        if (seed := seed_in[place]) is not None
        and seed == records[place].seed
        and not records[place].difference(record)
    }
    seeds = record.seeds or sorted(alike)
    places = {out / f"seed-{seed}": alike[seed] for seed in seeds if seed in alike}
    return Started(record, last / RECORD, seeds, places)


def next_number(out: Path) -> int:
    numbers = [0]
    for place, _ in _recorded(out):
        with suppress(ValueError):  # a damaged run need not stop the one that replaces it
            numbers.append(Record.read(place / RECORD).number)
    return max(numbers) + 1


def _recorded(out: Path) -> Iterator[tuple[Path, int | None]]:
    """Each place with a record, and its seed if it is one of several."""
    for top in out, *succession.drafts(out):
        if (top / RECORD).is_file():
            yield top, None
        for seed, folder in seed_folders(top).items():
            places = folder, *succession.drafts(folder)  # 0.1.0 gave each seed its own drafts
            yield from ((each, seed) for each in places if (each / RECORD).is_file())


@contextmanager
def working(
    out: Path,
    records: Mapping[Path, Record],
    begun: Mapping[Path, Path],
    overwrite: bool,
    say: Callable[[str], object],
) -> Iterator[list[Path]]:
    """Yields a place for each home in `records`. They are all home once the block succeeds.

    An earlier run is not touched until then, so it outlives any way that this one can end.
    """
    strangers = [each for each in (out, *seed_folders(out).values()) if each not in begun.values()]
    earlier = [path for each in strangers for path in _files_of_seed(each)]
    summaries = [out / name for name in SUMMARIES if (out / name).is_file()]
    if earlier or not begun or out in records:
        earlier += summaries
    elif len(records) > len(begun):
        for path in summaries:  # they lack the added seeds, and are drawn again at the end
            path.unlink()
    draft = succession.new_draft(out) if earlier else out
    places = {home: begun.get(home, draft / home.relative_to(out)) for home in records}
    where = os.path.commonpath(list(places.values()))
    if earlier:
        fate = "replace it" if overwrite else "move it aside"
        say(f"{out} holds an earlier run. This one works in {where}, and will then {fate}.")
    for home in records.keys() - begun.keys():
        records[home].write(places[home] / RECORD)
    try:
        yield list(places.values())
    except BaseException as error:
        # One that was only stopped stays, so that --resume does not find an older run.
        if isinstance(error, Exception) and not any(map(_has_learned, places.values())):
            _discard(*places.values())
            succession.remove_if_empty(draft)
        else:
            say(f"What this run had saved is in {where}. --resume goes on from there.")
        raise
    arriving = {
        path: home / path.relative_to(place)
        for home, place in places.items()
        if place != home
        for path in _files_of_seed(place)
    }
    if earlier or arriving:
        aside = succession.swap(out, earlier, arriving, keep=not overwrite)
        if aside.exists():
            say(f"Moved the earlier run to {aside}.")


def _files_of_seed(place: Path) -> list[Path]:
    """All that training one seed writes. Any other file is the user's own."""
    selves = [path for path in place.glob("selves/*.npz") if path.stem.isdecimal()]
    named = (place / name for name in (*RESULTS, CHECKPOINT, RECORD))
    return [path for path in (*selves, *place.glob(LOGS), *named) if path.is_file()]


def _has_learned(place: Path) -> bool:
    return bool(set(_files_of_seed(place)) - {place / RECORD, *place.glob(LOGS)})


def _discard(*places: Path) -> None:
    for place in places:
        for path in _files_of_seed(place):
            path.unlink()
        succession.remove_if_empty(place / "tensorboard", place)
