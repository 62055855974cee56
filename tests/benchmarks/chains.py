"""Times the mean hitting time of sparse chains, from construction to answer, and checks it against a peer.

    python tests/benchmarks/chains.py

The exact chain has 200 states, and must take at most 0.14 s: a tenth of the 1.4 s that Storm's exact engine
takes. The chain in floats has 100,000 states, and must take at most twice as long as SciPy by hand.
"""

import math
import statistics
import time
from fractions import Fraction

import flint
import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

import bayesmeasure as bm

REPEATS, EXACT_SECONDS, FLOAT_RATIO = 5, 0.14, 2


def exact_rows(seed, size=200):
    rng, rows = np.random.default_rng(seed), {}
    for state in range(size):
        targets = sorted({(state + 1) % size, *rng.integers(size, size=3).tolist()})
        weights = rng.integers(1, 10, len(targets)).tolist()
        rows[state] = {t: Fraction(w, sum(weights)) for t, w in zip(targets, weights, strict=True)}
    return rows


def exact_by_us(rows):
    X = bm.joint(X=bm.MarkovChain(0, {state: bm.Finite(row) for state, row in rows.items()})).X
    return bm.E(bm.hitting_time(X, {len(rows) - 1}))


def exact_by_flint(rows):
    size = len(rows) - 1
    matrix = flint.fmpq_mat(size, size)
    for i in range(size):
        matrix[i, i] = 1
        for j, w in rows[i].items():
            if j < size:
                matrix[i, j] -= flint.fmpq(w.numerator, w.denominator)
    return matrix.solve(flint.fmpq_mat(size, 1, [1] * size))[0, 0]


def float_matrix(seed, size=100_000):
    """Each state leads to the next, and to three others within 20 places."""
    rng = np.random.default_rng(seed)
    jumps = np.column_stack([np.ones(size, int), rng.integers(-15, 21, (size, 3))])
    weights = rng.uniform(0.1, 1, (size, 4))
    sources = np.repeat(np.arange(size), 4)
    edges = (sources, (sources + jumps.ravel()).clip(0, size - 1))
    return sparse.csr_array(((weights / weights.sum(axis=1, keepdims=True)).ravel(), edges))


def floats_by_us(matrix):
    X = bm.joint(X=bm.MarkovChain(0, bm.transition_kernel(matrix))).X
    return bm.E(bm.hitting_time(X, {matrix.shape[0] - 1}))


def floats_by_scipy(matrix):
    size = matrix.shape[0] - 1
    return spsolve((sparse.eye_array(size) - matrix[:-1, :-1]).tocsc(), np.ones(size))[0]


def medians(inputs, ours, peer):
    times = {ours: [], peer: []}
    for seed in range(REPEATS + 1):
        problem, answers = inputs(seed), []
        for work, taken in times.items():
            start = time.process_time()
            answers.append(float(work(problem)))
            taken.append(time.process_time() - start)
        assert math.isclose(*answers, rel_tol=1e-7), f"the answers differ: {answers}"
    return [statistics.median(taken[1:]) for taken in times.values()]


if __name__ == "__main__":
    ours, peer = medians(exact_rows, exact_by_us, exact_by_flint)
    print(f"Exact, 200 states: {ours:.3f} s (FLINT alone {peer:.3f} s); met: {ours <= EXACT_SECONDS}")
    ours, peer = medians(float_matrix, floats_by_us, floats_by_scipy)
    print(f"Floats, 100,000 states: {ours:.3f} s (SciPy {peer:.3f} s); met: {ours <= FLOAT_RATIO * peer}")
