"""Where an answer is easily almost right: ∞ − ∞, the seams of a measure, the ends of a parameter's range."""

import itertools

import numpy as np
import sympy as sp
from scipy import special, stats

from .drawing import CHANCE, POSITIVE, F, exactly
from .judging import LIBRARY, Case
from .spelling import FORMULAS, spelt


def _size(draw):
    """A law, a positive formula in x, and its mean, which is infinite about half the time."""
    a, p = draw.choice(POSITIVE), draw.choice(POSITIVE)
    q, base, tail = draw.choice(CHANCE), draw.choice([2, 3]), draw.choice([2, 3, 4])
    A, P, Q, s = exactly(a), exactly(p), exactly(q), F(draw.choice([1, 3, 4, 6]), 8)
    law, formula, is_finite, mean = draw.choice(
        [
            (f"Pareto({A}, 1)", f"x**{P}", p < a, lambda: a / (a - p)),
            (f"Exponential({A})", f"exp({P}*x)", p < a, lambda: a / (a - p)),
            (f"Beta({A}, 1)", f"x**(-{P})", p < a, lambda: a / (a - p)),
            ("Normal(0, 1)", f"exp({exactly(s)}*x**2)", s < 0.5, lambda: (1 - 2 * s) ** -0.5),
            (f"Geometric({Q})", f"{base}**x", base * (1 - q) < 1, lambda: q * base / (1 - base * (1 - q))),
            (
                f"Zeta({tail})",
                f"x**{P}",
                tail - p > 1,
                lambda: special.zeta(float(tail - p)) / special.zeta(tail),
            ),
            ("Cauchy(0, 1)", f"abs(x)**{P}", p < 1, lambda: 1 / np.cos(np.pi * float(p) / 2)),
            draw.choice(
                [
                    (f"Normal(0, {A})", "exp(x**4)", False, None),
                    (f"Poisson({A})", "exp(x**2)", False, None),
                    (f"LogNormal(0, {A})", "exp(x/1000)", False, None),
                    ("Zeta(2)", "x/log(1 + x)", False, None),
                    ("Cauchy(0, 1)", "abs(x)/log(2 + x**2)", False, None),
                ]
            ),
        ]
    )
    return law, spelt(formula, draw.choice(["SymPy", *FORMULAS])), float(mean()) if is_finite else np.inf


def both_signs(draw):
    law, size, mean = _size(draw)
    up = draw.choice([F(1, 2), F(1, 2), F(3, 4)])
    sign = f"Finite({{1: {exactly(up)}, -1: {exactly(1 - up)}}})"
    space, signed = f"joint(X={law}, Y={law}, B={sign})", float(up) * mean - float(1 - up) * mean
    ask, want = draw.choice(
        [
            ("E(S.B*S.X.map(g))", signed),
            ("E(S.X.map(g) - S.Y.map(g))", mean - mean),
            ("E(S.X.map(g) + S.B)", mean + float(2 * up - 1)),
            ("E(S.X.map(g) - S.X.map(g)/2)", mean / 2),
            ("(S.B*S.X.map(g)).law().mean()", signed),
            ("S.measure.integrate(lambda x, y, b: b*g(x))", signed),
            (
                "is_martingale([0*S.B, S.B*S.X.map(g)], Filtration([S.trivial, S.sigma_algebra]))",
                bool(signed == 0),
            ),
        ]
    )
    return Case("both signs", f"(lambda S, g: {ask})({space}, {size})", want, 1e-8)


def cut_and_joined(draw):
    """A measure cut at a point and put together again has its old density there."""
    source, law = draw.choice(
        [
            ("Uniform(0, 3)", stats.uniform(0, 3)),
            ("Normal(1, 2)", stats.norm(1, 2)),
            ("Gamma(2, rate=1)", stats.gamma(2)),
            ("Cauchy(0, 1)", stats.cauchy()),
        ]
    )
    cut = draw.choice([F(1, 2), 1, 2])
    c, left, right = exactly(cut), draw.choice(["<", "<="]), draw.choice([">", ">="])
    joined = draw.choice(
        [
            f"(mu.restrict(lambda x: x {left} {c}) + mu.restrict(lambda x: x {right} {c}))",
            f"(mu.restrict(Interval(-oo, {c})) + mu.restrict(Interval({c}, oo)))",
            f"mu.pushforward(lambda x: Min(x, {c}) + Max(x, {c}) - {c})",
        ]
    )
    point = draw.choice([c, repr(float(cut))])
    ask, want = draw.choice(
        [
            (f"{joined}.density({point})", law.pdf(float(cut))),
            (f"{joined}.density(np.array([{float(cut)}]))[0]", law.pdf(float(cut))),
            (f"radon_nikodym({joined}, mu)({point})", 1.0),
            (f"Model(Finite([0, 1]), lambda t: {joined} if t else mu).posterior({point})({{1}})", 0.5),
        ]
    )
    return Case("seam", f"(lambda mu: {ask})({source})", float(want))


def whole_turns(draw):
    """A uniform angle over whole turns, given its sine at the very value where the two ends meet."""
    start, turns = draw.choice([F(0), F(0), F(-1), F(1, 6), F(1, 4), F(-2, 3)]), draw.choice([1, 1, 2])
    seen, other = draw.choice([("sin", "cos"), ("cos", "sin")] if start.denominator > 1 else [("sin", "cos")])
    level = f"{seen}({exactly(start)}*pi)"
    slope = abs(getattr(np, other)(np.pi * float(start)))
    ask, want = draw.choice(
        [
            (f"U.map({seen}).law().density({level})", 1 / (np.pi * slope)),
            (f"E(U.map({other}), given=U.map({seen}), at={level})", 0.0),
            (f"P(U.map({other}) > 0, given=U.map({seen}), at={level})", 0.5),
        ]
    )
    angle = f"joint(U=Uniform({exactly(start)}*pi, {exactly(start + 2 * turns)}*pi)).U"
    return Case("seam", f"(lambda U: {ask})({angle})", float(want))


def folded(draw):
    """Maps whose branches meet end to end, so that the image of a uniform law is uniform across the seam."""
    n, shift = draw.randint(2, 4), F(draw.randint(1, 3), 4)
    c = exactly(shift)
    law, formula, point = draw.choice(
        [
            ("Uniform(0, 1)", f"where(x < 1 - {c}, x + {c}, x + {c} - 1)", c),
            (f"Uniform({c}, {c} + {n})", "x - floor(x)", c),
            ("Uniform(0, 1)", f"where(x <= {c}, {c} - x, 1 + {c} - x)", c),
        ]
    )
    return Case("seam", f"{law}.pushforward({spelt(formula, draw.choice(FORMULAS))}).density({point})", 1.0)


_CHANCES, _INNER = [F(0), F(1, 3), F(1, 2), F(1)], [F(1, 4), F(1, 2), F(2, 3)]
_RATES, _CORRELATIONS = [F(1, 2), F(1), F(2), F(3)], [F(-1, 2), F(0), F(3, 5)]
_PAIR = "MultivariateNormal([0, 0], [[1, a0], [a0, 1]])"


def _coins(p, q):
    return special.rel_entr(p, q) + special.rel_entr(1 - p, 1 - q)


#: A question with symbols, valid values for them that meet every true case, and its answer.
_FORMULAS = [
    ("kl_divergence(Bernoulli(a0), Bernoulli(a1))", (_CHANCES, _CHANCES), _coins),
    ("kl_divergence(Binomial(3, a0), Binomial(3, a1))", (_CHANCES, _CHANCES), lambda p, q: 3 * _coins(p, q)),
    ("kl_divergence(Poisson(a0), Poisson(a1))", ([F(0), *_RATES],) * 2, special.kl_div),
    (
        "kl_divergence(Exponential(a0), Exponential(a1))",
        (_RATES, _RATES),
        lambda a, b: np.log(a / b) + b / a - 1,
    ),
    (
        "kl_divergence(Uniform(0, a0), Uniform(0, a1))",
        (_RATES, _RATES),
        lambda a, b: np.log(b / a) if a <= b else np.inf,
    ),
    (f"kl_divergence({_PAIR}, Normal(0, 1)**2)", (_CORRELATIONS,), lambda r: -np.log(1 - r * r) / 2),
    (f"{_PAIR}.integrate(lambda u, v: u*v)", (_CORRELATIONS,), lambda r: r),
    (f"{_PAIR}.integrate(lambda u, v: (u + v)**2)", (_CORRELATIONS,), lambda r: 2 + 2 * r),
    ("total_variation(Bernoulli(a0), Bernoulli(a1))", (_CHANCES, _CHANCES), lambda p, q: abs(p - q)),
    ("Binomial(4, a0)({2})", (_CHANCES,), lambda p: stats.binom.pmf(2, 4, p)),
    ("Geometric(a0).integrate(lambda k: k*k)", ([*_INNER, F(1)],), lambda p: (2 - p) / p**2),
    ("Uniform(0, a0)(Interval(0, 1))", (_RATES,), lambda a: min(1, 1 / a)),
    ("Pareto(a0, a1).mean()", (_RATES, _RATES), lambda a, s: a * s / (a - 1) if a > 1 else np.inf),
    (
        "Exponential(a0).integrate(lambda x: exp(a1*x))",
        (_RATES, _RATES),
        lambda a, b: a / (a - b) if b < a else np.inf,
    ),
    ("Model(Beta(a0, a1), lambda p: Bernoulli(p)).evidence(1)", (_RATES, _RATES), lambda a, b: a / (a + b)),
]


def _reaches_every_branch(formula, points):
    """Whether each branch of each Piecewise is the one taken at some of these points."""
    return all(
        {next((i for i, (_, c) in enumerate(cases.args) if c.subs(at) == sp.true), None) for at in points}
        >= set(range(len(cases.args)))
        for cases in formula.atoms(sp.Piecewise)
    )


def parameter_range(draw):
    """A formula is right all over its parameters' range, ends included, and has no branch outside it."""
    source, ranges, answer = draw.choice(_FORMULAS)
    grid = list(itertools.product(*ranges))
    points = [{LIBRARY[f"a{j}"]: sp.Rational(value) for j, value in enumerate(values)} for values in grid]

    def is_right(got, number):
        wants = [answer(*map(float, values)) for values in grid]
        agrees = np.allclose([number(got.subs(at)) for at in points], wants, rtol=1e-9, atol=1e-12)
        return agrees and _reaches_every_branch(got, points)

    return Case("parameter range", source, is_right)


QUESTIONS = [both_signs, both_signs, both_signs, cut_and_joined, whole_turns, folded, parameter_range]
