import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_iris, load_wine
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from logitlab import InputError, LogitClassifier
from support import make_data

BACKENDS = ["reference", "numpy", "torch", "tensorflow", "sklearn"]


def peer(**options):
    return LogisticRegression(solver="newton-cholesky", tol=1e-13, **options)


@pytest.mark.parametrize(
    "model",
    [
        LogitClassifier(),
        LogitClassifier(standardize=False),
        LogitClassifier("numpy", max_steps=5000),
    ],
    ids=repr,
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_it_passes_the_checks_of_scikit_learn(model):
    results = check_estimator(model, on_skip=None, on_fail=None)
    failed = [(row["check_name"], row["exception"]) for row in results if row["status"] == "failed"]
    assert not failed
    assert len(results) > 50


@pytest.mark.parametrize("backend", BACKENDS)
def test_every_backend_gives_the_probabilities_of_a_scaled_pipeline(backend):
    X, y = load_wine(return_X_y=True)
    model = LogitClassifier(backend, C=0.1).fit(X, y)
    expected = make_pipeline(StandardScaler(), peer(C=0.1)).fit(X, y)
    np.testing.assert_allclose(model.predict_proba(X), expected.predict_proba(X), atol=1e-4)
    np.testing.assert_allclose(model.coef_ * X.std(axis=0), expected[-1].coef_, atol=1e-4)


@pytest.mark.parametrize("backend", ["reference", "numpy"])
def test_a_grid_search_over_a_pipeline_scores_as_with_scikit_learn(backend):
    X, y = load_iris(return_X_y=True)

    def scores(model):
        pipeline = make_pipeline(StandardScaler(), model)
        grid = {f"{pipeline.steps[-1][0]}__C": [0.01, 1]}
        search = GridSearchCV(pipeline, grid, cv=3, scoring="neg_log_loss", error_score="raise")
        return search.fit(X, y).cv_results_["mean_test_score"]

    ours = scores(LogitClassifier(backend, standardize=False))
    np.testing.assert_allclose(ours, scores(peer()), rtol=1e-4)


@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, sparse.csc_matrix, pd.DataFrame])
def test_weights_and_class_weights_mean_what_they_do_in_scikit_learn(form):
    X, y = make_data(classes=3)
    weights, options = np.arange(200) % 4, {"C": 0.3, "class_weight": "balanced"}
    model = LogitClassifier(standardize=False, **options).fit(form(X), y, weights)
    expected = peer(**options).fit(X, y, weights)
    np.testing.assert_allclose(model.coef_, expected.coef_, atol=1e-6)
    np.testing.assert_allclose(model.intercept_, expected.intercept_, atol=1e-6)


@pytest.mark.parametrize(
    "classes",
    [[False, True], [-1, 1], [1.0, 2.0], np.uint8([3, 7, 60]), [-5, 0, 1000], ["no", "yes"]],
    ids=str,
)
def test_labels_come_back_as_they_were_given(classes):
    X, y = make_data(classes=len(classes))
    classes = np.asarray(classes)
    model, plain = (LogitClassifier(standardize=False).fit(X, own) for own in (classes[y], y))
    np.testing.assert_array_equal(model.classes_, classes, strict=True)
    np.testing.assert_array_equal(model.predict(X), classes[plain.predict(X)], strict=True)


def test_a_fit_on_an_array_forgets_the_names_of_an_earlier_frame():
    X, y = make_data()
    model = LogitClassifier(standardize=False).fit(pd.DataFrame(X, columns=list("abcd")), y)
    assert not hasattr(model.fit(X[:, :2], y), "feature_names_in_")
    assert model.n_features_in_ == 2


def test_a_nan_is_refused_even_in_a_row_of_no_weight():
    X, y = make_data()
    X[0, 0] = np.nan
    with pytest.raises(InputError, match="NaN"):
        LogitClassifier(standardize=False).fit(X, y, np.arange(200))


def test_it_warns_where_there_is_no_optimum_or_it_was_not_reached():
    X, y = load_iris(return_X_y=True)
    with pytest.warns(ConvergenceWarning, match="separable"):
        LogitClassifier(C=np.inf).fit(X, y)
    with pytest.warns(ConvergenceWarning, match="steps"):
        LogitClassifier("numpy", steps=3).fit(X, y)


@pytest.mark.parametrize("options", [{"C": 0}, {"backend": "nothing"}, {"multiclass": "both"}])
def test_a_bad_option_is_refused(options):
    with pytest.raises(InputError):
        LogitClassifier(**options).fit(*make_data())
