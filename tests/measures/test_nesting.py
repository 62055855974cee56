"""A user's function may use the library, and even the very measure that it is handed to."""

import math

import numpy as np
import pytest
import sympy as sp

import bayesmeasure as bm

R, HALF = sp.Rational, sp.Rational(1, 2)
U, N, E, DIE = bm.Uniform(0, 1), bm.Normal(0, 1), bm.Exponential(1), bm.DiscreteUniform(1, 6)
COINS = bm.Model(U, lambda t: bm.Binomial(3, t))


@pytest.mark.parametrize("mu", [N, E, bm.Cauchy(0, 1), bm.Beta(2, 1)], ids=repr)
def test_a_distribution_function_makes_its_own_law_uniform(mu):
    assert mu.pushforward(mu.cdf).cdf(R(1, 3)) == R(1, 3)
    assert mu(lambda t: mu.cdf(t) < R(1, 4)) == R(1, 4)
    assert float(mu.integrate(mu.cdf)) == pytest.approx(0.5)


@pytest.mark.parametrize("mu", [U, E, DIE, bm.Poisson(2), U / 2 + E / 2], ids=repr)
def test_an_inner_integral_has_its_own_variable(mu):
    assert mu.integrate(lambda t: mu.integrate(lambda u: t * u)) == mu.mean() ** 2


def test_other_operations_on_the_same_measure():
    assert E.integrate(lambda t: E.integrate(lambda u: abs(t - u))) == 1
    assert U.integrate(lambda t: U.given(sp.Interval(0, t)).mean()) == R(1, 4)
    assert N.weight(lambda t: 2 * N.cdf(3 * t)).mean() == 3 / sp.sqrt(5 * sp.pi)
    assert N.disintegrate(N.cdf)(HALF) == bm.Dirac(0)


def test_a_product_inside_a_product_has_its_own_columns():
    def third(u):
        return bm.Normal(bm.product(lambda v: bm.Normal(u * v, 1), range(1, 9)).mean()[2], 1)

    def updated(u):
        return bm.Model(N, lambda t: bm.Normal(t + u, 1) ** 30).posterior(np.arange(30))

    assert bm.product(third, range(10)).mean() == tuple(range(0, 30, 3))
    assert bm.product(updated, range(10)).mean() == tuple(R(435 - 30 * u, 31) for u in range(10))


@pytest.mark.parametrize(
    "censor", [lambda u: min(u, 2), lambda u: u if u < 2 else 2, lambda u: np.minimum(u, 2)]
)
def test_a_map_that_branches_inside_a_kernel(censor):
    model = bm.Model(bm.Gamma(2, rate=1), lambda t: bm.Exponential(t).pushforward(censor) ** 3)
    assert model.posterior([1, 2, 2]) == bm.Gamma(3, rate=6)


def test_a_branch_on_the_kernel_argument_inside_a_map_is_not_taken_for_a_formula():
    def kernel(k):
        return U.pushforward(lambda u: 1 if u < HALF and k == 0 else 0)

    assert bm.Model(bm.Poisson(1), kernel).evidence(1) == sp.exp(-1) / 2


def test_round_takes_ties_to_the_even_side():
    halves = bm.Geometric(HALF).integrate(lambda k: round(k / 2))
    assert halves == pytest.approx(sum(round(k / 2) / 2**k for k in range(1, 80)))
    assert bm.Model(N, lambda t: bm.Normal(t, 1).pushforward(round)).evidence(0) == sp.erf(HALF / 2)


@pytest.mark.parametrize(
    ("question", "error"),
    [
        (lambda: bm.Normal(HALF, 1).weight(lambda t: bm.Binomial(10, t).density(8)).mass, "must lie in"),
        (lambda: bm.Normal(1, 1).integrate(lambda t: bm.Poisson(t)({1})), "must not be negative"),
        (lambda: bm.DiscreteUniform(0, 5).integrate(lambda k: COINS.posterior(k).mean()), "lies in C₀"),
    ],
)
def test_an_inner_measure_takes_nothing_for_granted_about_the_argument(question, error):
    with pytest.raises(bm.MeasureError, match=error):
        question()


def test_inner_conditions_that_hold_cost_nothing():
    assert bm.Beta(2, 2).weight(lambda t: bm.Binomial(10, t).density(8)).normalize() == bm.Beta(10, 4)
    assert (E * U).integrate(lambda t, u: bm.Normal(0, t).variance() * u) == 1


def test_a_degenerate_inner_measure_is_worked_out_on_its_own():
    assert bm.Bernoulli(HALF).integrate(lambda t: N.pushforward(lambda v: t * v).cdf(0)) == R(3, 4)
    assert DIE.integrate(lambda t: bm.Lebesgue(sp.Interval(t, 3)).integrate(lambda v: v)) == R(13, 12)
    assert DIE.integrate(lambda t: 1 if bm.Uniform(0, t) << bm.Uniform(0, 2) else 0) == R(1, 3)


def test_a_domain_is_among_the_conditions():
    m = sp.Symbol("m", real=True)
    assert bm.Kernel(lambda t: bm.Normal(t, 1), domain=sp.Interval.open(0, sp.oo))(m).conditions == (m > 0,)


def test_an_inner_integral_without_a_closed_form():
    assert N.integrate(lambda t: N.integrate(lambda u: 1 / (1 + sp.exp(-t - u)))) == pytest.approx(0.5)
    expected = math.exp(-3) * sum(3**k / math.factorial(k) * 0.5 ** (1 / k) for k in range(1, 60))
    assert bm.Poisson(3).integrate(lambda k: U(lambda u: u**k < HALF)) == pytest.approx(expected)


def test_a_condition_on_the_argument_and_a_symbol_together():
    a, m = sp.Symbol("a", positive=True), sp.Symbol("m", real=True)
    assert E.integrate(lambda t: bm.Poisson(m * t).mean()) == m
    with pytest.raises(bm.UndecidedError, match="only where"):
        E.integrate(lambda t: bm.Lebesgue(sp.Interval(a, t)).mass)


def test_a_case_that_is_undefined_matters_only_where_it_is_reached():
    assert bm.Uniform(3, 4).integrate(lambda df: bm.StudentT(df).variance()) == 1 + 2 * sp.log(2)
    with pytest.raises(bm.NotIntegrableError):
        bm.Uniform(HALF, 4).integrate(lambda df: bm.StudentT(df).mean())


def test_arguments_outside_the_domain_of_a_quantile_or_a_derivative():
    with pytest.raises(bm.MeasureError, match="must lie in"):
        bm.Uniform(2, 3).integrate(U.quantile)
    with pytest.raises(bm.NullSetError):
        bm.Uniform(-1, 0).integrate(lambda x: bm.Model(E, bm.Exponential).derivative(x)(1))
