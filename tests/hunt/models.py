"""Kernels and Bayes' theorem. The twin of a posterior is the prior's, weighted by SciPy's likelihood."""

import numpy as np
from scipy import stats

import bayesmeasure as bm

from .drawing import CONTINUOUS, DISCRETE, ENDS, INSIDE, F, exactly, finite, function, twin_of
from .judging import Case
from .twins import NoAnswer

#: The range of the parameter t, the kernel, and SciPy's version.
KERNELS = [
    ("real", "Normal(t, 1)", lambda t: stats.norm(t)),
    ("real", "Normal(2*t - 1, R(3, 2))", lambda t: stats.norm(2 * t - 1, 1.5)),
    ("real", "Normal(t**2, 1)", lambda t: stats.norm(t**2)),
    ("real", "Laplace(t, 1)", lambda t: stats.laplace(t)),
    ("real", "Cauchy(t, 1)", lambda t: stats.cauchy(t)),
    ("real", "Logistic(t, 1)", lambda t: stats.logistic(t)),
    ("real", "StudentT(3, t, 1)", lambda t: stats.t(3, t)),
    ("real", "Uniform(t - 1, t + 1)", lambda t: stats.uniform(t - 1, 2)),
    ("real", "Exponential(1).pushforward(lambda x: x + t)", lambda t: stats.expon(t)),
    ("real", "Bernoulli(1/(1 + exp(-t)))", lambda t: stats.bernoulli(stats.logistic.cdf(t))),
    ("real", "Poisson(1 + t**2)", lambda t: stats.poisson(1 + t**2)),
    ("positive", "Poisson(t)", lambda t: stats.poisson(t)),
    ("positive", "Poisson(3*t)", lambda t: stats.poisson(3 * t)),
    ("positive", "Exponential(t)", lambda t: stats.expon(0, 1 / t)),
    ("positive", "Exponential(1/t)", lambda t: stats.expon(0, t)),
    ("positive", "Gamma(3, rate=t)", lambda t: stats.gamma(3, 0, 1 / t)),
    ("positive", "Gamma(t, rate=1)", lambda t: stats.gamma(t)),
    ("positive", "Normal(0, var=t)", lambda t: stats.norm(0, t**0.5)),
    ("positive", "Normal(1, var=1/t)", lambda t: stats.norm(1, t**-0.5)),
    ("positive", "Normal(0, t)", lambda t: stats.norm(0, t)),
    ("positive", "Uniform(0, t)", lambda t: stats.uniform(0, t)),
    ("positive", "Uniform(-t, t)", lambda t: stats.uniform(-t, 2 * t)),
    ("positive", "Uniform(t, 2*t)", lambda t: stats.uniform(t, t)),
    ("positive", "Pareto(t, 1)", lambda t: stats.pareto(t)),
    ("positive", "Pareto(2, t)", lambda t: stats.pareto(2, 0, t)),
    ("positive", "Beta(t, 1)", lambda t: stats.powerlaw(t)),
    ("positive", "Weibull(2, t)", lambda t: stats.weibull_min(2, 0, t)),
    ("positive", "Laplace(0, t)", lambda t: stats.laplace(0, t)),
    ("chance", "Bernoulli(t)", lambda t: stats.bernoulli(t)),
    ("chance", "Binomial(6, t)", lambda t: stats.binom(6, t)),
    ("chance", "Binomial(4, t**2)", lambda t: stats.binom(4, t**2)),
    ("chance", "Binomial(5, R(1, 4) + t/2)", lambda t: stats.binom(5, 0.25 + t / 2)),
    ("chance", "Geometric(t)", lambda t: stats.geom(t)),
    ("chance", "NegativeBinomial(3, t)", lambda t: stats.nbinom(3, t)),
    ("count", "Binomial(t, R(1, 3))", lambda t: stats.binom(t, 1 / 3)),
    ("count", "DiscreteUniform(0, t)", lambda t: stats.randint(0, t + 1)),
    ("count", "Gamma(t + 1, rate=2)", lambda t: stats.gamma(t + 1, 0, 0.5)),
    ("count", "Poisson(t)", lambda t: stats.poisson(t)),
]
_RANGES = {
    "real": lambda t: t == t,
    "positive": lambda t: t > 0,
    "chance": lambda t: (t > 0) & (t <= 1),
    "count": lambda t: (t >= 0) & (t % 1 == 0),
}
#: Improper priors: the range, the measure, and its density.
IMPROPER = [
    ("real", "Lebesgue()", "1 + 0*x"),
    ("positive", "Lebesgue(Interval.open(0, oo))", "1 + 0*x"),
    ("positive", "Lebesgue(Interval.open(0, oo)).weight(lambda t: 1/t)", "1/x"),
    ("positive", "Lebesgue(Interval.open(0, oo)).weight(lambda t: 1/sqrt(t))", "1/sqrt(x)"),
    ("chance", "Lebesgue(Interval.open(0, 1)).weight(lambda t: 1/t)", "1/x"),
]
_COVERS = {"real": stats.cauchy(), "positive": stats.betaprime(1, 1), "chance": stats.uniform()}


def prior_on(draw, kind):
    for _ in range(200):
        draw.values.clear()
        prior = draw.measure() if draw.random() < 0.4 else draw.family(CONTINUOUS + DISCRETE[:-1])
        probes = np.arange(-9, 30, 1 / 8)
        charged = np.where(probes == 0, prior.atom(probes), prior.density(probes)) > 0
        if "Zeta" not in prior.source and _RANGES[kind](probes[charged]).all():
            return prior
    raise NoAnswer


def _improper_prior(draw, kind):
    options = [row for row in IMPROPER if row[0] == kind]
    if not options:
        raise NoAnswer
    _, source, body = draw.choice(options)
    cover = _COVERS[kind]
    return twin_of("", cover).weighted(source, lambda x: function(body)(x) / cover.pdf(x))


def log_density(law, x):
    return law.logpdf(x) if hasattr(law, "pdf") else law.logpmf(x)


def data_from(draw, law, size):
    """Source and values of data that the model could give, on a grid that floats hold exactly."""
    values = law.rvs(size, random_state=draw.randrange(10**6))
    if not np.abs(values).max() < 200:
        raise NoAnswer
    if not hasattr(law, "pdf"):
        return [draw.written(int(x), whole=True) for x in values], values
    values = (2 * np.floor(values * 32) + 1) / 64
    return [draw.written(F(x)) if size < 10 else repr(float(x)) for x in values], values


def summary_of(draw, posterior, call):
    body = draw.choice(["mean", "mean", "cdf", "variance"])
    if body == "cdf":
        end = draw.choice(ENDS)
        return f"{call}.cdf({exactly(end)})", posterior.mean(lambda t: t <= float(end))
    mean = posterior.mean()
    if body == "mean" or not np.isfinite(mean):
        return f"{call}.mean()", mean
    return f"{call}.variance()", posterior.mean(lambda t: (t - mean) ** 2)


def update(draw):
    (kind, kernel, law), size = draw.choice(KERNELS), draw.choice([1, 1, 1, 2, 3, 5, 30, 300])
    if size > 3:
        draw.without_symbols()
    improper = draw.random() < 0.2
    prior = _improper_prior(draw, kind) if improper else prior_on(draw, kind)
    likely = [t for t in (0.25, 0.5, 0.75, 1, 1.5, 2, 3) if prior.density(t) > 0.02 and _RANGES[kind](t)]
    if not likely:
        raise NoAnswer
    truth = draw.choice(likely)
    sources, data = data_from(draw, law(int(truth) if kind == "count" else truth), size)
    distinct, counts = np.unique(data, return_counts=True)
    scale = finite(log_density(law(truth), distinct) @ counts)
    posterior = prior.weighted(
        "", lambda t: np.exp(log_density(law(t[..., None]), distinct) @ counts - scale)
    )
    x, power = (sources[0], "") if size == 1 else (f"[{', '.join(sources)}]", f"**{size}")
    model = f"Model({prior.source}, lambda t: {kernel}{power})"
    label = "improper prior" if improper else "many data" if size > 5 else None
    if size > 1 and (posterior.mass == 0 or (improper and "R(1, 4)" in kernel)):
        raise NoAnswer  # a likelihood that is tiny at an end hides a divergence there from floats
    if draw.random() < 0.4 or not 0 < posterior.mass < np.inf:
        if size > 1:
            return Case(
                label or "evidence", f"{model}.log_evidence({x})", float(np.log(posterior.mass) + scale), 1e-8
            )
        return Case(
            label or "evidence", f"{model}.evidence({x})", float(posterior.mass * np.exp(scale)), 1e-8
        )
    return Case(label or "posterior", *summary_of(draw, posterior, f"{model}.posterior({x})"), 1e-7)


def null_sets(draw):
    """Whether a point lies in C₀ or C∞, at ends of supports too, and what is said of it there."""
    kind, kernel, law = draw.choice(KERNELS)
    draw.style = "exact"
    prior = _improper_prior(draw, kind) if draw.random() < 0.3 else prior_on(draw, kind)
    x = draw.choice([*INSIDE[::2], 0, 0, 1, 2, 7, -1])
    if x in (0, 1) and any(name in kernel for name in ("Gamma(t", "Beta")):
        raise NoAnswer  # the density at an end of the support is a convention
    m = prior.integral(lambda t: np.exp(log_density(law(t), float(x))))
    if m != m or 0 < m < 1e-9:
        raise NoAnswer
    model, point = f"Model({prior.source}, lambda t: {kernel})", exactly(x)
    if m == 0 and prior.integral(lambda t: log_density(law(t), float(x)) > -np.inf):
        raise NoAnswer
    question = draw.choice(["C0", "Cinf", "symbol", "posterior"])
    if question == "symbol":
        draw.values["a0"] = x
        return Case("null sets", f"{model}.evidence(a0)", m, 1e-7)
    if question == "posterior":
        return Case(
            "null sets", f"{model}.posterior({point}).mass", 1.0 if 0 < m < np.inf else bm.NullSetError
        )
    return Case("null sets", f"sp.S({point}) in {model}.{question}", m == (0 if question == "C0" else np.inf))


def censored(draw):
    kind, kernel, law = draw.choice(KERNELS)
    prior, (low, high) = prior_on(draw, kind), sorted(draw.sample(sorted(set(ENDS)), 2))
    high = draw.choice([high, None])
    posterior = prior.weighted(
        "", lambda t: law(t).sf(float(low)) - (0 if high is None else law(t).sf(float(high)))
    )
    if not posterior.mass > 1e-3:
        raise NoAnswer
    within = f"Interval.Lopen({exactly(low)}, {'oo' if high is None else exactly(high)})"
    call = f"Model({prior.source}, lambda t: {kernel}).posterior(within={within})"
    if draw.random() < 0.5:
        return Case(
            "kernel", f"(Kernel(lambda t: {kernel}) @ {prior.source})({within})", posterior.mass, 1e-8
        )
    end = draw.choice(ENDS)
    return Case("censored", f"{call}.cdf({exactly(end)})", posterior.mean(lambda t: t <= float(end)), 1e-7)


def hierarchy(draw):
    """Conditional expectations of a variable drawn from a kernel."""
    kind, kernel, law = draw.choice(KERNELS)
    prior = prior_on(draw, kind)
    space = f"joint(t={prior.source}, x=lambda t: {kernel})"
    source, x = draw.number([*INSIDE[3:], F(2), F(3)])
    posterior = prior.weighted("", lambda t: np.exp(log_density(law(t), x)))
    if not 1e-6 < posterior.mass < np.inf or (hasattr(law(1), "pdf") and x % 1 == 0):
        raise NoAnswer
    finite(prior.mean())
    if draw.random() < 0.3:
        above = prior.weighted("", lambda t: law(t).sf(x))
        if not above.mass > 1e-3:
            raise NoAnswer
        call, want = f"E(S.t, given=S.x > {source})", above.mean()
    else:
        call, want = f"E(S.t, given=S.x, at={source})", posterior.mean()
    return Case("conditional expectation", f"(lambda S: {call})({space})", want, 1e-7)


def mixed(draw):
    """Data with an atom and a density, and models that no σ-finite measure dominates."""
    prior, other = prior_on(draw, "positive"), draw.family(CONTINUOUS[:5])
    x = draw.choice([*INSIDE[3:], 0, 0])
    y, source = float(x), exactly(x)
    if draw.random() < 0.5:
        kernel, likelihood = draw.choice(
            [
                ("Dirac(0)/(1 + t) + t/(1 + t)*Exponential(t)", "t*t/(1 + t)*exp(-t*y) if y else 1/(1 + t)"),
                (
                    "Exponential(t).pushforward(lambda x: Max(x - 1, 0))",
                    "t*exp(-t*(y + 1)) if y else -np.expm1(-t)",
                ),
                ("Uniform(-1, t).pushforward(lambda x: Max(x, 0))", "(y <= t)/(1 + t)"),
            ]
        )
        posterior = prior.weighted("", lambda t: function(likelihood, "t, y")(t, y))
        if not posterior.mass > 1e-6:
            raise NoAnswer
        call = f"Model({prior.source}, lambda t: {kernel}).posterior({source})"
        return Case("mixed data", *summary_of(draw, posterior, call), 1e-7)
    # With chance 1/2 the datum is t itself, and otherwise it is noise.
    exact, noise = prior.pdf(y), other.pdf(y)
    if x == 0 or exact + noise < 1e-6:
        raise NoAnswer
    call = f"Model({prior.source}, lambda t: Dirac(t)/2 + {other.source}/2).posterior({source})({{{source}}})"
    return Case("undominated", call, float(exact / (exact + noise)), 1e-8)


QUESTIONS = [update, update, update, update, null_sets, null_sets, censored, hierarchy, mixed]
