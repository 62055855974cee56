"""Operations on laws and models in matrix form, against NumPy and SciPy."""

import numpy as np
import pytest
import sympy as sp
from scipy import stats

import bayesmeasure as bm

Normal = bm.MultivariateNormal
n, d = sp.symbols("n d", integer=True, positive=True)
nu = sp.Symbol("nu", positive=True)
m, C, A = sp.MatrixSymbol("m", d, 1), sp.MatrixSymbol("C", d, d), sp.MatrixSymbol("A", d, d)
#: Past this many coordinates, a law in floats is not written out.
SIZE = 40


@pytest.fixture(scope="module")
def arrays():
    rng = np.random.default_rng(0)
    root = rng.normal(size=(SIZE, SIZE))
    return rng.normal(size=SIZE), root @ root.T + np.eye(SIZE), rng.normal(size=SIZE)


def test_a_function_does_arithmetic_on_a_vector(arrays):
    mean, cov, c = arrays
    law = Normal(mean, cov).pushforward(lambda w: 1 - c * (w - mean) / 2 + -w)
    slope = -np.diag(c / 2 + 1)
    assert law.mean() == pytest.approx(1 - mean)
    assert law.covariance() == pytest.approx(slope @ cov @ slope)
    assert law.variance() == pytest.approx(np.diag(slope @ cov @ slope))
    assert law.mode() == pytest.approx(1 - mean)


def test_modes_and_bases():
    assert bm.equal(bm.Wishart(d + 3, C).mode(), 2 * C)
    assert bm.equal(bm.InverseWishart(nu, C).mode(), C / (nu + d + 1))
    assert bm.MultivariateStudentT(nu, m, C).mode() == m
    assert bm.Wishart(4, np.eye(3)).base == bm.Lebesgue() ** 6
    assert Normal(m, C).base.dimension == d
    assert Normal(m, C).atoms == sp.EmptySet


def test_rows_are_mapped_one_by_one():
    law = (Normal(m, C) ** n).pushforward(lambda Y: Y * A)
    assert bm.equal(law, Normal(A.T * m, A.T * C * A) ** n)


def test_a_product_has_the_means_and_entropies_of_its_factors():
    first, second = Normal(m, C), bm.Wishart(d + 3, C)
    assert (first * second).mean() == (first.mean(), second.mean())
    assert bm.equal((second**2).entropy(), 2 * second.entropy())
    assert "~" in str(first * second)


def test_the_parts_of_bayes_theorem(arrays):
    mean, cov, y = arrays
    near, far = (bm.Model(Normal(mean, cov), lambda w, v=v: Normal(w, v)) for v in (1.0, 4.0))
    narrow, wide = (stats.multivariate_normal(mean, cov + v * np.eye(SIZE)).pdf(y) for v in (1, 4))
    likelihood = stats.norm.pdf(y, mean).prod()
    assert bm.bayes_factor(near, far, y) == pytest.approx(narrow / wide)
    assert near.likelihood(y)(mean) / likelihood == pytest.approx(1)
    assert near.derivative(y)(mean) * narrow / likelihood == pytest.approx(1)
    assert near.C0 == near.Cinf == sp.EmptySet
    assert near.dominating == bm.Lebesgue() ** SIZE


def test_a_space_gives_covariances_and_later_evidence():
    S = bm.joint(w=Normal(m, C), y=lambda w: Normal(w, C), z=lambda w: Normal(w, C))
    y, z = sp.MatrixSymbol("y", d, 1), sp.MatrixSymbol("z", d, 1)
    assert bm.equal(bm.Cov(S.y[0], S.z[0]), C[0, 0])
    assert bm.equal(bm.Var(S.y[0], given=S.w, at=m), C[0, 0])
    later = bm.log_evidence(bm.given(S, y=y), z=z)
    assert bm.equal(later, Normal((m + y) / 2, 3 * C / 2).log_density(z))
