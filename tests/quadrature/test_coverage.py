"""Generated integrals with known values: each ball must cover the truth.

Run as a script, with a number of cases, it prints the table in ``docs/numerics.md``.
"""

import random
import sys
from fractions import Fraction

import mpmath
import numpy as np
import pytest
import sympy as sp
from sympy import Rational as R
from sympy import exp, log, oo, pi, sqrt

from bayesmeasure.core.errors import UndecidedError
from bayesmeasure.quadrature import integrate
from bayesmeasure.symbolic.algebra import build, from_fraction, power
from bayesmeasure.symbolic.nodes import Axis, Continuous, Discrete, Payload, Pending, RowProduct, Rows, column

t, k = Continuous("t"), Discrete("k")


def size(rng, low, high):
    """A number between two powers of ten."""
    return from_fraction(Fraction(10 ** rng.uniform(low, high)))


def gamma(z):
    return build(sp.gamma, z)


def standard(rng, z, extreme):
    """A probability density in z, its support, and its mean if it is finite."""
    a, b = (size(rng, *((-2, 3) if extreme else (-0.3, 1.3))) for _ in range(2))
    beta = gamma(a) * gamma(b) / gamma(a + b)
    return rng.choice(
        [
            lambda: (exp(-(z**2) / 2) / sqrt(2 * pi), -oo, oo, 0),
            lambda: (exp(-abs(z)) / 2, -oo, oo, 0),
            lambda: (exp(-z) / (1 + exp(-z)) ** 2, -oo, oo, 0),
            lambda: (exp(-z - exp(-z)), -oo, oo, sp.EulerGamma),
            lambda: (power(1 + z**2, -a - R(1, 2)) * gamma(a + R(1, 2)) / gamma(a) / sqrt(pi), -oo, oo, None),
            lambda: (
                exp(-(z**2) / 2) * (1 + sp.erf(a * z)) / sqrt(2 * pi),
                -oo,
                oo,
                2 * a / sqrt(pi + 2 * pi * a**2),
            ),
            lambda: (power(z, a - 1) * exp(-z) / gamma(a), 0, oo, a),
            lambda: (power(z, -a - 2) * exp(-1 / z) / gamma(a + 1), 0, oo, 1 / a),
            lambda: (a * power(z, a - 1) * exp(-power(z, a)), 0, oo, gamma(1 + 1 / a)),
            lambda: (exp(-((a * log(z)) ** 2) / 2) * a / z / sqrt(2 * pi), 0, oo, None),
            lambda: (a * power(z, -a - 1), 1, oo, None),
            lambda: (power(z, a - 1) * power(1 - z, b - 1) / beta, 0, 1, a / (a + b)),
            lambda: (power(z, a - 1) * power(1 + z, -a - b) / beta, 0, oo, None),
        ]
    )()


def placed(rng, x, centre, scale, extreme=True):
    density, low, high, mean = standard(rng, (x - centre) / scale, extreme)
    ends = (end if sp.S(end).is_infinite else centre + scale * end for end in (low, high))
    return density / scale, Axis(x, *ends), None if mean is None else centre + scale * mean


def location(rng):
    return rng.choice([0, 1, -1]) * size(rng, -3, 9)


def family(rng):
    """The mass or the mean of a density at any place and scale."""
    centre, scale = location(rng), size(rng, -6, 9)
    density, axis, mean = placed(rng, t, centre, scale)
    shift = 2 * abs(centre) + scale  # so that the mean is not nearly 0
    return (
        (density, 1, [axis], 1)
        if mean is None or rng.random() < 0.5
        else (density, t + shift, [axis], mean + shift)
    )


def mixture(rng):
    """Several densities of unlike widths, added."""
    parts = [placed(rng, t, rng.randint(-1, 1) * size(rng, -1, 3), size(rng, -3, 3), False) for _ in range(3)]
    inside = [sp.Piecewise((f, (t > axis.low) & (t < axis.high)), (0, True)) for f, axis, _ in parts]
    return sum(inside), 1, [Axis(t, -oo, oo)], 3


def series(rng):
    a, b, r = size(rng, -1, 1), size(rng, -1, 2), size(rng, -1, 5)
    p = 1 / (1 + size(rng, -2, 4))
    spread = gamma(k + a) / sp.factorial(k) / gamma(a)
    terms, factor, want = rng.choice(
        [
            lambda: (r**k / sp.factorial(k), k, r * exp(r)),
            lambda: (spread * power(p, a) * (1 - p) ** k, k, a * (1 - p) / p),
            lambda: (power(k + r, -1 - a), 1, sp.zeta(1 + a, r, evaluate=False)),
            lambda: (spread * gamma(k + b) / gamma(k + a + b + 1), 1, 1 / (b * gamma(a + 1))),
        ]
    )()
    return terms, factor, [Axis(k, sp.S(0), oo)], want


def posterior(rng):
    """A prior times the likelihood of a few data, against mpmath with break points on every scale."""
    x, centre, scale = column(0), rng.choice([0, 3, 50, 1000]), 2.0 ** rng.randint(-6, 3)
    data = [centre + scale * rng.gauss(0, rng.choice([1, 1, 30])) for _ in range(rng.randint(1, 4))]
    z, wide = (x - t) / R(scale), R(2) ** rng.randint(0, 10)
    each = rng.choice([exp(-(z**2) / 2), 1 / (1 + z**2), exp(-abs(z)), 1 / sp.cosh(z), (3 + z**2) ** -2])
    prior = rng.choice([exp(-((t / wide) ** 2)), 1 / (wide**2 + t**2), exp(-abs(t) / wide)])
    factor = rng.choice([sp.S.One, t**2 / (1 + t**2), abs(t - centre) ** R(1, 2)])
    f = sp.lambdify(t, factor * prior * sp.prod(each.subs(x, R(datum)) for datum in data), "mpmath")
    with mpmath.workdps(24):
        grid = np.linspace(min(0, *data), max(0, *data), 400).tolist()
        peak = max([*grid, *data], key=lambda u: f(mpmath.mpf(u)))
        for step in (grid[1] - grid[0]) / 2.0 ** np.arange(20):
            peak = max([peak - step, peak, peak + step], key=lambda u: f(mpmath.mpf(u)))
        top = f(mpmath.mpf(peak))
        steps = [0, *(side * scale * 4.0**j for j in range(-1, 8) for side in (1, -1))]
        cuts = sorted({0, centre, *data, *(c + step for c in (peak, np.median(data)) for step in steps)})
        want, error = mpmath.quad(lambda u: f(u) / top, [-mpmath.inf, *cuts, mpmath.inf], error=True)
        assert error < 1e-16 * want
        likelihood = RowProduct(each, Payload(Rows((np.array(data),))))
        return prior * likelihood, factor, [Axis(t, -oo, oo)], sp.Float(want * top, 24)


def chain(rng, d, extreme=False):
    """The mass of a joint density, each variable placed or scaled by the one before."""
    density, axis, _ = placed(rng, Continuous(), 0, size(rng, -2, 2), extreme)
    cell = [axis]
    for _ in range(d - 1):
        last = cell[-1].variable
        centre = rng.choice([last, size(rng, -1, 1) * last, sp.atan(last)])
        scale = rng.choice([size(rng, -1, 1), sqrt(1 + last**2), last if cell[-1].low == 0 else 1])
        conditional, axis, _ = placed(rng, Continuous(), centre, scale, extreme)
        density, cell = density * conditional, [*cell, axis]
    return density, 1, cell, 1


def sheared(rng, d):
    """The mass of independent smooth variables after a linear change."""
    xs = [Continuous() for _ in range(d)]
    matrix = sp.eye(d) + sp.Matrix(d, d, lambda i, j: R(rng.randint(-3, 3), 4 * d))
    shapes = [
        lambda z: exp(-(z**2)) / sqrt(pi),
        lambda z: 1 / (pi * sp.cosh(z)),
        lambda z: exp(4 * z - exp(z)) / 6,
    ]
    density = sp.prod(rng.choice(shapes)(z - rng.randint(-20, 20)) for z in matrix * sp.Matrix(xs))
    return density * matrix.det(), 1, [Axis(x, -oo, oo) for x in xs], 1


#: For each kind: its generator, the relative error it must keep, and the cases in the quick slice.
KINDS = {
    "family": (family, 1e-10, 60),
    "mixture": (mixture, 1e-10, 15),
    "series": (series, 1e-9, 20),
    "posterior": (posterior, 1e-10, 3),
    "chain of 2": (lambda rng: chain(rng, 2), 1e-7, 15),
    "sheared 3": (lambda rng: sheared(rng, 3), 1e-7, 3),
    "sheared 4 to 10": (lambda rng: sheared(rng, rng.randint(4, 10)), 1e-2, 1),
}


def errors(kind, seed):
    """The true and the stated error of one case, both relative."""
    weight, factor, cell, want = KINDS[kind][0](random.Random(seed))
    centre, radius = integrate(Pending.of(weight, sp.S(factor), cell))
    with mpmath.workdps(30):
        want = mpmath.mpf(sp.N(want, 70))
        return float(abs(want - centre) / (abs(want) or radius * 1e12)), float(
            radius / (abs(want) or radius * 1e12)
        )


@pytest.mark.parametrize("kind", KINDS)
def test_the_stated_error_covers_the_true_one(kind):
    _, accuracy, cases = KINDS[kind]
    for seed in range(cases):
        true, stated = errors(kind, seed)
        assert true <= min(stated, accuracy), seed


if __name__ == "__main__":
    for name in sys.argv[2:] or KINDS:
        results = []
        for case in range(int(sys.argv[1])):
            try:
                results.append(errors(name, case))
            except UndecidedError:
                print(f"  {name} {case}: refused")
            else:
                if not results[-1][0] <= min(results[-1][1], KINDS[name][1]):
                    print(f"  {name} {case}: true and stated errors {results[-1]}")
        true, stated = np.transpose(results)
        print(f"{name}: {len(true)} answered, {np.sum(true <= stated)} covered,", end=" ")
        print(f"largest error {true.max():.0e}, median stated {np.median(stated):.0e}", flush=True)
