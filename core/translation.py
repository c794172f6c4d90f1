"""The objective in words, and as each framework's own setting."""

import math

from .problem import Problem

LOSSES = {
    "binary": "mean logistic loss",
    "multinomial": "mean softmax (multinomial) loss",
    "ovr": "mean logistic loss of each class against the rest",
}


def penalty_name(l1_ratio: float) -> str:
    return {0.0: "L2", 1.0: "L1"}.get(l1_ratio, f"elastic net (L1 ratio {l1_ratio:.3g})")


def in_words(problem: Problem, *, class_weight: object = None) -> str:
    words = LOSSES[problem.link]
    if class_weight is not None:
        words += f" with {'balanced' if class_weight == 'balanced' else 'given'} class weights"
    if problem.penalised:
        strength = f"C = {problem.C:g} (λ = {problem.l1 + problem.l2:.4g})"
        words += f" + {penalty_name(problem.l1_ratio)} at {strength}"
    else:
        words += ", no penalty"
    if not problem.intercept:
        words += "; no intercept"
    elif problem.penalised:
        words += "; the intercept is not penalised"
    return words[0].upper() + words[1:] + "."


def framework_settings(C: float, l1_ratio: float, total_weight: float) -> dict[str, str]:
    """What to type in each framework for this penalty, on a mean loss over `total_weight` rows."""
    if math.isinf(C):
        return {"sklearn": "C=np.inf", "torch": "weight_decay=0", "keras": "no regularizer"}
    l1, l2 = l1_ratio / (C * total_weight), (1 - l1_ratio) / (C * total_weight)
    torch = [f"weight_decay={l2:.4g} on the weight alone"] * bool(l2)
    torch += [f"loss + {l1:.4g} * weight.abs().sum()"] * bool(l1)
    return {
        "sklearn": f"C={C:.4g}" + (f", l1_ratio={l1_ratio:.3g}, solver='saga'" if l1 else ""),
        "torch": ", ".join(torch),
        "keras": f"L1L2(l1={l1:.4g}, l2={l2 / 2:.4g})" if l1 else f"L2({l2 / 2:.4g})",
    }
