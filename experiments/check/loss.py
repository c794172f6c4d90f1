"""`check_loss`: which objective a model and its loss descend, told from gradients alone."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...core.arrays import Indices, Matrix
from ...core.data.options import DataOptions
from ...core.errors import InputError
from ...core.explain import wording
from ...core.explain.data import Data
from ...core.explain.gradients import Match, from_gradients
from ...core.explain.objective import Objective
from ...core.messages import Cause
from ...core.options import from_keywords, require_number
from ...core.rows import Rows
from ...core.serial import FORMAT, plain
from ..report.document import Document, Lines, Section
from ..report.showing import Shown
from . import faults
from .inspection import Code
from .material import read_material
from .modules import Module
from .options import AllRowsOptions
from .program import dense
from .result import TONES, answer

# Small features and large weights give ordinary scores, and lift a faint penalty above float32.
STRETCH = 8.0
FEW_ROWS = 23
Labelling = Callable[[Indices], Any]


@dataclass(frozen=True, repr=False)
class LossCheck(Shown):
    code: Code
    causes: tuple[Cause, ...]
    objective: Objective | None = None
    """None where no known objective has its gradient."""
    strength: float | None = None
    """λ, as it stands beside the loss that was given."""
    settings: str | None = None
    """The same objective in scikit-learn."""
    notes: tuple[str, ...] = ()

    @property
    def conclusion(self) -> str:
        if self.objective is None or any(c.code == "decoupled_decay" for c in self.causes):
            return self.causes[0].message
        return f"It minimises {wording.describe(self.objective)}."

    def to_json(self) -> dict[str, Any]:
        known = {"objective": self.objective and self.objective.to_json()}
        head = {"format": FORMAT, "command": "check_loss", "conclusion": self.conclusion}
        return dict(plain(head | vars(self) | known))

    def document(self) -> Document:
        about = [("scikit-learn", self.settings)] if self.settings else []
        about += [("Note", note) for note in self.notes]
        sections = [Section("The loss", [Lines(about), *answer(self.code, self.causes)])]
        return Document("logitlab.check_loss", self.conclusion, sections, TONES[self.code])


def check_loss(
    model: Any,
    loss_fn: Any,
    X: Any,
    y: Any = None,
    optimizer: Any = None,
    *,
    C: float | None = None,
    **options: Any,
) -> LossCheck:
    """Say which objective a torch module or a Keras model would minimise, without training it.

    `loss_fn` is called as its framework calls it: `(output, y)` in torch, `(y, output)` in Keras.
    `optimizer` is read for its weight decay. `C` is the L2 penalty that is meant (inf: none); by
    default any is accepted. The model and the optimizer are left as they were.
    """
    require_number("C", C, 0, ends="(]")
    (reading,) = from_keywords(options, DataOptions)
    theirs = read_material(X, y, reading, AllRowsOptions()).data
    module = Module.of(model, loss_fn, optimizer, theirs.n_features)
    if module.outputs != theirs.n_classes and (module.outputs, theirs.n_classes) != (1, 2):
        raise InputError(
            f"The model has {module.outputs} outputs, and y {theirs.n_classes} classes."
        )
    with module.borrowed():
        labelling = _labelling(module, theirs, y)
        if isinstance(labelling, Cause):
            return LossCheck("faulty", (labelling,))
        match = _matched(module, theirs, labelling)
    if match is None and module.misreads_scores:
        return LossCheck("faulty", (faults.SIGMOID_MISSING,), notes=module.notes)
    if match is None:
        return LossCheck("undecided", (faults.UNKNOWN_LOSS,), notes=module.notes)
    return _judged(match, module, theirs, C)


def _labelling(module: Module, data: Data, y: Any) -> Labelling | Cause:
    """The first form of the labels that the loss takes; or the fault that leaves it none.

    Tensors are the very form that training uses, so a broadcast there is not worked around.
    """
    forms: list[Labelling] = [
        lambda y: y[:, None].astype(float),
        lambda y: y.astype(float),
        lambda y: y,
    ]
    if module.outputs > 1:
        forms = [lambda y: y, lambda y: np.eye(data.n_classes)[y]]
    elif hasattr(y, "detach") and y.ndim == 1:
        forms.append(forms.pop(0))
    rng = np.random.default_rng(0)
    X = rng.normal(size=(FEW_ROWS, data.n_features))
    theta = _weights(rng, module, data.n_features)
    labels, errors, slope = np.arange(FEW_ROWS) % data.n_classes, [], None
    for form in forms:
        try:
            one, slope = module.evaluate(theta, X, form(labels))
            other, _ = module.evaluate(theta, X, form(np.sort(labels)))
        except (RuntimeError, ValueError, TypeError, IndexError) as error:
            errors.append(error)
            continue
        if not math.isclose(one, other, rel_tol=2e-6):
            return form
        if hasattr(y, "detach"):
            break
    if slope is not None:
        evidence = "the loss is the same however the labels are shuffled."
        return faults.broadcast(evidence) if slope.any() else faults.ONE_OUTPUT
    if any(faults.RAW_SCORES_RAISE in str(error) for error in errors):
        return faults.SIGMOID_MISSING
    raise InputError(f"The loss fails on the model's output: {errors[0]}") from errors[0]


def _weights(rng: np.random.Generator, module: Module, d: int) -> Matrix:
    theta = rng.normal(size=(d + 1, module.outputs))
    theta[:-1] /= math.sqrt(d)
    theta[-1] *= len(module.variables) > 1
    return theta


def _matched(module: Module, theirs: Data, labelling: Labelling) -> Match | None:
    """An objective's form does not depend on the features, so well-scaled ones stand in."""
    standard = theirs.scaling(Objective(scaling="weights")).apply(theirs.rows)
    scaled, y = dense(Data(standard, theirs.n_classes)), theirs.rows.y
    # The second try is for a model that standardises its own input.
    for given, stretch in ((scaled / STRETCH, STRETCH), (dense(theirs), 1.0)):
        rng = np.random.default_rng(0)
        thetas = [_weights(rng, module, theirs.n_features) for _ in range(3)]
        for theta in thetas:
            theta[:-1] *= stretch / max(1.0, np.abs(scaled @ theta[:-1]).max() / 8)
        gradients = [module.evaluate(theta, given, labelling(y))[1] for theta in thetas]
        data = Data(Rows(scaled / stretch, y), theirs.n_classes)
        if np.isfinite(gradients).all() and (match := from_gradients(data, thetas, gradients)):
            return match
    return None


def _judged(match: Match, module: Module, data: Data, C: float | None) -> LossCheck:
    found = match.objective
    # With this total, the wording's strengths are those that go beside the user's own loss.
    total = data.total_weight(found) / abs(match.scale)
    found = _with_decay(found, module.decays, total)
    wanted = replace(found, loss="logistic", flipped=False)
    if len(module.variables) > 1:
        wanted = replace(wanted, intercept="free")
    if C is not None:
        wanted = replace(wanted, C=C, l1_ratio=0.0)
    causes = (faults.UPHILL,) * (match.scale < 0)
    if module.decoupled:
        causes += (faults.decoupled(module.decoupled),)
    causes += wording.causes(found, wanted, total)
    notes = (*module.notes, *_of_scale(found, abs(match.scale), total, data.n_rows))
    same = found
    if module.outputs == 2 and found.multiclass == "multinomial" and not found.l1_ratio:
        same = replace(found, C=2 * found.C)
        notes += ("Two softmax outputs pay half the penalty of one sigmoid, which doubles C.",)
    settings = None if module.decoupled else _in_sklearn(same, total)
    code: Code = "faulty" if causes else "correct"
    return LossCheck(code, causes, found, 1 / (found.C * total), settings, notes)


def _with_decay(found: Objective, decays: list[float], total: float) -> Objective:
    """The optimizer's decay is read, not measured, so no rounding hides it."""
    own = 1 / (found.C * total)
    if decays[0]:
        strength = own + decays[0]
        found = replace(found, C=1 / (strength * total), l1_ratio=found.l1_ratio * own / strength)
    return replace(found, intercept="penalized") if any(decays[1:]) else found


def _of_scale(found: Objective, scale: float, total: float, n: int) -> Iterator[str]:
    if math.isclose(scale, 1, rel_tol=1e-3) or not found.penalised:
        return
    strength = 1 / (found.C * total)
    lead = f"The loss is {wording.number(scale)} times the mean"
    if math.isclose(scale, n, rel_tol=1e-3):
        lead = "The loss is a sum over the rows, not a mean"
    elif found.class_weight:
        lead += ": pos_weight and class weights are not divided out, which changes the effective C"
    yield (
        f"{lead}. Its penalty λ = {wording.number(strength)} acts as λ = "
        f"{wording.number(strength / scale)} would on a mean."
    )


def _in_sklearn(found: Objective, total: float) -> str | None:
    if found.loss != "logistic" or found.intercept == "penalized":
        return None
    settings = [wording.settings(found, total)["scikit-learn"]]
    if isinstance(weights := found.class_weight, tuple):
        listed = ", ".join(f"{k}: {wording.number(weight)}" for k, weight in enumerate(weights))
        settings.append(f"class_weight={{{listed}}}")
    settings += ["class_weight='balanced'"] * (weights == "balanced")
    settings += ["fit_intercept=False"] * (found.intercept == "none")
    model = f"LogisticRegression({', '.join(settings)})"
    return f"OneVsRestClassifier({model})" if found.multiclass == "ovr" else model
