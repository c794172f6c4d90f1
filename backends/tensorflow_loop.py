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
    offset: Tensor = None
    """For sparse rows: what to subtract from each."""
    row_starts: Tensor = None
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
        self._steps = tf.function(self._run_steps, jit_compile=not shape.sparse, autograph=False)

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
        shape = self._shape
        padded_stops = np.zeros(self.capacity, np.int32)
        padded_stops[: len(stops)] = stops
        padded_batches = np.zeros(shape.batches or (0, 0), np.int32)
        if batches:
            padded_batches[: len(batches)] = batches
        # As arrays: a Python number would be traced as a constant.
        span = (np.array(step, np.int32) for step in (first, max(stops, default=first)))
        history = np.zeros((self.capacity, shape.n_features + 1, shape.n_outputs), shape.dtype)
        history = self._steps(data, numbers, *span, padded_stops, padded_batches, history)
        return np.asarray(history.numpy()[: len(stops)])

    def _run_steps(
        self,
        data: Data,
        numbers: Numbers,
        first: Tensor,
        last: Tensor,
        stops: Tensor,
        batches: Tensor,
        history: Tensor,
    ) -> Tensor:
        def step(t: Tensor, leg: Tensor, history: Tensor) -> tuple[Tensor, Tensor, Tensor]:
            # Not batches[...]: XLA takes a slice's start for a constant, and compiles for each.
            rows = _batch_of(data, tf.gather(batches, t - first)) if self._shape.batches else data
            with tf.GradientTape() as tape:
                objective = self._objective(rows, numbers.l2)
            gradients = tape.gradient(objective, self._trained)
            t += 1
            for weight, gradient, slots in zip(self._trained, gradients, self._slots, strict=True):
                self._update(weight, gradient, slots, numbers, t)
            # Each step overwrites its leg's snapshot: a loop over legs is slower to compile.
            theta = tf.concat([self._W, self._b], axis=0)
            history = tf.tensor_scatter_nd_update(history, [[leg]], [theta])
            return t, leg + tf.cast(t == tf.gather(stops, leg), tf.int32), history

        return tf.while_loop(lambda t, *_: t < last, step, (first, 0, history))[2]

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
        shape = (rows.shape[0], data.offset.shape[1])
        X = tf.SparseTensor(cells, tf.gather(data.X.values, at.values), shape)
    weights = None if data.row_weights is None else tf.gather(data.row_weights, rows)
    return data._replace(X=X, y=tf.gather(data.y, rows), row_weights=weights)
