"""Questions about two measures: comparisons, products, maps of two variables, kernels and conditioning."""

import numpy as np
from scipy import stats

import bayesmeasure as bm

from .drawing import CHANCE, CONTINUOUS, DISCRETE, ENDS, INSIDE, POSITIVE, REAL, exactly, finite, function
from .judging import LIBRARY, Case
from .twins import NoAnswer, Twin

#: z = f(x, y), and the values of y at which it is z.
MAPS = [
    ("x + y", "[z - x]"),
    ("x - y", "[x - z]"),
    ("2*x + y", "[z - 2*x]"),
    ("x*y", "[z/x]"),
    ("y/x", "[z*x]"),
    ("x/(x + y)", "[x/z - x]"),
    ("abs(x - y)", "[x - z + 0*sqrt(z), x + z + 0*sqrt(z)]"),
    ("x**2 + y", "[z - x**2]"),
    ("x**2 + y**2", "[sqrt(z - x**2), -sqrt(z - x**2)]"),
]
ON_ATOMS = ["x + y", "x - y", "x*y", "Max(x, y)", "Min(x, y)", "abs(x - y)", "2*x + 3*y", "(x + y) % 3"]
_PROBES = np.arange(-5, 9, 1 / 8) + 1 / 32


def _charged(mu):
    """Which of some points are atoms, and which of some short intervals have a density."""
    positive = np.zeros(len(_PROBES), dtype=bool)
    for part in mu.parts:
        if not part.is_atomic:
            positive |= (part.law.logpdf(_PROBES) > -np.inf) & (part.weight(_PROBES) > 0)
    return np.concatenate([mu.atom(np.arange(-5, 25, 0.25)) > 0, positive])


def _pair(draw):
    draw.without_symbols()
    mu, nu = draw.measure(), draw.measure()
    if draw.random() < 0.5:
        table = draw.choice([CONTINUOUS, DISCRETE[:-1]])
        mu, nu = draw.family(table), draw.family(table)
    if "x*(x" in mu.source + nu.source or "x**2 <" in mu.source + nu.source:
        raise NoAnswer  # these sets may end between the probes
    return mu, nu


def comparison(draw):
    mu, nu = _pair(draw)
    a, b = _charged(mu), _charged(nu)
    if draw.random() < 0.4:
        return Case("comparison", f"{mu.source}.is_singular({nu.source})", not (a & b).any())
    if not (a & ~b).any():
        return Case("comparison", f"{mu.source} << {nu.source}", True)

    def shows(verdict, _):
        members = verdict.witness
        inside = np.array([_holds(members, x) for x in (*np.arange(-5, 25, 0.25), *_PROBES)])
        far = mu.density(np.arange(9.0, 99)).any()  # where the probes end
        return verdict.status == "refuted" and ((inside & a).any() or far) and not (inside & b).any()

    return Case("comparison", f"{mu.source} << {nu.source}", shows)


def _holds(members, x):
    return bool(LIBRARY["R"](float(x)) in members)


def equality(draw):
    """Two routes to one law, which are equal exactly when the last parameter is the right one."""
    draw.without_symbols()
    a, b, p = draw.choice(POSITIVE), draw.choice(POSITIVE), draw.choice(CHANCE)
    A, B, P, add = exactly(a), exactly(b), exactly(p), ".pushforward(lambda x, y: x + y)"
    built, template, right = draw.choice(
        [
            (f"(Poisson({A})*Poisson({B})){add}", "Poisson({})", a + b),
            (f"(Gamma({A}, rate=2)*Gamma({B}, rate=2)){add}", "Gamma({}, rate=2)", a + b),
            (f"(Normal(0, {A})*Normal(1, {B})){add}", "Normal(1, var={})", a * a + b * b),
            (f"(Cauchy(0, {A})*Cauchy(1, {B})){add}", "Cauchy(1, {})", a + b),
            (f"(Binomial(2, {P})*Binomial(3, {P})){add}", "Binomial(5, {})", p),
            (f"(Exponential({A})*Exponential({B})).pushforward(Min)", "Exponential({})", a + b),
            (f"(Kernel(lambda n: Binomial(n, {P})) @ Poisson({A}))", "Poisson({})", a * p),
            (f"(Kernel(Poisson) @ Gamma({A}, rate={B}))", f"NegativeBinomial({A}, {{}})", b / (1 + b)),
            (f"Uniform(0, 1).pushforward(lambda x: -log(x)/{A})", "Exponential({})", a),
            (f"Beta({A}, {B}).pushforward(lambda x: 1 - x)", f"Beta({B}, {{}})", a),
            (f"Gamma({A}, rate={B}).pushforward(lambda x: 1/x)", f"InverseGamma({A}, {{}})", b),
            (f"Exponential({A}).pushforward(lambda x: {B}*exp(x))", f"Pareto({A}, {{}})", b),
            (f"Normal(0, {A}).pushforward(lambda x: x**2)", "Gamma(R(1, 2), scale={})", 2 * a * a),
            (f"Geometric({P}).given(lambda x: x > 2).pushforward(lambda x: x - 2)", "Geometric({})", p),
            (
                f"(Gamma({A}, rate=1)*Gamma({B}, rate=1)).pushforward(lambda x, y: x/(x + y))",
                f"Beta({A}, {{}})",
                b,
            ),
            (f"(Exponential({A})**2).pushforward(lambda x, y: x - y)", "Laplace(0, {})", 1 / a),
        ]
    )
    same = draw.random() < 0.5
    other = template.format(exactly(right if same else right * 999 / 1000))
    return Case("comparison", f"{built}.equals({other})", same)


def derivative(draw):
    mu, nu = _pair(draw)
    call = f"radon_nikodym({mu.source}, {nu.source})"
    if (_charged(mu) & ~_charged(nu)).any():
        return Case("Radon–Nikodym", call, bm.NotDominatedError)
    source, x = draw.number(INSIDE + [end for end in ENDS if nu.atom(end)] * 3)
    above, below = (mu.atom(x), nu.atom(x)) if nu.atom(x) else (mu.pdf(x), nu.pdf(x))
    if below < 1e-200:
        raise NoAnswer
    return Case("Radon–Nikodym", f"{call}({source})", float(above / below))


def _by_kind(mu, f):
    """∫ f(density of μ, function giving another's density of the same kind) dμ."""
    return sum(part.integral(f(Twin.atom if part.is_atomic else Twin.pdf)) for part in mu.parts)


def divergence(draw):
    mu, nu = _pair(draw)
    if "Zeta" in mu.source + nu.source:
        raise NoAnswer
    if draw.random() < 0.5:
        want = _by_kind(mu, lambda of: lambda x: np.fmax(1 - of(nu, x) / of(mu, x), 0))
        return Case("divergence", f"total_variation({mu.source}, {nu.source})", float(want), 1e-7)
    want = np.inf
    if not (_charged(mu) & ~_charged(nu)).any():
        want = finite(_by_kind(mu, lambda of: lambda x: np.log(of(mu, x)) - np.log(of(nu, x))))
    return Case("divergence", f"kl_divergence({mu.source}, {nu.source})", float(want), 1e-7)


def _on_level(law, roots, z, g):
    """x ↦ Σ g(x, y) · density(y) · |dy/dz| over the y at which the map is z."""

    def total(x):
        steps = zip(roots(x, z), roots(x + 0j, z + 1e-30j), strict=True)
        terms = [g(x, y) * law.pdf(y) * np.abs(moved.imag) * 1e30 for y, moved in steps]
        return sum(np.where(np.isnan(term), 0, term) for term in terms)

    return total


def _chance_below(law, f, roots, z):
    """x ↦ P(f(x, Y) ≤ z), from the stretches of y between the roots and the pole."""

    def chance(x):
        inner = np.nan_to_num([*roots(x, z), -x], nan=0.0, posinf=0.0, neginf=0.0)
        cuts = np.sort([*inner, np.full_like(x, -np.inf), np.full_like(x, np.inf)], axis=0)
        middles = (cuts[:-1] + cuts[1:]) / 2
        middles[0], middles[-1] = cuts[1] - 1 - abs(cuts[1]), cuts[-2] + 1 + abs(cuts[-2])
        return (np.diff(law.cdf(cuts), axis=0) * (f(x, middles) <= z)).sum(axis=0)

    return chance


def two_variables(draw):
    first, second = draw.family(CONTINUOUS[:10] * 2 + DISCRETE[:5]), draw.family(CONTINUOUS[:10])
    (body, solutions), law = draw.choice(MAPS), second.parts[0].law
    f, roots = function(body, "x, y"), function(solutions, "x, z")
    if first.atom(0) and ("/" in body or body == "x*y"):
        raise NoAnswer
    both, (source, z) = f"({first.source}*{second.source})", draw.number(INSIDE)
    question = draw.choice(["set", "cdf", "density", "density", "fibre", "given"])
    if question in ("set", "cdf"):
        call = f"(lambda x, y: {body} <= {source})"
        call = call if question == "set" else f".pushforward(lambda x, y: {body}).cdf({source})"
        return Case("two variables", both + call, first.integral(_chance_below(law, f, roots, z)), 1e-8)
    height = finite(first.integral(_on_level(law, roots, z, lambda x, y: 1)))
    if question == "density":
        return Case(
            "two variables", f"{both}.pushforward(lambda x, y: {body}).density({source})", height, 1e-7
        )
    if height < 1e-6:
        raise NoAnswer
    want = finite(first.integral(_on_level(law, roots, z, lambda x, y: x))) / height
    if question == "fibre":
        call = f"{both}.disintegrate(lambda x, y: {body})({source}).marginal(0).mean()"
        return Case("disintegration", call, want, 1e-7)
    finite(first.mean())
    call = f"(lambda x, y: E(x, given={body}, at={source}))(*ProbabilitySpace({both}).coordinates)"
    return Case("conditional expectation", call, want, 1e-7)


def two_counts(draw):
    first, second = (
        draw.family(DISCRETE[:-1]),
        draw.choice([draw.finite, lambda: draw.family(DISCRETE[:-1])])(),
    )
    (xs, ps), (ys, qs), body = first.parts[0].law, second.parts[0].law, draw.choice(ON_ATOMS)
    values, masses, z = function(body, "x, y")(xs[:, None], ys), np.outer(ps, qs), draw.randint(-1, 4)
    both, mass = f"({first.source}*{second.source})", masses[values == z].sum()
    law = f"{both}.pushforward(lambda x, y: {body})"
    options = [
        ("two variables", f"{law}.density({z})", mass),
        ("two variables", f"{law}.cdf({z})", masses[values <= z].sum()),
        ("two variables", f"{law}.mean()", (masses * values).sum()),
    ]
    if mass > 0:
        given = body.replace("Max", "maximum").replace("Min", "minimum")
        call = f"(lambda x, y: E(x, given={given}, at={z}))(*ProbabilitySpace({both}).coordinates)"
        options += [("conditional expectation", call, (masses * xs[:, None])[values == z].sum() / mass)] * 2
    kind, call, want = draw.choice(options)
    return Case(kind, call, float(want))


def extremes(draw):
    first, second, (source, z) = draw.simple(), draw.simple(), draw.number(ENDS)
    a, b = first.cdf(z), second.cdf(z)
    name, want = draw.choice([("Max", a * b), ("Min", a + b - a * b)])
    call = f"({first.source}*{second.source}).pushforward(lambda x, y: {name}(x, y)).cdf({source})"
    return Case("two variables", call, want)


def vectors(draw):
    """The families on tuples."""
    (a, u), (b, v), (c, w) = (draw.number(POSITIVE) for _ in range(3))
    (m, mean), (z, level), r = draw.number(REAL), draw.number(INSIDE), draw.choice([-0.25, 0, 0.25])
    normal = f"MultivariateNormal([{m}, 1], [[{a}, {exactly(r)}], [{exactly(r)}, {b}]])"
    dirichlet, k = f"Dirichlet([{a}, {b}, {c}])", draw.randint(0, 4)
    counts = "Multinomial(5, [R(1, 2), R(1, 3), R(1, 6)])"
    call, want = draw.choice(
        [
            (
                f"{normal}.density(({z}, 2))",
                stats.multivariate_normal([mean, 1], [[u, r], [r, v]]).pdf([level, 2]),
            ),
            (f"{normal}(lambda x, y: x - y < {z})", stats.norm(mean - 1, (u + v - 2 * r) ** 0.5).cdf(level)),
            (f"{normal}.disintegrate(lambda x, y: y)({z}).mean()[0]", mean + r / v * (level - 1)),
            (f"{normal}.integrate(lambda x, y: x*y)", mean + r),
            (f"{dirichlet}.marginal(2).cdf({z})", stats.beta(w, u + v).cdf(level)),
            (f"{dirichlet}(lambda x, y, z: x < y)", stats.beta(u, v).cdf(0.5)),
            (f"{dirichlet}.covariance()[0, 2]", stats.dirichlet([u, v, w]).cov()[0, 2]),
            (
                f"{dirichlet}.density((R(1, 4), R(1, 8), R(5, 8)))",
                stats.dirichlet([u, v, w]).pdf([0.25, 0.125, 0.625]),
            ),
            (f"{counts}(lambda x, y, z: x + z <= {k})", stats.binom(5, 2 / 3).cdf(k)),
            (f"{counts}.disintegrate(lambda x, y, z: z)({k}).mean()[0]", (5 - k) * 0.6),
        ]
    )
    return Case("two variables", call, float(want))


QUESTIONS = [
    comparison,
    equality,
    derivative,
    divergence,
    two_variables,
    two_variables,
    two_counts,
    extremes,
    vectors,
]
