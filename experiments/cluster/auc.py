"""The area under the ROC curve, for more scores than one process should sort."""

import numpy as np

from ...core.arrays import Matrix, Theta
from ...core.metrics import ranked_scores
from ...core.problem import Link
from ...core.rows import Rows, RowSource, in_one_piece

BINS, SAMPLE_SCORES = 1 << 14, 1 << 20


def binned_auc(rows: RowSource, link: Link, theta: Theta, present: np.ndarray) -> float | None:
    """Scores are counted in bins that hold about as many rows each; those in one bin are tied."""
    if present.sum() < 2:
        return None
    step = max(rows.shape[0] * theta.shape[1] // SAMPLE_SCORES, 1)
    few = np.sort(ranked_scores(rows.map(_every, step), link, theta)[0], axis=0)
    edges = np.ascontiguousarray(few[:: max(len(few) // BINS, 1)].T)
    # A score that many rows share gets a bin to itself.
    edges[:, :-1] = np.where(np.diff(edges), edges[:, :-1], np.nextafter(edges[:, :-1], -np.inf))
    negatives, positives = rows.sum(_bin_weights, link, theta, edges)
    scored = [0] if link == "binary" else present
    negatives, positives = negatives[scored], positives[scored]
    beaten = (positives * (negatives.cumsum(axis=1) - negatives / 2)).sum(axis=1)
    return float(np.mean(beaten / positives.sum(axis=1) / negatives.sum(axis=1)))


def _every(rows: Rows, step: int) -> Rows:
    return rows[::step]


@in_one_piece
def _bin_weights(rows: Rows, link: Link, theta: Theta, edges: Matrix) -> np.ndarray:
    """(2, outputs, bins): the weight of the other classes, and of each output's own."""
    score, y, weights = ranked_scores(rows, link, theta)
    size = edges.shape[1] + 1
    counts = np.empty((2, len(edges), size))
    for column, own in enumerate(edges):
        positive = y == (1 if link == "binary" else column)
        bins = np.searchsorted(own, score[:, column]) + size * positive
        counts[:, column] = np.bincount(bins, weights, 2 * size).reshape(2, size)
    return counts
