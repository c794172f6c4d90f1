import dask.array as da
import dask.dataframe as dd
import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import logitlab
from support import make_data


@pytest.fixture
def both(client, write, tmp_path, assert_same):
    """Compares a folder with one file of the same rows, and gives the folder's result."""

    def both(frame, folder=None, backends="reference", **options):
        frame.write_parquet(file := tmp_path / "whole.parquet")
        options["backends"] = backends
        spread = logitlab.compare(folder or write(frame), scheduler=client, **options)
        local = logitlab.compare(file, **options)
        assert_same(spread, local)
        return spread, local

    return both


def test_defaults_match_memory_and_scikit_learn(both, table):
    frame = table()
    spread, _ = both(frame, backends="numpy")
    assert [run.verdict for run in spread.runs.values()] == ["optimal", "optimal"]
    X, y = frame.drop("y").to_numpy(), frame["y"].to_numpy()
    X, _, y, _ = train_test_split(X, y, test_size=0.2, random_state=0, stratify=y)
    model = LogisticRegression(solver="newton-cholesky", tol=1e-13)
    scaler = make_pipeline(StandardScaler(), model).fit(X, y)[0]
    np.testing.assert_allclose(spread.runs["reference"].coef, model.coef_ / scaler.scale_, 1e-9)


@pytest.mark.parametrize(
    ("classes", "options"),
    [
        (3, {"optimizer": "adam", "seed": 3, "stratify": False}),
        (3, {"multiclass": "ovr", "class_weight": "balanced", "intercept": False}),
        (3, {"positive": 1, "l1_ratio": 1, "C": 0.05, "test_size": 0}),
        (2, {"standardize": False, "features": "c,a", "lr": 0.05}),
    ],
)
def test_options(both, table, classes, options):
    both(table(classes=classes), backends="numpy", steps=4, **options)


def test_standard_errors(both, table):
    spread, local = both(table(), C=np.inf)
    ours, theirs = (result.to_json()["inference"]["std_error"] for result in (spread, local))
    np.testing.assert_allclose(ours["coef"], theirs["coef"], rtol=1e-9)


def test_separation_is_found(client, write, table):
    frame = table().with_columns(y=pl.col("a") > 0)
    result = logitlab.compare(write(frame), scheduler=client, C=np.inf, backends="numpy")
    assert {run.verdict for run in result.runs.values()} == {"no_optimum"}
    assert [finding.code for finding in result.findings] == ["separation", "leak"]


def test_sorted_text_labels_with_a_rare_class_and_weights(both, table):
    frame = table(classes=3).sort("y")
    words = np.array(["b", "C", "a"])[frame["y"]].tolist()
    words[3], words[5], words[-1], words[-2] = "B", " NA", "z", None
    weights = np.random.default_rng(0).integers(0, 3, len(frame))
    weights[-1] = 1
    spread, _ = both(frame.with_columns(y=pl.Series(words), w=weights), sample_weight="w")
    assert spread.data.classes == ("a", "b", "C", "z")
    assert spread.data.rows_dropped == 2


@pytest.mark.parametrize("missing", ["impute", "drop"])
def test_missing_cells_and_useless_columns(both, table, missing):
    row = pl.int_range(pl.len())
    frame = table().with_columns(
        a=pl.when(row >= 70).then("a"),  # all of the first file
        b=pl.when(row % 9 == 0).then(-999).otherwise("b"),
        customer_id=row * 7,
        day=pl.date(2020, 1, 1 + row % 28),
        same=1.5,
        late=(row > 590),
        sparse=pl.when(row % 3 == 0).then("c"),
    )
    spread, local = both(frame, missing=missing, na_values="-999")
    assert spread.data.features == ("a", "b", "c", "late")
    assert spread.data.notes[1] == local.data.notes[1]
    assert spread.data.notes[-1] == local.data.notes[-1]


@pytest.mark.parametrize("missing", ["impute", "drop"])
def test_all_rows_train_and_only_some_files_have_gaps(both, table, missing):
    frame = table().with_columns(a=pl.when(pl.int_range(pl.len()) >= 70).then("a"))
    spread, local = both(frame, missing=missing, test_size=0)
    assert spread.data.notes[1:] == local.data.notes[1:]


@pytest.mark.parametrize("mark", [-9, "NA"])
def test_rows_marked_as_without_a_target_spoil_no_column(both, table, mark):
    known = pl.int_range(pl.len()) % 3 == 0
    frame = table().with_columns(
        y=pl.when(known).then(pl.col("y").cast(type(mark))).otherwise(pl.lit(mark)),
        c=pl.when(known).then("c"),
        w=pl.when(known).then(2),
    )
    spread, _ = both(frame, na_values="-9", sample_weight="w")
    assert (spread.data.features, spread.data.rows_dropped) == (("a", "b", "c"), 400)


def test_files_may_differ_in_order_and_width_of_columns(both, write, table):
    frame = table().with_columns(pl.col("b").round())
    other = frame[300:].select(pl.col("y").cast(pl.Float32), "c", pl.col("b").cast(pl.Int16), "a")
    folder = write([frame[:300], other])
    (folder / "_SUCCESS").touch()
    (folder / "README.md").write_text("Rows.")
    spread, _ = both(frame, folder)
    assert "Skipped what is not Parquet: README.md." in spread.data.notes


def test_a_target_in_the_names_of_folders(both, table, tmp_path):
    frame = table().sort("y")
    for (label,), part in frame.group_by("y"):
        (folder := tmp_path / "hive" / f"y={label}").mkdir(parents=True)
        part.drop("y").write_parquet(folder / "0.parquet")
    both(frame, tmp_path / "hive")


def test_test_rows_given_apart(both, table, tmp_path):
    table(100, seed=1).write_parquet(test := tmp_path / "test.parquet")
    assert both(table(), test=test)[0].data.rows_test == 100


def test_dask_array_cut_unlike_its_labels(client, assert_same):
    X, y = make_data(400, 4, 3)
    weights = np.random.default_rng(0).random(400)
    options = {"backends": "reference", "sample_weight": weights}
    chunked = da.from_array(X, ((150, 0, 250), 3)), da.from_array(y, 70)
    assert_same(
        logitlab.compare(*chunked, scheduler=client, **options), logitlab.compare(X, y, **options)
    )


@pytest.mark.parametrize("step", ["sort", "merge"])
def test_labels_keep_their_rows_through_a_shuffle(client, write, table, step):
    frame = table().with_columns(key=pl.int_range(pl.len()) % 7)
    rows = dd.read_parquet(write(frame))
    keys = dd.from_dict({"key": range(7)}, npartitions=2)
    rows = rows.sort_values("key") if step == "sort" else rows.merge(keys, on="key")
    options = {"backends": "reference", "test_size": 0}
    spread = logitlab.compare(rows.drop(columns="y"), rows.y, scheduler=client, **options)
    local = logitlab.compare(frame, **options)
    np.testing.assert_allclose(spread.runs["reference"].coef, local.runs["reference"].coef, 1e-9)


def test_a_categorical_target_keeps_its_numbers(client, table, assert_same):
    frame = table(classes=3).with_columns(pl.col("y") * 5).to_pandas().astype({"y": "category"})
    spread = logitlab.compare(dd.from_pandas(frame, 2), scheduler=client, backends="reference")
    assert_same(spread, logitlab.compare(frame, backends="reference"))


def test_a_feature_named_y_stays_when_the_labels_come_apart(client, table, assert_same):
    frame = table().to_pandas()
    X, y = frame[["a", "b"]].rename(columns={"a": "x", "b": "y"}), frame["y"].to_numpy()
    spread = logitlab.compare(dd.from_pandas(X, 2), y, scheduler=client, backends="reference")
    assert spread.data.features == ("x", "y")
    assert_same(spread, logitlab.compare(X, y, backends="reference"))


@pytest.mark.parametrize("apart", [False, True])
def test_dask_frame_with_an_empty_partition(client, write, table, assert_same, apart):
    frame = dd.read_parquet(write(table().sort("a")))
    frame = frame[frame.a > -1]
    data = (frame.drop(columns="y"), frame.y) if apart else (frame,)
    local = logitlab.compare(*(part.compute() for part in data), backends="reference")
    assert_same(logitlab.compare(*data, scheduler=client, backends="reference"), local)
