"""Hierarchical models, against grids, dense matrices, lists of all outcomes, and a fixed number of groups."""

import itertools

import numpy as np
from scipy import special, stats

from .judging import LIBRARY, Case

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(120)


def _rule(low, high):
    return low + (high - low) * (_NODES + 1) / 2, _WEIGHTS / 2


def _asked(draw, kind, model, data, logs, means):
    """The evidence, or the mean of some formula in the posterior space T. `logs` are the masses of a rule."""
    if draw.random() < 0.25:
        return Case(kind, f"log_evidence({model}, {data})", special.logsumexp(logs), 1e-7)
    ask, values = draw.choice(list(means.items()))
    return Case(kind, f"(lambda T: {ask})(given({model}, {data}))", special.softmax(logs) @ values, 1e-7)


def crossed_effects(draw):
    rows, scale = draw.randint(6, 25), draw.choice([0.5, 1, 3])
    first, second = ([draw.randrange(k) for _ in range(rows)] for k in (4, 3))
    ys = np.round([draw.gauss(0, 2) for _ in range(rows)], 2)
    design = np.hstack([np.eye(4)[first], np.eye(3)[second]])
    taus, weights = _rule(0.2, 4)
    priors = [np.diag([tau**2] * 4 + [1] * 3) for tau in taus]
    covs = [design @ prior @ design.T + scale**2 * np.eye(rows) for prior in priors]
    gains = [prior @ design.T @ np.linalg.inv(cov) for prior, cov in zip(priors, covs, strict=True)]
    means = np.array([gain @ ys for gain in gains])
    spreads = np.array([prior - gain @ design @ prior for prior, gain in zip(priors, gains, strict=True)])
    gap = np.sqrt(spreads[:, 0, 0] - 2 * spreads[:, 0, 5] + spreads[:, 5, 5])
    model = (
        "joint(tau=Uniform(0.2, 4), u=lambda tau: Normal(0, tau)**4, w=Normal(0, 1)**3, "
        f"y=lambda u, w: product(lambda m: Normal(m, {scale}), u[{first}] + w[{second}]))"
    )
    logs = np.log(weights) + [stats.multivariate_normal.logpdf(ys, cov=cov) for cov in covs]
    questions = {
        "E(T.tau)": taus,
        "E(T.u[1]**2)": means[:, 1] ** 2 + spreads[:, 1, 1],
        "P(T.u[0] > T.w[1])": stats.norm.cdf((means[:, 0] - means[:, 5]) / gap),
    }
    return _asked(draw, "crossed effects", model, f"y={ys.tolist()}", logs, questions)


def conjugate_plate(draw):
    size, each, shape = draw.randint(2, 30), draw.randint(1, 3), draw.choice([0.5, 1, 2.5])
    ys = np.array([[draw.randrange(9) for _ in range(each)] for _ in range(size)])
    rates, weights = _rule(0.1, 3)
    a, b = shape + ys.sum(axis=1), rates[:, None] + each
    rows = shape * np.log(rates[:, None]) + special.gammaln(a) - special.gammaln(shape) - a * np.log(b)
    logs = np.log(weights) + rows.sum(axis=1) - special.gammaln(ys + 1).sum()
    model = (
        f"joint(b=Uniform(0.1, 3), r=lambda b: Gamma({shape}, rate=b)**{size}, "
        f"y=lambda r: product(lambda x: Poisson(x)**{each}, r))"
    )
    questions = {
        "E(T.r.sum())": (a / b).sum(axis=1),
        "E(T.r[0] * T.r[1])": (a / b)[:, :2].prod(axis=1),
        "P(T.r[1] <= 3)": special.gammainc(a[1], 3 * b[:, 0]),
    }
    return _asked(draw, "conjugate plate", model, f"y={ys.tolist()}", logs, questions)


def normal_effects(draw):
    size = draw.randint(4, 12)
    ys, (taus, weights), (zs, shares) = [draw.randint(0, 8) for _ in range(size)], _rule(0.1, 2), _rule(-9, 9)
    effects = taus[:, None, None] * zs
    masses = (
        stats.binom.pmf(np.array(ys)[:, None], 8, special.expit(effects)) * stats.norm.pdf(zs) * 18 * shares
    )
    model = (
        f"joint(tau=Uniform(0.1, 2), u=lambda tau: Normal(0, tau)**{size}, "
        "y=lambda u: product(lambda x: Binomial(8, 1/(1 + math.exp(-x))), u))"
    )
    questions = {
        "E(T.tau)": taus,
        "E(T.u[2]**2)": ((masses * effects**2).sum(axis=2) / masses.sum(axis=2))[:, 2],
    }
    logs = np.log(weights) + np.log(masses.sum(axis=2)).sum(axis=1)
    return _asked(draw, "normal effects", model, f"y={ys}", logs, questions)


def network(draw):
    size = 13
    parents = [draw.sample(range(j), min(j, draw.randint(1, 3))) for j in range(size)]
    tables = [[draw.randint(1, 9) / 10 for _ in range(len(p) + 1)] for p in parents]
    xs = np.array(list(itertools.product((0, 1), repeat=size)))
    chances = np.array([np.array(t)[xs[:, p].sum(axis=1)] for p, t in zip(parents, tables, strict=True)]).T
    nodes = (
        f"x{j}=({tuple(f'x{k}' for k in p)}, lambda *v: Bernoulli({t}[sum(v)]))"
        if p
        else f"x0=Bernoulli({t[0]})"
        for j, (p, t) in enumerate(zip(parents, tables, strict=True))
    )
    a, b, c, d = draw.sample(range(size), 4)
    kept = (xs[:, a] == 1) & (xs[:, b] == 0)
    logs, xs = np.log(np.where(xs, chances, 1 - chances)).sum(axis=1)[kept], xs[kept]
    questions = {f"P(T.x{c} == T.x{d})": xs[:, c] == xs[:, d], f"E(T.x{c} + T.x{a})": xs[:, c] + 1}
    return _asked(draw, "network", f"joint({', '.join(nodes)})", f"x{a}=1, x{b}=0", logs, questions)


def any_number_of_groups(draw):
    """A formula in N and the data, at some of their values, against the model that is built with those."""
    ys = [draw.randint(1, 6) for _ in range(draw.randint(2, 5))]
    model = draw.choice(
        [
            "joint(h=Normal(1, 2), x=lambda h: Normal(h, 3)**{0}, "
            "y=lambda x: product(lambda m: Normal(m, 1), x))",
            "joint(h=Gamma(3, rate=2), x=Gamma(2, rate=1)**{0}, y=lambda x: product(Poisson, x))",
            "joint(h=Beta(2, 3), x=Beta(1, 2)**{0}, y=lambda x: product(lambda p: Binomial(6, p), x))",
        ]
    )
    ask = draw.choice(["E(T.x[1])", "Var(T.x[0])", "E(T.h)", "Cov(T.x[0], T.x[1])", "E(T.x[0] * T.h)"])
    source = f"(lambda T: {ask})(given({model}, y={{1}}))"
    want = float(eval(source.format(len(ys), ys), dict(LIBRARY)))
    values = "{" + ", ".join(f"Y[{k}]: {y}" for k, y in enumerate(ys)) + "}"
    formula = f"{source.format('N', 'Y')}.subs(N, {len(ys)}).doit().subs({values})"
    return Case("any number of groups", formula, want)


QUESTIONS = [crossed_effects, conjugate_plate, normal_effects, network, any_number_of_groups]
