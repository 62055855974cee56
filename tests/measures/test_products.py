"""Products over columns of covariates."""

import numpy as np
import pytest
import sympy as sp

import bayesmeasure as bm


@pytest.mark.parametrize("rows", [3, 8, 400])
def test_each_subject_has_a_censoring_time_of_its_own(rows):
    ends = np.arange(1, rows + 1) / 4

    def kernel(rate):
        return bm.product(lambda end: bm.Exponential(rate).pushforward(lambda t: sp.Min(t, end)), ends)

    data = np.minimum(ends, 0.5)  # 0.5 is an atom of the second row only
    posterior = bm.Model(bm.Exponential(1), kernel).posterior(data)
    assert posterior.params == {"shape": 1 + (data < ends).sum(), "rate": 1 + data.sum()}


def test_the_base_of_a_row_has_that_rows_atoms():
    mu = bm.product(lambda c: bm.Dirac(c) / 2 + bm.Uniform(0, 10) / 2, range(8))
    assert mu.density([1] * 8) == sp.Rational(1, 2) * sp.Rational(1, 20) ** 7
    assert mu.base.marginal(3).atoms == {3}


def test_a_boolean_column_is_negated_as_in_numpy():
    treated = np.array([True, False, False])
    assert bm.product(lambda g: bm.Normal(5 * ~g + g, 1), treated).mean() == (1, 5, 5)


def test_a_hierarchy_may_have_one_group():
    S = bm.joint(
        mu=bm.Normal(0, 1),
        theta=lambda mu: bm.Normal(mu, 1) ** 1,
        y=lambda theta: bm.product(bm.Normal, theta, [1]),
    )
    assert bm.E(bm.given(S, y=[3]).mu) == 1


def test_truth_values_in_an_array_are_the_same_inside_a_kernel():
    flags = np.array([True, False, True] * 3)
    model = bm.Model(
        bm.Normal(0, 1), lambda b: bm.product(lambda u: bm.Normal(b * (2 if u is True else -1), 1), flags)
    )
    assert model.posterior([1] * 9).mean() * (1 + 6 * 4 + 3) == 6 * 2 - 3
