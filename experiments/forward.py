"""The probabilities that a model really gives: it is run, not read."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from functools import partial
from typing import Any, Literal, TypeAlias

import numpy as np

from ..core import losses
from ..core.arrays import Matrix, Theta
from ..core.problem import Link

Forward: TypeAlias = Callable[[Any], Any]
PIECE_CELLS = 10_000_000
FAR = 1e4
# Probabilities this near are those of one function, in float32 or on a GPU.
SAME_PROBABILITY = 1e-3


def libraries_of(model: Any) -> set[str]:
    return {kind.__module__.partition(".")[0] for kind in type(model).__mro__}


def framework_of(model: Any) -> Literal["keras", "torch"] | None:
    """Keras comes first, because on its torch backend a layer is a torch module too."""
    libraries = libraries_of(model)
    if libraries & {"keras", "tf_keras"} and hasattr(model, "get_weights"):
        return "keras"
    return "torch" if "torch" in libraries and hasattr(model, "state_dict") else None


def forward_of(model: Any) -> Forward | None:
    """None for plain weights."""
    match framework_of(model):
        case "torch":
            return partial(_through_torch, model)
        case "keras":
            return partial(model, training=False)
    return getattr(model, "predict_proba", model if callable(model) else None)


def probabilities(forward: Forward, X: Any) -> list[Matrix]:
    """One table; or two, for a constant output, which may be a logit or a probability."""
    n, d = X.shape
    # In two pieces at least, which exposes a scaler that is fitted afresh to each batch.
    size = max(min(-(-n // 2), PIECE_CELLS // d), 1)
    rows = getattr(X, "iloc", X)
    output = np.vstack([output_of(forward, rows[at : at + size]) for at in range(0, n, size)])
    binary = output.shape[1] == 1
    with np.errstate(all="ignore"):
        of_logits = losses.class_probabilities("binary" if binary else "multinomial", output)
        as_given = np.hstack([1 - output, output]) if binary else output / output.sum(1)[:, None]
        seen = output if _leaves_0_to_1(output) else np.vstack([output, *_far_out(forward, d)])
    if _leaves_0_to_1(seen):
        return [of_logits]
    return [as_given, of_logits] if (seen == seen[0]).all() else [as_given]


def link_between(scores: Matrix, tables: list[Matrix]) -> Link | None:
    """The link that turns the scores into one of these tables of probabilities."""
    links: list[Link] = ["binary"] if scores.shape[1] == 1 else ["multinomial", "ovr"]
    for link in links:
        wanted = losses.class_probabilities(link, scores)
        for table in tables:
            if table.shape == wanted.shape and np.abs(table - wanted).max() < SAME_PROBABILITY:
                return link
    return None


def link_of(forward: Forward, theta: Theta) -> Link | None:
    """None unless it applies these weights to its rows as they are, and then a link."""
    W, b = theta[:-1], theta[-1]
    # Rows around the classes' boundary, where no probability has gone flat.
    sizes = np.where(W.any(axis=1), np.abs(W).max(axis=1), 1)
    middle = np.linalg.lstsq(W.T / sizes, -b, rcond=1e-3)[0]
    X = (middle + np.random.default_rng(0).normal(size=(16, len(W))) / len(W) ** 0.5) / sizes
    return link_between(losses.scores(X, theta), probabilities(forward, X))


def output_of(forward: Forward, X: Any) -> Matrix:
    output = forward(X.toarray() if hasattr(X, "toarray") else copy(X))
    if hasattr(output, "detach"):
        output = output.detach().cpu().double()
    return np.asarray(output, dtype=np.float64).reshape(X.shape[0], -1)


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


def _leaves_0_to_1(output: Matrix) -> bool:
    return bool(((output < 0) | (output > 1 + 1e-6)).any())


def _far_out(forward: Forward, d: int) -> list[Matrix]:
    """A few logits may happen to lie between 0 and 1, but not on rows far from the data."""
    rows = FAR * np.random.default_rng(0).normal(size=(4, d))
    try:
        return [output_of(forward, np.vstack([rows, -rows]))]
    except Exception:  # it takes only rows like the data's, such as codes of categories
        return []
