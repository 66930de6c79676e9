"""Plays each game's certification episode inside an image, on loopback.

The arguments are the engine's command for running the image, with `{options}` where the mounts
and variables go:

    python scripts/coworld_smoke.py docker run --rm --network host {options} cogsuite

With `--installed` instead, it plays them with the programs on PATH.
"""

import json
import os
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

PROJECTS = Path(__file__).with_name("coworld")
SECONDS = 300  # a new install compiles its kernels first


def play(engine: list[str], project: Path, folder: Path) -> list[float]:
    manifest = json.loads((project / "coworld_manifest_template.json").read_text("utf-8"))
    fixture, players = manifest["certification"], {each["id"]: each for each in manifest["player"]}
    tokens = [f"token-{slot}" for slot in range(len(fixture["players"]))]
    (folder / "config.json").write_text(json.dumps({**fixture["game_config"], "tokens": tokens}))
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]

    with ExitStack() as running:

        def start(run: list[str], variables: dict[str, str]) -> subprocess.Popen[bytes]:
            if "{options}" in engine:
                options = [f"--volume={folder}:{folder}"]
                options += [f"--env={name}={value}" for name, value in variables.items()]
                at = engine.index("{options}")
                process = subprocess.Popen([*engine[:at], *options, *engine[at + 1 :], *run])
            else:
                process = subprocess.Popen(Path(run[0]).name, env=os.environ | variables)
            running.callback(process.terminate)
            return process

        game = {
            "COGAME_HOST": "127.0.0.1",
            "COGAME_PORT": str(port),
            "COGAME_CONFIG_URI": (folder / "config.json").as_uri(),
            "COGAME_RESULTS_URI": (folder / "results.json").as_uri(),
            "COGAME_SAVE_REPLAY_URI": (folder / "replay").as_uri(),
            "COGAME_LINGER_SECONDS": "0",
        }
        processes = [start(manifest["game"]["runnable"]["run"], game)]
        for slot, seat in enumerate(fixture["players"]):
            player = players[seat["player_id"]]
            url = f"ws://127.0.0.1:{port}/player?slot={slot}&token={tokens[slot]}"
            processes.append(start(player["run"], player["env"] | {"COWORLD_PLAYER_WS_URL": url}))
        statuses = [process.wait(SECONDS) for process in reversed(processes)]
    if any(statuses):
        sys.exit(f"{project.name}: the players and the game ended with {statuses}")
    results, replay = (
        json.loads((folder / name).read_bytes()) for name in ("results.json", "replay")
    )
    if results["reason"] != "complete" or replay["results"] != results:
        sys.exit(f"{project.name}: the episode is not whole: {results}")
    scores: list[float] = results["scores"]
    return scores


if __name__ == "__main__":
    if not {"{options}", "--installed"} & set(sys.argv):
        sys.exit(__doc__)
    for project in sorted(PROJECTS.iterdir()):
        with tempfile.TemporaryDirectory() as scratch:
            print(f"{project.name}: scores {play(sys.argv[1:], project, Path(scratch))}")
