"""Programs as students write them. A docstring gives the code of a planted bug."""

import torch
from torch import nn
from torch.nn import functional as F


def _train(X, y, steps, loss, optimizer, outputs=1, zero=True, batch=None):
    X, y = torch.tensor(X, dtype=torch.float32), torch.tensor(y, dtype=torch.float32)
    model = nn.Linear(X.shape[1], outputs)
    optimizer = optimizer(model)
    for _ in range(steps):
        if zero == "each pass":
            optimizer.zero_grad()
        for rows in torch.randperm(len(y)).split(batch) if batch else [slice(None)]:
            if zero is True:
                optimizer.zero_grad()
            loss(model(X[rows]).squeeze(1), y[rows]).backward()
            optimizer.step()
    return model


def _sgd(lr, **more):
    return lambda model: torch.optim.SGD(model.parameters(), lr=lr, **more)


def _adam(lr):
    return lambda model: torch.optim.Adam(model.parameters(), lr=lr)


_logits = F.binary_cross_entropy_with_logits


def module(X, y, lr, steps):
    return _train(X, y, steps, _logits, _sgd(lr))


def sigmoid_and_bce(X, y, lr, epochs):
    model = _train(X, y, epochs, lambda z, t: nn.BCELoss()(z.sigmoid(), t), _sgd(lr, momentum=0.9))
    return model.weight.detach().numpy().ravel(), model.bias.item()


def decay_on_the_weights(X, y, lr, steps):
    def optimizer(model):
        groups = [{"params": [model.weight], "weight_decay": 1e-3}, {"params": [model.bias]}]
        return torch.optim.SGD(groups, lr=lr, momentum=0.8, nesterov=True)

    return _train(X, y, steps, _logits, optimizer).state_dict()


def adam_in_batches(X, y, lr, epochs):
    return _train(X, y, epochs, _logits, _adam(lr), batch=64)


def cross_entropy(X, y, lr, steps):
    outputs = int(y.max()) + 1
    return _train(X, y, steps, lambda z, t: F.cross_entropy(z, t.long()), _adam(lr), outputs)


def wants_tensors(X, y, lr, steps):
    w = torch.randn(X.size(1), dtype=X.dtype, requires_grad=True)
    b = torch.zeros(1, dtype=X.dtype, requires_grad=True)
    for _ in range(steps):
        p = torch.sigmoid(X @ w + b)
        (-(y * torch.log(p + 1e-7) + (1 - y) * torch.log(1 - p + 1e-7)).mean()).backward()
        with torch.no_grad():
            for parameter in (w, b):
                parameter -= lr * parameter.grad
                parameter.grad.zero_()
    return w, b


def never_zeroes(X, y, lr, steps):
    """gradient_not_zeroed"""
    return _train(X, y, steps, _logits, _sgd(lr), zero=False)


def never_zeroes_with_adam(X, y, lr, steps):
    """gradient_not_zeroed"""
    return _train(X, y, steps, _logits, _adam(lr), zero=False)


def zeroes_once_a_pass(X, y, lr, steps):
    """gradient_not_zeroed"""
    return _train(X, y, steps, _logits, _sgd(lr), zero="each pass", batch=32)


def sigmoid_before_logits_loss(X, y, lr, steps):
    """sigmoid_twice"""
    return _train(X, y, steps, lambda z, t: _logits(z.sigmoid(), t), _sgd(lr))


def softmax_before_cross_entropy(X, y, lr, steps):
    """sigmoid_twice"""

    def loss(z, t):
        return F.cross_entropy(z.softmax(dim=1), t.long())

    return _train(X, y, steps, loss, _adam(lr), int(y.max()) + 1)


def summed_loss(X, y, lr, steps):
    """sum_for_mean"""
    return _train(X, y, steps, nn.BCEWithLogitsLoss(reduction="sum"), _sgd(lr))


def decay_on_the_bias(X, y, lr, steps):
    """intercept_penalized"""
    return _train(X, y, steps, _logits, _sgd(lr, weight_decay=1e-3))


def bias_left_out_of_the_optimizer(X, y, lr, steps):
    """intercept_missing"""
    return _train(X, y, steps, _logits, lambda model: torch.optim.SGD([model.weight], lr=lr))


def column_against_row(X, y, lr, steps):
    """broadcast"""
    return _train(
        X, y, steps, lambda z, t: (F.softplus(z[:, None]) - t * z[:, None]).mean(), _sgd(lr)
    )


def log_of_the_sigmoid(X, y, lr, steps):
    """overflow"""

    def loss(z, t):
        return -(t * z.sigmoid().log() + (1 - t) * (1 - z.sigmoid()).log()).mean()

    return _train(X, y, steps, loss, _sgd(lr))


def scores_given_to_bce(X, y, lr, steps):
    """sigmoid_missing"""
    return _train(X, y, steps, F.binary_cross_entropy, _sgd(lr))
