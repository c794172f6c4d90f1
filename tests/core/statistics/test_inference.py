import json
import math

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import sparse as sp
from scipy import stats

from logitlab.core.options import ObjectiveOptions
from logitlab.core.posing import pose
from logitlab.core.rows import Rows, Sparse
from logitlab.core.serial import decode
from logitlab.core.solver import solve
from logitlab.core.statistics.findings import examine
from logitlab.core.statistics.inference import (
    Inference,
    chi_squared_tail,
    infer,
    why_no_inference,
)
from support import make_data


def prepared(X, y, weights=None, names=None, **options):
    names = names or [f"x{j}" for j in range(X.shape[1])]
    classes = list("abcd")[: y.max() + 1]
    posed = pose(Rows(X, y, weights), classes, ObjectiveOptions(**{"C": math.inf} | options))
    return posed, names, classes, examine(posed.problem, names, classes, names)


def inferred(X, y, weights=None, names=None, **options):
    posed, *rest = prepared(X, y, weights, names, **options)
    return infer(posed, solve(posed.problem).theta, *rest)


def column(table, key):
    return np.array([term[key] for term in table.values()], dtype=float)


def close(actual, expected, rtol=1e-8):
    np.testing.assert_allclose(actual, expected, rtol=rtol)


def oracle(model, X, y):
    return model(y, np.c_[np.ones(len(y)), X]).fit(disp=0, tol=1e-13)


def check_measures_of_fit(ours, theirs):
    close(
        [ours.log_likelihood, ours.aic, ours.bic, ours.df_model, ours.df_residual, ours.n],
        [theirs.llf, theirs.aic, theirs.bic, theirs.df_model, theirs.df_resid, theirs.nobs],
    )
    # statsmodels finds its null model by an iteration that stops early.
    close([ours.null_log_likelihood, ours.pseudo_r2], [theirs.llnull, theirs.prsquared], 1e-6)
    close(ours.lr_p, stats.chi2.sf(ours.null_deviance - ours.deviance, theirs.df_model))


@pytest.mark.parametrize("form", ["standardised", "raw", "sparse"])
def test_two_classes_match_statsmodels(form):
    X, y = make_data(density=0.6)
    X = X * [1, 100, 0.01, 1] + [0, 50, 0, 0]
    features = Sparse(sp.csr_array(X), np.zeros(4)) if form == "sparse" else X
    ours, theirs = inferred(features, y, standardize=form != "raw"), oracle(sm.Logit, X, y)
    low, high = theirs.conf_int().T
    expected = {
        "coef": theirs.params,
        "std_error": theirs.bse,
        "z": theirs.tvalues,
        "p": theirs.pvalues,
        "ci_low": low,
        "ci_high": high,
        "odds_ratio": np.exp(theirs.params),
        "odds_ratio_low": np.exp(low),
        "odds_ratio_high": np.exp(high),
        "odds_ratio_per_sd": np.exp(theirs.params * np.r_[np.nan, X.std(axis=0)]),
    }
    for key, values in expected.items():
        close(column(ours.table, key), values, 1e-7)
    close(ours.std_error["intercept"] + ours.std_error["coef"][0], theirs.bse)
    check_measures_of_fit(ours, theirs)


def test_several_classes_match_statsmodels_in_both_forms():
    X, y = make_data(400, 3, classes=4)
    ours, theirs = inferred(X + 5, y), oracle(sm.MNLogit, X + 5, y)
    assert (ours.baseline, list(ours.table)) == ("a", ["b", "c", "d"])
    for index, table in enumerate(ours.table.values()):
        close(column(table, "coef"), theirs.params[:, index])
        close(column(table, "std_error"), theirs.bse[:, index])
    centring = np.kron((np.eye(4) - 1 / 4)[:, 1:], np.eye(4))
    expected = np.sqrt(np.diag(centring @ theirs.cov_params() @ centring.T)).reshape(4, 4)
    close(np.c_[ours.std_error["intercept"], ours.std_error["coef"]], expected)
    check_measures_of_fit(ours, theirs)


def test_one_vs_rest_is_a_table_for_each_class():
    X, y = make_data(classes=3)
    ours = inferred(X, y, multiclass="ovr")
    assert (ours.baseline, ours.lr_p, list(ours.table)) == (None, None, ["a", "b", "c"])
    for label, table in enumerate(ours.table.values()):
        close(column(table, "std_error"), oracle(sm.Logit, X, 1 * (y == label)).bse)


def test_without_an_intercept():
    X, y = make_data()
    ours = inferred(X + 1, y, intercept=False)
    close(column(ours.table, "std_error"), sm.Logit(y, X + 1).fit(disp=0).bse)
    assert (ours.df_model, ours.std_error["intercept"]) == (4, [None])
    close(ours.null_deviance, 2 * len(y) * math.log(2))


def test_the_intercept_alone():
    ours = inferred(np.zeros((40, 0)), 1 * (np.arange(40) < 10))
    close(column(ours.table, "std_error"), [math.sqrt(1 / 10 + 1 / 30)])
    assert (ours.df_model, ours.lr_p) == (0, None)


def test_weights_are_repeated_rows():
    X, y = make_data()
    counts = np.arange(len(y)) % 4
    ours, theirs = (
        inferred(X, y, 1.0 * counts),
        oracle(sm.Logit, X.repeat(counts, 0), y.repeat(counts)),
    )
    close(column(ours.table, "std_error"), theirs.bse)
    check_measures_of_fit(ours, theirs)


@pytest.mark.parametrize("sparse", [False, True])
def test_several_classes_with_weights_and_collinearity(sparse):
    X, y = make_data(400, 3, classes=3, density=0.6)
    counts, wider = np.arange(len(y)) % 4, np.c_[X, X[:, 0] - 2 * X[:, 1]]
    ours = inferred(Sparse(sp.csr_array(wider), np.zeros(4)) if sparse else wider, y, 1.0 * counts)
    theirs = oracle(sm.MNLogit, X.repeat(counts, 0), y.repeat(counts))
    for table, errors in zip(ours.table.values(), theirs.bse.T, strict=True):
        close(column(table, "std_error"), [errors[0], np.nan, np.nan, errors[3], np.nan])
    check_measures_of_fit(ours, theirs)


@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize("offset", [0, 32])
def test_identified_terms_survive_collinearity(offset, standardize):
    X, y = make_data()
    X += 3
    ours = inferred(np.c_[X, 1.8 * X[:, 0] + offset], y, standardize=standardize)
    theirs = oracle(sm.Logit, X, y)
    known = np.array([not offset, False, True, True, True, False])
    close(column(ours.table, "coef"), np.where(known, np.r_[theirs.params, 0], np.nan))
    close(column(ours.table, "std_error"), np.where(known, np.r_[theirs.bse, 0], np.nan))
    check_measures_of_fit(ours, theirs)


@pytest.mark.parametrize("standardize", [True, False])
def test_errors_keep_their_digits_on_a_raw_polynomial_and_extreme_units(standardize):
    rng = np.random.default_rng(0)
    t, u = rng.integers(-15, 16, 600).astype(float), rng.normal(size=(600, 2))
    y = (t / 10 + u[:, 0] + rng.logistic(size=600) > 0).astype(np.intp)
    theirs = oracle(sm.Logit, np.c_[t, t**2, t**3, u], y)
    # The same model in powers of the year t + 2000: its weights are a known map of these.
    to_years = np.diag([1, 1, 1, 1, 1e12, 1e-12])
    for i, j in zip(*np.triu_indices(4), strict=True):
        to_years[i, j] = math.comb(j, i) * (-2000.0) ** (j - i)
    X = np.c_[(t[:, None] + 2000) ** [1, 2, 3], u * [1e-12, 1e12]]
    posed, *rest = prepared(X, y, standardize=standardize)
    theta = posed.scaling.from_file_units(np.roll(to_years @ theirs.params, -1)[:, None])
    expected = np.sqrt(np.diag(to_years @ theirs.cov_params() @ to_years.T))
    close(column(infer(posed, theta, *rest).table, "std_error"), expected, 1e-7)


@pytest.mark.parametrize(
    ("options", "separable", "word"),
    [
        ({"C": 1}, False, "penalty"),
        ({"class_weight": "balanced"}, False, "class"),
        ({}, True, "sep"),
    ],
)
def test_none_where_errors_do_not_hold(options, separable, word):
    X, y = make_data()
    posed, names, classes, examination = prepared(
        X, 1 * (X[:, 0] > 0) if separable else y, **options
    )
    assert infer(posed, posed.problem.zeros(), names, classes, examination) is None
    assert word in why_no_inference(posed, examination)


def test_json_is_strict_and_keeps_a_feature_named_intercept():
    X, y = make_data(d=2)
    ours = inferred(X * [1e-9, -1e-9], y, names=["intercept", "b"])
    assert list(ours.table) == ["intercept", "`intercept`", "b"]
    assert None in [ours.table[name]["odds_ratio_high"] for name in ("`intercept`", "b")]
    assert decode(Inference, json.loads(json.dumps(ours.to_json(), allow_nan=False))) == ours


@pytest.mark.parametrize("df", [1, 2, 3, 10, 77, 4000])
def test_chi_squared_tail(df):
    points = [0, 1e-9, df / 2, df, df + 30, df + 900]
    close([chi_squared_tail(x, df) for x in points], stats.chi2.sf(points, df), 1e-10)
