"""Random products of elementary functions, integrated and summed over random ranges."""

import numpy as np
from scipy import stats

from .drawing import CONTINUOUS, DISCRETE, POSITIVE, REAL, F, exactly, finite, function, twin_of
from .judging import Case
from .twins import NoAnswer, atoms

#: In these, r is any real number, p a positive one, and n a small integer.
FACTORS = [
    *("x", "x**{n}", "(x - {r})", "({r} - x)**{n}", "abs(x - {r})", "abs(x)**{p}", "sign({r} - x)"),
    *("exp({r}*x)", "exp(-{p}*x**2)", "exp(-(x - {r})**2/2)", "exp(-{p}*abs(x - {r}))", "{p}**x"),
    *("1/({p} + x**2)", "1/(1 + ({r} - x)**2)", "1/({p} + (x - {r})**2)**2", "1/({p} + abs(x))**{n}"),
    *("sqrt({p} + x**2)", "1/sqrt({p} + ({r} - x)**2)", "sqrt(abs({r} - x))", "({p} + abs(x))**{r}"),
    *("log({p} + abs(x))", "log({p} + x**2)", "atan({r} - x)", "sin({r}*x)", "cos({p}*x + {r})", "sin(x)**2"),
    *("erf({r} - x)", "erfc({p}*x)", "1/(1 + exp({r} - x))", "Max(x, {r})", "indicator(x < {r})"),
]
ON_HALF_LINE = ["x**{p}", "x**{r}", "log(x)", "exp(-{p}/x)", "1/(x + {p})", "exp(-sqrt(x))", "sqrt(x + {p})"]
TERMS = [
    *(
        "x",
        "x**{n}",
        "(x - {r})",
        "{p}**(-x)",
        "(-R(1, 2))**x",
        "1/(x + {p})",
        "1/(x + {n})",
        "1/factorial(x)",
    ),
    *("1/((x + 1)*(x + 2))", "1/(x + 1)**2", "exp({r}*x/4)", "abs(x - {r})", "Min(x, {p})", "(x % 2)"),
    *("floor(x/{n})", "indicator(x >= {r})", "binomial(x + {n}, {n})", "binomial(6, x)", "cos({r}*x)"),
]


def _product(draw, factors, count):
    """The source of a product, and the same with plain numbers for the twin."""
    texts = []
    for template in draw.sample(factors, count):
        ranges = {"r": REAL, "p": POSITIVE, "n": [1, 2, 3]}
        numbers = {name: draw.number(ranges[name]) for name in ranges if f"{{{name}}}" in template}
        texts.append(
            [template.format(**{name: f"({pair[i]})" for name, pair in numbers.items()}) for i in (0, 1)]
        )
    source, plain = ("*".join(column) for column in zip(*texts, strict=True))
    return f"lambda x: {source}", function(plain)


def over_interval(draw):
    low, high = sorted(draw.sample([-np.inf, -np.inf, -2, -1, 0, 0, F(1, 2), 1, 3, np.inf, np.inf], 2))
    if low == high:
        raise NoAnswer
    ends = [draw.written(end) if abs(end) < np.inf else str(end).replace("inf", "oo") for end in (low, high)]
    source, f = _product(draw, FACTORS + ON_HALF_LINE * 2 * (ends[0] == "0"), draw.choice([1, 2, 2, 3]))
    low, high = float(low), float(high)
    cover = stats.uniform(low, high - low) if high - low < np.inf else stats.cauchy()
    mu = twin_of("", cover).weighted("", lambda x: np.where((low <= x) & (x <= high), 1 / cover.pdf(x), 0))
    return Case("formula", f"Lebesgue(Interval({ends[0]}, {ends[1]})).integrate({source})", mu.integral(f))


def against_family(draw):
    mu = draw.family(CONTINUOUS)
    positive = mu.parts[0].law.support()[0] >= 0
    source, f = _product(draw, FACTORS + ON_HALF_LINE * 2 * int(positive), draw.choice([1, 1, 2]))
    if "LogNormal" in mu.source or "Weibull" in mu.source:
        finite(mu.integral(lambda x: f(x) ** 2))  # floats may not reach the tail that decides convergence
    return Case("formula", f"{mu.source}.integrate({source})", mu.integral(f))


def series(draw):
    source, f = _product(draw, TERMS, draw.choice([1, 1, 2, 3]))
    mu = draw.family([row for row in DISCRETE if row[0].startswith(("Bi", "P", "G", "N", "BetaB", "H"))])
    if draw.random() < 0.3:
        low, (top, high) = draw.randint(0, 2), draw.number([2, 3, 7, 40])
        mu = atoms(
            f"Counting(sp.Range({exactly(low)}, {top} + 1))", range(low, high + 1), np.ones(high + 1 - low)
        )
    points, masses = mu.parts[0].law
    if len(points) > 100 and not np.abs(masses * f(points))[120:130].max() < 1e-15:
        raise NoAnswer
    return Case("formula", f"{mu.source}.integrate({source})", float(finite(masses[:130] @ f(points[:130]))))


QUESTIONS = [over_interval, over_interval, against_family, series]
