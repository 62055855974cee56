"""Each short route gives what the general one gives, and the core that they all trust is sound."""

from fractions import Fraction
from unittest import mock

import pytest
import sympy as sp
from compare import assert_close
from hypothesis import given, settings
from hypothesis import strategies as st

import bayesmeasure as bm
from bayesmeasure.answers.results import present
from bayesmeasure.integration.iterated import mass_of
from bayesmeasure.measures.densities import density
from bayesmeasure.measures.operations import images, integrals
from bayesmeasure.regions.constraints import Constraint, between
from bayesmeasure.regions.facts import facts_of
from bayesmeasure.regions.pieces import Piece, smoothed
from bayesmeasure.symbolic.nodes import Continuous

R = sp.Rational
small = st.integers(1, 3)


def dice(a, count):
    return bm.Finite(range(a + 2)) ** count


def mixed(a):
    return (bm.Uniform(0, a) * bm.Poisson(a)) / 3 + 2 * (bm.Uniform(1, 5) * bm.Dirac(a)) / 3


ROUTES = [
    (images.marginal, images.of_table, lambda a: bm.Finite([(0, a), (1, a), (1, 5)]).marginal(1).mean()),
    (images.marginal, images.of_sum, lambda a: mixed(a).marginal(0).cdf(2)),
    (images.marginal, images.of_family, lambda a: bm.Dirichlet([a, 2, 1]).marginal(1).variance()),
    (images.marginal, images.of_factors, lambda a: (bm.Beta(a, 2) * bm.Poisson(1)).marginal(0).mean()),
    (images.image, images.by_formula, lambda a: dice(a + 3, 4).pushforward(sum).cdf(6)),
    (images.image, images.point_by_point, lambda a: dice(a, 2).pushforward(max).mean()),
    (images.SHORT_LAWS, images.two_at_a_time, lambda a: (bm.Exponential(a) ** 3).pushforward(sum).cdf(1)),
    (integrals.integral, integrals.point_by_point, lambda a: dice(a, 2).integrate(lambda j, k: j * k + j)),
    (
        integrals.integral,
        integrals.by_formula,
        lambda a: (bm.Beta(a, 1) ** 2).integrate(lambda x, y: x / (1 + x)),
    ),
    (integrals.OF_FORMULAS, integrals.part_by_part, lambda a: mixed(a).covariance()[0, 1]),
    (
        integrals.OF_FORMULAS,
        integrals.by_linearity,
        lambda a: (bm.Uniform(0, a) ** 4).integrate(lambda x: sum(x) ** 2),
    ),
    (
        integrals.OF_FORMULAS,
        integrals.by_convolution,
        lambda a: (bm.Binomial(a, R(1, 3)) ** 3)(lambda k: sum(k) > 1),
    ),
    (integrals.OF_FORMULAS, integrals.in_arrays, lambda a: bm.Finite(range(a, 60)).moment(R(1, 2))),
    (
        integrals.OF_FORMULAS,
        integrals.through_one_statistic,
        lambda a: (bm.Exponential(a) ** 4)(lambda x: sum(x) > 1),
    ),
    (integrals.OF_SETS, integrals.of_each_part, lambda a: mixed(a)(lambda x, k: x > k)),
    (integrals.OF_SETS, integrals.of_indicator, lambda a: (bm.Uniform(0, a) ** 2)(lambda x, y: x + y < 1)),
    (integrals.OF_SETS, integrals.of_box, lambda a: (bm.Exponential(a) ** 2)(sp.Interval(0, 1) ** 2)),
    (density.density_terms, density.by_lookup, lambda a: bm.Finite({a: 2, 7: 1}).density(a)),
    (density.density_terms, density.part_by_part, lambda a: (bm.Normal(a, 1) + bm.Dirac(3)).density(1)),
    (
        density.density_terms,
        density.factor_by_factor,
        lambda a: (bm.Poisson(a) * bm.Beta(2, a)).density((1, 0.5)),
    ),
    (density.density_terms, density.row_by_row, lambda a: (bm.Poisson(a) ** 3).density((1, 1, 4))),
]


class Taken(BaseException):
    """The route has given an answer."""


def spied(entry, route):
    def spy(*problem):
        if route(*problem) is not None:
            raise Taken

    return entry._replace(function=spy) if entry.function is route else entry


@pytest.mark.parametrize(("rules", "route", "question"), ROUTES, ids=[row[1].__name__ for row in ROUTES])
@settings(max_examples=2)
@given(a=small)
def test_a_short_route_agrees_with_the_general_one(rules, route, question, a):
    with (
        mock.patch.object(rules, "_ranked", [spied(entry, route) for entry in rules._ranked]),
        pytest.raises(Taken),
    ):
        question(a)
    short = question(a)
    with rules.without(route):
        assert_close(question(a), short)


x, y = Continuous("x"), Continuous("y")
fractions = st.fractions(-3, 3, max_denominator=4).map(R)
formulas = st.recursive(
    st.sampled_from([x, y]) | fractions,
    lambda inner: (
        st.builds(lambda f, a, b: f(a, b), st.sampled_from([sp.Add, sp.Mul, sp.Max]), inner, inner)
        | st.builds(
            lambda f, a: f(a), st.sampled_from([sp.Abs, sp.exp, lambda a: a**2, lambda a: 1 - a]), inner
        )
    ),
    max_leaves=5,
)


def true_constraint(expr, point):
    value = expr.subs(point)
    return Constraint(expr, "==") if value == 0 else Constraint(expr if value > 0 else -expr, ">")


@settings(max_examples=150)
@given(st.lists(formulas, max_size=3), formulas, fractions, fractions)
def test_facts_never_deny_what_is_true_at_a_point_that_meets_them(stated, asked, a, b):
    point = {x: a, y: b}
    facts = facts_of(true_constraint(expr, point) for expr in stated)
    truth = true_constraint(asked, point)
    assert facts.holds(truth) is not False
    assert facts.holds(truth.negated()) is not True


@given(fractions, fractions, st.sampled_from([sp.Abs, sp.floor, sp.sign, lambda t: sp.Min(t, 1)]))
def test_splitting_into_cases_keeps_the_mass(slope, shift, kink):
    piece = Piece((x,), between(-2, x, 2), (weight := kink(slope * x + shift) ** 2), (x,))
    grid = [Fraction(2 * k + 1, 288) - 2 for k in range(576)]
    at = sp.lambdify(x, weight, "math")
    cells = sum(at(float(t)) for t in grid) / 144
    assert_close(present(mass_of(list(smoothed(piece, facts_of())), facts_of())), cells, rel=2e-2, abs=1e-2)
