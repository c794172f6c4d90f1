"""A torch module or a Keras model with its loss, as a function from weights to a gradient."""

import inspect
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from ...core.arrays import Matrix, Theta
from ...core.errors import InputError
from ..forward import evaluating, framework_of


class Module(ABC):
    """It works on the user's own model, not a copy, because their loss may refer to it."""

    variables: list[Any]
    """The weights, then the bias if there is one."""
    decays: list[float]
    """The L2 strength that the optimizer adds for each."""
    turned = False
    """Whether each output has a row of weights."""
    decoupled: str | None = None
    """An optimizer whose weight decay is no penalty at all."""
    misreads_scores = False
    """Whether raw scores were seen to reach a loss that takes probabilities, and does not raise."""
    notes: tuple[str, ...] = ()

    @staticmethod
    def of(model: Any, loss: Any, optimizer: Any, n_features: int) -> "Module":
        if framework_of(model) == "keras":
            return _Keras(model, loss, optimizer, n_features)
        if framework_of(model) == "torch":
            return _Torch(model, loss, optimizer, n_features)
        raise InputError(f"Give a torch module or a Keras model, not {type(model).__name__}.")

    def _take(self, variables: Sequence[Any], d: int) -> None:
        self.variables = sorted(variables, key=lambda v: (d not in v.shape, -len(v.shape)))
        shapes = [tuple(variable.shape) for variable in self.variables]
        sizes = [int(np.prod(shape)) for shape in shapes]
        if not shapes or d not in shapes[0] or sizes[1:] not in ([], [sizes[0] // d]):
            raise InputError(
                f"For {d} features the model must be one linear layer, but its weights have shapes "
                f"{', '.join(map(str, shapes)) or 'none: build it first'}."
            )
        self.outputs = sizes[0] // d
        self.turned = shapes[0][-1] == d if self.turned else shapes[0][0] != d

    def evaluate(self, theta: Theta, X: Matrix, y: Any) -> tuple[float, Theta]:
        """The loss and its gradient, without the optimizer's decay. Call it inside `borrowed`."""
        parts = (theta[:-1].T if self.turned else theta[:-1], theta[-1])
        values = [p.reshape(v.shape) for p, v in zip(parts, self.variables, strict=False)]
        loss, slopes = self._evaluate(values, X, y)
        W, *b = (
            0 * value if slope is None else slope
            for slope, value in zip(slopes, values, strict=True)
        )
        W = W.reshape(parts[0].shape)
        return loss, np.vstack([W.T if self.turned else W, np.ravel(b) if b else 0 * theta[-1]])

    @abstractmethod
    def _evaluate(self, values: list[Matrix], X: Matrix, y: Any) -> tuple[float, list[Any]]:
        """A variable that is not trained has a gradient of None."""

    @abstractmethod
    def borrowed(self) -> Any:
        """A context after which the model is as it was."""


class _Torch(Module):
    turned = True

    def __init__(self, model: Any, loss: Any, optimizer: Any, n_features: int) -> None:
        if isinstance(loss, type) or not callable(loss):
            raise InputError("Give the loss as a function, such as nn.BCEWithLogitsLoss().")
        self.model, self.loss = model, loss
        self._take(list(model.parameters()), n_features)
        everything = [{"params": self.variables}]
        groups = optimizer.param_groups if optimizer else everything
        group_of = {id(p): group for group in groups for p in group["params"]}
        if not any(id(v) in group_of for v in self.variables):
            raise InputError("The optimizer holds none of this model's parameters.")
        self.trained = [v for v in self.variables if v.requires_grad and id(v) in group_of]
        own: list[Any] = [
            group_of.get(id(v), {}) if v.requires_grad else {} for v in self.variables
        ]
        self.decays = [float(group.get("weight_decay", 0)) for group in own]
        self.signs = [-1 if group.get("maximize") else 1 for group in own]
        always_decoupled = isinstance(optimizer, sys.modules["torch"].optim.Adafactor)
        for at, group in enumerate(own):
            if self.decays[at] and (group.get("decoupled_weight_decay") or always_decoupled):
                self.decays[at], self.decoupled = 0.0, type(optimizer).__name__

    @contextmanager
    def borrowed(self) -> Iterator[None]:
        data = [variable.data for variable in self.variables]
        try:
            with evaluating(self.model):  # dropout is noise, not part of an objective
                yield
        finally:
            for variable, own in zip(self.variables, data, strict=True):
                variable.data = own

    def _evaluate(self, values: list[Matrix], X: Matrix, y: Any) -> tuple[float, list[Any]]:
        torch, like = sys.modules["torch"], self.variables[0]
        for variable, value in zip(self.variables, values, strict=True):
            variable.data = torch.tensor(value).to(variable)
        rows, labels = torch.tensor(X).to(like), torch.tensor(y, device=like.device)
        with torch.enable_grad():
            loss = self._loss(rows, labels.to(like) if labels.is_floating_point() else labels)
            found = torch.autograd.grad(loss, self.trained, allow_unused=True)
        slopes = dict(zip(map(id, self.trained), found, strict=True))
        listed = [slopes.get(id(variable)) for variable in self.variables]
        return loss.item(), [
            slope if slope is None else sign * slope.cpu().double().numpy()
            for slope, sign in zip(listed, self.signs, strict=True)
        ]

    def _loss(self, X: Any, y: Any) -> Any:
        """loss(output, y), loss(output, y, model) or loss(model, X, y)."""
        parameters = inspect.signature(getattr(self.loss, "forward", self.loss)).parameters
        needed = [name for name, p in parameters.items() if p.default is p.empty]
        if len(needed) != 3:
            return self.loss(self.model(X), y)
        if needed[0] in ("model", "net", "module"):
            return self.loss(self.model, X, y)
        return self.loss(self.model(X), y, self.model)


class _Keras(Module):
    def __init__(self, model: Any, loss: Any, optimizer: Any, n_features: int) -> None:
        keras = sys.modules["keras"]
        if loss is None and getattr(model, "loss", None) is None:
            raise InputError("Give a loss, or compile the model with one.")
        self.model, self.loss = model, keras.losses.get(loss)
        self._take(model.trainable_variables, n_features)
        self._takes_probabilities = _takes_probabilities(model.loss if loss is None else loss)
        if any(variable.constraint for variable in self.variables):
            raise InputError("The model constrains its weights, which no gradient shows.")
        self.decays = [0.0] * len(self.variables)
        optimizer = keras.optimizers.get(optimizer or getattr(model, "optimizer", None))
        if decay := getattr(optimizer, "weight_decay", None):
            # Keras decays apart from the gradient, which is a penalty only under a linear update.
            if isinstance(optimizer, keras.optimizers.SGD):
                strength = decay * (1 - optimizer.momentum)
                spared = optimizer._is_excluded_from_weight_decay
                self.decays = [0.0 if spared(v) else strength for v in self.variables]
            else:
                self.decoupled = type(optimizer).__name__
        if a := float(getattr(self.variables[0].regularizer, "l2", 0)):
            self.notes = (f"Keras's L2({a:.4g}) adds {a:.4g}·|w|², so it is λ = {2 * a:.4g}.",)

    @contextmanager
    def borrowed(self) -> Iterator[None]:
        values = [variable.numpy() for variable in self.variables]
        try:
            yield
        finally:
            self._assign(values)

    def _assign(self, values: list[Matrix]) -> None:
        for variable, value in zip(self.variables, values, strict=True):
            variable.assign(value)

    def _evaluate(self, values: list[Matrix], X: Matrix, y: Any) -> tuple[float, list[Any]]:
        import tensorflow as tf

        self._assign(values)
        dtype = self.variables[0].dtype
        rows = tf.constant(X, dtype)
        with tf.GradientTape() as tape:
            output = self.model(rows, training=False)
            labels = tf.constant(y, output.dtype if y.dtype.kind == "f" else None)
            if self.loss is None:
                loss = self.model.compute_loss(rows, labels, output)
            else:  # as in fit(), a plain function's value for each row is averaged
                terms = [tf.reduce_mean(self.loss(labels, output)), *self.model.losses]
                loss = tf.add_n([tf.cast(tf.reduce_sum(term), dtype) for term in terms])
        self.misreads_scores |= self._takes_probabilities and bool(np.min(output) < 0)
        slopes = tape.gradient(loss, self.variables)
        return float(loss), [s if s is None else s.numpy().astype(np.float64) for s in slopes]


def _takes_probabilities(loss: Any) -> bool:
    """Keras's cross-entropies do unless told otherwise, whether named, functions or objects."""
    (loss, *_) = loss if isinstance(loss, list | tuple) else [loss]
    name = loss if isinstance(loss, str) else getattr(loss, "__name__", type(loss).__name__)
    own = isinstance(loss, str) or loss.__module__.startswith("keras")
    return own and "crossentropy" in name.lower() and not getattr(loss, "from_logits", False)
