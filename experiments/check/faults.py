"""What is wrong with an update, in a learner's words."""

import math
from collections.abc import Iterator
from dataclasses import replace

from ...core.explain import wording
from ...core.explain.objective import Objective
from ...core.messages import Cause
from ..worker import WorkerError
from .rules import BROADCAST, BROADCAST_FIX, RAW_SCORES, RAW_SCORES_FIX, Rule
from .updates import BIAS_FACTOR, BIAS_L2, FACTOR, L1, L2, OPTIMIZERS, OWN, Update

# A penalty weaker than this is not held against anyone: it may be an epsilon in a log.
FAINTEST_PENALTY = 2e-6
MEAN_FIX = "Divide by the number of rows n: X.T @ error / n for w, and error.mean() for b."

NO_UPDATE = Cause(
    "no_update",
    "The weights never move from their start.",
    "Assign the update (w -= lr * gradient, or optimizer.step()), and return the weights that "
    "were updated. Check that they are floats, that the loop does not break at once, and that "
    "the gradient is not zeroed or detached first.",
)
SINGLE_STEP = Cause(
    "single_step",
    "It stops after one step or pass, however many it is asked for.",
    "Check the indentation: the update goes inside the loop, the start before it and the return "
    "after it. Check any test that breaks out of the loop.",
)
NOT_FINITE = Cause(
    "not_finite",
    "The weights are NaN or infinite after a few small steps on ordinary data.",
    "Look for a log of zero or of a raw score (the sigmoid is missing), or a division by zero.",
)
OVERFLOW = Cause(
    "overflow",
    "It overflows on large logits: exp(z) becomes infinite or log(p) meets 0, and training fails.",
    "Use scipy.special.expit, BCEWithLogitsLoss or from_logits=True. In a softmax, subtract each "
    "row's largest score first.",
)
UPHILL = Cause(
    "wrong_sign",
    "It climbs the loss, even with tiny steps: the gradient has the wrong sign or direction.",
    "Subtract the gradient: w -= lr * X.T @ (p - y) / n.",
)
NEVER_ZEROED = Cause(
    "gradient_not_zeroed",
    "The gradients are never zeroed, so they accumulate: each step uses the sum of all so far.",
    "Reset them before every step: optimizer.zero_grad(), or zero each parameter's gradient.",
)
STALE = Cause(
    "stale_gradient",
    "Every step uses the gradient from the start: the predictions are not recomputed.",
    "Compute the scores and the error inside the loop.",
)
MISPLACED_INTERCEPT = {
    "unused": Cause(
        "intercept_unused",
        "The intercept is updated, but never added to the scores.",
        "Compute the scores as X @ w + b.",
    ),
    "outside": Cause(
        "intercept_outside",
        "The intercept is added after the sigmoid, not to the scores.",
        "Compute sigmoid(X @ w + b).",
    ),
    "subtracted": Cause(
        "intercept_subtracted",
        "The intercept is subtracted from the scores, as in exp(-X @ w + b).",
        "Put the whole score in brackets: exp(-(X @ w + b)).",
    ),
}
INTERCEPT_PENALISED = replace(
    wording.cause("intercept", Objective(intercept="penalized"), Objective(), 1),
    fix="Leave the intercept out of the penalty: theta[1:] alone, if it comes first. In torch, "
    "give the bias a parameter group with weight_decay=0.",
)
FROZEN_INTERCEPT = replace(
    wording.cause("intercept", Objective(intercept="none"), Objective(), 1),
    message="The intercept (bias) is not updated: it stays at its start.",
    fix="Update it too: b -= lr * error.mean(axis=0). Several classes need the axis, since their "
    "errors sum to zero.",
)
LR_IGNORED = Cause(
    "lr_ignored",
    "The learning rate has no effect on the steps.",
    "Multiply the gradient by it: w -= lr * gradient.",
)
BATCHES = Cause(
    "batches",
    "The update is right on a single batch, but with many it gets nowhere near the optimum.",
    "Shuffle and slice X and y with the same indices, and update once for every batch.",
)
RESTS_ELSEWHERE = Cause(
    "unexplained",
    "On an easy problem it comes to rest away from the optimum, and no known mistake ends there.",
    "Compare its gradient with X.T @ (sigmoid(X @ w + b) - y) / n, at weights that are not zero.",
)
UNDECIDED = Cause(
    "undecided",
    "Its steps match no known update, right or wrong, and long runs on an easy problem settle "
    "nothing.",
    "Check a simpler version first: all rows in each step, a constant learning rate, no momentum.",
)
NO_NUMBERS = Cause(
    "undecided",
    "Its steps cannot be replayed, and the weights that it returns settle nothing.",
    "Give it the two numbers as parameters: fit(X, y, lr, steps).",
)
UNKNOWN_SCALING = Cause(
    "undecided",
    "It shifts or rescales the features itself, in a way that is not known.",
    "Take the scaling out of the function, and use --standardize.",
)
FROZEN_WEIGHT = Cause(
    "weight_skipped",
    "One of the weights is never updated, while the others are.",
    "Check the range of the loop over the weights: with an intercept there are d + 1.",
)
ROWS_IGNORED = Cause(
    "rows_ignored",
    "Most rows have no effect on the weights: their labels can be changed, and nothing moves.",
    "Add up every row's gradient (+=, not =), and move on to the next batch after each update.",
)
ONE_GRADIENT = Cause(
    "one_gradient",
    "Every weight gets the same update: the gradient is one number, not one for each feature.",
    "Use X.T @ error / n. A mean or a sum over a table needs axis=0.",
)
UNREPEATABLE = Cause(
    "undecided",
    "Two calls with the same arguments give different weights, so its steps cannot be replayed.",
    "Create the weights inside the function, from zeros or from a fixed seed.",
)
UNKNOWN_LOSS = Cause(
    "unexplained",
    "Its gradient is that of no known objective.",
    "Look for label smoothing, a focal or clipped loss, a weight for each row, or a norm that is "
    "not squared.",
)
RAW_SCORES_RAISE = "input should be between 0 and 1"
"""What torch says of them."""
SIGMOID_MISSING = Cause("sigmoid_missing", f"It uses {RAW_SCORES}.", RAW_SCORES_FIX)
ONE_OUTPUT = Cause(
    "softmax_axis",
    "The loss has no gradient, as when a softmax is taken over a single output and is always 1.",
    "Give one output a sigmoid and a binary loss, such as BCEWithLogitsLoss; or use two outputs.",
)
LAST_ROW = replace(
    ROWS_IGNORED,
    message="A gradient holds one row's error, not the sum of every row's.",
    fix="In the loop over the rows, add to each gradient with +=, not =.",
)
OF_SIZE = ("sum_for_mean", "step_scale", "lr_ignored")


def broadcast(evidence: str) -> Cause:
    return Cause("broadcast", f"It uses {BROADCAST}: {evidence}", BROADCAST_FIX)


def decoupled(optimizer: str) -> Cause:
    return Cause(
        "decoupled_decay",
        f"{optimizer} applies its weight decay apart from the gradient, and that is not an L2 "
        "penalty: no C gives the same weights.",
        "Set weight_decay=0 and add the penalty to the loss. In torch, Adam's weight_decay is L2.",
    )


def stopped(error: WorkerError) -> Cause:
    fixes = {
        "timeout": "Look for a loop that never ends, or allow more time with --timeout.",
        "crash": "Run the function by itself to see what ends its process.",
        "exception": "Mend the error shown. X is an (n, d) array, and y holds n labels.",
    }
    return Cause(error.code, error.details or error.message, fixes[error.code])


def of_rule(rule: Rule) -> tuple[Cause, ...]:
    causes = []
    if rule.loss.fix:
        causes.append(Cause(rule.loss.code, f"It uses {rule.loss.words}.", rule.loss.fix))
    if rule.objective.flipped:
        causes.append(wording.cause("flipped", rule.objective, Objective(), 1))
    if rule.intercept != "inside":
        causes.append(MISPLACED_INTERCEPT[rule.intercept])
    return tuple(causes)


def of_update(update: Update, their_rows: int, *, batched: bool = False) -> tuple[Cause, ...]:
    """`batched`: the path is that of a single batch, which may be a short one."""
    causes = [*of_rule(update.rule), *_of_optimizer(update), *_of_penalty(update)]
    factors = {"weights": update.numbers[FACTOR], "intercept": update.numbers[BIAS_FACTOR]}
    if not update.path.intercept or math.isclose(*factors.values(), rel_tol=_slack(update)):
        factors = {"whole": factors["weights"]}
    for part, factor in factors.items():
        causes += _of_factor(update, part, float(factor), their_rows, batched)
    # Summing the n × n table is the same slip; and several linear steps look like one long one.
    if update.rule.loss.code == "broadcast" or (batched and not update.rule.sound):
        causes = [cause for cause in causes if cause.code not in OF_SIZE]
    return tuple({cause.code: cause for cause in causes}.values())


def _slack(update: Update) -> float:
    """Decay applied after the step shrinks that step too."""
    return 0.002 + 1.5 * abs(float(update.numbers[L2])) * update.path.lr


def _of_optimizer(update: Update) -> Iterator[Cause]:
    if update.optimizer == "stale":
        yield STALE
    kept = [
        beta
        for beta, factor in zip(update.numbers[OWN:], update.numbers[:2], strict=False)
        if factor and update.optimizer == "momentum"
    ]
    if update.optimizer.endswith("accumulated") or any(beta > 0.9995 for beta in kept):
        yield NEVER_ZEROED


def _of_penalty(update: Update) -> Iterator[Cause]:
    l2, bias_l2, l1 = update.strengths
    if update.numbers[FACTOR] < 0:  # whether the penalty shares the wrong sign is beside the point
        l2, bias_l2, l1 = abs(update.strengths)
    if any(
        math.isclose(update.numbers[at] * update.path.lr, 1, rel_tol=1e-3) for at in (L2, BIAS_L2)
    ):
        yield Cause(
            "overwritten",
            "Each step overwrites the weights or the intercept, instead of moving them.",
            "Write w -= lr * gradient, not w = -lr * gradient.",
        )
    elif min(l2, l1) < -FAINTEST_PENALTY and update.numbers[[L2, L1]].min() < 0:
        yield Cause(
            "penalty_sign",
            "The penalty has the wrong sign: it pushes the weights away from zero.",
            "Add λ * w to the gradient that is subtracted.",
        )
    elif abs(bias_l2) > FAINTEST_PENALTY:
        yield INTERCEPT_PENALISED


def _of_factor(
    update: Update, part: str, factor: float, their_rows: int, batched: bool
) -> Iterator[Cause]:
    whose = {"whole": "The", "weights": "The weights'", "intercept": "The intercept's (bias)"}[part]
    if factor == 0:
        frozen = replace(NO_UPDATE, message="The weights are not updated; only the intercept is.")
        yield FROZEN_INTERCEPT if part == "intercept" else frozen
        return
    if factor < 0:
        message = f"{whose} gradient has the wrong sign: each step climbs the loss."
        yield replace(UPHILL, message=message)
    (n, d), k, lr = update.path.data.rows.shape, update.path.thetas.shape[2], update.path.lr
    # Momentum may be a running mean, and a loss may be a mean over the classes as well.
    fair = [1.0, 1 / k] if update.rule.objective.multiclass == "ovr" else [1.0]
    if update.optimizer in ("momentum", "nesterov"):
        fair.append(1 - update.numbers[OWN])

    def times(value: float) -> bool:
        return any(math.isclose(abs(factor), value * f, rel_tol=_slack(update)) for f in fair)

    if OPTIMIZERS[update.optimizer].adaptive or times(1) or (times(n / their_rows) and not batched):
        return
    loose = update.optimizer == "schedule" or update.rule.objective.class_weight or batched
    if (times(n) and n > 1) or (loose and abs(factor) > (1.5 if batched else n / 4)):
        effect = "The optimum is the same, but each step" if part == "whole" else "Its step"
        message = f"{whose} gradient is a sum over the rows, not a mean. {effect} is n times too "
        yield Cause(
            "sum_for_mean", message + "long, so a learning rate will not carry over.", MEAN_FIX
        )
    elif loose and (part == "whole" if batched else abs(factor) > 2 / n):
        return
    elif times(1 / n):
        message = f"{whose} gradient is divided by the number of rows twice."
        yield Cause("divided_twice", message, "Take the mean, or divide the sum by n; not both.")
    elif times(n / d) or times(n / (d + 1)):
        message = f"{whose} gradient is divided by the number of features, not of rows."
        yield Cause("wrong_count", message, MEAN_FIX)
    elif times(1 / lr):
        yield replace(
            LR_IGNORED, message=f"{whose} gradient is not multiplied by the learning rate."
        )
    else:
        why = ": the learning rate is applied twice" if times(lr) else ""
        message = f"{whose} step is {abs(factor):.3g} times the textbook's{why}."
        yield Cause("step_scale", message, f"Multiply by the learning rate once. {MEAN_FIX}")
