"""Games that call a model at once must stop wherever Ctrl-C lands."""

import inspect
import itertools
import sys
import threading

from cogsuite.play.seating import seat
from cogsuite.runs.model_games import play_at_once
from tribunal_env import GAME

SHARED_WITH_THREADS = ("threading", "concurrent.futures", play_at_once.__module__)


def interrupted(work, moment):
    """Runs it with Ctrl-C at the nth place where Python handles one. False if it ends first."""
    moments, outcome = itertools.count(), []

    def interrupt(frame, event, _):
        is_shared = frame.f_globals.get("__name__", "").startswith(SHARED_WITH_THREADS)
        # Python would swallow it in a generator that is being dropped.
        is_generator = frame.f_code.co_flags & inspect.CO_GENERATOR
        handles = event == "c_return" or (event == "call" and not is_generator)
        if is_shared and handles and next(moments) == moment:
            raise KeyboardInterrupt

    def run():
        sys.setprofile(interrupt)
        try:
            work()
        except KeyboardInterrupt:
            outcome.append(True)
        else:
            sys.setprofile(None)
            outcome.append(False)

    (thread := threading.Thread(target=run, daemon=True)).start()
    thread.join(60)
    assert outcome, f"it hung or failed after Ctrl-C at moment {moment}"
    return outcome[0]


def test_no_moment_for_ctrl_c_leaves_the_games_stuck(model):
    seating = seat(GAME, GAME.config(rounds=2), {"defender": model})
    ended = []

    def play():
        ended[:] = [seed for seed, _ in play_at_once(range(3), seating.deal, 2)]

    play()  # so that no import or compilation is interrupted
    tried = next(moment for moment in itertools.count() if not interrupted(play, moment))
    assert tried > 20
    assert sorted(ended) == [0, 1, 2]
