"""The objective and its optimum to many digits, sharing no code with the solver."""

import mpmath
import numpy as np

mp = mpmath.mp.clone()
mp.dps = 120
exact = np.vectorize(lambda value: mp.mpf(float(value)), otypes=[object])
exp = np.vectorize(mp.exp, otypes=[object])


class Oracle:
    """For a binary or multinomial problem on a few dense rows. Weights are flat inside."""

    def __init__(self, problem):
        rows, self.k = problem.rows, problem.n_outputs
        self.X = exact(np.column_stack([rows.X, np.full(len(rows.y), problem.intercept)]))
        self.y = rows.y
        weights = exact(np.ones(len(rows.y)) if rows.weights is None else rows.weights)
        self.shares = weights / weights.sum()
        strength = 1 / (mp.mpf(problem.C) * weights.sum())
        is_weight = np.arange(self.X.shape[1] * self.k) < problem.n_features * self.k
        self.l1 = exact(is_weight) * strength * problem.l1_ratio
        self.l2 = exact(is_weight) * strength * (1 - mp.mpf(problem.l1_ratio))

    def value(self, theta):
        return self._value(exact(theta).ravel())

    def optimum(self, start):
        """The weights and F*, by Newton's method. `start` only saves time."""
        w = exact(start).ravel()
        value = self._value(w)
        for _ in range(300):
            gradient, hessian = self._derivatives(w)
            step = self._model_minimum(w, gradient, hessian) - w
            fall = -gradient @ step - self.l1 @ (abs(w + step) - abs(w))
            if fall < 1e-34 * value:
                return (w + step).astype(float).reshape(start.shape), value
            while (lower := self._value(w + step)) > value - fall / 100:
                step, fall = step / 2, fall / 2
            w, value = w + step, lower
        raise ArithmeticError("The oracle found no optimum.")

    def _probabilities(self, w):
        z = self.X @ w.reshape(-1, self.k)
        odds = exp(np.hstack([z * 0, z]) if self.k == 1 else z)
        return odds / odds.sum(axis=1, keepdims=True)

    def _value(self, w):
        own = self._probabilities(w)[np.arange(len(self.y)), self.y]
        loss = -mp.fdot(self.shares, map(mp.log, own))
        return loss + self.l2 @ w**2 / 2 + self.l1 @ abs(w)

    def _derivatives(self, w):
        k, p = self.k, self._probabilities(w)
        residuals = (p - (self.y[:, None] == np.arange(p.shape[1])).astype(int))[:, -k:]
        gradient = (self.X.T @ (residuals * self.shares[:, None])).ravel() + self.l2 * w
        hessian, p = np.diag(self.l2), p[:, -k:]
        for a in range(k):
            for b in range(a + 1):
                scaled = self.X.T * (self.shares * p[:, a] * (int(a == b) - p[:, b]))
                block = np.array([[mp.fdot(u, v) for v in self.X.T] for u in scaled])
                hessian[a::k, b::k] += block
                hessian[b::k, a::k] = hessian[a::k, b::k]
        # Too little to slow Newton's method, but enough for directions that change nothing.
        return gradient, hessian + np.diag(hessian.diagonal() * mp.mpf("1e-60") + mp.mpf("1e-200"))

    def _model_minimum(self, w, gradient, hessian):
        """The lasso's classic active-set method: one weight enters or leaves at a time."""
        v, signs, smooth = w.copy(), np.sign(w).astype(int), self.l1 == 0
        while True:
            active, move = smooth | (signs != 0), w * 0
            pull = gradient + hessian @ (v - w) + self.l1 * signs
            move[active] = _solve(hessian[active][:, active], -pull[active])
            crossing = np.flatnonzero(~smooth & ((v + move) * signs < 0))
            if len(crossing):
                first = min(crossing, key=lambda j: -v[j] / move[j])
                v = v - move * v[first] / move[first]
                v[first] = signs[first] = 0
                continue
            v = v + move
            slope = gradient + hessian @ (v - w)
            excess = np.where(active, 0, abs(slope) - self.l1 * (1 + mp.mpf("1e-30")))
            if excess.max() <= 0:
                return v
            signs[excess.argmax()] = -np.sign(slope[excess.argmax()])


def _solve(matrix, right):
    """Gauss and Jordan's elimination, which needs no pivoting on a positive definite matrix."""
    table = np.column_stack([matrix, right])
    for j in range(len(right)):
        pivot = table[j, j:] / table[j, j]
        table[:, j:] -= np.outer(table[:, j], pivot)
        table[j, j:] = pivot
    return table[:, -1]
