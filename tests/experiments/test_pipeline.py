import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

import logitlab
from support import make_data

TIGHT = {"tol": 1e-12, "max_iter": 10_000}


def compare(*arguments, **options):
    return logitlab.compare(*arguments, backends="numpy", **options)


def customers(classes=2):
    X, y = make_data(300, 3, classes)
    plan = np.array(["basic", "plus", "team"])[np.digitize(X[:, 2], [-0.5, 0.7])]
    frame = pd.DataFrame({"age": 40 + 9 * X[:, 0], "fee": 70 + 30 * X[:, 1], "plan": plan})
    return frame, np.array(["stay", "10", "9"])[y]


def pipeline(sparse=False, **settings):
    columns = make_column_transformer(
        (StandardScaler(), ["age", "fee"]),
        (OneHotEncoder(), ["plan"]),
        sparse_threshold=float(sparse),
    )
    return make_pipeline(columns, LogisticRegression(**settings))


@pytest.mark.parametrize(
    ("classes", "settings"),
    [
        (2, {"C": 0.3, "class_weight": "balanced"}),
        (2, {"class_weight": {"stay": 3}, "sparse": True}),
        (2, {"C": 0.1, "l1_ratio": 0.5, "solver": "saga", "fit_intercept": False}),
        (3, {"C": 2}),
    ],
)
def test_the_pipeline_states_the_problem(classes, settings):
    (X, y), model = customers(classes), pipeline(**settings, **TIGHT)
    result = compare(model, X, y)
    X_train, X_test, y_train, _ = train_test_split(X, y, test_size=0.2, random_state=0, stratify=y)
    oracle = clone(model).fit(X_train, y_train)
    assert list(result.runs) == ["yours", "numpy", "reference"]
    assert result.agree, result
    assert result.data.features == tuple(oracle[:-1].get_feature_names_out())
    order = [list(oracle.classes_).index(label) for label in result.data.class_values]
    found = result.predict(X_test).probabilities
    np.testing.assert_allclose(found, oracle.predict_proba(X_test)[:, order], atol=1e-6)
    assert not hasattr(model[-1], "coef_")


def test_a_fitted_model_is_judged_as_it_is():
    X, y = make_data()
    model = make_pipeline(StandardScaler(), LogisticRegression(tol=1e-2)).fit(X, y)
    result = compare(model, X, y)
    own = result.runs["yours"]
    np.testing.assert_array_equal(own.coef, model[-1].coef_)
    assert (result.data.rows_train, own.causes[0].code) == (200, "loose_tolerance")
    assert "tol=0.01" in repr(result)
    assert compare(model, X, y, test_size=0.25).data.rows_train == 150


@pytest.mark.parametrize(
    ("settings", "verdict", "code"),
    [
        ({"solver": "liblinear", "C": 0.1}, "wrong_objective", "intercept_penalized"),
        ({"max_iter": 1}, "not_converged", "too_few_steps"),
    ],
)
def test_its_own_row_names_the_setting(settings, verdict, code):
    own = compare(LogisticRegression(**settings), *make_data()).runs["yours"]
    assert (own.verdict, own.causes[0].code) == (verdict, code)


def test_row_weights_reach_both_fits():
    X, y = make_data()
    weights = np.linspace(0.1, 3, len(y))
    result = compare(LogisticRegression(**TIGHT), X, y, sample_weight=weights, test_size=0)
    oracle = LogisticRegression(**TIGHT).fit(X, y, sample_weight=weights)
    assert result.agree
    np.testing.assert_allclose(result.runs["reference"].coef, oracle.coef_, atol=1e-6)


@pytest.mark.parametrize("step", [StandardScaler(), FunctionTransformer(np.log)])
def test_raw_columns_are_not_taken_for_transformed_ones(step, tmp_path):
    X, y = customers()
    X = X[["age", "fee"]].abs()
    result = compare(make_pipeline(step, LogisticRegression()), X, y)
    with pytest.raises(logitlab.InputError):
        logitlab.load(result.save(tmp_path / "run")).predict(X)
    with pytest.raises(ValueError, match="feature names"):
        result.runs["reference"].to_sklearn().predict(X)


def test_refusals():
    X, y = customers()
    for arguments, options, words in [
        ((RidgeClassifier(), X, y), {}, "not RidgeClassifier"),
        ((pipeline(), X), {}, r"compare\(model, X, y\)"),
        ((pipeline(), X, y), {"C": 1.0}, "leave out C="),
        ((pipeline(), X, y[:-1]), {}, "299"),
        ((pipeline(), X.drop(columns="fee"), y), {}, "cannot take these rows"),
        ((pipeline().fit(X, y), X, y == "stay"), {}, "fitted on 5 features and the classes"),
    ]:
        with pytest.raises(logitlab.InputError, match=words):
            compare(*arguments, **options)


@pytest.mark.parametrize("fitted", [False, True])
def test_the_last_step_before_the_model_may_learn_nothing(fitted):
    class Squash(TransformerMixin, BaseEstimator):
        def fit(self, X, y=None):
            return self

        def transform(self, X):
            return np.tanh(X)

    X, y = make_data()
    model = make_pipeline(Squash(), LogisticRegression(tol=1e-12))
    given = model.fit(X, y) if fitted else model
    result = logitlab.compare(given, X, y, test_size=0, backends="reference")
    assert result.runs["yours"].verdict == "optimal"
    expected = model.fit(X, y).predict_proba(X)
    np.testing.assert_allclose(result.predict(X).probabilities, expected, atol=1e-6)
