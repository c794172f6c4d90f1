import formulaic
import numpy as np
import pytest

from logitlab import InputError


@pytest.mark.parametrize(
    "terms",
    [
        "age * city",
        "age + age:city",
        "age:city",
        "(age + income + city) ** 2",
        "np.log(income) + I(age ** 2)",
        "C(band) * city",
        "C(band) + C(band):city",
        "C(city, contr.treatment('Oslo')) + age",
    ],
)
def test_same_columns_as_formulaic(terms, people, read):
    people["band"] = people.age // 30
    _, split = read(people, formula=f"y ~ {terms}")
    expected = formulaic.model_matrix(terms, people).to_numpy(float)[:, 1:]
    assert sorted(split.train.X.T.tolist()) == sorted(expected.T.tolist())


@pytest.mark.parametrize(
    ("terms", "features"),
    [
        (". - income", ("age", "city=New York", "city=Oslo")),
        ("relevel(as.factor(city), ref = 'Oslo')", ("city=Köln", "city=New York")),
        ("age + I(age^2) + age:log(income)", ("age", "I(age^2)", "age:log(income)")),
    ],
)
def test_names_as_in_r(terms, features, people, read):
    assert read(people, formula=f"y ~ {terms}")[1].features == features


def test_names_with_spaces(people, read):
    frame = people.rename(columns={"income": "net pay"})
    _, split = read(frame, formula="y ~ `net pay` + sqrt(`net pay`)")
    np.testing.assert_array_equal(split.train.X[:, 1], np.sqrt(people.income))
    with pytest.raises(InputError, match="in backticks: `net pay`"):
        read(frame, formula="y ~ age + net pay")


def test_a_dot_leaves_a_factor_a_factor(people, read):
    frame = people.assign(band=people.age // 30)[["income", "band", "y"]]
    assert read(frame, formula="y ~ . + factor(band)")[1].features == ("income", "band=1", "band=2")


def test_the_target_may_be_a_factor(people, read):
    dataset, split = read(people, formula="as.factor(y) ~ age")
    assert (dataset.target, split.features) == ("y", ("age",))


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ agee", "Did you mean 'age'"),
        ("y ~ age - 1", "--no-intercept"),
        ("y ~ log(city)", "is a category"),
        ("y ~ log(age - age)", "infinite or undefined"),
        ("y ~ (age", "Cannot read the formula"),
        ("log(y) ~ age", "name alone"),
        ("cbind(y, age) ~ city", "--sample-weight"),
        ("y = age", "as in y ~ a"),
        ("y ~ factor(age) + age:income", "both as a number and as a category"),
        ("y ~ print(age)", "cannot use"),
    ],
)
def test_refused(formula, message, people, read):
    with pytest.raises(InputError, match=message):
        read(people, formula=formula)
