"""The work that is timed: for each row, its inputs, our way, the peer's way, and the numbers to compare."""

import functools
import itertools
from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

import icepool
import lea
import numpy as np
import pandas as pd
import sympy as sp
from scipy import integrate, optimize, special

import bayesmeasure as bm


class Row(NamedTuple):
    work: str
    peer_name: str
    inputs: Callable
    ours: Callable
    peer: Callable
    numbers: Callable = lambda ours, theirs: [(float(ours), float(theirs))]
    #: The sizes that `inputs` takes after its seed, if it takes one.
    sizes: tuple = (None,)


def symbols(seed, _):
    """Hyperparameters, a real datum, a count and the parameter, under new names."""
    a, b, c = sp.symbols(f"a{seed} b{seed} c{seed}", positive=True)
    return a, b, c, sp.Symbol(f"x{seed}", real=True), sp.Symbol(f"k{seed}", integer=True, nonnegative=True)


def at_numbers(ours, theirs):
    values = {s: {"a": 2.5, "b": 1.5, "c": 0.75, "x": 0.5, "k": 3}[s.name[0]] for s in theirs.free_symbols}
    return [(float(ours.subs(values)), float(theirs.subs(values)))]


def evidence(name, model, integrand, low=0):
    t = sp.Symbol("t", positive=True) if low == 0 else sp.Symbol("t", real=True)

    def peer(*s):
        return sp.integrate(integrand(t, *s), (t, low, sp.oo))

    return Row(f"Symbolic evidence, {name}", "`sympy.integrate`", symbols, model, peer, at_numbers)


def gamma(t, a, b):
    return b**a * t ** (a - 1) * sp.exp(-b * t) / sp.gamma(a)


def normal(x, mean, var):
    return sp.exp(-((x - mean) ** 2) / (2 * var)) / sp.sqrt(2 * sp.pi * var)


EVIDENCES = [
    evidence(
        "Gamma–Poisson",
        lambda a, b, c, x, k: bm.Model(bm.Gamma(a, rate=b), lambda t: bm.Poisson(t)).evidence(k),
        lambda t, a, b, c, x, k: gamma(t, a, b) * t**k * sp.exp(-t) / sp.factorial(k),
    ),
    evidence(
        "Gamma–exponential",
        lambda a, b, c, x, k: bm.Model(bm.Gamma(a, rate=b), lambda t: bm.Exponential(t)).evidence(c),
        lambda t, a, b, c, x, k: gamma(t, a, b) * t * sp.exp(-t * c),
    ),
    evidence(
        "normal–normal",
        lambda a, b, c, x, k: bm.Model(bm.Normal(a, b), lambda t: bm.Normal(t, c)).evidence(x),
        lambda t, a, b, c, x, k: normal(t, a, b**2) * normal(x, t, c**2),
        low=-sp.oo,
    ),
    evidence(
        "Gamma precision",
        lambda a, b, c, x, k: bm.Model(bm.Gamma(a, rate=b), lambda t: bm.Normal(0, var=1 / t)).evidence(x),
        lambda t, a, b, c, x, k: gamma(t, a, b) * normal(x, 0, 1 / t),
    ),
    evidence(
        "inverse-Gamma variance",
        lambda a, b, c, x, k: bm.Model(bm.InverseGamma(a, b), lambda t: bm.Normal(0, var=t)).evidence(x),
        lambda t, a, b, c, x, k: b**a * t ** (-a - 1) * sp.exp(-b / t) / sp.gamma(a) * normal(x, 0, t),
    ),
]


def float_outcomes(seed, n):
    rng = np.random.default_rng(seed)
    weights = rng.random(n)
    return weights / weights.sum(), rng.normal(size=n), rng.integers(0, 1000, n)


def labelled_outcomes(seed, n):
    weights, x, y = float_outcomes(seed, n)
    return weights, x, np.array([f"group {i}" for i in range(1000)], dtype=object)[y]


def grouped(weights, x, y):
    space = bm.ProbabilitySpace(bm.Finite(range(len(x)), weights))
    return bm.E(space.variable(x), given=bm.sigma(space.variable(y))).values


def grouped_by_pandas(weights, x, y):
    sums = pd.DataFrame({"w": weights, "wx": weights * x, "y": y}).groupby("y").transform("sum")
    return (sums["wx"] / sums["w"]).to_numpy()


def exact_outcomes(seed, n):
    rng = np.random.default_rng(seed)
    return rng.integers(1, 100, n), rng.integers(0, 1000, n), rng.integers(0, 100, n)


def grouped_exactly(weights, x, y):
    space = bm.ProbabilitySpace(bm.Finite(range(len(x)), weights).normalize())
    return bm.E(space.variable(x), given=bm.sigma(space.variable(y)))(0)


def grouped_by_icepool(weights, x, y):
    x, y = x.tolist(), y.tolist()
    groups = icepool.Die(dict(enumerate(weights.tolist()))).group_by(y.__getitem__, star=False)
    return {key: die.map(x.__getitem__, star=False).mean() for key, die in groups.items()}[y[0]]


def total_of_dice(seed, n):
    return n, 7 * n // 2 - 5 + seed


def first_die(n, total):
    dice = bm.ProbabilitySpace(bm.DiscreteUniform(1, 6) ** n).coordinates
    return dice[0].law(given=sum(dice))(total)({6})


def first_die_is_six(n, total):
    dice = bm.ProbabilitySpace(bm.DiscreteUniform(1, 6) ** n).coordinates
    return bm.P(dice[0] == 6, given=sum(dice) == total)


def first_die_by_icepool(n, total):
    die = icepool.Die(range(1, 7))
    others = (n - 1) @ die
    joint = icepool.map(lambda first, rest: first if first + rest == total else icepool.Reroll, die, others)
    return joint.probability(6)


def martingale(start):
    steps = bm.ProbabilitySpace(bm.Finite([-1, 1]) ** 16).coordinates
    walk = list(itertools.accumulate(steps, initial=0 * steps[0] + start))
    return bool(bm.is_martingale(walk, bm.Filtration.natural(walk)))


def martingale_by_lea(start):
    """One pass over the joint law at each time: the mean of the next step is 0 after every history."""
    steps = lea.vals(-1, 1, prob_type="r").new(16)
    for n in range(1, 17):
        drift = {}
        for path, p in lea.joint(*steps[:n]).pmf_tuple():
            drift[path[:-1]] = drift.get(path[:-1], Fraction()) + p * path[-1]
        if any(drift.values()):
            return False
    return True


def cauchy_data(seed, n):
    return (3 + np.random.default_rng(seed).standard_cauchy(n),)


def cauchy_location(data):
    return bm.Model(bm.Normal(0, 10), lambda t: bm.Cauchy(t, 1) ** len(data)).posterior(data).mean()


def cauchy_location_by_quad(data):
    def log_posterior(t):
        return -np.log1p((data - t) ** 2).sum() - t**2 / 200

    centre, width = np.median(data), 12 * np.sqrt(2 / len(data))
    top = log_posterior(centre)
    mass, moment = (
        integrate.quad(lambda t, k=k: t**k * np.exp(log_posterior(t) - top), centre - width, centre + width)[
            0
        ]
        for k in (0, 1)
    )
    return moment / mass


def logistic_data(seed, n, trials=1):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=n)
    return x, rng.binomial(trials, special.expit(0.8 + 1.2 * x)), trials


def logistic(x, y, trials):
    law = bm.Bernoulli if trials == 1 else functools.partial(bm.Binomial, trials)

    def kernel(a, b):
        return bm.product(lambda x: law(1 / (1 + sp.exp(-a - b * x))), x)

    return bm.Model(bm.Normal(0, 5) ** 2, kernel).posterior(y).mean()


def logistic_by_cubature(x, y, trials):
    def log_posterior(theta):
        eta = theta[:, :1] + theta[:, 1:] * x
        return (y * eta - trials * np.logaddexp(0, eta)).sum(axis=1) - (theta**2).sum(axis=1) / 50

    fit = optimize.minimize(lambda theta: -log_posterior(theta[None])[0], np.zeros(2))
    width = (12 + 60 / len(x)) * np.sqrt(np.diag(fit.hess_inv))  # few rows leave a long tail

    def integrand(theta):
        return np.exp(log_posterior(theta) + fit.fun)[:, None] * np.column_stack([np.ones(len(theta)), theta])

    mass, *moments = integrate.cubature(integrand, fit.x - width, fit.x + width, rtol=1e-8).estimate
    return np.array(moments) / mass


def pairs(ours, theirs):
    return list(zip(ours[:100], theirs[:100], strict=True))


GROUPS, CUBATURE = "E[X \\| σ(Y)]", "`cubature` at 1e-8"
OUTCOMES, DICE, ROWS_OF_DATA = (10**5, 10**6), (50, 100, 200), (4, 12, 50, 200, 1000)
ROWS = [
    *EVIDENCES,
    Row(f"{GROUPS}, floats", "pandas", float_outcomes, grouped, grouped_by_pandas, pairs, OUTCOMES),
    Row(f"{GROUPS}, string labels", "pandas", labelled_outcomes, grouped, grouped_by_pandas, pairs, OUTCOMES),
    Row(
        f"{GROUPS}, exact",
        "icepool",
        exact_outcomes,
        grouped_exactly,
        grouped_by_icepool,
        sizes=(10**4, 10**5),
    ),
    Row(
        "One die given the sum, as a law",
        "icepool",
        total_of_dice,
        first_die,
        first_die_by_icepool,
        sizes=DICE,
    ),
    Row(
        "The same, as a probability",
        "icepool",
        total_of_dice,
        first_die_is_six,
        first_die_by_icepool,
        sizes=DICE,
    ),
    Row("Martingale check, 16 coin flips", "lea", lambda seed, _: (seed,), martingale, martingale_by_lea),
    Row(
        "Cauchy location",
        "`quad`, centred by hand",
        cauchy_data,
        cauchy_location,
        cauchy_location_by_quad,
        sizes=(20_000, 200_000, 10**6),
    ),
    Row("Logistic model", CUBATURE, logistic_data, logistic, logistic_by_cubature, pairs, ROWS_OF_DATA),
    Row(
        "Binomial logistic model",
        CUBATURE,
        functools.partial(logistic_data, trials=5),
        logistic,
        logistic_by_cubature,
        pairs,
        ROWS_OF_DATA,
    ),
]
