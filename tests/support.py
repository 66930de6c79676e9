"""What several test modules need."""

import dataclasses
import json
import lzma
import os
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from xml.etree import ElementTree

import pytest

from cogsuite.testing.drivers import legal_actions as legal_actions
from cogsuite.testing.drivers import played as played
from cogsuite.testing.drivers import table_of as table_of

TESTS = Path(__file__).parent
ROOT = TESTS.parent
SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]


def code_blocks(language):
    """By the name of each page that has any."""
    block = re.compile(rf"^```{language}\n(.*?)^```", re.DOTALL | re.MULTILINE)
    return {page.name: found for page in PAGES if (found := block.findall(page.read_text("utf-8")))}


def vectors(game, name):
    with lzma.open(TESTS / "vectors" / game / f"{name}.jsonl.xz", "rt", encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def assert_matches(found, expected, tolerance=1e-9, where="value"):
    """`found` may have more keys. The vectors' "*" stands for any prose of ours."""
    if isinstance(expected, dict):
        for key in expected:
            assert_matches(found[key], expected[key], tolerance, f"{where}.{key}")
    elif isinstance(expected, list):
        assert len(found) == len(expected), where
        for index, pair in enumerate(zip(found, expected, strict=True)):
            assert_matches(*pair, tolerance, f"{where}[{index}]")
    elif expected == "*":
        assert isinstance(found, str), where
        assert found, where
    elif isinstance(expected, float):
        assert found == pytest.approx(expected, abs=tolerance, rel=0), where
    else:
        assert found == expected, where
        assert isinstance(found, bool) == isinstance(expected, bool), where


def assert_same_events(found, expected, tolerance=1e-9):
    assert [list(event) for event in found] == [list(event) for event in expected]
    assert_matches(found, expected, tolerance, "events")


def run_python(code, **options):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def run_pytest(*arguments, folder, path):
    """Runs tests in a process of their own, with `path` importable, since games register for good.

    Returns each test's failure, "skipped" or "passed", by its class and name.
    """
    report = folder / "report.xml"
    options = f"--junitxml={report}", f"--rootdir={folder}", "--noconftest", "-c", os.devnull
    done = subprocess.run(
        [sys.executable, "-m", "pytest", *options, *arguments],
        env=os.environ | {"PYTHONPATH": os.pathsep.join([str(path), *filter(None, sys.path)])},
        cwd=folder,
        capture_output=True,
        text=True,
    )
    assert done.returncode in (0, 1), done.stdout + done.stderr
    outcomes = defaultdict(dict)
    for case in ElementTree.parse(report).iter("testcase"):
        said = ["skipped" if each.tag == "skipped" else each.get("message") for each in case]
        outcomes[case.get("classname").rpartition(".")[2]][case.get("name")] = (*said, "passed")[0]
    return dict(outcomes)


def command(name):
    """An installed program, wherever the tests' interpreter lives."""
    return str(Path(sys.executable).with_name(name))


def telling(game, secret):
    """The game, with a notebook that tells `secret(episode)`."""

    class Telling(game.episode):
        def view(self, seat):
            return dataclasses.replace(super().view(seat), notes=str(secret(self)))

    return dataclasses.replace(game, episode=Telling)


def assert_caught(contract, secret):
    with pytest.raises(AssertionError, match="a secret reaches seat"):
        contract.test_a_seat_receives_the_same_whatever_the_secrets(telling(contract.game, secret))


def run_cogsuite(*arguments):
    """In this process. Returns what it printed."""
    from typer.testing import CliRunner

    from bridge.cli.app import app

    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout
