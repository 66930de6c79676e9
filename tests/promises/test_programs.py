"""The release's programs run with no edit: its manual's code, its recipe scripts and its Auction.

Other tests run today's copies, so a program that has not changed is not run a second time.
"""

import ast
import inspect
import json
import os
import pkgutil
import re
from importlib.util import find_spec

import pytest

from tests.promises import archived, unpack
from tests.support import ROOT, code_blocks, run_pytest, run_python

PROGRAMS = archived("programs")
MANUAL = json.loads(PROGRAMS["manual.json"])
OURS = ("bridge", "chorus_env", "cogsuite", "export", "tribunal_env")
GRPO = "tribunal tiny --out out --games 2 --steps 1 --group 2 --prompts 1 --max-tokens 1"
# What each script needs, and its smallest runs. Two would start servers, so show only --help.
SCRIPTS = {
    "collect_torchrl": ("torchrl", ["tribunal --batches 1 --turns 20"]),
    "compare_rewards": ("matplotlib", ["out --steps 1 --seeds 2 --games 4"]),
    "eval_verifiers": ("typer", ["--help"]),
    "train_grpo": ("trl", [f"{GRPO} --role juror --exact", f"{GRPO} --set rounds=2"]),
    "train_rllib": ("ray", ["--help"]),
    "train_sft": ("trl", ["corpus tiny --out out --steps 1 --batch 1"]),
    "train_supersuit": ("supersuit", ["tribunal --steps 1 --out out.zip"]),
}


def skip_if_unchanged(prefix):
    held = {ROOT / path: PROGRAMS[path] for path in PROGRAMS if path.startswith(prefix)}
    if all(path.exists() and path.read_bytes() == content for path, content in held.items()):
        pytest.skip("today's copy is the same")


@pytest.mark.slow
@pytest.mark.parametrize("page", MANUAL)
def test_a_pages_examples_still_run_in_order(page, tmp_path):
    if code_blocks("python").get(page, [])[: len(MANUAL[page])] == MANUAL[page]:
        pytest.skip("today's page has the same examples")
    blocks = [each for each in MANUAL[page] if "openenv" not in each]  # that imports none of ours
    code = re.sub(r"\.learn\([\d_]+", ".learn(1", "\n".join(blocks))
    assert run_python(code + "\nprint('finished')", cwd=tmp_path).endswith("finished\n")


def imported_from_us(tree):
    """The full name behind each name that a program imports."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((each.name, each.name) for each in node.names if each.name in OURS)
        elif isinstance(node, ast.ImportFrom) and node.module.partition(".")[0] in OURS:
            yield from ((each.name, f"{node.module}.{each.name}") for each in node.names)


@pytest.mark.slow
@pytest.mark.parametrize("script", SCRIPTS)
def test_all_that_a_script_takes_from_us_is_there_and_accepts_its_arguments(script):
    if script == "train_rllib" and not find_spec("ray"):
        pytest.skip("ray is not installed")
    tree = ast.parse(PROGRAMS[f"scripts/{script}.py"])
    names = dict(imported_from_us(tree))
    assert names

    def ours(node):
        if isinstance(node, ast.Attribute) and (owner := ours(node.value)) is not None:
            return getattr(owner, node.attr)
        if isinstance(node, ast.Name) and node.id in names:
            return pkgutil.resolve_name(names[node.id])
        return None

    for node in ast.walk(tree):
        ours(node)
        function = isinstance(node, ast.Call) and ours(node.func)
        if function and not inspect.isbuiltin(function):
            keywords = {each.arg: None for each in node.keywords if each.arg}
            signature = inspect.signature(function)
            spread = len(keywords) < len(node.keywords)
            (signature.bind_partial if spread else signature.bind)(*node.args, **keywords)


@pytest.mark.slow
@pytest.mark.parametrize("script", SCRIPTS)
def test_a_script_still_runs(script, user, request):
    library, lines = SCRIPTS[script]
    skip_if_unchanged(f"scripts/{script}.py")
    if not find_spec(library):
        pytest.skip(f"{library} is not installed")
    unpack("programs", user.folder)
    if library == "trl":
        (user.folder / "tiny").symlink_to(request.getfixturevalue("tiny_model"))
        user.run("export_posttrain corpus 10 --game tribunal --set rounds=2 --allow-dirty")
    for number, line in enumerate(lines):
        line = line.replace("--out out ", f"--out out-{number} ")
        done = user.attempt(f"python scripts/{script}.py {line}")
        assert done.returncode == 0, done.stderr


@pytest.fixture
def auction(tmp_path):
    return unpack("programs", tmp_path) / "examples/auction"


@pytest.mark.slow
def test_auction_still_passes_the_contract_suite(auction):
    skip_if_unchanged("examples/auction/")
    outcomes = run_pytest(auction / "tests/test_auction.py", folder=auction, path=auction)
    assert set(outcomes["TestAuction"].values()) == {"passed"}


@pytest.mark.slow
def test_auction_still_plays_the_same_game(auction):
    code = """
import auction_env, cogsuite
table = cogsuite.seat(auction_env.GAME, players="random").deal(5)
table.play_out()
print(cogsuite.verify(table.episode.replay()).results()["scores"])
"""
    path = os.pathsep.join([str(auction), str(ROOT)])
    assert json.loads(run_python(code, env=os.environ | {"PYTHONPATH": path})) == [0.0, -0.3, 0.0]
