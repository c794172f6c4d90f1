import copy
import json
import subprocess
import sys

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import logitlab
from support import make_data

torch = pytest.importorskip("torch")
nn, F = torch.nn, torch.nn.functional
X, y = make_data(400, 3)
RAW = X * [1, 300, 0.01] + [0, 2000, 0]
LOGITS = nn.BCEWithLogitsLoss()


def codes(result):
    return [cause.code for cause in result.causes]


def decaying(model, decay, kind=torch.optim.SGD):
    groups = [{"params": [model.weight], "weight_decay": decay}]
    return kind([*groups, {"params": [model.bias], "weight_decay": 0}], lr=0.1)


@pytest.mark.parametrize(("n", "C"), [(400, 1), (400, 0.001), (50_000, 1)])
def test_finds_C_in_float32_on_raw_features(n, C):
    (rows, labels), model = make_data(n, 3), nn.Linear(3, 1)
    optimizer = decaying(model, 0.25 / (C * n), torch.optim.Adam)

    def loss(z, t):
        return LOGITS(z, t) + 0.75 / (C * n) * model.weight.square().sum() / 2

    result = logitlab.check_loss(model, loss, rows * [1, 300, 0.01] + 2000, labels, optimizer)
    assert (result.code, result.objective.l1_ratio) == ("correct", 0)
    assert result.objective.C == pytest.approx(C, rel=2e-3)


@pytest.mark.parametrize("pos_weight", [3.0, (y == 0).sum() / (y == 1).sum()])
def test_the_settings_that_it_gives_have_the_same_optimum(pos_weight):
    model = nn.Linear(3, 1, dtype=torch.float64)
    loss = nn.BCEWithLogitsLoss(pos_weight=torch.tensor([pos_weight]))
    result = logitlab.check_loss(model, loss, X, y, decaying(model, 0.05))
    assert "effective C" in result.notes[0]
    oracle = eval(result.settings, {"LogisticRegression": LogisticRegression})
    oracle.set_params(tol=1e-10).fit(X, y)
    model.weight.data, model.bias.data = torch.tensor(oracle.coef_), torch.tensor(oracle.intercept_)
    loss(model(torch.tensor(X)), torch.tensor(y[:, None] * 1.0)).backward()
    assert (model.weight.grad + 0.05 * model.weight).abs().max() < 2e-5


def test_the_strength_in_a_fix_allows_for_pos_weight():
    model = nn.Linear(3, 1)
    loss = nn.BCEWithLogitsLoss(pos_weight=torch.tensor((y == 0).sum() / (y == 1).sum()))
    result = logitlab.check_loss(model, loss, RAW, y, decaying(model, 1 / 400), C=1)
    assert codes(result) == ["penalty_strength"]
    decay = float(result.causes[0].fix.split("weight_decay=")[1].split(";")[0])
    assert logitlab.check_loss(model, loss, RAW, y, decaying(model, decay), C=1).code == "correct"


def test_faults_of_the_optimizer():
    model = nn.Linear(3, 1)
    for optimizer, code in [
        (torch.optim.SGD(model.parameters(), weight_decay=1e-8), "intercept_penalized"),
        (torch.optim.AdamW(model.parameters()), "decoupled_decay"),
        (torch.optim.Adafactor(model.parameters(), weight_decay=0.1), "decoupled_decay"),
        (torch.optim.SGD([model.weight]), "intercept_missing"),
        (torch.optim.SGD(model.parameters(), maximize=True), "wrong_sign"),
    ]:
        result = logitlab.check_loss(model, LOGITS, RAW, y, optimizer=optimizer)
        assert (result.code, codes(result)) == ("faulty", [code])


def test_a_likelihood_may_be_maximised():
    model = nn.Linear(3, 1)
    optimizer = torch.optim.SGD(model.parameters(), maximize=True)
    assert logitlab.check_loss(model, lambda z, t: -LOGITS(z, t), X, y, optimizer).code == "correct"


def by_hand(z, t):
    return (F.softplus(z) - t * z).mean()


@pytest.mark.parametrize(
    ("loss", "labels", "code", "causes"),
    [
        (lambda z, t: F.binary_cross_entropy(z.sigmoid().squeeze(), t), y, "correct", []),
        (lambda z, t: by_hand(z.squeeze(), t), y, "correct", []),
        (lambda model, X, t: by_hand(model(X), t), y, "correct", []),
        (LOGITS, torch.tensor(y), "correct", []),
        (by_hand, torch.tensor(y), "faulty", ["broadcast"]),
        (lambda z, t: LOGITS(z.sigmoid(), t), y, "faulty", ["sigmoid_twice"]),
        (lambda z, t: -LOGITS(z, t), y, "faulty", ["wrong_sign"]),
        (nn.MSELoss(), y, "faulty", ["sigmoid_missing"]),
        (lambda z, t: LOGITS(z, 0.9 * t + 0.05), y, "undecided", ["unexplained"]),
    ],
)
def test_losses(loss, labels, code, causes):
    result = logitlab.check_loss(nn.Linear(3, 1), loss, RAW, labels)
    assert (result.code, codes(result)) == (code, causes)
    assert json.loads(json.dumps(result.to_json()))["conclusion"] == result.conclusion
    assert code in repr(result)


def test_a_penalty_in_a_summed_softmax_loss():
    model = nn.Linear(3, 3)

    def loss(z, t):
        return F.cross_entropy(z, t, reduction="sum") + 2 * model.weight.abs().sum()

    found = logitlab.check_loss(model, loss, *make_data(300, 3, 3)).objective
    assert (found.multiclass, found.l1_ratio) == ("multinomial", 1)
    assert found.C == pytest.approx(0.5, rel=1e-3)


@pytest.mark.parametrize("loss", [LOGITS, lambda z, t: z.missing])
def test_it_leaves_everything_as_it_found_it(loss):
    model = nn.Sequential(nn.Dropout(0.5), nn.Linear(3, 1))
    optimizer = torch.optim.Adam(model.parameters())
    model(torch.ones(1, 3)).sum().backward()
    optimizer.step()

    def state():
        slopes = [parameter.grad for parameter in model.parameters()]
        return model.state_dict(), optimizer.state_dict()["state"], slopes, torch.get_rng_state()

    before = copy.deepcopy(state())
    try:
        assert logitlab.check_loss(model, loss, RAW, y, optimizer).code == "correct"
    except AttributeError:
        assert loss is not LOGITS
    torch.testing.assert_close(state(), before, rtol=0, atol=0)
    assert model[0].training


def test_refusals():
    for model, loss, words in [
        (nn.Sequential(nn.Linear(3, 4), nn.Linear(4, 1)), LOGITS, "one linear layer"),
        (nn.Linear(5, 1), LOGITS, r"3 features.*\(1, 5\)"),
        (nn.Linear(3, 4), LOGITS, "4 outputs"),
        (nn.Linear(3, 1), nn.TripletMarginLoss(), "The loss fails"),
        (nn.Linear(3, 1), nn.BCELoss, "as a function"),
        (LogisticRegression(), LOGITS, "torch module or a Keras model"),
    ]:
        with pytest.raises(logitlab.InputError, match=words):
            logitlab.check_loss(model, loss, X, y)


def test_keras():
    script = """
import json, keras, numpy as np, logitlab, pytest
rng = np.random.default_rng(0)
X, y = rng.normal(5, 20, (200, 3)), rng.integers(2, size=200)

def network(*before, units=1, activation="sigmoid", **more):
    dense = keras.layers.Dense(units, activation, **more)
    return keras.Sequential([keras.Input((3,)), *before, dense])

def report(model, loss="binary_crossentropy", y=y, **options):
    before = model.get_weights()
    print(json.dumps(logitlab.check_loss(model, loss, X, y, **options).to_json()))
    assert all(map(np.array_equal, before, model.get_weights()))

report(network(kernel_regularizer=keras.regularizers.L2(1 / 200)), C=1)
report(network(), optimizer="adamw")
report(network(), optimizer=keras.optimizers.SGD(weight_decay=0.01, momentum=0.5))
scaler = keras.layers.Normalization()
scaler.adapt(X)
model = network(scaler, units=3, activation="softmax")
model.compile("sgd", "sparse_categorical_crossentropy")
report(model, None, rng.integers(3, size=200))
model = network(kernel_regularizer=keras.regularizers.L2(1 / 200))
model.compile("sgd", ["binary_crossentropy"], loss_weights=[2.0])
assert logitlab.check_loss(model, None, X, y, C=1).code == "correct"
for units, loss in [(1, "binary_crossentropy"), (2, keras.losses.SparseCategoricalCrossentropy())]:
    found = logitlab.check_loss(network(units=units, activation=None), loss, X, y)
    assert [cause.code for cause in found.causes] == ["sigmoid_missing"]
smoothed = keras.losses.BinaryCrossentropy(from_logits=True, label_smoothing=0.2)
assert logitlab.check_loss(network(activation=None), smoothed, X, y).code == "undecided"
with pytest.raises(logitlab.InputError, match="constrains"):
    report(network(kernel_constraint="non_neg"))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    l2, adamw, sgd, softmax = results = [json.loads(line) for line in done.stdout.splitlines()]
    found = [[cause["code"] for cause in result["causes"]] for result in results]
    assert found == [["penalty_strength"], ["decoupled_decay"], ["intercept_penalized"], []]
    assert np.allclose([l2["objective"]["C"], l2["strength"]], [0.5, 0.01], rtol=1e-3)
    assert "λ = 0.01" in l2["notes"][0]
    assert "AdamW" in adamw["conclusion"]
    assert sgd["objective"]["C"] == pytest.approx(1, rel=1e-3)
    assert softmax["objective"]["multiclass"] == "multinomial"


@pytest.mark.parametrize(
    ("loss", "code"), [(nn.CrossEntropyLoss(), "softmax_axis"), (nn.BCELoss(), "sigmoid_missing")]
)
def test_a_loss_that_does_not_suit_one_raw_output(loss, code):
    result = logitlab.check_loss(nn.Linear(3, 1), loss, X, y)
    assert (result.code, codes(result)) == ("faulty", [code])
