import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

import logitlab
from logitlab.experiments.cv.coverage import Scenario, coverage
from logitlab.experiments.cv.intervals import Overlap, holm


def test_a_difference_has_the_corrected_t_interval():
    gaps = np.random.default_rng(0).normal(0.02, 0.03, 25)
    estimate, p = Overlap(120, 30).difference(gaps.tolist())
    t = stats.t(24, gaps.mean(), np.sqrt((1 / 25 + 30 / 120) * gaps.var(ddof=1)))
    assert (estimate.low, estimate.high) == pytest.approx(t.interval(0.95))
    assert p == pytest.approx(2 * t.cdf(0))


def test_more_splits_of_the_same_rows_do_not_close_the_interval():
    estimate = Overlap(120, 30).metric("accuracy", [0.7, 0.9] * 5000)
    assert estimate.high - estimate.low > 0.19


def test_perfect_scores_leave_the_doubt_of_the_rows_tested():
    estimate = Overlap(120, 30).metric("accuracy", [1.0] * 30)
    wilson = stats.binomtest(150, 150).proportion_ci(method="wilson")
    assert (estimate.low, estimate.high) == pytest.approx(wilson)


def test_stratifying_does_not_hide_that_class_shares_vary():
    # Every split calls every row the common class, and so scores exactly 0.9.
    X, y = np.random.default_rng(0).normal(size=(400, 2)), np.arange(400) < 40
    result = logitlab.cv(X, y, C=1e-6, repeats=5, backends="reference")
    accuracy = result.runs["reference"].metrics["accuracy"]
    assert accuracy.std == pytest.approx(0, abs=1e-12)
    assert accuracy.std_error == pytest.approx(np.sqrt(0.9 * 0.1 / 400))


def test_holm_matches_statsmodels():
    p = np.random.default_rng(0).random(12) ** 4
    assert holm(p.tolist()) == pytest.approx(multipletests(p, method="holm")[1])


def test_intervals_hold_the_truth_where_uncorrected_ones_do_not():
    scenario = Scenario(200, 2, 2, 1.5, {"repeats": 15}, rarest=0.15)
    held = coverage(scenario, 60)
    assert held.pop("uncorrected") < 0.7
    assert min(held.values()) >= 0.88  # 2.5 standard errors under 95%
