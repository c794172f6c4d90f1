from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn.metrics import log_loss

from logitlab.core import losses
from logitlab.core.objective import gradient, gram, loss_hessian, objective, stationarity
from logitlab.core.rows import Rows
from support import make_problem

LINKS = [{"classes": 2}, {"classes": 3}, {"classes": 3, "multiclass": "ovr"}]


@pytest.fixture(params=LINKS, ids=["binary", "multinomial", "ovr"])
def link(request):
    return request.param


@pytest.fixture(params=[False, True], ids=["dense", "sparse and weighted"])
def problem(request, link):
    return make_problem(n=60, sparse=request.param, weighted=request.param, C=0.3, **link)


def somewhere(problem):
    return np.random.default_rng(0).normal(size=problem.zeros().shape)


def differences(function, theta, h=1e-5):
    moves = h * np.eye(theta.size).reshape(-1, *theta.shape)
    return np.array([(function(theta + move) - function(theta - move)) / (2 * h) for move in moves])


@pytest.mark.parametrize("classes", [2, 4])
def test_the_objective_is_the_weighted_log_loss_plus_the_penalty(classes):
    problem = make_problem(classes=classes, weighted=True, C=0.5, l1_ratio=0.3)
    theta, s = somewhere(problem), problem.rows.weights
    z, W = problem.X @ theta[:-1] + theta[-1], theta[:-1]
    loss = log_loss(problem.y, expit(z) if classes == 2 else softmax(z, axis=1), sample_weight=s)
    penalty = (0.35 * (W**2).sum() + 0.3 * np.abs(W).sum()) / (0.5 * s.sum())
    assert objective(problem, theta) == pytest.approx(loss + penalty, rel=1e-13)


def test_the_gradient_matches_finite_differences(problem):
    theta = somewhere(problem)
    expected = differences(lambda at: objective(problem, at), theta)
    np.testing.assert_allclose(gradient(problem, theta).ravel(), expected, atol=1e-9)


def test_the_hessian_matches_finite_differences(problem):
    theta, unpenalised = somewhere(problem), replace(problem, C=np.inf)
    expected = differences(lambda at: gradient(unpenalised, at).ravel(), theta)
    np.testing.assert_allclose(loss_hessian(problem, theta), expected, atol=1e-9)


def test_stationarity_is_the_slope_of_the_l1_term_off_zero_and_its_excess_at_zero():
    problem = make_problem(d=8, C=0.1, l1_ratio=1.0)
    theta = somewhere(problem)
    expected = differences(lambda at: objective(problem, at), theta)
    np.testing.assert_allclose(stationarity(problem, theta).ravel(), expected, atol=1e-9)
    smooth = gradient(problem, problem.zeros())[:-1]
    excess = np.sign(smooth) * np.maximum(np.abs(smooth) - problem.l1, 0)
    assert 0 < np.count_nonzero(excess) < 8
    np.testing.assert_allclose(stationarity(problem, problem.zeros())[:-1], excess, atol=1e-16)


def test_two_classes_are_a_softmax_with_one_score_held_at_zero():
    z, y = np.linspace(-30, 30, 13)[:, None], np.arange(13) % 2
    loss, residuals = losses.losses_and_residuals("binary", z, y)
    both = losses.losses_and_residuals("multinomial", np.hstack([0 * z, z]), y)
    np.testing.assert_allclose(loss, both[0], rtol=1e-14)
    np.testing.assert_allclose(residuals, both[1][:, 1:], rtol=1e-14)


@pytest.mark.parametrize("link", ["binary", "multinomial"])
def test_extreme_scores_keep_their_digits(link):
    z = np.array([[100.0], [-1e6]]) if link == "binary" else np.array([[0, 100.0], [0, -1e6]])
    y = np.array([1, 1])
    loss, residuals = losses.losses_and_residuals(link, z, y)
    np.testing.assert_allclose(loss, [np.exp(-100), 1e6], rtol=1e-14)
    np.testing.assert_allclose(losses.row_losses(link, z, y), loss, rtol=1e-14)
    np.testing.assert_allclose(residuals[:, -1], [-np.exp(-100), -1], rtol=1e-14)


def test_a_sum_over_many_blocks_is_the_sum_over_all_rows():
    rng = np.random.default_rng(0)
    rows = Rows(rng.normal(size=(30_001, 20)), np.zeros(30_001, int), rng.random(30_001))
    design = np.column_stack([rows.X, np.ones(30_001)])
    assert len(list(rows.blocks())) > 2
    np.testing.assert_allclose(rows.sum(gram), design.T * rows.weights @ design, atol=1e-9)
