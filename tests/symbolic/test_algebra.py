"""The library's own sums, products and powers have the values of SymPy's."""

import sympy as sp
from hypothesis import assume, given
from hypothesis import strategies as st

from bayesmeasure.symbolic.algebra import apart, minus, plus, power, times
from bayesmeasure.symbolic.nodes import Continuous

x, a, k = Continuous("x"), sp.Symbol("a", positive=True), sp.Symbol("k", integer=True)
AT = {x: sp.Rational(7, 5), a: sp.Rational(2, 3), k: 3}
LEAVES = [
    x,
    a,
    k,
    x + 1,
    2 - x,
    1 / x,
    x**a,
    sp.exp(-x),
    1 / (1 + sp.exp(x)),
    sp.gamma(a),
    2**k,
    sp.sqrt(2),
    sp.pi,
]
NUMBERS = [sp.S(number) for number in ("0", "1", "-1", "2", "-3/4")]
terms = st.lists(st.sampled_from(LEAVES + NUMBERS), min_size=1, max_size=3).map(lambda parts: sp.Mul(*parts))


def same(got, want):
    return abs((got - want).subs(AT).evalf(30)) < 1e-20


@given(st.lists(terms, max_size=4))
def test_sums_and_products(parts):
    assert plus(*parts) == sp.Add(*parts)
    assert same(times(*parts), sp.Mul(*parts))
    assert same(times(*apart(times(*parts), x)), sp.Mul(*parts))


@given(terms, terms)
def test_differences(left, right):
    assert minus(left, right) == left - right


@given(terms, st.sampled_from([-2, -1, 0, 1, 3, sp.S.Half, a, k, a - k]))
def test_powers(base, exponent):
    assume(base != 0)
    assert same(power(base, exponent), base**exponent)
