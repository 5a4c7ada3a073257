"""The two kinds of head: a linear model over hashed n-grams, and gradient-boosted trees."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import lightgbm
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix
from sklearn.linear_model import LogisticRegression

from ocrserve.ser.segments import Floats
from ocrserve.ser.text import SLOTS

Objective = Literal["binary", "multiclass", "regression_l1"]

# The inverse of the n-gram weights' decay.
LOOSENESS = 3.0
MAX_DEPTH = 8


class Effort(NamedTuple):
    seed: int
    threads: int


@dataclass(frozen=True)
class Lexicon:
    """A row's score is the sum of its slots' weights over the root of their number. Slot 0 counts for nothing."""

    weights: NDArray[np.float16]
    bias: Floats

    @classmethod
    def fit(cls, rows: NDArray[np.int32], targets: NDArray[np.bool_], effort: Effort) -> "Lexicon":
        """Each column of `targets` is learnt against the rest."""
        weights, bias = np.zeros((SLOTS, targets.shape[1]), np.float16), np.zeros(targets.shape[1], np.float32)
        sparse = _sparse(rows)
        for column, wanted in enumerate(targets.T):
            if wanted.any() and not wanted.all():
                model = LogisticRegression(C=LOOSENESS, solver="liblinear", dual=True, random_state=effort.seed)
                model.fit(sparse, wanted)
                weights[:, column], bias[column] = model.coef_[0], model.intercept_[0]
        return cls(weights, bias)

    def predict(self, rows: NDArray[np.int32]) -> Floats:
        return np.asarray(_sparse(rows) @ self.weights.astype(np.float32) + self.bias, np.float32)


class Growth(NamedTuple):
    objective: Objective
    rounds: int
    leaves: int
    rate: float


@dataclass(frozen=True)
class Forest:
    objective: Objective
    outputs: int
    boosters: list[lightgbm.Booster]
    """One, or for a regression one an output. With nothing to learn from, there is none, and every score is 0."""

    @classmethod
    def fit(cls, rows: Floats, targets: NDArray[Any], outputs: int, growth: Growth, effort: Effort) -> "Forest":
        settings = {
            "objective": growth.objective,
            "num_class": outputs if growth.objective == "multiclass" else 1,
            "num_leaves": growth.leaves,
            "max_depth": MAX_DEPTH,
            "learning_rate": growth.rate,
            "min_data_in_leaf": int(np.clip(len(rows) // 100, 1, 30)),
            "min_data_in_bin": 1,
            "max_bin": 63,
            "feature_fraction": 0.3,
            "lambda_l2": float(np.clip(len(rows) / 2000, 0.1, 10)),
            # The stored trees only compare.
            "use_missing": False,
            "feature_pre_filter": False,
            "deterministic": True,
            "force_col_wise": True,
            "seed": effort.seed,
            "num_threads": effort.threads,
            "verbosity": -1,
        }
        columns = np.atleast_2d(targets.T).copy() if len(rows) else ()
        boosters = [lightgbm.train(settings, lightgbm.Dataset(rows, column), growth.rounds) for column in columns]
        return cls(growth.objective, outputs, boosters)

    def predict(self, rows: Floats) -> Floats:
        if not (self.boosters and len(rows)):
            return np.zeros((len(rows), self.outputs), np.float32)
        return np.column_stack([np.asarray(booster.predict(rows)) for booster in self.boosters]).astype(np.float32)


def _sparse(rows: NDArray[np.int32]) -> Any:
    used = rows > 0
    counts = used.sum(axis=1)
    values = np.repeat(1 / np.sqrt(np.maximum(counts, 1)), counts)
    matrix = csr_matrix((values, rows[used], np.append(0, np.cumsum(counts))), (len(rows), SLOTS))
    matrix.sum_duplicates()
    return matrix
