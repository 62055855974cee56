"""Information, risks, Bayes rules, highest-density sets and sufficiency, against SciPy and the books."""

import math
from itertools import pairwise

import numpy as np
from scipy import integrate, optimize, stats

from .judging import Case

#: A kernel in t, its twin, and the range of t. None has a support that moves.
_KERNELS = [
    ("Normal(t, {c})", lambda t, c: stats.norm(t, c), (-3, 3)),
    ("Normal(t, t)", lambda t, c: stats.norm(t, t), (0.5, 3)),
    ("Cauchy({c}, t)", lambda t, c: stats.cauchy(c, t), (0.5, 3)),
    ("Logistic(t, {c})", lambda t, c: stats.logistic(t, c), (-3, 3)),
    ("StudentT({c}, t, 1)", lambda t, c: stats.t(c, t), (-3, 3)),
    ("Gamma(t, rate={c})", lambda t, c: stats.gamma(t, scale=1 / c), (1.5, 5)),
    ("Weibull({c}, t)", lambda t, c: stats.weibull_min(c, scale=t), (0.5, 3)),
    ("Beta(t, {c})", lambda t, c: stats.beta(t, c), (1.5, 5)),
    ("LogNormal(t, R(1, {c}))", lambda t, c: stats.lognorm(1 / c, scale=math.exp(t)), (-1, 1)),
]


def _mean(law, f):
    cuts = [law.support()[0], *law.ppf([0.001, 0.25, 0.5, 0.75, 0.999]), law.support()[1]]
    parts = pairwise(cuts)
    return sum(integrate.quad(lambda x: f(x) * law.pdf(x) if law.pdf(x) else 0, *part)[0] for part in parts)


def _kernel(rng):
    source, twin, (low, high) = rng.choice(_KERNELS)
    c = rng.randint(2, 5)
    return source.format(c=c), lambda t: twin(t, c), round(rng.uniform(low, high), 2)


def information(rng):
    (source, twin, t), n, h = _kernel(rng), rng.randint(1, 9), 1e-5
    above, below = twin(t + h), twin(t - h)
    want = n * _mean(twin(t), lambda x: ((above.logpdf(x) - below.logpdf(x)) / (2 * h)) ** 2)
    return Case("Fisher information", f"fisher_information(lambda t: {source}**{n})({t})", want, 1e-6)


def bounded_risk(rng):
    source, twin, t = _kernel(rng)
    want = _mean(twin(t), lambda x: 1 - 1 / (1 + (t - x / 2) ** 2))
    question = f"risk(lambda x: x / 2, lambda t: {source}, lambda t, a: 1 - 1 / (1 + (t - a)**2))({t})"
    return Case("risk", question, want, 1e-7)


def best_action(rng):
    a, b, k, w = rng.randint(2, 6), rng.randint(1, 4), rng.randint(0, 9), rng.randint(2, 9)
    posterior = stats.gamma(a + k, scale=1 / (b + 1))
    loss, want = rng.choice(
        [
            (f"{w} * (t - a) if t > a else a - t", posterior.ppf(w / (w + 1))),
            ("(t - a)**2 / t", (a + k - 1) / (b + 1)),
            (f"exp((a - t) / {w}) - (a - t) / {w} - 1", w * (a + k) * math.log1p(1 / (w * (b + 1)))),
            (f"indicator(abs(t - a) > R(1, {w}))", 1 / w / math.tanh((b + 1) / w / (a + k - 1))),
            ("(sqrt(t) - sqrt(a))**2", _mean(posterior, math.sqrt) ** 2),
        ]
    )
    question = f"bayes_rule(Model(Gamma({a}, rate={b}), Poisson), lambda t, a: {loss})({k})"
    return Case("Bayes rule", question, want, 1e-7)


def highest_density(rng):
    (source, twin, t), level = _kernel(rng), rng.choice([0.5, 0.8, 0.95, 0.99])
    law = twin(t)
    below = optimize.brentq(
        lambda q: np.subtract(*law.pdf(law.ppf([q, q + level]))), 1e-14, 1 - level - 1e-14
    )
    question = f"list((lambda t: {source})({t}).hpd({level}).args[:2])"
    return Case("highest density", question, law.ppf([below, below + level]).tolist(), 1e-7)


#: A sample, a statistic, and whether it is sufficient, ancillary and complete.
_STATISTICS = [
    ("Poisson(t)", "x.sum()", (True, False, True)),
    ("Poisson(t)", "x[0]", (False, False, True)),
    ("Uniform(0, t)", "x.max()", (True, False, True)),
    ("Uniform(0, t)", "x.min() / x.max()", (False, True, False)),
    ("Uniform(t, t + {c})", "(x.min(), x.max())", (True, False, False)),
    ("Normal(t, {c})", "x.mean()", (True, False, True)),
    ("Normal(t, {c})", "x.var()", (False, True, False)),
    ("Normal(t, {c} * t)", "(x.mean(), x.var())", (True, False, False)),
    ("Gamma({c}, rate=t)", "x[0] / x.sum()", (False, True, False)),
    ("Gamma(t, rate={c})", "x.prod()", (True, False, True)),
    ("Bernoulli(t)", "(x[0], x.sum())", (True, False, False)),
]


def property_of_a_statistic(rng):
    (law, statistic, truths), k = rng.choice(_STATISTICS), rng.randrange(3)
    name, n = ("is_sufficient", "is_ancillary", "is_complete")[k], rng.choice(["2", "3", "N"])
    question = f"{name}(lambda x: {statistic}, lambda t: {law.format(c=rng.randint(2, 5))}**{n})"
    return Case(f"verdict: {name}", question, truths[k])


QUESTIONS = [information, bounded_risk, best_action, highest_density, property_of_a_statistic]
