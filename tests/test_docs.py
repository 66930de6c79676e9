"""The docs' examples run, and what is generated from the code is fresh."""

import json
import re
import runpy
import subprocess
import tomllib

import pytest
from typer.main import get_command

from bridge.cli.app import app
from tests.support import PAGES, ROOT, code_blocks, command, run_cogsuite, run_python

EXAMPLES = code_blocks("python")
PROGRAMS = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["scripts"]


def test_each_kind_of_block_has_a_test_that_runs_it():
    tested_in = {
        "python": "this file",
        "sh": "integrations/test_manual.py",
        "js": "viewer/test_frame.py",
        "dockerfile": "coworld/test_programs.py",
        "text": "language/test_language_page.py",
        "json": "language/test_language_page.py",
    }
    for page in PAGES:
        assert set(re.findall(r"^```(.*)", page.read_text("utf-8"), re.M)[::2]) <= tested_in.keys()
    assert [*code_blocks("(?:text|json)")] == ["language.md"]
    assert [len(*code_blocks(each).values()) for each in ("js", "dockerfile")] == [1, 1]


@pytest.mark.parametrize("page", EXAMPLES)
@pytest.mark.slow
def test_a_pages_examples_run_in_order(page, tmp_path):
    # One rollout shows that a training example runs; that training works is tested elsewhere.
    blocks = [each for each in EXAMPLES[page] if "openenv" not in each]  # tests/openenv runs that
    code = re.sub(r"\.learn\([\d_]+", ".learn(1", "\n".join(blocks))
    assert run_python(code + "\nprint('finished')", cwd=tmp_path).endswith("finished\n")


def test_tables_and_playthroughs_are_fresh():
    for path, text in runpy.run_path(f"{ROOT}/scripts/generate_docs.py")["generated"]():
        assert path.read_text("utf-8") == text, (
            f"{path.name} is stale: run `make docs` and read the diff. "
            "If a seed now plays otherwise, raise the game's version."
        )


def test_the_reference_is_fresh():
    script = runpy.run_path(f"{ROOT}/scripts/generate_reference.py")
    assert script["PAGE"].read_text("utf-8") == script["reference"](), "run `make docs`"


def test_the_manual_names_every_key_of_the_solvers_result():
    found = json.loads(run_cogsuite("solve", "--variant=short-trial", "--set=cards=4", "--json"))
    keys = {*found, *found["measures"], *found["roles"]["juror"]}
    section = (ROOT / "docs/evaluation.md").read_text("utf-8").partition("### The result")[2]
    assert {key for key in keys if f"`{key}`" not in section} == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!\w+:|#)([\w./-]+)[#)]", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_headings(page):
    for target, anchor in re.findall(r"\]\(([\w./-]*)#([\w-]+)\)", page.read_text("utf-8")):
        assert anchor in anchors(page.parent / (target or page.name)), f"{target}#{anchor}"


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    listed = set(re.findall(r"\]\(([\w./-]+\.md)\)", readme.partition("## Documentation")[2]))
    assert listed == {page.relative_to(ROOT).as_posix() for page in PAGES} - {"README.md"}


@pytest.mark.parametrize("name", get_command(app).commands)
def test_a_commands_help_has_an_example_that_it_accepts(name):
    found = get_command(app).commands[name]
    found.make_context(name, re.search(f"Example: cogsuite {name} (.*)", found.help)[1].split())


@pytest.mark.parametrize("program", PROGRAMS)
@pytest.mark.slow
def test_a_programs_help_has_an_example(program):
    shown = subprocess.run([command(program), "--help"], capture_output=True, text=True, check=True)
    assert re.search(rf"Example:\s.*{program}", shown.stdout, re.DOTALL)
