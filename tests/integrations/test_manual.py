"""Every shell command in the docs runs, at a small size, with stand-ins for models and people."""

import os
import re
import shlex
import signal
import subprocess
import sys

import pytest

from tests.coworld.harness import free_port
from tests.integrations.sealed import HEAD, Sealed
from tests.support import ROOT, SMOL, code_blocks

COMMANDS = {
    page: [line for block in blocks for line in block.replace("\\\n", " ").splitlines()]
    for page, blocks in code_blocks("sh").items()
}
# The last of an option counts.
SMALL = {
    "cogsuite arena": "--games 2",
    "cogsuite compare": "--games 10 --steps 1 --batch 1 --episodes 2 --max-tokens 1 --workers 1",
    "cogsuite eval": "--episodes 2",
    "cogsuite train": "--steps 1",
    "inspect eval": "--max-tokens 900",  # with no limit it streams, which the test's server cannot
    "python scripts/compare_rewards.py": "--steps 1 --seeds 2 --games 4",
    "python scripts/cross_play.py": "--games 4",
    "python scripts/eval_verifiers.py": "--games 2",
    "python scripts/train_grpo.py": "--games 2 --steps 1 --group 2 --prompts 1 --max-tokens 1"
    " --together 2",
    "python scripts/train_rllib.py": "--iterations 1 --turns 256",
    "python scripts/train_sft.py": "--steps 1 --batch 1 --together 1",
    "python scripts/train_supersuit.py": "--steps 1",
}


def shrunk(line, provider, tiny_model):
    for pattern, stand_in in {
        r"--games \d{3,}": "--games 10",
        r"^export_posttrain (\S+) \d{3,}": r"export_posttrain \1 10",
        "^export_posttrain ": "export_posttrain --allow-dirty ",
        "(train tribunal --self-play)(?!.*witnesses)": r"\1 --rounds 2 --set cards=4",
        r"--items 300(?=.*--concurrency)": "--items 2",
        r"(solve .*cards=)6(?=.*hf:)": r"\g<1>4",
        "HEAD:6379": HEAD,
        SMOL: str(tiny_model),
        r"(hf:[^\s?']+)[^\s,']*": r"\1?max_tokens=1",
        "http://localhost:8000": provider.url,
        r"(?<!--web) --seats human": " --seats random",
        # A dry run, since this is `make test` already. `make check-install` runs them in earnest.
        "^make ": f"make --dry-run -C {ROOT} ",
        r"^pip install \./": f"pip install --no-deps --target site {ROOT}/",
        r"^pip install \"\.": f'pip install --dry-run --no-deps "{ROOT}',
        # Other tests run these.
        "^cogsuite serve ": "cogsuite serve --help ",
        r"^pytest (\S+)": rf"pytest --collect-only -p no:cacheprovider {ROOT}/\1",
    }.items():
        line = re.sub(pattern, stand_in, line)
    words = shlex.split(line, comments=True)
    words += SMALL.get(" ".join(words[:2]), "").split()
    return [str(ROOT / word) if word.startswith("scripts/") else word for word in words]


@pytest.mark.parametrize("page", COMMANDS)
def test_a_pages_commands_run_in_order(page, provider, tiny_model, tmp_path, monkeypatch):
    for name, value in {
        "ANTHROPIC_API_KEY": "none",
        "ANTHROPIC_BASE_URL": provider.url,
        "BROWSER": "true",
        "COGAME_PORT": str(free_port()),
        "HOME": str(tmp_path),
        "PATH": f"{sys.prefix}/bin:{os.environ['PATH']}",
        "PYTHONPATH": str(tmp_path / "site"),
        "PYTHONUNBUFFERED": "1",
        "TMPDIR": str(tmp_path),
    }.items():
        monkeypatch.setenv(name, value)
    (tmp_path / "coworld_manifest.json").symlink_to(
        ROOT / "scripts/coworld/tribunal/coworld_manifest_template.json"
    )
    with Sealed() as sealed:
        for line in COMMANDS[page]:
            words = shrunk(line, provider, tiny_model)
            if re.search(r"\bray\b|rllib", line):
                sealed.run(*words, cwd=tmp_path)
            elif "--web" in words or words == ["tribunal"]:
                serve_until_ctrl_c(words, tmp_path)
            else:
                done = subprocess.run(words, cwd=tmp_path, input="", capture_output=True, text=True)
                assert done.returncode == 0, f"{line}\n{done.stderr}"


def serve_until_ctrl_c(words, folder):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(words, cwd=folder, text=True, **pipes) as server:
        gave_a_link = any("/client/player" in line for line in server.stdout)
        server.send_signal(signal.SIGINT)
        try:
            said = server.communicate(timeout=60)[0]
        finally:
            server.kill()  # or one that will not stop would hang the tests
    assert (gave_a_link, server.returncode) == (True, 128 + signal.SIGINT), said
