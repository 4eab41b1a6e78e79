"""Dense linear algebra in blocks, since Ctrl-C cannot stop one long call of LAPACK."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from rankmix._base.types import Floats

#: With 5,000 rows, a block's work takes about a tenth of a second.
BLOCK = 128


def _blocks(size: int) -> Iterator[slice]:
    return (slice(start, start + BLOCK) for start in range(0, size, BLOCK))


def product(a: Floats, b: Floats) -> Floats:
    """Return ``a @ b``."""
    result = np.empty((len(a), b.shape[1]))
    for rows in _blocks(len(a)):
        np.matmul(a[rows], b, out=result[rows])
    return result


def invert(matrix: Floats) -> Floats:
    """Invert a positive definite matrix in place, by Gauss-Jordan elimination."""
    for pivot in _blocks(len(matrix)):
        inverse = np.linalg.inv(matrix[pivot, pivot])
        scaled = inverse @ matrix[pivot]
        scaled[:, pivot] = inverse
        multiples = matrix[:, pivot].copy()
        matrix[:, pivot] = 0.0
        for rows in _blocks(len(matrix)):
            matrix[rows] -= multiples[rows] @ scaled
        matrix[pivot] = scaled
    return matrix


def cholesky(matrix: Floats) -> Floats:
    """Return the lower triangular L for which ``L @ L.T`` is a positive definite matrix."""
    lower = np.zeros_like(matrix)
    for block in _blocks(len(matrix)):
        done, below = slice(block.start), slice(block.stop, None)
        column = matrix[block.start :, block] - lower[block.start :, done] @ lower[block, done].T
        lower[block, block] = corner = np.linalg.cholesky(column[:BLOCK])
        lower[below, block] = np.linalg.solve(corner, column[BLOCK:].T).T
    return lower
