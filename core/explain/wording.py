"""Objectives in words, and what to change to turn one into another."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from ..data.wording import joined
from ..messages import Cause
from .candidates import LOSSES, SCALERS
from .objective import Objective

# Two strengths this close are reported as the same.
SAME_STRENGTH = 0.02
WHAT_TO_CHECK = (
    "Check that these are the rows it was trained on: the same split (--test-size, --seed, "
    "--no-stratify), columns in the same order, and the same encoding, filling and scaling. "
    "Then check that training converged."
)
USE_THE_LOG_LOSS = "Fit a logistic regression instead: more training will not turn this into one."
HOW_TO_FINISH = (
    "Train for longer (more steps, or a larger max_iter and a smaller tol); standardised features "
    "need far fewer steps."
)


def number(value: float) -> str:
    return f"{float(f'{value:.4g}'):g}"


def penalty_words(o: Objective) -> str:
    if not o.penalised:
        return "no penalty"
    kind = {0.0: "an L2", 1.0: "an L1"}.get(o.l1_ratio, "an elastic-net")
    ratio = f" and l1_ratio = {o.l1_ratio:.3g}" if 0 < o.l1_ratio < 1 else ""
    return f"{kind} penalty with C = {number(o.C)}{ratio}"


def _class_weight_words(o: Objective) -> str:
    if isinstance(o.class_weight, tuple):
        return "class weights of " + " : ".join(f"{weight:.3g}" for weight in o.class_weight)
    return "balanced class weights" if o.class_weight else "no class weights"


def _scaling_words(o: Objective) -> str:
    scaled = SCALERS[o.scaler].words
    return {
        "none": "the features as they are",
        "weights": f"weights that apply to {scaled}",
        "penalty": f"weights in the data's units but trained on {scaled}",
    }[o.scaling]


def settings(o: Objective, total_weight: float) -> dict[str, str]:
    """The penalty in each framework's own terms, beside a mean loss."""
    strength = 1 / (o.C * total_weight)
    l1, l2 = strength * o.l1_ratio, strength * (1 - o.l1_ratio)
    if not o.penalised:
        return {"scikit-learn": "C=np.inf", "torch": "weight_decay=0", "keras": "no regularizer"}
    torch = [f"weight_decay={number(l2)}"] * (l2 > 0)
    torch += [f"{number(l1)} * weight.abs().sum() added to the loss"] * (l1 > 0)
    keras = f"L1L2(l1={number(l1)}, l2={number(l2 / 2)})" if l1 else f"L2({number(l2 / 2)})"
    return {
        "scikit-learn": f"C={number(o.C)}" + (f", l1_ratio={o.l1_ratio:.3g}" if l1 else ""),
        "torch": " and ".join(torch),
        "keras": f"kernel_regularizer={keras}",
    }


def _penalty_fix(found: Objective, wanted: Objective, total: float) -> str:
    listed = "; ".join(f"{name}: {text}" for name, text in settings(wanted, total).items())
    if not wanted.penalised:
        return f"Remove the penalty ({listed})."
    strength = number(1 / (wanted.C * total))
    return f"Give the penalty the strength λ = 1/(C·n) = {strength} on a mean loss ({listed})."


def _intercept_fault(found: Objective, wanted: Objective) -> str:
    if wanted.intercept == "none":
        return "trained, where there should be none"
    return {"none": "not trained", "penalized": "penalised", "free": "not penalised"}[
        found.intercept
    ]


def _intercept_fix(found: Objective, wanted: Objective, total: float) -> str:
    if wanted.intercept == "none":
        return "Train no intercept (fit_intercept=False, bias=False or use_bias=False)."
    if wanted.intercept == "penalized":
        return "Penalise the intercept like the other weights, as liblinear and weight_decay do."
    if found.intercept == "none":
        return "Train an intercept, whose gradient is the mean error (fit_intercept or bias=True)."
    return (
        "Leave the intercept out of the penalty: in torch, give the bias a parameter group with "
        "weight_decay=0; in scikit-learn, use a solver other than liblinear."
    )


def _scaling_fix(found: Objective, wanted: Objective, total: float) -> str:
    if wanted.scaling == "none":
        return "Train on the features as they are, without the scaler."
    back = "divide each weight by its scale, then take offset @ weights from the intercept"
    if found.scaling != "none" and found.scaler == wanted.scaler:
        if wanted.scaling == "penalty":
            return f"Bring the weights back to the data's units: {back}."
        return "Keep the weights as trained, and scale new rows before predicting."
    then = f", then {back}" if wanted.scaling == "penalty" else ""
    return f"Train on {SCALERS[wanted.scaler].words}{then}."


def _class_weight_fix(found: Objective, wanted: Objective, total: float) -> str:
    if wanted.class_weight is None:
        return "Drop the class weights (class_weight, pos_weight or the loss's weight)."
    if wanted.class_weight == "balanced":
        return "Weight each row by n / (classes × rows in its class): class_weight='balanced'."
    return f"Train with {_class_weight_words(wanted)}, in the order of the classes."


def _same_penalty(a: Objective, b: Objective) -> bool:
    close = math.isclose(a.C, b.C, rel_tol=SAME_STRENGTH)
    return close and (not a.penalised or abs(a.l1_ratio - b.l1_ratio) <= SAME_STRENGTH)


def _same_class_weights(a: Objective, b: Objective) -> bool:
    if isinstance(a.class_weight, tuple) and isinstance(b.class_weight, tuple):
        pairs = zip(a.class_weight, b.class_weight, strict=True)
        return all(math.isclose(*pair, rel_tol=SAME_STRENGTH) for pair in pairs)
    return a.class_weight == b.class_weight


@dataclass(frozen=True)
class Aspect:
    """One way in which two objectives can differ."""

    fields: tuple[str, ...]
    words: Callable[[Objective], str]
    code: Callable[[Objective, Objective], str]
    fix: Callable[[Objective, Objective, float], str]
    """From the objective found, the one wanted, and the rows' total weight."""
    same: Callable[[Objective, Objective], bool] | None = None

    def differs(self, a: Objective, b: Objective) -> bool:
        return not self.same(a, b) if self.same else self.words(a) != self.words(b)

    def taken_from(self, source: Objective, target: Objective) -> Objective:
        """`target`, with this aspect as `source` has it."""
        return replace(target, **{name: getattr(source, name) for name in self.fields})


ASPECTS = {
    "loss": Aspect(
        ("loss",),
        lambda o: LOSSES[o.loss].words,
        lambda found, wanted: LOSSES[wanted.loss if found.loss == "logistic" else found.loss].code,
        lambda found, wanted, _: LOSSES[found.loss].fix or f"Train on {LOSSES[wanted.loss].words}.",
    ),
    "multiclass": Aspect(
        ("multiclass",),
        lambda o: {
            "binary": "one sigmoid",
            "multinomial": "one softmax over the classes (multinomial)",
            "ovr": "one fit per class (one-vs-rest)",
        }[o.multiclass],
        lambda found, wanted: "one_vs_rest" if found.multiclass == "ovr" else "multiclass",
        lambda found, wanted, _: {
            "binary": "Use one output and a sigmoid; its weights are the softmax's difference.",
            "multinomial": "Take one softmax over the classes, not a sigmoid for each.",
            "ovr": "Fit each class against the rest with its own sigmoid (OneVsRestClassifier).",
        }[wanted.multiclass],
    ),
    "penalty": Aspect(
        ("C", "l1_ratio"),
        penalty_words,
        lambda found, wanted: "penalty_strength" if found.penalised else "penalty_missing",
        _penalty_fix,
        _same_penalty,
    ),
    "intercept": Aspect(
        ("intercept",),
        lambda o: {
            "free": "an unpenalised intercept",
            "penalized": "a penalised intercept",
            "none": "no trained intercept",
        }[o.intercept],
        lambda found, wanted: "intercept_" + found.intercept.replace("none", "missing"),
        _intercept_fix,
    ),
    "class_weight": Aspect(
        ("class_weight",),
        _class_weight_words,
        lambda found, wanted: "class_weight",
        _class_weight_fix,
        _same_class_weights,
    ),
    "scaling": Aspect(
        ("scaling", "scaler"), _scaling_words, lambda found, wanted: "scaling", _scaling_fix
    ),
    "flipped": Aspect(
        ("flipped",),
        lambda o: f"the {'first' if o.flipped else 'second'} class as positive",
        lambda found, wanted: "flipped",
        lambda found, wanted, _: "Swap the two labels, or negate the weights and the intercept.",
    ),
    "row_weights": Aspect(
        ("row_weights",),
        lambda o: "the rows' weights" if o.row_weights else "no row weights",
        lambda found, wanted: "row_weights",
        lambda found, wanted, _: (
            "Multiply each row's loss by its weight, and divide by the sum of the weights."
            if wanted.row_weights
            else "Train without the rows' weights."
        ),
    ),
}


def describe(o: Objective) -> str:
    """The loss, the penalty and whatever else is not the textbook's, as part of a sentence."""
    parts = [
        aspect.words(o)
        for name, aspect in ASPECTS.items()
        if name == "penalty" or (name != "loss" and aspect.differs(o, Objective()))
    ]
    return f"{LOSSES[o.loss].words}, with {joined(parts)}"


def cause(name: str, found: Objective, wanted: Objective, total: float, who: str = "It") -> Cause:
    """One aspect of `found` set against `wanted`. `total` is the rows' total weight."""
    aspect = ASPECTS[name]
    used, due = aspect.words(found), aspect.words(wanted)
    if name == "intercept":
        owner = "Its" if who == "It" else f"{who}'s"
        message = f"{owner} intercept is {_intercept_fault(found, wanted)}."
    elif due.startswith("no "):
        message = f"{who} uses {used}, where there should be none."
    else:
        message = (
            f"{who} uses {used}, {'but should use' if used.startswith('no ') else 'not'} {due}."
        )
    if name == "penalty":
        message += usual_slip(found, wanted, total)
    return Cause(aspect.code(found, wanted), message, aspect.fix(found, wanted, total))


def causes(found: Objective, wanted: Objective, total: float) -> tuple[Cause, ...]:
    """Every difference between what was trained and what was wanted, each with its fix."""
    return tuple(
        cause(name, found, wanted, total)
        for name, aspect in ASPECTS.items()
        if aspect.differs(found, wanted)
    )


def usual_slip(found: Objective, wanted: Objective, total: float) -> str:
    times_stronger = wanted.C / found.C if found.penalised else 0.0
    slips = {
        total: "n times as strong: a strength meant for a summed loss is used on a mean",
        1 / total: "n times weaker: a strength meant for a mean loss is used on a sum",
        2: "twice as strong: λ·|w|² where λ/2·|w|² was meant, as with Keras's L2(λ)",
        1 / 2: "half as strong: a factor of 1/2 is applied once too often",
    }
    for ratio, words in slips.items():
        if math.isclose(times_stronger, ratio, rel_tol=SAME_STRENGTH):
            return f" That is {words}."
    return ""
