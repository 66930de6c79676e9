#!/usr/bin/env bash
# `coworld build` runs this, with the folder to fill. It needs cogsuite installed.
set -euo pipefail
bundle="${1:?usage: build_replay_viewer.sh FOLDER}"
exec python3 -m bridge.coworld.bundle chorus "$bundle"
