"""A function means what calling it gives, however it is spelt. Plain calls give the right answers."""

import numpy as np
from scipy import stats

import bayesmeasure as bm

from .drawing import CONTINUOUS, DISCRETE, F, exactly, finite
from .judging import Case
from .spelling import FORMULAS, SPELLINGS, called, spelt, translated
from .twins import NoAnswer

#: Bounded functions. In these, a < b are multiples of 1/10.
_BOUNDED = [
    *("exp(-abs(x - {a}))", "atan(x - {a})", "erf(x*{b})", "tanh(x) + {a}", "cos(x)/(1 + x*x)"),
    *("Max({a}, Min(x, {b}))", "floor(Max(-2, Min(x, 3)))", "sqrt(Min(abs(x), 4))", "log(2 + tanh(x))"),
    *("where(x > {a}, 1, -1)", "where(x <= {b}, exp(-x*x), {a})", "where(Eq(x, 1), 5, 1/(1 + x*x))"),
    *("where(both({a} < x, x <= {b}), x*x, 0)", "where(x < {a}, 0, where(x < {b}, x, 2))"),
    *("where(abs(x - {a}) < 1, 1 - abs(x - {a}), 0)", "where(sqrt(abs(x)) >= 2, 3, sin(x))"),
]
#: Functions of a count that lean on Python's integers, strings and containers.
_OF_A_COUNT = [
    *("k if isinstance(k, int) else -1", "type(k) is int and k > {n}", "len(str(k))", "len('%s' % k)"),
    *("f'{{k:03d}}'.count('0')", "bin(k).count('1')", "k.bit_length()", "k & {n}", "k >> 1", "k // {n}"),
    *("math.gcd(k, 6*{n})", "sp.gcd(k, 6*{n})", "math.isqrt(k)", "math.comb(k, 2)", "divmod(k, {n})[1]"),
    *("{{{n}: 10, 17: -4}}.get(k, 1)", "k in {{1, {n}, 19}}", "k in range(0, 40, {n})", "[3, 1, 4][k % 3]"),
    *("sum(range(k))", "len([j for j in range(1, k) if k % j == 0])", "len({{k, {n}, k*k}})", "not k"),
    *("k or {n}", "round(k/2)", "int(-k/{n})", "sp.isprime(k)", "np.flatnonzero([k - {n}]).size"),
    *("sp.sqrt(k) == 2", "sp.floor(sp.S(k)/2) != {n}", "(k > {n}) + (k > 1)", "(k > {n}) is True"),
    *("sorted([k, {n}, 4])[1]", "np.clip(k, 1, {n})", "hash(k) % 3", "np.isclose(k, {n})", "pow(2, k, 7)"),
]
_COUNTS = [row for row in DISCRETE if row[0].startswith(("Bin", "P", "G", "N", "BetaB"))]
_LIGHT_TAILS = [row for row in CONTINUOUS if row[0].startswith(("N", "U", "E", "G", "B", "La", "Logi"))]


def _bounded(draw):
    a, b = sorted(draw.sample(range(-10, 26), 2))
    return draw.choice(_BOUNDED).format(a=f"R({a}, 10)", b=f"R({b}, 10)")


def _spelling(draw, formula):
    """A spelling, its source, and its plain calls. SymPy's are too slow to integrate, so `math` stands in."""
    spelling = draw.choice(SPELLINGS)
    source = spelt(formula, spelling)
    return spelling, source, called(spelt(formula, "math") if spelling == "SymPy" else source)


def _mean_of(draw, mu, f):
    """One of the ways to ask for ∫ f dμ."""
    ways = ["{}.integrate({})", "{}.integrate({})", "{}.pushforward({}).mean()", "E(joint(X={}).X.map({}))"]
    return draw.choice(ways).format(mu, f)


def integrand(draw):
    draw.without_symbols()
    mu = draw.family(draw.choice([_LIGHT_TAILS, _LIGHT_TAILS, _COUNTS]))
    _, source, f = _spelling(draw, _bounded(draw))
    return Case("spelling", _mean_of(draw, mu.source, source), mu.integral(f), 1e-8)


def weight(draw):
    draw.without_symbols()
    mu, (_, source, f) = draw.family(_LIGHT_TAILS), _spelling(draw, f"({_bounded(draw)})**2")
    end, nu = draw.choice([0.5, 1, 2]), mu.weighted("", f)
    if nu.mass < 1e-3:
        raise NoAnswer
    return Case(
        "spelling", f"{mu.source}.weight({source}).normalize().cdf({end})", nu.cdf(end) / nu.mass, 1e-8
    )


def kernel(draw):
    draw.without_symbols()
    prior, chance = draw.family(_LIGHT_TAILS), f"1/(2 + ({_bounded(draw)})**2)"
    spelling, heads = draw.choice(SPELLINGS), draw.randint(0, 4)
    p = called(spelt(chance, "math"))
    posterior = prior.weighted("", lambda t: stats.binom.pmf(heads, 4, p(t)))
    model = f"Model({prior.source}, {spelt(f'Binomial(4, {chance})', spelling)})"
    if draw.random() < 0.5:
        return Case("spelling", f"{model}.evidence({heads})", posterior.mass, 1e-8)
    return Case("spelling", f"{model}.posterior({heads}).mean()", posterior.mean(), 1e-7)


def python_on_counts(draw):
    draw.without_symbols()
    mu, source = draw.family(_COUNTS), "lambda k: " + draw.choice(_OF_A_COUNT).format(n=draw.randint(2, 9))
    points, masses = (column[:160] for column in mu.parts[0].law)
    if masses.sum() < 1 - 1e-14:
        raise NoAnswer
    return Case(
        "plain Python", _mean_of(draw, mu.source, source), float(masses @ called(source, int)(points))
    )


def points_as_written(draw):
    """A kernel that tells True from 1, and a label from a number."""
    first, second, test = draw.choice(
        [
            ("True", "False", "t is True"),
            ("False", "True", "t is False"),
            ("True", "2", "isinstance(t, bool)"),
            ("3", "2.5", "isinstance(t, int)"),
            ("0.5", "2", "isinstance(t, float)"),
            ("'1'", "1", "isinstance(t, str)"),
            ("None", "0", "t is None"),
            ("True", "False", "str(t) == 'True'"),
        ]
    )
    share, p, q = (F(k, 10) for k in draw.sample(range(1, 10), 3))
    prior = f"Finite({{{first}: {exactly(share)}, {second}: {exactly(1 - share)}}})"
    model = f"Model({prior}, lambda t: Bernoulli({exactly(p)} if {test} else {exactly(q)}))"
    want = share * p / (share * p + (1 - share) * q)
    return Case("plain Python", f"{model}.posterior(1)({{{first}}})", float(want))


def unsteady(draw):
    """A function that draws random numbers is refused, and one whose setting changes keeps its meaning."""
    law, spelling = draw.choice(["Normal(0, 1)", "Poisson(2)", "Binomial(5, 0.5)"]), draw.choice(FORMULAS)
    if draw.random() < 0.4:
        noise = draw.choice(["rng.normal()", "rng.random()", "rng.integers(10**6)"])
        ask = f"{law}.integrate(lambda x: {translated('cos(x)', spelling)} + {noise})"
        return Case("plain Python", f"(lambda rng: {ask})(np.random.default_rng(1))", bm.MeasureError)
    before, setting, change = draw.choice(
        [
            ("s = 1", "s", "s = 3"),
            ("d = {0: 1}", "d[0]", "d[0] = 3"),
            ("v = np.ones(2)", "v.mean()", "v *= 3"),
        ]
    )
    x = draw.choice(["x", "sealed(x)"]) if spelling != "SymPy" else "x"
    lines = [
        before,
        f"def helper(x): return {translated(f'exp(-{setting}*{x}**2)', spelling)}",
        draw.choice(
            [
                f"mu = {law}.weight(lambda x: helper(x)); f = lambda: mu.mass",
                f"model = Model({law}, lambda x: Bernoulli(helper(x))); f = lambda: model.evidence(1)",
                f"Y = joint(X={law}).X.map(lambda x: helper(x)); f = lambda: E(Y)",
            ]
        ),
        change,
    ]
    twin = {"N": stats.norm(), "P": stats.poisson(2), "B": stats.binom(5, 0.5)}[law[0]]
    return Case("plain Python", f"defined{tuple(lines)}()", twin.expect(lambda x: np.exp(-1.0 * x * x)), 1e-7)


def threshold(draw):
    """A proportion k/n against a decimal that it reaches exactly."""
    n, relation = draw.choice([10, 10, 20, 50, 100, 1000]), draw.choice(["<", "<=", "==", "!=", ">=", ">"])
    p, level = draw.choice([0.3, 0.5, 0.6]), draw.randint(1, 9) / 10
    if n > 20:
        level = (round(n * p) + draw.randint(-4, 4)) / n
    source, law = draw.choice(
        [
            (f"Binomial({n}, {p})", stats.binom(n, p)),
            (f"Binomial({n}, R({round(10 * p)}, 10))", stats.binom(n, p)),
            (f"Poisson({round(n * p)})", stats.poisson(round(n * p))),
            (f"DiscreteUniform(0, {n})", stats.randint(0, n + 1)),
        ]
    )
    test, counts = f"k/{n} {relation} {level}", np.arange(3 * n + 40)
    ways = [
        f"{source}(lambda k: {test})",
        f"{source}.integrate(lambda k: 1 if {test} else 0)",
        f"(lambda k: P({test}))(joint(K={source}).K)",
        f"{source}.pushforward(lambda k: k/{n})(lambda u: u {relation} {level})",
    ]
    if relation == "<=":
        ways += [f"{source}.pushforward(lambda k: k/{n}).cdf({level})"] * 2
    return Case(
        "decimal", draw.choice(ways), float(law.pmf(counts) @ called(f"lambda k: {test}", int)(counts))
    )


def rounded_reading(draw):
    places, relation = draw.choice([1, 1, 2]), draw.choice(["<", "<=", "==", ">="])
    level, half = draw.randint(-12, 12) / 10**places, 0.5 / 10**places
    below, upto = stats.norm.cdf([level - half, level + half])
    want = {"<": below, "<=": upto, "==": upto - below, ">=": 1 - below}[relation]
    rounding = draw.choice(["round", "np.round"]) + f"(x, {places})"
    ways = [
        f"Normal(0, 1)(lambda x: {rounding} {relation} {level})",
        f"P(joint(X=Normal(0, 1)).X.map(lambda x: {rounding}) {relation} {level})",
    ]
    return Case("decimal", draw.choice(ways), float(want), 1e-7)


def many_integers(draw):
    """A black box on the integers is not smooth, however many there are."""
    top, m = draw.choice([3000, 20_000, 150_000]), draw.choice([7, 64, 360, 1000])
    body = draw.choice(
        [
            *("sp.isprime(k)", f"str(k)[-1] == '{m % 10}'", f"math.gcd(k, {m}) == {m}", "bin(k).count('1')"),
            *(f"{{{draw.randrange(top)}: {top}}}.get(k, -1)", "math.isqrt(k)**2 == k", "'77' in str(k)"),
            f"sealed(k) % {m} == 3",
        ]
    )
    rate = F(40, top)
    source, law = draw.choice(
        [
            (f"DiscreteUniform(1, {top})", stats.randint(1, top + 1)),
            (f"Geometric({exactly(rate)})", stats.geom(float(rate))),
            (f"Binomial({top}, R(1, 2))", stats.binom(top, 0.5)),
        ]
    )
    counts = np.arange(top + 1)
    want = law.pmf(counts) @ called(f"lambda k: {body}", int)(counts)
    return Case("black box", f"{source}.integrate(lambda k: {body})", float(want), 1e-8)


def narrow_feature(draw):
    """A window that holds 10⁻⁵ of the mass or more. In a formula it may be far narrower."""
    spelling = draw.choice([*FORMULAS, "black box", "black box", "black box"])
    source, law = draw.choice(
        [
            ("Normal(0, 100)", stats.norm(0, 100)),
            ("Uniform(0, 1)", stats.uniform()),
            ("Exponential(0.5)", stats.expon(0, 2)),
            ("Cauchy(0, 1)", stats.cauchy()),
        ]
    )
    mass = 10 ** -draw.uniform(3, 4.9 if spelling == "black box" else 7)
    place = float(f"{law.ppf(draw.uniform(0.02, 0.98)):.4g}")
    half = float(f"{mass / law.pdf(place) / 2:.2g}")
    f = spelt(f"where(abs(x - {place}) < {half}, 1001, 1)", spelling)
    want = 1 + 1000 * (law.cdf(place + half) - law.cdf(place - half))
    return Case(
        "black box" if spelling == "black box" else "spelling", f"{source}.integrate({f})", finite(want)
    )


def narrow_feature_in_the_plane(draw):
    """A disc or a strip that holds 10⁻⁴ of the square or more."""
    spelling, area = draw.choice([*FORMULAS, "black box", "black box"]), 10 ** -draw.uniform(2, 3.9)
    a, b = (round(draw.uniform(0.1, 0.9), 3) for _ in range(2))
    size = float(f"{area / 2:.2g}")
    inside, want = draw.choice(
        [
            (f"(x - {a})**2 + (y - {b})**2 < {size}", np.pi * size),
            (f"abs(x - y) < {size}", 1 - (1 - size) ** 2),
        ]
    )
    f = spelt(f"where({inside}, 1, 0)", spelling, "x, y")
    kind = "black box" if spelling == "black box" else "spelling"
    return Case(kind, f"(Uniform(0, 1)**2).integrate({f})", want, 1e-7)


QUESTIONS = [
    *(integrand, integrand, integrand, weight, kernel, python_on_counts, python_on_counts, points_as_written),
    *(unsteady, threshold, threshold, rounded_reading, many_integers, narrow_feature),
    narrow_feature_in_the_plane,
]
