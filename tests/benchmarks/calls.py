"""Times the calls that have no peer, on a small input, a large one, and one ten times as large.

    python tests/benchmarks/calls.py

Each is run once, from construction to answer, after a warm-up and with the caches cleared.
"""

import itertools
import sys

import numpy as np
import sympy as sp
from run import timed

import bayesmeasure as bm

HALF = sp.Rational(1, 2)
N, U, DIE = bm.Normal(0, 1), bm.Uniform(0, 1), bm.DiscreteUniform(1, 6)
MANY, TABLE, FEW = (10, 10**5, 10**6), (10, 10**4, 10**5), (3, 30, 300)


def normals(n):
    return np.random.default_rng(n).normal(size=n)


def table(n, seed=0):
    return bm.Finite(range(n), np.random.default_rng(seed).dirichlet(np.ones(n)))


def location(n):
    return bm.Model(N, lambda t: bm.StudentT(4, t, 1) ** n).posterior(normals(n))


def regression(n):
    x = np.linspace(0, 1, n)
    model = bm.Model(N**2, lambda a, b: bm.product(lambda x: bm.Normal(a + b * x, 1), x))
    return model.posterior(normals(n))


def residues(n):
    X = bm.ProbabilitySpace(bm.Finite(range(n))).variable(np.arange(n))
    return X, bm.sigma(X % 6), bm.sigma(X % 2)


def walk(n):
    steps = bm.ProbabilitySpace(bm.Finite([-1, 1]) ** n).coordinates
    sums = list(itertools.accumulate(steps))
    return sums, bm.Filtration.natural(sums)


def first_given_sum(n):
    X = bm.ProbabilitySpace(N**n).coordinates
    return bm.E(X[0], given=sum(X))


def coins(n):
    return bm.Model(bm.Beta(2, 3), lambda t: bm.Binomial(n, t))


#: The call, what n counts, its three values, and the work.
CALLS = [
    ("`density`", "points", MANY, lambda n: bm.Gamma(2.5, rate=2).density(np.abs(normals(n)))),
    ("`cdf`", "points", MANY, lambda n: bm.StudentT(5).cdf(normals(n))),
    ("`quantile`", "levels", TABLE, lambda n: bm.Logistic(0, 2).quantile(np.linspace(0.01, 0.99, n))),
    ("`sample` of a mixture", "draws", MANY, lambda n: (N / 2 + U / 2).sample(n, rng=0)),
    ("`integrate` a Python function", "atoms", MANY, lambda n: table(n).integrate(lambda k: k % 7 == 0)),
    ("`given`, `mean`", "atoms", MANY, lambda n: table(n).given(lambda k: k > 3).mean()),
    ("`pushforward` by a sum", "dice", FEW, lambda n: (DIE**n).pushforward(sum).variance()),
    ("`pushforward` by a maximum", "uniforms", FEW, lambda n: (U**n).pushforward(sp.Max).mean()),
    ("`<<`, `kl_divergence`", "atoms", MANY, lambda n: bm.kl_divergence(table(n), table(n, 1))),
    ("`K @ mu`", "atoms", FEW, lambda n: (bm.Kernel(lambda t: bm.Poisson(t)) @ table(n)).mean()),
    (
        "`MultivariateNormal` density",
        "coordinates",
        (2, 15, 150),
        lambda n: bm.MultivariateNormal(np.zeros(n), np.eye(n) + 0.3).log_density(normals(n)),
    ),
    (
        "conjugate `posterior`",
        "data",
        MANY,
        lambda n: bm.Model(N, lambda t: bm.Normal(t, 2) ** n).posterior(normals(n)),
    ),
    ("regression `posterior`", "rows", MANY, lambda n: regression(n).mean()),
    (
        "grid `posterior`",
        "points",
        MANY,
        lambda n: bm.Model(table(n), lambda t: bm.Normal(t, 3)).posterior(2.5).mean(),
    ),
    ("numerical `posterior`, `mean`", "data", MANY, lambda n: location(n).mean()),
    ("numerical `posterior`, `interval`", "data", MANY, lambda n: location(n).interval(0.95)),
    ("numerical `posterior`, `sample`", "draws", MANY, lambda n: location(10).sample(n, rng=0)),
    (
        "`bayes_factor`",
        "tosses",
        TABLE,
        lambda n: bm.bayes_factor(coins(n), bm.Model(bm.Dirac(HALF), coins(n).kernel), n / 2),
    ),
    (
        "`is_sufficient`",
        "data",
        FEW,
        lambda n: bm.is_sufficient(sum, bm.Model(N, lambda t: bm.Normal(t, 1) ** n)),
    ),
    ("`Var` given a σ-algebra, exact", "outcomes", MANY, lambda n: bm.Var(*residues(n)[:2])),
    ("`E` of a term given the sum", "normals", FEW, first_given_sum),
    (
        "`doob_decomposition`",
        "paths",
        (8, 2**13, 2**17),
        lambda n: bm.doob_decomposition(*walk(n.bit_length() - 1)),
    ),
    ("`theorems.tower`", "outcomes", MANY, lambda n: bm.theorems.tower(*residues(n))),
    ("`theorems.bayes`", "tosses", FEW, lambda n: bm.theorems.bayes(coins(n))),
    ("`explain`", "tosses", FEW, lambda n: str(bm.explain(coins(n), 2))),
]


def main(chosen):
    print("| Call | n counts | n | Small, ms | Large, ms | Larger, ms |\n|---|---|---|--:|--:|--:|")
    for name, unit, sizes, work in CALLS:
        if chosen in name:
            work(2 * sizes[0])
            times = " | ".join(f"{1000 * timed(work, [n])[0]:,.0f}" for n in sizes)
            print(f"| {name} | {unit} | {'; '.join(f'{n:,}' for n in sizes)} | {times} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "")
