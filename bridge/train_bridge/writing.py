"""Replies as JSON. Only orjson can splice in parts that were written before, and write arrays."""

import numpy as np
import orjson

from cogsuite.core.training_formats import Written
from cogsuite.kernels import Array


def to_line(reply: object) -> bytes:
    return orjson.dumps(reply, _spliced, orjson.OPT_APPEND_NEWLINE | orjson.OPT_NON_STR_KEYS)


def write_floats(values: Array) -> Written:
    """A flat list. As doubles, so that a reader gets each float32 exactly."""
    doubles = values.ravel().astype(np.float64)
    return Written(orjson.dumps(doubles, option=orjson.OPT_SERIALIZE_NUMPY))


def _spliced(part: object) -> orjson.Fragment:
    return orjson.Fragment((part if isinstance(part, Written) else Written.of(part)).json)
