"""Pickling, copying and threads."""

import pickle
import threading

import numpy as np
import pytest
import sympy as sp
from compare import assert_close, assert_exact

import bayesmeasure as bm

R = sp.Rational


def test_measures_verdicts_and_errors_survive_pickling():
    mu = bm.Beta(2, 3) / 2 + bm.Dirac(1) / 2
    with pytest.raises(bm.NullSetError) as caught:
        bm.Model(bm.Uniform(0, 1), lambda theta: bm.Uniform(0, theta)).posterior(0)
    copy, verdict, error = pickle.loads(pickle.dumps((mu, mu << bm.Lebesgue(), caught.value)))
    assert copy == mu
    assert_exact(copy.mean(), R(7, 10))
    assert verdict.status == "refuted"
    assert 1 in verdict.witness
    assert (error.which, str(error)) == ("Cinf", str(caught.value))


def test_changing_the_callers_arrays_afterwards_changes_nothing():
    points, weights, data = np.array([1.0, 2.0]), np.array([0.25, 0.75]), np.array([2.0])
    mu = bm.Finite(points, weights)
    posterior = bm.Model(bm.Cauchy(0, 1), lambda theta: bm.Normal(theta, 1) ** 1).posterior(data)
    points[:], weights[:], data[:] = -7.0, 0.5, -7.0
    assert_close(mu.mean(), 1.75)
    assert_close(posterior.mean(), 1.2821951026935284, rel=1e-7)


def test_integration_works_in_a_worker_thread():
    results = []
    worker = threading.Thread(
        target=lambda: results.append(bm.Uniform(0, 1).integrate(lambda x: sp.exp(sp.sin(x)))), daemon=True
    )
    worker.start()
    worker.join()
    assert len(results) == 1
    assert_close(results[0], 1.6318696084180513, rel=1e-8)
