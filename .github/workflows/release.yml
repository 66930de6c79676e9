name: Release to Coworld

on:
  workflow_dispatch:
    inputs:
      game:
        description: The game to release
        type: choice
        options: [tribunal, chorus]
      version:
        description: Its version, such as 0.1.0
        required: true

permissions:
  contents: read

concurrency: release-${{ inputs.game }}

jobs:
  release:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    env:
      GAME: ${{ inputs.game }}
      VERSION: ${{ inputs.version }}
      MANIFEST: scripts/coworld/${{ inputs.game }}/dist/coworld_manifest.json
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Install
        run: pip install -c constraints.txt . coworld
      - name: Build
        run: coworld build --version "$VERSION" --project "scripts/coworld/$GAME"
      - name: Certify
        run: coworld certify "$MANIFEST" --no-open-report --timeout-seconds 120
      - name: Sign in
        env:
          SOFTMAX_TOKEN: ${{ secrets.SOFTMAX_TOKEN }}
        run: softmax set-token "$SOFTMAX_TOKEN"
      - name: Upload policies
        run: |
          jq -r '.player[] | [.id, .image, .run[0], .env.PLAYER_SCRIPTED // ""] | @tsv' "$MANIFEST" |
            while IFS=$'\t' read -r name image program scripted; do
              coworld upload-policy "$image" --name "$name" --run "$program" \
                ${scripted:+--secret-env "PLAYER_SCRIPTED=$scripted"} </dev/null
            done
      - name: Upload the Coworld
        run: coworld upload-coworld "$MANIFEST" --timeout-seconds 120
