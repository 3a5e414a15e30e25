"""Least squares for the relations: one small fit for each column, or one large fit for all."""

from dataclasses import dataclass

import numpy as np

from memory_layer.diagnosis.relations.relation import CannotFit, Parameters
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


@dataclass(frozen=True)
class LinearFit:
    """Ridge regression, which also says how unlike its own data an input is."""

    centre: Values
    whitening: Values  # makes its own inputs uncorrelated, with a mean squared length of 1
    weights: Values
    offset: Values
    spread: Values  # of its errors, for each output

    @classmethod
    def of(cls, inputs: Values, outputs: Values, floors: Values, ridge: float) -> "LinearFit":
        """An input's variation counts for little while it is below its floor."""
        known = np.isfinite(inputs).all(axis=1) & np.isfinite(outputs).all(axis=1)
        if known.sum() < max(FEWEST_ROWS, inputs.shape[1]):
            raise CannotFit("there is too little unbroken recording")
        x, y = inputs[known], outputs[known]
        centre, offset = x.mean(axis=0), y.mean(axis=0)
        x, y = x - centre, y - offset
        covariance = x.T @ x / len(x)
        damped = covariance + np.diag(ridge * covariance.diagonal() + floors**2)
        whitening = np.linalg.inv(np.linalg.cholesky(damped)).T
        white = x @ whitening
        weights = whitening @ (white.T @ y) / len(x)
        size = np.sqrt(max(1, (white**2).sum(axis=1).mean()))
        return cls(centre, whitening / size, weights, offset, (y - x @ weights).std(axis=0))

    def parameters(self, prefix: str = "") -> Parameters:
        return {prefix + name: value for name, value in vars(self).items()}

    @classmethod
    def stored_in(cls, parameters: Parameters, prefix: str = "") -> "LinearFit":
        return cls(*(parameters[prefix + name] for name in cls.__dataclass_fields__))

    def predict(self, inputs: Values) -> Values:
        result: Values = (inputs - self.centre) @ self.weights + self.offset
        return result

    def novelty(self, inputs: Values) -> Values:
        """One column: 1 for a usual input, and more with the distance from those."""
        white = (inputs - self.centre) @ self.whitening
        result: Values = np.sqrt(np.maximum(1, (white * white).sum(axis=1, keepdims=True)))
        return result
