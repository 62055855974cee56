"""Many peaks, hundreds of rows and long computations. Most answers come from a grid finer than any peak."""

import itertools

import numpy as np
from scipy import special, stats

from .judging import LIBRARY, Case
from .spelling import translated

_NODES, _WEIGHTS = special.roots_sh_legendre(12)
#: A cell whose ends lie this far below the highest, in logarithms, holds no mass that matters.
_NEGLIGIBLE = 80
_SPELLINGS = ["SymPy", "SymPy", "math", "NumPy"]


def _rule(log_weight, edges):
    """Nodes, and the logarithms of their masses, for cells that are at most a few peak widths across."""

    def at(points):
        return np.concatenate([log_weight(block[:, None]) for block in np.array_split(points, 40)])

    heights = at(edges)
    kept = np.maximum(heights[:-1], heights[1:]) > heights.max() - _NEGLIGIBLE
    starts, widths = edges[:-1][kept, None], np.diff(edges)[kept, None]
    nodes = (starts + widths * _NODES).ravel()
    return nodes, at(nodes) + np.log(widths * _WEIGHTS).ravel()


def _summary(draw, kind, model, columns, rule, marginal=""):
    """A question about the first parameter. `columns` has the source of the data ys and any covariates."""
    nodes, logs = rule
    masses = special.softmax(logs)
    ask, want = draw.choice(
        [
            (f"posterior(ys){marginal}.mean()", masses @ nodes),
            (f"posterior(ys){marginal}.integrate(lambda u: 1/(1 + u**2))", masses @ (1 / (1 + nodes**2))),
            ("log_evidence(ys)", special.logsumexp(logs)),
        ]
    )
    lines = [*(f"{name} = {source}" for name, source in columns.items()), f"f = lambda: {model}.{ask}"]
    return Case(kind, f"defined{tuple(lines)}()", float(want), 1e-7)


def _values(columns):
    names = dict(LIBRARY)
    for name, source in columns.items():
        names[name] = eval(source, names)
    return [names[name] for name in columns]


def _random(draw):
    return f"np.random.default_rng({draw.randrange(10**4)})"


def _log_normal(residuals, sd):
    return -(residuals**2).sum(axis=-1) / (2 * sd**2) - residuals.shape[-1] * np.log(sd * np.sqrt(2 * np.pi))


def _wave(draw):
    """Readings of a sine at even or uneven times, and their standard deviation."""
    rows, sd, frequency = draw.randint(200, 500), draw.choice([0.5, 0.5, 1]), round(draw.uniform(0.3, 2.9), 3)
    times = draw.choice([f"np.arange({rows})", f"{_random(draw)}.uniform(0, 300, {rows})"])
    return {"ts": times, "ys": f"2*np.sin({frequency}*ts) + {_random(draw)}.normal(0, {sd}, {rows})"}, sd


def _frequencies(ts, sd, low, high):
    """Cells of two standard deviations of the sharpest peak that a sine of height 2 can have."""
    return np.linspace(low, high, int((high - low) * np.sqrt(2 * (ts**2).sum()) / sd / 2) + 2)


def cycle(draw):
    columns, sd = _wave(draw)
    (ts, ys), spelling = _values(columns), draw.choice(_SPELLINGS)
    if draw.random() < 0.3:
        prior, phase, edges = "Uniform(0, 3)", "w*t", _frequencies(ts, sd, 0, 3)
        rule = _rule(lambda w: _log_normal(ys - 2 * np.sin(w * ts), sd) - np.log(3), edges)
    else:
        prior, phase = "Uniform(2, 100)", f"2*{'pi' if spelling == 'SymPy' else 'np.pi'}*t/w"
        edges = 2 * np.pi / _frequencies(ts, sd, 2 * np.pi / 100, np.pi)[::-1]
        rule = _rule(lambda w: _log_normal(ys - 2 * np.sin(2 * np.pi * ts / w), sd) - np.log(98), edges)
    mean = translated(f"2*sin({phase})", spelling)
    model = f"Model({prior}, lambda w: product(lambda t: Normal({mean}, {sd}), ts))"
    return _summary(draw, "many peaks", model, columns, rule)


def _of_unknown_height(shape, ys, sd):
    """The log-likelihood of ys = height·shape + noise, with a Normal(0, 3) height integrated out by hand."""
    precision = (shape**2).sum(axis=-1) / sd**2 + 1 / 9
    return _log_normal(ys, sd) + (shape @ ys / sd**2) ** 2 / (2 * precision) - np.log(9 * precision) / 2


def cycle_and_height(draw):
    columns, sd = _wave(draw)
    ts, ys = _values(columns)
    edges = _frequencies(ts, sd, 0.2, 3)
    rule = _rule(lambda w: _of_unknown_height(np.sin(w * ts), ys, sd) - np.log(2.8), edges)
    mean = translated("h*sin(w*t)", draw.choice(_SPELLINGS))
    model = f"Model(Uniform(0.2, 3)*Normal(0, 3), lambda w, h: product(lambda t: Normal({mean}, {sd}), ts))"
    return _summary(draw, "many peaks", model, columns, rule, ".marginal(0)")


def spectral_line(draw):
    rows, place, width = draw.randint(200, 400), draw.randint(50, 950), draw.choice([3, 5, 10])
    signal = f"4*np.exp(-((ts - {place})/{width})**2)"
    columns = {
        "ts": f"np.linspace(0, 1000, {rows})",
        "ys": f"{signal} + {_random(draw)}.normal(0, 0.5, {rows})",
    }
    (ts, ys), is_known = _values(columns), draw.random() < 0.6

    def log_weight(m):
        shape = np.exp(-(((ts - m) / width) ** 2))
        fit = _log_normal(ys - 4 * shape, 0.5) if is_known else _of_unknown_height(shape, ys, 0.5)
        return fit + stats.norm.logpdf(m[:, 0], 500, 200)

    mean = translated(f"{4 if is_known else 'h'}*exp(-((t - m)/{width})**2)", draw.choice(_SPELLINGS))
    head = "Normal(500, 200), lambda m" if is_known else "Normal(500, 200)*Normal(0, 3), lambda m, h"
    model = f"Model({head}: product(lambda t: Normal({mean}, 0.5), ts))"
    edges = np.unique([*np.arange(-1500, 2500, 10), *np.arange(-60, 1060, 0.25)])
    rule = _rule(log_weight, edges)
    return _summary(draw, "many peaks", model, columns, rule, "" if is_known else ".marginal(0)")


def clusters(draw):
    """Cauchy readings in groups of equal size, each of which makes a peak."""
    centres, each = draw.sample(range(-90, 91, 3), draw.randint(2, 5)), draw.randint(20, 80)
    rows, scale = len(centres) * each, draw.choice([0.2, 1])
    columns = {"ys": f"np.repeat({centres}, {each}) + {_random(draw)}.normal(0, {scale}, {rows})"}
    (ys,) = _values(columns)

    def log_weight(m):
        fit = -np.log(np.pi * scale * (1 + ((ys - m) / scale) ** 2)).sum(axis=-1)
        return fit + stats.norm.logpdf(m[:, 0], 0, 50)

    rule = _rule(log_weight, np.arange(-130, 130, scale / 6))
    return _summary(
        draw, "many peaks", f"Model(Normal(0, 50), lambda m: Cauchy(m, {scale})**{rows})", columns, rule
    )


def long_regression(draw):
    rows, slope = draw.randint(300, 1000), round(draw.uniform(-2, 2), 1)
    columns = {
        "ts": f"{_random(draw)}.normal(size={rows})",
        "ys": f"{_random(draw)}.binomial(1, special.expit({slope}*ts))",
    }
    ts, ys = _values(columns)
    rule = _rule(
        lambda b: special.log_expit((2 * ys - 1) * b * ts).sum(axis=-1) + stats.norm.logpdf(b[:, 0], 0, 3),
        np.linspace(-8, 8, 200),
    )
    chance = translated("1/(1 + exp(-b*t))", draw.choice(_SPELLINGS[1:]))
    model = f"Model(Normal(0, 3), lambda b: product(lambda t: Bernoulli({chance}), ts))"
    return _summary(draw, "long computation", model, columns, rule)


def long_chain(draw):
    """Tens of posteriors, each the prior of the next."""
    rows = draw.randint(15, 40)
    kernel, data, log_likelihood = draw.choice(
        [
            (
                "t*Poisson(1) + (1 - t)*Poisson(4)",
                f"poisson(2, {rows})",
                lambda t, ys: np.log(t * stats.poisson.pmf(ys, 1) + (1 - t) * stats.poisson.pmf(ys, 4)),
            ),
            ("StudentT(4, t, 1)", f"normal(0.5, 1, {rows})", lambda t, ys: stats.t.logpdf(ys - t, 4)),
            ("Logistic(t, 1)", f"normal(0.5, 1, {rows})", lambda t, ys: stats.logistic.logpdf(ys - t)),
        ]
    )
    data = f"{_random(draw)}.{data}"
    (ys,) = _values({"ys": data})
    nodes, logs = _rule(lambda t: log_likelihood(t, ys).sum(axis=-1), np.linspace(0, 1, 50))
    step = f"lambda belief, y: Model(belief, lambda t: {kernel}).posterior(y)"
    source = f"functools.reduce({step}, {data}, Uniform(0, 1)).mean()"
    return Case("long computation", source, float(special.softmax(logs) @ nodes), 1e-7)


def three_means(draw):
    """A mixture whose labels can be swapped. Given who drew each reading, the readings are jointly normal."""
    ys = [round(centre + draw.gauss(0, 0.5), 1) for centre in draw.sample(range(-9, 10, 3), 3) * 2]
    by_assignment = [
        stats.multivariate_normal.logpdf(ys, cov=np.eye(6) + 25 * np.equal.outer(z, z))
        for z in itertools.product(range(3), repeat=6)
    ]
    kernel = "lambda a, b, c: (Normal(a, 1)/3 + Normal(b, 1)/3 + Normal(c, 1)/3)**6"
    want = special.logsumexp(by_assignment) - 6 * np.log(3)
    return Case("many peaks", f"Model(Normal(0, 5)**3, {kernel}).log_evidence({ys})", float(want), 1e-7)


def exploding_dice(draw):
    """A die that shows its top face is thrown again and added. E min = Σ P(X > k)ⁿ, and likewise for max."""
    sides, n, extreme = draw.choice([4, 6, 10]), draw.randint(2, 3), draw.choice(["minimum", "maximum"])
    throws, last = np.divmod(np.arange(40 * sides), sides)
    above = (1 - last / sides) / float(sides) ** throws
    lines = (
        f"S = joint(T=Geometric(R({sides - 1}, {sides})), L=DiscreteUniform(1, {sides - 1}))",
        f"dice = ProbabilitySpace(({sides}*(S.T - 1) + S.L).law()**{n}).coordinates",
        f"f = lambda: E({extreme}(*dice))",
    )
    want = (above**n if extreme == "minimum" else 1 - (1 - above) ** n).sum()
    return Case("long computation", f"defined{lines}()", float(want), 1e-8)


QUESTIONS = [
    *(cycle, spectral_line, clusters, cycle, cycle_and_height, three_means),
    *(long_regression, long_chain, exploding_dice, cycle, cycle, cycle, spectral_line, clusters),
]
