"""PyTorch: `nn.Linear`, a loss from `nn`, and an optimizer from `optim`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn, optim

from ..core.fit import Fit
from ..core.problem import Problem
from ..core.trace import Trace
from ..core.training import ADAM_BETAS, ADAM_EPSILON, Training
from .base import Backend, by_hand_settings, first_order_limits, too_small_for_threads
from .torch_sparse import SparseInput, SparseLinear

# BCELoss's gradient fades on a row whose logit is wrong by more than this.
BCE_LIMIT = {"float64": 27.0, "float32": 15.0}
# optim.LBFGS ignores curvature below an absolute 1e-10, so it is given a larger loss. Its first
# line search takes the gradient to the fourth power, which leaves float32 little room.
LBFGS_LOSS_SCALE = {"float64": 2.0**30, "float32": 2.0**8}


class TorchBackend(Backend):
    name = "torch"

    def __init__(self) -> None:
        # The first optimizer imports much more of torch: that is loading, not training.
        optim.SGD([nn.Parameter(torch.zeros(1))]).step()

    def unsupported(self, problem: Problem, training: Training) -> str | None:
        if training.device == "cuda" and not self.has_gpu():
            return "This torch sees no GPU."
        return super().unsupported(problem, training) or first_order_limits(problem, training)

    def has_gpu(self) -> bool:
        return torch.cuda.is_available()

    def version(self) -> str:
        return str(torch.__version__)

    def fit(self, problem: Problem, training: Training) -> Fit:
        torch.set_float32_matmul_precision("highest")  # no TF32
        with _threads_for(problem, training):
            if problem.link == "multinomial":
                return _train(problem, training, nn.CrossEntropyLoss)
            try:
                return _train(problem, training, nn.BCELoss)
            except _GradientLost:
                note = "BCELoss would have lost its gradient on a row that is far wrong, so "
                fit = _train(problem, training, nn.BCEWithLogitsLoss)
                return replace(fit, notes=(note + "it trained with BCEWithLogitsLoss.",))


class _GradientLost(Exception):
    pass


class _Model:
    """The layer, its data and its loss, all on the device."""

    def __init__(self, problem: Problem, training: Training, loss_type: type[nn.Module]) -> None:
        on: dict[str, Any] = {"dtype": getattr(torch, training.dtype), "device": training.device}
        layer_type = SparseLinear if problem.sparse else nn.Linear
        self.layer = layer_type(problem.n_features, problem.n_outputs, problem.intercept, **on)
        with torch.no_grad():
            self.layer.weight.copy_(torch.tensor(training.start[:-1].T))
            if problem.intercept:
                self.layer.bias.copy_(torch.tensor(training.start[-1]))
        rows = problem.local_rows
        self.X: Any = (SparseInput if problem.sparse else torch.as_tensor)(rows.X, **on)
        self.y = torch.as_tensor(rows.y, device=training.device)
        if problem.link == "binary":
            self.y = self.y.to(**on).unsqueeze(1)
        self.row_weights = None
        if rows.weights is not None:
            self.row_weights = torch.as_tensor(rows.weights / rows.weights.mean(), **on)
        self.criterion = loss_type(reduction="mean" if rows.weights is None else "none")
        self.sigmoid = nn.Sigmoid() if loss_type is nn.BCELoss else None
        self._limit = BCE_LIMIT[training.dtype]
        self._seen: list[tuple[Tensor, Tensor]] = []
        self._rows_seen = 0
        self._worst = torch.zeros((), **on)

    def loss(self, batch: Tensor | None) -> Tensor:
        X, y = (self.X, self.y) if batch is None else (self.X[batch], self.y[batch])
        output = self.layer(X)
        if self.sigmoid:
            self._watch(output, y)
            output = self.sigmoid(output)
        loss: Tensor = self.criterion(output, y)
        if self.row_weights is None:
            return loss
        return (loss.flatten() * self.row_weights[slice(None) if batch is None else batch]).mean()

    def weights(self) -> tuple[Any, Any]:
        """W and b on the host. Raises if any step so far saw a row that BCELoss cannot train on."""
        self._find_worst()
        if not self._worst.item() <= self._limit:
            raise _GradientLost
        bias = self.layer.bias
        return self.layer.weight.numpy(force=True).T, 0 if bias is None else bias.numpy(force=True)

    def _watch(self, logits: Tensor, y: Tensor) -> None:
        # BCELoss raises on a diverged run's NaN, which on a GPU spoils the process for good.
        logits = logits.detach().nan_to_num_()
        # Many steps are examined at once, which is cheaper and needs no word from the GPU.
        self._seen.append((logits, y))
        self._rows_seen += y.shape[0]
        if self._rows_seen > 1 << 15:
            self._find_worst()

    def _find_worst(self) -> None:
        if self._seen:
            logits, y = (torch.cat(column) for column in zip(*self._seen, strict=True))
            self._worst = torch.maximum(self._worst, logits.addcmul_(logits, y, value=-2).max())
            self._seen, self._rows_seen = [], 0


def _train(problem: Problem, training: Training, loss_type: type[nn.Module]) -> Fit:
    model = _Model(problem, training, loss_type)
    if training.optimizer == "lbfgs":
        trace, settings = _lbfgs(problem, training, model)
    else:
        optimizer, settings = _optimizer(problem, training, model.layer)
        after_step = _proximal_step(problem, training, model.layer) if problem.l1 else None
        trace = Trace(problem, training)
        for leg in trace.legs():
            batches = leg if leg[0] is None else torch.tensor(np.array(leg), device=training.device)
            for batch in batches:
                optimizer.zero_grad()
                model.loss(batch).backward()
                optimizer.step()
                if after_step:
                    after_step()
            trace.record(*model.weights())
    sigmoid = " + Sigmoid" if model.sigmoid else ""
    return trace.finish(f"Linear{sigmoid} + {loss_type.__name__}; {settings}")


def _optimizer(
    problem: Problem, training: Training, layer: nn.Linear
) -> tuple[optim.Optimizer, str]:
    # weight_decay would reach the bias too, unless that has a group of its own.
    groups: list[dict[str, Any]] = [{"params": [layer.weight], "weight_decay": problem.l2}]
    if problem.intercept:
        groups.append({"params": [layer.bias]})
    lr = f"lr={training.lr:.4g}"
    decay = f", weight_decay={problem.l2:.4g} on the weight alone" if problem.l2 else ""
    if training.optimizer == "adam":
        adam = optim.Adam(groups, training.lr, ADAM_BETAS, ADAM_EPSILON)
        return adam, f"Adam({lr}, eps={ADAM_EPSILON:g}){decay}"
    if training.momentum and not problem.l1:
        sgd = optim.SGD(groups, training.lr, training.momentum, nesterov=True)
        return sgd, f"SGD({lr}, momentum={training.momentum:.4g}, nesterov=True){decay}"
    return optim.SGD(groups, training.lr), f"SGD({lr}){decay}{by_hand_settings(problem, training)}"


def _proximal_step(problem: Problem, training: Training, layer: nn.Linear) -> Callable[[], None]:
    """Shrink towards zero after each step. Momentum comes after that, so SGD cannot apply it."""
    parameters = [parameter.detach() for parameter in layer.parameters()]
    previous = [parameter.clone() for parameter in parameters]
    weight, threshold = parameters[0], training.lr * problem.l1

    def step() -> None:
        weight.sub_(weight.clamp(-threshold, threshold))
        for now, before in zip(parameters, previous, strict=True) if training.momentum else ():
            change = now - before
            before.copy_(now)
            now.add_(change, alpha=training.momentum)

    return step


def _lbfgs(problem: Problem, training: Training, model: _Model) -> tuple[Trace, str]:
    optimizer = optim.LBFGS(
        model.layer.parameters(),
        history_size=10,
        line_search_fn="strong_wolfe",
        tolerance_grad=0,
        tolerance_change=1e-15,
    )

    def closure() -> Tensor:
        optimizer.zero_grad()
        loss = model.loss(None) + problem.l2 / 2 * model.layer.weight.square().sum()
        loss = loss * LBFGS_LOSS_SCALE[training.dtype]
        loss.backward()
        return loss

    trace = Trace(problem, training)
    for leg in trace.legs():
        optimizer.param_groups[0].update(max_iter=len(leg), max_eval=25 * len(leg) + 1)
        optimizer.step(closure)
        trace.record(*model.weights())
    return trace, f"LBFGS(line_search_fn='strong_wolfe'), loss + {problem.l2 / 2:.4g} ‖W‖²"


@contextmanager
def _threads_for(problem: Problem, training: Training) -> Iterator[None]:
    threads = torch.get_num_threads()
    if too_small_for_threads(problem, training):
        torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
