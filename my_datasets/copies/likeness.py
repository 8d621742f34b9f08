"""Two signatures tell whether one picture is a copy of another.

One is laid over the other, by a scale and a shift along each axis, and is a copy only if its fine detail agrees too.
"""

import functools

import numpy as np

from my_datasets.copies.signatures import SIDE, colours_of, grey_of, sampling

_MOST_SCALING, _MOST_SHIFT = 0.13, 0.045
_MOST_UNEXPLAINED, _MOST_FINE_UNEXPLAINED, _MOST_LOCAL, _MOST_TINT = 0.2, 0.42, 1.0, 2.3
_FITTING_STEPS = 5
_LEAST_BRIGHTENING = 1.05
_BORDER = 3  # A crop may have taken it, so it is not compared.
_INNER = slice(_BORDER, SIDE - _BORDER)
_INNER_SIDE = SIDE - 2 * _BORDER


@functools.cache
def _blur() -> np.ndarray:
    """Returns the rows of the blurring matrix for the inner pixels."""
    weights = np.exp(-((np.arange(SIDE)[:, None] - np.arange(SIDE)) ** 2) / (2 * 1.5**2))
    weights[weights < 1e-9] = 0  # Products with denormal floats are many times slower.
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)[_INNER]


def _inner(pictures: np.ndarray) -> np.ndarray:
    return pictures[:, _INNER, _INNER].reshape(len(pictures), -1)


def _centred(rows: np.ndarray) -> np.ndarray:
    centred: np.ndarray = rows - rows.mean(axis=-1, keepdims=True)
    return centred


def _spread(centred: np.ndarray) -> np.ndarray:
    """Returns the standard deviation of each row."""
    return np.asarray(np.sqrt(np.vecdot(centred, centred) / centred.shape[-1]))


def _solve(terms: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Solves by least squares, with a constant term.

    `terms` is pairs x terms x pixels, and 0 outside the inner ones.
    """
    sums = terms @ np.ones(terms.shape[2], np.float32)
    square = np.vecdot(terms[:, :, None], terms[:, None]).astype(np.float64)
    square -= sums[:, :, None] * sums[:, None] / _INNER_SIDE**2
    square += 1e-6 * (square + 1) * np.eye(terms.shape[1])
    return np.linalg.solve(square, terms @ wanted[:, :, None])[:, :, 0].astype(np.float32)


def _further_move(moved: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Takes one step of Gauss-Newton: the scales and shifts that bring each picture closer to the wanted one."""
    # The pictures are worked on as flat rows, which numpy runs through several times as fast as a window of each.
    flat = moved.reshape(len(moved), -1)
    start, end = _BORDER * SIDE, (SIDE - _BORDER) * SIDE
    down = flat[:, start + SIDE : end + SIDE] - flat[:, start - SIDE : end - SIDE]
    across = flat[:, start + 1 : end + 1] - flat[:, start - 1 : end - 1]
    terms = np.empty((len(moved), 5, end - start), np.float32)
    for number, values in enumerate((down, across, down, across, flat[:, start:end])):
        np.multiply(values, _term_weights()[number], terms[:, number])
    steps = _solve(terms, wanted)
    return np.asarray(steps[:, :4] / np.maximum(steps[:, 4:], 0.3))


@functools.cache
def _term_weights() -> np.ndarray:
    """Returns weights over the inner rows: for the scale and then the shift along each axis, and for the gain."""
    rows, columns = np.indices((SIDE, SIDE))[:, _INNER].reshape(2, -1) - (SIDE - 1) / 2
    ones = np.ones_like(rows)
    is_inner = np.abs(columns) < _INNER_SIDE / 2
    return np.asarray(np.stack([rows / 2, columns / 2, ones * SIDE / 2, ones * SIDE / 2, ones]) * is_inner, np.float32)


def _laid_over(moving: np.ndarray, fixed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Scales and shifts `moving` onto the inner pixels in `fixed`, and says whether a small crop explains the move."""
    count = len(moving)
    wanted = np.zeros((count, _INNER_SIDE, SIDE), np.float32)
    wanted[:, :, _INNER] = fixed.reshape(count, _INNER_SIDE, _INNER_SIDE)

    move = np.zeros((count, 4), np.float32)
    moved = moving
    for _ in range(_FITTING_STEPS):
        move = np.clip(move + _further_move(moved, wanted.reshape(count, -1)), -0.2, 0.2)
        downwards = sampling(1 + move[:, 0], move[:, 2])
        sideways = sampling(1 + move[:, 1], move[:, 3])
        moved = downwards @ moving @ sideways.transpose(0, 2, 1)
    is_small = np.abs(move) <= [_MOST_SCALING, _MOST_SCALING, _MOST_SHIFT, _MOST_SHIFT]
    return moved, np.asarray(is_small.all(axis=1))


def _tint_apart(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Returns how far the colours differ, beyond what brightening does to them all and a crop does to strong ones."""
    one = one.reshape(len(one), -1)
    other = other.reshape(len(other), -1)
    gain = np.clip((one * other).sum(axis=1) / ((one * one).sum(axis=1) + 1e-3), 0.75, 1.3)
    apart: np.ndarray = np.abs(other - gain[:, None] * one).mean(axis=1) - 0.1 * np.abs(one).mean(axis=1)
    return apart


def _agree_in_colour(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    has_grey = np.minimum(*(np.abs(tints).max(axis=(1, 2, 3)) for tints in (one, other))) <= 1.5
    return np.asarray(has_grey | (_tint_apart(one, other) <= _MOST_TINT))


def _fine_detail(pictures: np.ndarray) -> np.ndarray:
    return _spread(_centred(_inner(pictures) - (_blur() @ pictures @ _blur().T).reshape(len(pictures), -1)))


def _agree_in_detail(moving: np.ndarray, fixed: np.ndarray) -> np.ndarray:
    count = len(moving)
    wanted = _centred(_inner(fixed))
    moved, is_near = _laid_over(moving - moving.mean(axis=(1, 2), keepdims=True), wanted)

    # A curve, since brightening clips the highlights.
    levels = _centred(moved.reshape(count, -1))
    moved_contrast = _spread(levels) + 1e-3
    levels /= moved_contrast[:, None]
    squares = levels * levels
    powers = np.stack([levels, squares, squares * levels], axis=1)
    curve = _solve(_inner(powers.reshape(-1, SIDE, SIDE)).reshape(count, 3, -1), wanted)
    rest = fixed - (curve[:, None] @ powers).reshape(fixed.shape)

    unexplained = _centred(_inner(rest))
    contrast = _spread(wanted)
    gain = curve[:, 0] / moved_contrast
    agree: np.ndarray = (
        is_near
        & (np.abs(np.log(np.maximum(gain, 1e-3))) < 0.6)
        & (_spread(unexplained) <= _MOST_UNEXPLAINED * contrast)
        & (np.abs(unexplained).max(axis=1) <= _MOST_LOCAL * contrast)
        & (_fine_detail(rest) <= _MOST_FINE_UNEXPLAINED * _fine_detail(fixed))
    )
    return agree


def are_copies(first: np.ndarray, second: np.ndarray, is_mirrored: bool) -> np.ndarray:
    """Says for each pair of signatures whether they are copies."""
    step = -1 if is_mirrored else 1
    agree = _agree_in_colour(colours_of(first), colours_of(second)[:, :, ::step])
    rows = np.flatnonzero(agree)  # Colour costs far less to compare.
    if not len(rows):
        return agree
    one = grey_of(first[rows])
    other = np.ascontiguousarray(grey_of(second[rows])[:, :, ::step])
    agree[rows] = _agree_in_detail(one, other)

    # Where brightening has clipped one picture, only one of the two may explain the other.
    levels = np.stack([one.mean(axis=(1, 2)), other.mean(axis=(1, 2))])
    again = ~agree[rows] & (levels.max(axis=0) > _LEAST_BRIGHTENING * levels.min(axis=0))
    if again.any():
        agree[rows[again]] = _agree_in_detail(other[again], one[again])
    return agree
