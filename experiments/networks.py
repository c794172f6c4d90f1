"""A torch module or a Keras model, as one linear layer and whatever comes before it."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.arrays import Matrix
from ..core.errors import InputError
from ..core.explain.weights import Weights
from .forward import Forward, framework_of, link_between, output_of, probabilities
from .weight_files import from_mapping, numbers

NOT_ITS_WEIGHTS = (
    "does not give the logits or the probabilities of its own weights. Look for a second "
    "activation, a temperature, another link, or features that it scales itself. To judge the "
    "weights alone, pass (coef, intercept)."
)


@dataclass(frozen=True)
class Network:
    model: Any
    source: str
    forward: Forward

    @property
    def layer(self) -> Any:
        """None where the weights are bare parameters."""
        if framework_of(self.model) == "torch":
            linear = sys.modules["torch"].nn.Linear
            found = [module for module in self.model.modules() if isinstance(module, linear)]
        else:
            found = list(_built_dense_layers(self.model))
        if len(found) > 1:
            raise InputError(
                f"{self.source} has {len(found)} linear layers: logistic regression is one layer."
            )
        return found[0] if found else None

    @property
    def weights(self) -> Weights:
        layer = self.layer
        if framework_of(self.model) == "keras":
            if layer is None:
                raise InputError(f"{self.source} has no Dense layer with weights: build it first.")
            coef, bias = numbers(layer.kernel, self.source).T, getattr(layer, "bias", None)
        elif layer is None or (layer.bias is None and len([*self.model.parameters()]) == 2):
            named = dict(self.model.named_parameters()) or self.model.state_dict()
            return from_mapping(named, self.source)
        else:
            coef, bias = numbers(layer.weight, self.source), layer.bias
        intercept = np.zeros(len(coef)) if bias is None else numbers(bias, self.source)
        return Weights(self.source, coef, intercept)

    def prepares_its_rows(self) -> bool:
        """Whether its layer is given anything but the rows themselves, small or large."""
        if self.layer is None:
            return False
        # Numbers that no type rounds.
        digits = np.random.default_rng(0).integers(-8, 8, (4, self.weights.coef.shape[1]))
        rows = digits * 2.0 ** np.array([[-8], [0], [4], [12]])
        try:
            return not np.array_equal(self._input_of_layer(rows), rows)
        except Exception:  # it takes other columns than its layer does
            return True

    def transform(self, X: Any) -> Matrix:
        """The rows as its layer is given them. Raises ValueError, as a pipeline's steps do."""
        weights = self.weights
        try:
            rows = np.asarray(X.toarray() if hasattr(X, "toarray") else X, dtype=np.float64)
            features, tables = self._input_of_layer(rows), probabilities(self.forward, rows)
        except Exception as error:  # from the user's own code
            raise ValueError(f"{type(error).__name__}: {error}") from error
        scores = features @ weights.coef.T + (0 if weights.intercept is None else weights.intercept)
        if link_between(scores, tables) is None:
            raise ValueError(f"it {NOT_ITS_WEIGHTS}")
        return features

    def _input_of_layer(self, rows: Matrix) -> Matrix:
        layer, seen = self.layer, []
        method = "forward" if framework_of(self.model) == "torch" else "call"
        own, before = getattr(layer, method), vars(layer).get(method)

        def listening(features: Any, *args: Any, **keywords: Any) -> Any:
            seen.append(features)
            return own(features, *args, **keywords)

        def up_to_the_layer(rows: Matrix) -> Any:
            self.forward(rows)
            return seen[-1] if seen else rows  # it may use the layer's weights without a call

        vars(layer)[method] = listening  # Keras has no hooks
        try:
            return output_of(up_to_the_layer, rows)
        finally:
            del vars(layer)[method]
            if before is not None:
                vars(layer)[method] = before


def _built_dense_layers(layer: Any) -> Iterator[Any]:
    if hasattr(layer, "kernel"):
        yield layer
    for inner in getattr(layer, "layers", ()):
        yield from _built_dense_layers(inner)
