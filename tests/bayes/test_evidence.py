"""Where the evidence is 0 or ∞."""

import pytest
import sympy as sp
from compare import assert_close, assert_exact, assert_members

import bayesmeasure as bm

R = sp.Rational
HALF = R(1, 2)


def assert_undefined(question, x, which):
    with pytest.raises(bm.NullSetError) as caught:
        question(x)
    assert caught.value.which == which


@pytest.fixture
def uniform_scale():
    """m(x) = -log x on (0, 1)."""
    return bm.Model(bm.Uniform(0, 1), lambda theta: bm.Uniform(0, theta))


def test_uniform_scale_model_has_both_exceptional_sets(uniform_scale):
    assert_members(uniform_scale.C0, inside=[-1, 1, 2], outside=[0, HALF])
    assert_members(uniform_scale.Cinf, inside=[0], outside=[-1, R(1, 10**9), 1])
    assert_exact(uniform_scale.evidence(0), sp.oo)
    assert_exact(uniform_scale.evidence(HALF), sp.log(2))
    assert_exact(uniform_scale.marginal(uniform_scale.C0), 0)
    assert_exact(uniform_scale.marginal(uniform_scale.Cinf), 0)


def test_bayes_formula_holds_exactly_off_the_exceptional_sets(uniform_scale):
    h = uniform_scale.derivative(HALF)
    assert_exact(h(R(3, 4)), 4 / (3 * sp.log(2)))
    assert_exact(h(R(1, 4)), 0)
    assert_close(uniform_scale.posterior(HALF).mean(), 1 / sp.log(4))
    for question in (uniform_scale.posterior, uniform_scale.derivative):
        assert_undefined(question, 0, "Cinf")
        assert_undefined(question, 2, "C0")


def test_any_probability_measure_completes_the_posterior_kernel(uniform_scale):
    K = uniform_scale.posterior_kernel(on_null=bm.Dirac(R(1, 3)))
    assert_exact(K(0)({R(1, 3)}), 1)
    assert_exact(K(2)({R(1, 3)}), 1)
    assert_close(K(R(1, 4))({R(1, 3)}), 0)
    assert_close(K(R(1, 4)).cdf(HALF), HALF)


def test_exceptional_sets_depend_on_the_version_of_the_density():
    model = bm.Model.from_likelihood(
        bm.Uniform(0, 1), lambda x, theta: bm.indicator((x > 0) & (x < theta)) / theta, bm.Lebesgue()
    )
    assert 0 in model.C0
    assert 0 not in model.Cinf
    assert_undefined(model.posterior, 0, "C0")
    assert_close(model.posterior(HALF).mean(), 1 / sp.log(4))


@pytest.mark.parametrize("shape", [HALF, R(1, 4)], ids=["logarithmic", "power"])
def test_proper_prior_on_a_variance_gives_infinite_evidence_at_zero(shape):
    model = bm.Model(bm.Gamma(shape, rate=1), lambda v: bm.Normal(0, var=v))
    assert_exact(model.evidence(0), sp.oo)
    assert_undefined(model.posterior, 0, "Cinf")
    assert_members(model.Cinf, inside=[0], outside=[-1, R(1, 1000)])
    bessel = sp.besselk(shape - HALF, sp.sqrt(2))
    assert_close(
        model.evidence(1), 2 ** (R(3, 4) - shape / 2) * bessel / sp.sqrt(sp.pi) / sp.gamma(shape), 1e-8
    )


def test_less_prior_mass_near_zero_variance_makes_the_evidence_finite():
    model = bm.Model(bm.Gamma(R(3, 4), rate=1), lambda v: bm.Normal(0, var=v))
    assert_exact(model.evidence(0), sp.gamma(R(1, 4)) / sp.gamma(R(3, 4)) / sp.sqrt(2 * sp.pi))
    assert model.posterior(0) == bm.Gamma(R(1, 4), rate=1)
    assert 0 not in model.Cinf


def test_haldane_prior_needs_a_success_and_a_failure():
    haldane = bm.Lebesgue(sp.Interval.open(0, 1)).weight(lambda t: 1 / (t * (1 - t)))
    model = bm.Model(haldane, lambda theta: bm.Binomial(5, theta))
    assert model.posterior(2) == bm.Beta(2, 3)
    assert_exact(model.evidence(2), R(5, 6))
    assert_members(model.Cinf, inside=[0, 5], outside=[1, 4, 6])
    assert_members(model.C0, inside=[-1, HALF, 6], outside=[0, 2, 5])
    assert_undefined(model.posterior, 5, "Cinf")


def test_a_colour_found_only_in_a_null_urn_is_impossible():
    urns = {
        "left": bm.Finite({"red": R(1, 3), "blue": R(2, 3), "green": 0}),
        "right": bm.Dirac("red"),
        "locked": bm.Dirac("green"),
    }
    model = bm.Model(bm.Finite({"left": HALF, "right": HALF, "locked": 0}), urns)
    assert frozenset({"green"}) == model.C0
    assert len(model.Cinf) == 0
    assert_undefined(model.posterior, "green", "C0")
    assert_exact(model.posterior("red")({"right"}), R(3, 4))


def test_a_label_beside_a_density_leaves_the_null_sets_alone():
    model = bm.Model(bm.Exponential(1), lambda t: bm.Dirac("missing") / 2 + bm.Uniform(0, t) / 2)
    assert (model.C0, model.Cinf) == (sp.Interval.open(-sp.oo, 0), {0})


def test_the_zero_set_of_a_large_table():
    C0 = bm.Model(bm.Finite(range(30)), {i: bm.Finite(range(i, i + 30)) for i in range(30)}).C0
    assert [x in C0 for x in (0, 58, 59, sp.S.Half)] == [False, False, True, True]


def test_the_gaps_of_a_cantor_prior_are_not_overlooked():
    marginal = bm.Model(bm.Cantor(), lambda t: bm.Uniform(t, t + sp.Rational(1, 9))).marginal
    assert (bm.Uniform(sp.Rational(4, 9), sp.Rational(2, 3)) << marginal).status in ("refuted", "undecided")
