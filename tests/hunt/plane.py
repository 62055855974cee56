"""Questions whose twins are grids and lists: measures on curves, two parameters, and finite spaces."""

import itertools

import numpy as np
from scipy import stats

from .drawing import CHANCE, DISCRETE, POSITIVE, F, exactly, function
from .judging import Case
from .twins import NoAnswer

_UNIT = "Uniform(0, 1)"
#: Probability measures on the unit square, any two of which are singular.
SINGULAR = [
    f"{_UNIT}**2",
    f"{_UNIT}.pushforward(lambda x: (x, x))",
    f"{_UNIT}.pushforward(lambda x: (x, 1 - x))",
    f"{_UNIT}.pushforward(lambda x: (x, x**2))",
    f"{_UNIT}.pushforward(lambda x: (x/2, x))",
    f"({_UNIT}*Dirac(R(1, 2)))",
    f"(Dirac(R(1, 2))*{_UNIT})",
    "Dirac((R(1, 2), R(1, 2)))",
]


def curves(draw):
    """Mixtures of singular measures compare as their weights do."""
    parts = draw.sample(SINGULAR, 3)
    counts = np.array([[draw.choice([0, 1, 2, 3]) for _ in parts] for _ in range(2)])
    if not counts.sum(axis=1).all():
        raise NoAnswer
    mu, nu = (
        " + ".join(
            f"{exactly(F(int(n), int(row.sum())))}*{part}" for n, part in zip(row, parts, strict=True) if n
        )
        for row in counts
    )
    p, q = counts / counts.sum(axis=1, keepdims=True)
    return draw.choice(
        [
            Case("comparison", f"({mu}) << ({nu})", bool(q[p > 0].all())),
            Case("comparison", f"({mu}).is_singular({nu})", not (p * q).any()),
            Case("comparison", f"({mu}).equals({nu})", bool((p == q).all())),
            Case("divergence", f"total_variation({mu}, {nu})", float(np.abs(p - q).sum() / 2)),
            Case("divergence", f"kl_divergence({mu}, {nu})", float(stats.entropy(p, q))),
            Case("Radon–Nikodym", f"lebesgue_decomposition({mu}, {nu})[1].mass", float(p[q == 0].sum())),
        ]
    )


def _rule(law, order):
    """Nodes and weights for a smooth integrand: Gauss–Legendre panels in the logit of the level."""
    nodes, weights = np.polynomial.legendre.leggauss(order)
    edges = np.array([-30, -22, -16, -12, *range(-9, 10), 12, 16, 22, 30])
    halves = np.diff(edges)[:, None] / 2
    logits = (edges[:-1, None] + halves * (1 + nodes)).ravel()
    return law.ppf(stats.logistic.cdf(logits)), (halves * weights).ravel() * stats.logistic.pdf(logits)


def two_parameters(draw):
    draw.without_symbols()
    (a, u), (b, v) = draw.number(POSITIVE[3:]), draw.number(POSITIVE[1:])
    first, location = draw.choice(
        [(f"Normal(0, {b})", stats.norm(0, v)), ("Uniform(-1, 2)", stats.uniform(-1, 3))]
    )
    second, scale = draw.choice(
        [
            (f"Gamma({a}, rate=2)", stats.gamma(u, 0, 0.5)),
            (f"InverseGamma({a} + 2, 2)", stats.invgamma(u + 2, 0, 2)),
            ("Uniform(R(1, 2), 2)", stats.uniform(0.5, 1.5)),
        ]
    )
    reals, size = [F(k, 4) for k in draw.sample(range(-6, 9), 4)], draw.choice([3, 4])
    columns, bits = [-1, 0, 1, 2][:size], [draw.randint(0, 1) for _ in range(size)]
    kernel, data, density = draw.choice(
        [
            (f"Normal(m, var=s)**{size}", reals, lambda x, _, m, s: stats.norm.pdf(x, m, s**0.5)),
            (f"Normal(m, var=1/s)**{size}", reals, lambda x, _, m, s: stats.norm.pdf(x, m, s**-0.5)),
            (f"Logistic(m, s)**{size}", reals, lambda x, _, m, s: stats.logistic.pdf(x, m, s)),
            (
                f"product(lambda c: Normal(m + s*c, 1), {columns})",
                reals,
                lambda x, c, m, s: stats.norm.pdf(x, m + s * c),
            ),
            (
                f"product(lambda c: Bernoulli(1/(1 + exp(-m - s*c))), {columns})",
                bits,
                lambda x, c, m, s: stats.logistic.cdf((2 * x - 1) * (m + s * c)),
            ),
            (
                f"product(lambda c: Poisson(s*exp(m*c/4)), {columns})",
                bits,
                lambda x, c, m, s: stats.poisson.pmf(x, s * np.exp(m * c / 4)),
            ),
        ]
    )

    def answers(order):
        (m, p), (s, q) = _rule(location, order), _rule(scale, order)
        rows = [density(float(x), c, m[:, None], s) for x, c in zip(data, columns, strict=False)]
        weights = np.outer(p, q) * np.prod(rows, axis=0)
        return [
            float(np.log(weights.sum())),
            *(float((weights * t).sum() / weights.sum()) for t in (m[:, None], s)),
        ]

    log_evidence, *means = fine = answers(20)
    if not np.allclose(fine, answers(12), rtol=0, atol=1e-7):
        raise NoAnswer
    model = f"Model({first}*{second}, lambda m, s: {kernel})"
    x = ", ".join(draw.written(x, data is bits) for x in data[:size])
    if draw.random() < 0.4:
        return Case("two parameters", f"{model}.log_evidence([{x}])", log_evidence, 1e-5)
    return Case("two parameters", f"{model}.posterior([{x}]).mean()", means, 1e-5)


def signed_integral(draw):
    """Products of powers on both sides of 0, where a divergent integral must keep its sign."""
    sides, powers = (
        [draw.choice([1, -1]) for _ in range(2)],
        [draw.choice([-2, -1, 0, 1, 2]) for _ in range(2)],
    )
    base = "*".join(f"Lebesgue(Interval({min(side, 0)}, {max(side, 0)}))" for side in sides)
    body = f"x**{powers[0]}*y**{powers[1]}"
    want = float(
        np.prod(
            [side**k * (1 / (k + 1) if k >= 0 else np.inf) for side, k in zip(sides, powers, strict=True)]
        )
    )
    if draw.random() < 0.5:
        return Case("integral", f"({base}).integrate(lambda x, y: {body})", want)
    return Case("integral", f"({base}).weight(lambda x, y: {int(np.sign(want))}*{body}).mass", abs(want))


VARIABLES = [
    "x",
    "x + y",
    "x*y - z",
    "x + y + z",
    "(x + z) % 2",
    "abs(x - y)",
    "Max(x, y)",
    "Min(y, z)",
    "x**2",
]


def finite_space(draw):
    """Conditional expectations and variances on three finite coordinates, by enumeration."""
    draw.without_symbols()
    factors = [
        draw.choice([draw.finite, lambda: draw.family([DISCRETE[i] for i in (0, 1, 4, 6, 7)])])()
        for _ in range(3)
    ]
    points, masses = (
        np.array(list(itertools.product(*(f.parts[0].law[i] for f in factors)))).T for i in (0, 1)
    )
    bodies, masses = draw.sample(VARIABLES, 2), masses.prod(axis=0)
    X, Y = (function(body, "x, y, z")(*points) for body in bodies)
    subject, given = (body.replace("Max", "maximum").replace("Min", "minimum") for body in bodies)
    y = draw.choice(Y)
    fibres = [(masses[level == Y], X[level == Y]) for level in np.unique(Y)]
    mean, here = masses @ X, masses * (y == Y) / masses[y == Y].sum()
    call, want = draw.choice(
        [
            (f"E({subject}, given={given}, at={exactly(y)})", here @ X),
            (f"Var({subject}, given=({given} == {exactly(y)}))", here @ (X - here @ X) ** 2),
            (
                f"P({subject} <= 1, given={given} >= {exactly(y)})",
                masses[(X <= 1) & (y <= Y)].sum() / masses[y <= Y].sum(),
            ),
            (
                f"Var(E({subject}, given={given}))",
                sum(p.sum() * (p @ x / p.sum() - mean) ** 2 for p, x in fibres),
            ),
        ]
    )
    space = f"ProbabilitySpace({'*'.join(f.source for f in factors)})"
    return Case("conditional expectation", f"(lambda x, y, z: {call})(*{space}.coordinates)", float(want))


def coarse_data(draw):
    """Data that are a step function of the parameter plus a count."""
    (a, u), (b, v), (p, chance) = draw.number(POSITIVE), draw.number(POSITIVE), draw.number(CHANCE)
    k, law = draw.randint(0, 3), stats.beta(u, v)
    want = sum((law.cdf((j + 1) / 3) - law.cdf(j / 3)) * stats.bernoulli.pmf(k - j, chance) for j in range(3))
    kernel = f"Bernoulli({p}).pushforward(lambda k: k + floor(3*t))"
    return Case("evidence", f"Model(Beta({a}, {b}), lambda t: {kernel}).evidence({k})", float(want))


QUESTIONS = [curves, two_parameters, signed_integral, finite_space, coarse_data]
