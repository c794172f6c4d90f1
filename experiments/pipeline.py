"""`compare(model, X, y)`: a scikit-learn model or pipeline as the statement of the problem."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, fields, replace
from time import perf_counter
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing as rows_of

from ..backends.registry import resolve
from ..core.arrays import Indices
from ..core.data.dataset import Dataset, load
from ..core.data.encoding import Encoding
from ..core.data.options import DataOptions
from ..core.data.split import holdout, split_at
from ..core.errors import InputError
from ..core.explain import wording
from ..core.explain.objective import Objective
from ..core.fit import Fit
from ..core.messages import Cause, Verdict
from ..core.options import ObjectiveOptions
from .models import Steps, as_model
from .report.prediction import Prediction
from .results import Comparison, Run
from .runner import Runner
from .settings import Settings
from .summary import describe, summarise
from .trial import Trial

OWN_ROW = "yours"


@dataclass(frozen=True, repr=False)
class PipelineComparison(Comparison):
    preprocessing: Any = None
    """The fitted steps before the last. The weights apply to their output."""

    def predict(self, data: Any, backend: str = "reference", **reading: Any) -> Prediction:
        """Classes and probabilities for new rows, in the form that the pipeline takes."""
        with _as_input_error():
            features = _as_numbers(_through(self.preprocessing, data))
        return super().predict(features, backend, **reading)


def compare_model(model: Any, X: Any = None, *labels: Any, **options: Any) -> Comparison:
    """A fitted model is judged as it is, on all rows. With test rows, a copy of it is fitted."""
    steps, final = _parts(model)
    if X is None or isinstance(X, str) or len(labels) != 1:
        raise InputError("Give a model its rows and labels, as in compare(model, X, y).")
    fitted = hasattr(final, "coef_")
    settings = _settings(options, fitted)
    as_it_is = fitted and not settings.split.test_size
    y, weights = np.ravel(labels[0]), settings.data.sample_weight
    with Runner(resolve(settings.run.backends), settings.run.timeout) as runner:
        train, test = _drawn(np.shape(X)[0], y, settings)
        order = np.append(train, test)
        y, weights = y[order], None if weights is None else np.asarray(weights)[order]
        with _as_input_error():
            steps = steps if as_it_is else clone(steps)
            features = _transformed(steps, X, y, train, test, refit=not as_it_is)
            began = perf_counter()
            if not as_it_is:
                own = slice(len(train))
                shares = None if weights is None else weights[own]
                final = clone(final).fit(features[own], y[own], sample_weight=shares)
            seconds = perf_counter() - began
        dataset = _named(load(features, y, DataOptions(sample_weight=weights)), steps, X)
        held_out = np.arange(len(train), len(order)) if len(test) else None
        split = split_at(dataset, np.arange(len(train)), held_out)
        claimed = _claimed(final)
        objective = ObjectiveOptions(
            C=claimed.C,
            l1_ratio=claimed.l1_ratio,
            class_weight=final.class_weight,
            intercept=final.fit_intercept,
            standardize=False,
        )
        settings = replace(settings, objective=objective)
        own_fit = _own_fit(final, dataset, seconds, as_it_is)
        trial = Trial.of(
            split, dataset.class_values, objective, settings.training, settings.split.seed
        )
        outcomes = {OWN_ROW: own_fit, **trial.train(runner)}
    result = summarise(describe(dataset, split), settings, trial, outcomes, runner.loaded)
    run = _in_its_own_terms(result.runs[OWN_ROW], final, claimed, trial)
    return _with_steps(replace(result, runs=result.runs | {OWN_ROW: run}), steps)


def _drawn(n_rows: int, y: Any, settings: Settings) -> tuple[Indices, Indices]:
    """The training and test rows, chosen before the model's steps have made any features."""
    places = load(np.arange(n_rows)[:, None], y, settings.data)
    if places.rows_dropped:
        raise InputError("y has missing labels: leave those rows out.")
    split = holdout(places, settings.split)
    return split.train_index, split.test_index


def _with_steps(result: Comparison, steps: Pipeline) -> PipelineComparison:
    if names := ", ".join(name for name, _ in steps.steps[1:]):
        scaling = f"The pipeline's own ({names}) and no more. The weights apply to its output."
        result = replace(result, statement=replace(result.statement, scaling=scaling))
    given = {field.name: getattr(result, field.name) for field in fields(result)}
    return PipelineComparison(**given, preprocessing=steps)


def _parts(model: Any) -> tuple[Pipeline, LogisticRegression]:
    """The preprocessing, which opens with a step that does nothing, and the last step."""
    steps, final = [("input", "passthrough")], getattr(model, "best_estimator_", model)
    while isinstance(final, Pipeline):
        *before, (_, final) = final.steps
        steps += [step for step in before if step[1] not in (None, "passthrough")]
    if type(final) is not LogisticRegression:
        raise InputError(
            f"compare takes a LogisticRegression or a pipeline that ends in one, not "
            f"{type(final).__name__}."
        )
    return Pipeline(steps), final


def _settings(options: dict[str, Any], fitted: bool) -> Settings:
    settings = Settings.from_keywords({"test_size": 0} | options if fitted else options)
    given, usual = settings.record(), Settings().record()
    stated = [f.name for group in (DataOptions, ObjectiveOptions) for f in fields(group)]
    for name in (*stated, "test", "scheduler"):
        if name != "sample_weight" and (name in options or given[name] != usual[name]):
            raise InputError(f"The model, X and y state the problem: leave out {name}=.")
    return settings


def _transformed(
    steps: Pipeline, X: Any, y: Any, train: Indices, test: Indices, *, refit: bool
) -> Any:
    """The training rows, then the test rows, which the steps have not learned from."""
    rows = rows_of(X, train)
    parts = [steps.fit_transform(rows, y[: len(train)]) if refit else _through(steps, rows)]
    parts += [_through(steps, rows_of(X, test))] if len(test) else []
    parts = [_as_numbers(part) for part in parts]
    return sparse.vstack(parts, format="csr") if sparse.issparse(parts[0]) else np.vstack(parts)


def _through(steps: Pipeline, X: Any) -> Any:
    return Steps(tuple(step for _, step in steps.steps[1:])).transform(X)


def _as_numbers(features: Any) -> Any:
    return features if sparse.issparse(features) else np.asarray(features, dtype=np.float64)


def _named(dataset: Dataset, steps: Pipeline, X: Any) -> Dataset:
    """A transformed column never keeps its raw name, or raw rows could be mistaken for it."""
    names = raw = tuple(map(str, getattr(X, "columns", dataset.records.schema.columns)))
    if len(steps) > 1:
        try:
            names = tuple(map(str, steps[1:].get_feature_names_out()))
        except (AttributeError, ValueError):  # a step that does not name its output
            names = dataset.records.schema.columns
        if set(names) & {*raw, *dataset.records.schema.columns}:
            names = tuple(f"{steps.steps[-1][0]}__{name}" for name in names)
    return replace(dataset, records=replace(dataset.records, schema=Encoding(names)))


def _claimed(final: LogisticRegression) -> Objective:
    claimed = as_model(copy(final).set_params(class_weight=None)).weights.claimed
    if claimed is None:
        raise InputError("The model was given its weights, not fitted: use logitlab.explain.")
    return claimed


def _own_fit(final: LogisticRegression, dataset: Dataset, seconds: float, as_it_is: bool) -> Fit:
    theirs, d = final.classes_.tolist(), len(dataset.records.schema.columns)
    if set(theirs) != set(dataset.class_values) or final.coef_.shape[1] != d:
        raise InputError(
            f"The model was fitted on {final.coef_.shape[1]} features and the classes {theirs}; "
            f"these rows have {d} and {list(dataset.class_values)}."
        )
    weights = as_model(final).weights
    theta = np.vstack([weights.coef.T, np.asarray(weights.intercept)])
    order = [theirs.index(value) for value in dataset.class_values]
    theta = theta[:, order] if len(order) > 2 else theta * (1 if order[0] == 0 else -1)
    note = "It was fitted already, so X and y are taken to be the rows that it was fitted on."
    return Fit(
        steps=np.array([0, max(int(np.max(final.n_iter_)), 1)]),
        path=np.array([0 * theta, theta]),
        seconds=np.array([0, seconds]),
        settings=" ".join(repr(final).split()),
        notes=(note,) * as_it_is,
        own_solver=True,
    )


def _in_its_own_terms(run: Run, final: LogisticRegression, claimed: Objective, trial: Trial) -> Run:
    """The causes as settings of the model, where logitlab's options would change nothing."""
    if run.verdict not in (Verdict.CLOSE, Verdict.NOT_CONVERGED, Verdict.WRONG_OBJECTIVE):
        return run
    if claimed.intercept == "penalized":
        wanted, total = replace(claimed, intercept="free"), trial.posed.problem.total_weight
        cause = wording.cause("intercept", claimed, wanted, total, "liblinear")
        return replace(run, verdict=Verdict.WRONG_OBJECTIVE, causes=(cause,))
    where = f"{run.distance or 0:.2g} of the largest weight from the optimum"
    if np.max(final.n_iter_) >= final.max_iter:
        message = f"It ran out of iterations (max_iter={final.max_iter}), {where}."
        cause = Cause("too_few_steps", message, "Raise max_iter, or scale the features.")
    else:
        message = f"Its solver stopped at tol={final.tol:g}, {where}."
        fix = "Fit it on these rows in float64, with tol=1e-12 and a larger max_iter."
        cause = Cause("loose_tolerance", message, fix)
    return replace(run, causes=(cause,))


@contextmanager
def _as_input_error() -> Iterator[None]:
    """The model's row says whether it converged, so its own warning is not needed."""
    try:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            yield
    except (ValueError, TypeError, KeyError) as error:
        raise InputError(f"The model cannot take these rows: {error}") from error
