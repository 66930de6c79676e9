"""Writes each game's Coworld project folder, from the code's schemas and the manual's pages."""

import json
import re
from pathlib import Path

from bridge.coworld.manifest import manifest_template
from cogsuite import game_names, load_game

ROOT = Path(__file__).parents[1]

COMPOSE = """\
services:
  {name}:
    image: coworld-{name}:latest
    platform: linux/amd64
    build:
      context: ../../..
"""
VIEWER_HOOK = """\
#!/usr/bin/env bash
# `coworld build` runs this, with the folder to fill. It needs cogsuite installed.
set -euo pipefail
bundle="${{1:?usage: build_replay_viewer.sh FOLDER}}"
exec python3 -m bridge.coworld.bundle {name} "$bundle"
"""


def sections(page: str, *headings: str) -> str:
    text = (ROOT / "docs" / f"{page}.md").read_text("utf-8")
    parts = re.split(r"^(?=## )", re.sub(r"<!--.*?-->\n?", "", text), flags=re.MULTILINE)
    found = [next(part for part in parts if part.startswith(f"## {each}")) for each in headings]
    return "".join(found).strip() + "\n"


def project_files() -> dict[Path, str]:
    files = {}
    for name in game_names():
        pages = {
            "rules": sections(name, "Rules", "Who sees what", "Endings"),
            "scoring": sections(name, "Rewards"),
            "player": sections("hosting", "The player protocol"),
            "global": sections("hosting", "Spectators"),
        }
        manifest = json.dumps(manifest_template(load_game(name), pages), indent=2) + "\n"
        folder = ROOT / "scripts" / "coworld" / name
        files[folder / "coworld_manifest_template.json"] = manifest
        files[folder / "compose.yaml"] = COMPOSE.format(name=name)
        files[folder / "tools" / "build_replay_viewer.sh"] = VIEWER_HOOK.format(name=name)
    return files


if __name__ == "__main__":
    for path, content in project_files().items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content, "utf-8")
        path.chmod(0o755 if path.suffix == ".sh" else 0o644)
