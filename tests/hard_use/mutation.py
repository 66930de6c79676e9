"""Valid inputs with a few things wrong, and what a refusal of one must look like."""

import json
import re
from contextlib import contextmanager

from hypothesis import event
from hypothesis import strategies as st

from cogsuite import IllegalMove

# None of these has a colon, so none can name a server or a module as a policy.
WORDS = ["", " ", "x" * 5000, "a\nb\x1b[2J", "\ud800", "\0", "裁判 ⚖️", "\ufeff", "../x.npz", "1"]
WORDS += ["tribunal", "chorus", "mixed", "guilty", "deadline", "E1", "random", "self", "variant"]
NUMBERS = [0, 1, -1, 2, 4, 5, 128, 2**31, 2**63, -(2**63) - 1, 10**400, 0.5, 1e308, -1e308]
NUMBERS += [float("nan"), float("inf")]
# Python cannot write these, so they stand for their JSON until the value is text.
UNWRITABLE = {f"<{depth} deep>": "[" * depth + "]" * depth for depth in (70, 190, 900, 5000)}
UNWRITABLE["<5000 digits>"] = "9" * 5000
ATOMS = st.sampled_from([*WORDS, *NUMBERS, *UNWRITABLE, None, True, False, [], {}, [[]], [{}]])
KEYS = st.sampled_from([*WORDS, "seat", "seed", "text"])
EDITS = st.sampled_from(["replace", "replace", "nudge", "nudge", "drop", "add", "copy", "wrap"])
BYTES = st.binary(max_size=4) | st.sampled_from([b"\xff" * 4, b"\0" * 4, b"\n", b"\r", b'"', b"["])


def _edited(draw, value):
    """Walks down from the top, so that a short list of settings is hit as often as a long log."""
    if not (isinstance(value, dict | list) and value):
        return draw(ATOMS)
    value = value.copy()
    places = list(value) if isinstance(value, dict) else range(len(value))
    place = draw(st.sampled_from(places))
    old = value[place]
    if isinstance(old, dict | list) and draw(st.integers(0, 4)) < 4:
        value[place] = _edited(draw, old)
        return value
    match draw(EDITS):
        case "nudge" if type(old) in (int, float):
            value[place] = old + draw(st.sampled_from([1, -1]))
        case "nudge" if isinstance(old, str):
            value[place] = old + draw(KEYS)
        case "drop":
            del value[place]
        case "add" if isinstance(value, dict):
            value[draw(KEYS)] = draw(ATOMS)
        case "add":
            value.insert(place, old)
        case "copy":
            value[place] = value[draw(st.sampled_from(places))]
        case "wrap":
            value[place] = draw(st.sampled_from([[old], [old, [old]], {"a": old}]))
        case _:
            value[place] = draw(ATOMS)
    return value


@st.composite
def mutated(draw, value):
    """The value as JSON text, after one to three edits."""
    for _ in range(draw(st.sampled_from([1, 1, 2, 3]))):
        value = _edited(draw, value)
    text = json.dumps(value)
    for mark, meaning in UNWRITABLE.items():
        text = text.replace(f'"{mark}"', meaning)
    return text


@st.composite
def garbled(draw, content):
    """The bytes with a few replaced, added or removed, often near an end, where headers are."""
    size = len(content)
    near = st.integers(0, min(size, 300))
    start = draw(st.integers(0, size) | near | near.map(lambda back: size - back))
    patch = draw(BYTES)
    stop = start + draw(st.sampled_from([len(patch), len(patch), 0, 40, size]))
    return content[:start] + patch + content[stop:]


def damaged(value):
    """As a file's bytes, three in four of which are still JSON."""
    edited, broken = mutated(value).map(str.encode), garbled(json.dumps(value).encode())
    return st.sampled_from([edited, edited, edited, broken]).flatmap(lambda chosen: chosen)


def check_reason(reason, cause):
    """One short line that is safe to print, and says what `cause` matches."""
    assert re.search(cause, reason), reason[:300]
    assert reason.isprintable(), ascii(reason[:300])
    assert len(reason) <= 1000, reason[:300]


@contextmanager
def taken_or_refused(cause):
    """A library's subclass of ValueError is no refusal of ours, as it names nothing."""
    try:
        yield
    except ValueError as error:
        if type(error) not in (ValueError, IllegalMove):
            raise
        check_reason(str(error), cause)
        event("refused")
    else:
        event("taken")
