"""Long numerical work: Ctrl-C, threads, and functions that cost much."""

import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import sympy as sp
from compare import black_box

import bayesmeasure as bm
from bayesmeasure.quadrature import integrate
from bayesmeasure.symbolic.nodes import Axis, Continuous, Opaque, Payload, Pending

t = Continuous("t")


def over_the_line(weight, factor=sp.S.One):
    return Pending.of(weight, factor, [Axis(t, -sp.oo, sp.oo)])


def test_an_interrupted_integral_can_be_asked_for_again():
    interrupts = [KeyboardInterrupt]

    def bell(x):
        if interrupts:
            raise interrupts.pop()
        return np.exp(-x * x)

    pending, settings = over_the_line(Opaque(Payload(bell), t)), np.geterr()
    with pytest.raises(KeyboardInterrupt):
        integrate(pending)
    assert np.geterr() == settings
    assert float(integrate(pending).centre) == pytest.approx(np.sqrt(np.pi), rel=1e-11)


def test_threads_that_share_a_weight_get_the_right_answers():
    def moment(n):
        return float(
            integrate(over_the_line(sp.exp(-(t**4)), t ** (2 * n)), digits=20 if n % 3 == 0 else None).centre
        )

    with ThreadPoolExecutor(4) as pool:
        moments = list(pool.map(moment, range(9)))
    assert moments == pytest.approx(
        [float(sp.gamma(sp.Rational(2 * n + 1, 4)) / 2) for n in range(9)], rel=1e-11
    )


def test_a_vast_sum_of_irregular_terms_is_refused():
    with pytest.raises(bm.UndecidedError):
        bm.DiscreteUniform(1, 10**12).integrate(black_box(math.sin))


def test_terms_are_spared_only_where_they_cannot_matter():
    calls = []

    def root(k):
        calls.append(k)
        return math.sqrt(k)

    assert bm.Poisson(1).integrate(lambda k: root(k) ** 2) == pytest.approx(1)
    assert len(calls) < 2000
    tail = bm.Poisson(1).integrate(lambda k: float(math.sqrt(k) > 20))
    assert abs(tail * sp.E * sp.factorial(401) - 1) < 0.01


def test_the_mean_size_of_an_atom():
    law = sp.S.Half * bm.Dirac(0) + sp.S.Half * bm.Exponential(1)
    assert law.integrate(lambda x: law({x})) == pytest.approx(0.25)
