"""Undominated, mixed and censored models."""

import pytest
import sympy as sp
from compare import Phi, assert_estimate, assert_exact, assert_formula, assert_members, phi, rows
from sympy import Rational as R
from sympy import sqrt

import bayesmeasure as bm

a, b, c, p, r, s, w = sp.symbols("a b c p r s w", positive=True)
HALF = R(1, 2)


@pytest.fixture
def copied_or_redrawn():
    return bm.Model(bm.Beta(2, 1), lambda t: bm.Dirac(t) / 2 + bm.Uniform(0, 1) / 2)


def test_atom_that_moves_with_the_parameter_leaves_a_marginal_but_no_likelihood(copied_or_redrawn):
    with pytest.raises(bm.NotDominatedError):
        _ = copied_or_redrawn.dominating
    with pytest.raises(bm.NotDominatedError):
        copied_or_redrawn.evidence(R(1, 3))
    with pytest.raises(bm.NotDominatedError):
        _ = copied_or_redrawn.C0
    assert_exact(copied_or_redrawn.marginal.density(R(1, 3)), R(5, 6))


def test_undominated_posterior_has_an_atom_that_the_prior_lacks(copied_or_redrawn):
    prior, posterior = copied_or_redrawn.prior, copied_or_redrawn.posterior(R(1, 3))
    assert_exact(posterior({R(1, 3)}), R(2, 5))
    assert_exact(posterior.mean(), R(8, 15))
    verdict = posterior << prior
    assert verdict.status == "refuted"
    assert float(prior(verdict.witness)) == 0 < float(posterior(verdict.witness))


def grades(top, perfect):
    return (1 - perfect) * bm.Uniform(0, top) + perfect * bm.Dirac(top)


@pytest.fixture
def two_grading_scales():
    return bm.Model(
        bm.Finite(["USA", "India"]), {"USA": grades(4, R(1, 100)), "India": grades(10, R(1, 100))}
    )


def test_marginal_law_of_grades_has_an_atom_inside_its_continuous_part(two_grading_scales):
    marginal = two_grading_scales.marginal
    assert_exact(marginal({4}), R(1, 200))
    assert_exact(marginal(sp.Interval.open(2, 4)), R(693, 2000))
    assert_exact(marginal(sp.Interval.Lopen(2, 4)), R(703, 2000))


def test_mass_outweighs_density_at_a_perfect_grade(two_grading_scales):
    assert_exact(two_grading_scales.posterior(4)({"USA"}), 1)
    assert_exact(two_grading_scales.posterior(3)({"USA"}), R(5, 7))
    assert_exact(two_grading_scales.posterior(7)({"USA"}), 0)


def test_joint_law_given_an_event_in_both_scale_and_grade():
    joint = bm.Model(bm.Finite([4, 10]), {4: grades(4, R(3, 20)), 10: grades(10, R(1, 10))}).joint
    part = joint.restrict(lambda top, grade: ((top < 5) & (grade > 3)) | ((grade > 8) & (grade < 10)))
    assert_exact(part.mass, R(217, 800))
    assert_exact(part.normalize().marginal(0)({4}), R(145, 217))


@pytest.fixture
def tobit():
    return bm.Model(bm.Normal(3, 2), lambda t: bm.Normal(t, 1).pushforward(lambda u: sp.Min(sp.Max(u, 0), 1)))


def test_tobit_posterior_between_the_limits_is_the_uncensored_one(tobit):
    assert tobit.posterior(HALF) == bm.Normal(1, var=R(4, 5))
    assert_exact(tobit.evidence(HALF), phi(HALF, 3, 5))
    assert_members(tobit.C0, inside=[-1, 2], outside=[0, HALF, 1])


def test_tobit_posterior_at_a_limit_uses_the_tail_probability(tobit):
    low = -3 / sqrt(5)
    assert_estimate(tobit.evidence(0), Phi(low))
    assert_estimate(tobit.evidence(1), Phi(2 / sqrt(5)))
    assert_estimate(tobit.posterior(0).mean(), 3 - 4 / sqrt(5) * phi(low) / Phi(low))


def test_censored_lifetimes_add_exposure_but_no_event():
    model = bm.Model(
        bm.Gamma(a, rate=r), lambda t: bm.Exponential(t).pushforward(lambda u: sp.Min(u, 2)) ** 3
    )
    data = [HALF, 2, 1]
    at = rows((a, r), (2, 1), (R(3, 2), 4))
    assert model.posterior(data).family is bm.Gamma
    assert_formula(model.posterior(data).mean(), (a + 2) / (r + R(7, 2)), at)
    assert_formula(model.evidence(data), a * (a + 1) * r**a / (r + R(7, 2)) ** (a + 2), at)
