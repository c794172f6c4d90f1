"""An option of the wrong kind is refused by name, and never taken for another value."""

import numpy as np
import pytest

from logitlab import InputError
from logitlab.experiments.settings import Settings


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("C", None),
        ("seed", None),
        ("test_size", None),
        ("l1_ratio", None),
        ("class_weight", np.array([1, 2])),
        ("class_weight", {"a": None}),
        ("optimizer", np.array(["gd", "adam"])),
        ("no_intercept", "false"),
    ],
)
def test_a_value_of_the_wrong_kind_is_refused(name, value):
    with pytest.raises(InputError, match=f"--{name.replace('_', '-')} must be"):
        Settings.from_keywords({name: value})


def test_flags_may_be_negative_and_numpys():
    given = Settings.from_keywords({"no_intercept": np.True_, "no_standardize": False})
    assert (given.objective.intercept, given.objective.standardize) == (False, True)
