"""Questions about entropy, divergences, transforms, tails and signed measures, answered from SciPy's laws."""

import math

import numpy as np
from scipy import integrate, stats

from .drawing import CONTINUOUS, DISCRETE, INSIDE, POSITIVE, REAL, exactly, finite
from .judging import Case
from .twins import NoAnswer

_HALF_LINE = [
    ("InverseGaussian({}, {})", (POSITIVE, POSITIVE), lambda m, s: stats.invgauss(m / s, scale=s)),
    (
        "BetaPrime({}, {}, scale={})",
        (POSITIVE, POSITIVE[4:], POSITIVE),
        lambda a, b, s: stats.betaprime(a, b, scale=s),
    ),
    ("FisherF({}, {})", ([1, 2, 5], [5, 9, 12]), stats.f),
    ("NoncentralChiSquared({}, {})", (POSITIVE, POSITIVE), stats.ncx2),
    (
        "GeneralizedInverseGaussian({}, {}, {})",
        (REAL, POSITIVE, POSITIVE),
        lambda p, a, b: stats.geninvgauss(p, (a * b) ** 0.5, scale=(b / a) ** 0.5),
    ),
]
_CONTINUOUS = [*CONTINUOUS, *_HALF_LINE, ("Gumbel({}, {})", (REAL, POSITIVE), stats.gumbel_r)]
_TOLERANCE = 1e-7


def _table(draw):
    return DISCRETE[:-1] if draw.random() < 0.35 else _CONTINUOUS


def _law(draw, table=None):
    template, ranges, law = draw.choice(table or _table(draw))
    sources, values = zip(*map(draw.number, ranges), strict=True)
    return template.format(*sources), law(*values)


def _log(law, x):
    return law.logpdf(x) if hasattr(law, "pdf") else law.logpmf(x)


def _total(f, *laws):
    """The sum or integral of f over the supports of the laws, if SciPy is sure of it."""
    if not hasattr(laws[0], "pdf"):
        terms = np.nan_to_num(f(np.arange(-50, 600)), posinf=np.inf, neginf=-np.inf)
        if not abs(terms[-1]) < 1e-15:
            raise NoAnswer
        return finite(terms.sum())
    cuts = {x for law in laws for x in (*law.support(), *law.ppf([1e-3, 0.1, 0.5, 0.9, 0.999]))}
    ends = np.array(sorted(cuts))
    found = integrate.tanhsinh(lambda x: np.nan_to_num(f(x), posinf=np.inf), ends[:-1], ends[1:], atol=1e-13)
    if not found.success.all() or found.error.sum() > 1e-11:
        raise NoAnswer
    return finite(found.integral.sum())


def entropy(draw):
    source, law = _law(draw)
    want = _total(lambda x: -np.exp(_log(law, x)) * _log(law, x), law)
    return Case("entropy", f"{source}.entropy()", want, _TOLERANCE)


def affinity(draw):
    table = _table(draw)
    (first, p), (second, q), order = _law(draw, table), _law(draw, table), draw.choice([0.25, 0.5, 0.5, 0.75])
    overlap = _total(lambda x: np.exp(order * _log(p, x) + (1 - order) * _log(q, x)), p, q)
    if not 1e-6 < overlap < 0.9999:
        raise NoAnswer
    if order == 0.5:
        return Case("hellinger", f"hellinger({first}, {second})", math.sqrt(1 - overlap), _TOLERANCE)
    source = f"renyi_divergence({first}, {second}, {exactly(order)})"
    return Case("renyi", source, math.log(overlap) / (order - 1), _TOLERANCE)


def triangular_discrimination(draw):
    table = _table(draw)
    (first, p), (second, q) = _law(draw, table), _law(draw, table)

    def term(x):
        a, b = np.exp(_log(p, x)), np.exp(_log(q, x))
        return (a - b) * ((a - b) / (a + b))

    source = f"f_divergence(lambda r: (r - 1)**2 / (r + 1), {first}, {second})"
    return Case("f-divergence", source, _total(term, p, q), _TOLERANCE)


def characteristic_function(draw):
    (source, law), (t, value) = _law(draw), draw.number([x for x in REAL if x])
    part, wave = draw.choice([("re", np.cos), ("im", np.sin)])
    want = _total(lambda x: np.exp(_log(law, x)) * wave(float(value) * x), law)
    return Case("cf", f"2 + sp.{part}(sp.S({source}.cf({t})), evaluate=False)", 2 + want, _TOLERANCE)


def standardised_moment(draw):
    (source, law), (name, letter, offset) = (
        _law(draw),
        draw.choice([("skewness", "s", 0), ("kurtosis", "k", 3)]),
    )
    if not law.var() > 0 or abs(want := finite(float(law.stats(letter)) + offset)) < 1e-6:
        raise NoAnswer
    return Case("shape", f"{source}.{name}()", want, _TOLERANCE)


def far_tail(draw):
    (source, law), x = _law(draw), draw.choice(INSIDE) * draw.choice([1, 8])
    name, want = draw.choice([("log_cdf", law.logcdf), ("log_ccdf", law.logsf)])
    value = want(float(x) if hasattr(law, "pdf") else math.floor(x))
    if not -16 < value < -1e-6:  # beyond that, some of SciPy's tails are 1 − F
        raise NoAnswer
    return Case("tail", f"{source}.{name}({exactly(x)})", value, 1e-6)


def positive_part(draw):
    draw.without_symbols()
    (first, p), (second, q) = _law(draw, DISCRETE[:-1]), _law(draw, DISCRETE[:-1])
    want = _total(lambda k: k * np.maximum(2 * p.pmf(k) - q.pmf(k), 0), p, q)
    return Case("jordan", f"(2*{first} - {second}).jordan()[0].integrate(lambda k: k)", want, _TOLERANCE)


QUESTIONS = [
    entropy, affinity, triangular_discrimination, characteristic_function, standardised_moment, far_tail,
    positive_part,
]  # fmt: skip
