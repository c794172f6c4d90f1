"""Weights as people save them give the same numbers; any other file gives a message."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from safetensors.numpy import save_file

from logitlab import InputError
from logitlab.core.explain.names import aligned
from logitlab.core.explain.weights import layouts, rounding_error
from logitlab.experiments.weight_files import READERS, read_weights

FEATURES = ("age", "weight", "rank=2")
W, B = np.array([[0.5, -1.25, 2.0]]), np.array([0.75])
THETA = np.vstack([W.T, B])
CLASSES = ("a", "b", "c")
WIDE = np.arange(12).reshape(4, 3) / 8 - 0.5


def theta_of(path, classes=("no", "yes")):
    weights = aligned(read_weights(path), FEATURES, classes)
    return layouts(weights, FEATURES, len(classes))[0].theta


TEXTS = {
    "plain.json": json.dumps({"coef": W.tolist(), "intercept": B.tolist()}),
    "flat.json": json.dumps({"w": W[0].tolist(), "b": 0.75}),
    "sklearn.json": json.dumps({"coef_": W.tolist(), "intercept_": [0.75], "C": 1}),
    "keras.json": json.dumps({"dense/kernel": W.T.tolist(), "dense/bias": [0.75]}),
    "named.json": '{"rank_2": 2, "Intercept": 0.75, "weight": -1.25, "age": 0.5}',
    "listed.json": '{"features": ["weight", "age", "rank2"], "coef": [-1.25, 0.5, 2], "b": 0.75}',
    "pair.json": "[[0.5, -1.25, 2], 0.75]",
    "vector.json": "[0.75, 0.5, -1.25, 2]",
    "row.csv": "0.75,0.5,-1.25,2\n",
    "column.txt": "# from savetxt\n7.5e-01\n5e-01\n-1.25e+00\n2e+00\n",
    "headed.csv": "coef\n0.75\n0.5\n-1.25\n2\n",
    "across.csv": "weight,age,rank=2,intercept\r\n-1.25,0.5,2,0.75\r\n\r\n",
    "down.csv": "feature,weight\nage,0.5\nweight,-1.25\nrank=2,2\nconst,0.75\n",
    "bare.tsv": "age\t0.5\nweight\t-1.25\nC(rank)[T.2]\t2\nIntercept\t0.75\n",
    "series.csv": pd.Series([0.75, 0.5, -1.25, 2], ["const", *FEATURES]).to_csv(),
    "frame.csv": pd.DataFrame([[0.75, 0.5, -1.25, 2]]).to_csv(),
    "no_index.csv": pd.DataFrame([[0.75, 0.5, -1.25, 2]]).to_csv(index=False),
    "excel.csv": "\ufeffterm;value\nage;0,5\nweight;\u22121,25\nrank=2;2\nIntercept;0,75\n;\n",
    "r.csv": '"","Estimate","Std. Error","z value","Pr(>|z|)"\n"(Intercept)",0.75,1,2,<2e-16\n'
    '"age",0.5,1,2,0.1\n"weight",-1.25,1,2,0.1\n"rank2",2,1,2,0.1\n',
    "r.txt": '"x"\n"(Intercept)" 0.75\n"age" 0.5\n"weight" -1.25\n"rank2" 2\n',
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("name", TEXTS)
def test_text_files(name, encoding, tmp_path):
    text = TEXTS[name] if encoding == "utf-8" else TEXTS[name].lstrip("\ufeff")
    (tmp_path / name).write_bytes(text.encode(encoding))
    np.testing.assert_array_equal(theta_of(tmp_path / name), THETA)


def test_binary_files(tmp_path):
    import torch

    np.save(tmp_path / "a.npy", np.append(B, W))
    np.savez(tmp_path / "b.npz", coef=W, intercept=B)
    np.savez(tmp_path / "c.npz", W, B)
    save_file({"linear.weight": W, "linear.bias": B}, tmp_path / "d.safetensors")
    state = {"0.weight": torch.tensor(W).bfloat16(), "0.bias": torch.tensor(B).bfloat16()}
    torch.save(state, tmp_path / "e.pt")
    torch.save({"epoch": 3, "model_state_dict": state}, tmp_path / "f.pth")
    torch.save([torch.tensor(part, requires_grad=True) for part in (W, B)], tmp_path / "g.pt")
    for path in tmp_path.iterdir():
        np.testing.assert_array_equal(theta_of(path), THETA, path.name)


@pytest.mark.parametrize("turned", [False, True])
def test_a_table_is_matched_by_both_its_labels(turned, tmp_path):
    frame = pd.DataFrame(WIDE, [*FEATURES, "intercept"], CLASSES).iloc[[3, 1, 0, 2], [2, 0, 1]]
    (frame.T if turned else frame).to_csv(tmp_path / "w.csv")
    np.testing.assert_array_equal(theta_of(tmp_path / "w.csv", CLASSES), WIDE)


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


@pytest.mark.parametrize("name", ["w.pkl", "w.joblib", "w.pt", "whole.pt", "w.npy", "w.npz"])
def test_no_file_runs_code(name, tmp_path):
    import torch

    path, trap = tmp_path / name, Trap(tmp_path / "ran")
    if name == "whole.pt":
        torch.save(trap, path)
    elif name == "w.npy":
        np.save(path, np.array([trap]))
    else:
        path.write_bytes(pickle.dumps(trap, protocol=2))
    with pytest.raises(InputError):
        read_weights(path)
    assert not trap.path.exists()


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("w.json", '{"coef": [[1, 2]], "intercept": [0]}', r"\(1, 2\).*\(1, 3\)"),
        ("w.json", '{"coef": [[1, NaN, 2]], "intercept": [0]}', "diverged"),
        ("w.json", '{"coef": [[1, 2], [3]]}', "table of numbers"),
        ("w.json", '{"age": 1, "height": 2, "rank=2": 3}', "weights: height.*data: weight"),
        ("w.json", '{"a.weight": [[1]], "b.weight": [[1]]}', "one layer"),
        ("w.json", '{"coef": [[1, 2', "Cannot read"),
        ("w.json", '{"coef": [1, 2, 3], "scaler": {"mean": [1, 2, 3]}}', "holds scaler"),
        ("w.json", '{"model": {"coef": [1, 2, 3]}, "x_std": [1, 2, 3]}', "holds x_std"),
        ("w.csv", "", "empty"),
        ("w.csv", "1,2,3\n4,oops,6\n", "'oops'"),
    ],
)
def test_a_bad_file_gets_its_cause(name, text, said, tmp_path):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=said):
        theta_of(tmp_path / name)


def test_rounding_is_seen():
    values = np.random.default_rng(0).normal(size=(5, 2))
    assert rounding_error(values).max() < 1e-14
    assert 1e-9 < rounding_error(values.astype("float32").astype(float)).max() < 1e-6
    assert rounding_error(values.round(4)).min() == pytest.approx(5e-5)


def survives(path):
    for classes in (CLASSES[:2], CLASSES):
        try:
            theta = theta_of(path, classes)
        except InputError:
            continue
        assert theta.shape in {(4, 1), (4, len(classes))}
        assert np.isfinite(theta).all()


FUZZ = settings(
    max_examples=150,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
WORDS = st.sampled_from(
    [*FEATURES, *CLASSES, "coef", "intercept", "features", "classes", "model", "arr_0", "x1", ""]
)
NUMBERS = st.sampled_from([0, 1, -2.5, 1e-320, 1e308, 10**400, float("nan"), True, None, "3"])
VALUES = st.recursive(
    NUMBERS | WORDS | st.sampled_from([W.tolist(), WIDE.tolist(), [1, 2, 3], list(FEATURES)]),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(WORDS, inner, max_size=4),
    max_leaves=8,
)


@FUZZ
@given(VALUES | st.dictionaries(WORDS, VALUES, max_size=4))
def test_any_json(tmp_path, value):
    (tmp_path / "w.json").write_text(json.dumps(value))
    survives(tmp_path / "w.json")


@FUZZ
@given(
    st.integers(1, 5).flatmap(
        lambda n: st.lists(st.lists(NUMBERS | WORDS, min_size=n, max_size=n), max_size=5)
    ),
    st.sampled_from(",; \t"),
)
def test_any_table(tmp_path, rows, mark):
    (tmp_path / "w.csv").write_text("\n".join(mark.join(map(str, row)) for row in rows))
    survives(tmp_path / "w.csv")


@FUZZ
@given(st.sampled_from(sorted(TEXTS)), st.integers(0, 200), st.binary(max_size=4), st.data())
def test_any_damage(tmp_path, name, at, junk, data):
    content = TEXTS[name].encode()
    if data.draw(st.booleans()):
        np.savez(tmp_path / "w.npz", coef=W, intercept=B)
        name, content, at = "w.npz", (tmp_path / "w.npz").read_bytes(), at * 2
    suffix = data.draw(st.sampled_from([name[name.index(".") :]] * 9 + sorted(READERS)))
    (tmp_path / f"w{suffix}").write_bytes(content[:at] + junk + content[at + 2 :])
    survives(tmp_path / f"w{suffix}")


@pytest.mark.parametrize("line", ["{0},{1},", "{1},{0}", "{0},,{1}", "{0},{1},checked"])
def test_a_table_with_columns_added_or_moved(line, tmp_path):
    def read(pattern):
        rows = [("term", "coef"), ("intercept", 0.5), ("a", -1.5), ("b", 2.0)]
        (path := tmp_path / "w.csv").write_text("\n".join(pattern.format(*row) for row in rows))
        return read_weights(path)

    np.testing.assert_equal(vars(read(line)), vars(read("{0},{1}")))


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("columns", [["feature", "coef"], ["coef", "feature"]])
def test_row_numbers_beside_the_names_are_not_weights(tmp_path, header, columns):
    table = pd.DataFrame({"feature": ["a", "b", "intercept"], "coef": [2.5, -1.5, 0.5]})
    table.sort_values("coef")[columns].to_csv(tmp_path / "w.csv", header=header)
    weights = read_weights(tmp_path / "w.csv")
    assert (weights.names, weights.coef.tolist()) == (("b", "intercept", "a"), [[-1.5, 0.5, 2.5]])
