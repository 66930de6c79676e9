import numba
import numpy as np

from cogsuite.kernels import extensions
from cogsuite.kernels.borrowing import borrowed


def doubling(rows):
    rows = borrowed(rows)
    for index in range(len(rows)):
        row = rows[index]
        row[0] *= 2


def test_a_borrowed_array_is_the_same_memory_compiled_or_not():
    extensions.install()
    for run in (doubling, numba.njit(doubling)):
        rows = np.arange(6).reshape(3, 2)
        run(rows[1:, ::-1])
        assert rows.tolist() == [[0, 1], [2, 6], [4, 10]]
