"""`LogitClassifier`: any backend as a scikit-learn estimator."""

import warnings
from dataclasses import fields
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from ..backends.registry import REFERENCE, Spec, find
from ..core import losses
from ..core.arrays import Indices, Matrix, Theta, Vector
from ..core.errors import InputError
from ..core.options import ObjectiveOptions, Options, RunOptions, SplitOptions, TrainingOptions
from ..core.posing import Posed, pose
from ..core.rows import Rows, Sparse
from ..core.solver import DEFAULT_GAP, solve
from ..core.truth import centred


class LogitClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Logistic regression, trained by the backend that you name.

    The parameters are the options of `logitlab compare`, with the same defaults: it standardises
    the features unless `standardize=False`. `coef_` and `intercept_` are in the data's own units.
    A fit that does not reach the optimum gives a `ConvergenceWarning` that says why.
    """

    def __init__(
        self,
        backend: Any = "reference",
        *,
        C: float = 1.0,
        l1_ratio: float = 0.0,
        multiclass: str = "multinomial",
        class_weight: Any = None,
        intercept: bool = True,
        standardize: bool = True,
        optimizer: str = "auto",
        lr: float | None = None,
        steps: int | None = None,
        max_steps: int | None = None,
        tol: float | None = None,
        batch_size: int | None = None,
        init: str = "zeros",
        dtype: str = "float64",
        device: str = "cpu",
        seed: int = 0,
        timeout: float | None = None,
    ) -> None:
        self.backend = backend
        self.C = C
        self.l1_ratio = l1_ratio
        self.multiclass = multiclass
        self.class_weight = class_weight
        self.intercept = intercept
        self.standardize = standardize
        self.optimizer = optimizer
        self.lr = lr
        self.steps = steps
        self.max_steps = max_steps
        self.tol = tol
        self.batch_size = batch_size
        self.init = init
        self.dtype = dtype
        self.device = device
        self.seed = seed
        self.timeout = timeout

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        spec, objective = find(self.backend), self._options(ObjectiveOptions)
        # The reference notices values that are not finite for free, in its first pass.
        scan = spec is not REFERENCE or objective.standardize or sample_weight is not None
        try:
            X, self.classes_, labels = self._checked(X, y, scan)
            weights = _row_weights(sample_weight, len(labels))
        except ValueError as error:
            raise InputError(str(error)) from error
        if len(self.classes_) < 2:
            raise InputError(
                f"y has only one class, '{self.classes_[0]}'; at least two are needed."
            )
        posed = pose(Rows(_features(X), labels, weights), self.classes_.tolist(), objective)
        theta, self.n_iter_, trouble = (
            _solve(posed) if spec is REFERENCE else self._train(spec, posed)
        )
        if trouble:
            warnings.warn(trouble, ConvergenceWarning, stacklevel=2)
        theta = centred(posed.problem, posed.scaling.to_file_units(theta))
        self.coef_, self.intercept_ = np.ascontiguousarray(theta[:-1].T), theta[-1]
        self._link = posed.problem.link
        return self

    def decision_function(self, X: Any) -> Matrix:
        scores = self._scores(X)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict(self, X: Any) -> Any:
        labels = losses.predictions(self._scores(X))
        return self.classes_[labels]

    def predict_log_proba(self, X: Any) -> Matrix:
        scores = self._scores(X)
        return losses.log_class_probabilities(self._link, scores)

    def predict_proba(self, X: Any) -> Matrix:
        return np.exp(self.predict_log_proba(X))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _checked(self, X: Any, y: Any, scan: bool) -> tuple[Any, Any, Indices]:
        """X, the classes, and each row's class. scikit-learn's checks can outlast the fit itself,
        so plain arrays that plainly pass them are let through."""
        plain = type(X) is np.ndarray and X.dtype == np.float64 and X.ndim == 2 and X.size
        if plain and not scan and (counted := _counted_labels(y, len(X))):
            self.n_features_in_ = X.shape[1]
            self.__dict__.pop("feature_names_in_", None)
            return X, *counted
        X, y = validate_data(
            self, X, y, accept_sparse="csr", dtype=np.float64, ensure_all_finite=scan
        )
        if counted := _counted_labels(y, len(y)):
            return X, *counted
        check_classification_targets(y)
        return X, *np.unique(y, return_inverse=True)

    def _scores(self, X: Any) -> Matrix:
        check_is_fitted(self, "coef_")
        X = validate_data(self, X, accept_sparse="csr", dtype=np.float64, reset=False)
        return np.asarray(X @ self.coef_.T + self.intercept_)

    def _options(self, group: type[Options]) -> Any:
        names = [field.name for field in fields(group) if hasattr(self, field.name)]
        return group(**{name: getattr(self, name) for name in names})

    def _train(self, spec: Spec, posed: Posed) -> tuple[Theta, int, str]:
        from ..core.curves import curve_of
        from ..core.fit import Fit
        from ..core.judge import judge
        from ..core.planning import plan
        from ..core.statistics.collinearity import null_space
        from ..core.truth import Truth
        from .runner import Runner

        problem, options = posed.problem, self._options(TrainingOptions)
        with Runner([spec], self._options(RunOptions).timeout) as runner:
            truth = None
            if not _separated(posed):
                truth = Truth.of(problem, solve(problem), null_space(problem), options.dtype)
            planned = plan(problem, truth, options, self._options(SplitOptions).seed)
            fit = runner.run(problem, planned.training)[spec.name]
        if not isinstance(fit, Fit):
            refusal = RuntimeError if fit.verdict == "failed" else InputError
            raise refusal(f"{spec.name}: {fit.causes[0].message} {fit.causes[0].fix}")
        causes = judge(problem, truth, planned, fit, curve_of(posed, fit)).causes
        trouble = " ".join(f"{cause.message} {cause.fix}" for cause in causes)
        return fit.theta, int(fit.steps[-1]), trouble


def _solve(posed: Posed) -> tuple[Theta, int, str]:
    problem = posed.problem
    solution = solve(problem, gap=DEFAULT_GAP, one_of_many=True)
    trouble = ""
    if not solution.certified:
        trouble = "The optimum could not be certified."
        if _separated(posed):
            trouble = "There is no optimum: the data are separable and there is no penalty."
    return solution.theta, len(solution.path) - 1, trouble


def _separated(posed: Posed) -> bool:
    from ..core.statistics.separation import separation

    return not posed.problem.penalised and separation(posed.problem) is not None


def _counted_labels(y: Any, n_rows: int) -> tuple[Any, Indices] | None:
    """`np.unique(y, return_inverse=True)` with no sort, if y is an array of a few whole numbers."""
    if type(y) is not np.ndarray or y.shape != (n_rows,) or y.dtype.kind not in "biuf":
        return None
    low, high = float(y.min()), float(y.max())
    if not -64 <= low <= high <= 64:
        return None
    labels = y.astype(np.intp, copy=False)
    if y.dtype.kind == "f" and (labels != y).any():
        return None
    labels = labels - int(low) if low else labels
    seen = np.flatnonzero(np.bincount(labels)) if high - low > 1 else np.arange(int(high - low) + 1)
    if len(seen) <= high - low:
        labels = np.searchsorted(seen, np.arange(seen[-1] + 1))[labels]
    return (seen + int(low)).astype(y.dtype), labels


def _features(X: Any) -> Any:
    if not sparse.issparse(X):
        return X
    matrix = sparse.csr_array(X)
    if not X.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return Sparse(matrix, np.zeros(X.shape[1]))


def _row_weights(sample_weight: Any, n_rows: int) -> Vector | None:
    if sample_weight is None:
        return None
    weights = check_array(
        sample_weight, dtype=np.float64, ensure_2d=False, ensure_non_negative=True
    )
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but there are {n_rows} rows.")
    if not weights.any():
        raise ValueError("Every sample weight is zero.")
    return np.asarray(weights)
