"""One run at a time in a folder, and no run lost to the next.

A later run works in `unfinished-N`. Only when it has finished does it change places with the
earlier one, which goes to `earlier-N`.
"""

from collections.abc import Callable, Iterable, Iterator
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
                _finish_swap(folder)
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
    aside = _unused(folder, "earlier").relative_to(folder)
    earlier = [path.relative_to(folder) for path in files_of(folder)]
    moves = [(path, aside / path) for path in earlier]
    moves += [(path.relative_to(folder), path.relative_to(draft)) for path in files_of(draft)]
    swap = _Swap(moves=moves, deletions=[] if keep else [aside / path for path in earlier])
    write_text(folder / _SWAP, swap.model_dump_json())
    _finish_swap(folder)
    return folder / aside


def _finish_swap(folder: Path) -> None:
    """Each step can be repeated: a move whose target is there has been made."""
    if not (folder / _SWAP).exists():
        return
    swap = _read_swap(folder / _SWAP)
    for source, target in swap.moves:
        if (folder / source).exists() and not (folder / target).exists():
            (folder / target).parent.mkdir(parents=True, exist_ok=True)
            (folder / source).rename(folder / target)
    # A deleted file must not look like one that has yet to move.
    write_text(folder / _SWAP, _Swap(moves=[], deletions=swap.deletions).model_dump_json())
    for path in swap.deletions:
        (folder / path).unlink(missing_ok=True)
    left = [*(source for source, _ in swap.moves), *swap.deletions]
    emptied = {parent for path in left for parent in path.parents[:-1]}
    remove_if_empty(*(folder / each for each in sorted(emptied, reverse=True)))
    (folder / _SWAP).unlink()


def _read_swap(path: Path) -> _Swap:
    with suppress(ValidationError):
        swap, home = _Swap.model_validate_json(read_bytes(path)), path.parent.resolve()
        named = [*(each for move in swap.moves for each in move), *swap.deletions]
        if all((home / each).parent.resolve().is_relative_to(home) for each in named):
            return swap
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
