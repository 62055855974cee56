"""Hierarchical models from the literature, typed in full."""

import math

import numpy as np
import pytest
import sympy as sp

import bayesmeasure as bm

POSITIVE = sp.Interval.open(0, sp.oo)
EFFECTS, ERRORS = [28, 8, -3, 7, -1, 1, 18, 12], [15, 10, 16, 11, 9, 11, 10, 18]
HYPERPRIORS = {"mu": bm.Normal(0, 5), "tau": bm.Cauchy(0, 5).given(POSITIVE)}
# fmt: off
TUMOURS = [
    0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1, 2, 2, 2, 2, 2, 2, 2, 2, 2, 1, 5, 2, 5,
    3, 2, 7, 7, 3, 3, 2, 9, 10, 4, 4, 4, 4, 4, 4, 4, 10, 4, 4, 4, 5, 11, 12, 5, 5, 6, 5, 6, 6, 6, 6, 16, 15,
    15, 9, 4,
]
RATS = [
    20, 20, 20, 20, 20, 20, 20, 19, 19, 19, 19, 18, 18, 17, 20, 20, 20, 20, 19, 19, 18, 18, 25, 24, 23, 20,
    20, 20, 20, 20, 20, 10, 49, 19, 46, 27, 17, 49, 47, 20, 20, 13, 48, 50, 20, 20, 20, 20, 20, 20, 20, 48,
    19, 19, 19, 22, 46, 49, 20, 20, 23, 19, 22, 20, 20, 20, 52, 46, 47, 24, 14,
]
# fmt: on
COUNTS = [0, 3, 1, 7, 2, 0, 12, 4, 1, 2, 5, 0, 9, 3, 1, 6, 2, 15, 0, 4]


def close(value, tolerance=1e-7):
    return pytest.approx(value, rel=tolerance)


def spread(count, root):
    return np.arange(1, count + 1) * math.sqrt(root) % 1


def schools(y=lambda theta: bm.product(bm.Normal, theta, ERRORS)):
    return bm.joint(**HYPERPRIORS, theta=lambda mu, tau: bm.Normal(mu, tau) ** 8, y=y)


def test_eight_schools_answer_about_any_parameters():
    T = bm.given(schools(), y=EFFECTS)
    assert bm.log_evidence(schools(), y=EFFECTS) == close(-31.31134735)
    assert (bm.E(T.mu), bm.E(T.tau), bm.E(T.theta[6])) == close((4.396820714, 3.597705484, 6.29672413))
    assert bm.P(T.theta[0] > T.theta[2]) == close(0.6174039976)
    assert bm.Var(T.theta.mean()) == close(10.5849746)
    assert T.tau.law().quantile(0.5) == close(2.748731076)
    assert bm.E(T.theta[0], given=T.tau, at=10) == close(11.15099266)
    assert bm.evidence(T, tau=3) == close(T.tau.law().density(3))
    assert T.theta.law().sample(4000, rng=0).mean(axis=0) == pytest.approx(bm.E(T.theta), abs=0.35)


@pytest.mark.parametrize(
    "y",
    [
        lambda theta: bm.product([bm.Normal(t, error) for t, error in zip(theta, ERRORS, strict=True)]),
        lambda theta: bm.product(lambda j: bm.Normal(theta[j], ERRORS[j]), range(8)),
        lambda theta: bm.product(lambda j, error: bm.Normal(theta[j], var=error**2), range(8), ERRORS),
    ],
)
def test_the_spelling_of_a_plate_does_not_matter(y):
    assert bm.E(bm.given(schools(y), y=EFFECTS).theta[0]) == close(6.2118842)


def test_a_deterministic_level_gives_the_centred_answer():
    S = bm.joint(
        **HYPERPRIORS,
        eta=bm.Normal(0, 1) ** 8,
        theta=lambda mu, tau, eta: bm.Dirac(mu + tau * eta),
        y=lambda theta: bm.product(bm.Normal, theta, ERRORS),
    )
    assert bm.E(bm.given(S, y=EFFECTS).theta[0]) == close(6.2118842)


def rats(prior):
    return bm.joint(
        shape=prior,
        theta=lambda shape: bm.Beta(*shape) ** 71,
        y=lambda theta: bm.product(bm.Binomial, RATS, theta),
    )


def test_rat_tumours_have_a_posterior_under_one_improper_prior_and_not_under_a_flat_one():
    flat = bm.Lebesgue(POSITIVE) ** 2
    T = bm.given(rats(flat.weight(lambda a, b: (a + b) ** sp.Rational(-5, 2))), y=TUMOURS)
    assert bm.E(T.shape.sum().map(sp.log)) == close(2.75559613)
    assert (bm.E(T.theta[0]), bm.P(T.theta[70] <= 0.2)) == close((0.06356957784, 0.4830837844))
    assert bm.evidence(rats(flat), y=TUMOURS) == sp.oo


def test_pumps_share_a_gamma_law():
    times, failures = (
        [94.3, 15.7, 62.9, 126, 5.24, 31.4, 1.05, 1.05, 2.1, 10.5],
        [5, 1, 5, 14, 3, 19, 1, 1, 4, 22],
    )
    S = bm.joint(
        alpha=bm.Exponential(1),
        beta=bm.Gamma(0.1, rate=1),
        rate=lambda alpha, beta: bm.Gamma(alpha, rate=beta) ** 10,
        y=lambda rate: bm.product(lambda r, time: bm.Poisson(r * time), rate, times),
    )
    T = bm.given(S, y=failures)
    assert bm.log_evidence(S, y=failures) == close(-36.57769499)
    assert (bm.E(T.alpha), bm.Var(T.rate[9])) == close((0.697168642, 0.1806139336))


def test_a_group_without_data_keeps_the_spread_of_the_population():
    groups = (7 * spread(60, 2) ** 2).astype(int)
    S = bm.joint(
        mu=bm.Lebesgue(),
        tau=bm.Exponential(0.5),
        sigma=bm.Exponential(1),
        effect=lambda tau: bm.Normal(0, tau) ** 8,
        y=lambda mu, effect, sigma: bm.product(lambda e: bm.Normal(mu + e, sigma), effect[groups]),
    )
    T = bm.given(S, y=np.round(10 + 2 * np.sin(2 * groups) + 4 * (spread(60, 3) - 0.5), 2))
    assert (bm.E(T.mu + T.effect[2]), bm.Var(T.effect[7])) == close((8.546823325, 2.506633543))


def test_normal_effects_under_a_poisson_likelihood():
    S = bm.joint(
        tau=bm.Uniform(0, 3),
        effect=lambda tau: bm.Normal(1, tau) ** 20,
        y=lambda effect: bm.product(lambda e: bm.Poisson(math.exp(e)), effect),
    )
    T = bm.given(S, y=COUNTS)
    assert bm.log_evidence(S, y=COUNTS) == close(-51.35515636)
    assert (bm.E(T.tau), bm.E(T.effect[17])) == close((1.061429253, 2.555019965))
    assert T.effect.law().sample(400, rng=0)[:, 17].mean() == pytest.approx(2.555, abs=0.06)


def test_a_mixture_answers_about_its_labels():
    S = bm.joint(
        centre=bm.Normal(-1, 2) * bm.Normal(2, 2),
        label=bm.Bernoulli(0.3) ** 40,
        y=lambda centre, label: bm.product(lambda z: bm.Normal(centre[z], 1), label),
    )
    T = bm.given(S, y=np.round(3 * (spread(40, 2) < 0.3) + 3 * (spread(40, 5) - 0.5), 2))
    assert (bm.P(T.label[3] == 1), bm.E(T.label.sum())) == close((0.2915224397, 11.81874603))


def test_counts_without_a_bound_are_tracked_through_time():
    nodes = {"size0": bm.Poisson(51.4)}
    for year, arrivals in enumerate([232.6, 420.8, 300.8, 85.6], start=1):
        nodes[f"stay{year}"] = (f"size{year - 1}", lambda size: bm.Binomial(size, 0.2636))
        nodes[f"new{year}"] = bm.Poisson(arrivals)
        nodes[f"size{year}"] = ((f"stay{year}", f"new{year}"), lambda stay, new: bm.Dirac(stay + new))
        nodes[f"seen{year}"] = (f"size{year}", lambda size: bm.Binomial(size, 0.2))
    T = bm.given(bm.joint(**nodes), seen1=45, seen2=98, seen3=73, seen4=38)
    assert (bm.E(T.size4), bm.Var(T.size4)) == close((194.27522836978991, 152.79982961215137), 1e-9)
    with pytest.raises(bm.UndecidedError, match="grows too fast"):
        bm.E((T.size4**2).map(sp.exp))
