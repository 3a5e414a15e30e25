"""Running figures over a grid's last rows. One that reaches an unknown row is unknown."""

import numpy as np
from numpy.typing import NDArray

from memory_layer.signals.conditions import Values


def earlier(values: Values, rows: int = 1) -> Values:
    shifted = np.empty(values.shape)
    shifted[:rows] = np.nan
    shifted[rows:] = values[: max(0, len(values) - rows)]
    return shifted


def change(values: Values, rows: int = 1) -> Values:
    result: Values = values - earlier(values, rows)
    return result


def running_sum(values: Values, rows: int) -> Values:
    """By doubling, so that it takes few NumPy calls and a NaN reaches no further than `rows`."""
    return _running(np.add, values, rows)


def running_mean(values: Values, rows: int) -> Values:
    return running_sum(values, rows) / rows


def running_max(values: Values, rows: int) -> Values:
    return _running(np.maximum, values, rows)


def running_min(values: Values, rows: int) -> Values:
    return _running(np.minimum, values, rows)


def _running(combine: np.ufunc, values: Values, rows: int) -> Values:
    result = np.full(values.shape, np.nan)
    if len(values) >= rows:
        part, covered = values, 1
        for bit in f"{rows:b}"[1:]:
            part, covered = combine(part[covered:], part[:-covered]), 2 * covered
            if bit == "1":
                part, covered = combine(part[:-1], values[covered:]), covered + 1
        result[rows - 1 :] = part
    return result


def running_median(values: Values, rows: int) -> Values:
    """`rows` is odd."""
    result = np.full(values.shape, np.nan)
    if (count := len(values) - rows + 1) > 0:
        ordered = np.sort(np.stack([values[n : n + count] for n in range(rows)], axis=-1))
        result[rows - 1 :] = ordered[..., rows // 2] + 0 * ordered[..., -1]
    return result


def run_lengths(is_true: NDArray[np.bool_], most: int) -> NDArray[np.intp]:
    """For how many rows each column has been true, up to `most`."""
    rows = np.arange(1, len(is_true) + 1)[:, None]
    lengths: NDArray[np.intp] = rows - np.maximum.accumulate(np.where(is_true, 0, rows))
    return np.minimum(lengths, most)


def length(vectors: Values) -> Values:
    """Of each vector along the last axis, which is kept."""
    result: Values = np.sqrt((vectors * vectors).sum(axis=-1, keepdims=True))
    return result
