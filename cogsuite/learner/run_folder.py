"""The folder of `cogsuite train`: one run at a time, and no run lost to the next."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from cogsuite.base.files import locked

LOGS = "tensorboard/events.out.tfevents.*"
RECORD, CHECKPOINT = "recipe.toml", "checkpoint.pt"  # the second is there only until the end
RESULTS = ("policy.zip", "policy.npz", "curve.csv", "curve.png", "selves.csv", "selves.png")


def files_of_run(folder: Path) -> list[Path]:
    """All that a run writes. Any other file is the user's own."""
    selves = [path for path in folder.glob("selves/*.npz") if path.stem.isdecimal()]
    named = (folder / name for name in (*RESULTS, CHECKPOINT, RECORD))
    return [path for path in (*selves, *folder.glob(LOGS), *named) if path.is_file()]


def is_finished(folder: Path) -> bool:
    return (folder / "policy.npz").exists() and not (folder / CHECKPOINT).exists()


def resumable(folder: Path) -> Path | None:
    """Where the run that was started last is, whether or not it has finished."""
    records = [*folder.glob(RECORD), *folder.glob(f"unfinished-*/{RECORD}")]
    return max(records, key=lambda path: path.stat().st_mtime_ns).parent if records else None


@contextmanager
def reserved(folder: Path) -> Iterator[None]:
    """Locks the folder. One that was made for a run that then wrote nothing is taken back."""
    made = [each for each in (folder, *folder.parents) if not each.exists()]
    try:
        with locked(folder, f"another run is using {folder}; wait for it, or name another folder"):
            try:
                yield
            finally:
                with suppress(OSError):  # Windows cannot delete an open file
                    (folder / ".lock").unlink()
    finally:
        _remove_if_empty(*made)


@contextmanager
def new_run(
    folder: Path, overwrite: bool, say: Callable[[str], object], resumed: Path | None = None
) -> Iterator[Path]:
    """Yields the place to write a run, which is in the reserved `folder` once the block succeeds.

    An earlier run is not touched until then, so it outlives any way that this one can end.
    """
    draft = resumed or (_unused(folder, "unfinished") if files_of_run(folder) else folder)
    if draft != folder:
        fate = "replace it" if overwrite else "move it aside"
        say(f"{folder} holds an earlier run. This one works in {draft}, and will then {fate}.")
    try:
        yield draft
    except BaseException:
        if set(files_of_run(draft)) <= {draft / RECORD, *draft.glob(LOGS)}:
            _delete_run(draft)  # it had learned nothing yet
        else:
            say(f"What this run had saved is in {draft}. --resume goes on from there.")
        raise
    if draft != folder:
        aside = _unused(folder, "earlier")
        _move_run(folder, aside)
        _move_run(draft, folder)
        if overwrite:
            _delete_run(aside)
        else:
            say(f"Moved the earlier run to {aside}.")


def _unused(folder: Path, stem: str) -> Path:
    """Numbered past every other, so that the numbers keep their order when some are deleted."""
    ends = [path.name.removeprefix(f"{stem}-") for path in folder.glob(f"{stem}-*")]
    return folder / f"{stem}-{1 + max(map(int, filter(str.isdecimal, ends)), default=0)}"


def _move_run(source: Path, target: Path) -> None:
    for path in files_of_run(source):
        moved = target / path.relative_to(source)
        moved.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(path, moved)
    _tidy(source)


def _delete_run(folder: Path) -> None:
    for path in files_of_run(folder):
        path.unlink()
    _tidy(folder)


def _tidy(folder: Path) -> None:
    _remove_if_empty(folder / "selves", folder / "tensorboard", folder)


def _remove_if_empty(*folders: Path) -> None:
    for folder in folders:
        with suppress(OSError):
            folder.rmdir()
