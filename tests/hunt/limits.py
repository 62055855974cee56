"""Limits against far terms from SciPy, modes of convergence against exponents, and the Dirichlet process."""

import math

from scipy import stats

from .judging import Case

#: An n at which a law is within the tolerance of its limit.
_FAR, _NEAR_ENOUGH = 10**10, 2e-2
#: A law in n, and its twin.
_LAWS = [
    ("Binomial(n, R({a}, 7))", lambda n, a: stats.binom(n, a / 7)),
    ("Poisson({a}*n)", lambda n, a: stats.poisson(a * n)),
    ("NegativeBinomial(n, R({a}, 7))", lambda n, a: stats.nbinom(n, a / 7)),
    ("Gamma(n + 2, rate={a})", lambda n, a: stats.gamma(n + 2, scale=1 / a)),
]
#: A law in n whose spread vanishes like 1/√n, its twin, and the point that it tends to.
_POSTERIORS = [
    ("Beta(2 + n, 3 + {a}*n)", lambda n, a: stats.beta(2 + n, 3 + a * n), "R(1, 1 + {a})"),
    ("Gamma(1 + {a}*n, rate=n + 4)", lambda n, a: stats.gamma(1 + a * n, scale=1 / (n + 4)), "{a}"),
    ("InverseGamma(n + 1, {a}*n)", lambda n, a: stats.invgamma(n + 1, scale=a * n), "{a}"),
]


def central(rng):
    (source, twin), a, x = rng.choice(_LAWS), rng.randint(1, 6), rng.randint(-1, 2)
    law, far = source.format(a=a), twin(_FAR, a)
    scaled = f"{law}.pushforward(lambda k: (k - {law}.mean()) / sqrt(n))"
    want = far.cdf(far.mean() + x * math.sqrt(_FAR))
    return Case("central limit", f"limit(lambda n: {scaled}).cdf({x})", want, _NEAR_ENOUGH)


def delta_method(rng):
    (source, twin, centre), a, x = rng.choice(_POSTERIORS), rng.randint(1, 5), rng.randint(-1, 2)
    g, inverse = rng.choice([("{}", lambda y: y), ("log({})", math.exp), ("sqrt({})", lambda y: y * y)])
    centre = centre.format(a=a)
    level = eval(g.format(centre), {"log": math.log, "sqrt": math.sqrt, "R": lambda p, q: p / q})
    scaled = f"{source.format(a=a)}.pushforward(lambda t: sqrt(n) * ({g.format('t')} - {g.format(centre)}))"
    want = twin(_FAR, a).cdf(inverse(level + x / math.sqrt(_FAR)))
    return Case("delta method", f"limit(lambda n: {scaled}).cdf({x})", want, _NEAR_ENOUGH)


def extremes(rng):
    a, x = rng.randint(1, 4), rng.randint(1, 3)
    source, twin, statistic, place = rng.choice(
        [
            (f"Exponential({a})", stats.expon(scale=1 / a), f"- log(n) / {a}", x + math.log(_FAR) / a),
            (f"Pareto({a}, 1)", stats.pareto(a), f"/ n ** R(1, {a})", x * _FAR ** (1 / a)),
            (f"Cauchy(0, {a})", stats.cauchy(0, a), "/ n", x * _FAR),
        ]
    )
    law = f"({source} ** n).pushforward(lambda x: x.max() {statistic})"
    return Case("extremes", f"limit(lambda n: {law}).cdf({x})", math.exp(-_FAR * twin.sf(place)), 1e-6)


def modes(rng):
    """nᵃ on events of chance n⁻ᵇ, which are nested or independent."""
    a, b, index = rng.randint(-1, 4), rng.randint(1, 5), rng.choice(["0", "n"])
    mode = rng.choice(["almost surely", "probability", 1, 2, 3])
    named = {"almost surely": a < 0 or index == "0" or b > 2, "probability": True}
    sequence = f"lambda n: n ** R({a}, 2) * (U[{index}] < n ** R(-{b}, 2)).indicator"
    source = f"(lambda U: converges({sequence}, 0, {mode!r}))(joint(U=Uniform(0, 1) ** oo).U)"
    return Case("modes", source, named[mode] if mode in named else a * mode < b)


def recurrence(rng):
    shape, power = rng.randint(1, 4), rng.randint(1, 8)
    event = f"infinitely_often(lambda n: X[n] > n ** R({power}, 12))"
    source = f"(lambda X: P({event}))(joint(X=Pareto({shape}, 1) ** oo).X)"
    return Case("Borel–Cantelli", source, float(shape * power <= 12))


def dirichlet_posterior(rng):
    mass, cut = rng.randint(1, 9), rng.randint(-1, 1)
    data = [rng.randint(-4, 4) / 2 for _ in range(rng.randint(1, 5))]
    below = mass * stats.norm.cdf(cut) + sum(x <= cut for x in data)
    model = f"Model(DirichletProcess({mass} * Normal(0, 1)), lambda P: P ** {len(data)})"
    source = f"{model}.posterior({data}).pushforward(lambda P: P.cdf({cut})).cdf(0.4)"
    return Case("Dirichlet process", source, stats.beta(below, mass + len(data) - below).cdf(0.4), 1e-7)


QUESTIONS = [central, delta_method, extremes, modes, recurrence, dirichlet_posterior]
