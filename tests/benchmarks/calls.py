"""Times each kind of call over sizes from 1 to far past the usual, with exact, float and symbolic parameters.

    python tests/benchmarks/calls.py [part of a name ...]

A time runs from construction to answer, after a warm-up and with the caches cleared. Last
come the share of textbook-sized calls under 100 ms, the slowest of them, and each input that takes more than
twice as long as a larger one.
"""

import itertools
import math
import sys
from typing import NamedTuple

import numpy as np
import sympy as sp
from run import timed

import bayesmeasure as bm

N, U, DIE = bm.Normal(0, 1), bm.Uniform(0, 1), bm.DiscreteUniform(1, 6)
#: A parameter c in (0, 1), as each kind of input.
KINDS = {"exact": sp.Rational(2, 5), "float": 0.37, "symbolic": sp.Symbol("c", positive=True)}
NUMBERS = ("exact", "float")
#: Times below this many seconds are too noisy to compare.
NOISE = 0.03


class Sizes(NamedTuple):
    """The sizes that a textbook uses, and larger ones."""

    usual: tuple
    larger: tuple


MANY, TABLE = Sizes((1, 10, 100), (10**4, 10**6)), Sizes((1, 10, 100), (1000, 10**4))
ROWS, FEW = Sizes((1, 2, 4, 8, 12, 20, 50), (500, 10**4)), Sizes((1, 2, 3, 5, 10), (30, 100))
HANDFUL = Sizes((1, 2, 3, 4), (6, 10))


def normals(n, c=0.0):
    """Data to one decimal, of the same kind as c."""
    data = np.round(np.random.default_rng(n).normal(size=n), 1 if n < 1000 else 8)
    return data if isinstance(c, float) or n > 1000 else [sp.Rational(str(x)) for x in data]


def counts(n, most=4):
    return np.random.default_rng(n).integers(0, most + 1, n)


def table(n, c, seed=0):
    weights = np.random.default_rng(seed).integers(1, 10, n)
    return bm.Finite(range(n), weights * c if isinstance(c, float) else weights).normalize()


def points(n):
    return np.abs(normals(n)) + 0.05


def location(n, c):
    return bm.Model(bm.Normal(0, c), lambda t: bm.StudentT(4, t, 1) ** n).posterior(normals(n, c))


def regression(n, c, law, data):
    xs = normals(n, c)
    model = bm.Model(bm.Normal(0, 5 * c) ** 2, lambda a, b: bm.product(lambda x: law(a + b * x), xs))
    return model.posterior(data)


def logistic(n, c, trials):
    return regression(n, c, lambda z: bm.Binomial(trials, 1 / (1 + sp.exp(-z))), counts(n, trials))


def residues(n, c):
    X = bm.ProbabilitySpace(table(n, c)).variable(np.arange(n))
    return X, bm.sigma(X % 6), bm.sigma(X % 2)


def coordinates(mu, n):
    return bm.ProbabilitySpace(mu**n).coordinates


def walk(n, c):
    sums = list(itertools.accumulate(coordinates(bm.Finite({-1: 1 - c, 1: c}), n)))
    return sums, bm.Filtration.natural(sums)


def first_given_sum(mu, n):
    X = coordinates(mu, n)
    return bm.E(X[0], given=sum(X))


def coins(n, c):
    return bm.Model(bm.Beta(5 * c, 3), lambda t: bm.Binomial(n, t))


def confusion(n, c):
    return bm.Model(table(n, c), {i: table(n, c, i + 1) for i in range(n)})


def updates(n, c):
    mu = bm.Gamma(2, rate=c)
    for k in counts(n):
        mu = bm.Model(mu, bm.Poisson).posterior(k)
    return mu


def numerical_updates(n, c):
    mu = bm.Normal(0, c)
    for x in normals(n, c):
        mu = bm.Model(mu, lambda t: bm.Cauchy(t, 1)).posterior(x)
    return mu.mean()


def ruin(n, c):
    X = bm.joint(X=bm.MarkovChain(1, lambda s: bm.Finite({s - 1: 1 - c, s + 1: c}))).X
    return bm.E(bm.hitting_time(X, {0, n + 1}))


def schools(n, c):
    S = bm.joint(
        mu=bm.Normal(0, 5),
        tau=bm.Exponential(c),
        theta=lambda mu, tau: bm.Normal(mu, tau) ** n,
        y=lambda theta: bm.product(lambda t: bm.Normal(t, 1), theta),
    )
    return bm.E(bm.given(S, y=normals(n)).mu)


def sample(mu, n):
    return bm.joint(X=mu**n).X


def unequal(law, n, c):
    return bm.product([law(c + i) for i in range(n)])


def experiment(n, c):
    return lambda t: bm.Normal(t, c) ** n


#: The call and what n counts, its sizes, the kinds of input that it takes, and the work for n and c.
CALLS = [
    ("`density`: points", MANY, NUMBERS, lambda n, c: bm.Gamma(2 + c, rate=2).density(points(n))),
    ("`density`: counts", MANY, NUMBERS, lambda n, c: bm.Poisson(c).density(counts(n))),
    ("`cdf`: points", MANY, NUMBERS, lambda n, c: bm.StudentT(5, c).cdf(points(n))),
    ("`cdf`: counts", MANY, NUMBERS, lambda n, c: bm.Binomial(20, c).cdf(counts(n))),
    ("`ccdf`: points", MANY, NUMBERS, lambda n, c: bm.Normal(c, 1).ccdf(points(n))),
    (
        "`quantile`: levels",
        TABLE,
        NUMBERS,
        lambda n, c: bm.Gamma(2 + c, rate=1).quantile(1 / (1 + points(n))),
    ),
    ("`sample` of a mixture: draws", MANY, NUMBERS, lambda n, c: (c * N + (1 - c) * U).sample(n, rng=0)),
    ("`integrate`: atoms", MANY, NUMBERS, lambda n, c: table(n, c).integrate(lambda k: k % 7 == 0)),
    (
        "`integrate` a black box: terms",
        TABLE,
        NUMBERS,
        lambda n, c: bm.Binomial(n, c)(lambda k: "7" in str(k)),
    ),
    ("`given`, `mean`: atoms", MANY, NUMBERS, lambda n, c: table(n, c).given(lambda k: k != 3).mean()),
    ("`moment`: order", FEW, KINDS, lambda n, c: bm.Gamma(2, rate=c).moment(n)),
    ("`entropy`: trials", TABLE, NUMBERS, lambda n, c: bm.Binomial(n, c).entropy()),
    ("`mgf`: trials", TABLE, KINDS, lambda n, c: bm.Binomial(n, c).mgf(sp.Symbol("t", real=True))),
    ("`hpd`: shape", FEW, NUMBERS, lambda n, c: bm.Gamma(n + c, rate=1).hpd(0.9)),
    ("`mode`: shape", FEW, KINDS, lambda n, c: bm.Beta(n + 1, 1 + c).mode()),
    ("sum: dice", FEW, ["exact"], lambda n, c: (DIE**n).pushforward(sum).variance()),
    (
        "sum: normals",
        FEW,
        KINDS,
        lambda n, c: unequal(lambda m: bm.Normal(m, 1), n, c).pushforward(sum).cdf(1),
    ),
    ("sum: uniforms", HANDFUL, KINDS, lambda n, c: (bm.Uniform(0, c) ** n).pushforward(sum).density(c / 2)),
    (
        "sum: exponentials",
        HANDFUL,
        NUMBERS,
        lambda n, c: unequal(bm.Exponential, n, c).pushforward(sum).cdf(1),
    ),
    (
        "quantile of a sum: exponentials",
        HANDFUL,
        NUMBERS,
        lambda n, c: unequal(bm.Exponential, n, c).pushforward(sum).quantile(0.9),
    ),
    (
        "quantile of a product: Betas",
        Sizes((1, 2, 3, 4), ()),
        NUMBERS,
        lambda n, c: (bm.Beta(2, 5 * c) ** n).pushforward(lambda *x: math.prod(x)).quantile(0.9),
    ),
    (
        "a kinked probability: normals",
        Sizes((1, 2, 3, 4), ()),
        NUMBERS,
        lambda n, c: (N**n)(lambda *x: sum(map(abs, x)) < 5 * c),
    ),
    ("maximum: uniforms", FEW, KINDS, lambda n, c: (bm.Uniform(0, c) ** n).pushforward(sp.Max).mean()),
    ("`kl_divergence`: atoms", MANY, NUMBERS, lambda n, c: bm.kl_divergence(table(n, c), table(n, c, 1))),
    ("`kl_divergence`: factors", FEW, KINDS, lambda n, c: bm.kl_divergence(bm.Normal(c, 2) ** n, N**n)),
    (
        "`total_variation`: trials",
        TABLE,
        NUMBERS,
        lambda n, c: bm.total_variation(bm.Binomial(n, c / n), bm.Poisson(c)),
    ),
    (
        "`radon_nikodym`: parts",
        FEW,
        KINDS,
        lambda n, c: bm.radon_nikodym(sum((bm.Normal(i, c) for i in range(1, n)), N), N)(1),
    ),
    ("`K @ mu`: atoms", TABLE, NUMBERS, lambda n, c: (bm.Kernel(bm.Poisson) @ table(n, c)).mean()),
    (
        "`MultivariateNormal` density: coordinates",
        FEW,
        ["float"],
        lambda n, c: bm.MultivariateNormal(np.zeros(n), np.eye(n) + c).log_density(normals(n)),
    ),
    (
        "conjugate `posterior`: data",
        ROWS,
        KINDS,
        lambda n, c: bm.Model(N, experiment(n, c)).posterior(normals(n, c)),
    ),
    (
        "conjugate `evidence`: counts",
        ROWS,
        KINDS,
        lambda n, c: bm.Model(bm.Gamma(2, rate=c), lambda t: bm.Poisson(t) ** n).evidence(counts(n)),
    ),
    ("conjugate `posterior`: updates", FEW, KINDS, updates),
    (
        "regression `posterior`: rows",
        ROWS,
        NUMBERS,
        lambda n, c: regression(n, c, lambda z: bm.Normal(z, 1), counts(n)).mean(),
    ),
    ("logistic `posterior`: rows", ROWS, NUMBERS, lambda n, c: logistic(n, c, 1).mean()),
    ("binomial logistic `posterior`: rows", ROWS, NUMBERS, lambda n, c: logistic(n, c, 5).mean()),
    (
        "Poisson regression `posterior`: rows",
        ROWS,
        NUMBERS,
        lambda n, c: regression(n, c, lambda z: bm.Poisson(sp.exp(z)), counts(n)).mean(),
    ),
    (
        "grid `posterior`: points",
        MANY,
        NUMBERS,
        lambda n, c: bm.Model(table(n, c), lambda t: bm.Normal(t, 3)).posterior(5 * c).mean(),
    ),
    ("numerical `posterior`, `mean`: data", ROWS, NUMBERS, lambda n, c: location(n, c).mean()),
    ("numerical `posterior`, `interval`: data", ROWS, NUMBERS, lambda n, c: location(n, c).interval(0.95)),
    ("numerical `posterior`, `sample`: draws", MANY, NUMBERS, lambda n, c: location(10, c).sample(n, rng=0)),
    ("numerical `posterior`: updates", FEW, NUMBERS, numerical_updates),
    (
        "`bayes_factor`: tosses",
        TABLE,
        KINDS,
        lambda n, c: bm.bayes_factor(coins(n, c), bm.Model(bm.Dirac(c), coins(n, c).kernel), n // 2),
    ),
    ("`C0`: tosses", TABLE, KINDS, lambda n, c: coins(n, c).C0),
    ("`explain`: tosses", TABLE, KINDS, lambda n, c: str(bm.explain(coins(n, c), 1))),
    ("`Var` given a σ-algebra: outcomes", MANY, NUMBERS, lambda n, c: bm.Var(*residues(n, c)[:2])),
    ("`E` of a term given the sum: normals", FEW, KINDS, lambda n, c: first_given_sum(bm.Normal(0, c), n)),
    ("`E` of a term given the sum: coins", FEW, KINDS, lambda n, c: first_given_sum(bm.Bernoulli(c), n)),
    (
        "`E` of a median: terms",
        FEW,
        KINDS,
        lambda n, c: bm.E(sample(bm.Exponential(c), n).order((n + 1) // 2)),
    ),
    (
        "`independent`, mean and variance: normals",
        FEW,
        KINDS,
        lambda n, c: bm.independent((X := sample(bm.Normal(0, c), n)).mean(), X.var()),
    ),
    ("`doob_decomposition`: steps", HANDFUL, KINDS, lambda n, c: bm.doob_decomposition(*walk(n, c))),
    ("`hitting_time`: states", FEW, KINDS, ruin),
    ("`given` in a hierarchy: groups", FEW, NUMBERS, schools),
    ("`is_sufficient`: data", FEW, KINDS, lambda n, c: bm.is_sufficient(lambda x: x.sum(), experiment(n, c))),
    ("`fisher_information`: data", FEW, KINDS, lambda n, c: bm.fisher_information(experiment(n, c))(1)),
    (
        "`bayes_rule`: tosses",
        TABLE,
        KINDS,
        lambda n, c: bm.bayes_rule(coins(n, c), lambda t, a: (t - a) ** 2)(1),
    ),
    ("`theorems.tower`: outcomes", MANY, NUMBERS, lambda n, c: bm.theorems.tower(*residues(n, c))),
    ("`theorems.bayes`: tosses", FEW, KINDS, lambda n, c: bm.theorems.bayes(coins(n, c))),
    (
        "`theorems.bayes`: rows of a square table",
        FEW,
        NUMBERS,
        lambda n, c: bm.theorems.bayes(confusion(n, c)),
    ),
]


def main(chosen):
    usual, uneven = {}, []
    print("| Call: what n counts | n | Exact, ms | Float, ms | Symbolic, ms |\n|---|---|---|---|---|")
    for name, sizes, kinds, work in CALLS:
        if chosen and not any(part in name for part in chosen):
            continue
        every, cells = sizes.usual + sizes.larger, dict.fromkeys(KINDS, "")
        for kind in kinds:
            work(2, KINDS[kind])
            times = [timed(work, [n, KINDS[kind]])[0] for n in every]
            cells[kind] = "; ".join(f"{1000 * seconds:,.0f}" for seconds in times)
            for i, (n, seconds) in enumerate(zip(every, times, strict=True)):
                usual |= {f"{name}, {n}, {kind}": seconds} if n in sizes.usual else {}
                if seconds > max(2 * min(times[i:]), NOISE):
                    uneven.append(f"{name}, {n}, {kind}")
        print(f"| {name} | {'; '.join(f'{n:,}' for n in every)} | {' | '.join(cells.values())} |", flush=True)
    quick, slowest = sum(seconds < 0.1 for seconds in usual.values()), max(usual, key=usual.get)
    print(f"\n{quick} of {len(usual)} textbook-sized calls take under 100 ms.")
    print(f"The slowest takes {usual[slowest]:.2f} s: {slowest}.")
    print(f"{len(uneven)} take over twice as long as a larger input: {'; '.join(uneven)}")


if __name__ == "__main__":
    main(sys.argv[1:])
