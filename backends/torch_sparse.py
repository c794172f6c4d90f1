"""A linear layer for sparse rows. `nn.Linear` takes them too, at 20 to 70 times the cost."""

import warnings
from typing import Any

import torch
from torch import Tensor, nn


class SparseInput:
    """A `Sparse` matrix on the device, with its transpose kept ready for the backward pass."""

    def __init__(self, X: Any, **on: Any) -> None:
        self._X, self._on = X, on
        self.offset = torch.as_tensor(X.offset, **on)
        self.matrix, self.transposed = self._csr(X.matrix), self._csr(X.matrix.T.tocsr())

    def __getitem__(self, batch: Tensor) -> "SparseInput":
        return SparseInput(self._X[batch.numpy(force=True)], **self._on)  # torch cannot slice CSR

    def _csr(self, matrix: Any) -> Tensor:
        starts, columns, values = map(torch.as_tensor, (matrix.indptr, matrix.indices, matrix.data))
        with warnings.catch_warnings(action="ignore"):  # "support is in beta state"
            return torch.sparse_csr_tensor(
                starts, columns, values, matrix.shape, check_invariants=False, **self._on
            )


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, W: Tensor, X: SparseInput) -> Tensor:
        ctx.X = X
        return _times(X.matrix, W)

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, None]:
        return _times(ctx.X.transposed, upstream), None


def _times(matrix: Tensor, dense: Tensor) -> Tensor:
    if dense.shape[1] == 1:
        return torch.mv(matrix, dense[:, 0].contiguous()).unsqueeze(1)
    return matrix @ dense.contiguous()


class SparseLinear(nn.Linear):
    def forward(self, X: SparseInput) -> Tensor:  # type: ignore[override]
        W = self.weight.T
        scores: Tensor = _Product.apply(W, X) - X.offset @ W  # type: ignore[no-untyped-call]
        return scores if self.bias is None else scores + self.bias
