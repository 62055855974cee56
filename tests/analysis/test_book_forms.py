"""Answers from all areas, each beside the form that a book prints.

An answer has the book's value, no cases that the book lacks, and at most 1.5 times its operations, plus 3.
"""

import pytest
import sympy as sp
from sympy import Rational as R
from sympy import asin, atan, erf, erfc, exp, gamma, log, pi, sqrt, tanh

import bayesmeasure as bm
from bayesmeasure import Beta, Cauchy, E, Exponential, Gamma, Laplace, Normal, P, Poisson, Uniform

a, b, c, s, t = sp.symbols("a b c s t", positive=True)
m, y, rho = sp.symbols("m y rho", real=True)
n = sp.Symbol("n", integer=True, positive=True)
k = sp.Symbol("k", integer=True, nonnegative=True)
POINTS = [
    {a: R(5, 2), b: R(4, 3), c: 3, s: R(1, 2), t: 2, m: 1, y: R(-2, 3), rho: R(3, 5), n: 5, k: 2},
    {a: R(1, 3), b: 4, c: R(2, 7), s: 3, t: R(3, 4), m: -2, y: R(1, 2), rho: R(-1, 4), n: 3, k: 0},
    {a: 2, b: 2, c: 1, s: 2, t: 2, m: 3, y: 3, rho: 0, n: 1, k: 1},
]
kl, tv = bm.kl_divergence, bm.total_variation
STANDARD = Normal(0, 1)


def of(question, *laws):
    """The answer to a question about independent variables with these laws."""
    return question(*bm.ProbabilitySpace(bm.product(laws) if laws[1:] else laws[0]).coordinates)


def correlated(question, r=rho):
    return of(question, bm.MultivariateNormal([0, 0], [[1, r], [r, 1]]))


def staged(question, prior, kernel):
    S = bm.joint(X=prior, Y=lambda X: kernel(X))
    return question(S.X, S.Y)


def noisy_sign(question):
    return staged(question, bm.Finite([-1, 1]), lambda x: Normal(x, s))


def acceptance(X, Y):
    return E(bm.minimum(1, ((X**2 - Y**2) / 2).map(exp)))


def entropy(law):
    return law.integrate(lambda x: -law.log_density(x))


def poisson_gamma():
    return bm.Model(Gamma(a, rate=b), lambda r: Poisson(r))


def normal_normal():
    return bm.Model(Normal(m, t), lambda x: Normal(x, s))


ANSWERS = {
    # Angles
    "random walk acceptance": (
        lambda: staged(acceptance, STANDARD, lambda x: Normal(x, s)),
        2 * atan(2 / s) / pi,
    ),
    "orthant": (lambda: correlated(lambda X, Y: P((X > 0) & (Y > 0))), R(1, 4) + asin(rho) / (2 * pi)),
    "opposite signs": (lambda: correlated(lambda X, Y: P(X * Y < 0)), sp.acos(rho) / pi),
    "orthant at a third": (
        lambda: correlated(lambda X, Y: P((X > 0) & (Y > 0)), R(1, 3)),
        R(1, 4) + asin(R(1, 3)) / (2 * pi),
    ),
    "wedge": (lambda: of(lambda X, Y: P((Y > 0) & (a * X > Y)), STANDARD, STANDARD), atan(a) / (2 * pi)),
    "smaller of two normals": (
        lambda: of(lambda X, Y: P(abs(X) < abs(Y)), Normal(0, s), Normal(0, t)),
        2 * atan(t / s) / pi,
    ),
    "Cauchy interval": (lambda: Cauchy(0, 1)(sp.Interval(-2, 3)), R(3, 4)),
    "Cauchy between thirds": (lambda: Cauchy(0, 1)(sp.Interval(R(1, 3), 2)), R(1, 4)),
    "Cauchy tail": (lambda: of(lambda X: P(abs(X) > t), Cauchy(0, s)), 2 * atan(s / t) / pi),
    "Cauchy cdf": (lambda: Cauchy(m, s).cdf(y), R(1, 2) + atan((y - m) / s) / pi),
    # Distances
    "tv of normals": (lambda: tv(Normal(m, s), Normal(y, s)), erf(abs(m - y) / (2 * sqrt(2) * s))),
    "tv of Laplace laws": (lambda: tv(Laplace(m, s), Laplace(y, s)), 1 - exp(-abs(m - y) / (2 * s))),
    "tv of Cauchy laws": (lambda: tv(Cauchy(m, s), Cauchy(y, s)), 2 * atan(abs(m - y) / (2 * s)) / pi),
    "tv of uniforms": (lambda: tv(Uniform(0, a), Uniform(0, b)), abs(a - b) / sp.Max(a, b)),
    "kl of normals": (
        lambda: kl(Normal(m, s), Normal(y, t)),
        log(t / s) + (s**2 + (m - y) ** 2) / (2 * t**2) - R(1, 2),
    ),
    "kl of Cauchy laws": (
        lambda: kl(Cauchy(m, s), Cauchy(y, t)),
        log(((s + t) ** 2 + (m - y) ** 2) / (4 * s * t)),
    ),
    "kl of two given Cauchy laws": (lambda: kl(Cauchy(0, 1), Cauchy(3, 2)), log(R(9, 4))),
    "kl of Laplace laws": (
        lambda: kl(Laplace(m, s), Laplace(y, t)),
        log(t / s) + (s * exp(-abs(m - y) / s) + abs(m - y)) / t - 1,
    ),
    "kl of exponentials": (lambda: kl(Exponential(a), Exponential(b)), log(a / b) + b / a - 1),
    "kl of Poisson laws": (lambda: kl(Poisson(a), Poisson(b)), a * log(a / b) + b - a),
    "kl of gammas": (lambda: kl(Gamma(c, rate=a), Gamma(c, rate=b)), c * (log(a / b) + b / a - 1)),
    "kl of lognormals": (lambda: kl(bm.LogNormal(m, s), bm.LogNormal(y, s)), (m - y) ** 2 / (2 * s**2)),
    "kl of Pareto laws": (lambda: kl(bm.Pareto(a, 1), bm.Pareto(b, 1)), log(a / b) + b / a - 1),
    "kl of coins": (lambda: kl(bm.Bernoulli(R(1, 2)), bm.Bernoulli(R(1, 4))), log(R(4, 3)) / 2),
    "Hellinger of normals": (
        lambda: bm.hellinger(Normal(m, s), Normal(y, s)),
        sqrt(1 - exp(-((m - y) ** 2) / (8 * s**2))),
    ),
    "Hellinger of exponentials": (
        lambda: bm.hellinger(Exponential(a), Exponential(b)),
        sqrt(1 - 2 * sqrt(a * b) / (a + b)),
    ),
    "Hellinger of Poisson laws": (
        lambda: bm.hellinger(Poisson(a), Poisson(b)),
        sqrt(1 - exp(-((sqrt(a) - sqrt(b)) ** 2) / 2)),
    ),
    "normal entropy": (lambda: entropy(Normal(m, s)), log(2 * pi * sp.E * s**2) / 2),
    "Cauchy entropy": (lambda: entropy(Cauchy(m, s)), log(4 * pi * s)),
    "Laplace entropy": (lambda: entropy(Laplace(0, s)), 1 + log(2 * s)),
    "Gaussian channel": (
        lambda: staged(bm.mutual_information, Normal(0, t), lambda x: Normal(x, s)),
        log(1 + t**2 / s**2) / 2,
    ),
    "information of a pair": (lambda: correlated(bm.mutual_information), -log(1 - rho**2) / 2),
    "Hellinger of uniforms": (
        lambda: bm.hellinger(Uniform(0, a), Uniform(0, b)),
        sqrt(1 - sqrt(sp.Min(a, b) / sp.Max(a, b))),
    ),
    # Densities and distribution functions
    "Laplace density": (lambda: Laplace(m, s).density(y), exp(-abs(y - m) / s) / (2 * s)),
    "difference of exponentials": (
        lambda: of(lambda X, Y: (X - Y).law().density(y), Exponential(a), Exponential(a)),
        a * exp(-a * abs(y)) / 2,
    ),
    "logistic cdf": (lambda: bm.Logistic(m, s).cdf(y), 1 / (1 + exp(-(y - m) / s))),
    "logistic interval": (lambda: bm.Logistic(0, 1)(sp.Interval(-t, t)), tanh(t / 2)),
    "normal interval": (lambda: Normal(m, s)(sp.Interval(m - t, m + t)), erf(t / (sqrt(2) * s))),
    "two normal tails": (lambda: of(lambda X: P(abs(X) > t), STANDARD), erfc(t / sqrt(2))),
    "one normal below another": (
        lambda: of(lambda X, Y: P(X < Y), Normal(m, s), Normal(y, t)),
        erfc((m - y) / sqrt(2 * (s**2 + t**2))) / 2,
    ),
    "chi-squared cdf": (lambda: bm.ChiSquared(1).cdf(t), erf(sqrt(t / 2))),
    "Rayleigh cdf": (
        lambda: of(lambda X, Y: P(t**2 > X**2 + Y**2), Normal(0, s), Normal(0, s)),
        1 - exp(-(t**2) / (2 * s**2)),
    ),
    "Erlang tail": (lambda: of(lambda X: P(t < X), Gamma(2, rate=a)), (1 + a * t) * exp(-a * t)),
    "normal likelihood ratio": (lambda: bm.radon_nikodym(Normal(m, 1), STANDARD)(y), exp(m * y - m**2 / 2)),
    "Poisson likelihood ratio": (
        lambda: bm.radon_nikodym(Poisson(a), Poisson(b))(k),
        exp(b - a) * (a / b) ** k,
    ),
    "Weibull median": (lambda: bm.Weibull(a, s).quantile(R(1, 2)), s * log(2) ** (1 / a)),
    "geometric tail": (lambda: of(lambda X: P(k < X), bm.Geometric(R(1, 5))), R(4, 5) ** k),
    "even Poisson count": (lambda: of(lambda X: P(X % 2 == 0), Poisson(a)), (1 + exp(-2 * a)) / 2),
    "even number of heads": (lambda: of(lambda X: P(X % 2 == 0), bm.Binomial(n, R(1, 3))), (1 + 3**-n) / 2),
    "odd number of heads": (lambda: of(lambda X: P(X % 2 == 1), bm.Binomial(n, R(2, 5))), (1 - 5**-n) / 2),
    "race of exponentials": (lambda: of(lambda X, Y: P(X < Y), Exponential(a), Exponential(b)), a / (a + b)),
    "gamma before exponential": (
        lambda: of(lambda X, Y: P(X < Y), Gamma(c, rate=a), Exponential(b)),
        (a / (a + b)) ** c,
    ),
    # Moments
    "folded normal": (
        lambda: of(lambda X: E(abs(X)), Normal(m, s)),
        s * sqrt(2 / pi) * exp(-(m**2) / (2 * s**2)) + m * erf(m / (sqrt(2) * s)),
    ),
    "folded Laplace": (
        lambda: of(lambda X: E(abs(X - y)), Laplace(m, s)),
        abs(m - y) + s * exp(-abs(m - y) / s),
    ),
    "larger of a correlated pair": (
        lambda: correlated(lambda X, Y: E(bm.maximum(X, Y))),
        sqrt((1 - rho) / pi),
    ),
    "larger of two exponentials": (
        lambda: of(lambda X, Y: E(bm.maximum(X, Y)), Exponential(a), Exponential(b)),
        1 / a + 1 / b - 1 / (a + b),
    ),
    "capped exponential": (lambda: of(lambda X: E(bm.minimum(X, t)), Exponential(a)), (1 - exp(-a * t)) / a),
    "lognormal variance": (lambda: bm.LogNormal(m, s).variance(), (exp(s**2) - 1) * exp(2 * m + s**2)),
    "beta variance": (lambda: Beta(a, b).variance(), a * b / ((a + b) ** 2 * (a + b + 1))),
    "Weibull variance": (
        lambda: bm.Weibull(a, s).variance(),
        s**2 * (gamma(1 + 2 / a) - gamma(1 + 1 / a) ** 2),
    ),
    "beta-binomial variance": (
        lambda: bm.BetaBinomial(n, a, b).variance(),
        n * a * b * (a + b + n) / ((a + b) ** 2 * (a + b + 1)),
    ),
    "fourth normal moment": (lambda: Normal(m, s).moment(4), m**4 + 6 * m**2 * s**2 + 3 * s**4),
    "reciprocal of a count": (lambda: Poisson(a).integrate(lambda x: 1 / (x + 1)), (1 - exp(-a)) / a),
    "mean logarithm": (lambda: Gamma(a, rate=b).integrate(log), sp.digamma(a) - log(b)),
    "uniform mgf": (lambda: Uniform(-a, a).integrate(lambda x: exp(t * x)), sp.sinh(a * t) / (a * t)),
    "mgf of a sign": (lambda: bm.Finite([-1, 1]).integrate(lambda x: exp(t * x)), sp.cosh(t)),
    "normal mgf": (lambda: Normal(m, s).integrate(lambda x: exp(t * x)), exp(m * t + s**2 * t**2 / 2)),
    "Poisson mgf": (lambda: Poisson(a).integrate(lambda x: exp(t * x)), exp(a * (exp(t) - 1))),
    "gamma Laplace transform": (
        lambda: Gamma(a, rate=b).integrate(lambda x: exp(-t * x)),
        (b / (b + t)) ** a,
    ),
    "binomial pgf": (lambda: bm.Binomial(n, R(1, 3)).integrate(lambda x: t**x), ((t + 2) / 3) ** n),
    "Cauchy cosine": (lambda: Cauchy(0, s).integrate(lambda x: sp.cos(y * x)), exp(-s * abs(y))),
    "Gaussian kernel mean": (
        lambda: Normal(m, s).integrate(lambda x: exp(-(x**2) / 2)),
        exp(-(m**2) / (2 * (1 + s**2))) / sqrt(1 + s**2),
    ),
    "arc-cosine kernel": (
        lambda: correlated(lambda X, Y: E(bm.maximum(X, 0) * bm.maximum(Y, 0))),
        (sqrt(1 - rho**2) + rho * (pi - sp.acos(rho))) / (2 * pi),
    ),
    "Langevin function": (
        lambda: Uniform(-1, 1).weight(lambda x: exp(t * x)).normalize().mean(),
        sp.coth(t) - 1 / t,
    ),
    # Conditioning
    "normal given its square": (
        lambda: of(lambda X: E(X, given=X**2, at=t), Normal(m, 1)),
        sqrt(t) * tanh(m * sqrt(t)),
    ),
    "normal given its size": (
        lambda: of(lambda X: E(X, given=abs(X), at=t), Normal(m, s)),
        t * tanh(m * t / s**2),
    ),
    "mean of a sign": (lambda: noisy_sign(lambda X, Y: E(X, given=Y, at=y)), tanh(y / s**2)),
    "chance of a sign": (
        lambda: noisy_sign(lambda X, Y: P(X == 1, given=Y, at=y)),
        1 / (1 + exp(-2 * y / s**2)),
    ),
    "variance of a sign": (
        lambda: noisy_sign(lambda X, Y: bm.Var(X, given=Y, at=y)),
        1 - tanh(y / s**2) ** 2,
    ),
    "class of a normal": (
        lambda: staged(
            lambda X, Y: P(X == 1, given=Y, at=y), bm.Bernoulli(R(1, 3)), lambda x: Normal(m * x, 1)
        ),
        1 / (1 + 2 * exp(m**2 / 2 - m * y)),
    ),
    "Mills ratio": (
        lambda: of(lambda X: E(X, given=t < X), STANDARD),
        sqrt(2 / pi) * exp(-(t**2) / 2) / erfc(t / sqrt(2)),
    ),
    "truncated exponential": (
        lambda: of(lambda X: E(X, given=t > X), Exponential(a)),
        1 / a - t / (exp(a * t) - 1),
    ),
    "positive count": (lambda: of(lambda X: E(X, given=X > 0), Poisson(a)), a / (1 - exp(-a))),
    "even count": (lambda: of(lambda X: E(X, given=X % 2 == 0), Poisson(a)), a * tanh(a)),
    "share of a count": (
        lambda: of(lambda X, Y: E(X, given=X + Y, at=k), Poisson(a), Poisson(b)),
        k * a / (a + b),
    ),
    "no share of a count": (
        lambda: of(lambda X, Y: P(X == 0, given=X + Y, at=k), Poisson(a), Poisson(4 * a)),
        R(4, 5) ** k,
    ),
    "share of a gamma": (
        lambda: of(lambda X, Y: E(X, given=X + Y, at=t), Gamma(a, rate=c), Gamma(b, rate=c)),
        a * t / (a + b),
    ),
    "share of a normal": (
        lambda: of(lambda X, Y: E(X, given=X + Y, at=y), Normal(0, s), Normal(0, t)),
        s**2 * y / (s**2 + t**2),
    ),
    "second moment of a regression": (
        lambda: correlated(lambda X, Y: E(X**2, given=Y, at=y)),
        1 - rho**2 + rho**2 * y**2,
    ),
    # Bayes and statistics
    "negative binomial evidence": (
        lambda: poisson_gamma().evidence(k),
        gamma(a + k) / (gamma(a) * sp.factorial(k)) * b**a / (b + 1) ** (a + k),
    ),
    "posterior rate": (lambda: poisson_gamma().posterior(k).mean(), (a + k) / (b + 1)),
    "normal evidence": (
        lambda: normal_normal().evidence(y),
        exp(-((y - m) ** 2) / (2 * (s**2 + t**2))) / sqrt(2 * pi * (s**2 + t**2)),
    ),
    "normal log evidence": (
        lambda: normal_normal().log_evidence(y),
        -((y - m) ** 2) / (2 * (s**2 + t**2)) - log(2 * pi * (s**2 + t**2)) / 2,
    ),
    "posterior mean": (lambda: normal_normal().posterior(y).mean(), (s**2 * m + t**2 * y) / (s**2 + t**2)),
    "posterior variance": (lambda: normal_normal().posterior(y).variance(), s**2 * t**2 / (s**2 + t**2)),
    "Lomax evidence": (
        lambda: bm.Model(Gamma(a, rate=b), lambda r: Exponential(r)).evidence(t),
        a * b**a / (b + t) ** (a + 1),
    ),
    "Laplace evidence": (
        lambda: bm.Model(Exponential(R(1, 2)), lambda v: Normal(0, var=v)).evidence(y),
        exp(-abs(y)) / 2,
    ),
    "Cauchy evidence": (
        lambda: bm.Model(Cauchy(0, t), lambda x: Cauchy(x, s)).evidence(y),
        (s + t) / (pi * ((s + t) ** 2 + y**2)),
    ),
    "two Laplace errors": (
        lambda: bm.Model(Laplace(0, 1), lambda x: Laplace(x, 1)).evidence(y),
        (1 + abs(y)) * exp(-abs(y)) / 4,
    ),
    "Lindley's factor": (
        lambda: bm.bayes_factor(
            bm.Model(bm.Dirac(0), lambda x: Normal(x, 1)), bm.Model(Normal(0, t), lambda x: Normal(x, 1)), y
        ),
        sqrt(1 + t**2) * exp(-(y**2) * t**2 / (2 * (1 + t**2))),
    ),
}


@pytest.mark.parametrize("name", ANSWERS)
def test_an_answer_has_the_value_and_about_the_length_of_a_books(name):
    question, book = ANSWERS[name]
    got = sp.S(question())
    for point in POINTS:
        assert float(got.subs(point)) == pytest.approx(float(book.subs(point)), rel=1e-12, abs=1e-14)
    assert not got.has(sp.Piecewise, sp.Integral, sp.Sum)
    assert sp.count_ops(got) <= 1.5 * sp.count_ops(book) + 3


def test_a_conditional_expectation_prints_in_its_shortest_form():
    assert str(noisy_sign(lambda X, Y: E(X, given=Y.named("Y")))).endswith("= tanh(Y/s**2)")


def test_cases_within_cases_are_settled():
    share = of(lambda X, Y: E(X, given=X + Y, at=t), Exponential(a), Exponential(b))
    assert share.args[0] == (t / 2, sp.Eq(a, b))
    assert len(share.args) == 2
    assert float(share.subs({a: 3, b: 1, t: 1})) == pytest.approx(float(R(1, 2) - 1 / (exp(2) - 1)))


@pytest.mark.parametrize("law", [bm.Logistic(m, s), bm.Logistic(0, R(1, 2)), Laplace(m, s)])
def test_a_shortened_density_is_recognised_again(law):
    again = bm.Lebesgue().weight(sp.Lambda(y, law.density(y)))
    assert (again.family, again.params) == (law.family, law.params)


@pytest.mark.parametrize(
    ("family", "book"),
    [
        (Exponential, abs((b / a) ** (b / (a - b)) - (b / a) ** (a / (a - b)))),
        (
            lambda sd: Normal(0, sd),
            abs(erf(a * sqrt(log(a / b) / (a**2 - b**2))) - erf(b * sqrt(log(a / b) / (a**2 - b**2)))),
        ),
    ],
)
def test_the_distance_between_two_scales_is_one_formula_for_either_order(family, book):
    (same, unequal) = tv(family(a), family(b)).args
    assert same == (0, sp.Eq(a, b))
    assert sp.count_ops(unequal.expr) <= 1.5 * sp.count_ops(book) + 3
    for point in POINTS[:2]:
        assert float(unequal.expr.subs(point)) == pytest.approx(float(book.subs(point)), rel=1e-12)


def test_a_slope_that_cancels_stands_by_itself():
    mean = of(lambda X, Y: E(X, given=bm.minimum(X, Y), at=t), Exponential(a), Exponential(b))
    assert mean == t + b / (a * (a + b))
