"""TensorFlow: its own gradients and update ops, with the whole loop compiled by XLA."""

import os
from time import perf_counter
from typing import Any

import numpy as np
import tensorflow as tf

from ..core.fit import Fit
from ..core.problem import Problem
from ..core.rows import Sparse
from ..core.trace import Trace
from ..core.training import ADAM_EPSILON, Training
from .base import Backend, by_hand_settings, first_order_limits
from .tensorflow_loop import Data, Numbers, Shape, compiled_loop

# One call of the compiled loop aims to last this long, so that progress shows.
CALL_SECONDS = 0.05
# XLA makes one kernel of a loop that touches fewer bytes than this, and otherwise one for each
# operation, which is slower to compile and to run. Its own limit of 1,024 is for scalars.
XLA_FLAGS = "--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=65536"


class TensorFlowBackend(Backend):
    name = "tensorflow"

    def __init__(self) -> None:
        os.environ.setdefault("XLA_FLAGS", XLA_FLAGS)
        tf.identity(0)  # the first operation starts the runtime: that is loading, not training

    def unsupported(self, problem: Problem, training: Training) -> str | None:
        if training.optimizer == "lbfgs":
            return "TensorFlow has no L-BFGS of its own."
        if training.device == "cuda" and not self.has_gpu():
            return "This TensorFlow sees no GPU."
        return super().unsupported(problem, training) or first_order_limits(problem, training)

    def has_gpu(self) -> bool:
        # A plug-in's GPU, such as Apple's, has neither XLA nor float64.
        return bool(tf.test.is_built_with_gpu_support() and tf.config.list_physical_devices("GPU"))

    def version(self) -> str:
        return str(tf.__version__)

    def fit(self, problem: Problem, training: Training) -> Fit:
        tf.config.experimental.enable_tensor_float_32_execution(False)
        with tf.device("/GPU:0" if training.device == "cuda" else "/CPU:0"):
            return _train(problem, training)


def _train(problem: Problem, training: Training) -> Fit:
    data = _data(problem, training.dtype)
    # As tensors: TensorFlow would round a Python float to float32.
    given = (training.lr, training.momentum, problem.l2, problem.l1)
    numbers = Numbers(*(tf.constant(number, training.dtype) for number in given))
    loop = compiled_loop(Shape.of(problem, training))
    loop.start_at(training.start)
    began = perf_counter()
    loop.run(data, numbers, 0, [], None)  # no steps: this call only compiles, once per shape
    compile_seconds = perf_counter() - began

    # Legs run past the end are wasted, so a run that may stop early takes few at once.
    most = min(4, loop.capacity) if training.stop_early else loop.capacity
    trace, elapsed, legs_at_once = Trace(problem, training), 0.0, 1
    for leg in trace.legs():
        first, stops = trace.step, trace.upcoming(legs_at_once)
        began = perf_counter()
        snapshots = loop.run(data, numbers, first, stops, None if leg[0] is None else leg)
        spent = perf_counter() - began
        for stop, theta in zip(stops, snapshots, strict=True):
            if not trace.done:
                share = (stop - first) / (stops[-1] - first)
                trace.record(theta[:-1], theta[-1], seconds=elapsed + share * spent)
        elapsed += spent
        wanted = 2 * legs_at_once if spent < CALL_SECONDS else max(legs_at_once // 2, 1)
        legs_at_once = min(wanted, most)
    return trace.finish(_settings(problem, training), compile_seconds=compile_seconds)


def _data(problem: Problem, dtype: str) -> Data:
    rows = problem.local_rows
    y = rows.y[:, None].astype(dtype) if problem.link == "binary" else rows.y
    weights = None if rows.weights is None else (rows.weights / rows.weights.mean()).astype(dtype)
    if not isinstance(rows.X, Sparse):
        return Data(_tensor(rows.X.astype(dtype, copy=False)), _tensor(y), _tensor(weights))
    matrix = rows.X.matrix
    cells = np.empty((matrix.nnz, 2), dtype=np.int64)
    cells[:, 0], cells[:, 1] = matrix.tocoo(copy=False).row, matrix.indices
    values = matrix.data.astype(dtype, copy=False)
    X = tf.SparseTensor(_tensor(cells), _tensor(values), matrix.shape)
    offset, row_starts = rows.X.offset[None].astype(dtype), matrix.indptr.astype(np.int64)
    return Data(X, _tensor(y), _tensor(weights), _tensor(offset), _tensor(row_starts))


def _tensor(array: Any) -> Any:
    if array is None:
        return None
    # TensorFlow can use an aligned array where it lies, which spares a copy of shared data.
    if array.flags.c_contiguous and array.flags.writeable and array.ctypes.data % 64 == 0:
        return tf.identity(tf.experimental.dlpack.from_dlpack(array.__dlpack__()))
    return tf.identity(array)


def _settings(problem: Problem, training: Training) -> str:
    loss = "sigmoid" if problem.link == "binary" else "sparse_softmax"
    loss += "_cross_entropy_with_logits"
    if problem.l2:
        loss += f" + {problem.l2:.4g} l2_loss(W)"
    lr = f"{training.lr:.4g}"
    if training.optimizer == "adam":
        optimizer = f"AdamOptimizer({lr}, epsilon={ADAM_EPSILON:g} √(1 − β₂ᵗ))"
    elif training.momentum and not problem.l1:
        optimizer = f"MomentumOptimizer({lr}, {training.momentum:.4g}, use_nesterov=True)"
    else:
        optimizer = f"GradientDescentOptimizer({lr}){by_hand_settings(problem, training)}"
    mode = "a graph (XLA has no sparse product)" if problem.sparse else "XLA"
    return f"{loss}; {optimizer}; {mode}"
