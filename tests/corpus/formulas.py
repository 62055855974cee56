"""Inequalities between formulas. Each statement gives its left side, its right side, and any condition."""

# ruff: noqa: B008

import sympy as sp
from sympy import E, Max, Min, binomial, cos, cosh, erfc, exp, factorial, gamma, log, pi, sin, sqrt, tanh
from sympy import Rational as R

import bayesmeasure as bm

a, b, c, d, s = sp.symbols("a b c d s", positive=True)
p, q, r, t, u = sp.symbols("p q r t u", real=True)
n, m = sp.symbols("n m", integer=True, positive=True)
k = sp.Symbol("k", integer=True, nonnegative=True)
i, x = sp.Symbol("i", integer=True), sp.IndexedBase("x")
HALF, MORE, LESS = R(1, 2), R(101, 100), R(99, 100)


def unit(*symbols):
    return sp.And(*((v > 0) & (v < 1) for v in symbols))


def within(low, v, high):
    return (low <= v) & (v <= high)


def tail(z):
    return erfc(z / sqrt(2)) / 2


def phi(z):
    return exp(-(z**2) / 2) / sqrt(2 * pi)


def h(v):
    return -v * log(v) - (1 - v) * log(1 - v)


def kl(v, w):
    return v * log(v / w) + (1 - v) * log((1 - v) / (1 - w))


def affinity(v, w):
    return sqrt(v * w) + sqrt((1 - v) * (1 - w))


def logistic(z):
    return 1 / (1 + exp(-z))


def bennett(z):
    return (1 + z) * log(1 + z) - z


def stirling(size):
    return sqrt(2 * pi * size) * (size / E) ** size


def total(term):
    return sp.Sum(term, (i, 0, n - 1))


def normal_kl(mean, sd):
    return bm.kl_divergence(bm.Normal(mean, sd), bm.Normal(0, 1))


TABLE = [
    # The lemmas behind concentration bounds
    ("log below its tangent", lambda K=1: (log(s), K * (s - 1)), {"K": R(9999, 10000)}),
    ("log above 1 - 1/s", lambda K=1: (K - 1 / s, log(s)), {"K": 1 + R(1, 10**6)}),
    ("exp above its tangent", lambda K=1: (1 + K * t, exp(t)), {"K": MORE}),
    (
        "exp below a parabola",
        lambda top=1, K=1: (exp(t), 1 + t + K * t**2, t <= top),
        {"top": R(9, 5), "K": R(71, 100)},
    ),
    (
        "exp of a negative number",
        lambda K=HALF, on=t >= 0: (exp(-t), 1 - t + K * t**2, on),
        {"K": R(499, 1000), "on": t >= -R(1, 100)},
    ),
    ("log above a parabola", lambda low=-HALF: (t - t**2, log(1 + t), t >= low), {"low": -R(7, 10)}),
    ("Pade bound on log", lambda K=2: (K * s / (K + s), log(1 + s)), {"K": R(201, 100)}),
    ("log below s/sqrt(1+s)", lambda K=HALF: (log(1 + s), s / (1 + s) ** K), {"K": R(501, 1000)}),
    ("cosh is sub-Gaussian", lambda K=2: (cosh(t), exp(t**2 / K)), {"K": R(201, 100)}),
    (
        "Hoeffding's lemma for a coin",
        lambda K=8: (log(1 - p + p * exp(t)) - p * t, t**2 / K, unit(p)),
        {"K": R(801, 100)},
    ),
    ("Bennett implies Bernstein", lambda K=3: (s**2 / (2 + 2 * s / K), bennett(s)), {"K": R(303, 100)}),
    ("Chernoff's lower tail", lambda K=2: (p**2 / K, bennett(-p), unit(p)), {"K": R(199, 100)}),
    ("Chernoff's upper tail", lambda top=1: (s**2 / 3, bennett(s), s <= top), {"top": 2}),
    (
        "Bernstein's moment bound",
        lambda K=3: (exp(s) - 1 - s, s**2 / (2 * (1 - s / K)), s < 3),
        {"K": R(31, 10)},
    ),
    (
        "chi-square is sub-gamma",
        lambda K=2: (-log(1 - 2 * s) / 2 - s, s**2 / (1 - K * s), s < HALF),
        {"K": R(19, 10)},
    ),
    (
        "chi-square near 0",
        lambda top=R(1, 4): (exp(-t) / sqrt(1 - 2 * t), exp(2 * t**2), within(-top, t, top)),
        {"top": R(2, 5)},
    ),
    ("compound interest", lambda shift=0: ((1 + 1 / n) ** (n + shift), E), {"shift": HALF}),
    ("no success in n trials", lambda shift=0: ((1 - p) ** (n - shift), exp(-n * p), unit(p)), {"shift": 1}),
    ("Bernoulli's inequality", lambda low=-1: (1 + n * t, (1 + t) ** n, t >= low), {"low": -4}),
    (
        "union bound for trials",
        lambda shift=0: (1 - (1 - p) ** n, (n - shift) * p, unit(p) & (n >= 2)),
        {"shift": 1},
    ),
    ("Jordan's inequality", lambda top=pi / 2: (2 * t / pi, sin(t), within(0, t, top)), {"top": R(158, 100)}),
    ("characteristic function of a sign", lambda K=2: (1 - t**2 / K, cos(t)), {"K": R(201, 100)}),
    (
        "cosine below a Gaussian",
        lambda top=R(3, 2): (cos(t), exp(-(t**2) / 2), within(-top, t, top)),
        {"top": 5},
    ),
    ("tanh below the identity", lambda K=1: (tanh(s), K * s), {"K": R(999, 1000)}),
    ("s exp(-s) is bounded", lambda K=1 / E: (s * exp(-s), K), {"K": R(3678, 10000)}),
    # Gaussian tails
    ("Mills' upper bound", lambda K=1: (tail(s), K * phi(s) / s), {"K": R(999, 1000)}),
    ("Gordon's lower bound", lambda K=1: (s / (K + s**2) * phi(s), tail(s)), {"K": R(999, 1000)}),
    ("two terms of Mills' series", lambda K=1: ((1 / s - K / s**3) * phi(s), tail(s)), {"K": LESS}),
    ("Birnbaum's lower bound", lambda K=4: (2 * phi(s) / (s + sqrt(s**2 + K)), tail(s)), {"K": R(399, 100)}),
    (
        "Sampford's upper bound",
        lambda K=8: (tail(s), 4 * phi(s) / (3 * s + sqrt(s**2 + K))),
        {"K": R(801, 100)},
    ),
    (
        "Gaussian Chernoff bound",
        lambda K=2, on=t >= 0: (tail(t), exp(-(t**2) / K) / 2, on),
        {"K": R(199, 100), "on": True},
    ),
    ("Polya's bound", lambda K=2 / pi: ((1 - 2 * tail(s)) ** 2, 1 - exp(-K * s**2)), {"K": R(636, 1000)}),
    ("Gaussian anticoncentration", lambda K=sqrt(2 / pi): (1 - 2 * tail(s), K * s), {"K": R(797, 1000)}),
    (
        "probit near logit",
        lambda K=R(1, 100): (abs(1 - tail(t) - logistic(R(1702, 1000) * t)), K, within(-8, t, 8)),
        {"K": R(948, 10**5)},
    ),
    (
        "Gaussian mechanism",
        lambda on=a < 1: (
            tail(sqrt(2 * log(R(5, 4) / d)) - a / (2 * sqrt(2 * log(R(5, 4) / d)))),
            d,
            on & (d < HALF),
        ),
        {"on": a < 5},
    ),
    # Information
    ("Gibbs for coins", lambda K=0: (K, kl(p, q), unit(p, q)), {"K": R(1, 10**9)}),
    ("Pinsker for coins", lambda K=2: (K * (p - q) ** 2, kl(p, q), unit(p, q)), {"K": R(2001, 1000)}),
    ("refined Pinsker", lambda on=p <= q: ((p - q) ** 2 / (2 * q), kl(p, q), unit(p, q) & on), {"on": True}),
    ("KL below chi-square", lambda v=q: (kl(p, q), (p - q) ** 2 / (v * (1 - v)), unit(p, q)), {"v": p}),
    ("KL above Hellinger", lambda K=2: (K * (1 - affinity(p, q)), kl(p, q), unit(p, q)), {"K": R(21, 10)}),
    (
        "Bretagnolle-Huber for coins",
        lambda K=1: ((p - q) ** 2, 1 - exp(-K * kl(p, q)), unit(p, q)),
        {"K": R(49, 100)},
    ),
    ("Le Cam's lower bound", lambda K=1: (K * (1 - affinity(p, q)), abs(p - q), unit(p, q)), {"K": MORE}),
    ("entropy of a coin", lambda K=log(2): (h(p), K, unit(p)), {"K": R(693, 1000)}),
    ("entropy above a parabola", lambda K=4 * log(2): (K * p * (1 - p), h(p), unit(p)), {"K": R(2773, 1000)}),
    (
        "Topsoe's upper bound",
        lambda K=1 / log(4): (h(p), log(2) * (4 * p * (1 - p)) ** K, unit(p)),
        {"K": R(73, 100)},
    ),
    ("entropy of a rare event", lambda K=E: (h(p), p * log(K / p), unit(p)), {"K": R(27, 10)}),
    (
        "entropy is concave",
        lambda w=HALF: ((h(p) + h(q)) / 2, h(w * p + (1 - w) * q), unit(p, q)),
        {"w": R(499, 1000)},
    ),
    (
        "log-sum inequality",
        lambda v=c, w=d: ((a + b) * log((a + b) / (c + d)), a * log(a / v) + b * log(b / w)),
        {"v": c + d / 100},
    ),
    ("Fenchel-Young for entropy", lambda K=1: (s * t, s * log(s) - K * s + exp(t)), {"K": MORE}),
    (
        "Pinsker's pointwise lemma",
        lambda K=3: (K * (s - 1) ** 2, (2 * s + 4) * (s * log(s) - s + 1)),
        {"K": R(301, 100)},
    ),
    (
        "Z channel's capacity",
        lambda K=R(2232, 10000): (h(p / 2) - p * log(2), K, within(0, p, 1)),
        {"K": R(2231, 10000)},
    ),
    ("Gaussian channel at low power", lambda K=2: (log(1 + s) / 2, s / K), {"K": R(2001, 1000)}),
    ("KL between normal laws", lambda K=2: (t**2 / K, normal_kl(t, s)), {"K": R(199, 100)}),
    (
        "KL between Poisson laws",
        lambda K=1: (K * (sqrt(a) - sqrt(b)) ** 2, bm.kl_divergence(bm.Poisson(a), bm.Poisson(b))),
        {"K": MORE},
    ),
    (
        "normal laws have most entropy",
        lambda K=2: (1 + log(2 * b), log(2 * pi * E * K * b**2) / 2),
        {"K": R(17, 10)},
    ),
    (
        "cross-entropy on a simplex",
        lambda mass=1: (log(3), -(log(a) + log(b) + log(c)) / 3, sp.Eq(a + b + c, mass)),
        {"mass": R(1001, 1000)},
    ),
    # Counting
    ("Stirling from below", lambda K=1: (K * stirling(n), factorial(n)), {"K": R(10001, 10000)}),
    ("Robbins from above", lambda K=0: (factorial(n), stirling(n) * exp(1 / (12 * n + K))), {"K": R(1, 100)}),
    ("binomial below (en/k)^k", lambda K=E: (binomial(n, m), (K * n / m) ** m, m <= n), {"K": R(27, 10)}),
    (
        "binomial above (n/k)^k",
        lambda shift=0: (((n + shift) / m) ** m, binomial(n, m), m <= n),
        {"shift": 1},
    ),
    ("size of a type class", lambda K=1: (binomial(n, m), exp(K * n * h(m / n)), m < n), {"K": R(999, 1000)}),
    (
        "central binomial",
        lambda shift=0: (binomial(2 * n, n), 4**n / sqrt(pi * (n + shift))),
        {"shift": R(3, 10)},
    ),
    ("harmonic numbers", lambda K=1: (sp.harmonic(n), K + log(n)), {"K": sp.EulerGamma}),
    ("Wendel's inequality", lambda on=b < 1: (gamma(a + b), a**b * gamma(a), on), {"on": b < MORE}),
    ("digamma below log", lambda K=2: (sp.digamma(s), log(s) - 1 / (K * s)), {"K": R(199, 100)}),
    # Means
    (
        "arithmetic and geometric means",
        lambda w=HALF: (sqrt(a * b), w * a + (1 - w) * b),
        {"w": R(501, 1000)},
    ),
    ("three numbers' means", lambda K=27: (K * a * b * c, (a + b + c) ** 3), {"K": R(2701, 100)}),
    ("Young's inequality", lambda K=R(3, 2): (a * b, a**3 / 3 + b**K / K), {"K": R(149, 100)}),
    ("logarithmic mean", lambda K=2: ((a - b) / log(a / b), (a + b) / K, a > b), {"K": R(2001, 1000)}),
    (
        "Cauchy-Schwarz in the plane",
        lambda v=u: ((p * r + q * u) ** 2, (p**2 + q**2) * (r**2 + v**2)),
        {"v": LESS * u},
    ),
    ("square of a sum", lambda K=2: ((p + q) ** 2, K * (p**2 + q**2)), {"K": R(1999, 1000)}),
    ("subadditive powers", lambda top=1: ((a + b) ** s, a**s + b**s, s <= top), {"top": MORE}),
    (
        "log-sum-exp near the maximum",
        lambda K=log(2): (log(exp(p) + exp(q)), Max(p, q) + K),
        {"K": R(69, 100)},
    ),
    (
        "square of a sample mean",
        lambda shift=0: (total(x[i]) ** 2, (n - shift) * total(x[i] ** 2)),
        {"shift": 1},
    ),
    # Statistics
    ("variance of a coin", lambda K=R(1, 4): (bm.Bernoulli(p).variance(), K), {"K": R(2499, 10000)}),
    ("variance of a Beta law", lambda K=1: (bm.Beta(a, b).variance(), 1 / (4 * (a + b + K))), {"K": MORE}),
    (
        "posterior mean is a compromise",
        lambda K=0: (Min(a / (a + b), k / n), (a + k - K) / (a + b + n), k <= n),
        {"K": R(1, 100)},
    ),
    (
        "normal data sharpen the prior",
        lambda shift=0: (1 / (1 / a + n / b), Min(a, b / (n + shift))),
        {"shift": 1},
    ),
    (
        "best divisor for the variance",
        lambda K=1: (
            (2 * (n - 1) + (K + 1) ** 2) / (n + K) ** 2,
            (2 * (n - 1) + (s - n + 1) ** 2) / s**2,
            n >= 2,
        ),
        {"K": 0},
    ),
    ("ridge bias", lambda K=4: (a**2 * s / (a + s) ** 2, a / K), {"K": R(401, 100)}),
    ("logistic curvature", lambda K=4: (logistic(t) * logistic(-t), R(1) / K), {"K": R(4001, 1000)}),
    (
        "Jaakkola-Jordan bound",
        lambda K=4: (
            log(logistic(s)) + (t - s) / 2 - tanh(s / 2) / (K * s) * (t**2 - s**2),
            log(logistic(t)),
        ),
        {"K": R(401, 100)},
    ),
    ("hinge above logistic loss", lambda K=log(2): (log(1 + exp(-t)), K + Max(0, -t)), {"K": R(69, 100)}),
    ("Cantelli for an exponential law", lambda K=1: (exp(-1 - s), K / (K + s**2)), {"K": R(1, 5)}),
    ("Bayes factor against a p-value", lambda K=E: (-K * p * log(p), 1, unit(p)), {"K": R(272, 100)}),
    (
        "Sidak above Bonferroni",
        lambda shift=0: (p / (n - shift), 1 - (1 - p) ** (1 / n), unit(p) & (n >= 2)),
        {"shift": 1},
    ),
    (
        "a spiked density",
        lambda K=R(41, 10): (phi(t) * R(999, 1000) + 10 * phi(10**4 * (t - R(22, 7))), K, within(-9, t, 9)),
        {"K": R(399, 100)},
    ),
]
