"""The steps by which a scripted voice comes to its bar, for a corpus that shows them."""

from collections.abc import Mapping

from chorus_env.baselines import BASS, ONSET_STEPS, ONSETS, PATTERNS
from chorus_env.metric import REST, STEPS
from chorus_env.moves import Move
from chorus_env.view import CHORD_NAMES, VOICE_NAMES, View


def arpeggio(view: View, move: Move) -> str:
    onsets, turned = ONSETS[view.voice], view.turn % 3
    pattern = PATTERNS[view.voice, :onsets].tolist()
    rises = pattern[turned % onsets :] + pattern[: turned % onsets]
    rule = (
        f"The {VOICE_NAMES[view.voice]} rises {_spaced(pattern)} above the root, turned by "
        f"{view.turn} mod 3 = {turned}: {_spaced(rises)}."
    )
    if view.voice == BASS and view.turn % 2 == 0:
        rule, rises = "In an even bar the Bass stays on the root.", [0] * onsets
    return _bar(view, rule, dict(zip(ONSET_STEPS[view.voice].tolist(), rises, strict=False)))


def pedal(view: View, move: Move) -> str:
    if view.turn % 2:
        return _bar(view, "An odd bar has the root, and then its fifth.", {0: 0, STEPS // 2: 4})
    return _bar(view, "An even bar has the root alone.", {0: 0})


def _bar(view: View, rule: str, rises: Mapping[int, int]) -> str:
    root = view.chords[view.turn]
    notes = {step: f"{root}+{rise}={root + rise}" for step, rise in rises.items()}
    for step, note in enumerate(view.around_given(view.turn, (REST,) * STEPS)):
        notes |= {step: f"given={note}"} if note != REST else {}
    lines = [f"Bar {view.turn} has the chord {CHORD_NAMES[root]}, whose root is {root}.", rule]
    lines += [f"Step {step}: {notes[step]}" for step in sorted(notes)]
    return "\n".join([*lines, "The other steps rest."])


def _spaced(numbers: list[int]) -> str:
    return " ".join(map(str, numbers))
