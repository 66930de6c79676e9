"""One run at a time in a folder, and no run lost to the next.

A later run works in `unfinished-N`. Only when it has finished does it change places with the
earlier one, which goes to `earlier-N`.
"""

import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeAlias

from pydantic import BaseModel, ValidationError

from cogsuite.base.files import locked, read_bytes, write_text

FilesOfRun: TypeAlias = Callable[[Path], Iterable[Path]]  # folder -> all that a run wrote there
_SWAP = ".swap.json"


class _Swap(BaseModel):
    """Written before the first file moves, so that the next run can finish what a kill stopped."""

    moves: list[tuple[Path, Path]]  # within the folder
    deletions: list[Path]


@contextmanager
def reserved(folder: Path, noun: str = "run") -> Iterator[None]:
    """Locks the folder. One that was made for a run that then wrote nothing is taken back."""
    made = [each for each in (folder, *folder.parents) if not each.exists()]
    busy = f"another {noun} is using {folder}; wait for it, or name another folder"
    try:
        with locked(folder, busy):
            try:
                if (folder / _SWAP).exists():
                    _finish_swap(folder, _read_swap(folder / _SWAP))
                yield
            finally:
                with suppress(OSError):  # Windows cannot delete an open file
                    (folder / ".lock").unlink()
    finally:
        remove_if_empty(*made)


def drafts(folder: Path) -> list[Path]:
    """The later runs that have yet to finish, the newest last."""
    return [folder / f"unfinished-{number}" for number in _numbers(folder, "unfinished")]


def new_draft(folder: Path) -> Path:
    return _unused(folder, "unfinished")


def put_in_place(folder: Path, draft: Path, files_of: FilesOfRun, *, keep: bool = True) -> Path:
    """Returns where the earlier run went. Without `keep`, it is then deleted from there."""
    arriving = {path: folder / path.relative_to(draft) for path in files_of(draft)}
    return swap(folder, files_of(folder), arriving, keep=keep)


def swap(
    folder: Path, leaving: Iterable[Path], arriving: Mapping[Path, Path], *, keep: bool = True
) -> Path:
    """The same, given the earlier run's files, and where each of the later run's is to go."""
    aside = _unused(folder, "earlier").relative_to(folder)
    earlier = [path.relative_to(folder) for path in leaving]
    later = [(old.relative_to(folder), new.relative_to(folder)) for old, new in arriving.items()]
    # Whatever else is in the way is the user's own, so it moves aside too, but is never deleted.
    in_the_way = [target for _, target in later if os.path.lexists(folder / target)]
    moves = [(path, aside / path) for path in dict.fromkeys(earlier + in_the_way)] + later
    steps = _Swap(moves=moves, deletions=[] if keep else [aside / path for path in earlier])
    write_text(folder / _SWAP, steps.model_dump_json())
    _finish_swap(folder, steps)
    return folder / aside


def _finish_swap(folder: Path, steps: _Swap) -> None:
    """Each step can be repeated: a move whose target is there has been made."""
    for source, target in steps.moves:
        if os.path.lexists(folder / source) and not os.path.lexists(folder / target):
            (folder / target).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(folder / source, folder / target)
    _remove_emptied(folder, (source for source, _ in steps.moves))
    # A deleted file must not look like one that has yet to move.
    write_text(folder / _SWAP, _Swap(moves=[], deletions=steps.deletions).model_dump_json())
    for path in steps.deletions:
        (folder / path).unlink(missing_ok=True)
    _remove_emptied(folder, steps.deletions)
    (folder / _SWAP).unlink()


def _remove_emptied(folder: Path, gone: Iterable[Path]) -> None:
    parents = {parent for path in gone for parent in path.parents[:-1]}
    remove_if_empty(*(folder / each for each in sorted(parents, reverse=True)))


def _read_swap(path: Path) -> _Swap:
    with suppress(ValidationError):
        steps, home = _Swap.model_validate_json(read_bytes(path)), path.parent.resolve()
        named = [*(each for move in steps.moves for each in move), *steps.deletions]
        if all((home / each).parent.resolve().is_relative_to(home) for each in named):
            return steps
    raise ValueError(f"{path} is damaged, or names a file outside its folder; delete it")


def _numbers(folder: Path, stem: str) -> list[int]:
    ends = (path.name.removeprefix(f"{stem}-") for path in folder.glob(f"{stem}-*"))
    return sorted(map(int, filter(str.isdecimal, ends)))


def _unused(folder: Path, stem: str) -> Path:
    """Numbered past every other, so that the numbers keep their order when some are deleted."""
    return folder / f"{stem}-{1 + max(_numbers(folder, stem), default=0)}"


def remove_if_empty(*folders: Path) -> None:
    for folder in folders:
        with suppress(OSError):
            folder.rmdir()
