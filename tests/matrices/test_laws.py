"""Densities, moments, images and bad input of normal, Student and Wishart laws."""

import numpy as np
import pytest
import sympy as sp
from compare import assert_close, assert_exact
from matrix_symbols import WIDE, A, B, C, P, Y, Z, a, assert_law, assert_same, b, d, k, m, n, nu, u, z
from scipy import stats
from sympy import Determinant, Identity, MatrixSymbol, OneMatrix, Trace, log

import bayesmeasure as bm
from bayesmeasure import MultivariateNormal as Gaussian

SCALE = [[2, 1], [1, 3]]


def test_densities_and_entropies_are_scipys():
    for law, x, peer in [
        (Gaussian(m, C), u, lambda at: stats.multivariate_normal(at(m), at(C))),
        (bm.MultivariateStudentT(nu, m, C), u, lambda at: stats.multivariate_t(at(m), at(C), at(nu))),
        (bm.Wishart(nu, C), P, lambda at: stats.wishart(at(nu), at(C))),
    ]:
        assert_same(law.density(x), lambda at, peer=peer, x=x: peer(at).pdf(at(x)))
        assert_same(law.entropy(), lambda at, peer=peer: peer(at).entropy())
    assert_same(
        bm.InverseWishart(nu, C).log_density(P), lambda at: stats.invwishart(at(nu), at(C)).logpdf(at(P))
    )
    rows = (Gaussian(m, C) ** n).log_density(Y)
    assert_same(rows, lambda at: stats.multivariate_normal(at(m), at(C)).logpdf(at(Y)).sum())


def test_an_inverse_wishart_number_has_the_entropy_of_an_inverse_gamma_one():
    assert_close(bm.InverseWishart(7, [[3]]).entropy(), stats.invgamma(3.5, scale=1.5).entropy())


def test_moments_exist_only_with_enough_degrees_of_freedom():
    assert_same(bm.Wishart(nu, C).mean(), nu * C)
    assert_same(bm.InverseWishart(nu + d + 1, C).mean(), C / nu)
    assert_same(bm.MultivariateStudentT(nu + 2, m, C).covariance(), (nu + 2) / nu * C)
    assert bm.InverseWishart(nu, C).mean().has(sp.Piecewise)
    for moment in (bm.MultivariateStudentT(1, m, C).mean, bm.InverseWishart(3, SCALE).mean):
        with pytest.raises(bm.NotIntegrableError):
            moment()


@pytest.mark.parametrize(
    ("f", "want"),
    [
        (lambda v: v.T * A * v, Trace(A * C) + Trace(m.T * A * m)),
        (lambda v: (v.T * A * v)[0, 0], Trace(A * C) + Trace(m.T * A * m)),
        (lambda v: (v - u) * (A * v).T, C * A.T + (m - u) * m.T * A.T),
        (lambda v: v * u.T * v, (C + m * m.T) * u),
        (lambda v: v.T * u * v.T, u.T * (C + m * m.T)),
        (lambda v: Trace(u.T * v) ** 2 + v[0, 0], Trace(u.T * (C + m * m.T) * u) + m[0, 0]),
    ],
)
def test_a_polynomial_of_degree_two_integrates(f, want):
    assert_same(Gaussian(m, C).integrate(f), want)


@pytest.mark.parametrize(
    "f", [lambda v: v * v.T * v, lambda v: sp.exp(Trace(u.T * v)), lambda v: (v.T * v) ** -1]
)
def test_any_other_integrand_is_refused(f):
    with pytest.raises(bm.UndecidedError, match="matrix form"):
        Gaussian(m, C).integrate(f)


def test_a_trace_is_linear_in_a_wishart_matrix_and_its_inverse():
    law = bm.Wishart(nu + d + 1, C)
    assert_same(law.integrate(lambda W: Trace(A * W)), (nu + d + 1) * Trace(A * C))
    assert_same(law.integrate(lambda W: Trace(A * W**-1)), Trace(A * C**-1) / nu)
    for f in (lambda W: Trace(W) ** 2, lambda W: W + W**-1, lambda W: Determinant(W)):
        with pytest.raises(bm.UndecidedError):
            law.integrate(f)


def test_affine_images():
    assert_law(Gaussian(m, C).pushforward(lambda v: Z * v + z), Gaussian, mean=Z * m + z, cov=Z * C * Z.T)
    student = bm.MultivariateStudentT(nu, m, C).pushforward(lambda v: A * (v - u))
    assert_law(student, bm.MultivariateStudentT, df=nu, loc=A * (m - u), shape=A * C * A.T)
    assert_law(
        (Gaussian(m, C) ** n).pushforward(lambda R: R.T * OneMatrix(n, 1) / n), Gaussian, mean=m, cov=C / n
    )
    block = bm.InverseWishart(nu, C).pushforward(lambda W: Z * W * Z.T)
    assert_law(block, bm.InverseWishart, [WIDE], df=nu - d + k, scale=Z * C * Z.T)
    assert_law(bm.Wishart(nu, C).pushforward(lambda W: a * W**-1), bm.InverseWishart, df=nu, scale=a * C**-1)
    with pytest.raises(bm.UndecidedError):
        bm.Wishart(nu, C).pushforward(lambda W: A * W)


def test_the_divergence_of_normal_laws():
    twice = Trace(P**-1 * C) + Trace((u - m).T * P**-1 * (u - m)) - d + log(Determinant(P) / Determinant(C))
    assert_same(bm.kl_divergence(Gaussian(m, C), Gaussian(u, P)), twice / 2)
    assert (Gaussian(m, C) << Gaussian(u, P)).status == "proved"


def test_sizes_and_matrices_are_substituted_together():
    law = Gaussian(A * m, A * C * A.T).subs(
        {d: 2, m: [1, -2], C: sp.Matrix(SCALE), A: np.array([[1, 2], [0, 1]])}
    )
    assert law == Gaussian([-3, -2], [[18, 7], [7, 3]])
    assert law.marginal(1) == bm.Normal(-2, var=3)
    wishart = bm.Wishart(nu, C).subs({nu: 4, C: SCALE})
    assert wishart.mean() == 4 * sp.Matrix(SCALE)
    assert wishart.density([[1, 2], [2, 1]]) == 0
    assert sp.Q.positive_definite(C) in Gaussian(m, a * C).conditions


def test_draws_have_the_right_mean():
    for law in (bm.Wishart(4, SCALE), bm.InverseWishart(9, SCALE)):
        assert law.sample(20_000, rng=0).mean(axis=0) == pytest.approx(np.array(law.mean(), float), rel=0.04)


def test_a_student_law_on_tuples():
    law = bm.MultivariateStudentT(5, [1, 2], SCALE)
    assert_close(law.density((0, 1)), stats.multivariate_t([1, 2], SCALE, 5).pdf([0, 1]))
    assert law.covariance() == sp.Matrix(SCALE) * 5 / 3
    assert law.pushforward(lambda s, t: (s + t, t)) == bm.MultivariateStudentT(5, [3, 2], [[7, 4], [4, 3]])


def test_a_posterior_in_the_plane_with_a_symbolic_correlation_is_normal():
    rho = sp.Symbol("rho", real=True)
    model = bm.Model(
        Gaussian([0, 0], [[1, rho], [rho, 1]]), lambda s, t: bm.Normal(s, var=b) * bm.Normal(t, var=b)
    )
    posterior = model.posterior((1, 0))
    assert posterior.family is Gaussian
    assert_exact(posterior.subs({rho: sp.S.Half, b: 1}).params["cov"][0][1], sp.Rational(2, 15))


def test_a_singular_covariance_gives_a_law_on_a_line():
    line, plane = Gaussian([1, -1], [[1, 2], [2, 4]]), bm.Normal(0, 1) ** 2
    assert line == bm.Normal(0, 1).pushforward(lambda t: (1 + t, 2 * t - 1))
    assert line.density((1, 0)) == 0 < line.density((2, 1))
    assert line.is_singular(plane).status == "proved"
    witness = (line << plane).witness
    assert plane(witness) == 0 < line(witness)
    along, beside = (Gaussian([2, height], [[4, 8], [8, 16]]) for height in (1, 0))
    assert_exact(bm.kl_divergence(line, along), log(2) - sp.Rational(1, 4))
    assert bm.kl_divergence(line, beside) == sp.oo
    draws = line.sample(5, rng=0)
    assert 2 * draws[:, 0] - draws[:, 1] == pytest.approx(3)
    posterior = bm.Model(line, lambda s, t: bm.Normal(s + t, 1)).posterior(3)
    assert posterior == Gaussian([sp.Rational(19, 10), sp.Rational(4, 5)], sp.Matrix([[1, 2], [2, 4]]) / 10)


def test_a_covariance_that_is_singular_for_all_values():
    tall, centre = MatrixSymbol("T", 3, 2), MatrixSymbol("c", 3, 1)
    flat, full = Gaussian(centre, tall * tall.T), Gaussian(centre, Identity(3))
    assert flat.is_singular(full).status == "proved"
    assert (flat << full).status == "refuted"
    assert bm.kl_divergence(flat, full) == sp.oo
    with pytest.raises(bm.UndecidedError, match="singular"):
        flat.density(centre)


def test_rounding_does_not_make_a_covariance_invalid():
    for seed in range(4):
        factor = np.random.default_rng(seed).normal(size=(4, 2))
        assert Gaussian(np.zeros(4), factor @ factor.T).covariance() == pytest.approx(factor @ factor.T)


@pytest.mark.parametrize(
    ("build", "words"),
    [
        (lambda: Gaussian(m, Identity(n)), "cov must be a d × d"),
        (lambda: Gaussian(m, Z), "cov must be a d × d"),
        (lambda: Gaussian(C, C), "mean must be a column"),
        (lambda: Gaussian(m, -C), "cov must have no negative eigenvalue"),
        (lambda: Gaussian([0, 0], [[0, 1], [1, 1]]), "cov must have no negative eigenvalue"),
        (lambda: Gaussian(np.zeros(20), 1 - 0.1 * np.eye(20)), "cov must have no negative eigenvalue"),
        (lambda: Gaussian(np.zeros(20), np.triu(np.ones((20, 20)))), "cov must be symmetric"),
        (lambda: Gaussian(np.full(20, np.nan), np.eye(20)), "mean must hold finite numbers"),
        (lambda: bm.MultivariateStudentT(0, m, C), "df must be greater than 0"),
        (lambda: bm.Wishart(9, Z), "scale must be a k × k"),
        (lambda: bm.Wishart(1, SCALE), "df must be greater than 1"),
        (lambda: bm.InverseWishart(5, [[1, 1], [1, 1]]), "scale must be positive definite"),
        (lambda: bm.Model(Gaussian(m, P), lambda t: Gaussian(t, C)).posterior(z), "data must be d × 1"),
        (lambda: bm.Model(bm.Normal(0, 1), lambda t: Gaussian(m, t * C)), "needs t > 0"),
        (lambda: bm.Wishart(nu, C).subs({d: 3, C: SCALE}), "C must be 3 × 3"),
        (lambda: bm.Wishart(nu, C).subs({nu: 1, C: SCALE}), "break the condition"),
        (lambda: bm.Wishart(nu, C).subs({C: [[1, 2], [2, 1]]}), "C must be positive definite"),
        (lambda: bm.Wishart(nu, C).subs({C: [[2, 1], [0, 3]]}), "C must be symmetric"),
    ],
)
def test_bad_input_is_named(build, words):
    with pytest.raises(bm.MeasureError, match=words):
        build()


def test_products_of_laws_on_columns():
    pair = bm.product([Gaussian(m, C), Gaussian(u, P)])
    assert_same(pair.density((u, m)), Gaussian(m, C).density(u) * Gaussian(u, P).density(m))
    assert_law(pair.pushforward(lambda s, t: s - t), Gaussian, mean=m - u, cov=C + P)
    assert_same(
        bm.kl_divergence(pair, Gaussian(m, C) * Gaussian(m, P)), Trace((m - u).T * P**-1 * (m - u)) / 2
    )


def test_a_diagonal_entry_of_a_wishart_matrix_is_a_multiple_of_chi_squared():
    assert bm.Wishart(3, SCALE).pushforward(lambda W: W[0, 0]) == bm.ChiSquared(3).pushforward(
        lambda x: 2 * x
    )


def test_a_factor_of_a_covariance_is_not_taken_to_be_symmetric():
    gain = (A * P * A.T + C) * B.T * (B * (A * P * A.T + C) * B.T + C) ** -1
    conditions = Gaussian(m, (Identity(d) - gain * B) * (A * P * A.T + C)).conditions
    assert {c.arguments[0] for c in conditions if c.function == sp.Q.symmetric} == {P, C}
