"""Questions about a sample of symbolic or random size, answered by listing the outcomes of a small one."""

import itertools
import re

import numpy as np
from scipy import integrate, special, stats

from .judging import Case
from .twins import NoAnswer

_COUNTS = np.arange(26)
#: A law, and points and weights that stand for it: exactly, or but for a tail below 10⁻¹³.
ON_ATOMS = [
    ("Bernoulli(R(1, 3))", [0, 1], [2 / 3, 1 / 3]),
    ("Finite([-1, 1])", [-1, 1], [1 / 2, 1 / 2]),
    ("Finite({0: R(1, 2), 1: R(1, 3), 4: R(1, 6)})", [0, 1, 4], [1 / 2, 1 / 3, 1 / 6]),
    ("DiscreteUniform(1, 4)", [1, 2, 3, 4], [1 / 4] * 4),
    ("Binomial(3, 0.25)", range(4), stats.binom.pmf(range(4), 3, 0.25)),
    ("Poisson(R(3, 2))", _COUNTS, stats.poisson.pmf(_COUNTS, 1.5)),
    ("Geometric(R(4, 5))", _COUNTS + 1, stats.geom.pmf(_COUNTS + 1, 0.8)),
]
_HERMITE, _LAGUERRE, _LEGENDRE = (
    special.roots_hermitenorm(7),
    special.roots_laguerre(7),
    special.roots_legendre(7),
)
#: Gauss's rules stand for these laws exactly, in polynomials of low degree.
FOR_POLYNOMIALS = [
    ("Normal(1, 2)", 1 + 2 * _HERMITE[0], _HERMITE[1]),
    ("Exponential(2)", _LAGUERRE[0] / 2, _LAGUERRE[1]),
    ("Uniform(-1, 3)", 1 + 2 * _LEGENDRE[0], _LEGENDRE[1]),
]
DIFFUSE = [
    ("Normal(1, 2)", stats.norm(1, 2)),
    ("Exponential(2)", stats.expon(scale=1 / 2)),
    ("Uniform(-1, 3)", stats.uniform(-1, 4)),
    ("Pareto(4, 1)", stats.pareto(4)),
    ("Laplace(0, 1)", stats.laplace()),
    ("Beta(2, 1)", stats.beta(2, 1)),
    ("Gamma(2, rate=1)", stats.gamma(2)),
]
#: A statistic of the vector X, the least size that it needs, and its values at rows of outcomes.
POLYNOMIALS = [
    ("X[0]", 1, lambda x: x[:, 0]),
    ("X[0]*X[1]", 2, lambda x: x[:, 0] * x[:, 1]),
    ("X.sum()", 1, lambda x: x.sum(1)),
    ("X.mean()**2", 1, lambda x: x.mean(1) ** 2),
    ("X[1:].sum()", 1, lambda x: x[:, 1:].sum(1)),
    ("X.cumsum()[1]", 2, lambda x: x[:, :2].sum(1)),
    ("X.var()", 1, lambda x: x.var(1)),
    ("X.var(ddof=1)", 2, lambda x: x.var(1, ddof=1)),
    ("((X - X.mean())**3).sum()", 1, lambda x: ((x - x.mean(1, keepdims=True)) ** 3).sum(1)),
    ("X.prod()", 1, lambda x: x.prod(1)),
]
OTHERS = [
    ("X.max()", 1, lambda x: x.max(1)),
    ("X.min()", 1, lambda x: x.min(1)),
    ("X.order(2)", 2, lambda x: np.sort(x, 1)[:, 1]),
    ("X.max() - X.min()", 1, lambda x: np.ptp(x, 1)),
    ("X.each(lambda x: x > 0).sum()", 1, lambda x: (x > 0).sum(1)),
    ("(X[0] == X.max()).indicator", 1, lambda x: 1.0 * (x[:, 0] == x.max(1))),
]


def _outcomes(points, weights, size):
    rows = np.array(list(itertools.product(range(len(points)), repeat=size)), dtype=int).reshape(
        -1, size or 1
    )
    weights = np.asarray(weights) / np.sum(weights)
    return np.asarray(points, dtype=float)[rows], weights[rows].prod(1)


def _about(draw, law, size, question):
    """The source of a question about a sample whose size is a symbol, or is a slice of a sequence."""
    draw.values["N"] = size
    X = draw.choice([f"joint(X={law}**N).X", f"joint(X={law}**N).X", f"joint(X={law}**oo).X[:N]"])
    return f"(lambda X: {question})({X})"


def covariance(draw):
    law, *table = draw.choice(ON_ATOMS + FOR_POLYNOMIALS)
    (a, least_a, f), (b, least_b, g) = draw.choice(POLYNOMIALS), draw.choice(POLYNOMIALS)
    x, weights = _outcomes(*table, size := draw.randint(max(least_a, least_b), 3))
    want = weights @ (f(x) * g(x)) - (weights @ f(x)) * (weights @ g(x))
    return Case("covariance of statistics", _about(draw, law, size, f"Cov({a}, {b})"), want, 1e-7)


def probability(draw):
    (law, *table), (statistic, least, f) = draw.choice(ON_ATOMS), draw.choice(POLYNOMIALS[:6] + OTHERS)
    x, weights = _outcomes(*table, size := draw.randint(least, 3))
    relation, level = draw.choice(["<=", ">", "=="]), draw.randint(0, 4)
    want = weights @ eval(f"values {relation} {level}", {"values": f(x)})
    return Case("probability", _about(draw, law, size, f"P({statistic} {relation} {level})"), want, 1e-8)


def conditional_mean(draw):
    (law, *table), (statistic, least, f) = draw.choice(ON_ATOMS), draw.choice(POLYNOMIALS[:8] + OTHERS[:2])
    given, fewest, g = draw.choice([POLYNOMIALS[2], POLYNOMIALS[2], POLYNOMIALS[0], *OTHERS[:2]])
    x, weights = _outcomes(*table, size := draw.randint(max(least, fewest), 3))
    if not (weights := weights * (g(x) == (level := draw.randint(0, 3)))).any():
        raise NoAnswer
    source = _about(draw, law, size, f"E({statistic}, given={given}, at={level})")
    return Case("conditional mean", source, weights @ f(x) / weights.sum(), 1e-8)


def order_statistic(draw):
    (law, twin), size = draw.choice(DIFFUSE), draw.choice([1, 2, 3, 5, 12])
    rank = draw.randint(1, size)
    levels, statistic = (
        stats.beta(rank, size - rank + 1),
        f"X.order({draw.choice([rank, f'N - {size - rank}'])})",
    )
    if draw.random() < 0.5:
        question, want = f"P({statistic} <= R(3, 4))", levels.cdf(twin.cdf(0.75))
    else:
        question = f"E({statistic})"
        want = integrate.quad(
            lambda x: x * twin.pdf(x) * levels.pdf(twin.cdf(x)), *twin.support(), epsrel=1e-10
        )[0]
    source = _about(draw, law, size, question)
    is_fixed = draw.random() < 0.4
    return Case("order statistic", re.sub(r"\bN\b", str(size), source) if is_fixed else source, want, 1e-7)


def random_sum(draw):
    (count, sizes, chances), (law, *table) = (
        draw.choice([ON_ATOMS[i] for i in (0, 2, 3, 4)]),
        draw.choice(ON_ATOMS[:5]),
    )
    level, sums, weights = draw.randint(0, 4), [], []
    for size, chance in zip(sizes, chances, strict=True):
        x, given = _outcomes(*table, size) if size else (np.zeros((1, 1)), np.ones(1))
        sums, weights = np.append(sums, x.sum(1)), np.append(weights, chance * given)
    question, want = draw.choice(
        [
            ("Var(T)", weights @ sums**2 - (weights @ sums) ** 2),
            (f"P(T <= {level})", weights @ (sums <= level)),
            ("E(T**3)", weights @ sums**3),
        ]
    )
    return Case("random sum", f"(lambda T: {question})(joint(M={count}, X=lambda M: {law}**M).X.sum())", want)


QUESTIONS = [covariance, probability, conditional_mean, order_statistic, random_sum]
