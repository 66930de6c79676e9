# pyproject.toml caps the libraries whose internals we use. When this passes on a release past a
# cap, raise that cap.
name: Newest releases

on:
  schedule:
    - cron: "23 5 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  newest:
    strategy:
      fail-fast: false
      matrix:
        include:
          - libraries: trl transformers peft
            tests: >-
              tests/training/test_local_model.py tests/training/test_shared_prefixes.py
              tests/integrations/test_sft.py tests/integrations/test_grpo.py
              tests/integrations/test_whole_games.py tests/integrations/test_model_folders.py
          - libraries: numba
            tests: tests/kernels tests/core tests/envs tests/chorus_env tests/tribunal_env
    name: ${{ matrix.libraries }}
    runs-on: ubuntu-latest
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Install the pinned versions
        run: make .venv/.dev
      # pip reports that these break our caps, and installs them all the same.
      - name: Upgrade past the caps
        run: .venv/bin/pip install --upgrade ${{ matrix.libraries }}
      - name: Test
        run: .venv/bin/pytest -n 2 ${{ matrix.tests }}
