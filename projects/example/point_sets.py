"""Random points and scrambled Sobol points in the unit cube, as arrays of shape (3, 2**exponent)."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Integers = NDArray[np.int64]


def sobol_cells(exponent: int) -> Integers:
    """The first Sobol points, times 2**exponent: van der Corput, then the polynomials x + 1 and x^2 + x + 1."""
    second, third = [1], [1, 3]
    while len(second) < exponent:
        second.append(2 * second[-1] ^ second[-1])
        third.append(2 * third[-1] ^ 4 * third[-2] ^ third[-2])
    cells = np.zeros((3, 1), dtype=np.int64)
    for bit in range(exponent):
        direction = np.array([[1], [second[bit]], [third[bit]]]) << (exponent - 1 - bit)
        cells = np.hstack([cells, cells ^ direction])
    return cells


def nested_permutation(size: int, generator: np.random.Generator) -> Integers:
    """Flips each binary digit by a coin of its own for every value of the digits before it."""
    coins = generator.integers(0, 2, size)
    image = np.zeros(1, dtype=np.int64)
    while image.size < size:
        lower = 2 * image + coins[image.size : 2 * image.size]
        image = np.column_stack([lower, lower ^ 1]).ravel()
    return image


def scrambled(cells: Integers, generator: np.random.Generator) -> Array:
    """Nested uniform scrambling. No two points share a cell, so their remaining digits are independent."""
    size = cells.shape[1]
    moved = np.array([nested_permutation(size, generator)[row] for row in cells], dtype=np.float64)
    return (moved + generator.random(cells.shape)) / float(size)
