"""What the platform tells a game's container: its variables, and the flags that win over them."""

import argparse
import contextlib
import logging
import math
import os
import re
import uuid
from collections.abc import Sequence
from dataclasses import dataclass

from cogsuite.core.episode import Json

# Each flag, with the originals' other spellings, and its variable.
_FLAGS = {
    ("host",): "COGAME_HOST",
    ("port",): "COGAME_PORT",
    ("config-uri", "config-path"): "COGAME_CONFIG_URI",
    ("results-uri",): "COGAME_RESULTS_URI",
    ("save-replay-uri",): "COGAME_SAVE_REPLAY_URI",
    ("load-replay-uri", "load-replay"): "COGAME_LOAD_REPLAY_URI",
}
# What the originals read, or accept, and we do not use.
_BEDROCK = "Bedrock is not supported, so use the sidecar or ANTHROPIC_API_KEY"
_UNUSED = {
    "AWS_ENDPOINT_URL_BEDROCK_RUNTIME": _BEDROCK,
    "AWS_BEARER_TOKEN_BEDROCK": _BEDROCK,
    "BEDROCK_MODEL": _BEDROCK,
    "COGAME_LOG_URI": "the log goes to stderr",
}
_IDENTITY = {
    "episode_id": "COWORLD_EPISODE_ID",
    "game_version": "COWORLD_GAME_VERSION",
    "source_revision": "COWORLD_SOURCE_REVISION",
}

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Runtime:
    """An empty string is a value that was not given."""

    host: str = ""
    port: str = ""
    config: str = ""  # the JSON itself
    config_uri: str = ""
    results_uri: str = ""
    save_replay_uri: str = ""
    load_replay_uri: str = ""
    results_method: str = "PUT"
    replay_method: str = "PUT"
    trajectory_uri: str = ""
    identity: Json | None = None  # of the trajectory
    operator_token: str = ""
    timeout: float | None = None
    linger: float | None = None
    trace_variable: str = ""  # such as TRIBUNAL_HOST_TRACE_PATH
    trace_path: str = ""
    trace_revision: str = ""


def read_runtime(program: str, arguments: Sequence[str]) -> Runtime:
    parser = argparse.ArgumentParser(
        program,
        description="Host one game. With no config it is a local one, and the links are printed.",
        epilog=f"Example: {program} --config-uri config.json --results-uri results.json",
    )
    parser.add_argument("--config", default="", help="the config itself, as JSON")
    for names, variable in _FLAGS.items():
        flags = (f"--{name}" for name in names)
        parser.add_argument(*flags, default=_variable(variable), help=f"or {variable}")
    parser.add_argument("--log-uri", "--log", help="no effect, as in the originals")
    parser.add_argument("--mismatch-quit", action="store_true", help="no effect: that is the rule")
    # The originals' flags take their values after a colon.
    flags = parser.parse_args([re.sub(r"^(--[\w-]+):", r"\1=", each) for each in arguments])
    if flags.port and not (flags.port.isdecimal() and int(flags.port) < 2**16):
        raise ValueError(f"COGAME_PORT must be a port number, not {flags.port!r}")
    trajectory_uri = _variable("COGAME_SAVE_TRAJECTORY_URI")
    given, prefix = vars(flags), program.upper().replace("-", "_")
    if given.pop("log_uri"):
        log.warning("--log-uri has no effect: %s", _UNUSED["COGAME_LOG_URI"])
    if given.pop("mismatch_quit"):
        log.warning("--mismatch-quit has no effect: a replay that disagrees is always refused")
    for name in filter(_variable, _UNUSED):
        log.warning("%s has no effect: %s", name, _UNUSED[name])
    trace_variable = f"{prefix}_HOST_TRACE_PATH"
    return Runtime(
        **given,
        results_method=_method("COGAME_RESULTS_METHOD"),
        replay_method=_method("COGAME_SAVE_REPLAY_METHOD"),
        trajectory_uri=trajectory_uri,
        identity=_identity() if trajectory_uri else None,
        operator_token=_variable("COGAME_OPERATOR_TOKEN"),
        timeout=_seconds("COWORLD_TIMEOUT_SECONDS") or None,
        linger=_seconds("COGAME_LINGER_SECONDS"),
        trace_variable=trace_variable,
        trace_path=_variable(trace_variable),
        trace_revision=_variable(f"{prefix}_SOURCE_REVISION"),
    )


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip()


def _method(name: str) -> str:
    method = _variable(name).upper()
    if method not in ("", "PUT", "POST"):
        log.warning("%s has no effect: it must be PUT or POST", name)
    return "POST" if method == "POST" else "PUT"


def _seconds(name: str) -> float | None:
    if text := _variable(name):
        with contextlib.suppress(ValueError):
            if 0 <= (seconds := float(text)) < math.inf:
                return seconds
        log.warning("%s has no effect: it must be a number of seconds", name)
    return None


def _identity() -> Json:
    """What the platform gave. The format needs only an episode's id, and any unique one will do."""
    identity = {key: _variable(name) for key, name in _IDENTITY.items() if _variable(name)}
    if "episode_id" not in identity:
        identity["episode_id"] = str(uuid.uuid4())
        log.warning("COWORLD_EPISODE_ID is not set, so the trajectory gets a random id")
    if re.fullmatch("sha256:[0-9a-f]{64}", digest := _variable("COWORLD_GAME_IMAGE_DIGEST")):
        identity["image_digest"] = digest
    elif digest:
        log.warning("COWORLD_GAME_IMAGE_DIGEST has no effect: it must be sha256: and 64 hex digits")
    if name := _variable("COWORLD_GAME_NAME"):
        identity["game"] = name
    return identity
