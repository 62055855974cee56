"""Laws that every measure obeys, on generated measures."""

import sympy as sp
from compare import assert_close
from hypothesis import given
from hypothesis import strategies as st

import bayesmeasure as bm

numbers = st.integers(-8, 8).map(lambda k: sp.Rational(k, 4))
sizes = st.integers(1, 8).map(lambda k: sp.Rational(k, 2))
continuous = st.one_of(
    st.builds(bm.Normal, numbers, sizes),
    st.builds(lambda low, width: bm.Uniform(low, low + width), numbers, sizes),
    st.builds(lambda shape, rate: bm.Gamma(shape, rate=rate), sizes, sizes),
    st.builds(bm.Beta, sizes, sizes),
    st.builds(bm.Laplace, numbers, sizes),
)
atomic = st.one_of(
    st.builds(bm.Dirac, numbers), st.builds(bm.Binomial, st.integers(1, 4), st.just(sp.Rational(1, 3)))
)
measures = st.one_of(continuous, atomic, st.builds(lambda a, b: a / 3 + 2 * b / 3, atomic, continuous))
maps = st.sampled_from(
    [
        lambda x: 1 - 2 * x,
        lambda x: x**2,
        abs,
        lambda x: sp.Min(x, sp.Rational(1, 2)),
        lambda x: sp.Max(x, -2 * x),
    ]
)


def bump(y):
    return 1 / (1 + y**2)


@given(measures, maps)
def test_an_image_keeps_the_mass_and_its_density_obeys_change_of_variables(mu, f):
    image = mu.pushforward(f)
    from_density = image.base.weight(image.density)
    assert_close(from_density.mass, 1)
    assert_close(from_density.integrate(bump), mu.integrate(lambda x: bump(f(x))), rel=1e-8)


@given(measures, maps, numbers)
def test_a_disintegration_recombines_to_the_measure(mu, f, x):
    recombined = mu.disintegrate(f) @ mu.pushforward(f)
    below = sp.Interval(-sp.oo, x)
    assert_close(recombined(below), mu(below), rel=1e-8, abs=1e-12)


@given(measures, measures)
def test_the_lebesgue_decomposition_adds_up_and_its_parts_are_what_they_claim(mu, nu):
    continuous_part, singular_part = bm.lebesgue_decomposition(mu, nu)
    assert (continuous_part + singular_part).equals(mu).status == "proved"
    assert (continuous_part << nu).status == "proved"
    assert singular_part.is_singular(nu).status == "proved"


@given(measures, measures, numbers)
def test_the_derivative_integrates_back_to_the_measure(mu, other, x):
    nu, below = mu + other, sp.Interval(-sp.oo, x)
    assert_close(nu.integrate(bm.radon_nikodym(mu, nu), over=below), mu(below), rel=1e-8, abs=1e-12)


@given(measures, measures)
def test_a_refuted_absolute_continuity_has_a_witness(mu, nu):
    verdict = mu << nu
    if verdict.status == "refuted":
        assert float(nu(verdict.witness)) == 0 < float(mu(verdict.witness))
    else:
        assert bm.lebesgue_decomposition(mu, nu)[1].mass == 0


@given(measures, st.integers(1, 19).map(lambda k: sp.Rational(k, 20)))
def test_the_quantile_is_the_least_point_at_which_the_distribution_function_reaches_q(mu, q):
    x = float(mu.quantile(q))
    assert float(mu.cdf(x - 1e-7)) < q <= float(mu.cdf(x + 1e-7)) + 1e-12
