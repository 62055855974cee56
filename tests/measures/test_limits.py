"""Past a limit the answer is a `LimitError`, and below it large inputs take the short way."""

import pytest
import sympy as sp

import bayesmeasure as bm

DIE, N = bm.DiscreteUniform(1, 6), bm.Normal(0, 1)


def faces(*dice):
    return len(set(dice))


@pytest.mark.parametrize(
    "question",
    [
        lambda: (DIE**100).pushforward(faces),
        lambda: (DIE**100).weight(faces),
        lambda: (DIE**100).given(lambda *dice: faces(*dice) == 2),
        lambda: (DIE**10**9).atoms,
        lambda: bm.product(lambda i: bm.Normal(i, 1), sp.Range(10**9)),
        lambda: N.integrate(lambda t: sp.exp(-(t**4)), digits=10**3),
        lambda: N.integrate(lambda t: t**2, digits=10**9),
    ],
)
def test_what_is_past_a_limit(question):
    with pytest.raises(bm.LimitError):
        question()


def test_an_opaque_function_of_several_dice_is_called_on_their_table():
    assert (DIE**5).pushforward(faces).mean() == 6 * (1 - sp.Rational(5, 6) ** 5)
    assert (DIE**5).restrict(lambda *dice: faces(*dice) == 1).mass == sp.Rational(1, 6**4)


def test_large_sets():
    assert bm.Geometric(sp.S.Half)({*range(2, 3000), 4000}) == sum(
        sp.S.Half**k for k in (*range(2, 3000), 4000)
    )
    stripes = sp.Union(*(sp.Interval(2 * i, 2 * i + 1) for i in range(50)), evaluate=False)
    assert bm.Lebesgue()(stripes) == 50
    assert bm.Lebesgue()(sp.Union(sp.Interval(0, 2), sp.Interval(1, 3), evaluate=False)) == 3


def test_the_covariance_of_many_independent_coordinates():
    covariance = (bm.Normal(0, 2) ** 300).covariance()
    assert (covariance[7, 7], covariance[7, 8]) == (4, 0)
