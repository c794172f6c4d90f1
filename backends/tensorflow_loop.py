"""The training loop as one TensorFlow function.

The data, the penalty and the step size are its arguments, so it compiles once per shape.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import tensorflow as tf

from ..core.arrays import Indices, Matrix, Theta
from ..core.problem import Problem
from ..core.training import ADAM_BETAS, ADAM_EPSILON, Training

Tensor: TypeAlias = Any


class Data(NamedTuple):
    X: Tensor
    y: Tensor
    row_weights: Tensor | None
    offset: Tensor | None
    """For sparse rows: what to subtract from each."""
    row_starts: Tensor | None
    """For sparse rows: where each begins among the values."""


class Numbers(NamedTuple):
    lr: Tensor
    momentum: Tensor
    l2: Tensor
    l1: Tensor


class Shape(NamedTuple):
    """All that the graph depends on, besides the shapes of its arguments."""

    n_features: int
    n_outputs: int
    intercept: bool
    sparse: bool
    proximal: bool
    optimizer: str
    batches: tuple[int, int] | None
    dtype: str
    device: str

    @classmethod
    def of(cls, problem: Problem, training: Training) -> "Shape":
        batches = (training.longest_leg, training.batch_size) if training.batch_size else None
        model = (problem.n_features, problem.n_outputs, problem.intercept, problem.sparse)
        recipe = (training.optimizer, batches, training.dtype, training.device)
        return cls(*model, problem.l1 > 0, *recipe)


class Loop:
    def __init__(self, shape: Shape) -> None:
        self._shape = shape
        d, k = shape.n_features, shape.n_outputs
        self.capacity = 1 if shape.batches else min(max(2**16 // ((d + 1) * k), 1), 512)
        """How many snapshots one call can bring back."""
        self._W, self._b = (tf.Variable(np.zeros((n, k), shape.dtype)) for n in (d, 1))
        self._trained = [self._W, self._b] if shape.intercept else [self._W]
        count = {"gd": 0, "nesterov": 1, "adam": 2}[shape.optimizer]
        self._slots = [[tf.Variable(weight) for _ in range(count)] for weight in self._trained]
        self._legs = tf.function(self._run_legs, jit_compile=not shape.sparse, autograph=False)

    def start_at(self, theta: Theta) -> None:
        self._W.assign(theta[:-1].astype(self._shape.dtype))
        self._b.assign(theta[-1:].astype(self._shape.dtype))
        for weight, slots in zip(self._trained, self._slots, strict=True):
            for slot in slots:
                slot.assign(weight if self._shape.proximal else tf.zeros_like(weight))

    def run(
        self,
        data: Data,
        numbers: Numbers,
        first: int,
        stops: Sequence[int],
        batches: Sequence[Indices] | None,
    ) -> Matrix:
        """Go on from step `first`, and return the weights at each of `stops`."""
        padded_stops = np.zeros(self.capacity, np.int32)
        padded_stops[: len(stops)] = stops
        padded_batches = np.zeros(self._shape.batches or (0, 0), np.int32)
        if batches:
            padded_batches[: len(batches)] = batches
        counts = np.array([first, len(stops)], np.int32)
        history = self._legs(data, numbers, counts, padded_stops, padded_batches)
        return np.asarray(history.numpy()[: len(stops)])

    def _run_legs(
        self, data: Data, numbers: Numbers, counts: Tensor, stops: Tensor, batches: Tensor
    ) -> Tensor:
        first, n_legs = counts[0], counts[1]

        def step(t: Tensor) -> tuple[Tensor]:
            # Not batches[...]: XLA takes a slice's start for a constant, and compiles for each.
            rows = _batch_of(data, tf.gather(batches, t - first)) if self._shape.batches else data
            with tf.GradientTape() as tape:
                objective = self._objective(rows, numbers.l2)
            gradients = tape.gradient(objective, self._trained)
            for weight, gradient, slots in zip(self._trained, gradients, self._slots, strict=True):
                self._update(weight, gradient, slots, numbers, t + 1)
            return (t + 1,)

        def leg(index: Tensor, t: Tensor, history: Tensor) -> tuple[Tensor, Tensor, Tensor]:
            stop = tf.gather(stops, index)
            (t,) = tf.while_loop(lambda t: t < stop, step, (t,))
            theta = tf.concat([self._W, self._b], axis=0)
            return index + 1, t, tf.tensor_scatter_nd_update(history, [[index]], [theta])

        shape = self._shape
        empty = tf.zeros((self.capacity, shape.n_features + 1, shape.n_outputs), shape.dtype)
        return tf.while_loop(lambda index, *_: index < n_legs, leg, (0, first, empty))[2]

    def _objective(self, data: Data, l2: Tensor) -> Tensor:
        W, b = self._W, self._b
        if self._shape.sparse:
            logits = tf.sparse.sparse_dense_matmul(data.X, W) + (b - tf.matmul(data.offset, W))
        else:
            logits = tf.matmul(data.X, W) + b
        if self._shape.n_outputs == 1:
            losses = tf.nn.sigmoid_cross_entropy_with_logits(data.y, logits)
        else:
            losses = tf.nn.sparse_softmax_cross_entropy_with_logits(data.y, logits)
        if data.row_weights is not None:
            losses = tf.reshape(losses, [-1]) * data.row_weights
        return tf.reduce_mean(losses) + l2 * tf.nn.l2_loss(W)

    def _update(
        self, weight: Tensor, gradient: Tensor, slots: list[Tensor], numbers: Numbers, t: Tensor
    ) -> None:
        """The ops that GradientDescentOptimizer, MomentumOptimizer and AdamOptimizer run."""
        if self._shape.optimizer == "adam":
            self._adam(weight, gradient, slots, numbers.lr, t)
        elif slots and not self._shape.proximal:
            tf.raw_ops.ResourceApplyMomentum(
                var=weight.handle,
                accum=slots[0].handle,
                lr=numbers.lr,
                grad=gradient,
                momentum=numbers.momentum,
                use_nesterov=True,
            )
        else:
            tf.raw_ops.ResourceApplyGradientDescent(
                var=weight.handle, alpha=numbers.lr, delta=gradient
            )
            if self._shape.proximal and weight is self._W:
                threshold = numbers.lr * numbers.l1
                weight.assign_sub(tf.clip_by_value(weight, -threshold, threshold))
            for previous in slots:  # momentum has to come after the shrinking
                change = weight - previous
                previous.assign(weight)
                weight.assign_add(numbers.momentum * change)

    def _adam(
        self, weight: Tensor, gradient: Tensor, slots: list[Tensor], lr: Tensor, t: Tensor
    ) -> None:
        beta1, beta2 = (tf.constant(beta, weight.dtype) for beta in ADAM_BETAS)
        t = tf.cast(t, weight.dtype)
        tf.raw_ops.ResourceApplyAdam(
            var=weight.handle,
            m=slots[0].handle,
            v=slots[1].handle,
            beta1_power=beta1**t,
            beta2_power=beta2**t,
            lr=lr,
            beta1=beta1,
            beta2=beta2,
            # TensorFlow adds epsilon before it corrects the bias, and torch after.
            epsilon=tf.constant(ADAM_EPSILON, weight.dtype) * tf.sqrt(1 - beta2**t),
            grad=gradient,
        )


@lru_cache(maxsize=64)
def compiled_loop(shape: Shape) -> Loop:
    return Loop(shape)


def _batch_of(data: Data, rows: Tensor) -> Data:
    if data.row_starts is None:
        X = tf.gather(data.X, rows)
    else:
        at = tf.ragged.range(tf.gather(data.row_starts, rows), tf.gather(data.row_starts, rows + 1))
        cells = tf.stack([at.value_rowids(), tf.gather(data.X.indices, at.values)[:, 1]], axis=1)
        shape = (rows.shape[0], data.offset.shape[1])  # type: ignore[union-attr]
        X = tf.SparseTensor(cells, tf.gather(data.X.values, at.values), shape)
    weights = None if data.row_weights is None else tf.gather(data.row_weights, rows)
    return data._replace(X=X, y=tf.gather(data.y, rows), row_weights=weights)
