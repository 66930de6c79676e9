name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    # Debian, because its chromium is a plain package and Ubuntu's is a snap.
    container:
      image: python:3.11-bookworm
      # Ray's tests make namespaces of their own, which a plain container forbids.
      options: --privileged
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: bash .ci/run
