"""Questions about one measure on the line, and about its images."""

import numpy as np
from scipy import special

from .drawing import CONTINUOUS, DISCRETE, ENDS, INSIDE, POSITIVE, F, exactly, finite, function
from .judging import Case
from .twins import NoAnswer, preimages

INTEGRANDS = [
    *("x", "x**2", "x**3", "abs(x)", "(x - 1)**2", "x*(x - 1)", "sqrt(abs(x))", "Max(x - 1, 0)", "Min(x, 2)"),
    *("exp(-x**2)", "exp(-abs(x))", "1/(1 + x**2)", "log(1 + x**2)", "atan(x)", "sign(x - 1)", "cos(x)"),
    *(
        "x*indicator(x >= 2)",
        "exp(-x)",
        "exp(x/4)",
        "x*sin(x)",
        "1/(1 + exp(-x))",
        "abs(x - 1)**3",
        "tanh(x)",
    ),
    *("floor(x)", "1/x", "log(abs(x))", "1/sqrt(abs(x))", "2**(-x)", "x/(1 + abs(x))"),
]
OPAQUE = [
    ("math.atan(x)", "atan(x)"),
    ("np.exp(-x*x)", "exp(-x*x)"),
    ("1 if x > 1 else 0", "1.0*(x > 1)"),
    ("max(0, min(x, 2))", "Max(0, Min(x, 2))"),
    ("2 if x == 1 else x*x/(1 + x*x)", "np.where(x == 1, 2, x*x/(1 + x*x))"),
    ("math.exp(-abs(x - 1))", "exp(-abs(x - 1))"),
]
MAPS = [
    *("2*x + 1", "1 - x", "-x/2", "x**2", "(x - 1)**2", "x**3", "abs(x)", "abs(x - 1)", "exp(x)", "exp(-x)"),
    *("Max(x, 0)", "Min(x, 1)", "Max(0, Min(x, 2))", "floor(x)", "x*(1 - x)", "1/(1 + x**2)", "atan(x)"),
    *(
        "sqrt(abs(x))",
        "log(1 + x**2)",
        "x/(1 + abs(x))",
        "sign(x)",
        "x*indicator(x > 1)",
        "x + abs(x)",
        "1/x",
    ),
    *("x**3 - x", "1/(1 + exp(-x))", "x + 1/x", "log(abs(x))", "x % 2", "floor(2*x)/2", "x*abs(x)"),
]
LEVELS = [F(1, 100), F(1, 4), F(1, 2), F(1, 2), F(7, 10), F(39, 40)]


def probability(draw):
    mu, (source, holds) = draw.measure(), draw.set()
    return Case("probability", f"{mu.source}({source})", mu.integral(holds))


def integral(draw):
    mu, body = draw.measure(), draw.choice(INTEGRANDS)
    f = function(body)
    if draw.random() < 0.15:
        draw.without_symbols()
        mu, (body, twin) = draw.measure(), draw.choice(OPAQUE)
        f = function(twin)
    if draw.random() < 0.3:
        source, holds = draw.set()
        want = mu.weighted("", holds).integral(f)
        return Case("integral", f"{mu.source}.integrate(lambda x: {body}, over={source})", want)
    return Case("integral", f"{mu.source}.integrate(lambda x: {body})", mu.integral(f))


def improper_integral(draw):
    """Integrals against Lebesgue and counting measure, on both sides of where they stop converging."""
    exponents = [F(k, 2) for k in range(-4, 7)]
    (p, a), (q, b), (r, c) = draw.number(exponents), draw.number(exponents), draw.number(POSITIVE)
    half, unit = "Lebesgue(Interval(0, oo))", "Lebesgue(Interval(0, 1))"
    base, body, converges, value = draw.choice(
        [
            (half, f"x**({p} - 1)*exp(-{r}*x)", a > 0, special.gamma(a) / c**a),
            (half, f"x**({p} - 1)*exp(-{r}/x)", a < 0, special.gamma(-a) * c**a),
            (half, f"x**({p} - 1)*exp(-{r}*x**2)", a > 0, special.gamma(a / 2) / c ** (a / 2) / 2),
            (half, f"x**({p} - 1)/({r} + x)**({q})", 0 < a < b, special.beta(a, b - a) * c ** (a - b)),
            (unit, f"x**({p} - 1)*(1 - x)**({q} - 1)", min(a, b) > 0, special.beta(a, b)),
            (
                unit,
                f"x**({p} - 1)*(-log(x))**({q} - 1)",
                min(a, b) > 0,
                special.gamma(b) / np.float64(a) ** b,
            ),
            ("Lebesgue()", f"({r} + x**2)**(-{p})", a > 0.5, special.beta(0.5, a - 0.5) * c ** (0.5 - a)),
            (
                "Lebesgue()",
                f"exp(-{p}*x**2 + {q}*x)",
                a > 0,
                np.sqrt(np.pi / np.float64(a)) * np.exp(b * b / np.float64(4 * a)),
            ),
            ("Counting(sp.Naturals)", f"x**(-{p})", a > 1, special.zeta(a)),
            ("Counting(sp.Naturals)", f"x*({r})**(-x)", c > 1, c / np.float64(c - 1) ** 2),
        ]
    )
    return Case("integral", f"{base}.integrate(lambda x: {body})", float(value) if converges else np.inf)


def moment(draw):
    mu, k = draw.measure(), draw.choice([1, 1, 2, 3, 4, None, None])
    if k is not None:
        return Case("moment", f"{mu.source}.moment({k})", mu.integral(lambda x: x**k))
    mean = mu.mean()
    want = mu.integral(lambda x: (x - mean) ** 2) if np.isfinite(mean) else abs(mean)
    return Case("moment", f"{mu.source}.variance()", want)


def _points(draw, choices, answer):
    """One point or an array of them, with the answers there."""
    if draw.style != "symbol" and draw.random() < 0.3:
        points = [float(x) for x in draw.sample(choices, 6)]
        return f"np.array({points})", [float(answer(x)) for x in points]
    source, x = draw.number(choices)
    return source, float(answer(x))


def cdf(draw):
    mu = draw.measure()
    x, want = _points(draw, ENDS + INSIDE, mu.cdf)
    return Case("cdf", f"{mu.source}.cdf({x})", want)


def density(draw):
    mu = draw.measure()
    x, want = _points(draw, INSIDE + [end for end in ENDS if mu.atom(end) or not mu.pdf(end)], mu.density)
    if np.isinf(want).any() or any(
        mu.pdf(end + side) and not mu.density(end) for end in map(float, ENDS) for side in (-1e-9, 1e-9)
    ):
        x, want = _points(draw, INSIDE, mu.density)  # at the end of a support the density is a convention
    if draw.random() < 0.3:
        laws, places = [part.law for part in mu.parts if not part.is_atomic], np.array(INSIDE, dtype=float)
        if any(((law.logpdf(places) > -np.inf) & (law.pdf(places) < 1e-290)).any() for law in laws):
            raise NoAnswer  # the twin's density underflows
        return Case("density", f"{mu.source}.log_density({x})", np.log(want).tolist())
    return Case("density", f"{mu.source}.density({x})", want)


def _is_quantile(F, q, x, error):
    step = error + 1e-9 * abs(x) + 1e-12
    return F(x - step) < q + 1e-10 and F(x + step) > q - 1e-10 and F(x - 1e-3 * (1 + abs(x))) < q - 1e-14


def quantile(draw):
    mu = draw.measure()
    if draw.style != "symbol" and draw.random() < 0.25:
        levels = [0.013, 0.21, 0.47, 0.66, 0.83, 0.991]
        return Case(
            "quantile",
            f"{mu.source}.quantile(np.array({levels}))",
            lambda got, _: all(_is_quantile(mu.cdf, q, x, 1e-8) for q, x in zip(levels, got, strict=True)),
        )
    source, q = draw.number(LEVELS)
    if draw.style == "float" and any(abs(mu.cdf(x) - q) < 1e-12 for x in np.arange(-3, 9, 0.5)):
        raise NoAnswer  # rounding decides the side of a tie
    return Case(
        "quantile",
        f"{mu.source}.quantile({source})",
        lambda got, number: _is_quantile(mu.cdf, q, number(got), getattr(got, "error", 0)),
    )


def lattice(draw):
    """Images of counts, asked at arrays of floats that lie exactly on their atoms."""
    draw.without_symbols()
    mu, body = (
        draw.family(DISCRETE[:-1]),
        draw.choice(["x**3", "2**x", "x**2 - 4*x", "3*x + 1", "x*(x + 1)/2"]),
    )
    f, name = function(body), draw.choice(["density", "cdf"])
    points = [float(f(k)) + step for k in range(6) for step in (0, 0.5)]
    want = [mu.integral(lambda x, y=y: f(x) <= y if name == "cdf" else f(x) == y) for y in points]
    return Case("image", f"{mu.source}.pushforward(lambda x: {body}).{name}(np.array({points}))", want)


def mode(draw):
    draw.without_symbols()
    mu = draw.measure()
    if len({part.is_atomic for part in mu.parts}) > 1:
        raise NoAnswer
    height = mu.density(
        np.arange(-20, 60, 0.25 if mu.parts[0].is_atomic else 1 / 512) + 1e-7 * (not mu.parts[0].is_atomic)
    ).max()

    def is_highest(got, number):
        x = number(got)
        return np.nanmax(mu.density(x + np.array([-1e-12, 0, 1e-12]))) >= height * (1 - 1e-6)

    return Case("mode", f"{mu.source}.mode()", is_highest)


def sample(draw):
    draw.without_symbols()
    mu, body = draw.measure(), draw.choice(["x", "x", *MAPS[:12]])
    f, ends = function(body), [float(x) for x in draw.sample(ENDS, 3)]
    wants = [mu.integral(lambda x, end=end: f(x) <= end) for end in ends]

    def fits(got, _):  # by Hoeffding's inequality, a right sample fails with probability below 1e-8
        return all(abs((got <= end).mean() - want) < 0.05 for end, want in zip(ends, wants, strict=True))

    image = "" if body == "x" else f".pushforward(lambda x: {body})"
    return Case("sample", f"{mu.source}{image}.sample(4000, rng={draw.randrange(99)})", fits)


def image(draw):
    mu, body = draw.measure(), draw.choice(MAPS)
    f, law = function(body), f"{mu.source}.pushforward(lambda x: {body})"
    if mu.atom(0) and not np.isfinite(f(np.float64(0))):
        raise NoAnswer
    question = draw.choice(["cdf", "density", "density", "mean", "atom"])
    if question == "mean":
        return Case("image", f"{law}.mean()", mu.integral(f))
    if question == "atom":
        y = draw.choice([0, 1, 2])
        mass = mu.integral(lambda x: f(x) == y)
        if 0 < mass < 1e-3 or "exp" in body or "(1 +" in body:
            raise NoAnswer  # floats round to y
        return Case("image", f"{law}({{{y}}})", mass)
    source, y = draw.number(INSIDE)
    if question == "cdf":
        return Case("image", f"{law}.cdf({source})", mu.integral(lambda x: f(x) <= y))
    if "%" in body or mu.integral(lambda x: f(x) == y) > 1e-9:
        raise NoAnswer
    want = float(sum(mu.pdf(x) / slope for x, slope in preimages(f, y)))
    return Case("image", f"{law}.density({source})", want, 1e-6)


def disintegration(draw):
    """The law of x given f(x): on an atom of the image, or spread over the preimages."""
    mu, body = draw.measure(), draw.choice([body for body in MAPS if "%" not in body])
    f, y = function(body), draw.choice([*INSIDE, 0, 1, 1, 2])
    if mu.atom(0) and not np.isfinite(f(np.float64(0))):
        raise NoAnswer
    fibre = mu.weighted("", lambda x: f(x) == float(y))
    if fibre.mass > 1e-3 and "exp" not in body:
        want = fibre.mean(np.atan)
    else:
        found = [(x, mu.pdf(x) / slope) for x, slope in preimages(f, float(y))]
        if y not in INSIDE or fibre.mass > 1e-9 or sum(weight for _, weight in found) < 1e-9:
            raise NoAnswer
        want = sum(np.atan(x) * weight for x, weight in found) / sum(weight for _, weight in found)
    source = f"{mu.source}.disintegrate(lambda x: {body})({exactly(y)}).integrate(atan)"
    return Case("disintegration", source, float(finite(want)), 1e-6)


def substitution(draw):
    """A measure with symbols, after `subs`."""
    draw.style = "symbol"
    mu = draw.measure() if draw.random() < 0.7 else draw.family(CONTINUOUS + DISCRETE)
    values = ", ".join(f"{name}: {exactly(value)}" for name, value in draw.values.items())
    source, holds = draw.set()
    return Case("probability", f"{mu.source}.subs({{{values}}})({source})", mu.integral(holds))


QUESTIONS = [
    *(probability, integral, integral, improper_integral, moment, cdf, density, quantile, mode, sample),
    *(image, image, disintegration, substitution, lattice),
]
