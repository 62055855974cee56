"""Times hierarchical models from construction to answer, beside a peer where there is one.

pip install ".[bench]" && python tests/benchmarks/hierarchies.py
"""

import statistics

import numpy as np
import pyagrum
import sympy as sp
from rows import Row
from run import REPEATS, compare, show, timed
from scipy import integrate, special

import bayesmeasure as bm

SIDE = 15


def groups(seed, _):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(10, 60, 300)
    return sizes, rng.binomial(sizes, rng.beta(2, 14, 300))


def beta_binomial(sizes, counts):
    flat = bm.Lebesgue(sp.Interval.open(0, sp.oo)) ** 2
    S = bm.joint(
        shape=flat.weight(lambda a, b: (a + b) ** sp.Rational(-5, 2)),
        rate=lambda shape: bm.Beta(shape[0], shape[1]) ** 300,
        y=lambda rate: bm.product(bm.Binomial, sizes, rate),
    )
    return bm.E(bm.given(S, y=counts).rate[0])


def beta_binomial_by_cubature(sizes, counts):
    def log_weight(a, b):
        rows = special.betaln(a[:, None] + counts, b[:, None] + sizes - counts).sum(axis=1)
        return rows - 300 * special.betaln(a, b) - 2.5 * np.log(a + b) + np.log(a * b)

    top = log_weight(np.array([2.0]), np.array([14.0]))

    def integrand(logs):
        a, b = np.exp(logs.T)
        weight = np.exp(log_weight(a, b) - top)
        return np.column_stack([weight, weight * (a + counts[0]) / (a + b + sizes[0])])

    mass, moment = integrate.cubature(integrand, [-1, 1], [3, 5], rtol=1e-8).estimate
    return moment / mass


def grid(seed, _):
    """For each node its parents, above and to the left, and its chance of 1 at each of their values."""
    rng, nodes = np.random.default_rng(seed), {}
    for i, j in np.ndindex(SIDE, SIDE):
        parents = tuple(f"x{a}_{b}" for a, b in [(i - 1, j), (i, j - 1)] if min(a, b) >= 0)
        nodes[f"x{i}_{j}"] = parents, rng.uniform(0.05, 0.95, (2,) * len(parents))
    return (nodes,)


def network(nodes):
    laws = {name: (parents, lambda *v, p=p: bm.Bernoulli(p[v])) for name, (parents, p) in nodes.items()}
    return bm.P(bm.given(bm.joint(**laws), x14_14=1).x12_12 == 1)


def network_by_pyagrum(nodes):
    net = pyagrum.BayesNet()
    for name, (parents, p) in nodes.items():
        net.add(name, 2)
        for parent in parents:
            net.addArc(parent, name)
        net.cpt(name)[:] = np.ascontiguousarray(np.stack([1 - p.T, p.T], axis=-1))
    inference = pyagrum.VariableElimination(net)
    inference.setEvidence({"x14_14": 1})
    return inference.posterior("x12_12")[1]


def chain(first, step, seen, length, seed):
    nodes = {}
    for t in range(length):
        nodes[f"x{t}"], nodes[f"y{t}"] = (f"x{t - 1}", step) if t else first, (f"x{t}", seen)
    data = {f"y{t}": y for t, y in enumerate(np.random.default_rng(seed).normal(1, 1, length))}
    return bm.E(getattr(bm.given(bm.joint(**nodes), **data), f"x{length // 2}"))


def hidden_markov(length, seed):
    switch = {0: bm.Bernoulli(0.1), 1: bm.Bernoulli(0.8)}
    return chain(bm.Bernoulli(0.5), switch, lambda x: bm.Normal(2 * x, 1), length, seed)


def linear_gaussian(length, seed):
    return chain(bm.Normal(0, 1), lambda x: bm.Normal(0.9 * x, 0.5), lambda x: bm.Normal(x, 1), length, seed)


def eight_schools(size, seed):
    S = bm.joint(
        mu=bm.Normal(0, 5),
        tau=bm.Cauchy(0, 5).given(sp.Interval(0, sp.oo)),
        theta=lambda mu, tau: bm.Normal(mu, tau) ** size,
        y=lambda theta: bm.product(bm.Normal, theta, [15, 10, 16, 11, 9, 11, 10, 18]),
    )
    T = bm.given(S, y=[28 + seed, 8, -3, 7, -1, 1, 18, 12])
    return bm.E(T.mu), bm.E(T.tau), bm.E(T.theta)


ROWS = [
    Row("Beta–binomial, 300 groups", "`cubature`", groups, beta_binomial, beta_binomial_by_cubature),
    Row("Binary network, 15 × 15 grid", "pyAgrum", grid, network, network_by_pyagrum),
]
#: Work without a peer: its name, its function and its sizes.
ALONE = [
    ("Hidden Markov chain", hidden_markov, (1000, 4000)),
    ("Linear-Gaussian chain", linear_gaussian, (1000, 4000)),
    ("Eight schools, all ten means", eight_schools, (8,)),
]


def main():
    print("| Work | Peer | Sizes | Ours, ms | Ratio |\n|---|---|---|---|---|")
    for row in ROWS:
        show(row.work, row.peer_name, row.sizes, [compare(row, size) for size in row.sizes])
    for name, work, sizes in ALONE:
        times = (statistics.median(timed(work, (n, seed))[0] for seed in range(REPEATS)) for n in sizes)
        cells = "; ".join(f"{n:,}" for n in sizes), "; ".join(f"{1000 * t:.0f}" for t in times)
        print(f"| {name} | none | {' | '.join(cells)} | |", flush=True)


if __name__ == "__main__":
    main()
