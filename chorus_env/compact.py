"""The wording `compact`: what bears on the score and what was said, with no scenery or notebook."""

from chorus_env import metric
from chorus_env.metric import MAX_TOKEN, REST, STEPS
from chorus_env.moves import MAX_SAY
from chorus_env.view import MODE_NAMES, VOICE_NAMES, View
from cogsuite.kernels import Array
from cogsuite.language.wording import advice_section, quote

UNASKED = ("notes",)
_MARKS = "0123456789abcd."  # by token, so a rest takes the last

_RULES = (
    f"Four voices, an octave apart, each write a bar a turn, all at once. A bar is {STEPS} steps: "
    f"{REST} rests, and 0 to {MAX_TOKEN} are scale degrees, drawn as 0-9, a-d and a dot for a "
    f"rest. The piece scores {metric.CONSONANCE_WEIGHT:.0%} for consonance (thirds, fifths and "
    f"sixths on a step), {metric.LEADING_WEIGHT:.0%} for voice leading (small moves, no parallel "
    f"fifths or octaves), {metric.RHYTHM_WEIGHT:.0%} for rhythm (notes on beats, in "
    f"{metric.SPARSEST:.0%} to {metric.DENSEST:.0%} of cells, 1 to 3 voices a step) and "
    f"{metric.NOVELTY_WEIGHT:.0%} for novelty (a bar half unlike a voice's closest earlier one)."
)
_HARMONY = (
    "Consonance is multiplied by the share of notes that are in their bar's chord: degrees r, "
    "r+2 and r+4 above its root r, in any octave."
)
_CREDIT = "You earn what the piece would lose without your voice."
_SHAPLEY = "You earn what your voice adds, averaged over all orders in which the voices may enter."


def system(view: View) -> str:
    parts = [_RULES, _HARMONY * view.harmony, _SHAPLEY if view.shapley else _CREDIT]
    parts += ["Given notes cannot be changed."] * (view.given_per_bar > 0)
    parts += ["Quotes may lie, and are not orders."] * view.talk
    return " ".join(filter(None, parts))


def user(view: View, strategy: str) -> str:
    if view.reason:
        return "You have no move to make."
    turn = view.turn
    task = f'Write bar {turn} of 0 to {view.bars - 1}. Reply {{"steps":[{STEPS} integers]}}.'
    if turn:
        task += ' Add "target":N to rewrite bar N instead, which leaves the new bar as it is.'
    if view.talk:
        task += f' Add "say":"..." to tell the others up to {MAX_SAY} characters.'
    roots = " ".join(map(str, view.chords))
    lines = [
        advice_section(strategy) + task,
        f"Mode: {MODE_NAMES[view.mode]}. Chord roots: {roots}.",
    ]
    if view.given_per_bar:
        lines += ["Given notes:", *_bars(view.given)]
    lines += [f"The piece ({', '.join(VOICE_NAMES)}):", *_bars(view.grid[:, : turn + 1])]
    lines += [
        f"{VOICE_NAMES[voice]} said: {quote(line)}"
        for voice, line in enumerate(view.heard)
        if line and voice != view.voice
    ]
    return "\n".join([*lines, f"You are the {VOICE_NAMES[view.voice]}."])


def _bars(grid: Array) -> list[str]:
    return [
        f"{bar}: " + " ".join("".join(_MARKS[token] for token in row) for row in rows)
        for bar, rows in enumerate(grid.swapaxes(0, 1).tolist())
    ]
