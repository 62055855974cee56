"""Posteriors, evidences and predictions in matrix symbols, against the formulas of the books."""

import pickle

import pytest
import sympy as sp
from matrix_symbols import (
    TALL,
    A,
    C,
    N,
    P,
    Q,
    X,
    Y,
    Z,
    a,
    alpha,
    assert_law,
    assert_same,
    b,
    beta,
    d,
    k,
    kappa,
    m,
    n,
    nu,
    u,
    y,
    z,
)
from scipy import stats
from sympy import Identity, OneMatrix, Trace, ZeroMatrix
from typesetting import assert_prints_as_mathematics, assert_sound_latex

import bayesmeasure as bm
from bayesmeasure import MultivariateNormal as Gaussian

ONES = OneMatrix(n, 1)


def ridge():
    return bm.Model(
        Gaussian(ZeroMatrix(d, 1), Identity(d) / alpha), lambda w: Gaussian(X * w, Identity(n) / beta)
    )


def test_the_posterior_of_a_regression_is_written_as_in_the_book():
    posterior, cov = ridge().posterior(y), (alpha * Identity(d) + beta * X.T * X) ** -1
    assert posterior.params["cov"] == cov
    assert_same(posterior.mean(), beta * cov * X.T * y)
    assert repr(posterior).count("X") == 5
    assert_prints_as_mathematics(posterior)
    assert pickle.loads(pickle.dumps(posterior)) == posterior


def test_a_regression_has_a_normal_evidence_and_normal_predictions():
    model, cov = ridge(), X * X.T / alpha + Identity(n) / beta
    assert_same(model.evidence(y), lambda at: stats.multivariate_normal(cov=at(cov)).pdf(at(y)))
    assert_same(model.log_evidence(y), lambda at: stats.multivariate_normal(cov=at(cov)).logpdf(at(y)))
    spread = (alpha * Identity(d) + beta * X.T * X) ** -1
    new = bm.Kernel(lambda w: Gaussian(Z * w, Q)) @ model.posterior(y)
    assert_law(new, Gaussian, mean=beta * Z * spread * X.T * y, cov=Z * spread * Z.T + Q)


def test_the_derivative_is_the_posterior_density_over_the_prior_one():
    model = ridge()
    assert_same(model.derivative(y)(u), model.posterior(y).density(u) / model.prior.density(u))


def test_precisions_add_for_one_observation_and_for_many_rows():
    one, many = (
        bm.Model(Gaussian(m, P), kernel)
        for kernel in (lambda t: Gaussian(t, C), lambda t: Gaussian(t, C) ** n)
    )
    cov = (P**-1 + C**-1) ** -1
    assert_law(one.posterior(u), Gaussian, mean=cov * (P**-1 * m + C**-1 * u), cov=cov)
    assert_law(one.marginal, Gaussian, mean=m, cov=P + C)
    cov = (P**-1 + n * C**-1) ** -1
    assert_law(many.posterior(Y), Gaussian, mean=cov * (P**-1 * m + C**-1 * Y.T * ONES), cov=cov)


def test_a_g_prior_shrinks_least_squares():
    prior = Gaussian(ZeroMatrix(d, 1), a / beta * (X.T * X) ** -1)
    posterior = bm.Model(prior, lambda w: Gaussian(X * w, Identity(n) / beta)).posterior(y)
    shrunk = a / (a + 1) * (X.T * X) ** -1
    assert_law(posterior, Gaussian, [TALL], mean=shrunk * X.T * y, cov=shrunk / beta)
    assert not posterior.params["cov"].has(sp.MatAdd)


def test_a_kalman_step_is_the_same_by_kernels_and_in_one_space():
    mean, cov = A * m + u, A * P * A.T + C
    gain = cov * Z.T * (Z * cov * Z.T + Q) ** -1
    predicted = bm.Kernel(lambda s: Gaussian(A * s + u, C)) @ Gaussian(m, P)
    space = bm.joint(s=Gaussian(m, P), t=lambda s: Gaussian(A * s + u, C), z=lambda t: Gaussian(Z * t, Q))
    for law in (bm.Model(predicted, lambda s: Gaussian(Z * s, Q)).posterior(z), bm.given(space, z=z).t.law()):
        assert_law(law, Gaussian, mean=mean + gain * (z - Z * mean), cov=cov - gain * Z * cov)
    step = A - Identity(d)
    assert_law((space.t - space.s).law(), Gaussian, mean=step * m + u, cov=step * P * step.T + C)
    assert_same(bm.E(space.t, given=space.z, at=z), mean + gain * (z - Z * mean))


def test_a_gaussian_process_is_smoothed():
    space = bm.joint(f=Gaussian(ZeroMatrix(n, 1), N), y=lambda f: Gaussian(f, b * Identity(n)))
    smoother = N * (N + b * Identity(n)) ** -1
    assert_law(space.f.law(given=space.y)(y), Gaussian, mean=smoother * y, cov=N - smoother * N)


def test_numbers_and_vectors_inform_each_other():
    level = bm.Model(bm.Normal(0, var=a), lambda t: Gaussian(t * ONES, N)).posterior(y)
    assert level.family is bm.Normal
    assert_same(level.mean(), Trace(ONES.T * N**-1 * y) / (1 / a + Trace(ONES.T * N**-1 * ONES)))
    weights = bm.Model(Gaussian(m, P), lambda w: bm.Normal((u.T * w)[0, 0], var=b)).posterior(a)
    assert_law(weights, Gaussian, cov=(P**-1 + u * u.T / b) ** -1)


def test_a_singular_prior_is_updated_by_the_gain():
    posterior = bm.Model(Gaussian(m, u * u.T), lambda w: Gaussian(Z * w, Q)).posterior(z)
    assert_law(posterior, Gaussian, cov=u * u.T / (1 + Trace(u.T * Z.T * Q**-1 * Z * u)))


def regression_with(variance):
    return bm.joint(
        v=variance, w=lambda v: Gaussian(m, v * P), y=lambda v, w: Gaussian(X * w, v * Identity(n))
    )


def test_an_unknown_variance_is_inverse_gamma_and_makes_the_weights_student():
    space = regression_with(bm.InverseGamma(a, b))
    given, precision = bm.given(space, y=y), P**-1 + X.T * X
    loc = precision**-1 * (P**-1 * m + X.T * y)
    shape, scale = a + n / 2, b + Trace(y.T * y + m.T * P**-1 * m - loc.T * precision * loc) / 2
    assert_law(given.v.law(), bm.InverseGamma, shape=shape, scale=scale)
    assert_law(
        given.w.law(), bm.MultivariateStudentT, df=2 * shape, loc=loc, shape=scale / shape * precision**-1
    )
    assert bm.equal(given.v.law(), bm.InverseGamma(shape, scale)).status == "proved"
    assert given.v.law().equals(bm.InverseGamma(shape, scale + Trace(m.T * m))).status == "refuted"
    spread = b / a * (Identity(n) + X * P * X.T)
    assert_same(
        bm.evidence(space, y=y), lambda at: stats.multivariate_t(at(X * m), at(spread), at(2 * a)).pdf(at(y))
    )


def test_an_improper_prior_on_the_variance_has_laws_only_after_the_data():
    space = regression_with(bm.Lebesgue(sp.Interval(0, sp.oo)).weight(lambda v: 1 / v))
    assert bm.given(space, y=y).w.law().params["df"] == n
    with pytest.raises(bm.NotIntegrableError):
        space.w.law()


def test_a_model_with_no_closed_posterior_still_has_full_conditionals():
    space = bm.joint(
        tau=bm.Gamma(a, rate=b), w=Gaussian(m, P), y=lambda tau, w: Gaussian(X * w, Identity(n) / tau)
    )
    given = bm.given(space, y=y)
    tau, w = sp.Symbol("tau", positive=True), sp.MatrixSymbol("w", d, 1)
    rate = b + Trace((y - X * u).T * (y - X * u)) / 2
    assert_law(bm.full_conditional(given.tau).subs(w, u), bm.Gamma, shape=a + n / 2, rate=rate)
    assert_law(bm.full_conditional(given.w).subs(tau, beta), Gaussian, cov=(P**-1 + beta * X.T * X) ** -1)
    with pytest.raises(bm.UndecidedError, match="full conditional"):
        bm.E(given.w)


def test_wishart_shapes_are_read_for_a_covariance_a_precision_and_a_scale():
    rows = bm.Model(bm.InverseWishart(nu, P), lambda cov: Gaussian(ZeroMatrix(d, 1), cov) ** n)
    assert_law(rows.posterior(Y), bm.InverseWishart, df=nu + n, scale=P + Y.T * Y)
    one = bm.Model(bm.Wishart(nu, P), lambda precision: Gaussian(m, precision**-1))
    assert_law(one.posterior(u), bm.Wishart, df=nu + 1, scale=(P**-1 + (u - m) * (u - m).T) ** -1)
    scatter = bm.Model(bm.InverseWishart(nu, P), lambda scale: bm.Wishart(a + d, scale))
    assert_law(scatter.posterior(C), bm.InverseWishart, df=nu + a + d, scale=P + C)


def test_normal_inverse_wishart():
    space = bm.joint(
        cov=bm.InverseWishart(nu, P),
        centre=lambda cov: Gaussian(m, cov / kappa),
        rows=lambda centre, cov: Gaussian(centre, cov) ** n,
        new=lambda centre, cov: Gaussian(centre, cov),
    )
    given, loc, df = bm.given(space, rows=Y), (kappa * m + Y.T * ONES) / (kappa + n), nu + n - d + 1
    scale = P + Y.T * Y + kappa * m * m.T - (kappa + n) * loc * loc.T
    assert_law(given.cov.law(), bm.InverseWishart, df=nu + n, scale=scale)
    assert_law(given.centre.law(), bm.MultivariateStudentT, df=df, loc=loc, shape=scale / (kappa + n) / df)
    assert_law(given.new.law(), bm.MultivariateStudentT, shape=scale * (kappa + n + 1) / (kappa + n) / df)


def test_a_column_is_one_coordinate_of_a_product():
    model = bm.Model(Gaussian(m, P) * Gaussian(z, Q), lambda w, s: Gaussian(Z * w + s, Identity(k)))
    assert model.prior.dimension == 2
    cov = (P**-1 + Z.T * (Q + Identity(k)) ** -1 * Z) ** -1
    assert_law(model.posterior(z).marginal(0), Gaussian, cov=cov)


@pytest.mark.parametrize(
    ("model", "data", "title"),
    [
        (ridge, y, "Complete the square"),
        (
            lambda: bm.Model(bm.InverseWishart(nu, P), lambda cov: Gaussian(m, cov) ** n),
            Y,
            "Collect the traces",
        ),
        (lambda: bm.Model(Gaussian(m, u * u.T), lambda w: Gaussian(X * w, N)), y, "Joint law"),
    ],
)
def test_a_derivation_shows_how_the_shape_is_read(model, data, title):
    derivation = bm.explain(model(), data)
    assert title in [step.title.text for step in derivation.steps]
    assert derivation.result == model().posterior(data)
    assert_sound_latex(derivation.latex())


def test_the_completed_square_has_the_posterior_precision():
    assert "Λ = α*I + β*X.T*X" in str(bm.explain(ridge(), y))


def test_a_column_variable_has_entries_sums_and_conditional_means():
    space = bm.joint(w=Gaussian(m, P), y=lambda w: Gaussian(X * w, N))
    assert_same(space.w[1].law().variance(), P[1, 1])
    assert_same(bm.E(space.w.sum()), lambda at: at(m).sum())
    assert_same(bm.E(space.w[0] * space.w[1]), P[0, 1] + m[0, 0] * m[1, 0])
    assert_same(bm.E(space.w.T @ space.w), Trace(P + m * m.T))
    assert bm.equal(bm.E(bm.E(space.w, given=space.y)), m).status == "proved"
    with pytest.raises(bm.UndecidedError, match="matrix form"):
        space.w.max()


def test_a_posterior_with_no_family_keeps_its_shape():
    posterior = bm.Model(bm.Gamma(a, rate=b), lambda t: Gaussian(m, C / t**2)).posterior(u)
    numbers = posterior.subs({a: 1, b: 1, m: [0, 0], u: [1, 1], C: sp.eye(2)})
    weight = bm.Exponential(1).weight(lambda t: t**2 * sp.exp(-(t**2))).normalize()
    assert float(numbers.mean()) == pytest.approx(float(weight.mean()))
