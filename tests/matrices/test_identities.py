"""Matrix identities are proved, and their near misses refuted by matrices."""

import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from matrix_symbols import TALL, A, B, C, N, P, X, Y, alpha, beta, d, m, n, u, value, y
from sympy import Determinant, Identity, Trace

import bayesmeasure as bm
from bayesmeasure import MultivariateNormal as Gaussian
from bayesmeasure.matrices.algebra.identities import vanishes
from bayesmeasure.matrices.algebra.reading import Reader
from bayesmeasure.matrices.algebra.writing import written


@pytest.mark.parametrize(
    ("left", "right", "status"),
    [
        ((P**-1 + X.T * N**-1 * X) ** -1, P - P * X.T * (X * P * X.T + N) ** -1 * X * P, "proved"),
        (
            (alpha * Identity(d) + beta * X.T * X) ** -1 * X.T,
            X.T * (alpha * Identity(n) + beta * X * X.T) ** -1,
            "proved",
        ),
        ((A**-1 + B**-1) ** -1, A * (A + B) ** -1 * B, "proved"),
        (A - (A**-1 + (B**-1 - A) ** -1) ** -1, A * B * A, "proved"),
        (Trace(A * B * C), Trace(C.T * B.T * A.T), "proved"),
        (Determinant(Identity(n) + X * Y.T), Determinant(Identity(d) + Y.T * X), "checked"),
    ],
)
def test_identities_hold(left, right, status):
    assert bm.equal(left, right).status == status


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((A**-1 + B**-1) ** -1, A * B * (A + B) ** -1),
        ((A * B).T, A.T * B.T),
        (X * (X.T * X) ** -1 * X.T, Identity(n)),
        (Trace(A * B * C), Trace(B * A * C)),
        (Trace(m.T * A * u), Trace(u.T * A * m)),
        (Determinant(alpha * A), alpha**2 * Determinant(A)),
    ],
)
def test_near_misses_have_a_witness(left, right):
    verdict = bm.equal(left, right)
    assert verdict.status == "refuted"
    at = {s: np.array(v, float) if v.is_Matrix else float(v) for s, v in verdict.witness.items()}
    assert not np.allclose(value(left, at), value(right, at))


def test_a_posterior_equals_its_information_form_and_its_gain_form():
    posterior = bm.Model(Gaussian(m, P), lambda w: Gaussian(X * w, N)).posterior(y)
    cov, gain = (P**-1 + X.T * N**-1 * X) ** -1, P * X.T * (X * P * X.T + N) ** -1
    for law in (
        Gaussian(cov * (P**-1 * m + X.T * N**-1 * y), cov),
        Gaussian(m + gain * (y - X * m), (Identity(d) - gain * X) * P),
    ):
        assert bm.equal(posterior, law).status == "proved"


def test_only_a_covariance_may_be_transposed():
    image = Gaussian(m, C).pushforward(lambda v: A * v)
    assert bm.equal(image, Gaussian(A * m, A * C.T * A.T)).status == "proved"
    assert bm.equal(image, Gaussian(A * m, A.T * C * A)).status == "refuted"
    assert bm.equal(C, C.T).status == "refuted"
    assert bm.equal(Gaussian(m, C), bm.MultivariateStudentT(3, m, C)).status == "refuted"


FORMULAS = st.recursive(
    st.sampled_from([A, B, A.T, C, alpha * Identity(d), X.T * Y, u * m.T]),
    lambda parts: st.one_of(
        st.builds(sp.MatAdd, parts, parts),
        st.builds(sp.MatMul, parts, parts),
        st.builds(sp.Transpose, parts),
        st.builds(lambda part: sp.Inverse(sp.MatAdd(part, beta * P)), parts),
    ),
    max_leaves=6,
)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(FORMULAS, FORMULAS)
def test_the_normal_form_keeps_values_and_the_series_tells_formulas_apart(first, second):
    left, right = Reader().matrix(first), Reader().matrix(second)
    assert value(written(left), TALL) == pytest.approx(value(first, TALL))
    assert vanishes(left - left.expanded())
    assert vanishes(left - right) == np.allclose(value(first, TALL), value(second, TALL))
