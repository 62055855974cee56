"""Risks, Bayes rules, Bayes risks, highest-density sets, and Bayes factors with improper priors."""

import math

import pytest
import sympy as sp
from compare import assert_close
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats
from sympy import Rational as R

import bayesmeasure as bm

n = sp.Symbol("n", integer=True, positive=True)
y = sp.Symbol("y", real=True)
NORMAL = bm.Model(bm.Normal(0, 1), lambda t: bm.Normal(t, 1))
COUNTS = bm.Model(bm.Gamma(2, rate=2), bm.Poisson)


def squared(t, a):
    return (t - a) ** 2


def absolute(t, a):
    return abs(t - a)


def wrong(t, a):
    return 0 if t == a else 1


def test_a_risk_is_exact_numerical_or_infinite():
    assert bm.risk(lambda x: x.mean(), lambda t: bm.Normal(t, 2) ** n, squared)(y) == 4 / n
    assert_close(bm.risk(sp.tanh, NORMAL, squared)(1), 0.44959950920667285)
    assert bm.risk(lambda x: x, lambda t: bm.Cauchy(t, 1), absolute)(0) == sp.oo
    with pytest.raises(bm.NotIntegrableError):
        bm.risk(lambda x: x, lambda t: bm.Cauchy(t, 1), lambda t, a: a - t)(0)


def test_the_risk_of_james_and_stein():
    risk = bm.risk(
        lambda x: tuple((1 - 1 / sum(s**2 for s in x)) * t for t in x),
        lambda a, b, c: bm.Normal(a, 1) * bm.Normal(b, 1) * bm.Normal(c, 1),
        lambda theta, action: sum(map(squared, theta, action)),
    )
    assert risk(0, 0, 0) == 2
    assert_close(risk(1, 2, 0), 3 - special.dawsn(math.sqrt(2.5)) / math.sqrt(2.5))


@pytest.mark.parametrize(
    ("loss", "want"),
    [
        (squared, y / 2),
        (absolute, y / 2),
        (lambda t, a: bm.indicator(abs(t - a) > 1), y / 2),
        (lambda t, a: sp.exp(2 * (a - t)) - 2 * (a - t) - 1, (y - 1) / 2),
        (lambda t, a: 3 * (t - a) if t > a else a - t, y / 2 + sp.erfinv(R(1, 2))),
    ],
)
def test_a_bayes_rule_at_a_symbol(loss, want):
    assert sp.simplify(bm.bayes_rule(NORMAL, loss)(y) - want) == 0


def test_the_only_action_of_finite_loss_is_the_best():
    model = bm.Model(bm.Uniform(0, 1), lambda p: bm.Binomial(3, p))
    rule = bm.bayes_rule(model, weighted := lambda p, a: (p - a) ** 2 / (p * (1 - p)))
    assert [rule(k) for k in (0, 1, 3)] == [0, R(1, 3), 1]
    assert bm.bayes_risk(model, weighted) == R(1, 3)


def test_a_search_finds_the_deeper_valley():
    model = bm.Model(bm.Normal(-9, 1) * R(2, 5) + bm.Normal(9, 1) * R(3, 5), lambda t: bm.Normal(t, 100))
    assert_close(bm.bayes_rule(model, lambda t, a: 1 - sp.exp(-((t - a) ** 2)))(0), 9e4 / 10001, rel=1e-8)


def test_a_bayes_rule_without_conjugacy_states_its_error():
    action = bm.bayes_rule(bm.Model(bm.Cauchy(0, 1), NORMAL.kernel), absolute)(2)
    assert abs(action - 1.2094659602502904) <= action.error < 1e-6


def test_a_bayes_rule_keeps_to_its_actions():
    assert [bm.bayes_rule(COUNTS, squared, sp.Integers)(k) for k in (5, 6)] == [2, 3]
    assert [bm.bayes_rule(COUNTS, squared, sp.Interval(0, 2))(k) for k in (1, 6)] == [1, 2]
    assert bm.bayes_rule(bm.Model(bm.Poisson(5), lambda N: bm.Binomial(N, R(1, 2))), wrong)(3) == 5
    with pytest.raises(bm.MeasureError, match="tends to 2"):
        bm.bayes_rule(COUNTS, squared, sp.Interval.open(0, 2))(6)
    with pytest.raises(bm.NullSetError):
        bm.bayes_rule(COUNTS, squared)(-1)


def test_the_bayes_risk_of_a_classifier_is_its_error_rate():
    model = bm.Model(bm.Finite(["off", "on"]), {"off": bm.Normal(0, 1), "on": bm.Normal(2, 1)})
    assert [bm.bayes_rule(model, wrong, {"off", "on"})(x) for x in (0.9, 1.1)] == ["off", "on"]
    assert_close(bm.bayes_risk(model, wrong, actions={"off", "on"}), stats.norm.cdf(-1))


def test_the_bayes_risk_for_every_n():
    model = bm.Model(bm.Uniform(0, 1), lambda p: bm.Bernoulli(p) ** n)
    assert sp.simplify(bm.bayes_risk(model, squared) - 1 / (6 * (n + 2))) == 0


@settings(max_examples=5)
@given(st.integers(1, 9), st.integers(0, 3))
def test_no_rule_beats_the_bayes_rule(slope, shift):
    assert bm.bayes_risk(COUNTS, squared, rule=lambda k: R(slope, 9) * k + shift) > R(1, 3)


@pytest.mark.parametrize(
    ("mu", "level", "ends"),
    [
        (bm.Gamma(3, rate=1), 0.95, [0.30350055872, 6.4012220482]),
        (bm.Beta(R(1, 2), R(1, 2)), 0.5, [0, (2 - 2**0.5) / 4, (2 + 2**0.5) / 4, 1]),
        (bm.Uniform(0, 1) / 2 + bm.Uniform(0, 4) / 2, 0.5, [0, 1]),
        (bm.Exponential(2), R(9, 10), [0, math.log(10) / 2]),
    ],
)
def test_the_ends_of_a_highest_density_set(mu, level, ends):
    assert sorted(map(float, mu.hpd(level).boundary)) == pytest.approx(ends, rel=1e-9)


def test_a_highest_density_set_depends_on_its_base_and_takes_in_ties():
    base = bm.Lebesgue(sp.Interval.open(0, sp.oo)).weight(lambda x: 1 / x)
    assert_close(bm.Gamma(3, rate=1).hpd(0.95, base).sup, 7.9482961591)
    assert bm.Binomial(4, R(1, 2)).hpd(R(1, 2)) == sp.FiniteSet(1, 2, 3)
    assert bm.Geometric(R(1, 2)).hpd(R(3, 4)) == sp.FiniteSet(1, 2)
    assert bm.Laplace(y, 1).hpd(R(1, 2)) == sp.Interval(y - sp.log(2), y + sp.log(2))
    with pytest.raises(bm.MeasureError, match="level"):
        bm.Normal(0, 1).hpd(95)


def test_a_picture_marks_a_highest_density_set():
    pyplot = pytest.importorskip("matplotlib.pyplot")
    ax = bm.plot(mu := bm.Gamma(3, rate=1), mu.hpd(0.8))
    assert ax.get_legend_handles_labels()[1] == ["the set, of mass 0.8"]
    pyplot.close(ax.figure)


def test_improper_priors_give_a_bayes_factor_on_request():
    scale = bm.Lebesgue(sp.Interval.open(0, sp.oo)).weight(lambda s: 1 / s)
    one, three = (bm.Model(c * scale, lambda s: bm.Normal(0, s) ** 2) for c in (1, 3))
    assert bm.bayes_factor(three, one, [1, 2], improper=True) == 3
    with pytest.raises(bm.NotIntegrableError, match="improper=True"):
        bm.bayes_factor(three, one, [1, 2])


def test_a_risk_that_holds_an_exponential_integral():
    mean = bm.Gamma(3, rate=1).integrate(lambda t: sp.exp(t) * sp.expint(1, t))
    assert_close(mean, 1 / 3)


def test_symbols_decide_which_actions_have_a_finite_loss():
    shape = sp.Symbol("shape", positive=True)
    action = bm.bayes_rule(bm.Model(bm.Gamma(shape, rate=1), bm.Poisson), lambda t, a: (t - a) ** 2 / t)(0)
    assert [action.subs(shape, value) for value in (R(1, 2), 5)] == [0, 2]


def test_a_posterior_loss_whose_terms_cancel_in_floats():
    """The expected values are roots of ρ′ that SciPy finds from the Beta law's density and quantiles."""
    many, some = (bm.Model(bm.Beta(2, 3), lambda p, size=size: bm.Binomial(size, p)) for size in (100, 30))
    window = bm.bayes_rule(many, lambda p, a: 0 if abs(p - a) < 0.05 else 1)(30)
    quantile = bm.bayes_rule(some, lambda p, a: 3 * (p - a) if p > a else a - p)(20)
    assert abs(window - 0.3025503770464511) < 1e-11
    assert abs(quantile - 0.6851118214313519) <= quantile.error < 1e-11


def test_a_bayes_action_moves_with_a_far_centre():
    def action(centre):
        model = bm.Model(bm.Normal(centre, 1), lambda theta: bm.Normal(theta, 1))
        return bm.bayes_rule(model, lambda theta, a: (theta - a) ** 4 + abs(theta - a - 1))(centre + 2)

    assert abs(action(10**6) - 10**6 - action(0)) < 1e-8
