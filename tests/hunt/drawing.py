"""Random numbers, sets, functions and measures, each as source text for the library and as a NumPy twin."""

import random
from fractions import Fraction as F

import numpy as np
from scipy import stats

from .judging import NUMPY
from .twins import NoAnswer, Part, Twin, atoms

REAL = [F(k, 2) for k in (-4, -2, -1, 0, 0, 1, 2, 3, 6)]
POSITIVE = [F(1, 2), F(1), F(1), F(3, 2), F(2), F(3), F(7, 3), F(5)]
CHANCE = [F(1, 2), F(1, 3), F(1, 4), F(3, 5), F(9, 10)]
#: Ends of sets. They are exact as floats, and many are atoms.
ENDS = [F(k, 4) for k in (-8, -4, -2, 0, 0, 1, 2, 3, 4, 4, 6, 8, 12, 16)]
#: Points that are no end of a support and no atom.
INSIDE = [F(k, 64) for k in (-141, -75, -19, 7, 21, 37, 55, 83, 109, 149, 219)]
COUNT = [1, 2, 3, 5, 8, 12]

#: The arguments, the values that each may take, and SciPy's version.
CONTINUOUS = [
    ("Normal({}, {})", (REAL, POSITIVE), stats.norm),
    ("Normal({}, var={})", (REAL, POSITIVE), lambda m, v: stats.norm(m, v**0.5)),
    ("Uniform({}, {})", ([-2, -1, 0, 0], [F(1, 2), 1, 1, 3]), lambda a, b: stats.uniform(a, b - a)),
    ("Uniform({}, {})", ([0, F(1, 2), 1], [F(3, 2), 2, 4]), lambda a, b: stats.uniform(a, b - a)),
    ("Exponential({})", (POSITIVE,), lambda r: stats.expon(0, 1 / r)),
    ("Gamma({}, rate={})", (POSITIVE, POSITIVE), lambda a, r: stats.gamma(a, 0, 1 / r)),
    ("Beta({}, {})", (POSITIVE, POSITIVE), stats.beta),
    ("Laplace({}, {})", (REAL, POSITIVE), stats.laplace),
    ("Cauchy({}, {})", (REAL, POSITIVE), stats.cauchy),
    ("Pareto({}, {})", (POSITIVE, [F(1, 2), 1, 2]), lambda a, s: stats.pareto(a, 0, s)),
    ("Gamma({}, scale={})", (POSITIVE, POSITIVE), lambda a, s: stats.gamma(a, 0, s)),
    ("ChiSquared({})", (COUNT,), stats.chi2),
    ("LogNormal({}, {})", (REAL, [F(1, 2), 1]), lambda m, s: stats.lognorm(s, 0, np.exp(m))),
    ("InverseGamma({}, {})", (POSITIVE, POSITIVE), lambda a, s: stats.invgamma(a, 0, s)),
    ("Weibull({}, {})", (POSITIVE, POSITIVE), lambda a, s: stats.weibull_min(a, 0, s)),
    ("Logistic({}, {})", (REAL, POSITIVE), stats.logistic),
    ("StudentT({}, {}, {})", ([1, 2, 3, 5], REAL, POSITIVE), stats.t),
]
DISCRETE = [
    ("Bernoulli({})", (CHANCE,), stats.bernoulli),
    ("Binomial({}, {})", (COUNT, CHANCE), stats.binom),
    ("Poisson({})", (POSITIVE,), stats.poisson),
    ("Geometric({})", (CHANCE,), stats.geom),
    ("DiscreteUniform({}, {})", ([-3, 0, 1], [1, 4, 6]), lambda a, b: stats.randint(a, b + 1)),
    ("NegativeBinomial({}, {})", (POSITIVE, CHANCE), stats.nbinom),
    ("BetaBinomial({}, {}, {})", (COUNT, POSITIVE, POSITIVE), stats.betabinom),
    ("Hypergeometric({}, {}, {})", ([9, 12], [2, 5, 8], [1, 4, 7]), stats.hypergeom),
    ("Zeta({})", ([5, 6],), stats.zipf),
]
WEIGHTS = [
    "x**2",
    "abs(x)",
    "exp(-x**2)",
    "1/(1 + x**2)",
    "exp(-abs(x))",
    "Max(x, 0)",
    "1 + indicator(x > 1)",
]


def function(body, arguments="x"):
    """The NumPy function that a formula stands for."""
    return eval(f"lambda {arguments}: {body}", dict(NUMPY))


def exactly(value):
    value = F(value)
    return str(value) if value.denominator == 1 else f"R({value.numerator}, {value.denominator})"


def twin_of(source, law):
    if hasattr(law, "pdf"):
        return Twin(source, (Part(law),))
    low, high = law.support()
    points = np.arange(low, min(high, 20_000 if law.dist.name == "zipf" else 400) + 1)
    return atoms(source, points, law.pmf(points))


class Draw(random.Random):
    """The choices of one case. Its numbers are exact, floats, or symbols with `values` to substitute."""

    def __init__(self, seed):
        super().__init__(seed)
        self.style, self.values = self.choice(["exact", "exact", "float", "symbol"]), {}

    def without_symbols(self):
        self.style = self.style.replace("symbol", "exact")

    def written(self, value, whole=False):
        if self.style == "symbol" and len(self.values) < 2 and self.random() < 0.5:
            name = f"{'n' if whole else 'a'}{len(self.values)}"
            self.values[name] = value
            return name
        return repr(float(value)) if self.style == "float" and not whole else exactly(value)

    def number(self, choices):
        """Its source and its value."""
        value = self.choice(choices)
        whole = all(isinstance(choice, int) for choice in choices)
        return self.written(value, whole), value if whole else float(value)

    def family(self, table):
        template, ranges, law = self.choice(table)
        sources, values = zip(*map(self.number, ranges), strict=True)
        return twin_of(template.format(*sources), law(*values))

    def finite(self):
        points = self.sample(sorted(set(ENDS)), self.randint(1, 4))
        counts = [self.randint(1, 4) for _ in points]
        masses = [F(count, sum(counts)) for count in counts]
        entries = ", ".join(f"{exactly(p)}: {exactly(m)}" for p, m in zip(points, masses, strict=True))
        return atoms(f"Finite({{{entries}}})", points, masses)

    def simple(self):
        kind = self.random()
        return self.finite() if kind < 0.1 else self.family(DISCRETE if kind < 0.4 else CONTINUOUS)

    def mixture(self):
        first, second, share = self.simple(), self.choice([self.simple, self.finite])(), self.choice(CHANCE)
        parts = first.weighted("", lambda x: float(share)).parts
        parts += second.weighted("", lambda x: float(1 - share)).parts
        return Twin(f"({exactly(share)}*{first.source} + {exactly(1 - share)}*{second.source})", parts)

    def measure(self):
        """A probability measure: a family or a mixture, perhaps truncated or weighted."""
        mu, kind = self.mixture() if self.random() < 0.25 else self.simple(), self.random()
        if kind < 0.25:
            source, holds = self.set()
            return mu.weighted("", holds).normalised(f"{mu.source}.given({source})")
        if kind < 0.4:
            body = self.choice(WEIGHTS)
            return mu.weighted("", function(body)).normalised(
                f"{mu.source}.weight(lambda x: {body}).normalize()"
            )
        return mu

    def set(self):
        """Its source and its indicator."""
        low, high = sorted(self.sample(ENDS, 2))
        a, b = exactly(low), exactly(high)
        left, right = self.choice(["<", "<="]), self.choice(["<", "<="])
        interval = f"({a} {left} x) & (x {right} {b})"
        source, body = self.choice(
            [
                (f"Interval({a}, {b}, {left == '<'}, {right == '<'})", interval),
                (f"sp.Reals - Interval({a}, {b}, {left == '<'}, {right == '<'})", f"~({interval})"),
                (f"Interval({a}, oo, {left == '<'})", f"{a} {left} x"),
                (f"{{{a}, {b}}}", f"Eq(x, {a}) | Eq(x, {b})"),
                (None, interval),
                (None, f"x {right} {b}"),
                (None, f"(x {left} {a}) | ({b} {right} x)"),
                (None, f"abs(x - {a}) {right} {b}"),
                (None, f"x**2 {right} {b}"),
                (None, f"{a} {left} x*(x - {b})"),
            ]
        )
        # In floats, |x − a| rounds to b for a tiny x, on which a pole of the density may put mass.
        start, end = exactly(low - high), exactly(low + high)
        twin = f"({start} {right} x) & (x {right} {end})" if body.startswith("abs") else body
        return source or f"lambda x: {body}", function(twin)


def finite(value):
    if not np.isfinite(value).all():
        raise NoAnswer
    return value
