"""Changes to the data that must not change the model."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import logitlab
from support import make_data

quick = settings(max_examples=4, derandomize=True, deadline=None, database=None)
seeds = st.integers(0, 10_000)
pytestmark = pytest.mark.parametrize(
    "backend", ["numpy", "torch", "tensorflow", "sklearn", "reference"]
)


def weights(backend, X, y, **options):
    run = logitlab.compare(X, y, backends=backend, test_size=0, **options).runs[backend]
    assert run.verdict == "optimal"
    return np.vstack([run.coef.T, run.intercept])


def assert_same(first, second):
    assert np.abs(first - second).max() < 2e-5 * np.abs(second).max()


@quick
@given(seed=seeds, class_weight=st.sampled_from([None, "balanced"]))
def test_integer_weights_equal_repeated_rows(backend, seed, class_weight):
    X, y = make_data(90, 3, seed=seed)
    counts = np.random.default_rng(seed).permutation(np.arange(90) % 4)
    weighted = weights(backend, X, y, sample_weight=counts, class_weight=class_weight)
    repeated = weights(backend, X.repeat(counts, 0), y.repeat(counts), class_weight=class_weight)
    assert_same(weighted, repeated)


@quick
@given(seed=seeds)
def test_row_order_changes_nothing(backend, seed):
    X, y = make_data(90, 3, classes=3, seed=seed)
    order = np.argsort(y)
    assert_same(weights(backend, X[order], y[order]), weights(backend, X, y))


@quick
@given(seed=seeds, powers=st.lists(st.integers(-9, 9), min_size=3, max_size=3))
def test_units_change_only_the_units_of_the_weights(backend, seed, powers):
    X, y = make_data(90, 3, seed=seed)
    units = 10.0 ** np.array(powers)
    theta = weights(backend, (X + 50) * units, y) * np.append(units, 1)[:, None]
    theta[-1] += 50 * theta[:-1].sum(axis=0)
    assert_same(theta, weights(backend, X, y))


@quick
@given(seed=seeds, l1_ratio=st.sampled_from([0.0, 0.5]))
def test_swapping_the_classes_flips_the_signs(backend, seed, l1_ratio):
    X, y = make_data(90, 3, seed=seed)
    swapped = weights(backend, X, 1 - y, l1_ratio=l1_ratio)
    assert_same(-swapped, weights(backend, X, y, l1_ratio=l1_ratio))
