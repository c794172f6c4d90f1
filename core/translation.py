"""The objective in words."""

from .problem import Problem

LOSSES = {
    "binary": "mean logistic loss",
    "multinomial": "mean softmax (multinomial) loss",
    "ovr": "mean logistic loss of each class against the rest",
}
PENALTIES = {0.0: "L2", 1.0: "L1"}


def in_words(problem: Problem, *, class_weight: object = None) -> str:
    words = LOSSES[problem.link]
    if class_weight is not None:
        words += f" with {'balanced' if class_weight == 'balanced' else 'given'} class weights"
    if problem.penalised:
        strength = f"C = {problem.C:g} (λ = {problem.l1 + problem.l2:.4g})"
        mixed = f"elastic net (L1 ratio {problem.l1_ratio:.3g})"
        words += f" + {PENALTIES.get(problem.l1_ratio, mixed)} at {strength}"
    else:
        words += ", no penalty"
    if not problem.intercept:
        words += "; no intercept"
    elif problem.penalised:
        words += "; the intercept is not penalised"
    return words[0].upper() + words[1:] + "."
