"""The kernels' disk cache, and the kernels as plain Python."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.support import ROOT, run_python

CALLER = """
from cogsuite.kernels import kernel
from toy.callee import rule

@kernel
def play():
    return rule()
"""
CALLEE = "from cogsuite.kernels import inlined\n\n@inlined\ndef rule():\n    return {}\n"
PLAY = "from toy.caller import play; print(play(), sum(play.stats.cache_hits.values()))"
BATCH = """
import hashlib, numpy as np, cogsuite, gymnasium
from cogsuite.envs.batch import BatchEnv
digest, rng = hashlib.sha256(), np.random.default_rng(0)
for game in map(cogsuite.load_game, cogsuite.game_names()):
    batch, vector = BatchEnv(game, 3), gymnasium.make_vec(game.env_id, 3, others="random")
    for env, rows in ((batch, (3, game.seats)), (vector, (3,))):
        env.reset(seed=-1)
        for _ in range(10):
            nvec = batch.encoding.nvec
            observed, rewards, *_ = env.step(rng.integers(nvec, size=(*rows, len(nvec))))
            for array in (*observed.values(), rewards.round(9), env.state()):
                digest.update(array.tobytes())
print(digest.hexdigest())
"""
NO_JIT = {"NUMBA_DISABLE_JIT": "1"}


def toy(folder, answer):
    (folder / "toy").mkdir(exist_ok=True)
    for name, source in {"__init__": "", "caller": CALLER, "callee": CALLEE.format(answer)}.items():
        path = folder / "toy" / f"{name}.py"
        if name == "callee" or not path.exists():
            path.write_text(source)


def play(folder, first="", **variables):
    kept = {key: value for key, value in os.environ.items() if not key.startswith("NUMBA_")}
    return run_python(first + PLAY, cwd=folder, env=kept | variables).split()


@pytest.mark.slow
def test_a_kernel_is_cached_until_a_callee_in_another_file_changes(tmp_path):
    toy(tmp_path, 1)
    assert [play(tmp_path), play(tmp_path)] == [["1", "0"], ["1", "1"]]
    toy(tmp_path, 22)
    assert play(tmp_path) == ["22", "0"]


def flip_a_bit(stored):
    """In the machine code, where there is any, since that still unpickles."""
    place = stored.find(b"\x7fELF") + 100
    return stored[:place] + bytes([stored[place] ^ 1]) + stored[place + 1 :]


@pytest.mark.slow
@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_damaged_cache_file_is_compiled_again_and_mended(tmp_path, suffix):
    toy(tmp_path, 1)
    play(tmp_path)
    for damage in (lambda _: b"", lambda stored: stored[: len(stored) // 2], flip_a_bit):
        for path in tmp_path.rglob(f"*.{suffix}"):
            path.write_bytes(damage(path.read_bytes()))
        assert play(tmp_path) == ["1", "0"]
    assert play(tmp_path) == ["1", "1"]


@pytest.mark.slow
@pytest.mark.parametrize("room", [0, 2000])
def test_a_kernel_runs_when_its_cache_files_do_not_fit(tmp_path, room):
    toy(tmp_path, 1)
    limit = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({room}, {room}))\n"
    assert play(tmp_path, limit, PYTHONDONTWRITEBYTECODE="1") == ["1", "0"]
    assert not list(tmp_path.rglob("*.nbc*"))
    assert [play(tmp_path), play(tmp_path)] == [["1", "0"], ["1", "1"]]


@pytest.mark.slow
def test_a_kernel_is_never_cached_where_a_changed_callee_goes_unnoticed(tmp_path):
    toy(tmp_path, 1)
    play(tmp_path)
    (index,) = tmp_path.rglob("*.nbi")
    shutil.rmtree(index.parent)
    index.parent.touch()  # Numba cannot make its folder, as on a full disk
    assert play(tmp_path) == ["1", "0"]
    assert not list(tmp_path.rglob("*.nbi"))


def test_a_kernel_runs_with_no_folder_to_cache_in(tmp_path):
    toy(tmp_path, 1)
    # A file in the folder's place stops even root, which permissions would not.
    (blocked := tmp_path / "toy" / "__pycache__").touch()
    assert play(tmp_path, HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == ["1", "0"]
    assert not list(tmp_path.rglob("*.nbi"))


@pytest.mark.slow
def test_plain_python_plays_a_batch_exactly_as_the_compiled_kernels_do():
    plain = run_python(BATCH, env=os.environ | NO_JIT | {"PYTHONWARNINGS": "error::RuntimeWarning"})
    assert plain == run_python(BATCH)


@pytest.mark.slow
def test_plain_python_matches_the_vectors_with_no_overflow():
    files = [*ROOT.glob("tests/*_env/test_vectors.py"), ROOT / "tests/kernels/test_rng.py"]
    options = "-q", "-x", "-Werror", "-k", "not reply", "-p", "no:cacheprovider"
    done = subprocess.run(
        [sys.executable, "-m", "pytest", *options, *files],
        env=os.environ | NO_JIT,
        cwd=ROOT,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout


@pytest.mark.slow
def test_no_kernel_uses_memory_that_it_has_freed():
    """With these, glibc unmaps a block when it is freed, so a later use ends the process."""
    unmapping = {"MALLOC_MMAP_THRESHOLD_": "0", "MALLOC_MMAP_MAX_": str(2**30)}
    code = f"""{BATCH}
from cogsuite.policies.names import make_policy
from cogsuite.play.table import Table
for game in map(cogsuite.load_game, cogsuite.game_names()):
    episode, stopped = game.episode(0), game.episode(0)
    Table(episode, [make_policy("random", game, episode.config)] * game.seats).play_out()
    stopped.cut_short()
    print(episode.replay(), stopped.replay())
"""
    usual = run_python(code)  # first, as compiling would take long under them
    assert run_python(code, env=os.environ | unmapping) == usual
