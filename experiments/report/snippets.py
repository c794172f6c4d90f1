"""For each framework, a script that takes the run's own steps and ends at its weights."""

import re
from functools import cache
from importlib.resources import files

from jinja2 import Environment, FunctionLoader, StrictUndefined

from ...core.messages import Verdict
from ...core.training import ADAM_BETAS, ADAM_EPSILON
from ..results import Comparison, Run
from .rerun import rows_arguments

FRAMEWORKS = ("numpy", "torch", "tensorflow", "sklearn")


def snippets(result: Comparison) -> dict[str, str]:
    """By framework. Where only the reference ran, scikit-learn stands in for it."""
    if result.from_model or result.recipe.on_cluster:  # `training_rows` could not give their rows
        return {}
    runs = {run.backend: run for run in result.fitted if run.backend in FRAMEWORKS}
    if not runs and _has_one_optimum(result):
        runs = {"sklearn": result.runs["reference"]}
    return {
        framework: _snippet(result, framework, run)
        for framework, run in runs.items()
        if _repeatable(result, framework, run)
    }


def _has_one_optimum(result: Comparison) -> bool:
    collinear = any(finding.code == "collinearity" for finding in result.findings)
    return result.recipe.l2 > 0 or not collinear


def _repeatable(result: Comparison, framework: str, run: Run) -> bool:
    """Rounding steers a diverging run, and a line search: for those only the optimum repeats."""
    # A script gives all classes the same number of steps; a tolerance stops each at its own.
    uneven = result.recipe.link == "ovr" and result.settings.get("tol") is not None
    if framework == "sklearn" or result.recipe.optimizer == "lbfgs" or uneven:
        return run.verdict == Verdict.OPTIMAL
    return run.verdict != Verdict.DIVERGED


def _snippet(result: Comparison, framework: str, run: Run) -> str:
    recipe, n_classes = result.recipe, len(result.data.classes)
    text = (
        _templates()
        .get_template(f"snippet_{framework}.jinja")
        .render(
            vars(recipe),
            framework=framework,
            rows=", ".join(rows_arguments(result)),
            steps=run.steps,
            k=1 if n_classes == 2 else n_classes,
            newton=bool(run.notes) or run.backend == "reference",
            betas=ADAM_BETAS,
            epsilon=ADAM_EPSILON,
        )
    )
    return re.sub(r"\n{3,}", "\n\n", text).strip()


def _source(name: str) -> str:
    """Jinja would swallow an empty line that follows a statement."""
    return (files(__package__) / name).read_text("utf-8").replace("\n\n", "\n{{ '' }}\n")


@cache
def _templates() -> Environment:
    # Python, not HTML. All that it is given is numbers, fixed words and literals made by repr().
    return Environment(
        loader=FunctionLoader(_source),
        undefined=StrictUndefined,
        line_statement_prefix="%",
        keep_trailing_newline=True,
    )
