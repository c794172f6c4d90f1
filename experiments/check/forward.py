"""The probabilities that a port really gives: it is run, not read."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from ...core import losses
from ...core.arrays import Matrix

Forward: TypeAlias = Callable[[Matrix], Any]
PIECE_CELLS = 10_000_000
FAR = 1e4


def forward_of(model: Any) -> Forward | None:
    """None for plain weights, and for scikit-learn's own models, whose weights say everything."""
    if hasattr(model, "named_parameters"):
        return partial(_through_torch, model)
    if hasattr(model, "trainable_variables"):
        return partial(model, training=False)
    if type(model).__module__.startswith(("sklearn.", "logitlab.")):
        return None
    return getattr(model, "predict_proba", model if callable(model) else None)


def probabilities(forward: Forward, X: Any) -> list[Matrix]:
    """One table; or two, for a constant output, which may be a logit or a probability."""
    n, d = X.shape
    # In two pieces at least, which exposes a scaler that is fitted afresh to each batch.
    size = max(min(-(-n // 2), PIECE_CELLS // d), 1)
    pieces = (X[at : at + size] for at in range(0, n, size))
    output = np.vstack([_output(forward, piece) for piece in pieces])
    binary = output.shape[1] == 1
    with np.errstate(all="ignore"):
        of_logits = losses.class_probabilities("binary" if binary else "multinomial", output)
        as_given = np.hstack([1 - output, output]) if binary else output / output.sum(1)[:, None]
        seen = output if _leaves_0_to_1(output) else np.vstack([output, _far_out(forward, X)])
    if _leaves_0_to_1(seen):
        return [of_logits]
    return [as_given, of_logits] if (seen == seen[0]).all() else [as_given]


@contextmanager
def evaluating(model: Any) -> Iterator[None]:
    """A torch module without dropout or batch statistics, and then as it was."""
    modes = [(module, module.training) for module in model.modules()]
    try:
        for module, _ in modes:
            module.training = False
        yield
    finally:
        for module, mode in modes:
            module.training = mode


def _through_torch(model: Any, X: Matrix) -> Any:
    torch = sys.modules["torch"]
    held = [t for t in (*model.parameters(), *model.buffers()) if t.is_floating_point()]
    with evaluating(model), torch.no_grad():
        return model(torch.tensor(X).to(held[0] if held else torch.float32))


def _output(forward: Forward, X: Any) -> Matrix:
    output = forward(X.toarray() if hasattr(X, "toarray") else np.array(X))
    if hasattr(output, "detach"):
        output = output.detach().double().cpu()
    return np.asarray(output, dtype=np.float64).reshape(X.shape[0], -1)


def _leaves_0_to_1(output: Matrix) -> bool:
    return bool(((output < 0) | (output > 1 + 1e-6)).any())


def _far_out(forward: Forward, X: Any) -> Matrix:
    """A few logits may happen to lie between 0 and 1, but not on rows far from the data."""
    rows = FAR * np.random.default_rng(0).normal(size=(4, X.shape[1]))
    try:
        return _output(forward, np.vstack([rows, -rows]))
    except Exception:  # it takes only rows like the data's, such as codes of categories
        return _output(forward, X[:2])
