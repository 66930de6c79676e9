"""Each helper gives the same compiled as it does in plain Python."""

import numba
import numpy as np
import pytest

from cogsuite.kernels import extensions
from cogsuite.kernels.byte_ranges import copy_bytes, places_of, prefetch

RECORD = np.dtype([("before", "i1"), ("row", "i1", 12), ("wide", "<i2", (2, 2))])


def copying(records, out):
    prefetch(records, 1)
    prefetch(out, 1_000_000)  # past the end, which is allowed
    copy_bytes(records[1], 0, records[0])
    copy_bytes(out[1], 2, records[0]["wide"][1])
    copy_bytes(out[0], 1, records[0]["row"])


def searching(records, value):
    return places_of(records[0]["row"], value)


@pytest.fixture(params=["plain", "compiled"])
def run(request):
    extensions.install()
    return numba.njit if request.param == "compiled" else lambda function: function


def records():
    return np.array([(-1, [-1, 0, 5] * 4, [[1, 2], [3, 260]]), (0, 0, 0)], RECORD)


def test_a_copy_lands_where_it_is_told_and_nowhere_else(run):
    found, out = records(), np.full((2, 14), 9, np.int8)
    run(copying)(found, out)
    assert found[1] == records()[0]
    assert out.tolist() == [[9, *[-1, 0, 5] * 4, 9], [9, 9, 3, 0, 4, 1, *[9] * 8]]


def test_a_search_finds_every_place_in_the_row_and_none_beside_it(run):
    search = run(searching)
    found = [search(records(), value) for value in (-1, 5, 1)]
    assert found == [0b001_001_001_001, 0b100_100_100_100, 0]
