"""Waiting for the loop that runs in the background."""

import asyncio

import pytest

from cogsuite.play import background
from tests.support import run_python


def test_ctrl_c_ends_a_wait_even_if_another_thread_gets_the_signal():
    code = """
import asyncio, signal, threading
from cogsuite.play import background

async def wait_for_ever():
    await asyncio.sleep(0.3)
    signal.pthread_kill(threading.get_ident(), signal.SIGINT)
    await asyncio.Event().wait()

try:
    background.run(wait_for_ever())
except KeyboardInterrupt:
    print("stopped")
"""
    assert run_python(code, timeout=30) == "stopped\n"


def test_a_coroutines_own_time_out_reaches_the_caller():
    async def too_slow():
        await asyncio.wait_for(asyncio.Event().wait(), 2 * background.WAKE_SECONDS)

    with pytest.raises(TimeoutError):
        background.run(too_slow())
