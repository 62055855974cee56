"""Times a regression and a Gaussian process beside the same formulas written by hand in SciPy.

    python tests/benchmarks/matrices.py

Each side goes from the arrays to the posterior mean, the posterior covariance and the log-evidence.
"""

import statistics
import sys

import numpy as np
import sympy as sp
from run import REPEATS, timed
from scipy import linalg

import bayesmeasure as bm

ALPHA, BETA, NOISE = 2.0, 25.0, 0.01


def regression_data(seed, n=10**5, d=100):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, d))
    return X, X @ rng.normal(size=d) + rng.normal(size=n) / np.sqrt(BETA)


def answers(model, y):
    posterior = model.posterior(y)
    return posterior.mean(), posterior.covariance(), model.log_evidence(y)


def regression(X, y):
    d = X.shape[1]
    prior = bm.MultivariateNormal(np.zeros(d), np.eye(d) / ALPHA)
    return answers(bm.Model(prior, lambda w: bm.MultivariateNormal(X @ w, 1 / BETA)), y)


def regression_by_hand(X, y):
    n, d = X.shape
    factor = linalg.cho_factor(ALPHA * np.eye(d) + BETA * (X.T @ X))
    mean = linalg.cho_solve(factor, BETA * (X.T @ y))
    residuals = y - X @ mean
    twice = (
        d * np.log(ALPHA)
        + n * np.log(BETA / (2 * np.pi))
        - BETA * residuals @ residuals
        - ALPHA * mean @ mean
    )
    return mean, linalg.cho_solve(factor, np.eye(d)), twice / 2 - np.log(factor[0].diagonal()).sum()


def process_data(seed, n=2000):
    rng = np.random.default_rng(seed)
    t = np.sort(rng.uniform(0, 10, n))
    return np.exp(-((t[:, None] - t) ** 2) / 2), np.sin(t) + rng.normal(size=n) * np.sqrt(NOISE)


def process(K, y):
    prior = bm.MultivariateNormal(np.zeros(len(y)), K)
    return answers(bm.Model(prior, lambda f: bm.MultivariateNormal(f, NOISE)), y)


def process_by_hand(K, y):
    lower = linalg.cholesky(K + NOISE * np.eye(len(y)), lower=True)
    weights, half = linalg.cho_solve((lower, True), y), linalg.solve_triangular(lower, K, lower=True)
    log_evidence = -y @ weights / 2 - np.log(lower.diagonal()).sum() - len(y) * np.log(2 * np.pi) / 2
    return K @ weights, K - half.T @ half, log_evidence


def derivation():
    n, d = sp.symbols("n d", integer=True, positive=True)
    a, b = sp.symbols("a b", positive=True)
    X, y, m, P = (sp.MatrixSymbol(*each) for each in [("X", n, d), ("y", n, 1), ("m", d, 1), ("P", d, d)])
    space = bm.joint(
        v=bm.InverseGamma(a, b),
        w=lambda v: bm.MultivariateNormal(m, v * P),
        y=lambda v, w: bm.MultivariateNormal(X * w, v * sp.Identity(n)),
    )
    return bm.given(space, y=y).w.law(), bm.evidence(space, y=y)


WORK = [
    ("regression, 10⁵ rows and 100 columns", regression_data, regression, regression_by_hand),
    ("Gaussian process, 2,000 points", process_data, process, process_by_hand),
]


def main():
    print("| Work | Ours, ms | By hand, ms | Ours / by hand |\n" + "|---" * 4 + "|")
    for name, data, *sides in WORK:
        times = []
        for seed in range(REPEATS + 1):
            inputs = data(seed)
            (a, mine), (b, theirs) = (timed(side, inputs) for side in sides)
            if not all(np.allclose(x, y, rtol=1e-7, atol=1e-9) for x, y in zip(mine, theirs, strict=True)):
                sys.exit(f"{name}: the answers differ")
            times.append((a, b))
        ours, by_hand = map(statistics.median, zip(*times[1:], strict=True))  # the first run warms up
        print(f"| {name} | {1000 * ours:.0f} | {1000 * by_hand:.0f} | {ours / by_hand:.2f} |", flush=True)
    derivation()
    print(f"| regression with an unknown variance, in symbols | {1000 * timed(derivation, ())[0]:.0f} | | |")


if __name__ == "__main__":
    main()
