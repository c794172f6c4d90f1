"""Finds the update that takes each of a run's weights to the next.

An update is a rule for the gradient, an optimizer, and five numbers: a factor on the weights'
gradient and on the intercept's, an L2 strength on each, and an L1 strength.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from ...core.arrays import Matrix, Vector
from ...core.explain.data import Data
from ...core.explain.gradients import regress
from ...core.training import ADAM_BETAS, ADAM_EPSILON
from .rules import Rule, textbook

# Relative errors: float32 rounding stays under the first, an epsilon in a log under the second.
EXACT, NEAR = 1e-5, 1e-3
ROUNDING = 3e-7
# Where each of the five numbers is, and where the optimizer's own begin.
FACTOR, BIAS_FACTOR, L2, BIAS_L2, L1, OWN = range(6)


def _running(G: Matrix, keep: Matrix | float) -> Matrix:
    """Each step's entry plus `keep` times the total before it."""
    total = G.copy()
    for t in range(1, len(G)):
        total[t] += keep * total[t - 1]
    return total


def _momentum(G: Matrix, betas: Vector) -> Matrix:
    keep = np.full((G.shape[1], 1), betas[0])
    keep[-1] = betas[1]
    return _running(G, keep)


def _adam(G: Matrix, _: Vector) -> Matrix:
    mean, square = (
        _running(values, beta) / _running(np.ones_like(G), beta)
        for values, beta in zip((G, G * G), ADAM_BETAS, strict=True)
    )
    return np.asarray(mean / (np.sqrt(square) + ADAM_EPSILON))


@dataclass(frozen=True)
class Optimizer:
    words: str
    moves: Callable[[Matrix, Vector], Matrix]
    """From each step's gradient and its own numbers, each step's move over the step size."""
    guess: tuple[float, ...] = ()
    adaptive: bool = False
    """Whether the gradient's size cancels."""


OPTIMIZERS = {
    "plain": Optimizer("gradient descent", lambda G, _: G),
    "momentum": Optimizer("gradient descent with momentum", _momentum, (0.9, 0.9)),
    "nesterov": Optimizer(
        "gradient descent with Nesterov momentum", lambda G, b: G + b[0] * _running(G, b[0]), (0.9,)
    ),
    "adam": Optimizer("Adam", _adam, adaptive=True),
    "rmsprop": Optimizer(
        "RMSprop or Adagrad",
        lambda G, keep: G / (np.sqrt(np.abs(_running(G * G, keep[0]))) + ADAM_EPSILON),
        (0.95,),
        adaptive=True,
    ),
    "stale": Optimizer("gradient descent", lambda G, _: G[:1] + 0 * G),
    "adam/accumulated": Optimizer("Adam", lambda G, _: _adam(G.cumsum(axis=0), _), adaptive=True),
    "momentum/accumulated": Optimizer(
        "gradient descent with momentum", lambda G, b: _running(G.cumsum(axis=0), b[0]), (0.9,)
    ),
    "schedule": Optimizer(
        "gradient descent with a step size that changes",
        lambda G, sizes: G * np.append(1, sizes)[: len(G), None, None],
        (1.0,) * 7,
    ),
}


@dataclass(frozen=True)
class Path:
    data: Data
    lr: float
    thetas: Matrix
    """(steps + 1, d + 1, k), from the start."""
    intercept: bool


@dataclass(frozen=True)
class Update:
    rule: Rule
    optimizer: str
    numbers: Vector
    """The five, then the optimizer's own."""
    error: float
    path: Path

    @property
    def strengths(self) -> Vector:
        """L2, L2 on the intercept, and L1, beside the mean loss."""
        factor = self.numbers[FACTOR] or 1.0
        adaptive = OPTIMIZERS[self.optimizer].adaptive
        return self.numbers[L2:OWN] / (1.0 if adaptive else factor)

    def at_own_rate(self) -> "Update":
        """For code that takes no learning rate: the smaller of its two factors is that rate."""
        rate = min((abs(f) for f in self.numbers[:L2] if f), default=1.0)
        scaled = L2 if OPTIMIZERS[self.optimizer].adaptive else OWN
        numbers = np.append(self.numbers[:scaled] / rate, self.numbers[scaled:])
        return replace(self, numbers=numbers, path=replace(self.path, lr=self.path.lr * rate))


@dataclass(frozen=True)
class _Attempt:
    """One rule laid along one path."""

    rule: Rule
    path: Path

    @cached_property
    def thetas(self) -> Matrix:
        trained = self.path.data.trained
        return np.array([trained(self.rule.objective, theta) for theta in self.path.thetas])

    @cached_property
    def moves(self) -> Matrix:
        return -np.diff(self.thetas, axis=0) / self.path.lr

    @cached_property
    def terms(self) -> Matrix:
        """(steps, d + 1, k, 5): what each of the five numbers multiplies."""
        at = self.thetas[:-1]
        slopes = np.array([self.rule.gradient(self.path.data, theta) for theta in at])
        terms = np.stack([slopes, slopes, at, at, np.sign(at)], axis=-1)
        terms[:, -1, :, [FACTOR, L2, L1]] = 0
        terms[:, :-1, :, [BIAS_FACTOR, BIAS_L2]] = 0
        terms[:, -1] *= self.path.intercept
        return terms

    @cached_property
    def opening(self) -> "_Attempt":
        """Along the first step alone, which rules out most at a fraction of the cost."""
        return _Attempt(self.rule, replace(self.path, thetas=self.path.thetas[:2]))

    @cached_property
    def finite(self) -> bool:
        return bool(np.abs(self.terms).max() < 1e100)

    @cached_property
    def sizes(self) -> Matrix:
        """(d + 1, 1). The intercept's errors count as much as the weights', however small it is."""
        sizes = np.full((self.moves.shape[1], 1), np.linalg.norm(self.moves[:, :-1]))
        sizes[-1] = np.linalg.norm(self.moves[:, -1])
        return np.asarray(np.maximum(sizes, 1e-4 * sizes.max()))

    def errors(self, optimizer: Optimizer, numbers: Vector) -> Vector:
        five, own = numbers[:OWN], numbers[OWN:]
        if optimizer.adaptive:
            moves = optimizer.moves(self.terms @ np.append([1, 1], five[L2:]), own)
            moves[:, :-1] *= five[FACTOR]
            moves[:, -1] *= five[BIAS_FACTOR]
        else:
            moves = optimizer.moves(self.terms @ five, own)
        return np.asarray((moves - self.moves) / self.sizes).clip(-1e9, 1e9).ravel()

    def linear(self, free: Vector) -> tuple[Vector, float]:
        terms = (self.terms / self.sizes[..., None]).reshape(-1, 5) * free[:OWN]
        moves = (self.moves / self.sizes).ravel()
        numbers = np.linalg.lstsq(terms, moves)[0] * free[:OWN]
        return numbers, float(np.linalg.norm(terms @ numbers - moves))

    def opens_like(self, optimizer: Optimizer) -> bool:
        """A quick test: the first move follows the gradient or, if adaptive, has one size."""
        if optimizer.adaptive:
            first = np.abs(self.moves[0, :-1])
            return bool(np.ptp(first) <= 0.01 * first.max())
        return self._opens_with_gradient

    @cached_property
    def _opens_with_gradient(self) -> bool:
        return self.finite and self.linear(np.ones(5))[1] < 2 * NEAR

    def solve(self, name: str, free: Vector, guess: Vector | None = None) -> Update:
        if name == "plain":
            return Update(self.rule, name, *self.linear(free), self.path)
        from scipy.optimize import leastsq

        optimizer = OPTIMIZERS[name]
        if guess is None:
            first = self.opening.linear(np.array([1, 1, 0, 0, 0]))[0]
            guess = np.append(np.sign(first) if optimizer.adaptive else first, optimizer.guess)
            guess[L2:OWN] = 1e-3  # derivatives are taken in proportion to a number's size
        mask = np.append(free, np.ones(len(optimizer.guess)))
        padding = np.zeros(len(mask))  # it wants no fewer errors than numbers
        found, _, report, *_ = leastsq(
            lambda numbers: np.append(self.errors(optimizer, numbers * mask), padding),
            guess * mask,
            full_output=True,
            maxfev=10 * len(mask),
            ftol=0.02,
            epsfcn=1e-14,
        )
        error = float(np.linalg.norm(report["fvec"]))
        return Update(self.rule, name, found * mask, error, self.path)

    def simplest(self, update: Update) -> Update:
        """Without the numbers that do no more than fit rounding."""
        free, allowed = np.ones(5), min(max(10 * update.error, ROUNDING), max(NEAR, update.error))
        for number in (L1, BIAS_L2, L2, BIAS_FACTOR, FACTOR):
            free[number] = 0
            trial = self.solve(update.optimizer, free, update.numbers)
            if trial.error <= allowed:
                update = trial
            else:
                free[number] = 1
        return update


def find_update(
    path: Path,
    rules: Iterable[Rule],
    optimizers: Iterable[str] = OPTIMIZERS,
    within: float = NEAR,
) -> Update | None:
    """The first update that is exact or, failing that, the nearest within `within`."""
    best: tuple[_Attempt, Update] | None = None
    attempts = [_Attempt(rule, path) for rule in rules]
    with np.errstate(all="ignore"):
        for name, attempt in product(optimizers, attempts):
            rule = attempt.rule
            if name != "plain" and not rule.sound and rule.objective.scaling != "none":
                continue  # three unusual things at once
            if not (attempt.opening.opens_like(OPTIMIZERS[name]) and attempt.finite):
                continue
            update = attempt.solve(name, np.ones(5))
            # A later candidate is a less usual one, and must earn its place.
            if update.error < (best[1].error / 5 if best else within):
                best = attempt, update
            if best and best[1].error < EXACT:
                break
        if best is None:
            return None
        attempt, update = best
        # Scaling by the deviation with n - 1 looks like a slightly shorter step for the weights.
        objective, n = attempt.rule.objective, path.data.n_rows
        shorter = np.isclose(
            update.numbers[FACTOR] * n / (n - 1), update.numbers[BIAS_FACTOR], 3e-4
        )
        if (objective.scaling, objective.scaler) == ("penalty", "standard") and shorter:
            twin = replace(attempt.rule, objective=replace(objective, scaler="sample"))
            attempt = _Attempt(twin, path)
            update = attempt.solve(update.optimizer, np.ones(5), update.numbers)
        binary = objective.multiclass == "binary"
        # Climbing with a sigmoid of the wrong sign is descending for the other class.
        if attempt.rule.loss.code == "wrong_sign" and update.numbers[FACTOR] < 0 and binary:
            attempt = _Attempt(Rule(replace(objective, flipped=True)), path)
            update = attempt.solve(update.optimizer, np.ones(5))
        return attempt.simplest(update)


def first_step(path: Path, rule: Rule) -> Update | None:
    """The update, where the first step alone is plain descent along this rule's gradient."""
    if len(path.thetas) < 2:
        return None
    update = _Attempt(rule, path).opening.solve("plain", np.array([1, 1, 0, 0, 0]))
    return update if update.error < NEAR else None


def weighted_rules(path: Path) -> list[Rule]:
    """The log loss with class weights of any size, where the first step shows some."""
    start, plain = path.thetas[0], textbook(path.thetas.shape[2])

    def weighted(weights: Vector) -> Rule:
        return Rule(replace(plain.objective, class_weight=tuple(weights.tolist())))

    trained = slice(None if path.intercept else -1)
    columns = [weighted(alone).gradient(path.data, start) for alone in np.eye(path.data.n_classes)]
    columns.append(np.vstack([start[:-1], 0 * start[-1]]))
    move = (start - path.thetas[1])[trained]
    (*factors, _), left = regress(move, [column[trained] for column in columns])
    if left > NEAR * np.linalg.norm(move) or min(factors) <= max(factors) / 1000:
        return []
    return [weighted(np.array(factors) / factors[0])]
