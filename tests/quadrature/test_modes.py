"""No peak of a likelihood is lost: bounds enclose the formula, and the rules visit what the bounds show."""

import itertools

import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, special, stats

import bayesmeasure as bm
from bayesmeasure.quadrature.formulas.bounds import Bounds
from bayesmeasure.quadrature.formulas.compiler import Compiler
from bayesmeasure.quadrature.formulas.intervals import Enclosure
from bayesmeasure.quadrature.peaks import landscape
from bayesmeasure.symbolic.nodes import Continuous

x = Continuous("x")
FORMULAS = [
    sp.sin(3 * x) * x + sp.cos(x**2),
    sp.exp(-((x - 1) ** 2)) + 2 * sp.exp(-(x**2) / 3),
    1 / (x - 1) + x**-2,
    sp.gamma(x**2 + sp.S.Half) * sp.erfc(x),
    sp.Abs(x - 1) * sp.tanh(x) + sp.Max(x, x**3),
    sp.Piecewise((x**2, x < 1), (sp.atan(x) + sp.floor(x), True)),
    (1 + x**2) ** (x / 3) - sp.erf(x),
]


def mean_on(grid, log_density):
    return special.softmax(log_density) @ grid


@pytest.mark.parametrize("formula", FORMULAS, ids=str)
@settings(max_examples=25, derandomize=True, deadline=None)
@given(centre=st.floats(-4, 4), radius=st.floats(1e-3, 3))
def test_bounds_enclose_the_values_and_the_slopes_of_chords(formula, centre, radius):
    c, one = np.full((1, 1), centre), np.ones((1, 1, 1))
    bounds = Bounds({x: Enclosure(c - radius, c + radius, c, (one, one))}, radius * one, Compiler([x]), {})
    points = centre + radius * np.linspace(-0.999, 0.999, 40)
    with np.errstate(all="ignore"):
        values = sp.lambdify(x, formula, ["scipy", "numpy"])(points)
        for found, true in ((bounds.value(formula), values), (bounds.log(formula), np.log(np.abs(values)))):
            for (low, high), seen in ((found.range, true), (found.slope, np.diff(true) / np.diff(points))):
                slack = 1e-8 * (1 + np.abs(seen))
                assert not np.any((seen < low - slack) | (seen > high + slack))


def test_a_period_is_found_among_hundreds_of_peaks():
    days = np.arange(200)
    y = 2 * np.sin(2 * np.pi * days / 5.3) + np.random.default_rng(0).normal(0, 0.5, 200)
    model = bm.Model(
        bm.Uniform(2, 100),
        lambda p: bm.product(lambda t: bm.Normal(2 * sp.sin(2 * sp.pi * t / p), 0.5), days),
    )
    grid = np.linspace(5.28, 5.32, 400)
    log = -2 * ((y - 2 * np.sin(2 * np.pi * days / grid[:, None])) ** 2).sum(axis=1)
    assert model.posterior(y).mean() == pytest.approx(mean_on(grid, log), rel=1e-9)


def test_a_frequency_and_an_amplitude_are_found_together():
    rng = np.random.default_rng(1)
    ts = rng.uniform(0, 60, 40)
    y = 2 * np.sin(2.2 * ts) + rng.normal(0, 0.5, 40)
    prior = bm.Uniform(0, 4) * bm.Normal(0, 3)
    model = bm.Model(prior, lambda w, a: bm.product(lambda t: bm.Normal(a * sp.sin(w * t), 0.5), ts))
    grid = np.linspace(2.17, 2.23, 400)
    waves = np.sin(grid[:, None] * ts)
    precision = 4 * (waves**2).sum(axis=1) + 1 / 9
    log = (4 * waves @ y) ** 2 / precision / 2 - np.log(precision) / 2
    assert model.posterior(y).mean()[0] == pytest.approx(mean_on(grid, log), rel=1e-8)


def test_a_frequency_that_may_be_vast_is_refused(monkeypatch):
    monkeypatch.setitem(landscape._EFFORT, True, 1e8)  # so that it gives up sooner
    rng = np.random.default_rng(2)
    ts = rng.uniform(0, 1e6, 200)
    model = bm.Model(bm.LogNormal(0, 3), lambda w: bm.product(lambda t: bm.Normal(sp.sin(w * t), 1), ts))
    with pytest.raises(bm.UndecidedError, match="peaks"):
        model.posterior(rng.normal(size=200)).mean()


def test_the_higher_of_two_far_peaks_is_found_among_many_rows():
    y = np.random.default_rng(3).normal(size=10_000) + np.repeat([0, 300], [4990, 5010])
    posterior = bm.Model(bm.Normal(0, 1000), lambda t: bm.Cauchy(t, 1) ** len(y)).posterior(y)
    grid = np.linspace(299.7, 300.3, 200)
    log = -np.log1p((y - grid[:, None]) ** 2).sum(axis=1) - grid**2 / 2e6
    assert posterior.mean() == pytest.approx(mean_on(grid, log), rel=1e-9)


def test_the_error_for_a_mixture_counts_the_mass_of_an_idle_component():
    y = np.array([-5, -4.6, 0.1, 0.2, 6.1, 6.4])
    model = bm.Model(
        bm.Normal(0, 10) ** 3,
        lambda a, b, c: ((bm.Normal(a, 1) + bm.Normal(b, 1) + bm.Normal(c, 1)) / 3) ** 6,
    )
    logs = [
        stats.multivariate_normal.logpdf(y, cov=np.eye(6) + 100 * np.equal.outer(z, z))
        for z in itertools.product(range(3), repeat=6)
    ]
    got = model.log_evidence(y)
    assert abs(got - (special.logsumexp(logs) - 6 * np.log(3))) < got.error < 1e-6


@pytest.mark.parametrize(("data", "finite"), [([4, 4, 4, 1, 2], False), ([4, 4, 3, 1, 2], True)])
def test_evidence_is_infinite_if_most_cauchy_readings_tie(data, finite):
    prior = bm.Lebesgue() * bm.Lebesgue(sp.Interval(0, sp.oo)).weight(lambda s: 1 / s)
    assert (bm.Model(prior, lambda m, s: bm.Cauchy(m, s) ** 5).evidence(data) != sp.oo) == finite


def test_a_change_point_between_whole_days_has_jumps_and_no_peaks():
    counts = np.array([4, 5, 3, 4, 6, 2, 4, 1, 0, 1, 2, 1, 0, 0, 1, 1, 2, 0, 1, 1])
    model = bm.Model(
        bm.Uniform(0, 20), lambda t: bm.product(lambda i: bm.Poisson(4 if i < t else 1), range(20))
    )
    middles = np.arange(20) + 0.5
    log = stats.poisson.logpmf(counts, np.where(np.arange(20) < middles[:, None], 4, 1)).sum(axis=1)
    assert model.posterior(counts).mean() == pytest.approx(mean_on(middles, log), rel=1e-9)


def test_bounds_that_overflow_far_out_show_no_peak():
    def weight(t):
        return (t**12 + 5) * sp.exp(-(t**14 + 3) / (t**14 + t**2 + 2)) / (t**12 + t + 1) ** sp.Rational(3, 2)

    assert bm.Lebesgue(sp.Interval(0, sp.oo)).integrate(weight) == pytest.approx(
        integrate.quad(lambda t: float(weight(t)), 0, 1e4, points=[1, 2, 10, 100])[0], rel=1e-8
    )


def test_a_mixture_with_distant_clusters_is_summed_over_its_assignments():
    y = np.array([-8.7, 9.0, 6.1, -9.2, 8.0, 5.0])
    model = bm.Model(bm.Normal(0, 5) ** 3, lambda *means: sum(bm.Normal(m, 1) / 3 for m in means) ** 6)
    each = [
        stats.multivariate_normal.logpdf(y, cov=np.eye(6) + 25 * np.equal.outer(z, z))
        for z in itertools.product(range(3), repeat=6)
    ]
    assert model.log_evidence(y) == pytest.approx(special.logsumexp(each) - 6 * np.log(3), rel=1e-11)
