"""Answers fed back in: a measure inside its own integrand, a posterior as a prior, a formula for n data."""

import numpy as np
from scipy import stats

from .drawing import function
from .judging import Case
from .models import KERNELS, data_from, log_density, prior_on, summary_of
from .twins import NoAnswer

_BOUNDED = ["exp(-x**2)", "1/(1 + x**2)", "indicator(x > 1)", "Max(0, Min(x, 2))", "exp(-abs(x))"]


def own_integrand(draw):
    draw.without_symbols()
    mu = draw.measure()
    if draw.random() < 0.5:
        outer, inner = draw.choice(_BOUNDED), draw.choice(_BOUNDED)
        source = f"mu.integrate(lambda x: (lambda c: mu.integrate(lambda x: c*{inner}))({outer}))"
        want = mu.integral(function(outer)) * mu.integral(function(inner))
    elif any(part.is_atomic and len(part.law[0]) > 2000 for part in mu.parts):
        raise NoAnswer
    else:  # P(Y ≤ X) for two copies, which tie only on atoms
        source, want = "mu.integrate(mu.cdf)", (1 + mu.integral(mu.atom)) / 2
    return Case("own integrand", f"(lambda mu: {source})({mu.source})", want, 1e-8)


def _two_data(draw):
    """A prior, a kernel, two data, and the posterior before it is normalised."""
    draw.without_symbols()
    kind, kernel, law = draw.choice([row for row in KERNELS if row[0] != "count"])
    prior = prior_on(draw, kind)
    sources, data = data_from(draw, law(draw.choice([0.25, 0.5, 0.75])), 2)
    posterior = prior.weighted("", lambda t: np.exp(log_density(law(t[..., None]), data).sum(axis=-1)))
    if not 1e-8 < posterior.mass < np.inf:
        raise NoAnswer
    return prior, kernel, sources, posterior


def one_datum_at_a_time(draw):
    prior, kernel, data, posterior = _two_data(draw)
    call = prior.source
    for x in data:
        call = f"Model({call}, lambda t: {kernel}).posterior({x})"
    return Case("sequential", *summary_of(draw, posterior, call), 1e-7)


def symbolic_sample(draw):
    prior, kernel, (first, second), posterior = _two_data(draw)
    general = f"Model({prior.source}, lambda t: {kernel}**N).posterior(Y)"
    call = f"{general}.subs({{N: 2, Y[0]: {first}, Y[1]: {second}}})"
    return Case("symbolic sample", *summary_of(draw, posterior, call), 1e-7)


def many_heads(draw):
    draw.without_symbols()
    prior, tosses, each = prior_on(draw, "chance"), draw.randint(2, 5), draw.choice([1, 1, 2])
    least = draw.randint(1, tosses * each)
    posterior = prior.weighted("", lambda t: stats.binom.sf(least - 1, tosses * each, t))
    model, event = (
        f"Model({prior.source}, lambda t: Binomial({each}, t)**{tosses})",
        f"lambda d: sum(d) >= {least}",
    )
    if draw.random() < 0.5 or posterior.mass < 1e-8:
        return Case("censored", f"{model}.marginal({event})", posterior.mass, 1e-8)
    return Case("censored", *summary_of(draw, posterior, f"{model}.posterior(within={event})"), 1e-7)


QUESTIONS = [own_integrand, one_datum_at_a_time, symbolic_sample, many_heads]
