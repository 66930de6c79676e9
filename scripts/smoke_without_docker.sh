#!/usr/bin/env bash
# Builds the Dockerfile with no Docker engine, and plays the certification episodes in the image.
# It needs root, Debian's buildah and debootstrap, Python 3.11 (the base's), and about 4 GB.
set -euo pipefail
cd "$(dirname "$0")/.."
python="${1:-python3}"
work="$(mktemp -d)"
trap 'rm -rf --one-file-system "$work"' EXIT
export BUILDAH_ISOLATION=chroot
buildah=(buildah --storage-driver vfs --root "$work/root" --runroot "$work/run")

debootstrap --variant=minbase --include=python3,python3-venv,ca-certificates \
  bookworm "$work/rootfs" >/dev/null
base="$("${buildah[@]}" from scratch)"
"${buildah[@]}" add --quiet "$base" "$work/rootfs" /
"${buildah[@]}" run "$base" -- python3 -m venv /opt/py
"${buildah[@]}" config --env PATH=/opt/py/bin:/usr/bin:/bin "$base"
"${buildah[@]}" commit --quiet "$base" localhost/pybase

"$python" -m pip wheel -q -c constraints.txt -w "$work/wheels" . hatchling
"${buildah[@]}" bud --pull-never --tag localhost/cogsuite -v "$work/wheels:/wheels:ro" \
  --build-arg BASE=localhost/pybase --build-arg PIP_NO_INDEX=1 --build-arg PIP_FIND_LINKS=/wheels .

container="$("${buildah[@]}" from localhost/cogsuite)"
"$python" scripts/coworld_smoke.py "${buildah[@]}" run '{options}' "$container" --
