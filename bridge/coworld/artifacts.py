"""What a hosted game leaves behind. To the platform, the results mean that all is there."""

import dataclasses
import logging
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bridge.coworld.runtime import Runtime
from bridge.coworld.trace import HostTrace, public_cause
from cogsuite.base.files import to_json
from cogsuite.base.uri import check_output, local_path, write_uri
from cogsuite.core.episode import AnyEpisode
from cogsuite.play.table import Table
from export.trajectory import trajectory

log = logging.getLogger(__name__)


def check_outputs(runtime: Runtime) -> Runtime:
    """Refuses a replay or results that could not be written, and leaves out such a capture."""
    public = {
        "COGAME_SAVE_REPLAY_URI (--save-replay-uri)": runtime.save_replay_uri,
        "COGAME_RESULTS_URI (--results-uri)": runtime.results_uri,
    }
    files: dict[str, str] = {}
    for name, uri in public.items():
        if uri:
            _claim(name, uri, files)
    # The captures are checked first, so that a folder which they make is private too.
    if runtime.trajectory_uri and not _can_capture(
        "COGAME_SAVE_TRAJECTORY_URI", runtime.trajectory_uri, files
    ):
        runtime = dataclasses.replace(runtime, trajectory_uri="", identity=None)
    if runtime.trace_path and not _can_capture(
        runtime.trace_variable, _as_uri(runtime.trace_path), files
    ):
        runtime = dataclasses.replace(runtime, trace_path="")
    for name, uri in public.items():
        if uri:
            with _blaming(name):
                check_output(uri)
    if runtime.identity:
        log.info("capturing the platform's trajectory format, less the keys that were not observed")
    return runtime


def _can_capture(name: str, uri: str, files: dict[str, str]) -> bool:
    """A server is not probed, since it could delay the start, and may be up by the end."""
    try:
        _claim(name, uri, files)
        if local_path(uri):
            with _blaming(name):
                check_output(uri, private=True)
    except ValueError as error:
        log.error("%s; the game goes on without that capture", error)
        return False
    return True


def _claim(name: str, uri: str, files: dict[str, str]) -> None:
    """`files` has the output that goes to each. A pipe or a device can be shared."""
    with _blaming(name):
        path = local_path(uri)
        if path is None or (path.exists() and not path.is_file()):
            return
        if (other := files.setdefault(os.path.realpath(path), name)) != name:
            raise ValueError(f"it and {other} both name {path}")


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        raise ValueError(f"{name}: {error}") from None


def _as_uri(path: str) -> str:
    return Path(path).absolute().as_uri()


def begin_trace(runtime: Runtime, table: Table) -> HostTrace | None:
    if not runtime.trace_path:
        return None
    if table.episode.game.hosting.trace_moment is None:
        log.warning("%s has no effect: use COGAME_SAVE_TRAJECTORY_URI", runtime.trace_variable)
        return None
    return HostTrace(Path(runtime.trace_path), runtime.trace_revision, table)


def seal_trajectory(runtime: Runtime, table: Table, seconds: float | None = None) -> None:
    """Capture must never cost a game its results, so it neither raises nor outlasts `seconds`."""
    if (identity := runtime.identity) is None:
        return

    def write() -> None:
        try:
            lines = "".join(f"{to_json(line)}\n" for line in trajectory(table, identity))
            write_uri(runtime.trajectory_uri, lines.encode(), "application/x-ndjson", private=True)
        except Exception as error:
            log.error("the trajectory was not saved: %s", public_cause(error))

    writer = threading.Thread(target=write, daemon=True)
    writer.start()
    writer.join(seconds)
    if writer.is_alive():
        log.error("the trajectory was not saved in time, and the results will not wait for it")


def publish(runtime: Runtime, episode: AnyEpisode, *, notebooks: bool) -> None:
    """The results are written even if the replay could not be, and then the error is raised."""
    try:
        if runtime.save_replay_uri:
            replay = to_json(episode.replay(notebooks=notebooks)).encode()
            uri = runtime.save_replay_uri
            write_uri(uri, replay, "application/octet-stream", runtime.replay_method)
    finally:
        if runtime.results_uri:
            results = to_json(episode.results()).encode()
            write_uri(runtime.results_uri, results, "application/json", runtime.results_method)
