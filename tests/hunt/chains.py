"""Questions about Markov chains, answered by NumPy from their transition matrices."""

import numpy as np

from .judging import Case
from .twins import NoAnswer

_CHANCES = [(1, 2), (1, 3), (2, 5), (3, 4), (9, 10)]


def _chain(start, kernel):
    return f"joint(X=MarkovChain({start!r}, {kernel})).X"


def _matrix(draw):
    """Labels, a transition matrix with some zeros, and its kernel in source text."""
    size = draw.randint(2, 5)
    counts = np.array([[draw.choice([0, 0, 1, 2, 3]) for _ in range(size)] for _ in range(size)])
    if not counts.any(axis=1).all():
        raise NoAnswer
    states, form = draw.choice([list(range(size)), list("abcde"[:size])]), draw.choice(["R({}, {})", "{}/{}"])
    rows = (", ".join(form.format(c, sum(row)) for c in row) for row in counts)
    entries = ", ".join(f"{s!r}: Finite({states}, [{row}])" for s, row in zip(states, rows, strict=True))
    return states, counts / counts.sum(axis=1, keepdims=True), f"Kernel({{{entries}}})"


def _passage(matrix, start, ends):
    """P(T < ∞), E T and the law of the place, by very many steps of the stopped chain."""
    inner = matrix.copy()
    inner[ends] = 0
    inner[:, ends] = 0
    visits, power = np.eye(len(matrix)), inner
    for _ in range(30):
        visits, power = visits + visits @ power, power @ power
    places = visits[start] @ matrix[:, ends]
    return places.sum(), visits[start].sum() if power[start].sum() < 1e-9 else np.inf, places


def steps(draw):
    states, matrix, kernel = _matrix(draw)
    n = draw.choice([1, 2, 7, 40])
    chance = f"({kernel} ** {{}})({states[0]!r})({{{{{states[-1]!r}}}}})".replace(kernel, "K")
    source = draw.choice([chance.format(n), f"sp.N(sp.S({chance.format('N')}).subs(N, {n}), 30)"])
    return Case("steps", f"(lambda K: {source})({kernel})", np.linalg.matrix_power(matrix, n)[0, -1])


def stationary(draw):
    states, matrix, kernel = _matrix(draw)
    equations = np.vstack([matrix.T - np.eye(len(states)), np.ones(len(states))])
    law, _, rank, _ = np.linalg.lstsq(equations, np.eye(len(states) + 1)[-1])
    if rank < len(states):
        raise NoAnswer
    return Case("stationary law", f"{kernel}.stationary()({{{states[0]!r}}})", law[0])


def hitting(draw):
    states, matrix, kernel = _matrix(draw)
    time = f"hitting_time({_chain(states[0], kernel)}, {{{states[-1]!r}}})"
    return Case("hitting", f"(lambda T: (P(T < oo), E(T)))({time})", list(_passage(matrix, 0, [-1])[:2]))


def ruin(draw):
    """A walk whose upper barrier is a symbol until the end."""
    (top, bottom), start, rise = draw.choice(_CHANCES), draw.randint(1, 4), draw.choice([1, 1, 2])
    width = start + draw.randint(1, 6)
    matrix = sum(w * np.eye(width + rise, k=k) for k, w in [(rise, top / bottom), (-1, 1 - top / bottom)])
    _, mean, places = _passage(matrix, start, [0, *range(width, width + rise)])
    walk = _chain(
        start, f"lambda s: Finite({{s + {rise}: R({top}, {bottom}), s - 1: 1 - R({top}, {bottom})}})"
    )
    time = f"hitting_time(X, lambda s: (s <= 0) | (s >= {start} + N))"
    answers = f"[sp.S(x).subs(N, {width - start}) for x in (P(X[T] == 0), E(T))]"
    return Case("ruin", f"(lambda X: (lambda T: {answers})({time}))({walk})", [places[0], mean])


def birth_and_death(draw):
    (top, bottom), level, slope = draw.choice(_CHANCES), draw.randint(1, 6), draw.choice([0, 1])
    matrix = np.zeros((level + 1, level + 1))
    for s in range(level):
        matrix[s, s + 1] = top / bottom / (slope * s + 1)
        matrix[s, max(s - 1, 0)] = 1 - matrix[s, s + 1]
    up = f"R({top}, {bottom}) / ({slope} * s + 1)"
    chain = _chain(0, f"lambda s: Finite({{s + 1: {up}, max(s - 1, 0): 1 - {up}}})")
    barrier = level if slope else "N"  # with rates that vary, a symbol leaves a sum of sums
    source = f"E(hitting_time({chain}, {{{barrier}}})).subs(N, {level})"
    return Case(
        "birth and death",
        source,
        _passage(matrix, 0, [level])[1],
    )


def moments(draw):
    """x ↦ ax + 1 or x ↦ bx, with equal probabilities."""
    a, b, n, power = draw.randint(-2, 2), draw.randint(-2, 2), draw.randint(1, 7), draw.randint(1, 3)
    values = np.array([1.0])
    for _ in range(n):
        values = np.concatenate([a * values + 1, b * values])
    chain = _chain(1, f"lambda x: Finite([{a} * x + 1, {b} * x])")
    return Case("moments", f"E({chain}[N] ** {power}).subs(N, {n})", np.mean(values**power))


def martingale(draw):
    (top, bottom), error = draw.choice(_CHANCES), draw.choice(["0", "0", "R(1, 1000) * n", "Max(n - 99, 0)"])
    p = f"R({top}, {bottom})"
    centred = f"(X[n] - n * (2 * {p} - 1))"
    term = draw.choice([centred, f"{centred} ** 2 - 4 * n * {p} * (1 - {p})", f"(1 / {p} - 1) ** X[n]"])
    walk = _chain(draw.randint(-3, 3), f"lambda s: Finite({{s + 1: {p}, s - 1: 1 - {p}}})")
    source = f"(lambda X: is_martingale(lambda n: {term} + {error}, Filtration.natural(X)))({walk})"
    return Case("martingale", source, error == "0")


def sampler(draw):
    states, matrix, kernel = _matrix(draw)
    weights = np.array([draw.randint(1, 5) for _ in states])
    flows = weights[:, None] * matrix
    moves = np.minimum(flows, flows.T)[0, 1:] / weights[0]
    source = f"metropolis(Finite({states}, {weights.tolist()}), {kernel})({states[0]!r})({{{states[0]!r}}})"
    return Case("Metropolis", source, 1 - moves.sum())


QUESTIONS = [steps, stationary, hitting, ruin, birth_and_death, moments, martingale, sampler]
