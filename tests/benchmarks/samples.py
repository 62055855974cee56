"""Times questions about samples, which have no peer, from construction to answer.

python tests/benchmarks/samples.py
"""

import numpy as np
import sympy as sp
from run import timed

import bayesmeasure as bm

n, s = sp.Symbol("n", integer=True, positive=True), sp.Symbol("s", integer=True, nonnegative=True)


def sample(law, size=n):
    return bm.joint(X=law**size).X


def rao_blackwell():
    X = sample(bm.Poisson(2))
    return bm.P(X[0] == 0, given=X.sum(), at=s)


def james_stein():
    theta = np.linspace(0, 2, 50)
    X = bm.joint(X=bm.product(lambda mean: bm.Normal(mean, 1), theta)).X
    return bm.E(((X * (1 - 48 / (X**2).sum()) - theta) ** 2).sum())


QUESTIONS = {
    "Rao–Blackwell, every n": rao_blackwell,
    "the variance of a sample variance, every n": lambda: bm.Var(sample(bm.Exponential(1)).var()),
    "the variance of a median of 1,001": lambda: bm.Var(sample(bm.Normal(0, 1), 1001).order(501)),
    "the mean maximum of 10⁶": lambda: bm.E(sample(bm.Normal(0, 1), 10**6).max()),
    "the mean maximum of 40 unequal terms": lambda: bm.E(
        bm.joint(X=bm.product(bm.Normal, np.linspace(0, 2, 40), np.linspace(1, 2, 40))).X.max()
    ),
    "the James–Stein risk in 50 dimensions": james_stein,
    "a compound Poisson probability": lambda: bm.P(
        bm.joint(N=bm.Poisson(3), X=lambda N: bm.Exponential(1) ** N).X.sum() <= 2
    ),
}

if __name__ == "__main__":
    rao_blackwell()  # a warm-up, which loads the modules
    for name, question in QUESTIONS.items():
        print(f"{timed(question, ())[0]:6.2f} s  {name}")
