"""A kernel's cache key follows what the kernel reads, and nothing else."""

import importlib
import os
import sys

import pytest

from cogsuite.kernels.fingerprint import fingerprint
from tests.support import run_python

FILES = {
    "__init__": "",
    "report": "TITLE = 'report 1'",
    "sizes": """
import enum, numpy as np
from toy.base import BASE
BY_NAME, BY_MODULE, BY_PATH, IN_A_LOOP, DEFAULT, CLOSED, TAUGHT, UNREAD = 1, 2, 3, 4, 5, 6, 7, 8
DERIVED = BASE * 2
TABLE = np.arange(5000)
TABLE[2500] = 11
RECORD = np.dtype([("a", "i1")])
PAIR = (1, (12, 2))
class Suit(enum.IntEnum):
    CLUBS = 13
""",
    "base": "BASE = 10",
    "helpers": """
from numba.extending import overload, register_jitable
from toy.sizes import TAUGHT

@register_jitable
def helper():
    return 14

def taught():
    pass

@overload(taught)
def teach():
    return lambda: TAUGHT
""",
    "rules": """
import numpy as np, toy.sizes
from cogsuite.kernels import inlined, kernel
from toy import sizes
from toy.helpers import helper, taught
from toy.sizes import BY_NAME, DERIVED, IN_A_LOOP, PAIR, RECORD, TABLE, Suit

def adding(number):
    return inlined(lambda: number)

closed = adding(sizes.CLOSED)

@inlined
def defaulted(number=sizes.DEFAULT):
    return number

@kernel
def inner():
    return TABLE[2500] + np.zeros(1, RECORD).itemsize + PAIR[1][0] + Suit.CLUBS.value

@kernel
def play():
    named = BY_NAME + DERIVED + sizes.BY_MODULE + toy.sizes.BY_PATH
    looped = sum([IN_A_LOOP for _ in range(2)])
    return named + looped + inner() + helper() + taught() + closed() + defaulted()
""",
}
READ = [
    *(("sizes", f" {number},", " 0,") for number in range(1, 8)),
    ("sizes", "= 11", "= 0"),
    ("sizes", '"i1"', '"i2"'),
    ("sizes", "(12,", "(0,"),
    ("sizes", "= 13", "= 0"),
    ("base", "10", "0"),
    ("helpers", "14", "0"),
]
UNREAD = [("report", "1", "2"), ("sizes", "7, 8", "7, 0")]


@pytest.fixture
def write(tmp_path):
    def write(file="", old="", new=""):
        (tmp_path / "toy").mkdir(exist_ok=True)
        for name, text in FILES.items():
            edited = text.replace(old, new) if name == file else text
            (tmp_path / "toy" / f"{name}.py").write_text(edited)

    return write


@pytest.fixture
def key_after(write, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def key_after(*edit):
        write(*edit)
        importlib.invalidate_caches()
        try:
            return fingerprint(importlib.import_module("toy.rules").play.py_func)
        finally:
            for name in [each for each in sys.modules if each.partition(".")[0] == "toy"]:
                del sys.modules[name]

    return key_after


@pytest.mark.parametrize("edit", READ, ids=str)
def test_a_change_to_what_a_kernel_reads_in_any_file_changes_its_key(key_after, edit):
    assert key_after(*edit) != key_after()


@pytest.mark.parametrize("edit", UNREAD, ids=str)
def test_a_change_to_anything_else_does_not(key_after, edit):
    assert key_after(*edit) == key_after()


@pytest.mark.slow
def test_a_constant_in_a_file_with_no_kernel_never_goes_stale(write, tmp_path):
    code = "from toy.rules import play; print(play(), sum(play.stats.cache_hits.values()))"
    env = {key: value for key, value in os.environ.items() if not key.startswith("NUMBA_")}
    found = []
    for edit in (), ("report", "1", "2"), ("base", "10", "100"):
        if edit:
            path = tmp_path / "toy" / f"{edit[0]}.py"
            path.write_text(path.read_text().replace(*edit[1:]))
        else:
            write()
        found.append(run_python(code, cwd=tmp_path, env=env).split())
    assert found == [["103", "0"], ["103", "1"], ["283", "0"]]
    assert len(list(tmp_path.glob("toy/__pycache__/kernels/toy.rules.play.*/*"))) == 1


@pytest.mark.slow
def test_our_kernels_have_the_same_keys_in_every_process_and_need_no_numba_for_them():
    code = """
import sys, cogsuite
from cogsuite.kernels.fingerprint import fingerprint
games = map(cogsuite.load_game, cogsuite.game_names())
print([fingerprint(each) for game in games for each in game.kernels[1:] if each])
assert "numba" not in sys.modules
"""
    first, second = (run_python(code, env=os.environ | {"PYTHONHASHSEED": n}) for n in "12")
    assert first == second
