import re

import numpy as np
import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.cells import cell_len
from statsmodels.stats.proportion import proportion_confint

import logitlab
from logitlab.experiments.report.document import Number
from logitlab.experiments.terminal import as_text, labelled, rendered, table
from support import make_data


def test_every_result_fits_80_columns_and_ends_with_its_answer(runs):
    for result in runs.values():
        text = repr(result)
        assert max(map(cell_len, text.splitlines())) <= 80
        assert " ".join(text.split()).endswith(result.conclusion)


def test_the_answer_says_who_and_why(runs):
    assert runs["agreed"].conclusion.startswith("They agree: numpy reached")
    assert "numpy stopped short of the optimum (too few steps)" in runs["short"].conclusion
    assert "numpy diverged (too large a step)" in runs["diverged"].conclusion
    assert runs["separated"].conclusion.startswith("There is no optimum")


def test_test_accuracy_has_its_interval(runs):
    result = runs["agreed"]
    accuracy, n = result.runs["numpy"].metrics["test"].accuracy, result.data.rows_test
    low, high = proportion_confint(round(accuracy * n), n, method="wilson")
    row = rf"^numpy +optimal .* {accuracy:.3f} +{low:.3f}–{high:.3f}$"
    assert re.search(row, repr(result), re.MULTILINE)


def test_log_every_chooses_the_steps_shown():
    result = logitlab.compare(*make_data(), backends="numpy", steps=1500, log_every=300)
    losses = repr(result).split("Objective by step")[1].split("\n\n")[0].splitlines()[3:]
    assert [line.split()[0] for line in losses] == ["0", "300", "600", "900", "1,200", "last"]


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(
    st.lists(st.text("ab=表", min_size=1, max_size=38), min_size=1, max_size=3),
    st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=12),
)
def test_a_table_breaks_no_name_and_cuts_no_number(names, values):
    numbers = [Number(value, ".7f") for value in values]
    text = as_text(table(["", *"n" * len(values)], [[name, *numbers] for name in names]))
    assert max(map(cell_len, text.splitlines())) <= 80
    assert set(names) <= set(text.split())
    cells = [word for word in text.split() if word[-1].isdigit()]
    assert sorted(cells) == sorted(map(str, numbers * len(names)))


def test_decimal_points_line_up():
    rows = [["x", Number(value, "#.5g")] for value in (-10.869, 0.0057365, 3.0335e-06)]
    assert (
        len({line.index(".") for line in as_text(table(["", "coef"], rows)).splitlines()[2:]}) == 1
    )


def test_an_option_stays_beside_its_value():
    for length in range(55, 75):
        assert "--steps 600" in as_text(labelled([("Fix", "x" * length + " use --steps 600")]))


def test_names_are_neither_markup_nor_escape_codes():
    X, y = make_data()
    names = ["[bold]a[/]", "[/oops]", "\x1b]0;title\x07", ":smile:\u202e"]
    frame = pl.DataFrame(X, names).with_columns(y=pl.Series(np.array(["\x1b[2J", "[red]"])[y]))
    view = rendered(logitlab.fit(frame).document())
    text = re.sub("\x1b\\[[0-9;]*m", "", as_text(view, colour=True))
    assert all(line.isprintable() for line in text.splitlines())
    for shown in ("[bold]a[/]", "[/oops]", r"\x1b]0;title\x07", ":smile:", r"\x1b[2J", "[red]"):
        assert shown in text


def test_the_answer_counts_weighted_rows_as_the_table_does():
    counts = {"dose": [1, 2, 3, 4] * 2, "y": [1] * 4 + [0] * 4, "n": [1, 4, 9, 13, 19, 16, 11, 7]}
    result = logitlab.fit(pl.DataFrame(counts), sample_weight="n")
    assert result.conclusion == "On 80 rows, the odds that y is 1 rise with dose (p < 0.05)."
