"""What crosses the library's border keeps its meaning: distributions and special functions in, text out."""

import mpmath
import numpy as np
from scipy import stats

from .drawing import POSITIVE, REAL, F, exactly, finite, twin_of
from .judging import LIBRARY, Case

#: In these, p and q are positive and r is real.
_SCIPY = [
    *("gumbel_r({r}, {p})", "gumbel_l({r}, {p})", "invweibull({p}, {r}, {q})", "triang(0.25, {r}, {p})"),
    *("gamma({p}, {r}, {q})", "lognorm({p}, {r}, {q})", "beta({p}, {q}, {r}, 2)", "pareto({p}, {r}, {q})"),
    *(
        "truncnorm(-{p}, {q}, {r}, 2)",
        "skewnorm({r}, 1, {p})",
        "genextreme({r}/4, 0, {p})",
        "chi2(3, {r}, {p})",
    ),
    *("genpareto({r}/4, 1, {p})", "fisk(1 + {p}, {r})", "rayleigh({r}, {p})", "halfcauchy({r}, {p})"),
    *(
        "uniform({r}, {p})",
        "norm(1000*{r}, {p}/100)",
        "gumbel_r(1000*{r}, {p}/100)",
        "powerlaw({p}, {r}, {q})",
    ),
    *("poisson({p}, 2)", "geom(1/(1 + {p}), -1)", "nbinom(3, 1/(1 + {p}))", "skellam({p}, {q})"),
    *("randint(-2, 5, 1)", "dlaplace({p})", "logser(1/(1 + {p}))", "betabinom(6, {p}, {q})"),
]
#: SymPy's distribution, and the same in SciPy's words or as its quantile function.
_SYMPY = [
    ("Frechet('X', {p}, {q}, {r})", lambda p, q, r: stats.invweibull(p, r, q).ppf),
    ("Kumaraswamy('X', {p}, {q})", lambda p, q, r: lambda u: (1 - (1 - u) ** (1 / q)) ** (1 / p)),
    (
        "BetaNoncentral('X', {p}, {q}, 2)",
        lambda p, q, r: lambda u: 1 / (1 + q / p / stats.ncf.ppf(u, 2 * p, 2 * q, 2)),
    ),
    ("BetaPrime('X', {p}, {q})", lambda p, q, r: stats.betaprime(p, q).ppf),
    ("Dagum('X', {p}, {q}, 2)", lambda p, q, r: stats.burr(q, p, 0, 2).ppf),
    ("Gamma('X', {p}, {q})", lambda p, q, r: stats.gamma(p, 0, q).ppf),
    ("Gompertz('X', {p}, {q})", lambda p, q, r: stats.gompertz(q, 0, 1 / p).ppf),
    ("Gumbel('X', {p}, {r})", lambda p, q, r: stats.gumbel_r(r, p).ppf),
    ("Levy('X', {r}, {p})", lambda p, q, r: stats.levy(r, p).ppf),
    ("LogLogistic('X', {p}, {q})", lambda p, q, r: stats.fisk(q, 0, p).ppf),
    ("Lomax('X', {p}, {q})", lambda p, q, r: stats.lomax(p, 0, q).ppf),
    ("Maxwell('X', {p})", lambda p, q, r: stats.maxwell(0, p).ppf),
    ("Moyal('X', {r}, {p})", lambda p, q, r: stats.moyal(r, p).ppf),
    ("Nakagami('X', {p}, {q})", lambda p, q, r: stats.nakagami(p, 0, q**0.5).ppf),
    ("Pareto('X', {p}, {q})", lambda p, q, r: stats.pareto(q, 0, p).ppf),
    ("PowerFunction('X', {p}, {r}, {r} + {q})", lambda p, q, r: stats.powerlaw(p, r, q).ppf),
    ("RaisedCosine('X', {r}, {p})", lambda p, q, r: stats.cosine(r, p / np.pi).ppf),
    (
        "Triangular('X', {r}, {r} + {p} + {q}, {r} + {p})",
        lambda p, q, r: stats.triang(p / (p + q), r, p + q).ppf,
    ),
    ("Weibull('X', {p}, {q})", lambda p, q, r: stats.weibull_min(q, 0, p).ppf),
    ("WignerSemicircle('X', {p})", lambda p, q, r: stats.semicircular(0, p).ppf),
]
#: Special functions of their order t, in SymPy and in mpmath.
_OF_THE_ORDER = [
    ("besselj(t, {})", mpmath.besselj),
    ("besselk(t, {})", mpmath.besselk),
    ("expint(t, {})", mpmath.expint),
    ("uppergamma(t, {})", mpmath.gammainc),
    ("zeta(t + 2, {})", lambda t, z: mpmath.zeta(t + 2, z)),
    ("legendre(t, R({}, 4))", lambda t, z: mpmath.legendre(t, z / 4)),
    ("chebyshevt(t, R({}, 4))", lambda t, z: mpmath.cos(t * mpmath.acos(z / 4))),
    ("binomial({}, t)", lambda t, z: mpmath.binomial(z, t)),
    ("rf({}, t)", lambda t, z: mpmath.rf(z, t)),
    ("harmonic(t*{})", lambda t, z: mpmath.harmonic(t * z)),
    (
        "polygamma(t, {})",
        lambda t, z: (
            (mpmath.zeta(t + 1, z, 1) + (mpmath.euler + mpmath.digamma(-t)) * mpmath.zeta(t + 1, z))
            / mpmath.gamma(-t)
        ),
    ),
]


def _parameters(draw):
    return {"p": draw.choice(POSITIVE), "q": draw.choice(POSITIVE), "r": draw.choice(REAL)}


def _either_side(draw, source, x, below):
    """The mass on one side of x. A support that is declared too wide or too narrow spoils one of the two."""
    ask, want = draw.choice([(f".cdf({x})", below), (f"(lambda x: x > {x})", 1 - below)])
    return Case("conversion", f"as_measure({source}){ask}", float(finite(want)), 1e-7)


def from_scipy(draw):
    numbers = {name: float(value) for name, value in _parameters(draw).items()}
    source = "stats." + draw.choice(_SCIPY).format(**numbers)
    law = eval(source, dict(LIBRARY))
    x = float(law.ppf(draw.uniform(0.05, 0.95)))
    return _either_side(draw, source, x, law.cdf(x))


def histogram(draw):
    sample = f"np.random.default_rng({draw.randrange(999)}).lognormal(0, {draw.choice([0.5, 2.5])}, 300)"
    table = f"np.histogram({sample}, {draw.choice([5, 40, 400])})"
    counts, edges = eval(table, dict(LIBRARY))
    source = f"as_measure(stats.rv_histogram({table}, density=False)).mean()"
    return Case("conversion", source, float(counts @ (edges[1:] + edges[:-1]) / 600), 1e-8)


def from_sympy(draw):
    (template, quantiles), numbers = draw.choice(_SYMPY), _parameters(draw)
    write, level = draw.choice([exactly, float]), draw.uniform(0.1, 0.9)
    source = "ss." + template.format(**{name: write(value) for name, value in numbers.items()})
    return _either_side(draw, source, float(quantiles(*map(float, numbers.values()))(level)), level)


def process(draw):
    """A combination of values of a process with independent increments, whose covariance is c·min(s, t)."""
    times = draw.sample([F(1, 2), F(1), F(2), F(3), F(5)], draw.randint(2, 3))
    weights = [draw.choice([-2, -1, 1, 3]) for _ in times]
    source, mean, variance = draw.choice([("WienerProcess('W')", 0, 1), ("PoissonProcess('N', 2)", 2, 2)])
    total = " + ".join(f"{w}*X({exactly(t)})" for w, t in zip(weights, times, strict=True))
    ask, want = draw.choice(
        [
            ("mean", mean * np.dot(weights, times)),
            ("variance", variance * (weights @ np.minimum.outer(times, times) @ weights)),
        ]
    )
    return Case("conversion", f"(lambda X: as_measure({total}))(ss.{source}).{ask}()", float(want))


def expectation_inside(draw):
    source, law = draw.choice(
        [
            ("Normal('X', 1, 2)", stats.norm(1, 2)),
            ("Exponential('X', 2)", stats.expon(0, 0.5)),
            ("Die('X')", stats.randint(1, 7)),
            ("Poisson('X', 3)", stats.poisson(3)),
        ]
    )
    constant, c = draw.choice(
        [
            ("Expectation(X)", law.mean()),
            ("Variance(X)", law.var()),
            ("Expectation(X**2)", law.moment(2)),
            ("Probability(X > 2)", law.sf(2)),
        ]
    )
    formula, f = draw.choice([("X - {}", lambda x: x - c), ("X*{}", lambda x: x * c)])
    ask = f"(lambda X: as_measure({formula.format('ss.' + constant)}))(ss.{source}).moment(2)"
    return Case("conversion", ask, twin_of("", law).integral(lambda x: f(x) ** 2))


def fractional_order(draw):
    (template, f), z, start = draw.choice(_OF_THE_ORDER), draw.randint(1, 3), draw.randint(0, 2)
    want = 2 * mpmath.quad(
        lambda t: f(t, z), [start + 0.25, start + 0.75], method="gauss-legendre", maxdegree=3
    )
    integrand = "sp." + template.format(z)
    source = f"Uniform({start} + R(1, 4), {start} + R(3, 4)).integrate(lambda t: {integrand})"
    return Case("special function", source, float(want), 1e-8)


def printed_argument(draw):
    """A function that holds the user's symbol u does not print its own argument under the same name."""
    name = draw.choice("txy")
    function = draw.choice(
        [
            f"Kernel(lambda {name}: Normal({name} + u, 1))",
            "(lambda S: S.M.law(given=S.X))(joint(M=Normal(u, 1), X=lambda M: Normal(M, 1)))",
            "radon_nikodym(Normal(u, 1), Normal(0, 1))",
            f"Model(Normal(0, 1), lambda {name}: Normal({name}, 1)).likelihood(u)",
            f"Model(Normal(u, 1), lambda {name}: Normal({name}, 1)).posterior_kernel()",
        ]
    )
    write, arrow = draw.choice([("repr", " ↦ "), ("sp.latex", r" \mapsto ")])
    source = f"(lambda u: {write}({function}))(sp.Symbol('{name}', real=True))"
    return Case("printing", source, lambda got, _: arrow in got and got.partition(arrow)[0] != name)


def printed_digits(draw):
    """A fraction with more digits than Python will write out is still printed, and to its leading digits."""
    top, power = draw.choice([1, 2, 4]), draw.choice([700, 5000])
    p = f"(R({top}, 7) + R(1, 10**{power}))"
    measure = draw.choice(
        [f"Bernoulli({p})", f"Normal({p}, 1)", f"{p}*Lebesgue()", f"Finite({{1: {p}, 2: 1}})"]
    )
    source = f"{draw.choice(['repr', 'sp.latex'])}({measure})"
    return Case("printing", source, lambda got, _: str(top / 7)[:7] in got)


QUESTIONS = [
    *(from_scipy, from_scipy, from_sympy, from_sympy, histogram, process, expectation_inside),
    *(fractional_order, printed_argument, printed_digits),
]
