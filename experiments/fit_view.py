"""What `fit` shows: the estimates, for a reader who has never heard of a backend."""

from ..core.data.encoding import Encoding
from ..core.data.wording import listed
from .compare_view import (
    cause_blocks,
    findings_on_page,
    inference_tables,
    last_sections,
    on_page,
    opening,
)
from .conclusion import tone
from .report.document import Document, Only, Section
from .report.weights import weights_table
from .results import Comparison

MOST_TERMS, MOST_BASELINES = 500, 20
MODELS = {
    "binary": "Logistic regression",
    "multinomial": "Multinomial logistic regression",
    "ovr": "Logistic regression of each class against the rest",
}


def document(result: Comparison) -> Document:
    model = [("Model", _model(result))]
    if baselines := _baselines(result.encoding):
        model.append(("Baselines", f"{listed(baselines, MOST_BASELINES)}."))
    estimates = [
        findings_on_page(result),
        *(
            inference_tables(result, MOST_TERMS)
            or [Only("terminal", lambda: [weights_table(result, MOST_TERMS)])]
        ),
        on_page(result, "weights"),
        # With no weights, the finding has already given the cause and the fix.
        *(cause_blocks(result) if result.fitted else ()),
    ]
    sections = [
        Section("Data and model", opening(result, model), rank=2),
        Section("Estimates", estimates),
        *last_sections(result),
    ]
    title = f"Logistic regression of {result.data.target} in {result.data.name}"
    return Document(title, result.conclusion, sections, tone(result))


def _model(result: Comparison) -> str:
    recipe = result.recipe
    how = " by maximum likelihood"
    if recipe.C is not None:
        how = f", with an L2 penalty (C = {recipe.C:g}) on the standardised features"
    return f"{MODELS[recipe.link]}{how}{'' if recipe.intercept else '; no intercept'}."


def _baselines(encoding: Encoding) -> list[str]:
    """A formula without an intercept may give a category a column for every level."""
    alone = [term.factors[0] for term in encoding.terms or () if len(term.factors) == 1]
    whole = {factor.expression for factor in alone if factor.with_baseline}
    return [f"{name}={levels[0]}" for name, levels in encoding.levels.items() if name not in whole]
