"""Least squares for the relations: one small fit for each column, or one large fit for all."""

from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from memory_layer.diagnosis.relations.relation import TOO_SHORT, CannotFit, Parameters
from memory_layer.signals.conditions import Values

FEWEST_ROWS = 25


def fit_columns(features: Values, targets: Values) -> tuple[Values, Values]:
    """From rows by columns by features: each column's weights, and the share that they explain."""
    known = np.isfinite(features).all(axis=-1) & np.isfinite(targets)
    x = np.where(known[..., None], features, 0).swapaxes(0, 1)
    y = np.where(known, targets, 0).T[..., None]
    products = x.swapaxes(1, 2) @ x
    ridge = (1e-6 * products + 1e-12) * np.eye(x.shape[-1])
    weights = np.linalg.solve(products + ridge, x.swapaxes(1, 2) @ y)
    total = (y**2).sum(axis=(1, 2))
    explained = 1 - ((y - x @ weights) ** 2).sum(axis=(1, 2)) / np.maximum(total, 1e-30)
    is_enough = (known.sum(axis=0) >= FEWEST_ROWS) & (total > 0)
    return weights[..., 0], np.where(is_enough, explained, 0)


def predict_columns(features: Values, weights: Values) -> Values:
    result: Values = np.einsum("tcf,cf->tc", features, weights)
    return result


_Kind = TypeVar("_Kind", bound="_Stored")


class _Stored:
    """A dataclass of arrays, which is kept among a model's parameters."""

    def parameters(self, prefix: str = "") -> Parameters:
        return {prefix + name: value for name, value in vars(self).items()}

    @classmethod
    def stored_in(cls: type[_Kind], parameters: Parameters, prefix: str = "") -> _Kind:
        return cls(*(parameters[prefix + name] for name in cls.__annotations__))


def _known_rows(inputs: Values, *others: Values) -> list[Values]:
    known = np.isfinite(np.hstack((inputs, *others))).all(axis=1)
    if known.sum() < FEWEST_ROWS:
        raise CannotFit(TOO_SHORT)
    return [each[known] for each in (inputs, *others)]


def _damped_covariance(centred: Values, floors: Values, ridge: float) -> Values:
    """An input's variation counts for little while it is below its floor."""
    covariance = centred.T @ centred / len(centred)
    result: Values = covariance + np.diag(ridge * covariance.diagonal() + floors**2)
    return result


@dataclass(frozen=True)
class LinearFit(_Stored):
    """Ridge regression."""

    weights: Values
    offset: Values
    spread: Values  # of its errors, for each output

    @classmethod
    def of(cls, outputs: Values, inputs: Values, floors: Values, ridge: float) -> "LinearFit":
        x, y = _known_rows(inputs, outputs)
        centred = x - x.mean(axis=0)
        covariance = _damped_covariance(centred, floors, ridge)
        weights = np.linalg.solve(covariance, centred.T @ y / len(x))
        misses = y - x @ weights
        return cls(weights, misses.mean(axis=0), misses.std(axis=0))

    def predict(self, inputs: Values) -> Values:
        result: Values = inputs @ self.weights + self.offset
        return result


@dataclass(frozen=True)
class Spread(_Stored):
    """Where a model's inputs lay. The model is less right the further an input is from those."""

    centre: Values
    whitening: Values  # makes those inputs uncorrelated, with a mean squared length of 1

    @classmethod
    def of(cls, inputs: Values, floors: Values, ridge: float) -> "Spread":
        (x,) = _known_rows(inputs)
        centred = x - x.mean(axis=0)
        whitening = np.linalg.inv(np.linalg.cholesky(_damped_covariance(centred, floors, ridge))).T
        size = np.sqrt(max(1, ((centred @ whitening) ** 2).sum(axis=1).mean()))
        return cls(x.mean(axis=0), np.triu(whitening) / size)

    def novelty(self, inputs: Values) -> Values:
        """One column: 1 for a usual input, and more with the distance from those."""
        white = (inputs - self.centre) @ self.whitening.reshape(2 * self.centre.shape)
        result: Values = np.sqrt(np.maximum(1, (white * white).sum(axis=1, keepdims=True)))
        return result
