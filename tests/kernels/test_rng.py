import numba
import numpy as np
import pytest

from cogsuite.kernels import rng as nim
from tests.support import vectors

ROWS = vectors("tribunal", "rng")
PLAIN = nim.seed_rng, nim.next_word, nim.rand, nim.shuffle_range


@pytest.fixture(scope="module", params=["plain", "compiled"])
def functions(request):
    return PLAIN if request.param == "plain" else tuple(map(numba.njit, PLAIN))


@pytest.mark.parametrize("row", ROWS, ids=lambda row: str(row["seed"]))
def test_draws_match_the_vectors(functions, row):
    seed_rng, next_word, rand, shuffle_range = functions

    def fresh():
        rng = np.empty(2, np.uint64)
        seed_rng(rng, row["seed"])
        return rng

    rng = fresh()
    assert [f"{int(next_word(rng)):016x}" for _ in row["raw"]] == row["raw"]
    rng = fresh()
    assert [[most, rand(rng, most)] for most, _ in row["draws"]] == row["draws"]
    rng = fresh()
    for expected in row["shuffles"]:
        items = np.empty(len(expected), np.int8)
        shuffle_range(rng, items)
        assert items.tolist() == expected
    # No game draws a range or a float, so these two are spelled out here.
    rng = fresh()
    assert [[lo, hi, lo + rand(rng, hi - lo)] for lo, hi, _ in row["ranges"]] == row["ranges"]
    rng = fresh()
    for scale, expected in row["floats"]:
        assert (int(next_word(rng)) >> 12) / 2**52 * scale == pytest.approx(expected, abs=1e-9)


def test_an_unwanted_draw_leaves_the_generator_where_it_was():
    rng, twin = np.array([3, 4], np.uint64), np.array([3, 4], np.uint64)
    assert nim.rand_if(rng, 99, False) == 0
    assert nim.rand_if(rng, 99, True) == nim.rand(twin, 99)
    assert rng.tolist() == twin.tolist()


def test_any_number_of_seats_get_an_alias_each_and_the_first_ten_keep_theirs():
    aliases = nim.draw_aliases(7, 25)
    assert len(set(aliases)) == 25
    assert aliases[:10] == nim.draw_aliases(7, 10)
    assert (aliases[11], aliases[21]) == (f"{aliases[1]}2", f"{aliases[1]}3")
