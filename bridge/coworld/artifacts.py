"""What a hosted game leaves behind. To the platform, the results mean that all is there."""

import logging

from bridge.coworld.runtime import Runtime
from bridge.uri import write_uri
from cogsuite.episode import AnyEpisode
from cogsuite.files import to_json
from cogsuite.table import Table
from export.trajectory import trajectory

log = logging.getLogger(__name__)


def seal_trajectory(runtime: Runtime, table: Table) -> None:
    """A failure is logged and no more, since capture must never cost a game its results."""
    if runtime.identity is None:
        return
    lines = "".join(f"{to_json(line)}\n" for line in trajectory(table, runtime.identity))
    try:
        write_uri(runtime.trajectory_uri, lines.encode(), "application/x-ndjson", private=True)
    except OSError as error:
        log.error("the trajectory was not saved: %s", error)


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
