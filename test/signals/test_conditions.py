"""The condition language."""

import contextlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memory_layer.signals.conditions import parse_condition

VALUES = {"one": [1], "five": [5], "missing": [np.nan], "some": [-3, np.nan, 2], "pair": [3, 4]}


def truth(text):
    (found,) = parse_condition(text).evaluate({n: np.array([v], float) for n, v in VALUES.items()})
    return None if np.isnan(found) else bool(found)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0 < one < five", True),
        ("not one", False),
        ("one == true and five * 2 - 1 >= 9", True),
        ("one > 800ms", True),
        ("bit(five, 2) and not bit(five, 1)", True),
        ("max(abs(some)) == 3 and min(some, one) == -3", True),
        ("some > 1", True),
        ("some > 2", False),
        ("norm(pair) == 5 and pair[1] == 4", True),
        ("missing > 0", None),
        ("not missing > 0", None),
        ("missing != 0", None),
        ("pair[7] > 0", None),
        ("max(missing, one) > 5", None),
        ("missing > 0 and one > 5", False),
        ("missing > 0 or one", True),
        ("finite(one / 0)", False),
    ],
)
def test_three_valued_meaning(text, expected):
    assert truth(text) is expected


def test_a_hold_time_is_part_of_the_text():
    condition = parse_condition("tilt > 0.8  for 50ms")
    assert (condition.hold, condition.signals) == (0.05, ("tilt",))
    assert parse_condition(str(condition)) == condition


@pytest.mark.parametrize(
    "text",
    [
        "__import__('os').system('ls')",
        "a.b",
        "a ** 9",
        "a = 1",
        "[a for a in b]",
        "lambda: a",
        "abss(a)",
        "1 > 0",
        "a" + "+a" * 400,
        "(" * 500,
    ],
)
def test_anything_else_is_refused(text):
    with pytest.raises(ValueError, match=r"condition|function|duration"):
        parse_condition(text)


WORDS = [
    *VALUES,
    *"()[],<+-/*02é.\0",
    "==",
    "and",
    "or",
    "not",
    "for",
    "max",
    "bit",
    "1e999",
    "5ms",
]


@settings(max_examples=500)
@given(st.one_of(st.text(max_size=30), st.lists(st.sampled_from(WORDS), max_size=9).map(" ".join)))
def test_any_text_is_refused_or_gives_a_truth(text):
    with contextlib.suppress(ValueError):
        if set(parse_condition(text).signals) <= set(VALUES):
            assert truth(text) in (True, False, None)


TERMS = st.recursive(
    st.sampled_from(["a", "b", "0", "1", "-2"]),
    lambda inner: st.one_of(
        st.tuples(st.sampled_from(["abs", "max", "min", "finite", "not ", "-"]), inner).map(
            lambda p: "({}({}))".format(*p)
        ),
        st.tuples(inner, st.sampled_from(["<", "<=", ">", ">=", "and", "or"]), inner).map(
            lambda p: f"({' '.join(p)})"
        ),
    ),
    max_leaves=4,
)
SAMPLES = st.lists(st.sampled_from([-np.inf, -2, 0, 0.5, 1, np.inf]), min_size=4, max_size=4)


@settings(max_examples=600)
@given(TERMS.filter(lambda text: "(a" in text or "b)" in text), SAMPLES, SAMPLES)
def test_a_verdict_from_bounds_alone_is_that_of_every_sample(text, a, b):
    with contextlib.suppress(ValueError):  # it names no signal
        condition = parse_condition(text)
        values = {"a": np.reshape(a, (2, 2)), "b": np.reshape(b, (2, 2))}
        verdict = condition.throughout(lambda name: (values[name].min(), values[name].max()))
        assert verdict is None or (condition.evaluate(values) == verdict).all()
