"""Characteristic and generating functions, complex and matrix integrands, and sums named by transforms."""

import cmath

import mpmath
import numpy as np
import pytest
import sympy as sp
from compare import assert_estimate, assert_exact, assert_formula
from sympy import I, exp, oo, pi
from sympy import Rational as R

import bayesmeasure as bm
from bayesmeasure.measures.operations import complex_integrals
from bayesmeasure.measures.operations.integrals import OF_FORMULAS

HALF = R(1, 2)
a, b = sp.symbols("a b", positive=True)
t, n = sp.Symbol("t", real=True), sp.Symbol("n", integer=True, positive=True)


@pytest.mark.parametrize(
    ("mu", "want"),
    [
        (bm.Normal(a, b), exp(I * a * t - b**2 * t**2 / 2)),
        (bm.Cauchy(a, b), exp(I * a * t - b * abs(t))),
        (bm.Poisson(a), exp(a * (exp(I * t) - 1))),
        (bm.Uniform(-b, b), sp.sinc(b * t)),
        (bm.Gamma(a, rate=b), (1 - I * t / b) ** -a),
        (bm.StudentT(3), (1 + sp.sqrt(3) * abs(t)) * exp(-sp.sqrt(3) * abs(t))),
        (bm.DiscreteUniform(1, 3), exp(2 * I * t) * (1 + 2 * sp.cos(t)) / 3),
        (bm.Dirac(2) / 3 + 2 * bm.Laplace(0, 1) / 3, exp(2 * I * t) / 3 + 2 / (3 * (1 + t**2))),
    ],
)
def test_characteristic_function_on_both_sides_of_zero(mu, want):
    assert_formula(mu.cf(t), want, [{t: x, a: R(7, 2), b: R(1, 3)} for x in (9, -HALF, 0, 2 * pi)])


def test_a_lattice_that_is_off_the_integers_does_not_return_to_one():
    assert complex(bm.DiscreteUniform(1, 20).pushforward(lambda k: k + HALF).cf(2 * pi)) == pytest.approx(-1)


@pytest.mark.parametrize("mu", [bm.InverseGamma(R(5, 2), 2), bm.Pareto(R(5, 2), 1), bm.Gumbel(1, 2)], ids=str)
def test_continuing_the_mgf_agrees_with_sines_and_cosines(mu):
    got = complex(mu.cf(-2))
    with OF_FORMULAS.without(complex_integrals.by_continuation):
        assert got == pytest.approx(complex(mu.cf(-2)), rel=1e-7)


def test_the_cantor_law_has_a_transform_that_does_not_decay():
    assert complex(bm.Cantor().cf(2 * pi * 3**6)) == pytest.approx(0.37143735670876565)
    got = bm.Cantor().cf(5)
    assert abs(got - complex(0.06390376564989371, -0.047737537817984586)) <= got.error < 1e-12


def test_transforms_of_floats_and_arrays():
    ts = np.linspace(-2, 2, 9)
    assert bm.Normal(1, 1).cf(ts) == pytest.approx(np.exp(1j * ts - ts**2 / 2))
    assert bm.Exponential(1).mgf([0, 0.5, 1, 2, -1]).tolist() == [1, 2, np.inf, np.inf, 0.5]
    assert float(sp.log(abs(bm.Normal(1, 1).cf(100.0)))) == pytest.approx(-5000)


def test_the_mgf_is_infinite_where_it_diverges():
    mgf = bm.Gamma(a, rate=b).mgf(t)
    assert_formula(mgf, (b / (b - t)) ** a, [{a: 3, b: 2, t: 1}, {a: HALF, b: 1, t: -3}])
    assert_formula(mgf, oo, [{a: 3, b: 2, t: 2}])
    assert bm.LogNormal(0, 1).mgf(R(1, 100)) == oo
    assert_estimate(bm.LogNormal(0, 1).mgf(-1), 0.38175646475548336)


def test_the_pgf_holds_on_its_whole_disc():
    at = [{t: x, a: R(3, 4), n: 5} for x in (HALF, 0, -1, -3)]
    assert_formula(bm.Binomial(n, a).pgf(t), (1 - a + a * t) ** n, at)
    assert_formula(pgf := bm.Geometric(a).pgf(t), a * t / (1 - (1 - a) * t), at)
    assert [pgf.subs({a: HALF, t: x}) for x in (2, -2)] == [oo, sp.nan]
    assert_exact(bm.Poisson(2).pgf(0), exp(-2))


def test_complex_integrands():
    assert_exact(bm.Exponential(1).integrate(lambda x: x * exp(I * x)), I / 2)
    assert_exact(bm.Poisson(2).integrate(lambda k: I**k), exp(2 * I - 2))
    assert_exact(bm.Cauchy(0, 1).integrate(lambda x: 1 / (x + I)), -I / 2)
    want = (cmath.exp(1j) + cmath.exp(2j)) / 2
    assert bm.Finite([1, 2]).integrate(lambda x: cmath.exp(1j * x)) == pytest.approx(want)
    with pytest.raises(bm.NotIntegrableError):
        bm.Lebesgue(sp.Interval(0, oo)).integrate(lambda x: exp(I * x))


def test_matrix_integrands():
    hilbert = sp.Matrix([[1, HALF], [HALF, R(1, 3)]])
    assert bm.Uniform(0, 1).integrate(lambda x: sp.Matrix([[1, x], [x, x**2]])) == hilbert
    assert bm.E(bm.joint(U=bm.Uniform(0, 1)).U.map(lambda x: sp.Matrix([[1, x], [x, x**2]]))) == hilbert
    assert (bm.Normal(0, 2.0) ** 2).integrate(lambda x: np.outer(x, x)).tolist() == [[4, 0], [0, 4]]


def test_complex_random_variables():
    S = bm.joint(X=bm.Normal(1, 2), Y=lambda X: bm.Normal(X, 1))
    Z = S.X.map(lambda x: x + I)
    assert_exact(bm.E(Z**2), 4 + 2 * I)
    assert_exact(bm.E(abs(Z) ** 2), 6)
    assert_exact(bm.E(np.exp(I * S.Y), given=S.X, at=3), exp(3 * I - HALF))
    assert_exact(bm.E(bm.joint(D=bm.Finite([1, 2])).D.map(lambda k: I**k)), (I - 1) / 2)


@pytest.mark.parametrize(
    ("mu", "f", "want"),
    [
        (bm.NoncentralChiSquared(a, b) * bm.ChiSquared(3), sum, bm.NoncentralChiSquared(a + 3, b)),
        (bm.Normal(1, 1) * bm.Normal(2, 1), lambda x, y: x**2 + y**2, bm.NoncentralChiSquared(2, 5)),
        (bm.InverseGaussian(1, 2) * bm.InverseGaussian(2, 8), sum, bm.InverseGaussian(3, 18)),
    ],
)
def test_a_sum_is_named_by_its_transform(mu, f, want):
    law = mu.pushforward(f)
    assert (law.family, law.params) == (want.family, want.params)


def test_a_sum_that_is_in_no_family_is_not_named():
    assert (bm.InverseGaussian(1, 2) * bm.InverseGaussian(2, 3)).pushforward(sum).family is None


def test_bessel_integrals_against_mpmath():
    got = bm.VonMises(1, 2).integrate(lambda x: sp.sin(x) ** 2 * sp.cos(3 * x))
    top = mpmath.quad(
        lambda x: mpmath.sin(x) ** 2 * mpmath.cos(3 * x) * mpmath.exp(2 * mpmath.cos(x - 1)),
        [-mpmath.pi, 0, mpmath.pi],
    )
    assert float(got) == pytest.approx(float(top / (2 * mpmath.pi * mpmath.besseli(0, 2))))
    want = 2 * mpmath.quadosc(lambda x: mpmath.cos(x) * 12 / (4 + x**2) ** 2.5, [0, mpmath.inf], omega=1)
    assert float(bm.StudentT(4).cf(1)) == pytest.approx(float(want))


def test_a_compound_sum_has_a_characteristic_function():
    claims = bm.joint(N=bm.Poisson(2), X=lambda N: bm.Exponential(1) ** N).X.sum().law()
    assert_formula(claims.cf(t), exp(2 / (1 - I * t) - 2), [{t: 1}, {t: R(-5, 2)}, {t: 0}])


def test_transforms_of_data_and_of_labels():
    data = np.random.default_rng(0).normal(size=500)
    assert bm.Finite(data).cf(2) == pytest.approx(np.exp(2j * data).mean())
    assert bm.Finite(data).mgf(2) == pytest.approx(np.exp(2 * data).mean())
    with pytest.raises(bm.MeasureError, match="labels"):
        bm.Finite(["a", "b"]).cf(1)


def test_the_transform_of_the_cantor_law_is_an_infinite_product():
    assert complex(bm.Cantor().cf(t).subs(t, 5)) == pytest.approx(bm.Cantor().cf(5), rel=1e-7)
