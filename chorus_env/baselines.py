"""The scripted policies. Both write the new bar from its chord, around any given notes."""

from collections.abc import Callable

import numpy as np

from chorus_env.encoding import decode
from chorus_env.given import is_given
from chorus_env.metric import REST, STEPS
from chorus_env.moves import Move
from chorus_env.rules import FIRST_STEP, TARGET
from chorus_env.view import View
from cogsuite.kernels import Array, Record, inlined, kernel

BASS = 0
# By voice: how many onsets, on which steps, and how far each lies above the chord's root.
ONSETS = (2, 4, 4, 5)
ONSET_STEPS = np.array([[0, 8, 0, 0, 0], [0, 4, 8, 12, 0], [2, 6, 10, 14, 0], [0, 3, 6, 10, 12]])
PATTERNS = np.array([[0, 4, 0, 0, 0], [0, 2, 4, 2, 0], [2, 4, 0, 4, 0], [4, 7, 2, 4, 2]])


def arpeggio(view: View) -> Move:
    """Chord tones in a rhythm of the voice's own, rotated from bar to bar."""
    return _move(choose_arpeggio, view)


def pedal(view: View) -> Move:
    """The chord's root on the downbeat, and in odd bars its fifth halfway through."""
    return _move(choose_pedal, view)


def idle_move(view: View, luck: int) -> Move:
    """A new bar of rests, but for any given notes."""
    return Move(view.turn, view.around_given(view.turn, (REST,) * STEPS))


@kernel(plain_first=True)
def choose_arpeggio(views: Array, actions: Array) -> None:
    for i in range(len(views)):
        turn, voice = views[i]["turn"], views[i]["voice"]
        onsets = ONSETS[voice]
        for onset in range(onsets):
            rise = PATTERNS[voice, (onset + turn % 3) % onsets]
            on_the_root = voice == BASS and turn % 2 == 0
            _sound(views[i], ONSET_STEPS[voice, onset], 0 if on_the_root else rise, actions[i])
        _sound_given(views[i], actions[i])


@kernel(plain_first=True)
def choose_pedal(views: Array, actions: Array) -> None:
    for i in range(len(views)):
        _sound(views[i], 0, 0, actions[i])
        if views[i]["turn"] % 2:
            _sound(views[i], STEPS // 2, 4, actions[i])
        _sound_given(views[i], actions[i])


@inlined
def _sound(view: Record, step: int, rise: int, action: Array) -> None:
    bar = action[TARGET] = min(view["turn"], view["song"]["bars"] - 1)  # a finished view is safe
    action[FIRST_STEP + step] = view["song"]["chords"][bar] + rise - REST


@inlined
def _sound_given(view: Record, action: Array) -> None:
    bar, voice = action[TARGET], view["voice"]
    for step in range(STEPS if view["fixed"][bar, voice] else 0):
        if is_given(view["fixed"][bar, voice], step):
            action[FIRST_STEP + step] = view["song"]["grid"][bar, voice, step] - REST


def _move(choose: Callable[[Array, Array], None], view: View) -> Move:
    action = np.zeros((1, FIRST_STEP + STEPS), np.int8)
    choose(view.numbers, action)
    move = decode(view, action[0])
    move.origin = "scripted"
    return move
