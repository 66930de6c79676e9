"""Dividing rows among threads."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from cogsuite.envs.batch import BatchEnv
from cogsuite.play.shares import in_shares


@pytest.mark.parametrize(("threads", "rows"), [(1, 5), (2, 2), (2, 4096), (3, 100), (7, 7)])
def test_every_thread_gets_rows_and_the_results_keep_their_order(threads, rows):
    shares = in_shares(threads, np.ndarray.tolist, np.arange(rows))
    assert len(shares) == threads
    assert all(shares)
    assert [row for share in shares for row in share] == list(range(rows))


@pytest.mark.parametrize("failing", [0, 1, 2])
def test_an_error_in_any_share_is_raised_once_the_others_have_ended(failing):
    failed, written = threading.Event(), np.zeros(3, bool)

    def work(rows, out):
        if rows[0] == failing:
            failed.set()
            raise KeyError(failing)
        out[0] = failed.wait(60)

    with pytest.raises(KeyError, match=str(failing)):
        in_shares(3, work, np.arange(3), written)
    assert written.tolist() == [row != failing for row in range(3)]
    assert in_shares(3, len, written) == [1, 1, 1]


def test_callers_on_several_threads_get_their_own_results():
    def totals(value):
        return in_shares(2, np.sum, np.full(4, value))

    with ThreadPoolExecutor(4) as callers:
        assert list(callers.map(totals, range(200))) == [[2 * n, 2 * n] for n in range(200)]


def test_a_bad_action_in_the_last_share_of_a_large_batch_moves_no_game(game):
    env = BatchEnv(game, 8192, threads=2, dtype="uint8")
    env.reset(seed=0)
    before, actions = env.state(), np.zeros((8192, game.seats, len(env.encoding.heads)), int)
    actions[-1, 0, 0] = 99
    with pytest.raises(ValueError, match=r"actions\[8191, 0, 0\] is 99"):
        env.step(actions)
    assert (env.state() == before).all()
